"""What the clients and `Conversation` all take."""

import json
import re
import warnings
from collections.abc import Mapping
from typing import TypedDict

from ._engine import Setup


class CtxfoldWarning(UserWarning):
    """A setting is unknown, or a callback has failed."""


class Options(TypedDict, total=False):
    window: int | None
    """The model's window in tokens. Without it, the first refusal teaches the limit."""
    windows: Mapping[str, int] | None
    """The windows of single models, by name. They outrank `window`."""
    fold_at: int | None
    """Folds a request above so many tokens, though it would fit, to save cost."""
    alternating: bool
    """Keeps user and assistant in strict turns, as some chat templates demand."""
    settings: Mapping[str, object] | None
    """The engine's settings, in snake case or camel case."""


def setup_for(options: Options, api: str | None = None) -> Setup:
    """Raises for a bad value, and warns of an unknown setting."""
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"ctxfold: there is no option {min(unknown)!r}")
    window, fold_at = options.get("window"), options.get("fold_at")
    windows = dict(options.get("windows") or {})
    for name, tokens in [("window", window), ("fold_at", fold_at), *windows.items()]:
        if tokens is not None:
            demand_count(name, tokens)
    settings = json.dumps(camel_cased(options.get("settings")))
    alternating = options.get("alternating", False)
    setup = Setup(settings, window, windows, fold_at, alternating, api)
    for message in setup.warnings:
        warnings.warn(message, CtxfoldWarning, stacklevel=3)
    return setup


def demand_count(name: str, value: object) -> None:
    if type(value) is not int or value <= 0:
        error = ValueError if type(value) is int else TypeError
        raise error(f"ctxfold: {name} must be a whole number above 0, not {value!r}")


def camel_cased(value: object) -> object:
    if not isinstance(value, Mapping):
        return value
    return {
        re.sub("_(.)", lambda found: found[1].upper(), key): camel_cased(it)
        for key, it in value.items()
    }
