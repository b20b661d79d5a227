"""A scratch home, the host process that runs in it, and the sessions that the process holds."""

import base64
import json
import os
import signal
import socket
import subprocess
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from . import logs
from .logs import Json
from .model import Call, Model, Reply, Request
from .releases import Release

PROVIDER = "deepseek-official"
_PROBE = Path(__file__).with_name("probe.mjs")
_TIMEOUT_SECONDS = 180
# A host that has closed its socket is gone within this time.
_EXIT_SECONDS = 5
# Every plugin of the profile that would talk to anything but the model server.
ONLINE_ROWS = (
    "plugin-package-inventory-deepseek",
    "session-log-deepseek",
    "session-telemetry-otel",
    "session-title-llm",
    "tool-web",
    "web-search-deepseek",
)


class HostError(Exception):
    """The host refused an order, such as opening a damaged log, or it stopped."""


class Home:
    """A DSH home and a project folder. It outlives host processes, so a second `start` is a restart."""

    def __init__(
        self, root: Path, release: Release, model: Model, cwd: Path | None = None
    ) -> None:
        self.root = root.resolve()
        self.release = release
        self.model = model
        self.cwd = cwd or self.root / "project"
        self.key = "unused"
        for folder in (self.root, self.cwd):
            folder.mkdir(parents=True, exist_ok=True)

    def log(self, id: str) -> Path:
        return logs.location(
            self.root, {"id": id, "cwd": str(self.cwd), "version": self.release.format}
        )

    @property
    def limits(self) -> Path:
        """The file in which ctxfold remembers the limits of servers."""
        return self.root / "storages/ctxfold-limits.json"

    def custom_route(self, api: str, models: Sequence[Json]) -> Json:
        """The profile row by which pi-ai serves `models` as the provider `local`."""
        path = "" if api == "anthropic-messages" else "/v1"
        provider = {
            "api": api,
            "apiKeyEnv": "DEEPSEEK_API_KEY",
            "baseURL": self.model.url + path,
            "models": models,
        }
        return {"id": "llm-pi-ai", "config": {"providers": {"local": provider}}}

    def add(self, id: str, rows: Sequence[Json]) -> Path:
        """Stores a log, header first, as session `id` of this home's project."""
        header = {**rows[0], "id": id, "cwd": str(self.cwd)}
        return logs.write(logs.location(self.root, header), [header, *rows[1:]])

    def environment(self) -> dict[str, str]:
        """Built from nothing, so that no real key or endpoint can reach the host."""
        return {
            "PATH": os.environ["PATH"],
            "HOME": str(self.root),
            "DSH_HOME": str(self.root),
            "DSH_TELEMETRY_DISABLED": "1",
            "DEEPSEEK_API_KEY": self.key,
            "DEEPSEEK_BASE_URL": self.model.url,
            "PKG_NATIVE_CACHE_PATH": str(self.release.native),
        }

    @contextmanager
    def start(
        self,
        plugins: Mapping[Path, Json] | None = None,
        patch: Sequence[Json] = (),
        max_tokens: int | None = 2048,
    ) -> Iterator["Host"]:
        """Runs a host. `plugins` maps entry modules to their options; `patch` holds further profile rows."""
        ours, theirs = socket.socketpair()
        agent = {"provider": PROVIDER, "model": self.release.model} | (
            {"maxTokens": max_tokens} if max_tokens else {}
        )
        entries = {
            **(plugins or {}),
            _PROBE: {
                "fd": theirs.fileno(),
                "cwd": str(self.cwd),
                "agentOptions": agent,
            },
        }
        inserted = [
            {
                "id": f"test-plugin-{index}",
                "name": str(path.resolve()),
                "config": config,
            }
            for index, (path, config) in enumerate(entries.items())
        ]
        patch_file = self.root / f"patch-{theirs.fileno()}.yml"
        offline = [{"id": row, "disabled": True} for row in ONLINE_ROWS]
        patch_file.write_text(json.dumps([*offline, *patch, {"insert": inserted}]))

        stderr = self.root / "host.stderr"
        stdout = self.root / "host.stdout"
        with ours, ExitStack() as running:
            with self.release.starting():
                with theirs, stderr.open("a") as errors, stdout.open("a") as output:
                    process = subprocess.Popen(
                        [self.release.dsh(), "--profile", "sdk", "--patch", patch_file],
                        cwd=self.cwd,
                        env=self.environment(),
                        pass_fds=[theirs.fileno()],
                        stdin=subprocess.PIPE,
                        stdout=output,
                        stderr=errors,
                    )
                running.callback(process.wait)
                running.callback(process.kill)
                host = Host(self, process, ours, stderr)
                host.order("ready")
            yield host
            process.communicate(
                b'{"jsonrpc":"2.0","id":1,"method":"shutdown"}\n',
                timeout=_TIMEOUT_SECONDS,
            )


