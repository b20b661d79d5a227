// What a reply's JSON says about the request: a whole body, or one event of a stream, in any of the three APIs.
import type { Failure } from "./binding/protocol.js";

/** A line that is longer holds a picture or a whole answer, and is not kept while its end is awaited. */
const LONGEST_LINE = 4 << 20;

interface Usage {
  prompt_tokens?: unknown;
  input_tokens?: unknown;
  cache_creation_input_tokens?: unknown;
  cache_read_input_tokens?: unknown;
}

interface Choice {
  delta?: Record<string, unknown> | null;
  finish_reason?: unknown;
  error?: unknown;
}

export interface Payload {
  type?: unknown;
  object?: unknown;
  error?: unknown;
  usage?: Usage | null;
  choices?: (Choice | null)[] | null;
  message?: Payload | null;
  response?: Payload | null;
}

/** Events that a server may send before it has looked at the request's size. */
const OPENINGS = new Set<unknown>([
  "response.created",
  "response.in_progress",
  "response.queued",
  "ping",
  "keepalive",
]);

/** Anything that is no JSON object counts as an empty one. */
export function parsePayload(text: string): Payload {
  try {
    const value: unknown = JSON.parse(text);
    return typeof value === "object" && value !== null ? value : {};
  } catch {
    return {};
  }
}

/**
 * The error that a payload reports, if any. A failed response also repeats the request's instructions and tools,
 * whose words must not be read as the server's.
 */
export function errorIn(payload: Payload): Failure | undefined {
  const error =
    payload.response?.error ?? payload.error ?? payload.choices?.[0]?.error;
  if (error) return failureOf(JSON.stringify({ error }), error);
  return payload.type === "error" || payload.object === "error"
    ? failureOf(JSON.stringify(payload), payload)
    : undefined;
}

/** An error inside a reply that began with 200 has no status, so its type must say whose fault it is. */
export function failureOf(
  message: string,
  { type, code }: { type?: unknown; code?: unknown } = {},
): Failure {
  const name = [type, code].find(
    (it): it is string => typeof it === "string" && it !== "error",
  );
  return { message, code: name ?? "UNTYPED", status: null };
}

/** Whether an error may still follow that means the request was never taken. */
export function isOpening(payload: Payload): boolean {
  // A gateway makes up this event at once, with no count. The model's own has one.
  if (payload.type === "message_start")
    return inputTokens(payload) === undefined;
  if (Array.isArray(payload.choices)) return payload.choices.every(saysNothing);
  return OPENINGS.has(payload.type);
}

function saysNothing(choice: Choice | null): boolean {
  if (!choice?.delta || choice.finish_reason) return false;
  return Object.entries(choice.delta).every(
    ([key, value]) => key === "role" || !value,
  );
}

/** The server's count of the whole request. Anthropic counts the cached part apart. */
export function inputTokens(payload: Payload): number | undefined {
  const usage =
    payload.usage ?? payload.message?.usage ?? payload.response?.usage;
  if (!usage) return undefined;
  const parts = usage.prompt_tokens
    ? [usage.prompt_tokens]
    : [
        usage.input_tokens,
        usage.cache_creation_input_tokens,
        usage.cache_read_input_tokens,
      ];
  const total = parts.filter(isCount).reduce((sum, part) => sum + part, 0);
  return total > 0 ? total : undefined;
}

const isCount = (value: unknown): value is number =>
  Number.isSafeInteger(value);

export interface ServerEvent {
  name: string;
  data: string;
}

/** Splits a stream of server-sent events, whose chunks may end anywhere. */
export class EventSplitter {
  /** The stream has had a line that no stream of events has, or one that is too long. */
  isForeign = false;
  readonly #decoder = new TextDecoder();
  #line = "";
  #afterReturn = false;
  #name = "";
  #data: string[] = [];

  /** The events that this chunk completes. No chunk means the end of the stream. */
  split(chunk: Uint8Array | undefined): ServerEvent[] {
    let text = chunk ? this.#decoder.decode(chunk, { stream: true }) : "\n\n\n";
    if (this.#afterReturn && text.startsWith("\n")) text = text.slice(1);
    this.#afterReturn = text.endsWith("\r");

    const lines = text.split(/\r\n|\r|\n/);
    lines[0] = this.#line + (lines[0] ?? "");
    this.#line = lines.pop() ?? "";
    if (this.#line.length > LONGEST_LINE)
      [this.#line, this.isForeign] = ["", true];
    return lines.flatMap((line) => this.#take(line) ?? []);
  }

  #take(line: string): ServerEvent | undefined {
    if (line === "") {
      const event = { name: this.#name, data: this.#data.join("\n") };
      [this.#name, this.#data] = ["", []];
      return event.data === "" ? undefined : event;
    }
    const [field = "", name] =
      /^(data|event|error|id|retry|):/.exec(line) ?? [];
    const value = line.slice(field.length).trimStart();
    if (name === undefined) this.isForeign = true;
    if (name === "event") this.#name = value;
    // llama.cpp has sent its errors in a field of their own.
    if (name === "error") this.#name = name;
    if (name === "data" || name === "error") this.#data.push(value);
    return undefined;
  }
}
