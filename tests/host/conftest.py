"""Fixtures. A test that asks for `home` runs once in each host release."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import LATEST, RELEASES, Home, Host, Model, Release, plugin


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


@pytest.fixture(scope="session")
def strictest(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Host]:
    """A running 0.2.1 host. `strictest.read(log)` raises unless a log of any format would survive an upgrade."""
    with (
        Model() as model,
        Home(tmp_path_factory.mktemp("strictest"), LATEST, model).start() as host,
    ):
        yield host


@pytest.fixture(scope="session")
def entry(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """The entry module of the packed plugin."""
    return plugin.unpack(tmp_path_factory.mktemp("plugin"))
