// The real SDKs of Gemini, Ollama and Claude on Vertex AI.
import assert from "node:assert/strict";
import { test } from "node:test";

import { AnthropicVertex } from "@anthropic-ai/vertex-sdk";
import { GoogleGenAI } from "@google/genai";
import { Conversation, createFetch, recallTool } from "ctxfold";
import { Ollama } from "ollama";

import { History, QUESTION, secretOf, SYSTEM, taskOf } from "./history.mjs";
import {
  geminiHistory,
  geminiText,
  ollamaHistory,
  startNativeServer,
} from "./native.mjs";
import { WINDOW } from "./server.mjs";

async function joined(stream, textOf) {
  const texts = await Array.fromAsync(stream, (it) => textOf(it) ?? "");
  return texts.join("");
}

const google = (server, fetch) =>
  new GoogleGenAI({
    vertexai: false,
    apiKey: "unused",
    httpOptions: { baseUrl: server.url, fetch },
  });

/** Each gives `ask`, which sends its history and gives the answer, and `grow`, which adds a turn. */
const CLIENTS = {
  gemini(server, fetch, stream) {
    const { models } = google(server, fetch);
    const contents = geminiHistory();
    const config = { systemInstruction: SYSTEM, maxOutputTokens: 1000 };
    const request = { model: "gemini-2.5-flash", contents, config };
    return {
      ask: async () =>
        stream
          ? joined(await models.generateContentStream(request), (it) => it.text)
          : (await models.generateContent(request)).text,
      grow: () =>
        contents.push(
          geminiText("model", "Done."),
          geminiText("user", "Sure?"),
        ),
    };
  },
  ollama(server, fetch, stream) {
    const client = new Ollama({ host: server.url, fetch });
    const messages = ollamaHistory();
    const options = { num_ctx: WINDOW };
    return {
      async ask() {
        const reply = await client.chat({
          model: "m",
          messages,
          options,
          stream,
        });
        const textOf = (it) => it.message.content;
        return stream ? joined(reply, textOf) : textOf(reply);
      },
      grow: () =>
        messages.push(
          { role: "assistant", content: "Done." },
          { role: "user", content: "Sure?" },
        ),
    };
  },
  vertex(server, fetch, stream) {
    const client = new AnthropicVertex({
      baseURL: `${server.url}/v1`,
      region: "global",
      projectId: "p",
      // Without a client of its own, the SDK would look for this machine's credentials.
      authClient: {
        getRequestHeaders: () =>
          new Headers({ authorization: "Bearer unused" }),
      },
      fetch,
      maxRetries: 0,
    });
    const { body } = new History("messages").work("ada");
    return {
      async ask() {
        const reply = await client.messages.create({ ...body, stream });
        return stream
          ? joined(reply, (event) => event.delta?.text)
          : reply.content[0].text;
      },
      grow: () =>
        body.messages.push(
          { role: "assistant", content: "Done." },
          { role: "user", content: "Sure?" },
        ),
    };
  },
};

async function assertRescuedOnce(server, { ask, grow }, verdicts) {
  assert.equal(await ask(), "Done.");
  assert.deepEqual(server.verdicts(), verdicts);
  const { prompt } = server.requests.at(-1);
  for (const kept of [SYSTEM, taskOf("ada"), QUESTION, "<ctxfold-digest"])
    assert.ok(prompt.includes(kept), kept);

  grow();
  assert.equal(await ask(), "Done.");
  assert.deepEqual(server.verdicts(), ["ok"]);
  assert.ok(server.requests.at(-1).prompt.startsWith(prompt));
}

for (const [api, start] of Object.entries(CLIENTS))
  for (const stream of [false, true])
    test(`${api}, ${stream ? "streamed" : "whole"}: a history that is too long is folded once`, async (t) => {
      const server = await startNativeServer(t);
      // Ollama would truncate in silence, so the request is made to fit its `num_ctx` first.
      const verdicts = api === "ollama" ? ["ok"] : ["overflow", "ok"];
      const client = start(server, createFetch(), stream);
      await assertRescuedOnce(server, client, verdicts);
    });

test("an SDK that is given no fetch is served through the global one", async (t) => {
  const server = await startNativeServer(t);
  t.mock.method(globalThis, "fetch", createFetch({ fetch: globalThis.fetch }));
  const client = CLIENTS.gemini(server, undefined, false);
  await assertRescuedOnce(server, client, ["overflow", "ok"]);
});

test("Gemini's model reads folded text back", async (t) => {
  const server = await startNativeServer(t);
  const { name, execute } = recallTool;
  const functionCall = { name, args: { query: "checksum_ada_3" } };
  const functionResponse = { name, response: { output: execute() } };
  const contents = [
    ...geminiHistory(),
    { role: "model", parts: [{ functionCall, thoughtSignature: "c2ln" }] },
    { role: "user", parts: [{ functionResponse }] },
  ];
  const { models } = google(server, createFetch({ window: WINDOW }));
  const config = { tools: [recallTool.gemini] };
  await models.generateContent({ model: "m", contents, config });
  const answer = JSON.parse(server.requests.at(-1).raw).contents.at(-1);
  assert.ok(JSON.stringify(answer).includes(secretOf("ada", 3)));
});

test("a Conversation fits the contents that Gemini's SDK sends", async (t) => {
  const server = await startNativeServer(t);
  const conversation = new Conversation({ window: WINDOW });
  conversation.fit(geminiHistory());
  const request = { model: "m", contents: conversation.body() };
  await google(server).models.generateContent(request);
  assert.deepEqual([conversation.api(), server.verdicts()], ["gemini", ["ok"]]);
});
