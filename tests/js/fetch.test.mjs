// Rescues through `createFetch`: what is folded, what is remembered, and what stays apart.
import assert from "node:assert/strict";
import process from "node:process";
import { once } from "node:events";
import { test } from "node:test";

import { createFetch, recallTool } from "ctxfold";

import { History, QUESTION, secretOf, source, taskOf } from "./history.mjs";
import { signatureFor } from "./rules.mjs";
import { APIS, PATHS, sendJson, startServer, WINDOW } from "./server.mjs";
import { trapOn } from "./traps.mjs";

const lastPrompt = (server) => server.requests.at(-1).prompt;

/** As a real model does, signs the next thinking over the prompt that it saw, which may be a folded one. */
function signAfter(history, { body }) {
  history.sign = () => signatureFor(body, body.messages);
}

/** Sends the history, and checks what the server made of each request for it. */
async function assertSent(history, fetch, server, verdicts) {
  assert.match(await history.send(fetch, server), /Done\./);
  assert.deepEqual(server.verdicts(), verdicts);
}

for (const api of APIS) {
  test(`${api}: with a window no request is refused, and the callback hears of the fold once`, async (t) => {
    const [server, folds] = [await startServer(t), []];
    const fetch = createFetch({
      window: WINDOW,
      onFold: (outcome) => folds.push(outcome),
    });
    const history = new History(api).work();
    await assertSent(history, fetch, server, ["ok"]);
    await assertSent(history.next(), fetch, server, ["ok"]);
    assert.equal(folds.length, 1);
    assert.ok(
      folds[0].folded.shadowedNodes > 50 && folds[0].after.tokens < WINDOW,
    );
  });

  test(`${api}: a tool loop of several windows meets one refusal, and folds rarely`, async (t) => {
    const server = await startServer(t);
    const [fetch, history] = [
      createFetch(),
      new History(api, { stream: true }).user(taskOf("ada")),
    ];
    for (let turn = 0; turn < 50; turn++) {
      history.call("read", { path: `src/${turn}.py` }, source("ada", turn));
      assert.match(await history.send(fetch, server), /Done\./);
      signAfter(history, server.requests.at(-1));
    }
    assert.deepEqual(
      server.verdicts().filter((verdict) => verdict !== "ok"),
      ["overflow"],
    );
    const prompts = server.requests
      .filter(({ verdict }) => verdict === "ok")
      .map(({ prompt }) => prompt);
    const breaks = prompts
      .slice(1)
      .filter((prompt, nth) => !prompt.startsWith(prompts[nth]));
    assert.ok(breaks.length <= 10, `the prefix changed ${breaks.length} times`);
    assert.ok(prompts.every((prompt) => prompt.includes(taskOf("ada"))));
  });

  test(`${api}: a paste larger than the window is cut, and its question stays`, async (t) => {
    const server = await startServer(t);
    const paste = Array.from({ length: 40 }, (_, turn) =>
      source("ada", turn),
    ).join("\n");
    const [fetch, history] = [
      createFetch(),
      new History(api).user(`${paste}\n\n${QUESTION}`),
    ];
    await assertSent(history, fetch, server, ["overflow", "ok"]);
    assert.ok(lastPrompt(server).includes(QUESTION));
    await assertSent(history.next(), fetch, server, ["ok"]);
  });

  test(`${api}: a reserve that can never fit is lowered, and nothing is folded`, async (t) => {
    const server = await startServer(t, { wording: "reserve" });
    const reserve = {
      [api === "responses" ? "max_output_tokens" : "max_tokens"]: 4 * WINDOW,
    };
    const [fetch, history] = [
      createFetch(),
      new History(api, reserve).work("ada", 2),
    ];
    await assertSent(history, fetch, server, ["overflow", "ok"]);
    assert.equal(lastPrompt(server), server.requests[0].prompt);
    await assertSent(history.next(), fetch, server, ["ok"]);
  });

  test(`${api}: an unexplained refusal is settled by a trial`, async (t) => {
    const [server, folds] = [
      await startServer(t, { wording: "unexplained" }),
      [],
    ];
    const fetch = createFetch({ onFold: (outcome) => folds.push(outcome) });
    const history = new History(api).work("ada", 20);
    assert.match(await history.send(fetch, server), /Done\./);
    assert.equal(server.requests[1].raw, server.requests[0].raw);
    assert.ok(server.verdicts().length <= 4);
    assert.equal(folds.length, 1);
    await assertSent(history.next(), fetch, server, ["ok"]);
  });

  test(`${api}: conversations that share a client and a beginning never see each other's text`, async (t) => {
    const [server, fetch] = [await startServer(t), createFetch()];
    const people = ["ada", "bob", "eve"];
    const histories = people.map((who) =>
      new History(api, { tools: [recallTool[api]] })
        .work("all", 20)
        .assistant("Done.")
        .work(who, 20),
    );
    const sendAll = () =>
      Promise.all(
        histories.map((history, nth) =>
          history.send(fetch, server, { headers: { "x-who": people[nth] } }),
        ),
      );
    const lastOf = (who) =>
      server.requests.findLast(({ headers }) => headers["x-who"] === who);
    await sendAll();
    server.verdicts();

    for (const [nth, history] of histories.entries()) {
      signAfter(history, lastOf(people[nth]));
      history.call(
        recallTool.name,
        { query: "checksum_ada_3" },
        recallTool.execute(),
      );
    }
    await sendAll();
    assert.deepEqual(server.verdicts(), ["ok", "ok", "ok"]);
    for (const { headers, prompt } of server.requests) {
      for (const other of people.filter((who) => who !== headers["x-who"]))
        for (const text of [taskOf(other), `src/${other}_`, secretOf(other, 3)])
          assert.ok(!prompt.includes(text), text);
    }
    assert.ok(lastOf("ada").prompt.includes(secretOf("ada", 3)));
  });
}

