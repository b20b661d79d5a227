"""Reads a samples file: texts with their exact token counts."""

import json
import sys
from pathlib import Path
from typing import NamedTuple

import zstandard


class Sample(NamedTuple):
    label: str
    source: str
    text: str
    tokens: int


def read_samples(path: Path, count: str = "deepseek") -> list[Sample]:
    """The samples that are not empty, from JSON Lines, plain or `.zst`. `count` names the exact count's field."""
    opener = zstandard.open if path.suffix == ".zst" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as lines:
            rows = [json.loads(line) for line in lines if line.strip()]
        samples = [
            Sample(row["class"], row["source"], row["text"], row[count])
            for row in rows
            if row["text"]
        ]
    except (OSError, ValueError, KeyError, TypeError, zstandard.ZstdError) as error:
        sys.exit(
            f"{path}: {error!r}; expected JSON Lines with class, source, text and {count}"
        )
    return samples or sys.exit(f"{path}: no samples")
