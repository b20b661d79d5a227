"""The command line's speed and memory, beside decompression and host 0.2.1. Run by `scripts/bench-cli`."""

import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from random import Random

import zstandard

from harness import LATEST, Home, Model, SessionWriter, cli, logs, texts

ONCE = "--once" in sys.argv
RUNS = 1 if ONCE else 5
MEGABYTE = 10_000 if ONCE else 1_000_000
FAILURE = "ERROR tariff.merge failed: the pallet table is locked"
# A child's peak memory starts from its parent's, so a small process must start it.
STOPWATCH = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - started, usage.ru_maxrss * 1024, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True, order=True)
class Run:
    seconds: float
    peak_bytes: int
    printed: str


def ctxfold(*arguments: str | Path) -> Run:
    """The fastest of several runs."""

    def once() -> Run:
        command = [
            sys.executable,
            "-S",
            "-c",
            STOPWATCH,
            str(cli.binary()),
            *map(str, arguments),
        ]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        seconds, peak = done.stderr.split()[-2:]
        return Run(float(seconds), int(peak), done.stdout)

    return min(once() for _ in range(RUNS))


def decompression(path: Path) -> tuple[float, int]:
    """The fastest time to decompress a file and keep nothing, and its decompressed size."""

    def once() -> tuple[float, int]:
        started, buffer = time.perf_counter(), bytearray(1 << 20)
        with zstandard.ZstdDecompressor().stream_reader(
            path.open("rb"), read_across_frames=True
        ) as reader:
            size = sum(iter(lambda: reader.readinto(buffer), 0))
        return time.perf_counter() - started, size

    return min(once() for _ in range(RUNS))


def rescue(home: Home, turns: int) -> Run:
    writer, random = SessionWriter(LATEST), Random(0)
    for _ in range(turns):
        results = [texts.code(random, 6_000), texts.server_log(random, 6_000)]
        writer.exchange(texts.prose(random, 150), results, texts.prose(random, 600))
    log = home.add(f"turns-{turns}", writer.rows)
    floor, size = decompression(log)
    run = ctxfold("rescue", log, "--window", "16k" if ONCE else "128k", "--json")
    assert json.loads(run.printed)["reason"] == "rescued", run.printed
    print(
        f"rescue, {size / 1e6:.1f} MB: {run.seconds * 1000:.0f} ms, {run.seconds / floor:.1f} times decompression"
    )
    print(f"  peak memory: {run.peak_bytes / size:.2f} times the log")
    return run


def host_load(home: Home, id: str) -> float:
    """From opening a log to the start of its first request."""
    with home.start() as host:
        started = time.time()
        turn = host.open(id).say("Go on.")
    # The host logs a request's header just before it sends the request.
    asked: int = next(
        event["time"] for event in turn.events if event["type"] == "request/header"
    )
    return asked / 1000 - started


def excerpt(folder: Path) -> None:
    half = texts.server_log(Random(0), 50 * MEGABYTE)
    plain, packed = folder / "paste.log", folder / "paste.log.zstd"
    plain.write_text(f"{half}\n{FAILURE}\n{half}\n")
    packed.write_bytes(logs.frame_of([half, FAILURE, half]))
    floor, size = decompression(packed)
    run = ctxfold("excerpt", plain, "--tokens", "2000")
    assert FAILURE in run.printed
    print(
        f"excerpt, {size / 1e6:.0f} MB: {run.seconds * 1000:.0f} ms, {run.seconds / floor:.1f} times decompression"
    )


with tempfile.TemporaryDirectory() as temporary, Model() as model:
    scratch = Home(Path(temporary), LATEST, model)
    count = 40 if ONCE else 400
    small, large = rescue(scratch, count), rescue(scratch, 10 * count)
    print(f"ten times the log: {large.seconds / small.seconds:.1f} times the time")
    loading = host_load(scratch, f"turns-{10 * count}")
    print(
        f"the host's load of the larger: {loading:.1f} s, {loading / large.seconds:.0f} times the rescue"
    )
    excerpt(Path(temporary))
