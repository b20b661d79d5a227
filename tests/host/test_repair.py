"""`check` must agree with the real host about each broken log, and the host must run each mended one."""

import json

import pytest

from harness import (
    LATEST,
    RELEASES,
    Call,
    HostError,
    Reply,
    SessionWriter,
    cli,
    logs,
    varied_session,
)

FILE = "3 kettles, 2 lamps"


def sound(release):
    writer = SessionWriter(release)
    writer.exchange("Count the stock.", [FILE, "no toasters"])
    writer.exchange("Now the orders.", ["17 open"])
    return writer


def last(writer, type):
    return next(row for row in reversed(writer.rows) if row["type"] == type)


def fold(writer, span=slice(-4, None)):
    writer.compact(writer.surface[span], "The orders were counted.")
    return writer.rows[-4:]


def blank(row):
    """Leaves an event's seq, and nothing of its meaning."""
    row.pop("surfaceOp", None)
    row.pop("sourceEventSeqs", None)
    row.update(type="plan/mode", data={"active": False})


def as_prune(summary):
    summary.update(
        type="compaction/prune",
        data={k: v for k, v in summary["data"].items() if "shadowed" in k},
    )


def shorten(writer, **changes):
    original = last(writer, "tool/result")
    seq = original["seq"]
    start, summary, checkpoint, end = fold(
        writer, slice(writer.surface.index(seq), writer.surface.index(seq) + 1)
    )
    blank(start)
    as_prune(summary)
    checkpoint.update(
        type="tool/result", data=original["data"] | changes, sourceEventSeqs=[seq]
    )
    blank(end)


def shorten_in_a_turn(writer):
    writer.user("Shorten it.")
    shorten(writer, turn=writer.turn)
    writer.assistant(Reply("Shortened."))
    writer.end_turn()


def checkpoint_alone(writer):
    start, summary, _, end = fold(writer)
    blank(start)
    as_prune(summary)
    blank(end)


def two_summaries(writer):
    first, second = fold(writer), fold(writer, slice(-1, None))
    blank(first[3])
    blank(second[0])
    for named in (second[1]["data"], second[2]["data"]["source"], second[3]["data"]):
        named["compactionId"] = first[0]["data"]["compactionId"]


def unanswered(writer):
    writer.user("Read one more.")
    writer.assistant(Reply(calls=[Call("read", {"file_path": "more.txt"})]))
    writer.end_turn()


def stray_result(writer):
    result = last(writer, "tool/result")
    writer.event(
        "tool/result",
        result["data"] | {"message": result["data"]["message"] | {"id": "again"}},
        surfaceOp="append",
    )


def repeated_turn(writer):
    writer.turn -= 1
    writer.exchange("Once more.", ["the same"])


def before_head(writer):
    message = last(writer, "user/message")["data"]
    writer.rows[1:], writer.surface, writer.turn = [], [], 0
    writer.event("user/message", message | {"id": "early"}, surfaceOp="append")
    writer.surface = []
    writer.exchange("Count the stock.", [FILE])


