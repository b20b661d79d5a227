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
    build = ["cargo", "build", "--quiet", "--bin", "ctxfold", "--message-format=json-render-diagnostics"]
    messages = subprocess.run(build, cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    return next(Path(path) for line in messages if (path := json.loads(line).get("executable")))


def run(*arguments: object, exit: int = 0) -> subprocess.CompletedProcess[str]:
    """Runs the command, and fails the test on any other exit status."""
    command = [str(part) for part in (binary(), *arguments)]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120, check=False)
    assert done.returncode == exit, f"{' '.join(command)} exited {done.returncode}\n{done.stdout[:4000]}{done.stderr}"
    return done


def report(*arguments: object, exit: int = 0) -> Json:
    """What the command prints under `--json`."""
    printed: Json = json.loads(run(*arguments, "--json", exit=exit).stdout)
    return printed
