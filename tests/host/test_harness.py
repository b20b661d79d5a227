"""The other tests mean something only if the harness drives real hosts, and if its checks can fail."""

from random import Random

import pytest

from harness import (
    REFUSALS,
    Call,
    HostError,
    Reply,
    SessionWriter,
    logs,
    texts,
    varied_session,
)


def test_a_host_runs_scripted_tools_and_remembers_after_a_restart(home, model):
    (home.cwd / "notes.txt").write_text("the gate code is 4711\n")
    model.script = [
        Reply(calls=[Call("read", {"file_path": "notes.txt"})] * 2, reasoning="Look."),
        Reply("Found."),
    ]
    with home.start() as host, host.create("s") as session:
        assert session.say("Read my notes.", [texts.noise_png(Random(0), 32)]).completed
    assert logs.read(home.log("s"))[0]["version"] == home.release.format

    with home.start() as host, host.open("s") as session:
        [request] = session.say("And now?").requests
        assert request.text.count("the gate code is 4711") == 2


def test_the_model_refuses_an_oversize_request_in_every_wording(home, model):
    model.window = 20_000
    with home.start() as host:
        for model.refusal, refusal in REFUSALS.items():
            with host.create(model.refusal) as session:
                turn = session.say(texts.server_log(Random(0), 80_000))
                assert turn.reason["error"]["status"] == refusal.status


def test_the_model_refuses_a_result_whose_call_was_folded(home, model):
    writer = SessionWriter(home.release)
    writer.exchange("Read it.", ["contents"])
    writer.compact(writer.surface[-4:-2], "The call is gone and its result is not.")
    home.add("s", writer.rows)
    with home.start() as host, host.open("s") as session:
        turn = session.say("Go on.")
    assert not turn.completed
    assert not any(request.status == 200 for request in turn.requests)


def test_generated_sessions_load_and_run(home, strictest):
    with home.start() as host:
        for seed in range(20):
            writer = varied_session(home.release, seed)
            strictest.read(home.add(f"s{seed}", writer.rows))
            with host.open(f"s{seed}") as session:
                meter = session.meter()
                assert [node["seq"] for node in meter["nodes"]] == writer.surface
                assert session.prices_add_up()
                assert session.say("Go on.").completed
                assert session.command("/compact")["kind"] == "success"


def test_the_strictest_reader_refuses_a_broken_load_rule_in_every_format(
    home, strictest
):
    writer = varied_session(home.release, 0)
    strictest.read(home.add("sound", writer.rows))
    writer.event("compaction/start", {"compactionId": "empty", "turn": None})
    writer.event("compaction/end", {"compactionId": "empty", "turn": None})
    with pytest.raises(HostError, match="compaction"):
        strictest.read(home.add("broken", writer.rows))


def test_a_wrong_shadow_price_is_noticed(home):
    writer = SessionWriter(home.release)
    writer.exchange("Read it.", ["contents"])
    writer.compact(writer.surface[-3:], "It was read.")
    writer.rows[-3]["data"]["shadowedTokenCount"] -= 1
    home.add("s", writer.rows)
    with home.start() as host, host.open("s") as session:
        assert not session.prices_add_up()


def test_a_host_that_dies_is_reported_with_its_exit_status_and_output(latest_home):
    dying = "process.stderr.write('last words'); process.kill(process.pid, 'SIGKILL')"
    with (
        pytest.raises(HostError, match=r"(?s)killed by SIGKILL.*last words"),
        latest_home.start() as host,
    ):
        host.evaluate(dying)
