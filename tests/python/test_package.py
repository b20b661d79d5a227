"""The clients by themselves, and all else that the package offers."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import pytest

import ctxfold

PROGRAM = Path(sys.executable).with_name("ctxfold")


def post(client, url, messages, key="one", **fields):
    body = {"model": "m", "messages": messages, **fields}
    headers = {"authorization": f"Bearer {key}", "idempotency-key": "once"}
    return client.post(f"{url}/v1/chat/completions", json=body, headers=headers)


def test_a_fold_is_told_and_a_limit_binds_only_its_key(model, history):
    folds = []
    client = ctxfold.http_client(on_fold=folds.append)
    response = post(client, model.url, history())
    _, sent, headers = model.requests[-1]
    assert response.headers["ctxfold-sent-bytes"] == str(len(sent.encode()))
    assert headers["idempotency-key"] != "once"
    assert [it.after.tokens < 16_000 < it.before.tokens for it in folds] == [True]
    post(client, model.url, history("bob"))
    post(client, model.url, history("eve"), key="two")
    assert model.verdicts() == [False, True, True, False, True]


@pytest.mark.parametrize(
    ("options", "is_folded"),
    [
        ({"windows": {"m": 6000}}, True),
        ({"windows": {"other": 6000}}, False),
        ({"fold_at": 6000}, True),
    ],
)
def test_a_window_holds_for_its_model_and_a_fold_may_be_asked_for(
    model, history, options, is_folded
):
    response = post(ctxfold.http_client(**options), model.url, history(turns=15))
    assert ("ctxfold-sent-tokens" in response.headers) == is_folded


def test_threads_share_a_client_and_no_text(model, history):
    client, people = (
        ctxfold.http_client(window=12_000),
        [f"user_{it}" for it in "abcdefgh"],
    )
    with ThreadPoolExecutor(len(people)) as pool:
        list(
            pool.map(
                lambda who: post(client, model.url, history(who), user=who), people
            )
        )
    assert model.verdicts() == [True] * len(people)
    for _, sent, _ in model.requests:
        assert [who for who in people if who in sent] == [json.loads(sent)["user"]]


def test_output_passes_before_the_stream_ends_and_closing_reaches_the_server(history):
    class Endless(httpx2.SyncByteStream):
        sent, is_closed = 0, False

        def __iter__(self):
            while True:
                self.sent += 1
                yield b'data: {"choices":[{"delta":{"content":"More"}}]}\n\n'

        def close(self):
            self.is_closed = True

    body = Endless()
    transport = httpx2.MockTransport(lambda _: httpx2.Response(200, stream=body))
    client = ctxfold.http_client(client_args={"transport": transport})
    request = {"messages": history(turns=1)}
    with client.stream(
        "POST", "http://model.invalid/chat/completions", json=request
    ) as response:
        assert b"More" in next(response.iter_bytes())
    assert (body.sent, body.is_closed) == (1, True)


def test_a_refusal_that_nothing_cures_is_the_first_one(history):
    count = iter(range(99))
    transport = httpx2.MockTransport(
        lambda _: httpx2.Response(400, text=f"No (E{next(count)}).")
    )
    client = ctxfold.http_client(client_args={"transport": transport})
    assert post(client, "http://model.invalid", history()).text == "No (E0)."
    assert next(count) > 1


def test_the_recall_tool_is_answered_on_the_way(model, history):
    tool = ctxfold.recall_tool
    function = {"name": tool.name, "arguments": '{"seq":7}'}
    call = {
        "role": "assistant",
        "tool_calls": [{"id": "c", "type": "function", "function": function}],
    }
    result = {"role": "tool", "tool_call_id": "c", "content": tool.execute()}
    post(
        ctxfold.http_client(), model.url, [*history(), call, result], tools=[tool.chat]
    )
    assert (
        "the sum 7003" in json.loads(model.requests[-1][1])["messages"][-1]["content"]
    )


def test_a_conversation_is_folded_steered_saved_and_undone(history):
    conversation, messages = (
        ctxfold.Conversation(settings={"retain_max_tokens": 5000}),
        history(),
    )
    conversation.update(messages)
    assert conversation.note("Leave vendor/ alone.").ok
    assert conversation.keep(5).kept == [5]
    assert conversation.fold().folded.shadowed_nodes > 2
    assert "Leave vendor/ alone." in conversation.json()
    assert messages[5] in conversation.body()
    assert "digest" in [it.kind for it in conversation.show().messages]
    assert "7003" in conversation.recall(seq=7, start_line=1).text
    assert (conversation.api(), conversation.status().fits) == ("chat", True)

    later = ctxfold.Conversation()
    later.load(conversation.save())
    later.update(messages)
    assert later.body() == conversation.body()
    assert later.undo()
    assert not later.is_changed()


def test_an_exploration_is_rewound(history):
    conversation = ctxfold.Conversation()
    conversation.update(history(turns=0))
    with pytest.raises(ctxfold.RewindError) as error:
        conversation.rewind()
    assert error.value.code == "NO_CHECKPOINT"
    assert conversation.checkpoint("Look around.").objective == "Look around."
    function = {"name": "read", "arguments": "{}"}
    call = {"id": "c", "type": "function", "function": function}
    exploration = [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "It adds up. " * 500},
        {"role": "assistant", "content": "Found it."},
    ]
    conversation.update([*history(turns=0), *exploration])
    assert conversation.rewind("All sums agree.").folded_nodes == 2


def test_bad_input_is_named():
    with pytest.raises(
        TypeError, match="window must be a whole number above 0, not '128k'"
    ):
        ctxfold.http_client(window="128k")
    with pytest.raises(TypeError, match="no option 'windwo'"):
        ctxfold.http_client(windwo=9000)
    with pytest.raises(ValueError, match="fitRatio must be"):
        ctxfold.Conversation(settings={"fit_ratio": 3})
    with pytest.warns(ctxfold.CtxfoldWarning, match="did you mean"):
        ctxfold.Conversation(settings={"fit_ratoi": 0.8})
    with pytest.raises(ctxfold.ConversationError):
        ctxfold.Conversation().fit("no JSON")


def test_the_text_functions_take_any_str():
    log = (
        "".join(f"step {nth} passed \udcff\n" for nth in range(3000))
        + "error: no such table\n"
    )
    short = ctxfold.excerpt(log, tokens=300)
    assert "no such table" in short
    assert ctxfold.estimate(short) <= 300 < ctxfold.estimate(log)
    assert ctxfold.classify("", status=413).overflow


def test_the_command_line_gives_its_exit_code_and_serves(model, history):
    assert subprocess.run([PROGRAM, "nonsense"], capture_output=True).returncode == 2
    command = [
        PROGRAM,
        "serve",
        "--json",
        "--listen",
        "127.0.0.1:0",
        "--upstream",
        model.url,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as proxy:
        try:
            url = json.loads(proxy.stdout.readline())["url"]
            assert post(httpx2.Client(timeout=60), url, history()).status_code == 200
        finally:
            proxy.send_signal(signal.SIGINT)
    assert proxy.returncode == 0
