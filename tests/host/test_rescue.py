"""A session gets stuck, `ctxfold rescue --in-place` runs, and the real host carries on with it."""

import dataclasses
from random import Random

import pytest

from harness import (
    REFUSALS,
    ROOT,
    Call,
    Failure,
    HostError,
    Reply,
    SessionWriter,
    cli,
    logs,
    texts,
    varied_session,
)

WINDOW = 32_000
TASK = "Make the invoices add up, and never edit migrations/."
QUESTION = "Which request failed, and why?"
CLUE = "ERROR voucher.merge request=0badc0de deadlock on table vouchers"
FIXTURES = {4: "stuck", 3: "stuck-v3", 0: "stuck-v0"}


@pytest.fixture(autouse=True)
def _small_window(model):
    # In this wording the host sees no overflow, so it changes nothing by itself.
    model.window, model.refusal = WINDOW, "gateway"


@pytest.fixture
def carry_on(strictest):
    """Checks what must hold after any write, and returns the first request that the model then gets."""

    def check(host, id):
        log = host.home.log(id)
        strictest.read(log)
        nodes = [
            (node["seq"], node["hostTokens"])
            for node in cli.report("status", log)["nodes"]
        ]
        last_seq = logs.read(log)[-1]["seq"]
        with host.open(id) as session:
            # Opening adds a result for each call that was left pending.
            metered = [
                node for node in session.meter()["nodes"] if node["seq"] <= last_seq
            ]
            assert [(node["seq"], node["heuristicTokens"]) for node in metered] == nodes
            assert session.prices_add_up()
            turn = session.say("Go on.")
            assert (turn.reason, turn.refusals) == ({"kind": "completed"}, 0)
        with host.open(id) as session:
            # The newest host reserves 65,536 tokens for a summary, which the standard wording would count.
            model = host.home.model
            refusal, model.refusal = model.refusal, "gateway"
            compacted = session.command("/compact")
            model.refusal = refusal
            assert compacted["kind"] == "success", compacted
            assert session.prices_add_up()
        strictest.read(log)
        return turn.requests[0]

    return check


def rescue(log, *flags):
    """Rescues in place, and returns the appended events. The log only grows, and a second run changes nothing."""
    before = log.read_bytes()
    report = cli.report("rescue", log, "--in-place", *flags)
    after = log.read_bytes()
    assert report["ok"]
    assert report["after"]["tokens"] < report["before"]["tokens"]
    assert after.startswith(before)
    assert logs.read(log)[-len(report["events"]) :] == report["events"]
    cli.run("rescue", log, "--in-place", *flags)
    assert log.read_bytes() == after
    return report["events"]


def replaced(events):
    return [
        event["type"] for event in events if isinstance(event.get("surfaceOp"), dict)
    ]


def fixture_rows(release):
    return logs.read(
        ROOT / "fixtures" / FIXTURES[release.format] / logs.file_name(release.format)
    )


