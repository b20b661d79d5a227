// `Conversation` and the text functions, for callers who do their own sending.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { classify, Conversation, estimate, excerpt } from "ctxfold";

import { History, secretOf, source, taskOf } from "./history.mjs";
import { countTokens, faultOf, promptOf } from "./rules.mjs";
import { APIS, WINDOW } from "./server.mjs";

const OVERFLOW = {
  message: `prompt is too long: 48000 tokens > ${WINDOW} maximum`,
  status: 400,
};

for (const api of APIS) {
  test(`${api}: a refusal is cured, the fold is saved and loaded, and its text is recalled`, () => {
    const [conversation, history] = [
      new Conversation(),
      new History(api).work(),
    ];
    assert.equal(conversation.fit(history.body).outcome, null);
    assert.deepEqual(
      [conversation.api(), conversation.isChanged()],
      [api, false],
    );
    assert.equal(conversation.refused(OVERFLOW).retry, true);
    const prompt = promptOf(conversation.body());
    assert.equal(faultOf(api, conversation.body()), false);
    assert.ok(countTokens(prompt) < WINDOW && prompt.includes(taskOf("ada")));
    conversation.accepted(countTokens(prompt));

    const restarted = new Conversation();
    restarted.load(conversation.save());
    assert.equal(restarted.fit(history.next().body).update.added, 2);
    assert.ok(promptOf(restarted.body()).startsWith(prompt));
    assert.ok(
      restarted
        .recall({ query: "checksum_ada_5" })
        .text.includes(secretOf("ada", 5)),
    );

    assert.equal(restarted.undo(), true);
    assert.equal(restarted.json(), JSON.stringify(history.body));
  });
}

test("a bare array is fitted to a window, around a kept message and with a note", () => {
  const [conversation, { items }] = [
    new Conversation({ window: WINDOW }),
    new History("chat").work(),
  ];
  conversation.update(items);
  assert.equal(conversation.status().fits, false);
  const { seq } = conversation
    .show()
    .messages.find(({ text }) => text.includes(secretOf("ada", 7)));
  assert.ok(
    conversation.keep(seq).ok && conversation.note("Prices are in cents.").ok,
  );

  assert.equal(conversation.rescue().ok, true);
  const prompt = promptOf({ messages: conversation.body() });
  assert.ok(
    prompt.includes(source("ada", 7)) &&
      prompt.includes("Prices are in cents."),
  );
  assert.equal(conversation.status().fits, true);
});

test("an exploration is rewound into the caller's report", () => {
  const [conversation, history] = [
    new Conversation(),
    new History("chat").user(taskOf("ada")),
  ];
  conversation.update(history.body);
  assert.throws(() => conversation.rewind(), {
    name: "RewindError",
    code: "NO_CHECKPOINT",
  });

  conversation.checkpoint("Find the checksum.");
  for (const turn of [1, 2, 3])
    history.call("read", { path: `src/${turn}.py` }, source("ada", turn));
  conversation.update(history.assistant("Found it.").body);
  assert.equal(conversation.rewind("It is in part 2.").foldedNodes, 6);
  assert.ok(
    conversation.json().includes("It is in part 2.") &&
      !conversation.json().includes(secretOf("ada", 1)),
  );
});

test("what cannot be read is an error, and the conversation goes on", () => {
  const conversation = new Conversation();
  assert.throws(() => conversation.fit(), /expected a request body/);
  assert.throws(() => conversation.fit("[{"), /JSON/);
  assert.throws(() => conversation.load("{}"), /state/);
  assert.throws(() => new Conversation({ api: "telegraph" }), /chat/);
  assert.equal(
    conversation.fit([{ role: "user", content: "Hello." }]).update.added,
    1,
  );
});

test("the text functions", () => {
  const log = `${"compiled a module\n".repeat(2000)}error: voucher_id is undefined\n${"linked a module\n".repeat(2000)}`;
  const short = excerpt(log, { tokens: 300 });
  assert.ok(
    short.includes("voucher_id is undefined") &&
      estimate(short) <= 300 &&
      estimate(log) > 10_000,
  );
  assert.deepEqual(
    [estimate(""), excerpt("Fits.", { tokens: 100 })],
    [0, "Fits."],
  );
  assert.throws(() => excerpt(log, { tokens: -1 }), /tokens must be/);

  const { overflow, limit } = classify(
    Object.assign(new Error(OVERFLOW.message), { statusCode: 400 }),
  );
  assert.deepEqual(
    [overflow, limit, classify("Incorrect API key.").overflow],
    [true, WINDOW, false],
  );
});

test("the package needs nothing, and runs nothing when it is installed", () => {
  const manifest = JSON.parse(
    readFileSync(new URL(import.meta.resolve("ctxfold/package.json"))),
  );
  assert.deepEqual(
    Object.keys(manifest).filter((key) => /scripts|dependencies/i.test(key)),
    [],
  );
});
