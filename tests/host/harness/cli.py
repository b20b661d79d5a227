"""The `ctxfold` command, built from this checkout."""

import functools
import json
import os
import subprocess
from pathlib import Path

from .logs import Json
from .releases import ROOT


@functools.cache
def binary() -> Path:
    """`CTXFOLD_BIN` if it is set, else a fresh debug build."""
    if chosen := os.environ.get("CTXFOLD_BIN"):
        return Path(chosen).resolve()
    return _built()["bin", "ctxfold"]


def example(name: str) -> Path:
    return _built()["example", name]


@functools.cache
def _built() -> dict[tuple[str, str], Path]:
    """The programs of the Rust tests' build, by kind and name. Any other build would compile the engine again."""
    build = ["cargo", "test", "--quiet", "--workspace", "--no-run"]
    messages = subprocess.run(
        [*build, "--message-format=json-render-diagnostics"],
        cwd=ROOT,
        check=True,
        stdout=subprocess.PIPE,
    ).stdout.splitlines()
    return {
        (it["target"]["kind"][0], it["target"]["name"]): Path(it["executable"])
        for it in map(json.loads, messages)
        if it.get("executable") and not it["profile"]["test"]
    }


def run(*arguments: object, exit: int | None = 0) -> subprocess.CompletedProcess[str]:
    """Runs the command, and fails the test on any other exit status. `None` allows 0 and 1."""
    command = [str(part) for part in (binary(), *arguments)]
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    allowed = (0, 1) if exit is None else (exit,)
    assert done.returncode in allowed, (
        f"{' '.join(command)} exited {done.returncode}\n{done.stdout[:4000]}{done.stderr}"
    )
    return done


def report(*arguments: object, exit: int | None = 0) -> Json:
    """What the command prints under `--json`."""
    printed: Json = json.loads(run(*arguments, "--json", exit=exit).stdout)
    return printed