def log_with_clue(size):
    return "\n".join(
        (
            texts.server_log(Random(1), size // 2),
            CLUE,
            texts.server_log(Random(2), size // 2),
        )
    )


def work_until_stuck(session, first_prompt=TASK):
    """The agent reads a file in each turn, until the model refuses."""
    home = session.host.home
    for turn in range(60):
        (home.cwd / f"part_{turn}.py").write_text(texts.code(Random(turn), 6_000))
        home.model.script = [
            Reply(calls=[Call("read", {"file_path": f"part_{turn}.py"})]),
            Reply("It looks sound."),
        ]
        if not session.say(
            f"Now check part {turn}." if turn else first_prompt
        ).completed:
            home.model.script = []
            return
    pytest.fail("the session never got stuck")


@pytest.mark.every_release
def test_a_fixture_is_stuck_until_it_is_rescued(home, model, carry_on):
    model.window, model.refusal = {
        4: (32_768, "standard"),
        3: (32_768, "gateway"),
        0: (30_000, "anthropic"),
    }[home.release.format]
    log = home.add("s", fixture_rows(home.release))
    home.add("untouched", fixture_rows(home.release))
    assert replaced(rescue(log)) == ["user/message"]
    with home.start() as host:
        with host.open("untouched") as session:
            assert not session.say("Go on.").completed
        seen = carry_on(host, "s").text
    for words in (
        "never edit anything under migrations/",
        "Don't call the real payment gateway",
        "shop/money.py",
    ):
        assert words in seen


def test_the_giant_paste_fixture_keeps_its_history_and_its_one_error(
    latest_home, model, carry_on
):
    model.window = 65_536
    rescue(
        latest_home.add(
            "s", logs.read(ROOT / "fixtures/giant-paste/session.v4.jsonl.zstd")
        )
    )
    with latest_home.start() as host:
        seen = carry_on(host, "s").text
    for words in (
        "amount_mismatch",
        "Which refund was rejected",
        "def shipping_fee(order)",
    ):
        assert words in seen


def test_gradual_growth_is_folded_under_every_refusal(home, model, carry_on):
    # A summary that fails, as it does whenever its own request is too large.
    model.summary, summary = Failure(400, "No summary today."), model.summary
    with home.start() as host:
        for model.refusal in REFUSALS:
            with host.create(model.refusal) as session:
                work_until_stuck(session)
    model.summary = summary
    with home.start() as host:
        for model.refusal in REFUSALS:
            events = rescue(home.log(model.refusal))
            assert (events[0]["type"], events[0]["data"]["turn"]) == (
                "compaction/start",
                None,
            )
            assert TASK in carry_on(host, model.refusal).text


def test_a_log_that_stops_at_any_event_is_rescued(home, model, carry_on):
    """As after a crash: in an open turn, an open step, an open bracket, with calls pending."""
    model.window = 24_000
    rows = fixture_rows(home.release)
    last_work = [
        index for index, row in enumerate(rows) if row["type"] == "turn/start"
    ][-2]
    # One cut for each pair of neighbouring event types.
    cuts = {
        (rows[end - 1]["type"], rows[end]["type"]): end
        for end in range(last_work, len(rows))
    }
    assert {"tool/call", "step/start", "compaction/start"} <= {last for _, last in cuts}
    with home.start() as host:
        for (previous, last), end in cuts.items():
            print("the log ends with", previous, last)
            rescue(home.add(f"s{end}", rows[: end + 1]), "--window", model.window)
            assert (
                "never edit anything under migrations/"
                in carry_on(host, f"s{end}").text
            )


def test_a_host_that_is_killed_in_a_turn_resumes_after_a_rescue(home, model, carry_on):
    home.add("s", varied_session(home.release, seed=3, turns=20).rows)
    model.window = 1_000_000
    model.script = [
        Reply(calls=[Call("glob", {"pattern": "*"})]),
        lambda _: host.process.kill() or Reply("Late."),
    ]
    with pytest.raises(HostError, match="no answer"), home.start() as host:
        host.open("s").say(QUESTION)
    model.window = WINDOW
    assert rescue(home.log("s"), "--window", WINDOW)[0]["data"]["turn"] == 21
    with home.start() as host:
        assert QUESTION in carry_on(host, "s").text


@pytest.mark.every_release
def test_a_torn_last_frame_is_mended_as_the_host_would(home, model, carry_on):
    model.window = 24_000
    rows = fixture_rows(home.release)
    last_frame = logs.frame(rows[-6:])
    with home.start() as host:
        for kept in (2, 9, len(last_frame) // 2, len(last_frame) - 2):
            for id in (f"ours{kept}", f"theirs{kept}"):
                with home.add(id, rows[:-6]).open("ab") as file:
                    file.write(last_frame[:kept])
            appended = cli.report(
                "rescue",
                home.log(f"ours{kept}"),
                "--in-place",
                "--window",
                model.window,
            )["events"]
            survivors = logs.read(home.log(f"ours{kept}"))[1 : -len(appended)]
            host.open(f"theirs{kept}").close()
            assert survivors == [
                row for row in logs.read(home.log(f"theirs{kept}"))[1:] if row in rows
            ]
            carry_on(host, f"ours{kept}")


@pytest.mark.every_release
def test_a_paste_is_excerpted_and_the_history_before_it_stays(home, carry_on):
    with home.start() as host, host.create("s") as session:
        home.model.script = [Reply("The totals are rounded twice.")]
        assert session.say(TASK).completed
        assert not session.say(f"{log_with_clue(300_000)}\n\n{QUESTION}").completed
    assert replaced(rescue(home.log("s"))) == ["user/message"]
    with home.start() as host:
        seen = carry_on(host, "s").text
    for words in (TASK, "The totals are rounded twice.", CLUE, QUESTION):
        assert words in seen
    assert CLUE in cli.run("recall", home.log("s"), "0badc0de").stdout


def test_a_paste_in_the_very_first_message_is_excerpted(home, carry_on):
    with home.start() as host:
        with host.create("s") as session:
            assert not session.say(
                f"{TASK}\n{texts.chinese(Random(0), 90_000)}\n{QUESTION}"
            ).completed
        rescue(home.log("s"))
        seen = carry_on(host, "s").text
    assert TASK in seen
    assert QUESTION in seen


def oversize_batch(release):
    """Ends in an open turn, after three parallel results of which two are larger than the window."""
    writer = SessionWriter(release)
    writer.exchange(TASK)
    writer.user(QUESTION)
    writer.assistant(
        Reply(
            calls=[
                Call("read", {"file_path": f"{name}.log"})
                for name in ("api", "cron", "mail")
            ]
        )
    )
    for output in (
        log_with_clue(200_000),
        "cron had nothing to do",
        texts.chinese(Random(0), 60_000),
    ):
        writer.result(output)
    return writer


@pytest.mark.every_release
def test_tool_results_in_an_open_turn_are_excerpted_in_place(home, carry_on):
    # The generated log lacks the tool schemas that the host adds.
    events = rescue(
        home.add("s", oversize_batch(home.release).rows), "--window", 24_000
    )
    assert replaced(events) == ["tool/result", "tool/result"]
    with home.start() as host:
        request = carry_on(host, "s")
    assert sum(len(message.results) for message in request.messages) == 3
    for words in (QUESTION, CLUE, "cron had nothing to do"):
        assert words in request.text


@pytest.mark.every_release
def test_between_turns_the_whole_unit_becomes_one_message(home, carry_on):
    writer = oversize_batch(home.release)
    writer.end_turn(
        {
            "message": f"prompt is too long: 170000 tokens > {WINDOW} maximum",
            "code": "INVALID_REQUEST",
        }
    )
    assert replaced(rescue(home.add("s", writer.rows))) == ["user/message"]
    with home.start() as host:
        request = carry_on(host, "s")
    assert not any(message.calls for message in request.messages)
    for words in (QUESTION, CLUE, "cron had nothing to do"):
        assert words in request.text


def test_an_oversize_reply_is_replaced_together_with_its_result(home, model, carry_on):
    model.script = [
        Reply(
            calls=[
                Call(
                    "write",
                    {"file_path": "big.py", "content": texts.code(Random(0), 150_000)},
                )
            ]
        )
    ]
    with home.start() as host:
        with host.create("s") as session:
            assert not session.say(TASK).completed
        assert replaced(rescue(home.log("s"))) == ["user/message"]
        assert "big.py" in carry_on(host, "s").text


@pytest.mark.every_release
def test_images_are_dropped_for_a_byte_limit(home, model, carry_on):
    if home.release.format == 0:
        home.release = dataclasses.replace(
            home.release, model="deepseek-v4-flash-vision-exp"
        )
    model.max_bytes = 1_000_000
    with home.start() as host, host.create("s") as session:
        for shot in range(12):
            turn = session.say(
                f"Here is screenshot {shot}.", [texts.noise_png(Random(shot), 200)]
            )
            if not turn.completed:
                break
        assert turn.reason["error"]["status"] == 413
    events = rescue(home.log("s"))
    if home.release.format >= 4:
        assert {event["type"] for event in events} == {"image/offload"}
    else:
        assert set(replaced(events)) == {"user/message"}
    with home.start() as host:
        request = carry_on(host, "s")
    assert 0 < request.images < turn.requests[-1].images
    assert all(
        f"Here is screenshot {earlier}." in request.text for earlier in range(shot + 1)
    )


@pytest.mark.every_release
def test_a_fold_goes_around_an_update_of_the_system_prompt(home, model, carry_on):
    rule = "All prices are in Swedish kronor."
    add_rule = (
        "ctx.get('systemPrompt').section({ name: 'currency', order: 900, text: input })"
    )
    with home.start() as host:
        with host.create("s") as session:
            session.say(TASK)
            session.say(texts.prose(Random(0), 30_000))
            host.evaluate(add_rule, rule)
            work_until_stuck(session, "Check the parts.")
        rows = logs.read(home.log("s"))
        prompts = [
            row["seq"]
            for row in rows
            if row["type"] == "system/message" and row["surfaceOp"] == "append"
        ]
        assert len(prompts) == (2 if home.release.format >= 3 else 0)
        rescue(home.log("s"))
        assert set(prompts) <= {
            node["seq"] for node in cli.report("status", home.log("s"))["nodes"]
        }
        assert carry_on(host, "s").text.count(rule) == 1


def test_a_fork_is_folded_across_the_end_of_its_inherited_prefix(home, carry_on):
    writer = SessionWriter(home.release)
    writer.exchange(TASK)
    for turn in range(24):
        if turn == 6:
            inherited = writer.next_seq
            writer.fork()
        writer.exchange(f"Now check part {turn}.", [texts.code(Random(turn), 6_000)])
    events = rescue(home.add("s", writer.rows), "--window", WINDOW)
    assert (
        min(events[1]["data"]["shadowedSeqs"])
        < inherited
        < max(events[1]["data"]["shadowedSeqs"])
    )
    with home.start() as host:
        assert TASK in carry_on(host, "s").text


def test_a_session_is_rescued_again_and_again_and_keeps_every_rule(home, carry_on):
    rules = [
        TASK,
        *(
            f"From now on, treat the {name} folder as read-only."
            for name in ("vendor", "assets", "legal")
        ),
    ]
    with home.start() as host:
        for rule in rules:
            with host.create("s") if rule == TASK else host.open("s") as session:
                work_until_stuck(session, rule)
            rescue(home.log("s"))
        seen = carry_on(host, "s").text
    assert [rule for rule in rules if rule not in seen] == []


def test_a_span_is_folded_on_request(home, carry_on):
    writer = SessionWriter(home.release)
    for name in ("first", "second", "third"):
        writer.exchange(
            f"Read the {name} file.",
            [f"{texts.prose(Random(0), 20_000)}\nend of the {name} file"],
        )
    start, *_, end = writer.surface[-8:-4]
    cli.run(
        "fold", home.add("s", writer.rows), "--start", start, "--end", end, "--in-place"
    )
    with home.start() as host:
        seen = carry_on(host, "s").text
    body = texts.prose(Random(0), 20_000)
    assert [
        f"{body}\nend of the {name} file" in seen
        for name in ("first", "second", "third")
    ] == [True, False, True]


def test_varied_sessions_are_rescued(home, model, carry_on):
    with home.start() as host:
        for seed in range(25):
            print("seed", seed)
            model.window = Random(seed).choice((24_000, 32_000, 48_000))
            home.add(f"s{seed}", varied_session(home.release, seed, turns=40).rows)
            with host.open(f"s{seed}") as session:
                assert not session.say(QUESTION).completed
            rescue(home.log(f"s{seed}"))
            assert QUESTION in carry_on(host, f"s{seed}").text


def test_a_failure_that_is_no_overflow_folds_nothing(home, model):
    model.script = [Reply("Noted."), Failure(401, "The key has expired.")]
    with home.start() as host, host.create("s") as session:
        assert session.say(texts.prose(Random(0), 60_000)).completed
        assert not session.say(QUESTION).completed
    before = home.log("s").read_bytes()
    cli.run("rescue", home.log("s"), "--in-place")
    assert home.log("s").read_bytes() == before


@pytest.mark.every_release
def test_a_session_that_is_open_in_a_host_is_not_written(home):
    with home.start() as host, host.create("s") as session:
        work_until_stuck(session)
        before = session.log.read_bytes()
        advice = cli.run("rescue", session.log).stdout
        if home.release.locks:
            assert (
                cli.report("rescue", session.log, "--in-place", exit=1)["reason"]
                == "locked"
            )
        else:
            assert "close dsh" in advice.lower()
        assert session.log.read_bytes() == before
    rescue(home.log("s"))
