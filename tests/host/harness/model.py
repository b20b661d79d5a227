"""A scripted model on the loopback interface. Like a real server, it refuses oversize and unpaired requests."""

import itertools
import json
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self

from .dialects import (
    Call,
    Message,
    Reply,
    chat_stream,
    failed_stream,
    messages_stream,
    read_messages,
    responses_stream,
)
from .logs import Json

__all__ = ["REFUSALS", "Call", "Failure", "Model", "Reply", "Request", "count_tokens"]

IMAGE_TOKENS = 300
# With less output than this, a reply is cut off at its first letter.
SHORTEST_REPLY = 100
_STREAMS = {
    "completions": chat_stream,
    "messages": messages_stream,
    "responses": responses_stream,
}
_TOKEN = re.compile(
    r" ?[A-Za-z]{1,7}| ?[0-9]{1,3}| ?[!-/:-@\[-`{-~]{1,2}|\s{1,16}|.", re.DOTALL
)


def count_tokens(text: str) -> int:
    """An invented rule that shares nothing with ctxfold's estimate: short runs of one kind of character."""
    return len(_TOKEN.findall(text))


@dataclass(frozen=True)
class Failure:
    status: int
    text: str
    raw: bool = False
    """Send the text as the whole body, as a proxy does. Hosts then lose it and report only the status."""
    code: str = ""
    """Send it with this code, as the last event of a stream of the responses API."""


REFUSALS = {
    # The only wording that hosts recognise, and the only one here that counts the reserved output.
    "standard": Failure(
        400,
        "This model's maximum context length is {window} tokens. However, you requested {total} tokens "
        "({prompt} in the messages, {reserve} in the completion).",
    ),
    "anthropic": Failure(400, "prompt is too long: {prompt} tokens > {window} maximum"),
    "gateway": Failure(
        400,
        "Cannot route this request: it holds about {prompt} tokens, over the limit of {window}.",
    ),
    "chinese": Failure(400, "对话太长，已超过该模型的上下文长度上限。"),
    "lost-body": Failure(
        413,
        "<html><body><h1>413</h1>The proxy turned this request away.</body></html>",
        raw=True,
    ),
}
# Those, and the one that only the responses API has. Codex knows no other.
_WORDINGS = REFUSALS | {
    "openai": Failure(
        400,
        "Your input exceeds the context window of this model.",
        code="context_length_exceeded",
    ),
}


@dataclass
class Request:
    """What the model was sent, and the status that it answered with."""

    body: Json
    messages: list[Message]
    size: int
    tokens: int
    summarising: bool
    status: int = 200

    @property
    def text(self) -> str:
        return "\n".join(message.text for message in self.messages)

    @property
    def images(self) -> int:
        return sum(message.images for message in self.messages)

    @property
    def reserve(self) -> int:
        """The most output that it asks for."""
        keys = ("max_tokens", "max_completion_tokens", "max_output_tokens")
        return next((self.body[key] for key in keys if key in self.body), 0)

    @property
    def paired(self) -> bool:
        """Each call has one result, and nothing but results comes between the two."""
        waiting: list[str] = []
        for message in self.messages:
            if waiting and not message.results:
                return False
            for id in message.results:
                if id not in waiting:
                    return False
                waiting.remove(id)
            waiting += message.calls
        return not waiting


Answer = Reply | Failure


class Model:
    """Set the attributes at any time; they apply from the next request on."""

    def __init__(self) -> None:
        self.reset()
        self._call_numbers = itertools.count(1)
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.model = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def reset(self) -> None:
        self.window = 1_000_000
        self.refusal = "standard"
        self.max_bytes: int | None = None
        self.refuse: Callable[[Request], Failure | None] = lambda _: None
        """A further reason to refuse a request that fits."""
        self.usage: Callable[[Request], int] = lambda request: request.tokens
        """What an answer reports as the size of its prompt."""
        self.script: list[Answer | Callable[[Request], Answer]] = []
        """Answers to the coming requests that fit, the host's summarising ones aside. Then `Done.`"""
        self.summary: Answer = Reply("Summary: the work so far went as planned.")
        self.requests: list[Request] = []

    def __enter__(self) -> Self:
        threading.Thread(
            target=self._server.serve_forever, args=(0.02,), daemon=True
        ).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def respond(
        self, path: str, payload: bytes, summarising: bool
    ) -> tuple[int, str, str]:
        """The status, content type and body of the response."""
        stream = _STREAMS.get(path.split("?")[0].split("/")[-1])
        if stream is None:
            # Without a files endpoint, hosts send images inline.
            return 404, "text/plain", "no such endpoint"
        body = json.loads(payload)
        messages = read_messages(body)
        tokens = count_tokens(json.dumps(body.get("tools", []), separators=(",", ":")))
        tokens += sum(
            3 + count_tokens(message.text) + IMAGE_TOKENS * message.images
            for message in messages
        )
        request = Request(body, messages, len(payload), tokens, summarising)
        self.requests.append(request)

        answer = (
            self._refuse(request) or self.refuse(request) or self._next_answer(request)
        )
        if isinstance(answer, Failure):
            request.status = answer.status
            if answer.code and stream is responses_stream:
                return 200, "text/event-stream", failed_stream(answer.code, answer.text)
            if answer.raw:
                return answer.status, "text/html", answer.text
            return (
                answer.status,
                "application/json",
                json.dumps({"error": {"message": answer.text}}),
            )
        ids = [
            f"call_{self._server.server_port}_{next(self._call_numbers)}"
            for _ in answer.calls
        ]
        written = [
            answer.reasoning,
            answer.text,
            *(json.dumps(call.arguments) for call in answer.calls),
        ]
        return (
            200,
            "text/event-stream",
            "".join(
                stream(
                    body["model"],
                    answer,
                    ids,
                    self.usage(request),
                    count_tokens("".join(written)),
                )
            ),
        )

    def _refuse(self, request: Request) -> Failure | None:
        if self.max_bytes is not None and request.size > self.max_bytes:
            return Failure(
                413,
                f"Request body too large: {request.size} bytes exceeds the limit of {self.max_bytes} bytes",
            )
        if re.search("[\ud800-\udfff]", request.text):
            return Failure(400, "The body holds half of a surrogate pair.")
        if not request.paired:
            return Failure(400, "Tool calls and tool results do not pair up.")
        reserve = request.reserve if self.refusal == "standard" else 0
        if request.tokens + reserve <= self.window:
            return None
        refusal = _WORDINGS[self.refusal]
        figures = {"window": self.window, "prompt": request.tokens, "reserve": reserve}
        return replace(
            refusal, text=refusal.text.format(total=request.tokens + reserve, **figures)
        )

    def _next_answer(self, request: Request) -> Answer:
        if 0 < request.reserve < SHORTEST_REPLY:
            return Reply("D", cut_off=True)
        if request.summarising:
            return self.summary
        answer = self.script.pop(0) if self.script else Reply("Done.")
        return answer(request) if callable(answer) else answer


class _Server(ThreadingHTTPServer):
    model: Model


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_POST(self) -> None:
        payload = self.rfile.read(int(self.headers.get("content-length", 0)))
        status, kind, body = self.server.model.respond(
            self.path, payload, "x-deepseek-harness-compact" in self.headers
        )
        self.send_response(status)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, format: str, *arguments: object) -> None:
        """Requests are kept in `Model.requests`, not printed."""
