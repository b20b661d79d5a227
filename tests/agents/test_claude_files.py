"""Each kind of write to a session of Claude Code, reloaded in the stock program."""

import json
import threading
from random import Random

from harness import Call, Reply, texts

RULE = "Keep every amount in whole cents."
NESTED_RULE = "Indent this folder with tabs."
SKILL = "Ship to staging before anything else."


def once(text, *parts):
    return all(text.count(part) == 1 for part in parts)


def reads(claude, count):
    """One reply of parallel calls, each with a long result."""
    random, calls = Random(count), []
    for _ in range(count):
        path = claude.cwd / "api" / f"{random.randrange(10**9)}.txt"
        path.parent.mkdir(exist_ok=True)
        path.write_text(texts.prose(random, 20_000))
        calls.append(Call("Read", {"file_path": str(path)}))
    return Reply(calls=calls)


def test_a_fold_resumes_with_all_that_stands_and_undo_brings_the_rest_back(
    claude, model
):
    skill = claude.cwd / ".claude/skills/ship/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text(f"---\nname: ship\ndescription: Ships\n---\n{SKILL}\n")
    (claude.cwd / "CLAUDE.md").write_text(RULE)
    work = [reads(claude, count) for count in (2, 3, 4)]
    (claude.cwd / "api/CLAUDE.md").write_text(NESTED_RULE)
    claude.flags = ["--allowedTools=Skill"]
    load = Reply(calls=[Call("Skill", {"skill": "ship"})])
    first = claude.say("Audit the ledger.", load, *work)
    whole = first.requests[-1]

    model.window, model.refusal = first.requests[0].tokens + 15_000, "gateway"
    assert not claude.say("What did you find?").answered
    assert "stuck" in claude.ctxfold("list").stdout
    claude.ctxfold("rescue", claude.session[:8], "--in-place")
    [request] = claude.say("Well?").requests
    assert request.status == 200
    assert once(request.text, "<ctxfold-digest", RULE, NESTED_RULE, SKILL)
    assert once(request.text, "Primary working directory")
    assert "What did you find?" in request.text

    claude.ctxfold("undo", claude.session, "--in-place")
    model.window = 1_000_000
    [request] = claude.say("And now?").requests
    assert set(whole.text.splitlines()) <= set(request.text.splitlines())
    assert once(request.text, "Well?")
    assert "<ctxfold-" not in request.text


def test_cuts_resume_after_the_hosts_own_summary_and_after_each_other(claude, model):
    first = claude.say("Never touch the zebra table.")
    model.window, model.refusal = first.requests[0].tokens + 12_000, "anthropic"
    log = texts.server_log(Random(1), 150_000)
    assert not claude.say(f"{log}\n\nWhy does it fail?").answered
    assert any(row.get("isCompactSummary") for row in claude.rows())
    claude.ctxfold("rescue", claude.log(), "--in-place")

    # The results alone are too large, and in this wording the host tries nothing.
    model.refusal = "chinese"
    turn = claude.say("Read on.", reads(claude, 5))
    assert turn.requests[0].status == 200
    assert 'of="user\'s message"' in turn.requests[0].text
    assert not turn.answered
    claude.ctxfold("rescue", claude.log(), "--in-place", "--window", model.window)
    [request] = claude.say("Well?").requests
    assert request.status == 200
    assert 'of="tool result"' in request.text
    assert "zebra" in claude.ctxfold("recall", claude.session, "zebra table").stdout


def test_a_session_that_is_open_is_left_alone(claude, model):
    claude.say(texts.prose(Random(2), 60_000))
    asked, released = threading.Event(), threading.Event()

    def hold(_):
        asked.set()
        released.wait(120)
        return Reply("Done.")

    model.script = [hold]
    with claude.start(*claude.command(), stdin="Go on.") as process:
        assert asked.wait(120)
        refused = claude.ctxfold("fold", claude.log(), "--in-place", "--json", exit=1)
        released.set()
    assert f"process {process.pid}" in json.dumps(json.loads(refused.stdout))
    assert not any("ctxfold" in row for row in claude.rows())

    # It was killed, and its sign is still there.
    assert list(claude.home.glob("sessions/*.json"))
    claude.ctxfold("rescue", claude.log(), "--in-place", "--window", 24_000)
    assert any("ctxfold" in row for row in claude.rows())


def test_a_refusal_without_a_figure_asks_for_the_window(claude, model):
    model.window, model.refusal = 30_000, "chinese"
    assert not claude.say(texts.prose(Random(3), 200_000)).answered
    before = claude.log().read_bytes()
    asked = claude.ctxfold("rescue", claude.log(), "--in-place", exit=1)
    assert "named no figure" in asked.stdout + asked.stderr
    assert claude.log().read_bytes() == before
    claude.ctxfold("rescue", claude.log(), "--in-place", "--window", model.window)
    assert claude.say("Well?").answered
