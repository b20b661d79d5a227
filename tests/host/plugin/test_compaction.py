"""The host prunes and summarises by itself, and what was promised still holds."""

from random import Random

import pytest

from harness import Call, Reply, cli, logs, texts

RULE = "The ledger keeps cents as integers, never as floats."
NOTES = ("The bug is in round_half().", "Staging is read-only.")


def grow(session, turns, size=9_000):
    for turn in range(turns):
        last = session.say(texts.prose(Random(turn), size))
        assert last.completed
    return last.requests[-1].text


@pytest.mark.every_release
def test_notes_and_a_kept_message_outlast_the_hosts_summaries(start):
    session = start()
    session.say(RULE)
    session.command("/rescue keep last")
    session.call("context_note", text=NOTES[0])
    session.command(f"/rescue note {NOTES[1]}")
    for _ in range(2):
        grow(session, 3)
        assert session.command("/compact")["kind"] == "success"
        seen = session.say("Go on.").requests[-1].text
        assert texts.prose(Random(0), 9_000) not in seen
        assert [seen.count(text) for text in (RULE, *NOTES)] == [1, 1, 1]
    grow(session, 3)


def test_old_history_goes_before_a_result_that_the_model_has_not_seen(
    host, server, start
):
    session = start()
    server.window, server.refusal = 32_000, "anthropic"
    for part in range(9):
        filler = texts.prose(Random(part), 7_000)
        (host.home.cwd / "part.txt").write_text(f"{filler}\nmiddle {part}\n{filler}")
        assert f"middle {part}" in session.call("read", file_path="part.txt")
    assert any(request.status != 200 for request in server.requests)


def test_undo_names_the_command_that_brings_the_whole_history_back(home, entry):
    with home.start({entry: {}}) as host, host.create("s") as session:
        grow(session, 12)
        assert "/rescue undo" in session.command("/rescue")["text"]
        assert session.command("/compact")["kind"] == "success"
        program, *words = (
            session.command("/rescue undo all")["text"].split("\n")[-1].split()
        )
    assert (program, words) == ("ctxfold", ["undo", "s", "--all", "--in-place"])
    cli.run("undo", home.log("s"), *words[2:])
    with home.start() as host, host.open("s") as session:
        seen = session.say("Go on.").requests[-1].text
    assert all(texts.prose(Random(turn), 9_000) in seen for turn in range(12))


@pytest.mark.every_release
def test_with_the_setting_the_hosts_compaction_writes_the_digest(
    home, model, entry, strictest
):
    def folds():
        events = logs.read(home.log("s"))
        summaries = [it for it in events if it["type"] == "compaction/summary"]
        return [it["data"]["model"] for it in summaries]

    # The threshold is then some 50,000 tokens of the declared million.
    early = {
        "id": "compaction-basic",
        "config": {"thresholdRatio": 0.05, "retainRatio": 0.01},
    }
    with (
        home.start({entry: {"digestCompaction": True}}, patch=[early]) as host,
        host.create("s") as session,
    ):
        assert session.command("/compact")["text"] == "No compactable history yet."
        model.script = [Reply(calls=[Call("context_note", {"text": NOTES[0]})])]
        grow(session, 10)
        assert session.command("/compact")["text"].startswith("Compacted")
        assert folds() == ["ctxfold"]
        seen = grow(session, 8, size=30_000)
        assert session.prices_add_up()
    assert NOTES[0] in seen
    assert folds().count("ctxfold") == len(folds()) > 1
    assert not any(request.summarising for request in model.requests)
    strictest.read(home.log("s"))
