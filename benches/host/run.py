"""The plugin's speed and memory inside host 0.2.1. Run by `scripts/bench-host`.

Arguments name the benchmarks to run; none means all. `--once` makes one small pass, which only checks the results.
"""

import json
import statistics
import sys
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

from harness import LATEST, Call, Home, Host, Model, Reply, SessionWriter, plugin, texts
from harness.logs import Json

ONCE = "--once" in sys.argv
STOPWATCH = {
    Path(__file__).with_name("stopwatch.mjs"): {
        "lib": (plugin.BUILT / "dsh-ctxfold/lib").as_uri()
    }
}
# A window that holds the largest session, so that a step has nothing to do.
ROOMY = [
    {
        "id": "llm-deepseek",
        "config": {"models": [{"id": LATEST.model, "contextWindow": 100_000_000}]},
    }
]
# So many turns overflow this window, whatever the last fold left.
WINDOW, TURNS_TO_OVERFLOW = 32_000, 24
# One fold's time is noisy, so a figure is the median of a run of this many.
NEIGHBOURS = 3 if ONCE else 9


def add_turns(writer: SessionWriter, random: Random, turns: int) -> None:
    """Turns of four nodes, at about 2 KB a node."""
    for _ in range(turns):
        writer.exchange(
            texts.prose(random, 150),
            [texts.code(random, 4_500)],
            texts.prose(random, 600),
        )


