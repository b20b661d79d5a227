"""Runs the real DeepSeek Harness in a scratch home, against a loopback model server."""

from . import cli, logs, plugin, texts
from .host import Home, Host, HostError, Session, Turn
from .model import REFUSALS, Call, Failure, Model, Reply, Request
from .releases import LATEST, RELEASES, ROOT, Release
from .sessions import SessionWriter, varied_session

__all__ = [
    "LATEST",
    "REFUSALS",
    "RELEASES",
    "ROOT",
    "Call",
    "Failure",
    "Home",
    "Host",
    "HostError",
    "Model",
    "Release",
    "Reply",
    "Request",
    "Session",
    "SessionWriter",
    "Turn",
    "cli",
    "logs",
    "plugin",
    "texts",
    "varied_session",
]
