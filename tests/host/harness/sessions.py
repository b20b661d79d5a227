"""Valid session logs written without a host: faster, and able to stop at any event."""

import json
from collections.abc import Sequence
from random import Random

from . import texts
from .dialects import Call, Reply
from .host import PROVIDER
from .logs import Json
from .releases import Release

_EPOCH_MS = 1_780_000_000_000


def _text(text: str, kind: str = "text") -> list[Json]:
    return [{"type": kind, "text": text}] if text else []


class SessionWriter:
    """Builds `rows` in a release's format. Turns and steps are opened as they are needed."""

    def __init__(self, release: Release) -> None:
        self.format = release.format
        self.route = {"provider": PROVIDER, "model": release.model}
        header = {
            "type": "session",
            "version": self.format,
            "id": "generated",
            "createdAt": _EPOCH_MS,
        }
        seeded = {"isSeeded": False} if self.format >= 2 else {}
        self.rows: list[Json] = [
            {**header, "cwd": "/srv/demo/shop", **seeded, "delegationDepth": 0}
        ]
        self.surface: list[int] = []
        self.turn = self.step = 0
        self.in_turn = self.in_step = False
        self._replied = False
        self._pending: list[tuple[str, int]] = []

    @property
    def next_seq(self) -> int:
        return len(self.rows) - 1

    def event(self, type: str, data: Json, **envelope: object) -> int:
        """Appends any event, and returns its seq."""
        seq = self.next_seq
        self.rows.append(
            {
                "type": type,
                "seq": seq,
                "time": _EPOCH_MS + 1000 * seq,
                "data": data,
                **envelope,
            }
        )
        if envelope.get("surfaceOp") == "append":
            self.surface.append(seq)
        return seq

    def user(self, text: str) -> int:
        """A prompt, or steering if a turn is open."""
        self._await_reply()
        return self.event(
            "user/message",
            self._message("user", _text(text), {"kind": "user"}),
            surfaceOp="append",
        )

    def system(self, text: str) -> int:
        """The system prompt or an update of it, from format 3 on."""
        self._await_reply()
        plugin = {"kind": "plugin", "plugin": "@deepseek-ai/dsh-system-prompt"}
        message = self._message(
            "system",
            _text(text),
            {"kind": "system-prompt"} if self.format >= 4 else plugin,
        )
        return self.event(
            "system/message", self._here(message=message), surfaceOp="append"
        )

    def assistant(self, reply: Reply) -> int:
        """A reply. Its calls stay pending until `result` answers them, in order."""
        self._await_reply()
        self._replied = True
        calls = [
            {
                "id": f"call_{self.next_seq}_{index}",
                "name": call.name,
                "arguments": json.dumps(call.arguments),
            }
            for index, call in enumerate(reply.calls)
        ]
        content = (
            _text(reply.reasoning, "reasoning")
            + _text(reply.text)
            + [{"type": "tool-call", **c} for c in calls]
        )
        data = self._here(
            message=self._message("assistant", content, {"kind": "model", **self.route})
        )
        seq = self.event(
            "assistant/message",
            data | ({"stream": []} if self.format >= 2 else {}),
            surfaceOp="append",
        )
        for call in calls:
            started = self._here(
                callId=call["id"], name=call["name"], arguments=call["arguments"]
            )
            self._pending.append((call["id"], self.event("tool/call", started)))
        return seq

    def result(self, text: str, is_error: bool = False) -> int:
        id, call_seq = self._pending.pop(0)
        source = {"kind": "tool", "callId": id}
        outcome = {"toolCallId": id, "isError": is_error}
        if self.format >= 4:
            message = self._message("tool", _text(text), source) | outcome
        else:
            message = self._message(
                "user",
                [{"type": "tool-result", "content": _text(text), **outcome}],
                source,
            )
        return self.event(
            "tool/result",
            self._here(message=message),
            sourceEventSeqs=[call_seq],
            surfaceOp="append",
        )

    def end_turn(self, error: Json | None = None) -> None:
        """`error` holds a `message`, a `code` and a `status`."""
        self._end_step()
        reason = {"kind": "error", "error": error} if error else {"kind": "completed"}
        self.event("turn/end", {"turn": self.turn, "reason": reason})
        self.in_turn = False
        self._pending.clear()

    def exchange(
        self, prompt: str, outputs: Sequence[str] = (), answer: str = "That is done."
    ) -> None:
        """A whole turn, with one batch of parallel reads if there are `outputs`."""
        self.user(prompt)
        if outputs:
            paths = (
                f"src/part_{self.turn}_{index}.py" for index in range(len(outputs))
            )
            self.assistant(
                Reply(calls=[Call("read", {"file_path": path}) for path in paths])
            )
            for output in outputs:
                self.result(output)
        self.assistant(Reply(answer))
        self.end_turn()

    def compact(self, span: Sequence[int], summary: str) -> None:
        """Folds a balanced run of `surface` as the host's own compaction does."""
        id = {"compactionId": f"compaction-{self.next_seq}"}
        bracket = id | {"turn": self.turn if self.in_turn else None}
        start = self.event("compaction/start", bracket)
        shadowed = {
            "shadowedRange": {"start": span[0], "end": span[-1]},
            "shadowedSeqs": list(span),
            "shadowedTokenCount": sum(map(self._price, span)),
        }
        priced = self.event(
            "compaction/summary",
            {**id, "summary": _text(summary), **shadowed, **self.route},
        )
        source = (
            {"kind": "compact-checkpoint"}
            if self.format >= 4
            else {"kind": "plugin", "plugin": "compact"}
        )
        first, last = ("startSeq", "endSeq") if self.format >= 3 else ("start", "end")
        checkpoint = self.event(
            "user/message",
            self._message("user", _text(summary), source | id),
            surfaceOp={"op": "replace", first: span[0], last: span[-1]},
            sourceEventSeqs=[start, priced, *span],
        )
        self.surface[self.surface.index(span[0]) : self.surface.index(span[-1]) + 1] = [
            checkpoint
        ]
        self.event("compaction/end", {**bracket})

    def fork(self) -> None:
        """Between turns: makes all events so far the prefix that this session inherited from a parent."""
        seeded: Json = (
            {"isSeeded": True} if self.format >= 2 else {"seedLength": self.next_seq}
        )
        self.rows[0] |= {"parentSession": "parent", **seeded}
        self.event("session/end-seed", {"inherited": True} if self.format >= 2 else {})

    def _price(self, seq: int) -> int:
        data = self.rows[seq + 1]["data"]
        message = data.get("message", data)
        if message["role"] == "system":
            return _quarter(message["content"][0]["text"]) + 4
        return sum(map(_block_price, message["content"])) + 4

    def _message(self, role: str, content: list[Json], source: Json) -> Json:
        return {
            "id": f"message-{self.next_seq}",
            "role": role,
            "content": content,
            "source": source,
        }

    def _here(self, **data: object) -> Json:
        return {"turn": self.turn, "step": self.step, **data}

    def _end_step(self) -> None:
        if self.in_step:
            self.event("step/end", self._here())
        self.in_step = False

    def _await_reply(self) -> None:
        """Makes sure that a step is open and has no reply yet."""
        if self.in_step and not self._replied:
            return
        self._end_step()
        if not self.in_turn:
            self.turn, self.step, self.in_turn = self.turn + 1, 0, True
            self.event("turn/start", {"turn": self.turn})
        self.step, self.in_step, self._replied = self.step + 1, True, False
        self.event("step/start", self._here())
        if not self.surface:
            self._begin()

    def _begin(self) -> None:
        prompt = "You maintain a web shop."
        header: Json = {"config": {**self.route, "maxTokens": 2048}}
        if self.format >= 3:
            self.system(prompt)
        else:
            header["system"] = prompt
        self.event("request/header", {"header": header, "reason": "initial"})
        self.event("request/context", {**self.route, "contextWindow": 1_000_000})


