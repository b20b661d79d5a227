"""A request is refused, or is about to be, in a host that runs the plugin."""

import dataclasses
from random import Random

import pytest

from harness import REFUSALS, Call, Failure, Reply, SessionWriter, texts

TASK = "Make the invoices add up, and never edit migrations/."
QUESTION = "Which request failed, and why?"
CLUE = "ERROR voucher.merge request=0badc0de deadlock on table vouchers"


def history(release, turns=24, size=6_000):
    """About 1,800 tokens a turn, in results too small for the host's pruner unless `size` says otherwise."""
    writer = SessionWriter(release)
    writer.exchange(TASK)
    for turn in range(turns):
        writer.exchange(f"Now check part {turn}.", [texts.code(Random(turn), size)])
    return writer.rows


def paste(size=300_000):
    return "\n".join(
        (
            texts.server_log(Random(1), size // 2),
            CLUE,
            texts.server_log(Random(2), size // 2),
            QUESTION,
        )
    )


def write(size):
    """A reply that no pruner can shorten."""
    return Reply(
        calls=[
            Call(
                "write", {"file_path": "big.py", "content": texts.code(Random(0), size)}
            )
        ]
    )


def types(turn):
    return [event["type"] for event in turn.events]


def answered(turn, refusals):
    assert (turn.reason, turn.refusals) == ({"kind": "completed"}, refusals)
    return turn.requests[-1].text


@pytest.mark.parametrize("refusal", REFUSALS)
@pytest.mark.every_release
def test_old_history_is_folded_after_one_refusal_in_any_wording(
    host, server, start, refusal
):
    server.window, server.refusal = 32_000, refusal
    turn = start(history(host.home.release)).say(QUESTION)
    seen = answered(turn, refusals=1)
    assert all(
        words in seen
        for words in (TASK, QUESTION, "<ctxfold-digest", "Now check part 3.")
    )
    assert not any(request.summarising for request in turn.requests)
    [line] = host.logged()
    assert "into a digest" in line


@pytest.mark.every_release
def test_the_pruner_alone_is_enough_for_long_results(host, server, start):
    server.window, server.refusal = 32_000, "gateway"
    turn = start(history(host.home.release, turns=5, size=30_000)).say(QUESTION)
    assert "<ctxfold-" not in answered(turn, refusals=1)
    assert "compaction/prune" in types(turn)


def test_the_host_summarises_where_its_own_request_fits(host, server, start):
    server.window, server.refusal = 32_000, "gateway"
    server.script = [write(40_000)]
    turn = start(history(host.home.release, turns=8)).say(QUESTION)
    assert "went as planned" in answered(turn, refusals=1)
    assert "had the host summarise" in host.logged()[-1]


def test_a_failed_summary_falls_through_to_the_digest(host, server, start):
    server.window, server.refusal, server.summary = (
        32_000,
        "gateway",
        Failure(400, "No summary today."),
    )
    server.script = [write(40_000)]
    turn = start(history(host.home.release, turns=8)).say(QUESTION)
    assert "<ctxfold-digest" in answered(turn, refusals=2)


@pytest.mark.every_release
def test_a_giant_paste_is_cut_and_the_history_stays(host, server, start):
    server.window, server.refusal = 32_000, "gateway"
    session = start(history(host.home.release, turns=3))
    seen = answered(session.say(paste()), refusals=1)
    assert all(
        words in seen for words in (TASK, CLUE, QUESTION, texts.code(Random(1), 6_000))
    )
    assert "0badc0de" in session.call("context_recall", query="deadlock on table")


@pytest.mark.every_release
def test_an_oversize_reply_in_the_running_turn_is_cut(host, server, start):
    server.window, server.refusal = 32_000, "anthropic"
    server.script = [write(150_000)]
    assert "big.py" in answered(start().say(TASK), refusals=1)


@pytest.mark.every_release
def test_preflight_acts_on_a_learned_limit_and_the_paste_stays_whole_in_the_log(
    host, server, start
):
    server.window, server.refusal = 32_000, "gateway"
    session = start(history(host.home.release))
    answered(session.say("Go on."), refusals=1)
    turn = session.say(paste())
    assert CLUE in answered(turn, refusals=0)
    inbox = next(event["seq"] for event in turn.events if event["data"].get("inserted"))
    assert f"seq {inbox}" in turn.requests[-1].text
    hidden = paste().splitlines()[999]
    assert hidden not in turn.requests[-1].text
    assert hidden in session.call(
        "context_recall", seq=inbox, startLine=1000, endLine=1000
    )


def test_one_long_turn_is_rescued_many_times_after_a_single_refusal(
    host, server, start
):
    server.window, server.refusal = 24_000, "anthropic"
    (host.home.cwd / "part.py").write_text(texts.code(Random(0), 6_000))
    server.script = [Reply(calls=[Call("read", {"file_path": "part.py"})])] * 30
    turn = start().say(TASK)
    assert TASK in turn.requests[-1].text
    assert turn.completed
    assert types(turn).count("compaction/summary") >= 3
    assert (
        sum(
            request.status != 200 and not request.summarising
            for request in turn.requests
        )
        == 1
    )


def test_a_rate_limit_folds_nothing(host, server, start):
    limit = Failure(
        400,
        "Rate limit exceeded for this window: 30000 tokens per minute, requested 45000.",
    )
    server.script = [limit] * 9
    turn = start(history(host.home.release)).say(QUESTION)
    assert "Rate limit" in turn.reason["error"]["message"]
    assert not [kind for kind in types(turn) if kind.startswith("compaction/")]
    assert host.logged() == []


def test_a_hopeless_session_gets_the_real_error_and_a_reason(host, server, start):
    server.window, server.refusal = 1_000, "gateway"
    turn = start(history(host.home.release, turns=4)).say(QUESTION)
    assert "over the limit of 1000" in turn.reason["error"]["message"]
    assert turn.refusals == 1
    assert not [kind for kind in types(turn) if kind.startswith("compaction/")]
    assert "Use fewer tools" in host.logged()[-1]


@pytest.mark.parametrize("fault", ["append", "eventAt"])
def test_a_fault_in_the_plugin_leaves_the_host_its_own_error(
    host, server, start, fault
):
    """`append` fails halfway through a fold. `eventAt` throws through the engine's frames, which is a trap."""
    server.window, server.refusal = 32_000, "gateway"
    session = start(history(host.home.release))
    sabotage = """
        const { session } = agent, real = session[input];
        const isOurs = {
          append: (type) => type === "compaction/summary",
          eventAt: () => /stage_event/.test(Error().stack),
        };
        session[input] = (...given) => {
          if (isOurs[input](...given)) throw new Error("sabotaged");
          return real.apply(session, given);
        };
    """
    session.evaluate(sabotage, fault)
    assert "over the limit of 32000" in session.say(QUESTION).reason["error"]["message"]
    assert any("sabotaged" in line for line in host.logged())
    session.evaluate("delete agent.session[input]", fault)
    assert TASK in answered(session.say(QUESTION), refusals=0)


def test_a_cancelled_turn_folds_nothing(host, server, start):
    server.window, server.refusal = 32_000, "gateway"
    session = start(history(host.home.release))
    session.evaluate("""
        const cancel = (_, next) => (stop(), agent.cancel({ kind: "user" }), next());
        const stop = ctx.on("agent/request-error", cancel, { prepend: true });
    """)
    turn = session.say(QUESTION)
    assert turn.reason["kind"] == "aborted"
    assert "compaction/start" not in types(turn)


@pytest.mark.every_release
def test_a_reserve_that_can_never_fit_is_lowered_and_nothing_is_folded(
    home, model, entry, strictest
):
    model.window = 131_072
    with home.start({entry: {}}, max_tokens=None) as host, host.create("s") as session:
        turn = session.say(TASK)
        answered(turn, refusals=1)
        assert (
            turn.requests[0].body["max_tokens"]
            > model.window
            > turn.requests[1].body["max_tokens"]
        )
        assert "compaction/start" not in types(turn)
        answered(session.say(QUESTION), refusals=0)

        model.window = 1_000_000
        host.evaluate(
            "ctx.on('agent/request', async (_, next) => ({ ...(await next()), model: 'deepseek-v4-pro' }))"
        )
        assert (
            session.say("And on another model?").requests[0].body["max_tokens"]
            == turn.requests[0].body["max_tokens"]
        )
    strictest.read(home.log("s"))


@pytest.mark.every_release
def test_the_oldest_images_go_for_a_byte_limit(home, model, entry, strictest):
    if home.release.format == 0:
        home.release = dataclasses.replace(
            home.release, model="deepseek-v4-flash-vision-exp"
        )
    model.max_bytes = 1_000_000
    with home.start({entry: {}}) as host, host.create("s") as session:
        turns = [
            session.say(f"Screenshot {n}.", [texts.noise_png(Random(n), 200)])
            for n in range(9)
        ]
        assert session.prices_add_up()
    assert all(turn.completed for turn in turns)
    assert 0 < turns[-1].requests[-1].images < len(turns)
    assert "Screenshot 0." in turns[-1].requests[-1].text
    strictest.read(home.log("s"))