class Host:
    """A running host. It can hold any number of sessions, so that many logs share one start-up."""

    def __init__(
        self,
        home: Home,
        process: subprocess.Popen[bytes],
        probe: socket.socket,
        stderr: Path,
    ) -> None:
        self.home = home
        self.process = process
        self.stderr = stderr
        probe.settimeout(_TIMEOUT_SECONDS)
        self._lines_logged = 0
        self._probe = probe
        self._answers = probe.makefile("rb")

    def order(self, order: str, **details: object) -> Any:
        """Has `probe.mjs` carry out one order."""
        try:
            self._probe.sendall(
                json.dumps({"order": order, **details}).encode() + b"\n"
            )
            answer = json.loads(self._answers.readline())
        except (OSError, ValueError) as error:
            raise HostError(f"no answer to {order}: {self._fate()}") from error
        if "error" in answer:
            raise HostError(answer["error"])
        return answer["value"]

    def _fate(self) -> str:
        """How the process has ended, and all that it has printed."""
        try:
            status = self.process.wait(_EXIT_SECONDS)
            ending = (
                f"exited with {status}"
                if status >= 0
                else f"was killed by {signal.Signals(-status).name}"
            )
        except subprocess.TimeoutExpired:
            ending = "still runs"
        printed = self.stderr.with_suffix(".stdout").read_text()
        return (
            f"the host {ending}\nstdout:\n{printed}\nstderr:\n{self.stderr.read_text()}"
        )

    def create(self, id: str, **agent: object) -> "Session":
        """`agent` overrides the agent's options: `provider`, `model` and `maxTokens`."""
        self.order("create", id=id, agent=agent)
        return Session(self, id)

    def open(self, id: str, **agent: object) -> "Session":
        """Loads a session from disk, or raises `HostError` with the host's reason."""
        self.order("resume", id=id, agent=agent)
        return Session(self, id)

    def read(self, log: Path) -> None:
        """Passes a copy of any log through the reader of host 0.2.1, which migrates older formats in memory."""
        id = f"copy-{uuid.uuid4()}"
        self.home.add(id, logs.read(log))
        self.order("read", id=id)

    def logged(self) -> list[str]:
        """What the plugin has logged since the last call."""
        lines = [
            line
            for line in self.stderr.read_text().splitlines()
            if line.startswith("[ctxfold] ")
        ]
        new, self._lines_logged = lines[self._lines_logged :], len(lines)
        return [line.removeprefix("[ctxfold] ") for line in new]

    def evaluate(self, code: str, input: object = None) -> Any:
        """Runs the body of an async JavaScript function that sees `ctx` and `input`."""
        return self.order("evaluate", code=code, input=input)


@dataclass(frozen=True)
class Turn:
    """The events that a prompt led to, and the requests that the model received for it."""

    events: list[Json]
    requests: list[Request]

    @property
    def reason(self) -> Json:
        reason: Json = [event for event in self.events if event["type"] == "turn/end"][
            -1
        ]["data"]["reason"]
        return reason

    @property
    def completed(self) -> bool:
        return bool(self.reason["kind"] == "completed")

    @property
    def refusals(self) -> int:
        return sum(request.status != 200 for request in self.requests)


@dataclass(frozen=True)
class Session:
    """A session loaded in a host. Leaving a `with` block saves it, unloads it and frees its lock."""

    host: Host
    id: str

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None:
            self.close()

    @property
    def log(self) -> Path:
        return self.host.home.log(self.id)

    def close(self) -> None:
        self.host.order("close", id=self.id)

    def say(self, text: str, images: Sequence[bytes] = ()) -> Turn:
        """Sends a prompt, with PNG images if any, and waits until the turn is over and on disk."""
        requests = self.host.home.model.requests
        first = len(requests)
        encoded = [base64.b64encode(image).decode() for image in images]
        return Turn(
            self.host.order("say", id=self.id, text=text, images=encoded),
            requests[first:],
        )

    def call(self, tool: str, **arguments: object) -> str:
        """Has the model call a tool in a turn of its own, and returns the result as the model reads it."""
        self.host.home.model.script.insert(0, Reply(calls=[Call(tool, arguments)]))
        turn = self.say(f"Call {tool}.")
        assert turn.completed, turn.reason
        return [message for message in turn.requests[-1].messages if message.results][
            -1
        ].text

    def command(self, line: str) -> Json:
        """Runs a slash command. The result has a `kind`, `success` or `error`, and a `text`."""
        result: Json = self.host.order("command", id=self.id, line=line)
        return result

    def meter(self) -> Json:
        """The host's own measurement: `nodes` in surface order, `surfaceTokens`, `totalTokens`."""
        measured: Json = self.evaluate(
            "return ctx.get('tokenMeter').measure(agent.session)"
        )
        return measured

    def projections(self) -> Json:
        """The state that the host derives for its displays. A wrong shadow price skews it or makes it throw."""
        values: Json = self.evaluate(
            "return ctx.get('sessionProjections').snapshot(agent.session).values"
        )
        return values

    def prices_add_up(self) -> bool:
        """Whether the running total behind the host's pressure gauge, which trusts shadow prices, is right."""
        state = self.evaluate(
            "return ctx.get('sessionProjections').checkpoint(agent.session).contextPressure.val"
        )
        # The host replaces its own system prompt without a price.
        unpriced = self.evaluate("""
            const price = (seq) => {
              const { length } = agent.session.eventAt(seq).data.message.content.map((it) => it.text).join("");
              return length && Math.ceil(length / 4) + 4;
            };
            const events = agent.session.snapshotEvents();
            const updates = events.filter((it) => it.type === "system/message" && it.surfaceOp.op);
            return updates.reduce((sum, it) => sum + price(it.seq) - price(it.surfaceOp.startSeq), 0);
        """)
        return bool(
            state["surfaceTokens"] + unpriced
            == sum(node["heuristicTokens"] for node in self.meter()["nodes"])
        )

    def evaluate(self, code: str, input: object = None) -> Any:
        """As `Host.evaluate`, and the code also sees this session's `agent`."""
        return self.host.order("evaluate", id=self.id, code=code, input=input)
