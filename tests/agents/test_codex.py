"""Each kind of write to a rollout, reloaded in the real Codex; and the real Codex through the proxy."""

import json
import re
import sys
import threading
from random import Random

import zstandard

from agents import PATIENCE, Codex
from harness import Reply, cli, texts

RULE = "Leave the vendor folder alone."


def history(turn):
    """What the model was sent, but for Codex's own instructions."""
    items = turn.requests[-1].body["input"]
    own = ("# AGENTS.md", "<environment_context>")
    said = [it for it in items if it.get("role") != "developer"]
    said = [
        it
        for it in said
        if "content" not in it or not it["content"][0]["text"].startswith(own)
    ]
    return [it.get("content") or it.get("input") or it["output"] for it in said]


def work(codex):
    """A turn that plans, edits, and reads about 30,000 tokens."""
    (codex.cwd / "AGENTS.md").write_text(RULE)
    (codex.cwd / "big.py").write_text(texts.code(Random(0), 30_000))
    plan = {"plan": [{"step": "Round to cents", "status": "in_progress"}]}
    patch = "*** Begin Patch\n*** Add File: total.py\n+CENTS = 2\n*** End Patch"
    first = [codex.tool("update_plan", plan), codex.tool("apply_patch", patch)]
    reads = [Reply(calls=[codex.shell("cat big.py")])] * 3
    turn = codex.say("Mend the totals.", Reply(calls=first), *reads)
    assert turn.answered, turn.output
    return turn


def test_a_fold_is_resumed_and_undone(codex, model):
    whole = history(work(codex))
    model.window, model.refusal = 32_000, "openai"
    assert not codex.say("What is left?").answered
    log, stuck = codex.log(), codex.log().read_bytes()
    assert "--window" in codex.ctxfold("rescue", log, "--in-place", exit=1).stderr
    codex.ctxfold("rescue", log, "--in-place", "--window", model.window)
    assert log.read_bytes().startswith(stuck)

    turn = codex.say("Go on.")
    assert turn.answered, turn.output
    [request] = turn.requests
    for once in (
        RULE,
        '"additional_tools"',
        "<ctxfold-digest ",
        "in progress: Round to cents",
    ):
        assert request.text.count(once) == 1, once

    codex.ctxfold("undo", log, "--in-place")
    model.window = 1_000_000
    back = history(codex.say("And now?"))
    assert back[: len(whole)] == whole
    assert [it[0]["text"] for it in back[len(whole) :]] == [
        "Done.",
        "What is left?",
        "Go on.",
        "Done.",
        "And now?",
    ]


def test_a_fork_with_a_paste_is_cut_beside_a_kept_message(codex, model):
    assert codex.say("The tariff is blue.").answered
    parent = codex.rows()[0]["payload"]["id"]
    model.window, model.refusal = 32_000, "anthropic"
    codex.run(
        codex.program(),
        "exec",
        "fork",
        parent,
        "-",
        stdin=texts.server_log(Random(0), 200_000) + "\nWhy is it slow?",
    )
    log = codex.log()
    fork = codex.rows()[0]["payload"]["id"]
    assert fork != parent
    # Codex compresses an idle rollout.
    log.with_suffix(".jsonl.zst").write_bytes(zstandard.compress(log.read_bytes()))
    log.unlink()
    [hit] = json.loads(codex.ctxfold("recall", fork, "blue", "--json").stdout)["hits"]
    codex.ctxfold("rescue", fork, "--keep", hit["seq"], "--in-place")

    [request] = codex.say("Go on.").requests
    assert request.status == 200
    for told in ("The tariff is blue.", "<ctxfold-excerpt ", "Why is it slow?"):
        assert told in request.text


def test_a_cut_result_comes_back_as_codex_would_have_sent_it(codex, model, tmp_path):
    stock = Codex(tmp_path / "stock", model)
    output = texts.server_log(Random(0), 100_000)
    items = [
        {"type": "custom_tool_call", "call_id": "c", "name": "logs", "input": "today"},
        {"type": "custom_tool_call_output", "call_id": "c", "output": output},
    ]
    for agent in (codex, stock):
        assert agent.say("Hello.").answered
        last = agent.rows()[-1]
        with agent.log().open("a") as log:
            for ordinal, item in enumerate(items, last["ordinal"] + 1):
                row = {"ordinal": ordinal, "type": "response_item", "payload": item}
                print(json.dumps({"timestamp": last["timestamp"]} | row), file=log)
    expected = history(stock.say("Go on."))
    assert "tokens truncated" in expected[3]

    codex.ctxfold("rescue", codex.log(), "--window", "24k", "--in-place")
    assert history(codex.say("Go on."))[3].startswith("<ctxfold-excerpt ")
    codex.ctxfold("undo", codex.log(), "--in-place")
    assert history(codex.say("And now?"))[: len(expected)] == expected


def test_a_running_codex_is_named_and_left_alone(codex, model):
    asked, checked = threading.Event(), threading.Event()

    def wait(_):
        asked.set()
        checked.wait(PATIENCE)
        return Reply("Done.")

    model.script = [wait]
    with codex.start(*codex.command(), stdin="Hello.") as running:
        assert asked.wait(PATIENCE)
        said = codex.ctxfold("fold", codex.log(), "--in-place", exit=1).stderr
        checked.set()
    assert "is open in Codex" in said
    assert f"(process {running.pid})" in said or sys.platform != "linux"


def test_the_setting_that_the_proxy_prints_works(codex, model):
    serve = [cli.binary(), "serve", "--upstream", model.url, "--listen", "127.0.0.1:0"]
    with codex.start(*serve) as proxy:
        lines = (
            re.search(r"codex (-c openai_base_url=\S+)", it) for it in proxy.stdout
        )
        codex.flags = next(filter(None, lines))[1].split()
        codex.settings |= {"model_provider": "openai", "chatgpt_base_url": model.url}
        codex.environment["CODEX_API_KEY"] = "dummy"
        work(codex)
        model.window, model.refusal = 32_000, "openai"
        turn = codex.say("What is left?")
    assert turn.answered, turn.output
    for told in (RULE, '"additional_tools"', "in progress: Round to cents", "total.py"):
        assert told in turn.requests[-1].text
