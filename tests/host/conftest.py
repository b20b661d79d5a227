"""Fixtures. A test that asks for `home` runs in the newest host release, and if it is marked, in every one."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from harness import LATEST, RELEASES, Home, Host, Model, Release, plugin


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--every-release",
        action="store_true",
        help="run the unmarked tests in the older hosts too",
    )


def pytest_collection_modifyitems(
    config: pytest.Config, items: list[pytest.Item]
) -> None:
    """The engine decides alike for every release, so the older ones only have to take each kind of write."""

    def is_repeat(item: pytest.Item) -> bool:
        given = item.callspec.params.values() if hasattr(item, "callspec") else ()
        is_older = any(isinstance(it, Release) and it != LATEST for it in given)
        return is_older and not item.get_closest_marker("every_release")

    if not config.getoption("every_release"):
        config.hook.pytest_deselected(items=list(filter(is_repeat, items)))
        items[:] = [item for item in items if not is_repeat(item)]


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
