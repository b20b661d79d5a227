"""The plugin in the real Claude Code. Each turn is a new process, so each also tests a resume."""

import re
import shutil
from random import Random

import pytest

from harness import ROOT, Call, Failure, Reply, texts

BUILT = ROOT / "target/package-claude/ctxfold"
WINDOW = 24_000
RULE, SKILL = "Leave vendor/ as it is.", "Round half cents to the even one."
STANDING = (RULE, "Primary working directory", "The following skills are available")


@pytest.fixture
def agent(claude):
    assert BUILT.exists(), "run scripts/package claude first"
    # Claude Code writes its types into a plugin's folder.
    claude.flags = ["--plugin-dir", shutil.copytree(BUILT, claude.root / "plugin")]
    (claude.cwd / "CLAUDE.md").write_text(RULE)
    return claude


def fact(topic, number=117):
    return f"{topic} crate {number} is in aisle {number * 7 % 90} by the door"


def reads(agent, topic):
    """Replies that each read some 2,500 tokens: more facts than a digest has room for."""
    for nth in range(6):
        facts = (fact(topic, 200 * nth + line) for line in range(200))
        (agent.cwd / f"{topic}{nth}.txt").write_text("\n".join(facts))
        yield Reply(calls=[agent.shell(f"cat {topic}{nth}.txt")])


def grow(agent, *first):
    turn = agent.say("Check the invoices.", *first, *reads(agent, "walnut"))
    assert turn.requests[-1].tokens > WINDOW, turn.output


def accepted(turn):
    return [request for request in turn.requests if request.status == 200]


def folds(agent):
    return sum(row.get("subtype") == "compact_boundary" for row in agent.rows())


def recall(words):
    return Reply(calls=[Call("mcp__ctxfold__context_recall", {"query": words})])


@pytest.mark.parametrize("refusal", ["anthropic", "chinese"])
def test_an_overflow_is_answered_with_no_model_call(agent, model, refusal):
    skill = agent.cwd / ".claude/skills/cents/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text(f"---\nname: cents\ndescription: Money\n---\n{SKILL}")
    grow(agent, Reply(calls=[Call("Skill", {"skill": "cents"})]))

    model.window, model.refusal = WINDOW, refusal
    turn = agent.say("Now the refunds.")
    assert turn.answered, turn.output
    (request,) = accepted(turn)
    for kept in (*STANDING, SKILL, "Check the invoices.", "Now the refunds."):
        assert kept in request.text
    assert "<ctxfold-digest" in request.text

    agent.flags = []
    (stock,) = agent.say("And the credits.").requests
    assert stock.status == 200
    assert set(request.text.splitlines()[1:]) <= set(stock.text.splitlines())


def test_a_huge_first_message_is_cut_and_the_standing_context_stays(agent, model):
    model.window, model.refusal = WINDOW, "anthropic"
    agent.flags += ["--output-format", "stream-json", "--verbose"]
    turn = agent.say(f"{texts.server_log(Random(1), 100_000)}\nWhy does it stall?")
    assert (turn.answered, turn.refusals) == (True, 1), turn.output
    (request,) = accepted(turn)
    assert [request.text.count(kept) for kept in STANDING] == [1, 1, 1]
    assert "Why does it stall?" in request.text
    assert "shortened 1 very long message" in turn.output


def test_a_known_limit_folds_within_the_turn_and_recall_reads_every_fold(agent, model):
    grow(agent)
    model.window, model.refusal = WINDOW, "anthropic"
    turn = agent.say("Now the refunds.", *reads(agent, "pecan"))
    assert turn.answered, turn.output
    assert folds(agent) >= 2
    assert (
        sum("pluginPrompt" in row and "copyOf" not in row for row in agent.rows()) == 1
    )

    turn = agent.say("Where are they?", recall('"crate 117"'))
    for topic in ("walnut", "pecan"):
        assert fact(topic) not in turn.requests[0].text
        assert turn.requests[-1].text.count(fact(topic)) == 1


