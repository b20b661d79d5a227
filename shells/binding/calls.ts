// What each export of the module takes and answers. `src/` is the other side.
import type {
  Api,
  Command,
  Config,
  Detection,
  Failure,
  Fitted,
  Host,
  Input,
  Moment,
  Outcome,
  Recall,
  Recalled,
  RewindError,
  Rewound,
  Update,
  Verdict,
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

export interface Setup {
  window?: number;
  api?: Api;
  alternating?: boolean;
}

export interface Calls {
  schema: [null, JsonSchema];
  bad_values: [unknown, string[]];
  configure: [unknown, [Config, string[]]];
  detect: [Failure, Detection];
  estimate: [null, number];
  excerpt: [[tokens: number, about: string | null], string];
  open: [header: object, undefined];
  close: [null, undefined];
  append: [unknown, undefined];
  set_host: [Host, undefined];
  drafts: [Moment, unknown[]];
  load_marks: [string, undefined];
  step: [Input, Command];

  recall_tool: [null, [tool: object, pendingResult: string]];
  conversation_open: [Setup, undefined];
  conversation_fit: [null, Fitted];
  conversation_update: [null, Update];
  conversation_body: [null, object];
  conversation_is_changed: [null, boolean];
  conversation_api: [null, Api];
  conversation_refused: [Failure, Verdict];
  conversation_accepted: [number | null, Outcome | null];
  conversation_step: [Input, Command];
  conversation_recall: [Recall, [Recalled, text: string]];
  conversation_rewind: [
    string | null,
    { Ok: Rewound } | { Err: [RewindError, message: string] },
  ];
  conversation_undo: [null, boolean];
  conversation_save: [null, string];
  conversation_load: [null, undefined];

  relay_open: [[Setup, maxBytes: number], undefined];
  relay_begin: [
    [endpoint: string, Api],
    [request: number, Outcome | null] | null,
  ];
  relay_body: [null, object | undefined];
  relay_refused: [Failure, Verdict];
  relay_accepted: [null, Outcome | null];
  relay_usage: [number, Outcome | null];
  relay_end: [null, undefined];
}

export type Name = keyof Calls;
export type Argument<Call extends Name> = Calls[Call][0];
export type Answer<Call extends Name> = Calls[Call][1];