# The host refuses each of these logs. The key begins with the one finding that `check` must give.
REFUSED = {
    "no-summary: a prune in its place": lambda w: as_prune(fold(w)[1]),
    "bracket-turn: wrong": lambda w: [
        row["data"].update(turn=1) for row in fold(w)[::3]
    ],
    "bad-payload: a bracket without its turn": lambda w: fold(w)[0]["data"].pop("turn"),
    "bracket-id": lambda w: fold(w)[3]["data"].update(compactionId="another"),
    "open-bracket": lambda w: blank(fold(w)[3]),
    "stray-summary": lambda w: blank(fold(w)[0]),
    "stray-checkpoint": checkpoint_alone,
    "second-summary": two_summaries,
    "wrong-span": lambda w: fold(w)[1]["data"]["shadowedSeqs"].pop(1),
    "incomplete-sources": lambda w: fold(w)[2]["sourceEventSeqs"].pop(),
    "result-outside-turn": shorten,
    "result-differs": shorten_in_a_turn,
    "unknown-type": lambda w: w.event("notes/saved", {"count": 1}),
    "no-message-id": lambda w: last(w, "user/message")["data"].pop("id"),
    "bad-source": lambda w: last(w, "user/message")["data"].update(source={"kind": ""}),
    "bad-envelope": lambda w: last(w, "step/end").update(author="a plugin"),
    "unanswered-call": unanswered,
    "stray-result": stray_result,
    "stray-call": lambda w: w.event("tool/call", last(w, "tool/call")["data"]),
    "unlogged-call": lambda w: blank(last(w, "tool/call")),
    "call-differs": lambda w: last(w, "tool/call")["data"].update(arguments="{}"),
    "misnumbered": repeated_turn,
    "unclosed": lambda w: blank(last(w, "turn/end")),
    "unopened": lambda w: blank(last(w, "step/start")),
    "stray-end": lambda w: w.event("turn/end", last(w, "turn/end")["data"]),
    "wrong-turn": lambda w: last(w, "turn/end")["data"].update(turn=7),
    "wrong-step": lambda w: last(w, "assistant/message")["data"].update(step=7),
    "outside-turn": lambda w: w.event(
        "request/context", last(w, "request/context")["data"]
    ),
    "before-head": before_head,
    "bad-command": lambda w: w.event(
        "command/done", {"commandId": "never-run", "kind": "success"}
    ),
    "bad-title": lambda w: w.event(
        "session/title",
        {"title": "T", "messageSeqs": [0], "source": {"kind": "fallback"}},
    ),
    "bad-retry": lambda w: w.event(
        "llm/retry-started", {"retryId": "r", "turn": 2, "step": 1, "retry": 1}
    ),
}

# The host opens these, and then its meter or its requests go wrong.
HARMFUL = {
    "wrong-price": lambda w: fold(w)[1]["data"].update(shadowedTokenCount=1),
    "orphan-result": lambda w: fold(w, slice(-4, -2)),
    "orphan-call": lambda w: fold(w, slice(-2, None)),
}


def damaged(home, name, damage):
    """Stores a damaged log that a later turn follows. Returns its id and path."""
    writer = sound(home.release)
    damage(writer)
    writer.exchange("And the returns?", ["2 returns"])
    id = "".join(filter(str.isalpha, name))
    return id, home.add(id, writer.rows)


def codes(log):
    return [finding["code"] for finding in cli.report("check", log, exit=1)["findings"]]


def mend_and_run(host, strictest, id, log):
    cli.run("repair", log, "--in-place")
    cli.run("check", log)
    strictest.read(log)
    with host.open(id) as session:
        assert session.prices_add_up(), id
        turn = session.say("Go on.")
    assert turn.completed, id
    assert FILE in turn.requests[-1].text, id
    cli.run("check", log)
    return turn.requests[-1]


@pytest.mark.every_release
def test_check_passes_what_the_host_opens(home, strictest):
    for seed in range(10):
        rows = varied_session(home.release, seed).rows
        log = home.add(f"s{seed}", rows[: len(rows) - seed])
        strictest.read(log)
        cli.run("check", log)


@pytest.mark.every_release
def test_each_broken_rule_is_refused_by_both_and_runs_once_mended(home, strictest):
    with home.start() as host:
        for name, damage in REFUSED.items():
            id, log = damaged(home, name, damage)
            with pytest.raises(HostError):
                strictest.read(log)
            assert codes(log) == [name.partition(":")[0]]
            mend_and_run(host, strictest, id, log)


def test_a_log_that_opens_but_does_harm_runs_once_mended(home, strictest):
    with home.start() as host:
        for name, damage in HARMFUL.items():
            id, log = damaged(home, name, damage)
            assert codes(log) == [name]
            with host.open(id) as session:
                assert not (
                    session.prices_add_up() and session.say("Go on.").completed
                ), name
            mend_and_run(host, strictest, id, log)


def test_a_fold_of_the_system_prompt_is_narrowed(latest_home, strictest):
    writer = sound(LATEST)
    writer.compact(writer.surface, FILE)
    log = latest_home.add("s", writer.rows)
    with pytest.raises(HostError):
        strictest.read(log)
    with latest_home.start() as host:
        mend_and_run(host, strictest, "s", log)


