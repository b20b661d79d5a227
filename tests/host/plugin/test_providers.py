"""Custom routes, which the host serves through pi-ai, on each of its three APIs."""

import json
import re
import uuid
from random import Random

import pytest

from harness import LATEST, Call, Failure, Home, Model, Reply, cli, texts

APIS = ("openai-completions", "anthropic-messages", "openai-responses")
WINDOW = 32_768
MODELS = [
    {"id": "undeclared", "input": ["text", "image"]},
    {"id": "small", "contextWindow": WINDOW},
]
NO_RETRIES = {"id": "llm-retry", "disabled": True}
UNEXPLAINED = Failure(400, "Declined by policy Q7.")
DIGEST = "<ctxfold-digest"
TRIAL_OUTPUT = 16


def running(home, api, plugins):
    patch = [home.custom_route(api, MODELS), NO_RETRIES]
    return home.start(plugins, patch, max_tokens=None)


@pytest.fixture(scope="module", params=APIS)
def hosts(request, tmp_path_factory, entry):
    """In place of one pair for each release, one for each API."""
    with Model() as model:
        home = Home(tmp_path_factory.mktemp("home"), LATEST, model)
        with (
            running(home, request.param, {entry: {}}) as plugged,
            running(home, request.param, {}) as plain,
        ):
            yield plugged, plain


@pytest.fixture
def start(host, strictest):
    """Makes a session on a model of the route. After the test, its log must load without the plugin."""
    sessions = []

    def create(model="undeclared", **agent):
        id = str(uuid.uuid4())
        sessions.append(host.create(id, provider="local", model=model, **agent))
        return sessions[-1]

    yield create
    for session in sessions:
        session.close()
        strictest.read(session.log)


def notes(number, size=16_000):
    return f"Notes, part {number}:\n{texts.prose(Random(number), size)}"


def grow(session, turns):
    """About 3,500 tokens a turn. Gives every request."""
    said = [session.say(notes(number)) for number in range(turns)]
    assert [turn.reason for turn in said if not turn.completed] == []
    return [request for turn in said for request in turn.requests]


def refused(requests):
    return [request for request in requests if request.status != 200]


def above(tokens, failure):
    return lambda request: failure if request.tokens > tokens else None


def test_a_small_window_always_has_room_for_a_whole_reply(server, start):
    server.window, server.refusal = WINDOW, "anthropic"
    session = start("small")
    (session.host.home.cwd / "part.py").write_text(texts.code(Random(0), 9_000))
    server.script = [Reply(calls=[Call("read", {"file_path": "part.py"})])] * 10
    requests = grow(session, 6)
    assert not refused(requests)
    assert DIGEST in requests[-1].text
    assert min(request.reserve for request in requests) >= WINDOW // 9


def starve(plain):
    """A session that the stock host has grown until its replies are cut off."""
    with plain.create(str(uuid.uuid4()), provider="local", model="small") as session:
        assert any(
            session.say(notes(number)).reason["kind"] == "max-tokens"
            for number in range(9)
        )
    return session


def test_the_command_line_sees_and_cures_a_starved_session(host, hosts):
    session = starve(hosts[1])
    status = cli.report("status", session.log, exit=None)
    assert (status["state"], "cut short" in status["unresolved"]) == ("stuck", True)
    assert cli.report("rescue", session.log, "--in-place")["reason"] == "rescued"
    with hosts[1].open(session.id, provider="local", model="small") as rescued:
        assert rescued.say("Go on.").completed


@pytest.mark.parametrize("api", APIS)
def test_without_preflight_a_starved_reply_is_asked_for_again(latest_home, entry, api):
    with (
        running(latest_home, api, {entry: {"preflight": False}}) as host,
        host.create("s", provider="local", model="small") as session,
    ):
        requests = grow(session, 8)
    assert min(request.reserve for request in requests) <= TRIAL_OUTPUT
    assert "D" not in [message.text for message in requests[-1].messages]


def test_a_reply_that_is_merely_too_long_ends_its_turn(server, start):
    server.script = [Reply("It began when", cut_off=True)]
    turn = start("small").say("Tell me everything.")
    assert (turn.reason["kind"], len(turn.requests)) == ("max-tokens", 1)


def test_an_empty_413_is_rescued(server, start):
    server.refuse = above(24_000, Failure(413, "", raw=True))
    requests = grow(start(), 9)
    assert len(refused(requests)) == 1
    assert DIGEST in requests[-1].text


def test_a_429_about_tokens_folds_nothing_and_status_tells_of_it(server, start):
    session = start()
    grow(session, 5)
    server.script = [Failure(429, "token limit exceeded")]
    turn = session.say("Go on.")
    assert (len(turn.requests), turn.reason["error"]["code"]) == (1, "RATE_LIMIT")
    assert "The last turn failed" in session.command("/rescue status")["text"]
    assert notes(1) in session.say("Go on.").requests[-1].text