test("a refusal that no trial cures is the caller's, and leaves no fold behind", async (t) => {
  const refusal = (nth) => ({
    error: { message: "Upstream said no (E4711)." },
    nth,
  });
  const server = await startServer(t, {
    handle: (_, response) =>
      sendJson(response, 400, refusal(server.requests.length)),
  });
  const onFold = t.mock.fn();
  const [fetch, history] = [
    createFetch({ onFold }),
    new History("chat").work("ada", 10),
  ];
  const response = await history.post(fetch, server);
  assert.deepEqual([response.status, await response.json()], [400, refusal(1)]);
  assert.ok(server.requests.length <= 4);

  server.handle = undefined;
  await history.send(fetch, server);
  assert.equal(server.requests.at(-1).raw, JSON.stringify(history.body));
  assert.equal(onFold.mock.callCount(), 0);
});

test("a retry that meets a rate limit gives that, and the caller's own retry has the fold", async (t) => {
  const error = { message: "Too many requests a minute." };
  const server = await startServer(t, {
    handle: (_, response) =>
      server.requests.length === 2 && sendJson(response, 429, { error }),
  });
  const [fetch, history] = [createFetch(), new History("chat").work()];
  assert.equal((await history.post(fetch, server)).status, 429);
  await assertSent(history, fetch, server, ["overflow", undefined, "ok"]);
});

test("an overflow in a whole reply of status 200 is rescued", async (t) => {
  const error = {
    message: `prompt is too long: 48000 tokens > ${WINDOW} maximum`,
  };
  const server = await startServer(t, {
    handle: (_, response) =>
      server.requests.length === 1 && sendJson(response, 200, { error }),
  });
  await assertSent(new History("chat").work(), createFetch(), server, [
    undefined,
    "ok",
  ]);
});

test("a digest mentions recall only if the request offers the tool", async (t) => {
  const server = await startServer(t);
  for (const tools of [undefined, [recallTool.chat]]) {
    await new History("chat", { tools }).work().send(createFetch(), server);
    const sent = JSON.stringify(server.requests.at(-1).body.messages);
    assert.equal(sent.includes(recallTool.name), tools !== undefined);
  }
});

