"""One host with the plugin and one without, for each release. They share a home, and outlive a test."""

import uuid
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pytest

from harness import RELEASES, Home, Host, Model, Session, cli
from harness.logs import Json


@pytest.fixture(scope="session", params=RELEASES, ids=lambda release: release.version)
def hosts(
    request: pytest.FixtureRequest,
    tmp_path_factory: pytest.TempPathFactory,
    entry: Path,
) -> Iterator[tuple[Host, Host]]:
    with Model() as model:
        home = Home(tmp_path_factory.mktemp("home"), request.param, model)
        with home.start({entry: {}}) as plugged, home.start() as plain:
            yield plugged, plain


@pytest.fixture
def host(hosts: tuple[Host, Host]) -> Host:
    hosts[0].home.model.reset()
    hosts[0].home.limits.unlink(missing_ok=True)
    hosts[0].logged()
    return hosts[0]


@pytest.fixture
def server(host: Host) -> Model:
    return host.home.model


@pytest.fixture
def start(
    host: Host, hosts: tuple[Host, Host], strictest: Host
) -> Iterator[Callable[..., Session]]:
    """Opens a session, from rows if there are any. After the test, it must work without the plugin."""
    sessions: list[Session] = []

    def open_one(rows: Sequence[Json] = ()) -> Session:
        id = str(uuid.uuid4())
        if rows:
            host.home.add(id, rows)
        sessions.append(host.open(id) if rows else host.create(id))
        return sessions[-1]

    yield open_one
    for session in sessions:
        assert session.prices_add_up()
        session.close()
        strictest.read(session.log)
        cli.run("check", session.log)
        host.home.model.reset()
        with hosts[1].open(session.id) as reloaded:
            assert reloaded.say("Go on.").completed
            compacted = reloaded.command("/compact")
            assert compacted["kind"] == "success", compacted
            assert reloaded.prices_add_up()
