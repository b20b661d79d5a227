"""The packed plugin, as `scripts/package` leaves it."""

import json
import tarfile
from pathlib import Path

from .releases import ROOT

BUILT = ROOT / "target/package-dsh"


def tarball() -> Path:
    found = next(BUILT.glob("*.tgz"), None)
    assert found, "run scripts/package first"
    return found


def unpack(folder: Path) -> Path:
    """Unpacks the tarball, and returns its entry module."""
    with tarfile.open(tarball()) as archive:
        archive.extractall(folder, filter="data")
    main: str = json.loads((folder / "package/package.json").read_text())["main"]
    return folder / "package" / main
