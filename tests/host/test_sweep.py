"""The real host judges what `repair` makes of damaged copies of logs that the same host wrote.

`CTXFOLD_SWEEP` sets the copies for each release and kind of damage, and `CTXFOLD_SWEEP_SEED` picks other ones.
"""

import copy
import os
from collections import Counter
from random import Random

import pytest

import damage
from harness import LATEST, HostError, cli, logs

COPIES = int(os.environ.get("CTXFOLD_SWEEP", "30"))
SEED = os.environ.get("CTXFOLD_SWEEP_SEED", "0")
HARMS = {"rows": damage.harm_rows, "field": damage.harm_field}
PROMPT = "Go on."


def said(rows):
    """Every text that a message of these rows holds."""

    def texts(value):
        if isinstance(value, list):
            return {text for item in value for text in texts(item)}
        if not isinstance(value, dict):
            return set()
        own = {value["text"]} if isinstance(value.get("text"), str) else set()
        return own | texts([value.get(key) for key in ("data", "message", "content")])

    kinds = ("message", "tool/result")
    return texts([row for row in rows if str(row.get("type")).endswith(kinds)])


def is_refused(log, id, host, strictest):
    try:
        strictest.read(log)
        host.open(id).close()
    except HostError:
        return True
    return False


def run(log, id, host, strictest):
    """Raises unless the log opens, shows, runs one turn, and opens again."""
    strictest.read(log)
    with host.open(id) as session:
        session.projections()
        session.meter()
        turn = session.say(PROMPT)
    assert turn.completed, turn.reason
    assert PROMPT in turn.requests[-1].text, "the prompt was not sent"
    strictest.read(log)
    # This finds a message that was sent twice.
    cli.run("check", log)


def judge(rows, id, host, strictest):
    """The verdict of `repair`, once the host has agreed with it."""
    log = host.home.add(id, rows)
    report = cli.report("repair", log, "--in-place", exit=None)
    if any(found["effect"] == "refuses-log" for found in report["findings"]):
        untouched = host.home.add(f"{id}-untouched", rows)
        is_true = is_refused(untouched, f"{id}-untouched", host, strictest)
        assert is_true or host.home.release != LATEST, (
            f"the host opens {report['findings']}"
        )
    if report["reason"] != "damaged":
        assert said(rows) <= said(logs.read(log)), "text was lost"
        run(log, id, host, strictest)
    return report["reason"]


def test_whatever_repair_passes_runs_in_the_host(home, strictest):
    verdicts, failures = Counter[tuple[str, str]](), []
    with home.start() as host:
        sound = damage.written_by(host)
        for nth, rows in enumerate(sound):
            assert judge(rows, f"sound-{nth}", host, strictest) == "sound"
        for name, harm in HARMS.items():
            for nth in range(COPIES):
                id = f"{name}-{nth}"
                pick = Random(f"{SEED} {id}")
                rows = copy.deepcopy(pick.choice(sound))
                what = harm(rows, pick)
                home.model.reset()
                try:
                    verdict = judge(rows, id, host, strictest)
                except (AssertionError, HostError) as error:
                    verdict = "failed"
                    failures.append(f"{id}, {what}: {error!s:.400}")
                if verdict == "damaged":
                    print(f"no mend for {id}, {what}")
                verdicts[name, verdict] += 1
    print(f"format {home.release.format}: {sorted(verdicts.items())}")
    if failures:
        pytest.fail("\n".join(failures), pytrace=False)
    for name in HARMS:
        assert verdicts[name, "damaged"] <= 0.1 * COPIES
        assert verdicts[name, "mended"] >= 0.3 * COPIES
