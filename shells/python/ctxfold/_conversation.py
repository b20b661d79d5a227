"""The twin of the Rust type."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Unpack, cast

from . import _engine
from ._records import (
    Api,
    Fitted,
    Mark,
    Outcome,
    Recalled,
    Rewound,
    Shown,
    Status,
    Steered,
    Update,
    Verdict,
    now_ms,
    read,
    write,
)
from ._setup import Options, camel_cased, setup_for
from ._text import failure_of

History = Mapping[str, object] | Sequence[object] | str


class ConversationError(ValueError):
    """A history, a saved state or an argument cannot be read. The conversation is as it was."""


class RewindError(Exception):
    """Nothing was folded, and the checkpoint is as it was."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code


class Conversation:
    """Keeps one conversation within its model's window, for a caller who does the sending.

    Hand over the whole history before each request: a request body or a bare list of messages, as a value or as JSON.
    """

    def __init__(self, *, api: Api | None = None, **options: Unpack[Options]) -> None:
        """Without `api`, each request's shape tells."""
        self._engine = _engine.Conversation(setup_for(options, api))

    def fit(self, history: History) -> Fitted:
        """Takes the history, and folds it if it is above the known window."""
        return cast(Fitted, read(self._call("fit", _json_of(history))))

    def update(self, history: History) -> Update:
        """Takes the history, and folds nothing."""
        return cast(Update, read(self._call("update", _json_of(history))))

    def body(self) -> Any:
        """What to send, in the shape of the newest history given."""
        return json.loads(self.json())

    def json(self) -> str:
        """The same as JSON, in which every kept message has its own bytes."""
        return self._call("body")

    def is_changed(self) -> bool:
        """Whether `body()` differs from the newest history given."""
        return bool(self._ask("is_changed"))

    def api(self) -> Api:
        """The API of the newest history given."""
        return cast(Api, self._ask("api"))

    def refused(
        self, error: str | BaseException, *, status: int | None = None
    ) -> Verdict:
        """The server refused `body()`. If the verdict is to retry, send `body()` again."""
        return cast(Verdict, read(self._call("refused", failure_of(error, status))))

    def accepted(self, prompt_tokens: int | None = None) -> Outcome | None:
        """The server answered. Its count, cached part included, corrects the estimate. A trial gives its outcome."""
        return cast(Outcome | None, self._ask("accepted", prompt_tokens))

    def status(self) -> Status:
        """The request's size against its limit, what fills it, and what a rescue would do."""
        return cast(Status, self._ask("status"))

    def show(
        self, view: Literal["surface", "outline", "digest", "folds"] = "surface"
    ) -> Shown:
        """What the model sees, with the seq of each message."""
        return cast(Shown, self._ask("show", view))

    def recall(self, query: str | None = None, **arguments: str | int) -> Recalled:
        """Searches the history, or reads a message. It takes the recall tool's arguments, such as `seq` and `start_line`."""
        recalled, text = self._ask("recall", camel_cased({"query": query, **arguments}))
        recalled.text = text
        return cast(Recalled, recalled)

    def rescue(self) -> Outcome:
        """Folds or cuts now, if the request is near its limit."""
        return cast(Outcome, self._ask("rescue"))

    def fold(self, span: tuple[int, int] | None = None) -> Outcome:
        """Folds the messages from one seq to another, or else the oldest history, also if the request fits."""
        return cast(Outcome, self._ask("fold", span))

    def keep(self, seq: int) -> Steered:
        """No fold may take this message, now or later."""
        return cast(Steered, self._ask("steer", {"keep": seq}))

    def unkeep(self, seq: int) -> Steered:
        """Takes back a `keep`."""
        return cast(Steered, self._ask("steer", {"unkeep": seq}))

    def note(self, text: str) -> Steered:
        """Every later digest holds this text."""
        return cast(Steered, self._ask("steer", {"note": text}))

    def unnote(self, number: int) -> Steered:
        """Takes back a `note`."""
        return cast(Steered, self._ask("steer", {"unnote": number}))

    def checkpoint(self, objective: str | None = None) -> Mark | None:
        """An exploration starts after the newest message. Checkpoints nest."""
        return cast(Mark | None, self._ask("checkpoint", objective))

    def rewind(self, report: str | None = None) -> Rewound:
        """Folds the exploration since the newest open checkpoint into `report`, or else into a digest."""
        rewound, error = self._ask("rewind", report)
        if error:
            raise RewindError(*error)
        return cast(Rewound, rewound)

    def undo(self) -> bool:
        """Takes back the newest fold, cut or rewind, and keeps the messages since. Says whether there was one."""
        return bool(self._ask("undo"))

    def save(self) -> str:
        """The folds and checkpoints, as a text with a version. The history itself stays the caller's to keep."""
        return self._call("save")

    def load(self, state: str) -> None:
        """Takes what `save()` gave."""
        self._call("load", state)

    def _ask(self, method: str, argument: object = None) -> Any:
        return read(self._call(method, write(argument)))

    def _call(self, method: str, text: str = "") -> str:
        try:
            return self._engine.call(method, text, now_ms())
        except ValueError as error:
            raise ConversationError(str(error)) from None


def _json_of(history: History) -> str:
    return history if isinstance(history, str) else write(history)