def test_a_subagent_is_folded_at_a_given_limit_and_recalls(agent, model):
    agent.say("Hello.")
    agent.say("/rescue limit 20000")
    model.window, model.refusal = 20_000, "anthropic"
    task = {"description": "Read", "prompt": "Read on.", "run_in_background": False}
    start = Reply(calls=[Call("Agent", task)])
    turn = agent.say("Delegate.", start, *reads(agent, "pecan"), recall('"crate 117"'))
    assert turn.answered, turn.output
    recalled = turn.requests[-2]
    assert "<ctxfold-digest" in recalled.text
    assert fact("pecan") in recalled.messages[-1].text
    assert folds(agent) == 0


def test_a_reserve_that_fills_the_window_is_lowered(agent, model):
    agent.say("Hello.")
    model.window, model.refusal = 60_000, "standard"
    turn = agent.say("Check the invoices.")
    assert turn.answered, turn.output
    assert folds(agent) == 0


@pytest.mark.parametrize(
    "failure",
    [
        Failure(429, "This would pass your limit of 30,000 input tokens per minute."),
        Failure(400, "The request was turned down."),
    ],
)
def test_an_error_that_size_does_not_explain_folds_nothing(agent, model, failure):
    grow(agent)
    model.refuse = lambda _: failure
    turn = agent.say("Now the refunds.")
    assert not turn.answered
    assert failure.text in turn.output
    assert folds(agent) == 0


def test_a_refusal_without_a_cause_is_folded_only_if_size_is_shown_to_be_it(
    agent, model
):
    grow(agent)
    refusal = Failure(400, "The request was turned down.")
    # What is at fault here is in no request of the plugin's own, so each of its trials would pass.
    model.refuse = lambda request: refusal if request.body.get("tools") else None
    agent.say("Now the refunds.")
    assert folds(agent) == 0

    model.refuse = lambda request: refusal if request.tokens > WINDOW else None
    turn = agent.say("Try again.")
    assert turn.answered, turn.output
    assert "Try again." in turn.requests[-1].text
    assert folds(agent) == 1


def test_a_server_that_always_claims_an_overflow_is_given_up(agent, model):
    grow(agent)
    model.refuse = lambda _: Failure(400, "prompt is too long")
    turn = agent.say("Now the refunds.")
    assert not turn.answered
    assert 1 < turn.refusals <= 4


def test_the_command_folds_recalls_notes_and_undoes(agent):
    grow(agent)
    note = "Refunds are due in euros."
    agent.say(f"/rescue note {note}")
    turn = agent.say("/rescue")
    assert "into a digest" in turn.output
    assert turn.requests == []
    (request,) = agent.say("Now the refunds.").requests
    assert fact("walnut") not in request.text
    assert note in request.text.partition("<ctxfold-digest")[2]
    assert fact("walnut") in agent.say('/rescue recall "crate 117"').output

    output = agent.say("/rescue undo").output
    (agent.session,) = re.findall(r"claude --resume ([\w-]+)", output)
    (request,) = agent.say("And the credits.").requests
    assert fact("walnut") in request.text
    assert all(fact("walnut", 200 * nth) in request.text for nth in range(6))
    assert "Now the refunds." in request.text
    assert "<ctxfold-" not in request.text


def test_it_is_valid_and_installs_from_a_local_marketplace(agent, model):
    folder = agent.flags.pop()
    for arguments in (
        ["validate", "--strict", folder / ".claude-plugin/plugin.json"],
        ["validate", "--strict", folder],
        ["marketplace", "add", folder],
        ["install", "ctxfold@ctxfold"],
    ):
        done = agent.run(agent.program(), "plugin", *arguments)
        assert done.returncode == 0, done.stdout + done.stderr

    agent.flags = []
    model.window, model.refusal = WINDOW, "lost-body"
    turn = agent.say(texts.prose(Random(2), 100_000))
    assert turn.answered, turn.output
