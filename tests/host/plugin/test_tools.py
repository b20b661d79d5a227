"""Every tool, command and service, in a host that runs the plugin."""

import json
from random import Random

import pytest

from harness import Call, Failure, Reply, logs, texts, varied_session

TASK = "Find out where the retry limit is set."
RULE = "Also, leave the vendor folder alone."
NEEDLE = "retry_limit is seven, says the brass kettle"


def fenced(result):
    return json.loads(result.removeprefix("```json\n").removesuffix("\n```"))


def read(name):
    return Call("read", {"file_path": f"{name}.txt"})


def explore(session):
    """The checkpoint shares its message with a read, and two more reads run in parallel."""
    home = session.host.home
    for name in ("north", "south", "east"):
        filler = texts.prose(Random(name), 7_000)
        (home.cwd / f"{name}.txt").write_text(
            f"{filler}\n{NEEDLE if name == 'south' else ''}\n{filler}"
        )
    checkpoint = Call("checkpoint", {"objective": "the retry limit"})
    home.model.script = [
        Reply(calls=[checkpoint, read("north")]),
        Reply(calls=[read("south"), read("east")]),
    ]
    turn = session.say(TASK)
    assert NEEDLE in turn.requests[-1].text
    return turn


def rewind(session, *reports):
    session.host.home.model.script = [Reply(calls=[Call("rewind")]), *reports]
    turn = session.say(RULE)
    assert turn.completed
    return turn.requests


def test_status_and_estimate_have_their_fields_and_write_nothing(host, start):
    rows = varied_session(host.home.release, seed=1).rows
    session = start(rows)
    status = fenced(session.call("context_rescue"))
    fields = """ok sessionId surfaceNodes loggedEvents measuredTokens measurementSource derivedTokens derivedMessages
        window occupancy fits preview previewOversized hostCompaction toolResultPruner openTransactions
        config detected lastAttempt attemptsThisTurn history"""
    assert set(fields.split()) <= set(status)
    assert (status["fits"], status["hostCompaction"], status["window"]["source"]) == (
        True,
        "mounted",
        "model-info",
    )
    estimate = fenced(
        session.call(
            "context_rescue_estimate",
            text="prompt is too long: 9000 tokens > 8000 maximum",
        )
    )
    assert (
        estimate["detected"]["overflow"],
        estimate["detected"]["evidence"]["windowTokens"],
    ) == (True, 8000)
    assert estimate["session"]["sessionId"] == session.id
    assert not [
        event
        for event in logs.read(session.log)[len(rows) :]
        if event["type"].startswith("compaction/")
    ]
    assert fenced(session.call("context_rescue", action="explode"))["ok"] is False


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [("context_rescue", {"action": "rescue"}), ("context_rescue_fold", {})],
)
@pytest.mark.every_release
def test_a_tool_folds_in_the_middle_of_its_own_step(host, start, tool, arguments):
    outcome = fenced(
        start(varied_session(host.home.release, seed=2, turns=20).rows).call(
            tool, **arguments
        )
    )
    assert outcome["ok"]
    assert outcome["after"]["tokens"] < outcome["before"]["tokens"]


@pytest.mark.every_release
def test_the_commands_look_and_fold_between_turns(host, start):
    session = start(varied_session(host.home.release, seed=2, turns=20).rows)
    before = session.meter()["surfaceTokens"]
    assert session.command("/rescue status") == session.command("/rescue-status")
    assert "a window of 1,000,000" in session.command("/rescue Status")["text"]
    assert session.command("/rescue everything")["kind"] == "error"
    assert session.meter()["surfaceTokens"] == before
    done = session.command("/rescue")
    assert done["kind"] == "success"
    assert (
        session.evaluate(
            "return agent.session.eventAt(input).type", done["sourceEventSeq"]
        )
        == "compaction/summary"
    )
    assert session.meter()["surfaceTokens"] < before
    assert "Last rescue: From" in session.command("/rescue-status")["text"]


def test_the_tools_and_the_prompt_never_change(host, start):
    session = start()
    requests = explore(session).requests + rewind(session, Reply("Seven."))
    prefixes = {
        json.dumps([request.body["tools"], request.messages[0].text])
        for request in requests
    }
    assert len(prefixes) == 1
    assert "call `checkpoint`" in prefixes.pop()


@pytest.mark.every_release
def test_a_rewind_asks_for_a_report_and_adds_the_files_that_it_left_out(start):
    session = start()
    warned = explore(session).requests[-1].text
    assert warned.count("Checkpoint 1 is still open") == 1
    _, _, asked, after = rewind(
        session, Reply(reasoning="Hm."), Reply("The limit is seven: see south.txt.")
    )
    assert NEEDLE in asked.text
    assert (asked.body["max_tokens"], asked.body["thinking"]["type"]) == (
        1024,
        "disabled",
    )
    assert all(
        words in after.text
        for words in (TASK, RULE, "The limit is seven", "east.txt", "the retry limit")
    )
    assert NEEDLE not in after.text
    assert "EMPTY_REGION" in session.call("rewind")
    assert NEEDLE in session.call("context_recall", query="brass kettle")


@pytest.mark.parametrize(
    "report",
    [
        Failure(400, "No."),
        Reply("The limit is", cut_off=True),
        Reply("The limit is", calls=[read("east")]),
    ],
    ids=["failed", "cut", "call"],
)
def test_the_digest_is_the_report_when_the_model_gives_none(start, report):
    session = start()
    explore(session)
    after = rewind(session, report)[-1].text
    assert "south.txt" in after
    assert NEEDLE not in after
    assert "The limit is" not in after


def test_the_services_mark_ask_and_refuse(host, start):
    session = start(varied_session(host.home.release, seed=1).rows)
    answers = session.evaluate("""
        const [marks, id] = [ctx.get("checkpoint"), agent.session.id];
        const refusal = () => ctx.get("rewind").rewind(agent).catch(({ name, code }) => `${name} ${code}`);
        const before = [await marks.latestMark(id), await refusal(), agent.session.seq];
        const made = await Promise.all([marks.mark(agent.session), marks.mark(agent.session, "aim")]);
        await marks.completeFold(id, 99);
        const open = [await marks.hasActive(id), await refusal()];
        await marks.completeFold(id, 2);
        return { before, made, open, used: [await marks.hasActive(id), await marks.latestMark(id)] };
    """)
    *before, length = answers["before"]
    assert before == [None, "RewindError NO_CHECKPOINT"]
    assert answers["made"] == [
        {"id": 1, "logLength": length},
        {"id": 2, "logLength": length},
    ]
    assert answers["open"] == [True, "RewindError EMPTY_REGION"]
    active, mark = answers["used"]
    assert (active, mark["objective"], mark["foldedAt"] > 0) == (False, "aim", True)


def test_a_mark_survives_a_restart_and_a_second_host(home, entry, strictest):
    old_store = home.root / "storages/checkpoint.json"
    old_store.parent.mkdir()
    old_store.write_text("{}")
    with home.start({entry: {}}) as host, home.start({entry: {}}) as second:
        with host.create("a") as one, second.create("b") as other:
            explore(one)
            explore(other)
        assert second.evaluate("return ctx.get('checkpoint').hasActive('a')") is True
    with home.start({entry: {}}) as host:
        for id in "ab":
            with host.open(id) as session:
                assert NEEDLE not in rewind(session, Reply("Seven."))[-1].text
            strictest.read(home.log(id))
    assert sorted(path.name for path in (home.root / "storages/ctxfold").iterdir()) == [
        "a.json",
        "b.json",
    ]
    assert old_store.read_text() == "{}"
