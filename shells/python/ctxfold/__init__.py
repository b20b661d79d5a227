"""Keeps long LLM conversations alive: folds old history into a digest, with no model call.

client = OpenAI(http_client=ctxfold.http_client())
"""

from ._clients import async_http_client, http_client
from ._conversation import Conversation, ConversationError, RewindError
from ._engine import VERSION
from ._records import (
    Api,
    Detection,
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
)
from ._setup import CtxfoldWarning
from ._text import classify, estimate, excerpt
from ._tool import recall_tool

__version__ = VERSION
__all__ = [
    "Api",
    "Conversation",
    "ConversationError",
    "CtxfoldWarning",
    "Detection",
    "Fitted",
    "Mark",
    "Outcome",
    "Recalled",
    "RewindError",
    "Rewound",
    "Shown",
    "Status",
    "Steered",
    "Update",
    "Verdict",
    "async_http_client",
    "classify",
    "estimate",
    "excerpt",
    "http_client",
    "recall_tool",
]
