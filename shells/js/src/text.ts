// The engine's functions of a plain text.
import { Engine } from "./binding/engine.js";
import type { Detection, Failure } from "./binding/protocol.js";
import { demandCount } from "./options.js";

const engine = new Engine();

export interface ExcerptOptions {
  /** The most that the excerpt may cost, by `estimate`. */
  tokens: number;
  /** What the reader wants to know. Lines that share its rare words rank higher. */
  about?: string;
}

/** An error as a server or an SDK gives it. The errors of the OpenAI, Anthropic and AI SDKs fit as they are. */
export interface ServerError {
  message: string;
  code?: unknown;
  status?: number | null;
  statusCode?: number;
}

/** About how many tokens a model counts for the text. */
export function estimate(text: string): number {
  demandText(text);
  return engine.instance.call("estimate", null, 0, () => text);
}

/** Shortens a text to its most telling lines. A text that fits comes back whole. */
export function excerpt(
  text: string,
  { tokens, about }: ExcerptOptions,
): string {
  demandText(text);
  demandCount("tokens", tokens);
  return engine.instance.call(
    "excerpt",
    [tokens, about ?? null],
    0,
    () => text,
  );
}

/** Says whether an error means that a request was too large, and which figures it states. */
export function classify(error: string | ServerError): Detection {
  return engine.call("detect", failureOf(error));
}

export function failureOf(error: string | ServerError): Failure {
  const { message, code, status, statusCode }: ServerError =
    typeof error === "string" ? { message: error } : error;
  demandText(message);
  return {
    message,
    code: typeof code === "string" ? code : null,
    status: status ?? statusCode ?? null,
  };
}

function demandText(text: unknown): void {
  if (typeof text !== "string")
    throw new TypeError(`ctxfold: expected a string, not ${typeof text}`);
}