def test_a_hidden_reserve_is_lowered_and_the_next_session_knows(server, start):
    def refuse(request):
        total = request.tokens + request.reserve
        text = f"The maximum context length is {WINDOW} tokens. You requested a total of {total} tokens."
        return Failure(400, text) if total > WINDOW else None

    server.refuse = refuse
    turns = [start().say("Hello.") for _ in range(2)]
    assert [(turn.completed, turn.refusals) for turn in turns] == [(True, 1), (True, 0)]


def test_silent_truncation_is_noticed(server, start):
    server.usage = lambda request: min(request.tokens, 20_000)
    session = start()
    assert all(request.tokens <= 20_000 for request in grow(session, 10)[-3:])
    assert "silently" in session.command("/rescue status")["text"]


def test_an_unknown_wording_is_cured_by_a_trial_of_the_very_request(server, start):
    server.refuse = above(24_000, UNEXPLAINED)
    requests = grow(start(maxTokens=2048), 9)
    # A guess is tested again, so a later overflow is refused too.
    first, again, *_ = refused(requests)
    assert first.body == again.body
    trial, retry = requests[requests.index(first) + 2 :][:2]
    assert (trial.reserve, retry.reserve) == (TRIAL_OUTPUT, 2048)
    assert DIGEST in trial.text
    assert (trial.messages, trial.body["tools"]) == (
        retry.messages,
        retry.body["tools"],
    )


def test_a_refusal_of_every_request_costs_no_history_and_is_tried_once(server, start):
    session = start(maxTokens=2048)
    grow(session, 6)
    server.refuse = lambda _: UNEXPLAINED
    turns = [session.say("Go on.") for _ in range(2)]
    assert [len(turn.requests) for turn in turns] == [4, 1]
    assert UNEXPLAINED.text in turns[0].reason["error"]["message"]
    server.refuse = lambda _: None
    assert notes(1) in session.say("Go on.").requests[-1].text


def test_a_stated_limit_is_remembered_and_the_chat_says_it(host, server, start):
    server.window, server.refusal = 24_000, "anthropic"
    first, second = start(), start()
    assert [len(refused(grow(it, 7))) for it in (first, second)] == [1, 0]
    [route] = json.loads(host.home.limits.read_text())["routes"]
    assert (route["model"], route["window"]) == ("undeclared", 24_000)
    summary = second.evaluate("""
        const record = agent.session.snapshotEvents().find((it) => it.type === "compaction/summary");
        return record.data.summary[0].text;
    """)
    assert re.match(
        r"\*\*ctxfold folded \d+ older messages into this record because the model's real limit"
        r" is 24,000 tokens, not the 262,144 in its settings; nothing was deleted.\*\*\n",
        summary,
    )


def test_a_stated_limit_does_not_bind_another_key(latest_home, model, entry):
    model.refusal = "anthropic"
    for key, model.window, folds in (("free", 24_000, True), ("paid", 99_000, False)):
        latest_home.key = f"the-{key}-key"
        with (
            running(latest_home, APIS[0], {entry: {}}) as host,
            host.create(key, provider="local", model="undeclared") as session,
        ):
            assert (DIGEST in grow(session, 7)[-1].text) == folds
        assert latest_home.key not in latest_home.limits.read_text()


def test_the_user_gives_a_limit_for_every_session_and_takes_it_back(server, start):
    server.window, server.refusal = 24_000, "chinese"
    first, second = start(), start()
    assert first.command("/rescue limit 24")["kind"] == "error"
    assert "a window of 24,000 (as given)" in first.command("/rescue limit 24K")["text"]
    assert not refused(grow(second, 7))
    second.command("/rescue limit auto")
    assert "262,144 (as declared)" in first.command("/rescue status")["text"]


def test_a_cap_on_images_drops_the_oldest(server, start):
    cap = Failure(400, "At most 4 images may be provided in one request.")
    server.refuse = lambda request: cap if request.images > 4 else None
    session = start()
    turns = [
        session.say(f"Screenshot {n}.", [texts.noise_png(Random(n), 32)])
        for n in range(5)
    ]
    assert [request.images for request in turns[-1].requests] == [5, 3]
    assert turns[-1].completed


def test_one_rejected_image_goes_alone(server, start):
    session = start()
    session.say("A sound one.", [texts.noise_png(Random(0), 32)])
    server.script = [Failure(400, "Could not process image.")]
    turn = session.say("A broken one.", [texts.noise_png(Random(1), 32)])
    assert turn.completed
    shown = [message.text for message in turn.requests[-1].messages if message.images]
    assert ["A sound one." in text for text in shown] == [True]


def test_the_window_setting_holds_with_the_rules_that_return_after_a_fold(
    latest_home, model, entry
):
    model.window, model.refusal = WINDOW, "chinese"
    (latest_home.cwd / ".git").mkdir()
    rules = texts.prose(Random("rules"), 40_000)
    (latest_home.cwd / "AGENTS.md").write_text(rules)
    with (
        running(latest_home, APIS[0], {entry: {"window": WINDOW}}) as host,
        host.create("s", provider="local", model="undeclared") as session,
    ):
        # The rules arrive with this message, and together they are too large.
        requests = session.say(notes(99, 112_000)).requests + grow(session, 6)
    assert not refused(requests)
    assert all(rules[-200:].strip() in request.text for request in requests)