def session(nodes: int) -> list[Json]:
    writer = SessionWriter(LATEST)
    add_turns(writer, Random(0), nodes // 4)
    return writer.rows


def timed(host: Host, rows: list[Json], job: str, input: object = None) -> Any:
    """Runs a job of the stopwatch on a new session, which knows no limit that an earlier one has met."""
    host.home.limits.unlink(missing_ok=True)
    id = str(uuid.uuid4())
    host.home.add(id, rows)
    with host.open(id) as opened:
        return opened.evaluate(
            f"return ctx.get('stopwatch').{job}(agent, input)", input
        )


def hosts(home: Home) -> Iterator[Host]:
    for _ in range(1 if ONCE else 3):
        with home.start(STOPWATCH, ROOMY) as host:
            yield host


def rescue(home: Home) -> None:
    """A rescue, first look at the session included, and a step that fits, against the host's own work."""
    jobs = (
        ("first rescue", "rescue", "JSON.stringify"),
        ("later rescue", "rescue", "JSON.stringify"),
        ("quiet step", "step", "tokenMeter.measure()"),
    )
    for nodes in (400,) if ONCE else (2_000, 20_000):
        rows = session(nodes)
        runs = [[timed(host, rows, job) for _, job, _ in jobs] for host in hosts(home)]
        for (name, _, yardstick), *timings in zip(jobs, *runs, strict=True):
            ours = statistics.median(timing["plugin"] for timing in timings)
            theirs = statistics.median(timing["host"] for timing in timings)
            print(
                f"{nodes} nodes, {name}: {ours:.3f} ms, {ours / theirs:.3f} times {yardstick} ({theirs:.2f} ms)"
            )


def overflows(host: Host, count: int, paste_bytes: int = 0) -> list[Json]:
    """The cost of each rescue of a session that overflows again and again. A paste comes before the first."""
    writer, random = SessionWriter(LATEST), Random(0)
    add_turns(writer, random, 1)
    start, file = list(writer.rows), host.home.root / "turns.jsonl"
    with file.open("w") as lines:
        for nth in range(count):
            written = len(writer.rows)
            add_turns(writer, random, TURNS_TO_OVERFLOW)
            if paste_bytes and nth == 0:
                writer.exchange("PASTE")
            print(json.dumps(writer.rows[written:]), file=lines)
    input = {"file": str(file), "window": WINDOW, "pasteBytes": paste_bytes}
    rescues: list[Json] = timed(host, start, "overflows", input)
    return rescues


def compare(name: str, these: list[Json], those: list[Json]) -> None:
    print(f"{name}:")
    for key, unit in (("ms", "ms"), ("events", "events read"), ("bytes", "bytes read")):
        ours = statistics.median(rescue[key] for rescue in these)
        base = statistics.median(rescue[key] for rescue in those)
        print(f"  {ours:.0f} against {base:.0f} {unit}: {ours / base:.2f} times")


def paste(home: Home) -> None:
    """The folds that follow the rescue from a huge paste."""
    megabytes = 1 if ONCE else 100
    with home.start(STOPWATCH, ROOMY) as host:
        # The first session pays for compiling the engine.
        overflows(host, 1 + NEIGHBOURS)
        without = overflows(host, 1 + NEIGHBOURS)[1:]
        cut, *after = overflows(host, 1 + NEIGHBOURS, megabytes * 1_000_000)
    print(f"the rescue from a {megabytes} MB paste: {cut['ms']:.0f} ms")
    compare("the next fold, against one without the paste", after[:1], without[:1])
    compare("later folds, against those without the paste", after, without)


def folds(home: Home) -> None:
    """A late fold of one session against an early one."""
    early, late = (3, 6) if ONCE else (30, 300)
    with home.start(STOPWATCH, ROOMY) as host:
        rescues = overflows(host, late)
    compare(
        f"fold {late} against fold {early}",
        rescues[late - NEIGHBOURS : late],
        rescues[early - NEIGHBOURS : early],
    )


def tool_loop(nodes: int) -> list[Json]:
    """One prompt, which stays out of the fold, and then only calls and their results."""
    writer, random = SessionWriter(LATEST), Random(0)
    writer.user("Read every part, and list what it exports.")
    for nth in range(nodes // 2):
        writer.assistant(
            Reply(calls=[Call("read", {"file_path": f"src/part_{nth}.py"})])
        )
        writer.result(texts.code(random, 600))
    writer.end_turn()
    return writer.rows


def unattended(home: Home) -> None:
    """Growth of a rescue when no user message is among the folded nodes."""
    few, many = (400, 800) if ONCE else (4_000, 40_000)
    with home.start(STOPWATCH, ROOMY) as host:
        _, short, long = (
            timed(host, tool_loop(nodes), "rescue")["plugin"]
            for nodes in (few, few, many)
        )
    print(
        f"no user message, {many} nodes against {few}: {long:.0f} against {short:.0f} ms, "
        f"{long / many / (short / few):.2f} times as much a node"
    )


def memory(home: Home) -> None:
    """Sessions that are opened, folded and closed must leave nothing behind."""
    rows = session(200)
    with home.start(STOPWATCH) as host:
        sizes = [timed(host, rows, "fold") for _ in range(20 if ONCE else 200)]
    print(
        f"memory after 1, 10 and {len(sizes)} sessions: {sizes[0]}, {sizes[9]} and {sizes[-1]} bytes"
    )
    assert sizes[-1] == sizes[9], (
        "the engine's memory grows with sessions that are closed"
    )


def freed(home: Home) -> None:
    """The memory that a huge paste took must go back to the system."""
    megabytes = 40 if ONCE else 100
    writer = SessionWriter(LATEST)
    add_turns(writer, Random(0), 1)
    start = list(writer.rows)
    writer.exchange("PASTE")
    turn, size = writer.rows[len(start) :], megabytes * 1_000_000
    with home.start(STOPWATCH, ROOMY) as host:
        input = {"turn": turn, "window": WINDOW, "pasteBytes": size}
        held = timed(host, start, "pasteMemory", input)
    print(
        f"a {megabytes} MB paste: the engine grows to {held['engine'] / 1e6:.0f} MB; the process keeps "
        f"{held['open'] / 1e6:.0f} MB more than before the rescue, and {held['closed'] / 1e6:.0f} MB once it is closed"
    )
    assert held["closed"] < held["engine"] / 2, "the paste's memory has not come back"


def traps(home: Home) -> None:
    """A session that traps again and again costs the others one reading of their logs."""
    steps = 10
    with home.start(STOPWATCH) as host:
        counted = timed(host, session(200), "traps", steps)
    print(
        f"beside {counted['failed']} steps that fail, a sound session's log is read {counted['readings']} times"
    )
    assert counted == {"failed": steps, "readings": 2}


BENCHMARKS = {
    bench.__name__: bench
    for bench in (rescue, paste, folds, unattended, memory, freed, traps)
}
chosen = [name for name in sys.argv[1:] if name != "--once"] or list(BENCHMARKS)
if not set(chosen) <= set(BENCHMARKS):
    sys.exit(f"usage: scripts/bench-host [--once] [{'|'.join(BENCHMARKS)}]...")
with tempfile.TemporaryDirectory() as folder, Model() as model:
    for name in chosen:
        BENCHMARKS[name](Home(Path(folder), LATEST, model))
