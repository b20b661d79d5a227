"""A scripted model on the loopback interface, with a window of 16,000 tokens."""

import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


def events(*payloads):
    def event(it):
        name = f"event: {it['type']}\n" if "type" in it else ""
        return f"{name}data: {json.dumps(it)}\n\n"

    return "".join(map(event, payloads))


def answer(path, is_streamed, tokens):
    """The model's "Done.", whole or as a stream, in the API of the path."""
    usage = {"input_tokens": tokens, "output_tokens": 2}
    if "enerateContent" in path:
        content = {"role": "model", "parts": [{"text": "Done."}]}
        whole = {"candidates": [{"content": content, "finishReason": "STOP"}]}
        stream = [whole]
    elif "/messages" in path:
        block = {"type": "text", "text": ""}
        start = {"type": "message", "role": "assistant", "content": [], "usage": usage}
        whole = start | {"content": [block | {"text": "Done."}]}
        delta = {"type": "text_delta", "text": "Done."}
        stream = [
            {"type": "message_start", "message": start},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
        ]
    elif "/responses" in path:
        item = {
            "type": "message",
            "content": [{"type": "output_text", "text": "Done."}],
        }
        whole = {"output": [item], "usage": usage}
        stream = [{"type": "response.output_text.delta", "delta": "Done."}]
    else:
        said = {"role": "assistant", "content": "Done."}
        counts = {
            "prompt_tokens": tokens,
            "completion_tokens": 2,
            "total_tokens": tokens + 2,
        }
        start = {"id": "c", "object": "chat.completion", "created": 1, "model": "m"}
        choice = {"index": 0, "finish_reason": "stop"}
        whole = start | {"choices": [choice | {"message": said}], "usage": counts}
        stream = [start | {"choices": [choice | {"delta": said}]}]
    return events(*stream) if is_streamed else json.dumps(whole)


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["content-length"])).decode()
        tokens = len(raw) // 4
        is_streamed = json.loads(raw).get("stream") or "alt=sse" in self.path
        fits = tokens <= 16_000
        self.server.requests.append((fits, raw, self.headers))
        message = f"prompt is too long: {tokens} tokens > 16000 maximum"
        error = {"code": 400, "type": "invalid_request_error", "message": message}
        if fits:
            self.reply(200, answer(self.path, is_streamed, tokens))
        elif is_streamed and "/responses" in self.path:
            failed = {"type": "response.failed", "response": {"error": error}}
            self.reply(200, events({"type": "response.created"}, failed))
        else:
            self.reply(400, json.dumps({"error": error}))

    def reply(self, status, text):
        is_whole = text.startswith("{")
        self.send_response(status)
        self.send_header(
            "content-type", "application/json" if is_whole else "text/event-stream"
        )
        if is_whole:
            self.send_header("content-encoding", "gzip")
        self.end_headers()
        self.wfile.write(gzip.compress(text.encode()) if is_whole else text.encode())


class Model(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.requests = f"http://127.0.0.1:{self.server_port}", []

    def verdicts(self):
        return [fits for fits, *_ in self.requests]


@pytest.fixture
def model(monkeypatch):
    with Model() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", server.url)
        for maker in ("OPENAI", "ANTHROPIC", "GOOGLE"):
            monkeypatch.setenv(f"{maker}_API_KEY", "none")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def history():
    def of(who="ada", turns=40):
        messages = []
        for nth in range(turns):
            messages.append({"role": "user", "content": f"Check part {nth} for {who}."})
            text = f"Part {nth} has the sum {7000 + nth}. " + "It all adds up. " * 150
            messages.append({"role": "assistant", "content": text})
        return [*messages, {"role": "user", "content": "What is left?"}]

    return of
