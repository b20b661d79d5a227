"""Fixtures. A test that asks for `home` runs once in each host release."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import LATEST, RELEASES, Home, Model, Release


@pytest.fixture(params=RELEASES, ids=lambda release: release.version)
def release(request: pytest.FixtureRequest) -> Release:
    chosen: Release = request.param
    return chosen


@pytest.fixture
def model() -> Iterator[Model]:
    with Model() as running:
        yield running


@pytest.fixture
def home(tmp_path: Path, release: Release, model: Model) -> Home:
    return Home(tmp_path / "home", release, model)


@pytest.fixture
def latest_home(tmp_path: Path, model: Model) -> Home:
    """A home for the newest release alone, whose reader is the strictest."""
    return Home(tmp_path / "latest", LATEST, model)