test("a history that was edited inside its fold is folded anew", async (t) => {
  const [server, fetch, history] = [
    await startServer(t),
    createFetch(),
    new History("chat").work(),
  ];
  await history.send(fetch, server);
  history.items.find(
    ({ content }) => content === "Go on with part 30.",
  ).content = "Leave the prices alone.";
  assert.match(await history.send(fetch, server), /Done\./);
  assert.ok(lastPrompt(server).includes("Leave the prices alone."));
  assert.ok(!lastPrompt(server).includes("Go on with part 30."));
});

test("a cache mark that moves does not hide a conversation", async (t) => {
  const [server, fetch, history] = [
    await startServer(t),
    createFetch(),
    new History("messages").work(),
  ];
  const mark = (message) =>
    (message.content = [
      {
        type: "text",
        text: message.content,
        cache_control: { type: "ephemeral" },
      },
    ]);
  const marked = history.items.at(-1);
  mark(marked);
  await assertSent(history, fetch, server, ["overflow", "ok"]);
  const before = lastPrompt(server);

  marked.content = QUESTION;
  mark(history.next().items.at(-1));
  await assertSent(history, fetch, server, ["ok"]);
  assert.ok(lastPrompt(server).startsWith(before));
});

test("past its memory, the least recently used conversation is forgotten, and folded again when it returns", async (t) => {
  const server = await startServer(t);
  for (const [maxBytes, foldsOnReturn] of [
    [1 << 20, 1],
    [1 << 26, 0],
  ]) {
    const onFold = t.mock.fn();
    const fetch = createFetch({ window: WINDOW, maxBytes, onFold });
    const histories = Array.from({ length: 10 }, (_, nth) =>
      new History("chat").work(`user${nth}`),
    );
    for (const history of histories) await history.send(fetch, server);
    for (const nth of [9, 0]) await histories[nth].next().send(fetch, server);
    assert.equal(onFold.mock.callCount(), 10 + foldsOnReturn);
    assert.deepEqual(server.verdicts(), Array(12).fill("ok"));
  }
});

test("a limit is learned for one model at one address", async (t) => {
  const [server, other, fetch] = [
    await startServer(t),
    await startServer(t),
    createFetch(),
  ];
  await assertSent(new History("chat").work("ada"), fetch, server, [
    "overflow",
    "ok",
  ]);
  await assertSent(new History("chat").work("bob"), fetch, server, ["ok"]);
  await assertSent(
    new History("chat", { model: "larger" }).work("eve"),
    fetch,
    server,
    ["overflow", "ok"],
  );
  await assertSent(new History("chat").work("joe"), fetch, other, [
    "overflow",
    "ok",
  ]);
});

test("a window holds for its own model, and a fold may be asked for below it", async (t) => {
  const server = await startServer(t);
  for (const [options, isFolded] of [
    [{ windows: { small: 6000 } }, true],
    [{ windows: { other: 6000 } }, false],
    [{ window: WINDOW, foldAt: 6000 }, true],
  ]) {
    const history = new History("chat", { model: "small" }).work("ada", 8);
    const { headers } = await history.post(createFetch(options), server);
    assert.equal(headers.has("ctxfold-sent-tokens"), isFolded);
    assert.deepEqual(server.verdicts(), ["ok"]);
  }
});

test("a limit binds only the credential that met it", async (t) => {
  const [server, fetch] = [await startServer(t), createFetch()];
  const askers = [
    ["", { authorization: "Bearer one" }],
    ["", { authorization: "Bearer two" }],
    ["", { "x-api-key": "one" }],
    ["", { "api-key": "one" }],
    ["", { "x-goog-api-key": "one" }],
    ["?key=one", {}],
    ["?key=two", {}],
  ];
  for (const [who, verdicts] of [
    ["ada", ["overflow", "ok"]],
    ["bob", ["ok"]],
  ]) {
    const body = JSON.stringify(new History("chat").work(who).body);
    for (const [query, headers] of askers) {
      const address = server.url + PATHS.chat + query;
      await (await fetch(address, { method: "POST", headers, body })).text();
      assert.deepEqual(server.verdicts(), verdicts);
    }
  }
});

