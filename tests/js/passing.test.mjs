// What `createFetch` must leave alone, and how it treats streams, signals and addresses.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { test } from "node:test";
import { setImmediate } from "node:timers/promises";

import { createFetch } from "ctxfold";

import { History } from "./history.mjs";
import { REPLIES } from "./replies.mjs";
import { APIS, openStream, PATHS, sendJson, startServer } from "./server.mjs";

const URL_OF = (api) => `http://127.0.0.1${PATHS[api]}`;
const OVERFLOW = {
  error: { message: "prompt is too long: 48000 tokens > 16000 maximum" },
};
const long = (api, fields) =>
  JSON.stringify(new History(api, fields).work().body);
const post = (body, headers) => ({ method: "POST", body, headers });

const UNTOUCHED = {
  "another path": [
    "http://127.0.0.1/v1/messages/count_tokens",
    post(long("messages")),
  ],
  "another method": [URL_OF("chat"), { method: "PUT", body: long("chat") }],
  "no options": [URL_OF("chat"), undefined],
  "a relative address": [PATHS.chat, post(long("chat"))],
  "a body that is no JSON": [URL_OF("chat"), post("model=m")],
  "JSON of another kind": [
    URL_OF("messages"),
    post('{"role":"user","content":"Hello."}'),
  ],
  "bytes that are no text": [URL_OF("chat"), post(Buffer.from([0xff, 0xfe]))],
  "a form": [URL_OF("chat"), post(new FormData())],
  "a streamed body": [URL_OF("chat"), post(new Blob([long("chat")]).stream())],
  "a signed body": [
    URL_OF("messages"),
    post(long("messages"), { authorization: "AWS4-HMAC-SHA256 Signature=0" }),
  ],
  "a stored response": [
    URL_OF("responses"),
    post(long("responses", { previous_response_id: "resp_1" })),
  ],
  "a stored conversation": [
    URL_OF("responses"),
    post(long("responses", { conversation: "conv_1" })),
  ],
};

for (const [name, [resource, init]] of Object.entries(UNTOUCHED)) {
  test(`${name} passes through`, async (t) => {
    const refusal = Response.json(OVERFLOW, { status: 400 });
    const fetch = t.mock.fn(async () => refusal);
    assert.equal(
      await createFetch({ fetch, window: 16_000 })(resource, init),
      refusal,
    );
    assert.equal(fetch.mock.callCount(), 1);
    assert.equal(fetch.mock.calls[0].arguments[0], resource);
    assert.equal(fetch.mock.calls[0].arguments[1], init);
  });
}

test("an error inside a reply gets no trial if the server blames itself", async (t) => {
  const body = { error: { type: "server_error", message: "Declined (E7)." } };
  const fetch = t.mock.fn(async () => Response.json(body));
  const reply = await createFetch({ fetch })(
    URL_OF("chat"),
    post(long("chat")),
  );
  assert.deepEqual([await reply.json(), fetch.mock.callCount()], [body, 1]);
});

test("a request that fits arrives byte for byte, and its reply keeps what the server gave it", async (t) => {
  const server = await startServer(t);
  const body = ` {"messages" : [{"role":"user","content":"caf\\u00e9"}], "model":"m", "seed":1.0e3}\n`;
  const response = await createFetch()(server.url + PATHS.chat, post(body));
  assert.equal(server.requests[0].raw, body);
  assert.deepEqual(
    [
      response.url,
      response.status,
      response.statusText,
      response.headers.get("content-type"),
    ],
    [server.url + PATHS.chat, 200, "OK", "application/json"],
  );
  assert.equal((await response.json()).choices[0].message.content, "Done.");
});

for (const [status, message] of [
  [401, "Incorrect API key provided."],
  [429, "Rate limit reached: 30000 tokens per minute."],
  [400, "Your credit balance is too low."],
  [500, "The server had an error."],
]) {
  test(`${status} "${message}" is the caller's after one request`, async (t) => {
    const server = await startServer(t, {
      handle: (_, response) =>
        sendJson(response, status, { error: { message } }),
    });
    const response = await new History("chat")
      .work()
      .post(createFetch(), server);
    assert.deepEqual(
      [response.status, await response.json()],
      [status, { error: { message } }],
    );
    assert.equal(server.requests.length, 1);
  });
}

const FORMS = {
  "a Request": (url, init) => [new Request(url, init)],
  "a URL and bytes": (url, init) => [
    new URL(url),
    { ...init, body: Buffer.from(init.body) },
  ],
  "a Blob": (url, init) => [url, { ...init, body: new Blob([init.body]) }],
};

