"""The tool with which a model reads folded text back."""

import json
from typing import Any

from . import _engine


class RecallTool:
    """Offer it from a conversation's first request on: a later change of the tools voids prompt caches.

    `chat`, `messages`, `responses` and `gemini` are entries of `tools` for each API. Ollama takes `chat`.
    """

    def __init__(self) -> None:
        self.chat: Any = json.loads(_engine.recall_tool("chat"))
        self.messages: Any = json.loads(_engine.recall_tool("messages"))
        self.responses: Any = json.loads(_engine.recall_tool("responses"))
        self.gemini: Any = json.loads(_engine.recall_tool("gemini"))
        self.name: str = self.responses["name"]
        self.description: str = self.responses["description"]
        self.parameters: dict[str, Any] = self.responses["parameters"]

    def execute(self, **_arguments: object) -> str:
        """The result to give for any call. On its way to the model, it is replaced by what the call finds."""
        return _engine.RECALL_PENDING


recall_tool = RecallTool()
