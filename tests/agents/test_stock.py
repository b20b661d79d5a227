"""What the other tests rely on: each agent works against the model server, and an overflow stops it."""

from random import Random

import pytest

from harness import Reply, texts


@pytest.mark.parametrize(
    ("name", "refusal"), [("claude", "chinese"), ("codex", "openai")]
)
def test_an_agent_runs_a_tool_and_is_stopped_by_an_overflow(
    request, model, name, refusal
):
    agent = request.getfixturevalue(name)
    first = agent.say("Add them up.", Reply(calls=[agent.shell("expr 1200 + 34")]))
    assert first.answered, first.output
    assert "1234" in first.requests[-1].text

    model.window, model.refusal = first.requests[-1].tokens + 2000, refusal
    second = agent.say(texts.prose(Random(0), 30_000))
    assert not second.answered
    assert second.refusals == len(second.requests) > 0
    assert "Add them up." in second.requests[0].text