test("a reply's headers tell whether its request was changed, also where a fold is reused", async (t) => {
  const [server, fetch] = [await startServer(t), createFetch()];
  const short = await new History("chat").user("Hello.").post(fetch, server);
  assert.equal(short.headers.get("ctxfold-sent-bytes"), null);
  const history = new History("chat").work();
  for (let turn = 0; turn < 2; turn++) {
    const { headers } = await history.next().post(fetch, server);
    assert.deepEqual(
      ["original", "sent"].map((it) => headers.get(`ctxfold-${it}-bytes`)),
      [JSON.stringify(history.body), server.requests.at(-1).raw].map((body) =>
        String(new Blob([body]).size),
      ),
    );
  }
});

test("when the engine fails, the caller gets the server's own answer, and the next request is served", async (t) => {
  const [server, fetch] = [await startServer(t), createFetch()];
  trapOn(t, "poison");
  const warned = once(process, "warning");
  const response = await new History("chat").work("poison").post(fetch, server);
  assert.match((await response.json()).error.message, /prompt is too long/);
  assert.match((await warned)[0].message, /stood aside/);
  assert.deepEqual(server.verdicts(), ["overflow"]);
  await assertSent(new History("chat").work(), fetch, server, [
    "overflow",
    "ok",
  ]);
});

test("no credential reaches the engine", async (t) => {
  const server = await startServer(t);
  trapOn(t, "hush");
  const response = await createFetch()(`${server.url}${PATHS.chat}?key=hush`, {
    method: "POST",
    headers: { authorization: "Bearer hush", "x-api-key": "hush" },
    body: JSON.stringify(new History("chat").work().body),
  });
  assert.match(await response.text(), /Done\./);
  assert.deepEqual(server.verdicts(), ["overflow", "ok"]);
});

test("a callback that throws does not fail the request", async (t) => {
  const warned = once(process, "warning");
  const fetch = createFetch({ onFold: () => assert.fail("in the callback") });
  await assertSent(new History("chat").work(), fetch, await startServer(t), [
    "overflow",
    "ok",
  ]);
  assert.equal((await warned)[0].message, "in the callback");
});

test("settings apply, and a bad one is named at once", async (t) => {
  const server = await startServer(t);
  for (const settings of [{ enabled: false }, { mode: "diagnose" }]) {
    await new History("chat").work().send(createFetch({ settings }), server);
    assert.deepEqual(server.verdicts(), ["overflow"]);
  }
  assert.throws(
    () => createFetch({ window: "128k" }),
    /window must be a whole number above 0, not "128k"/,
  );
  assert.throws(
    () => createFetch({ settings: { fitRatio: 3 } }),
    /fitRatio must be a number from/,
  );
  const warned = once(process, "warning");
  createFetch({ settings: { fitRatoi: 0.8 } });
  assert.match((await warned)[0].message, /did you mean "fitRatio"/);
  const again = once(process, "warning");
  createFetch({ windw: 3 });
  assert.match((await again)[0].message, /"windw" is no option/);
});

test("an overflow that no fold can answer is explained", async (t) => {
  const warned = once(process, "warning");
  const message = "prompt is too long: 48000 tokens > 16000 maximum";
  const fetch = createFetch({
    fetch: () => Response.json({ error: { message } }, { status: 400 }),
  });
  const messages = [{ role: "oracle", content: t.name }];
  const init = { method: "POST", body: JSON.stringify({ messages }) };
  const response = await fetch("http://127.0.0.1/v1/chat/completions", init);
  assert.equal(response.status, 400);
  assert.match((await warned)[0].message, /its role "oracle"/);
});
