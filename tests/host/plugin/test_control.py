"""A person sees and steers folds, and checkpoints nest, in a host that runs the plugin."""

import dataclasses
import json
from random import Random

import pytest

from harness import Call, Reply, logs, texts, varied_session

RULE = "The ledger keeps cents as integers, never as floats."


def reads(session, *names):
    for name in names:
        filler = texts.prose(Random(name), 7_000)
        (session.host.home.cwd / f"{name}.txt").write_text(
            f"the {name} marker\n{filler}"
        )
    return [Reply(calls=[Call("read", {"file_path": f"{name}.txt"})]) for name in names]


def calling(tool, **arguments):
    return Reply(calls=[Call(tool, arguments)])


def grow(session, turns):
    for turn in range(turns):
        assert session.say(texts.prose(Random(turn), 9_000)).completed


@pytest.mark.every_release
def test_what_is_kept_or_noted_outlasts_folds_and_a_restart(host, server, start):
    session = start()
    answer = f"{RULE}\n{texts.prose(Random(99), 6_000)}"
    server.script = [Reply("Hello."), Reply(answer), Reply("Done.")]
    for prompt in ("Hello.", "What is the rule?", "Thanks."):
        session.say(prompt)
    line = next(
        line
        for line in session.command("/rescue show")["text"].splitlines()
        if RULE in line
    )
    assert session.command(f"/rescue keep {line.split()[0]}")["kind"] == "success"
    assert session.command("/rescue note Staging listens on 8443.")["kind"] == "success"
    session.close()
    session = host.open(session.id)
    grow(session, 8)
    assert session.command("/rescue")["kind"] == "success"
    seen = session.say("Go on.").requests[-1].text
    assert answer in seen
    assert "Staging listens on 8443." in session.command("/rescue show digest")["text"]
    assert "No fold will take seq" in session.command("/rescue status")["text"]
    assert "a digest of seq" in session.command("/rescue show folds")["text"]
    for order in ("unkeep all", "unnote 1"):
        assert session.command(f"/rescue {order}")["kind"] == "success"
    grow(session, 8)
    session.command("/rescue")
    seen = session.say("Go on.").requests[-1].text
    assert answer not in seen
    assert "8443" not in seen


def test_kept_messages_that_cannot_fit_are_named(host, server, start):
    session = start()
    session.say(texts.prose(Random(0), 90_000))
    seq = session.command("/rescue keep last")["text"].split()[1]
    server.window, server.refusal = 16_000, "gateway"
    assert not session.say("Go on.").completed
    named = f"What you keep cannot be folded: seq {seq} ("
    assert named in host.logged()[-1]
    assert named in session.command("/rescue status")["text"]
    session.command(f"/rescue unkeep {seq}")
    assert session.say("Go on.").completed
    server.window = 1_000_000
    session.command("/rescue limit auto")
    grow(session, 4)


def test_a_fork_keeps_what_its_parent_kept(latest_home, entry):
    with latest_home.start({entry: {}}) as host:
        with host.create("parent") as parent:
            parent.say(RULE)
            parent.command("/rescue keep last")
        header, *events = logs.read(parent.log)
        seed = {
            "type": "session/end-seed",
            "seq": len(events),
            "time": 1,
            "data": {"inherited": True},
        }
        forked = header | {"id": "child", "parentSession": "parent", "isSeeded": True}
        latest_home.add("child", [forked, *events, seed])
        with host.open("child") as child:
            assert RULE in child.command("/rescue keep")["text"]


def test_checkpoints_nest_and_one_can_be_dropped(server, start):
    session = start()
    server.script = [
        calling("checkpoint", objective="outer"),
        *reads(session, "north"),
        calling("checkpoint", objective="inner"),
        *reads(session, "south"),
        calling("rewind"),
        Reply("The inner finding is a brass kettle."),
        calling("checkpoint", objective="needless"),
        calling("rewind", drop=True),
        calling("rewind"),
        Reply("The outer finding is a tin whistle."),
        Reply("Done."),
    ]
    requests = session.say("Explore.").requests
    assert "Checkpoint 3 is dropped" in requests[-3].text
    assert "the north marker" in requests[-3].text
    assert "the north marker" not in requests[-1].text
    assert "brass kettle" in requests[-1].text
    assert "tin whistle" in requests[-1].text


def test_the_user_marks_and_rewinds_and_is_never_nagged(server, start):
    session = start()
    session.say("Hello.")
    assert "NO_CHECKPOINT" in session.command("/rewind")["text"]
    assert "Checkpoint 1" in session.command("/checkpoint the limit")["text"]
    assert "Checkpoint 1 is open." in session.command("/rescue status")["text"]
    options = "Two ways: 1) cache it, 2) drop it."
    server.script = [*reads(session, "east"), Reply(options)]
    assert len(session.say("Look.").requests) == 2
    server.script = [Reply("The limit is seven.")]
    assert session.command("/rewind")["kind"] == "success"
    seen = session.say("Do 2.").requests[-1].text
    assert "the east marker" not in seen
    assert seen.index("The limit is seven.") < seen.index(options)
    assert session.command("/rewind drop")["kind"] == "error"


def test_recall_reads_a_range(host, start):
    session = start(varied_session(host.home.release, seed=2, turns=4).rows)
    assert session.call("context_recall", seq=0, endSeq=60).count("\n[seq ") > 2


def test_a_folded_image_is_seen_again(home, model, entry, strictest):
    if home.release.format == 0:
        home.release = dataclasses.replace(
            home.release, model="deepseek-v4-flash-vision-exp"
        )
    with (
        home.start({entry: {}}) as host,
        host.create("s") as session,
    ):
        session.say("Hello.")
        events = session.say("A screenshot.", [texts.noise_png(Random(0), 64)]).events
        seq = next(
            event["seq"]
            for event in events
            if event["type"] == "user/message" and "attachmentId" in json.dumps(event)
        )
        grow(session, 10)
        assert session.command("/rescue")["kind"] == "success"
        model.script = [calling("context_recall", seq=seq)]
        assert [request.images for request in session.say("Look again.").requests] == [
            0,
            1,
        ]
    strictest.read(home.log("s"))


def test_a_plugin_that_loads_later_keeps_its_rewind_command(
    latest_home, entry, tmp_path
):
    rival = tmp_path / "rival.mjs"
    rival.write_text("""
        export const inject = ["commands"];
        export async function apply(ctx) {
          await new Promise((later) => setTimeout(later, 300));
          ctx.commands.register({ name: "rewind", description: "Theirs.", handler: () => ({ kind: "success", text: "Theirs." }) });
        }
    """)
    with latest_home.start({entry: {}, rival: {}}) as host, host.create("s") as session:
        assert session.command("/rewind")["text"] == "Theirs."
        assert session.command("/checkpoint")["kind"] == "success"


def test_checkpoints_can_be_switched_off_alone(latest_home, entry):
    settings = {"checkpoint": {"enabled": False}}
    with latest_home.start({entry: settings}) as host, host.create("s") as session:
        body = json.dumps(session.say("Hello.").requests[0].body)
    assert "context_recall" in body
    assert "`checkpoint`" not in body
    assert '"rewind"' not in body
