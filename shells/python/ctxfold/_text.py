"""The engine's functions of a plain text."""

from typing import cast

from . import _engine
from ._records import Detection, read, write
from ._setup import demand_count


def estimate(text: str) -> int:
    """About how many tokens a model counts for the text."""
    return _engine.estimate(text)


def excerpt(text: str, *, tokens: int, about: str | None = None) -> str:
    """Shortens a text to its most telling lines. Those that share rare words with `about` rank higher."""
    demand_count("tokens", tokens)
    return _engine.excerpt(text, tokens, about)


def classify(error: str | BaseException, *, status: int | None = None) -> Detection:
    """Says whether an SDK's error, or its text, means that a request was too large, and which figures it states."""
    return cast(Detection, read(_engine.classify(failure_of(error, status))))


def failure_of(error: str | BaseException, status: int | None) -> str:
    if not isinstance(error, str | BaseException):
        raise TypeError(f"ctxfold: expected an exception or its text, not {error!r}")
    code = getattr(error, "code", None)
    # Google's SDK has the status in `code`.
    statuses = (status, getattr(error, "status_code", None), code)
    return write(
        {
            "message": str(error),
            "code": code if isinstance(code, str) else None,
            "status": next((it for it in statuses if it in range(100, 600)), None),
        }
    )