for (const [name, form] of Object.entries(FORMS)) {
  test(`${name}: the retry has the caller's address and headers, and its own length and idempotency key`, async (t) => {
    const server = await startServer(t);
    const body = long("chat");
    const headers = {
      authorization: "Bearer key",
      "content-length": Buffer.byteLength(body),
      "idempotency-key": "one",
    };
    const response = await createFetch()(
      ...form(`${server.url}${PATHS.chat}?api-version=1`, post(body, headers)),
    );
    assert.equal(response.status, 200);

    const [first, retry] = server.requests;
    assert.deepEqual(
      [first.raw, first.headers["idempotency-key"]],
      [body, "one"],
    );
    assert.deepEqual(
      [retry.url, retry.headers.authorization],
      [first.url, "Bearer key"],
    );
    assert.notEqual(retry.headers["idempotency-key"], "one");
  });
}

/** A model that streams its first output, and the rest only when told. */
async function slowModel(t, api) {
  const events = REPLIES[api].stream({ text: "Done." }, 20);
  const shown = events.findIndex((event) => event.includes("Done.")) + 1;
  const server = await startServer(t, {
    handle(_, response) {
      server.finish = () => response.end(events.slice(shown).join(""));
      return openStream(response, events.slice(0, shown));
    },
  });
  return {
    server,
    events,
    history: new History(api, { stream: true }).user("Hello."),
  };
}

for (const api of APIS) {
  test(`${api}: output reaches the caller while the stream is open, and no byte is lost`, async (t) => {
    const { server, events, history } = await slowModel(t, api);
    let text = "";
    for await (const chunk of (await history.post(createFetch(), server))
      .body) {
      const hadOutput = text.includes("Done.");
      text += Buffer.from(chunk);
      if (!hadOutput && text.includes("Done.")) server.finish();
    }
    assert.equal(text, events.join(""));
  });

  test(`${api}: an error inside a stream is found with any line ending, and wherever the chunks end`, async () => {
    for (const ending of ["\n", "\r\n", "\r"]) {
      const streams = [
        REPLIES[api].failing(
          "输入过长: prompt is too long: 48000 tokens > 16000 maximum",
        ),
        REPLIES[api].stream({ text: "Done." }, 9000),
      ];
      async function fetch() {
        const bytes = Buffer.from(
          streams.shift().join("").replaceAll("\n", ending),
        );
        return new Response(
          ReadableStream.from([...bytes].map((byte) => Uint8Array.of(byte))),
        );
      }
      const response = await createFetch({ fetch })(
        URL_OF(api),
        post(long(api, { stream: true })),
      );
      assert.match(await response.text(), /Done\./);
    }
  });
}

test("an error after the first output is the caller's", async (t) => {
  const events = [
    ...REPLIES.chat.stream({ text: "Do" }, 20).slice(0, 2),
    `data: ${JSON.stringify(OVERFLOW)}\n\n`,
  ];
  const server = await startServer(t, {
    handle: (_, response) => openStream(response, events).end(),
  });
  assert.equal(
    await new History("chat", { stream: true })
      .work()
      .send(createFetch(), server),
    events.join(""),
  );
  assert.equal(server.requests.length, 1);
});

test("a stream that only keeps the line open is handed over in the end", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  const line = new TransformStream();
  const writer = line.writable.getWriter();
  const fetch = async () => new Response(line.readable);
  const pending = createFetch({ fetch })(URL_OF("chat"), post(long("chat")));
  await writer.write(Buffer.from(": waiting\n\n"));
  await setImmediate();
  t.mock.timers.tick(30_000);
  const response = await pending;
  writer.write(Buffer.from("data: [DONE]\n\n"));
  writer.close();
  assert.equal(await response.text(), ": waiting\n\ndata: [DONE]\n\n");
});

test("cancelling the body, or aborting, closes the connection", async (t) => {
  const { server, history } = await slowModel(t, "chat");
  await (await history.post(createFetch(), server)).body.cancel();
  await server.requests[0].closed;

  const controller = new AbortController();
  const response = await history.post(createFetch(), server, {
    signal: controller.signal,
  });
  controller.abort();
  await assert.rejects(response.text(), { name: "AbortError" });
  await server.requests[1].closed;
});

test("an abort while the first events are held back rejects with its reason, and sends nothing more", async (t) => {
  const [controller, reason] = [
    new AbortController(),
    new Error("the user left"),
  ];
  const server = await startServer(t, {
    handle: (_, response) => openStream(response, [": waiting\n\n"]),
  });
  async function fetchThenAbort(...request) {
    const response = await fetch(...request);
    setTimeout(() => controller.abort(reason));
    return response;
  }
  const asked = new History("chat")
    .work()
    .post(createFetch({ fetch: fetchThenAbort }), server, {
      signal: controller.signal,
    });
  await assert.rejects(asked, reason);
  assert.equal(server.requests.length, 1);
});

test("a connection that breaks is the caller's error", async (t) => {
  const server = await startServer(t, {
    handle(_, response) {
      openStream(response, []).write(": waiting\n\n", () => response.destroy());
      return true;
    },
  });
  await assert.rejects(
    new History("chat").work().send(createFetch(), server),
    TypeError,
  );
  assert.equal(server.requests.length, 1);
});
