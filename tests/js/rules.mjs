// Each API's rules for a request, as a server would apply them. Nothing here is shared with ctxfold.
import { createHash } from "node:crypto";

const TOKEN = / ?[A-Za-z]{1,7}| ?[0-9]{1,3}| ?[!-/:-@[-`{-~]{1,2}|\s{1,16}|./gs;

export const itemsOf = (body) => body.messages ?? body.input;

/** Every string in a value, but for the names of types and roles. */
export function textOf(value) {
  if (typeof value === "string") return value;
  return Object.entries(value ?? {})
    .filter(([key]) => !["type", "role", "cache_control"].includes(key))
    .map(([, part]) => textOf(part))
    .filter(Boolean)
    .join("\n");
}

export const promptOf = (body) =>
  textOf([body.tools, body.system, body.instructions, itemsOf(body)]);

/** An invented count: short runs of one kind of character. */
export const countTokens = (text) => text.match(TOKEN)?.length ?? 0;

export const reserveOf = (body) =>
  body.max_tokens ?? body.max_completion_tokens ?? body.max_output_tokens ?? 0;

/** A thinking block is valid only behind the very prompt that it was written for. */
export const signatureFor = (body, messages) =>
  createHash("sha256")
    .update(promptOf({ ...body, messages }))
    .digest("hex");

function chatFault({ messages }) {
  let waiting = [];
  for (const message of messages) {
    if (message.role === "tool") {
      if (!waiting.includes(message.tool_call_id))
        return "a tool message answers no call";
      waiting = waiting.filter((id) => id !== message.tool_call_id);
      continue;
    }
    if (waiting.length > 0) break;
    waiting = (message.tool_calls ?? []).map((call) => call.id);
  }
  return waiting.length > 0 && "tool_calls must be followed by tool messages";
}

function messagesFault(body) {
  if (body.messages[0]?.role !== "user")
    return "the first message must be the user's";
  let waiting = [];
  for (const [index, { content }] of body.messages.entries()) {
    const blocks =
      typeof content === "string" ? [{ type: "text", text: content }] : content;
    const ofType = (type) => blocks.filter((block) => block.type === type);
    if (
      blocks.length === 0 ||
      ofType("text").some((block) => !block.text.trim())
    )
      return "text content blocks must be non-empty";

    const leading = blocks
      .slice(0, waiting.length)
      .map((block) => block.tool_use_id);
    if (
      ofType("tool_result").length !== waiting.length ||
      !waiting.every((id) => leading.includes(id))
    )
      return "each tool_use must have its tool_result first in the next message";
    waiting = ofType("tool_use").map((block) => block.id);

    const isVoid = ({ signature }) =>
      signature !== signatureFor(body, body.messages.slice(0, index));
    if (ofType("thinking").some(isVoid))
      return "invalid signature in thinking block";
  }
  return waiting.length > 0 && "a tool_use has no tool_result";
}

function responsesFault({ input }) {
  if (typeof input === "string") return false;
  const waiting = new Set();
  for (const [index, item] of input.entries()) {
    if (item.type === "function_call") waiting.add(item.call_id);
    if (item.type === "function_call_output" && !waiting.delete(item.call_id))
      return "no tool call found for function call output";
    // The tests number a reasoning item and its successor alike.
    if (
      item.type === "reasoning" &&
      input[index + 1]?.id !== item.id.replace("rs_", "fc_")
    )
      return "a reasoning item was provided without its required following item";
    if (item.id?.startsWith("fc_") && input[index - 1]?.type !== "reasoning")
      return "a function call was provided without its required reasoning item";
  }
  return waiting.size > 0 && "no tool output found for function call";
}

/** The rule that a request breaks, if any. */
export const faultOf = (api, body) =>
  ({ chat: chatFault, messages: messagesFault, responses: responsesFault })[
    api
  ](body);
