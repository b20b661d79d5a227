"""Session logs on disk, read and written without ctxfold."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import zstandard

Json = dict[str, Any]


def file_name(format: int) -> str:
    return f"session.v{format}.jsonl.zstd" if format else "session.jsonl.zstd"


def location(home: Path, header: Json) -> Path:
    """Where a host looks for the session that has this header."""
    project = re.sub(r"[/\\:]+", "-", header["cwd"]).lstrip("-")
    return (
        home
        / "sessions"
        / f"--{_escape(project)[:251]}--"
        / _escape(header["id"])
        / file_name(header["version"])
    )


def _escape(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9._-]", lambda found: f"~{ord(found[0]):04X}", name)


def frame(rows: Iterable[Json]) -> bytes:
    """One batch, as the host appends it. A lone surrogate is written as its JSON escape."""
    return frame_of(
        json.dumps(row, ensure_ascii=False, separators=(",", ":")) for row in rows
    )


def frame_of(lines: Iterable[str]) -> bytes:
    text = "".join(f"{line}\n" for line in lines)
    return zstandard.ZstdCompressor(write_checksum=True).compress(
        text.encode(errors="backslashreplace")
    )


def write(path: Path, rows: Sequence[Json], batch: int = 16) -> Path:
    """Writes the header in a frame of its own, then the events in batches."""
    path.parent.mkdir(parents=True, exist_ok=True)
    rest = iter(rows[1:])
    batches = iter(lambda: list(islice(rest, batch)), [])
    path.write_bytes(frame(rows[:1]) + b"".join(map(frame, batches)))
    return path


def read(path: Path) -> list[Json]:
    """Every row, the header first."""
    with zstandard.ZstdDecompressor().stream_reader(
        path.open("rb"), read_across_frames=True
    ) as reader:
        return [json.loads(line) for line in reader.readall().splitlines()]
