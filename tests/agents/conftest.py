"""Fixtures: the model server, and each agent in a home of its own."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from agents import Claude, Codex
from harness import Model


@pytest.fixture
def model() -> Iterator[Model]:
    with Model() as running:
        yield running


@pytest.fixture
def claude(tmp_path: Path, model: Model) -> Claude:
    return Claude(tmp_path / "claude", model)


@pytest.fixture
def codex(tmp_path: Path, model: Model) -> Codex:
    return Codex(tmp_path / "codex", model)
