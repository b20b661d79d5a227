// A scripted model on the loopback interface. Like a real server, it refuses what is too large or breaks its API's rules.
import { once } from "node:events";
import { createServer } from "node:http";
import { text as readText } from "node:stream/consumers";

import { REPLIES } from "./replies.mjs";
import { countTokens, faultOf, promptOf, reserveOf } from "./rules.mjs";

export const PATHS = {
  chat: "/v1/chat/completions",
  messages: "/v1/messages",
  responses: "/v1/responses",
};
export const APIS = Object.keys(PATHS);
export const WINDOW = 16_000;

export const WORDINGS = {
  stated: ({ tokens }) =>
    `prompt is too long: ${tokens} tokens > ${WINDOW} maximum`,
  reserve: ({ tokens, reserve }) =>
    `This model's maximum context length is ${WINDOW} tokens. However, you requested ${tokens + reserve} tokens ` +
    `(${tokens} in the messages, ${reserve} in the completion).`,
  unexplained: () => "Upstream said no (E4711).",
};

/**
 * Runs until the test ends. Its fields may be set at any time:
 * `window`, `wording` and `inStream` say which size it refuses and how, `script` holds the coming answers (then "Done."),
 * and `handle(request, response)`, if it returns true, has answered in the model's place.
 */
export async function startServer(test, fields = {}) {
  const model = {
    window: WINDOW,
    wording: "stated",
    inStream: false,
    script: [],
    requests: [],
    ...fields,
  };
  const server = createServer(async (incoming, response) => {
    const request = {
      url: incoming.url,
      headers: incoming.headers,
      raw: await readText(incoming),
    };
    request.closed = once(response, "close");
    model.requests.push(request);
    if (!(await model.handle?.(request, response)))
      answer(model, request, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  test.after(() => {
    server.closeAllConnections();
    server.close();
  });
  model.url = `http://127.0.0.1:${server.address().port}`;
  /** What became of each request since the last call: "ok", "overflow", or the rule that it broke. */
  model.verdicts = () => {
    const fresh = model.requests.slice(model.seen ?? 0);
    model.seen = model.requests.length;
    return fresh.map((request) => request.verdict);
  };
  return model;
}

export function sendJson(response, status, body) {
  response.writeHead(status, { "content-type": "application/json" });
  response.end(JSON.stringify(body));
  return true;
}

export function openStream(response, events) {
  response.writeHead(200, { "content-type": "text/event-stream" });
  for (const event of events) response.write(event);
  return response;
}

function answer(model, request, response) {
  const api = APIS.find((api) => request.url.startsWith(PATHS[api]));
  const body = JSON.parse(request.raw);
  const prompt = promptOf(body);
  const [tokens, reserve] = [countTokens(prompt), reserveOf(body)];
  const isTooLarge =
    tokens + (model.wording === "reserve" ? reserve : 0) > model.window;
  const fault = faultOf(api, body);
  Object.assign(request, {
    body,
    prompt,
    tokens,
    reserve,
    verdict: fault || (isTooLarge ? "overflow" : "ok"),
  });

  if (request.verdict === "ok") {
    const next = model.script.shift() ?? { text: "Done." };
    if (body.stream)
      openStream(response, REPLIES[api].stream(next, tokens)).end();
    else sendJson(response, 200, REPLIES[api].whole(next, tokens));
    return;
  }
  const message = fault || WORDINGS[model.wording](request);
  if (model.inStream && body.stream)
    openStream(response, REPLIES[api].failing(message)).end();
  else
    sendJson(response, 400, {
      type: "error",
      error: { type: "invalid_request_error", message },
    });
}
