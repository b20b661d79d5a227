"""The host releases under test, each in a virtual environment of its own."""

import fcntl
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ctxfold"


@dataclass(frozen=True)
class Release:
    """A version of `deepseek-harness-sdk` on PyPI, which bundles the host."""

    version: str
    format: int
    locks: bool
    model: str

    def dsh(self) -> Path:
        """The release's `dsh` command, installed on first use."""
        venv = CACHE / f"host-{self.version}"
        CACHE.mkdir(parents=True, exist_ok=True)
        with (CACHE / f"{venv.name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (venv / "ready").exists():
                print(f"installing host {self.version} in {venv}", file=sys.stderr)
                subprocess.run(
                    [sys.executable, "-m", "venv", "--clear", venv], check=True
                )
                pip = [
                    str(venv / "bin/pip"),
                    "install",
                    "--quiet",
                    "--disable-pip-version-check",
                ]
                subprocess.run(
                    [*pip, f"deepseek-harness-sdk=={self.version}"], check=True
                )
                (venv / "ready").touch()
        return venv / "bin/dsh"


RELEASES = (
    Release("0.2.1rc2", format=4, locks=True, model="deepseek-flash"),
    Release("0.1.5rc1", format=3, locks=True, model="deepseek-flash"),
    Release("0.1.2rc1", format=0, locks=False, model="deepseek-v4-flash"),
)
LATEST = RELEASES[0]
