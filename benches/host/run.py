"""The plugin's speed and memory inside host 0.2.1. Run by `scripts/bench-host`; `--once` makes one small pass."""

import statistics
import sys
import tempfile
from pathlib import Path
from random import Random

from harness import LATEST, Home, Model, SessionWriter, plugin, texts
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


def session(nodes: int) -> list[Json]:
    """Turns of four nodes, at about 2 KB a node."""
    writer, random = SessionWriter(LATEST), Random(0)
    for _ in range(nodes // 4):
        writer.exchange(
            texts.prose(random, 150),
            [texts.code(random, 4_500)],
            texts.prose(random, 600),
        )
    return writer.rows


def speed(home: Home, nodes: int) -> None:
    rows, timings = session(nodes), dict[str, list[Json]]()
    for run in range(1 if ONCE else 3):
        with home.start(STOPWATCH, ROOMY) as host:
            for name, job in (
                ("first rescue", "rescue"),
                ("later rescue", "rescue"),
                ("quiet step", "step"),
            ):
                id = f"{name[:5]}-{nodes}-{run}"
                home.add(id, rows)
                with host.open(id) as opened:
                    timings.setdefault(name, []).append(
                        opened.evaluate(f"return ctx.get('stopwatch').{job}(agent)")
                    )
    for name, runs in timings.items():
        ours, theirs = (
            statistics.median(run[who] for run in runs) for who in ("plugin", "host")
        )
        beside = "tokenMeter.measure()" if name == "quiet step" else "JSON.stringify"
        print(
            f"{nodes} nodes, {name}: {ours:.3f} ms, {ours / theirs:.3f} times {beside} ({theirs:.2f} ms)"
        )


def memory(home: Home) -> None:
    rows, sizes = session(200), []
    with home.start(STOPWATCH) as host:
        for nth in range(20 if ONCE else 200):
            home.add(f"memory-{nth}", rows)
            with host.open(f"memory-{nth}") as opened:
                sizes.append(opened.evaluate("return ctx.get('stopwatch').fold(agent)"))
    print(
        f"memory after 1, 10 and {len(sizes)} sessions: {sizes[0]}, {sizes[9]} and {sizes[-1]} bytes"
    )
    assert sizes[-1] == sizes[9], (
        "the engine's memory grows with sessions that are closed"
    )


with tempfile.TemporaryDirectory() as folder, Model() as model:
    scratch = Home(Path(folder), LATEST, model)
    for size in (2_000,) if ONCE else (2_000, 20_000):
        speed(scratch, size)
    memory(scratch)
