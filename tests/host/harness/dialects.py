"""The model APIs that hosts speak.

To DeepSeek: chat completions up to 0.1.5, Anthropic-style messages from 0.2. On a custom route: those, or responses.
"""

import json
import uuid
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from .logs import Json


@dataclass(frozen=True)
class Call:
    name: str
    arguments: Json | str = field(default_factory=dict)
    """A text calls a free-form tool of the responses API."""


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    reasoning: str = ""
    cut_off: bool = False
    """The reply ends as if it had reached the output limit."""


@dataclass
class Message:
    """A message of any dialect."""

    role: str
    texts: list[str] = field(default_factory=list)
    calls: list[str] = field(default_factory=list)
    results: list[str] = field(default_factory=list)
    images: int = 0

    @property
    def text(self) -> str:
        return "\n".join(self.texts)

    def add(self, content: Any) -> None:
        for block in (
            [{"type": "text", "text": content}]
            if isinstance(content, str)
            else content or []
        ):
            match block["type"]:
                case "text" | "thinking" as kind:
                    self.texts.append(block[kind])
                case "input_text" | "output_text":
                    self.texts.append(block["text"])
                case "tool_use":
                    self.add_call(
                        block["id"],
                        block["name"],
                        json.dumps(block["input"], ensure_ascii=False),
                    )
                case "tool_result":
                    self.results.append(block["tool_use_id"])
                    self.add(block.get("content"))
                case "image" | "image_url" | "input_image":
                    self.images += 1
                case _:
                    self.texts.append(json.dumps(block))

    def add_call(self, id: str, name: str, arguments: str) -> None:
        self.calls.append(id)
        self.texts.append(f"{name} {arguments}")


def read_messages(body: Json) -> list[Message]:
    if "input" in body:
        prompt = [body["instructions"]] if body.get("instructions") else []
        return [Message("system", [it]) for it in prompt] + _read_items(body["input"])
    system = (
        [{"role": "system", "content": body["system"]}] if body.get("system") else []
    )
    return [_read_message(raw) for raw in system + body["messages"]]


def _read_items(items: list[Json]) -> list[Message]:
    """In the responses API each call is an item of its own, and joins the reply before it here."""
    messages: list[Message] = []
    for item in items:
        match item.get("type", "message"):
            case "function_call" | "custom_tool_call":
                if messages[-1].role != "assistant":
                    messages.append(Message("assistant"))
                arguments = item["input" if "input" in item else "arguments"]
                messages[-1].add_call(item["call_id"], item["name"], arguments)
            case "function_call_output" | "custom_tool_call_output":
                messages.append(Message("tool", results=[item["call_id"]]))
                messages[-1].add(item["output"])
            case "message":
                messages.append(_read_message(item))
            case _:
                messages.append(
                    Message(item.get("role", "assistant"), [json.dumps(item)])
                )
    return messages


def _read_message(raw: Json) -> Message:
    message = Message(
        raw["role"], results=[raw["tool_call_id"]] if "tool_call_id" in raw else []
    )
    message.add(raw.get("reasoning_content"))
    message.add(raw.get("content"))
    for call in raw.get("tool_calls") or []:
        message.add_call(
            call["id"], call["function"]["name"], call["function"]["arguments"]
        )
    return message


