// Gemini's and Ollama's own APIs, and Claude on Vertex AI, as their servers would answer. Nothing here is shared with ctxfold.
import { QUESTION, source, SYSTEM, taskOf } from "./history.mjs";
import { REPLIES } from "./replies.mjs";
import { countTokens, faultOf, promptOf, textOf } from "./rules.mjs";
import { openStream, sendJson, startServer, WINDOW } from "./server.mjs";

const TURNS = 40;
const turns = (exchange) =>
  Array.from({ length: TURNS }, (_, turn) =>
    exchange({ path: `part${turn}.py` }, source("ada", turn)),
  ).flat();

export const geminiText = (role, text) => ({ role, parts: [{ text }] });

export const geminiHistory = () => [
  geminiText("user", taskOf("ada")),
  ...turns((args, output) => [
    {
      role: "model",
      parts: [
        { functionCall: { name: "read", args }, thoughtSignature: "c2ln" },
      ],
    },
    {
      role: "user",
      parts: [{ functionResponse: { name: "read", response: { output } } }],
    },
  ]),
  geminiText("model", "I have read it all."),
  geminiText("user", QUESTION),
];

export const ollamaHistory = () => [
  { role: "system", content: SYSTEM },
  { role: "user", content: taskOf("ada") },
  ...turns((args, content) => [
    {
      role: "assistant",
      content: "",
      tool_calls: [{ function: { name: "read", arguments: args } }],
    },
    { role: "tool", tool_name: "read", content },
  ]),
  { role: "user", content: QUESTION },
];

function geminiFault({ contents }) {
  const all = (turn, kind) => turn?.parts?.filter((part) => part[kind]) ?? [];
  for (const [index, turn] of contents.entries()) {
    const [before, calls] = [contents[index - 1], all(turn, "functionCall")];
    const responses = all(turn, "functionResponse");
    if (!turn.parts?.length || turn.parts.some((part) => part.type))
      return "contents.parts must hold data";
    if (calls.length > 0 && before?.role !== "user")
      return "a function call turn must come after a user turn or a function response turn";
    if (calls.length > 0 && !calls[0].thoughtSignature)
      return "a function call is missing its thought_signature";
    if (responses.length !== all(before, "functionCall").length)
      return "there must be as many function responses as calls";
    if (responses.length > 0 && responses.length < turn.parts.length)
      return "a function response turn holds nothing else";
    if (
      responses.some((it) => typeof it.functionResponse.response !== "object")
    )
      return "a response must be an object";
  }
}

function gemini(request, response, body) {
  const prompt = textOf([body.tools, body.systemInstruction, body.contents]);
  const tokens = countTokens(prompt);
  const fault = geminiFault(body);
  const verdict = fault ?? (tokens > WINDOW ? "overflow" : "ok");
  Object.assign(request, { prompt, verdict });
  const message =
    fault ??
    `The input token count (${tokens}) exceeds the maximum number of tokens allowed (${WINDOW}).`;
  if (verdict !== "ok")
    return sendJson(response, 400, {
      error: { code: 400, message, status: "INVALID_ARGUMENT" },
    });
  const reply = {
    candidates: [
      { content: geminiText("model", "Done."), finishReason: "STOP" },
    ],
    usageMetadata: { promptTokenCount: tokens },
  };
  return request.url.includes(":streamGenerateContent")
    ? openStream(response, [`data: ${JSON.stringify(reply)}\r\n\r\n`]).end()
    : sendJson(response, 200, reply);
}

function ollamaFault({ messages }) {
  let waiting = 0;
  for (const { role, content, tool_calls } of messages) {
    if (typeof content !== "string") return "cannot unmarshal content";
    if ((role === "tool") !== waiting > 0) return "a result is out of order";
    waiting = role === "tool" ? waiting - 1 : (tool_calls?.length ?? 0);
  }
}

/** It never refuses a size: it reads what fits, and says nothing. */
function ollama(request, response, body) {
  const prompt = promptOf(body);
  const [tokens, window] = [countTokens(prompt), body.options.num_ctx];
  const error = ollamaFault(body);
  const verdict = error ?? (tokens > window ? "truncated" : "ok");
  Object.assign(request, { prompt, verdict });
  if (error) return sendJson(response, 400, { error });
  const said = (content) => ({ message: { role: "assistant", content } });
  const end = { done: true, prompt_eval_count: Math.min(tokens, window) };
  if (body.stream === false)
    return sendJson(response, 200, { ...said("Done."), ...end });
  response.writeHead(200, { "content-type": "application/x-ndjson" });
  for (const line of [said("Do"), said("ne."), { ...said(""), ...end }])
    response.write(`${JSON.stringify({ done: false, ...line })}\n`);
  return response.end();
}

function vertex(request, response, body) {
  const prompt = promptOf(body);
  const tokens = countTokens(prompt);
  const fault =
    body.model || !body.anthropic_version
      ? "the model belongs in the path, and the version in the body"
      : faultOf("messages", body);
  const verdict = fault || (tokens > WINDOW ? "overflow" : "ok");
  Object.assign(request, { prompt, verdict });
  const message =
    fault || `prompt is too long: ${tokens} tokens > ${WINDOW} maximum`;
  if (verdict !== "ok")
    return sendJson(response, 400, {
      type: "error",
      error: { type: "invalid_request_error", message },
    });
  const answer = { text: "Done." };
  return request.url.endsWith(":streamRawPredict")
    ? openStream(response, REPLIES.messages.stream(answer, tokens)).end()
    : sendJson(response, 200, REPLIES.messages.whole(answer, tokens));
}

const ROUTES = [
  [/:(generate|streamGenerate)Content\b/, gemini],
  [/\/api\/chat$/, ollama],
  [/:(raw|streamRaw)Predict$/, vertex],
];

export const startNativeServer = (test) =>
  startServer(test, {
    handle(request, response) {
      const [, serve] = ROUTES.find(([path]) => path.test(request.url));
      return serve(request, response, JSON.parse(request.raw));
    },
  });