def test_resuming_cancels_a_compaction_that_a_crash_left_open(latest_home, strictest):
    writer = sound(LATEST)
    writer.user("Tidy up.")
    writer.event("compaction/start", {"compactionId": "cut-short", "turn": writer.turn})
    log = latest_home.add("s", writer.rows)
    cli.run("check", log)
    with latest_home.start() as host, host.open("s") as session:
        assert session.say("Go on.").completed
    strictest.read(log)
    cli.run("check", log)

    rows = logs.read(log)
    cancelled = next(
        index for index, row in enumerate(rows) if row["type"] == "session/end-seed"
    )
    assert rows[cancelled - 1]["type"] == "turn/end"
    torn = latest_home.add("torn", rows[:cancelled])
    with pytest.raises(HostError, match="compaction"):
        strictest.read(torn)
    assert codes(torn) == ["open-bracket"]


def respelled(rows, old, new):
    return json.loads(json.dumps(rows).replace(json.dumps(old), json.dumps(new)))


def test_calls_that_a_local_model_left_blank_keep_every_output(home, strictest):
    outputs = {"a.txt": FILE, "b.txt": "no toasters"}
    for name, text in outputs.items():
        (home.cwd / name).write_text(text)
    home.model.script.append(
        Reply(calls=[Call("read", {"file_path": name}) for name in outputs])
    )
    with home.start() as host:
        with host.create("s") as session:
            sent = session.say("Count the stock.").requests[-1].messages
        first, second = (id for message in sent for id in message.calls)
        rows = logs.read(session.log)
        for id, code, damaged in (
            ("empty", "no-call-id", respelled(respelled(rows, first, ""), second, "")),
            ("shared", "repeated-call-id", respelled(rows, second, first)),
            ("nameless", "bad-call", respelled(rows, "read", "")),
        ):
            log = home.add(id, damaged)
            assert code in codes(log)
            request = mend_and_run(host, strictest, id, log)
            assert all(text in request.text for text in outputs.values()), id
            assert (
                len({id for message in request.messages for id in message.results}) == 2
            )


def test_an_empty_message_and_a_repeated_id_are_mended(home, strictest):
    harms = {
        "empty-message": lambda w: last(w, "user/message")["data"].update(content=[]),
        "repeated-message-id": lambda w: w.event(
            "user/message", last(w, "user/message")["data"], surfaceOp="append"
        ),
    }
    with home.start() as host:
        for name, harm in harms.items():
            id, log = damaged(home, name, harm)
            assert codes(log) == [name]
            request = mend_and_run(host, strictest, id, log)
            assert all(
                message.text for message in request.messages if message.role == "user"
            )


def test_an_old_subagent_descriptor_migrates_once_mended(strictest):
    for version, more in ((1, {}), (2, {"mode": "one-shot"})):
        writer = sound(RELEASES[-1])
        writer.event(
            "subagent/descriptor", {"version": version, "provider": "spawn", **more}
        )
        log = strictest.home.add(f"descriptor-{version}", writer.rows)
        with pytest.raises(HostError, match="descriptor"):
            strictest.read(log)
        assert codes(log) == ["old-descriptor"]
        cli.run("repair", log, "--in-place")
        strictest.read(log)
        assert logs.read(log)[-1]["data"]["version"] == 3


def test_zeros_cost_only_the_rows_that_they_hit(home, strictest):
    writer = sound(home.release)
    hit = len(writer.rows)
    writer.exchange("And the returns?", ["2 returns"])
    with home.start() as host:
        for id, spoil in {
            "between": lambda frame: bytes(700) + frame,
            "instead": lambda frame: bytes(len(frame)),
            "inside": lambda frame: frame[:40] + bytes(32) + frame[72:],
        }.items():
            log = home.add(id, writer.rows[: hit - 4])
            with log.open("ab") as file:
                file.write(spoil(logs.frame(writer.rows[hit - 4 : hit])))
                file.write(logs.frame(writer.rows[hit:]) + bytes(1200))
            assert "2 returns" in mend_and_run(host, strictest, id, log).text