def chat_stream(
    model: str, reply: Reply, ids: list[str], prompt: int, output: int
) -> Iterator[str]:
    def chunk(delta: Json, finish: str | None = None, **rest: object) -> str:
        return f"data: {json.dumps({'model': model, 'choices': [{'index': 0, 'delta': delta, 'finish_reason': finish}], **rest})}\n\n"

    if reply.reasoning:
        yield chunk({"reasoning_content": reply.reasoning})
    # In pieces, so that hosts of format 0 write packed rows.
    for start in range(0, len(reply.text), piece := len(reply.text) // 4 + 1):
        yield chunk({"content": reply.text[start : start + piece]})
    for index, (id, call) in enumerate(zip(ids, reply.calls, strict=True)):
        function = {
            "name": call.name,
            "arguments": json.dumps(call.arguments, ensure_ascii=False),
        }
        yield chunk(
            {
                "tool_calls": [
                    {"index": index, "id": id, "type": "function", "function": function}
                ]
            }
        )
    finish = "length" if reply.cut_off else "tool_calls" if ids else "stop"
    yield chunk(
        {}, finish, usage={"prompt_tokens": prompt, "completion_tokens": output}
    )
    yield "data: [DONE]\n\n"


def _event(kind: str, **fields: object) -> str:
    return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"


def _new_id() -> str:
    """Claude Code joins all replies that share an id."""
    return f"msg_{uuid.uuid4().hex}"


def messages_stream(
    model: str, reply: Reply, ids: list[str], prompt: int, output: int
) -> Iterator[str]:
    blocks: list[tuple[Json, Json]] = [
        ({"type": kind, kind: ""}, {"type": f"{kind}_delta", kind: text})
        for kind, text in (("thinking", reply.reasoning), ("text", reply.text))
        if text
    ]
    for id, call in zip(ids, reply.calls, strict=True):
        arguments = {
            "type": "input_json_delta",
            "partial_json": json.dumps(call.arguments, ensure_ascii=False),
        }
        blocks.append(
            ({"type": "tool_use", "id": id, "name": call.name, "input": {}}, arguments)
        )

    usage = {"input_tokens": prompt, "output_tokens": 0}
    yield _event(
        "message_start",
        message={
            "id": _new_id(),
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": [],
            "usage": usage,
        },
    )
    for index, (opening, delta) in enumerate(blocks):
        yield _event("content_block_start", index=index, content_block=opening)
        yield _event("content_block_delta", index=index, delta=delta)
        yield _event("content_block_stop", index=index)
    stop = "max_tokens" if reply.cut_off else "tool_use" if ids else "end_turn"
    yield _event(
        "message_delta", delta={"stop_reason": stop}, usage={"output_tokens": output}
    )
    yield _event("message_stop")


def _call_item(id: str, call: Call) -> Json:
    named = {"call_id": id, "name": call.name}
    if isinstance(call.arguments, str):
        return {"type": "custom_tool_call", **named, "input": call.arguments}
    arguments = json.dumps(call.arguments, ensure_ascii=False)
    return {"type": "function_call", "id": f"fc_{id}", **named, "arguments": arguments}


def failed_stream(code: str, text: str) -> str:
    """How the responses API reports an overflow: inside a stream that began well."""
    response = {
        "id": "reply",
        "status": "failed",
        "error": {"code": code, "message": text},
    }
    return _event("response.created", response={"id": "reply"}) + _event(
        "response.failed", response=response
    )


def responses_stream(
    model: str, reply: Reply, ids: list[str], prompt: int, output: int
) -> Iterator[str]:
    content = [{"type": "output_text", "text": reply.text}]
    said: Json = {
        "type": "message",
        "id": _new_id(),
        "role": "assistant",
        "content": content,
    }
    items = [said] if reply.text else []
    items += [_call_item(id, call) for id, call in zip(ids, reply.calls, strict=True)]
    yield _event("response.created", response={"id": "reply"})
    for index, item in enumerate(items):
        yield _event("response.output_item.added", output_index=index, item=item)
        yield _event("response.output_item.done", output_index=index, item=item)
    status = "incomplete" if reply.cut_off else "completed"
    response = {
        "id": "reply",
        "model": model,
        "status": status,
        "incomplete_details": {"reason": "max_output_tokens"}
        if reply.cut_off
        else None,
        "output": items,
        "usage": {
            "input_tokens": prompt,
            "output_tokens": output,
            "total_tokens": prompt + output,
        },
    }
    yield _event(f"response.{status}", response=response)
