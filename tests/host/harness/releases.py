"""The host releases under test, each in a virtual environment of its own."""

import fcntl
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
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

    @property
    def native(self) -> Path:
        """Where the host unpacks its native modules, once for all homes."""
        return CACHE / f"host-{self.version}" / "native"

    @contextmanager
    def starting(self) -> Iterator[None]:
        """Lets the first host start alone.

        It unpacks with no lock. A second one would overwrite a library that the first has mapped, which SIGBUS
        then ends without a word.
        """
        self.dsh()
        unpacked = self.native / "unpacked"
        with (CACHE / f"native-{self.version}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if unpacked.exists():
                fcntl.flock(lock, fcntl.LOCK_UN)
            yield
            self.native.mkdir(exist_ok=True)
            unpacked.touch()


RELEASES = (
    Release("0.2.1rc2", format=4, locks=True, model="deepseek-flash"),
    Release("0.1.5rc1", format=3, locks=True, model="deepseek-flash"),
    Release("0.1.2rc1", format=0, locks=False, model="deepseek-v4-flash"),
)
LATEST = RELEASES[0]
