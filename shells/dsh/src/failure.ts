// A failure of the host's, as the engine reads it.
import { inspect } from "node:util";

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
