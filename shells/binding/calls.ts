// What each export of the module takes and answers. `src/` is the other side.
import type {
  Command,
  Config,
  Detection,
  Failure,
  Host,
  Input,
} from "./protocol.js";

export interface JsonSchema {
  type: "object" | "array" | "string" | "boolean" | "number" | "integer";
  properties?: Record<string, JsonSchema>;
  items?: JsonSchema;
  enum?: string[];
  minimum?: number;
  maximum?: number;
  default?: unknown;
  description?: string;
}

export interface Calls {
  schema: [null, JsonSchema];
  bad_values: [unknown, string[]];
  configure: [unknown, [Config, string[]]];
  detect: [Failure, Detection];
  estimate: [null, number];
  excerpt: [[tokens: number, about: string | null], string];
  open: [
    { type: "session"; version: number; id: string; cwd?: string },
    undefined,
  ];
  close: [null, undefined];
  append: [unknown, undefined];
  set_host: [Host, undefined];
  load_marks: [string, undefined];
  step: [Input, Command];
}

export type Name = keyof Calls;
export type Argument<Call extends Name> = Calls[Call][0];
export type Answer<Call extends Name> = Calls[Call][1];
