// A failure of the host's, as the engine reads it.
import { inspect } from "node:util";

import type { Engine } from "./binding/engine.js";
import type { Failure } from "./binding/protocol.js";
import type { HostFailure } from "./host.js";

/** Adapters put the server's words in any of these fields. */
const FIELDS = [
  "message",
  "detail",
  "details",
  "raw",
  "body",
  "response",
  "cause",
];

const textOf = (part: unknown): string =>
  typeof part === "string"
    ? part
    : inspect(part, { depth: 6, breakLength: Infinity });

export function failureOf(failure: HostFailure): Failure {
  const parts = FIELDS.map((field) => failure[field]).filter(Boolean);
  return {
    message: parts.map(textOf).join("\n"),
    code: failure.code ?? null,
    status: failure.status ?? null,
  };
}

/**
 * pi-ai takes a rate limit that speaks of tokens for an overflow, and the host would answer that by compacting.
 * Under its true code, the host waits and retries.
 */
export function withTrueCode(
  engine: Engine,
  failure: HostFailure,
): HostFailure {
  if (failure.code !== "CONTEXT_WINDOW_EXCEEDED") return failure;
  const { overflow, otherCause } = engine.call("detect", failureOf(failure));
  return !overflow && otherCause === "rate"
    ? { ...failure, code: "RATE_LIMIT" }
    : failure;
}
