// The reserve in the payloads of pi's other providers, and limits under a virtual model.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { makeHome } from "./agent.mjs";
import { withReserve } from "./node_modules/pi-ctxfold/lib/reserve.js";
import { REPLIES } from "./replies.mjs";
import {
  openStream,
  sendJson,
  startServer,
  WINDOW,
  WORDINGS,
} from "./server.mjs";

const HUGE = 64_000;

/** A home whose provider speaks `api`, with these models. Each reserves more than the window. */
async function homeWith(t, server, api, ids, settings = {}) {
  const home = await makeHome(t, server, { settings });
  const file = ".pi/agent/models.json";
  const { providers } = JSON.parse(readFileSync(home.file(file), "utf8"));
  const models = ids.map((id) => ({
    id,
    contextWindow: 1_000_000,
    maxTokens: HUGE,
  }));
  const local = { ...providers.local, api, models };
  home.write(file, JSON.stringify({ providers: { local } }));
  return home;
}

/** It counts the reserve, but for the model `large`. Gives the model and the reserve of each request. */
async function startCountingServer(t) {
  const asked = [];
  const server = await startServer(t, {
    handle(request, response) {
      const body = JSON.parse(request.raw);
      const reserve =
        body.generationConfig?.maxOutputTokens ??
        body.max_tokens ??
        body.max_completion_tokens;
      asked.push([body.model ?? "m", reserve]);
      const message = WORDINGS.reserve({ tokens: 2000, reserve });
      if (reserve > WINDOW && body.model !== "large")
        return sendJson(response, 400, { error: { code: 400, message } });
      const content = { role: "model", parts: [{ text: "Done." }] };
      const candidates = [{ content, finishReason: "STOP" }];
      const events = body.contents
        ? [`data: ${JSON.stringify({ candidates })}\n\n`]
        : REPLIES.chat.stream({ text: "Done." }, 2000);
      return openStream(response, events).end();
    },
  });
  return { server, asked };
}

const lowered = (asked) =>
  asked.splice(0).map(([model, reserve]) => [model, reserve < WINDOW]);

for (const api of ["mistral-conversations", "google-generative-ai"])
  test(`${api}: a reserve above the window is lowered`, async (t) => {
    const { server, asked } = await startCountingServer(t);
    await (await homeWith(t, server, api, ["m"])).start().say("Hello.");
    assert.deepEqual(lowered(asked), [
      ["m", false],
      ["m", true],
    ]);
  });

test("Bedrock's payload gets a lower reserve, above its thinking budget", () => {
  const payload = (maxTokens, budget_tokens) => ({
    inferenceConfig: { maxTokens, temperature: 1 },
    additionalModelRequestFields: {
      thinking: { type: "enabled", budget_tokens },
    },
  });
  assert.deepEqual(
    withReserve(payload(HUGE, 16_384), 4000),
    payload(4000, 2000),
  );
});

test("under a virtual model, a limit belongs to the model that answered", async (t) => {
  const { server, asked } = await startCountingServer(t);
  const home = await homeWith(t, server, "openai-completions", ["m", "large"], {
    extensions: ["./router.js"],
  });
  home.write(
    ".pi/agent/router.js",
    `export default (pi) => pi.registerVirtualModel({
      provider: "router", id: "auto", name: "Auto",
      route({ messages }, ctx) {
        const asked = JSON.stringify(messages.findLast((it) => it.role === "user"));
        return { model: ctx.modelRegistry.find("local", asked.includes("hard") ? "large" : "m"), thinkingLevel: "off" };
      },
    });`,
  );
  const agent = home.start();
  await agent.order({ type: "set_model", provider: "router", modelId: "auto" });
  for (const words of ["An easy one.", "A hard one.", "Easy again."])
    await agent.say(words);
  assert.deepEqual(lowered(asked), [
    ["m", false],
    ["m", true],
    ["large", false],
    ["m", true],
  ]);
});
