"""The real Claude Code and Codex, each in a scratch home, against the loopback model server.

They inherit no variable, hold a dummy key, and have everything that would go online switched off.
"""

import fcntl
import json
import os
import platform
import signal
import subprocess
import sys
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from harness import Call, Failure, Model, Reply, Request, cli
from harness.logs import Json
from harness.releases import CACHE

# Seconds. A turn takes one or two on an idle machine.
PATIENCE = 120
# As npm spells it in the names of native packages.
PLATFORM = f"{sys.platform}-{'x64' if platform.machine() == 'x86_64' else 'arm64'}"


@dataclass(frozen=True)
class Turn:
    answered: bool
    requests: list[Request]
    output: str

    @property
    def refusals(self) -> int:
        return sum(request.status != 200 for request in self.requests)


class Agent(ABC):
    """One program, with a project in `cwd` and its own files in `home`. All turns go to one session."""

    package: str
    """The npm package, with its version."""
    executable: str
    """A pattern for the native program, below `node_modules`."""

    def __init__(self, root: Path, model: Model) -> None:
        self.root, self.model = root.resolve(), model
        self.cwd, self.home = self.root / "project", self.root / "home"
        for folder in (self.cwd, self.home, self.root / "tmp"):
            folder.mkdir(parents=True)
        self.url = model.url
        """Where requests go. Set it to put a proxy in between."""
        self.flags: list[object] = []
        """Further arguments of each turn."""
        self.environment = {
            "HOME": str(self.root),
            "TMPDIR": str(self.root / "tmp"),
            "PATH": "/usr/bin:/bin",
        }
        self.is_new = True
        # Both programs look for settings in the folders above, as far as a repository's root.
        self.run("git", "init")

    @classmethod
    def program(cls) -> Path:
        """Installed on first use."""
        folder = CACHE / f"{cls.__name__.lower()}-{cls.package.rpartition('@')[2]}"
        CACHE.mkdir(parents=True, exist_ok=True)
        with (CACHE / f"{folder.name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (folder / "ready").exists():
                print(f"installing {cls.package} in {folder}", file=sys.stderr)
                npm = ["npm", "install", "--silent", "--ignore-scripts"]
                subprocess.run([*npm, "--prefix", folder, cls.package], check=True)
                (folder / "ready").touch()
        return next((folder / "node_modules").glob(cls.executable))

    @abstractmethod
    def command(self) -> list[object]:
        """Runs one turn, whose prompt is on standard input."""

    @abstractmethod
    def log(self) -> Path:
        """The session's file."""

    @abstractmethod
    def shell(self, command: str) -> Call:
        """The call with which its model runs a command."""

    def rows(self) -> list[Json]:
        return [json.loads(line) for line in self.log().read_bytes().splitlines()]

    @contextmanager
    def start(
        self, *command: object, stdin: str = ""
    ) -> Iterator[subprocess.Popen[str]]:
        """A process in the agent's project and environment. It ends with the block, and so do its children."""
        with (self.root / f"input-{uuid.uuid4()}").open("w+") as given:
            given.write(stdin)
            given.seek(0)
            with subprocess.Popen(
                [str(part) for part in command],
                cwd=self.cwd,
                env=self.environment,
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                start_new_session=True,
            ) as process:
                try:
                    yield process
                finally:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)

    def run(
        self, *command: object, stdin: str = ""
    ) -> subprocess.CompletedProcess[str]:
        with self.start(*command, stdin=stdin) as process:
            out, errors = process.communicate(timeout=PATIENCE)
        return subprocess.CompletedProcess(
            process.args, process.returncode, out, errors
        )

    def ctxfold(
        self, *arguments: object, exit: int = 0
    ) -> subprocess.CompletedProcess[str]:
        """The command line, as this agent's user would run it. Fails the test on any other exit status."""
        done = self.run(cli.binary(), *arguments)
        assert done.returncode == exit, (
            f"exited {done.returncode}\n{done.stdout[:4000]}{done.stderr}"
        )
        return done

    def say(
        self,
        prompt: str,
        *script: Reply | Failure | Callable[[Request], Reply | Failure],
    ) -> Turn:
        """One turn, in a new process. The model gives the answers of `script`, and then `Done.`"""
        first, self.model.script = len(self.model.requests), list(script)
        done = self.run(*self.command(), stdin=prompt)
        self.is_new = False
        requests = self.model.requests[first:]
        answered = (
            done.returncode == 0 and bool(requests) and requests[-1].status == 200
        )
        return Turn(answered, requests, done.stdout + done.stderr)


class Claude(Agent):
    package = f"@anthropic-ai/claude-code-{PLATFORM}@2.1.358"
    executable = "@anthropic-ai/*/claude"

    def __init__(self, root: Path, model: Model) -> None:
        super().__init__(root, model)
        self.session = str(uuid.uuid4())
        self.environment |= {
            "CLAUDE_CONFIG_DIR": str(self.home),
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_ERROR_REPORTING": "1",
            "DISABLE_TELEMETRY": "1",
            "ANTHROPIC_BASE_URL": self.url,
        }

    def command(self) -> list[object]:
        self.environment["ANTHROPIC_BASE_URL"] = self.url
        session = ["--session-id" if self.is_new else "--resume", self.session]
        return [
            self.program(),
            "--print",
            "--allowedTools=Bash,Edit,Write",
            *session,
            *self.flags,
        ]

    def log(self) -> Path:
        return next(self.home.glob(f"projects/*/{self.session}.jsonl"))

    def shell(self, command: str) -> Call:
        return Call("Bash", {"command": command})


class Codex(Agent):
    package = "@openai/codex@0.177.3"
    executable = "@openai/*/vendor/*/bin/codex"

    def __init__(self, root: Path, model: Model) -> None:
        super().__init__(root, model)
        self.environment |= {"CODEX_HOME": str(self.home), "DUMMY_KEY": "dummy"}
        self.settings: Json = {
            # Its tools are called from scripts.
            "model": "gpt-6.2-sol",
            "tools.update_plan.enabled": True,
            # The commands are the tests' own, and the sandbox needs rights that a container may lack.
            "sandbox_mode": "danger-full-access",
            "analytics.enabled": False,
            "check_for_update_on_startup": False,
            "features.apps": False,
            "features.plugins": False,
            "feedback.enabled": False,
            "otel.metrics_exporter": "none",
            "web_search": "disabled",
            "model_provider": "loopback",
            "model_providers.loopback.name": "loopback",
            "model_providers.loopback.env_key": "DUMMY_KEY",
            "model_providers.loopback.request_max_retries": 0,
            "model_providers.loopback.stream_max_retries": 0,
        }
        """The keys of `config.toml`."""

    def command(self) -> list[object]:
        settings = self.settings | {
            "model_providers.loopback.base_url": f"{self.url}/v1"
        }
        lines = [f"{key} = {json.dumps(value)}\n" for key, value in settings.items()]
        (self.home / "config.toml").write_text("".join(lines))
        session = [] if self.is_new else ["resume", "--last"]
        return [self.program(), "exec", *self.flags, *session, "-"]

    def log(self) -> Path:
        return max(self.home.glob("sessions/*/*/*/rollout-*.jsonl"))

    def tool(self, name: str, arguments: Json | str) -> Call:
        return Call("exec", f"text(await tools.{name}({json.dumps(arguments)}));")

    def shell(self, command: str) -> Call:
        return self.tool("exec_command", {"cmd": command})
