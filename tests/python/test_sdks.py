"""The real SDKs and frameworks, each with a conversation that is too large."""

import asyncio

import anthropic
import openai
import pytest
from google import genai

import ctxfold

both_ways = pytest.mark.parametrize("stream", [False, True])


def contents(messages):
    roles = {"user": "user", "assistant": "model"}
    return [
        {"role": roles[it["role"]], "parts": [{"text": it["content"]}]}
        for it in messages
    ]


def chat(sdk, messages, stream):
    return sdk.chat.completions.create(model="m", messages=messages, stream=stream)


def responses(sdk, messages, stream):
    return sdk.responses.create(model="m", input=messages, stream=stream)


def claude(sdk, messages, stream):
    return sdk.messages.create(
        model="m", max_tokens=99, messages=messages, stream=stream
    )


def gemini(sdk, messages, stream):
    ask = sdk.models.generate_content_stream if stream else sdk.models.generate_content
    return ask(model="m", contents=contents(messages))


def google(http_client):
    return genai.Client(http_options={"httpx_client": http_client})


def async_google(http_client):
    return genai.Client(http_options={"httpx_async_client": http_client}).aio


@both_ways
@pytest.mark.parametrize(
    ("maker", "ask"),
    [
        (openai.OpenAI, chat),
        (openai.OpenAI, responses),
        (anthropic.Anthropic, claude),
        (google, gemini),
    ],
)
def test_an_overflow_is_answered_and_its_fold_is_remembered(
    model, history, maker, ask, stream
):
    sdk = maker(http_client=ctxfold.http_client())
    for turns in (40, 41):
        reply = ask(sdk, history(turns=turns), stream)
        assert "Done." in repr(list(reply) if stream else reply)
    assert model.verdicts() == [False, True, True]


@both_ways
@pytest.mark.parametrize(
    ("maker", "ask"),
    [
        (openai.AsyncOpenAI, chat),
        (openai.AsyncOpenAI, responses),
        (anthropic.AsyncAnthropic, claude),
        (async_google, gemini),
    ],
)
def test_so_it_is_by_the_async_twin(model, history, maker, ask, stream):
    async def run():
        async with ctxfold.async_http_client() as client:
            sdk = maker(http_client=client)
            reply = await ask(sdk, history(), stream)
            return [it async for it in reply] if stream else reply

    assert "Done." in repr(asyncio.run(run()))
    assert model.verdicts() == [False, True]


def test_langchain(model, history):
    from langchain_openai import ChatOpenAI

    chat = ChatOpenAI(
        model="any",
        http_client=ctxfold.http_client(),
        http_async_client=ctxfold.async_http_client(),
    )
    assert chat.invoke(history()).content == "Done."
    assert asyncio.run(chat.ainvoke(history())).content == "Done."
    assert model.verdicts() == [False, True] * 2


def test_litellm(model, history, monkeypatch):
    # It would fetch its prices at import.
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    import litellm

    client = openai.OpenAI(http_client=ctxfold.http_client())
    reply = litellm.completion(model="openai/any", messages=history(), client=client)
    assert (reply.choices[0].message.content, model.verdicts()) == (
        "Done.",
        [False, True],
    )


def test_a_conversation_takes_the_sdks_errors_and_replies(model, history):
    sdk, conversation, messages = openai.OpenAI(), ctxfold.Conversation(), history()
    conversation.fit({"model": "m", "messages": messages})
    with pytest.raises(openai.BadRequestError) as refusal:
        sdk.chat.completions.create(**conversation.body())
    assert ctxfold.classify(refusal.value).limit == 16_000
    assert conversation.refused(refusal.value).retry
    reply = sdk.chat.completions.create(**conversation.body())
    conversation.accepted(reply.usage.prompt_tokens)
    messages += [reply.choices[0].message, {"role": "user", "content": "Thanks."}]
    assert conversation.fit({"model": "m", "messages": messages}).update.added == 2