def _quarter(text: str) -> int:
    return -(-len(text.encode("utf-16-le", "surrogatepass")) // 8)


def _block_price(block: Json) -> int:
    match block["type"]:
        case "tool-call":
            return _quarter(block["name"]) + _quarter(block["arguments"]) + 4
        case "tool-result":
            return sum(map(_block_price, block["content"])) + 4
        case _:
            return _quarter(block["text"]) + 4


def varied_session(release: Release, seed: int, turns: int = 12) -> SessionWriter:
    """A session that ends between turns, at roughly 3,000 tokens a turn.

    Seeds differ in parallel calls, failed calls and turns, reasoning, steering, pastes, Chinese text,
    prompt updates, earlier compactions, a fork, and events that only a plugin knows.
    """
    random = Random(seed)
    writer = SessionWriter(release)
    fork_after = random.randrange(4 * turns)
    for turn in range(turns):
        if turn and release.format >= 3 and random.random() < 0.08:
            writer.system(
                f"You maintain a web shop. These are the rules of revision {turn}."
            )
        paste = texts.anything(random, 12_000) if random.random() < 0.08 else ""
        writer.user(f"Request {turn + 1}: {texts.prose(random, 60)}\n{paste}".strip())
        for _ in range(random.randrange(4)):
            _work(writer, random)
        if random.random() < 0.08:
            writer.end_turn(
                {
                    "message": "The upstream closed the connection.",
                    "code": "SERVER",
                    "status": 502,
                }
            )
        else:
            writer.assistant(Reply(texts.anything(random, random.randrange(20, 600))))
            writer.end_turn()

        # Migration from older formats refuses every event type that it does not know.
        if release.format >= 3 and random.random() < 0.05:
            writer.event("plugin:notes/saved", {"turn": turn}, ignorable=True)
        if turn < turns // 2 and random.random() < 0.08:
            writer.compact(
                writer.surface[1 if release.format >= 3 else 0 :],
                texts.prose(random, 500),
            )
        if turn == fork_after:
            writer.fork()
    return writer


def _work(writer: SessionWriter, random: Random) -> None:
    """One step with tool calls."""
    path = f"src/module_{random.randrange(30)}.py"
    choices = (
        Call("read", {"file_path": path}),
        Call("write", {"file_path": path, "content": texts.code(random, 800)}),
        Call(
            "bash",
            {"command": f"python -m pytest {path}", "description": "Run the tests"},
        ),
        Call("grep", {"pattern": "voucher_id"}),
    )
    calls = random.choices(choices, k=random.choice((1, 1, 1, 2, 4)))
    writer.assistant(
        Reply(calls=calls, reasoning=texts.prose(random, random.choice((0, 200))))
    )
    for _ in calls:
        if random.random() < 0.1:
            writer.result(f"Error: {path} could not be opened", is_error=True)
        else:
            writer.result(
                texts.anything(random, random.choice((40, 600, 2_000, 7_000)))
            )
    if random.random() < 0.08:
        writer.user(f"Also leave {path} as it is from now on.")
