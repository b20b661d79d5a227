// The real SDKs, with `fetch` as their only setting of ours.
import assert from "node:assert/strict";
import { test } from "node:test";

import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import Anthropic from "@anthropic-ai/sdk";
import { generateText, jsonSchema, stepCountIs, streamText, tool } from "ai";
import { Conversation, createFetch, recallTool } from "ctxfold";
import OpenAI from "openai";

import {
  History,
  QUESTION,
  secretOf,
  source,
  SYSTEM,
  taskOf,
} from "./history.mjs";
import { sendJson, startServer } from "./server.mjs";

globalThis.AI_SDK_LOG_WARNINGS = false;

const options = (server, fetch) => ({
  apiKey: "unused",
  baseURL: `${server.url}/v1`,
  fetch,
  maxRetries: 0,
});

async function joined(stream, textOf) {
  return (await Array.fromAsync(stream, (event) => textOf(event) ?? "")).join(
    "",
  );
}

/** Each sends a body, and gives the text of the answer. */
const CLIENTS = {
  async chat(options, body) {
    const reply = await new OpenAI(options).chat.completions.create(body);
    return body.stream
      ? joined(reply, (chunk) => chunk.choices[0].delta.content)
      : reply.choices[0].message.content;
  },
  async messages(options, body) {
    const client = new Anthropic({
      ...options,
      baseURL: options.baseURL.replace("/v1", ""),
    });
    const reply = await client.messages.create(body);
    return body.stream
      ? joined(reply, (event) => event.delta?.text)
      : reply.content[0].text;
  },
  async responses(options, body) {
    const reply = await new OpenAI(options).responses.create(body);
    return body.stream
      ? joined(reply, (event) => event.delta)
      : reply.output_text;
  },
};

const PROVIDERS = {
  chat: (options) => createOpenAICompatible({ name: "local", ...options })("m"),
  messages: (options) => createAnthropic(options)("m"),
  responses: (options) => createOpenAI(options).responses("m"),
};

const WAYS = {
  "a whole reply": { stream: false, inStream: false },
  "a stream": { stream: true, inStream: false },
  "an error inside a stream": { stream: true, inStream: true },
};

/** `ask` sends the history, and `grow` adds a turn to it. */
async function assertRescuedOnce(server, ask, grow) {
  assert.equal(await ask(), "Done.");
  assert.deepEqual(server.verdicts(), ["overflow", "ok"]);
  const { prompt } = server.requests.at(-1);
  for (const kept of [SYSTEM, taskOf("ada"), QUESTION])
    assert.ok(prompt.includes(kept), kept);

  grow();
  assert.equal(await ask(), "Done.");
  assert.deepEqual(server.verdicts(), ["ok"]);
  assert.ok(server.requests.at(-1).prompt.startsWith(prompt));
}

/** A long history in the AI SDK's own shape. */
function modelMessages() {
  const turns = Array.from({ length: 40 }, (_, turn) => {
    const call = { toolCallId: `call_${turn}`, toolName: "read" };
    return [
      {
        role: "user",
        content: turn === 0 ? taskOf("ada") : `Go on with part ${turn}.`,
      },
      {
        role: "assistant",
        content: [
          { type: "tool-call", ...call, input: { path: `src/${turn}.py` } },
        ],
      },
      {
        role: "tool",
        content: [
          {
            type: "tool-result",
            ...call,
            output: { type: "text", value: source("ada", turn) },
          },
        ],
      },
      { role: "assistant", content: `Part ${turn} is read.` },
    ];
  });
  return [...turns.flat(), { role: "user", content: QUESTION }];
}

const aiCall = (api, server) => ({
  model: PROVIDERS[api](options(server, createFetch())),
  system: SYSTEM,
  messages: modelMessages(),
  maxOutputTokens: 1000,
  maxRetries: 0,
});

for (const [api, client] of Object.entries(CLIENTS)) {
  for (const [way, { stream, inStream }] of Object.entries(WAYS)) {
    test(`${api}: the maker's SDK is rescued, with ${way}`, async (t) => {
      const server = await startServer(t, { inStream });
      const history = new History(api, { stream }).work();
      const fetch = createFetch();
      await assertRescuedOnce(
        server,
        () => client(options(server, fetch), history.body),
        () => history.next(),
      );
    });

    test(`${api}: the AI SDK is rescued, with ${way}`, async (t) => {
      const server = await startServer(t, { inStream });
      const call = aiCall(api, server);
      await assertRescuedOnce(
        server,
        async () => (stream ? streamText(call) : await generateText(call)).text,
        () =>
          call.messages.push(
            { role: "assistant", content: "Done." },
            { role: "user", content: "Thank you." },
          ),
      );
    });
  }

  test(`${api}: the maker's SDK gets the answer to a trial, also after errors inside a stream`, async (t) => {
    for (const inStream of [false, true]) {
      const server = await startServer(t, { wording: "unexplained", inStream });
      const { body } = new History(api, { stream: true }).work("ada", 20);
      assert.equal(await client(options(server, createFetch()), body), "Done.");
    }
  });

  test(`${api}: a Conversation takes the errors of the maker's SDK`, async (t) => {
    const [server, conversation] = [await startServer(t), new Conversation()];
    const history = new History(api).work();
    async function ask() {
      conversation.fit(history.body);
      for (;;) {
        try {
          const text = await client(options(server), conversation.body());
          conversation.accepted();
          return text;
        } catch (error) {
          if (!conversation.refused(error).retry) throw error;
        }
      }
    }
    await assertRescuedOnce(server, ask, () => history.next());
  });

  test(`${api}: the SDK throws its own error for what is no overflow`, async (t) => {
    const error = {
      type: "error",
      error: {
        type: "rate_limit_error",
        message: "Too many requests a minute.",
      },
    };
    const server = await startServer(t, {
      handle: (_, response) => sendJson(response, 429, error),
    });
    const asked = client(
      options(server, createFetch()),
      new History(api).work().body,
    );
    await assert.rejects(
      asked,
      api === "messages" ? Anthropic.RateLimitError : OpenAI.RateLimitError,
    );
    assert.equal(server.requests.length, 1);
  });

  test(`${api}: an agent of the AI SDK recalls what was folded`, async (t) => {
    const call = {
      id: "call_recall",
      name: recallTool.name,
      input: { query: "checksum_ada_5" },
    };
    const server = await startServer(t, { script: [{ call }] });
    const { name, description, parameters, execute } = recallTool;
    const tools = {
      [name]: tool({
        description,
        inputSchema: jsonSchema(parameters),
        execute,
      }),
    };

    const { text } = await generateText({
      ...aiCall(api, server),
      tools,
      stopWhen: stepCountIs(2),
    });
    assert.equal(text, "Done.");
    assert.deepEqual(server.verdicts(), ["overflow", "ok", "ok"]);
    const hasSecret = server.requests.map(({ prompt }) =>
      prompt.includes(secretOf("ada", 5)),
    );
    assert.deepEqual(hasSecret, [true, false, true]);
  });
}

test("an abort during a retry is the SDK's own error", async (t) => {
  const controller = new AbortController();
  const server = await startServer(t, {
    handle() {
      if (server.requests.length === 2) controller.abort();
      return controller.signal.aborted;
    },
  });
  const client = new OpenAI(options(server, createFetch()));
  const { body } = new History("chat").work();
  await assert.rejects(
    client.chat.completions.create(body, { signal: controller.signal }),
    OpenAI.APIUserAbortError,
  );
  await server.requests[1].closed;
});
