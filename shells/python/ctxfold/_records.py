"""What the engine answers. A record has every field of the engine's type, in snake case; these declare the main ones."""

import json
import re
import time
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, Literal, Protocol

Api = Literal["chat", "messages", "responses", "gemini", "ollama"]


def read(text: str) -> Any:
    return json.loads(text, object_hook=_record)


def _record(fields: dict[str, Any]) -> SimpleNamespace:
    return SimpleNamespace(
        **{re.sub("(?=[A-Z])", "_", name).lower(): it for name, it in fields.items()}
    )


def write(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=_plain)


def _plain(value: Any) -> object:
    """A history may hold the SDKs' own replies, which are Pydantic models."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True, exclude_unset=True)
    raise TypeError(f"ctxfold: a {type(value).__name__} cannot be written as JSON")


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class Count(Protocol):
    """The size of a request."""

    nodes: int
    tokens: int


class Folded(Protocol):
    """The history that a digest replaced, from one seq to another."""

    start: int
    end: int
    shadowed_nodes: int
    shadowed_tokens: int


class Outcome(Protocol):
    """How a fold or a rescue ended."""

    ok: bool
    reason: str
    message: str
    before: Count
    after: Count
    folded: Folded | None
    max_tokens: int | None


class Update(Protocol):
    """What was new in a history, and the index of the first message that was edited."""

    added: int
    edited: int | None


class Fitted(Protocol):
    """There is no outcome if the request fits as it is."""

    outcome: Outcome | None
    update: Update


class Verdict(Protocol):
    """What follows a refusal."""

    retry: bool
    outcome: Outcome | None


class Detection(Protocol):
    """How an error was read."""

    overflow: bool
    kind: Literal["context", "payload", "reserve", "pairing", "other"]
    limit: int | None
    requested: int | None
    unit: Literal["tokens", "bytes", "chars"] | None
    scope: str
    other_cause: str | None


class Status(Protocol):
    """A request's size against its limit."""

    state: str
    fits: bool
    derived_tokens: int
    occupancy: float
    summary: Sequence[str]


class Seen(Protocol):
    """One message, as the model sees it."""

    seq: int
    role: str
    kind: str
    text: str
    tokens: int
    kept: bool


class Shown(Protocol):
    messages: Sequence[Seen]


class Recalled(Protocol):
    """`text` is the answer as a model should get it."""

    text: str


class Steered(Protocol):
    ok: bool
    message: str
    kept: Sequence[int]


class Mark(Protocol):
    """A checkpoint."""

    id: int
    objective: str | None


class Rewound(Protocol):
    """The exploration that a report replaced, from one seq to another."""

    start: int
    end: int
    folded_nodes: int
