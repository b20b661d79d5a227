// What each export of the module takes and answers. `src/` is the other side.
import type {
  Api,
  Call,
  Command,
  Config,
  Detection,
  Failure,
  Fitted,
  Host,
  Input,
  Moment,
  Offer,
  Outcome,
  Recall,
  Recalled,
  Reply,
  RewindError,
  Rewound,
  Ticket,
  Turn,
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
  windows?: Record<string, number>;
  foldAt?: number;
  api?: Api;
  alternating?: boolean;
}

export interface HttpRules {
  credentialHeaders: string[];
  credentialParameters: string[];
  longestHoldMs: number;
  longestBody: number;
}

export interface Head {
  method: string;
  address: string;
  headerNames: string[];
  authScheme: string | undefined;
  idempotencyKey: string | null;
}

/** Where an exchange stands. */
export interface Progress {
  step: { do: "hold" | "send" } | { do: "deliver"; nth: number };
  headers: [name: string, value: string][];
  isWatching: boolean;
  folds: Outcome[];
  obstacle: string | null;
}

export interface Calls {
  schema: [null, JsonSchema];
  bad_values: [unknown, string[]];
  configure: [unknown, [Config, string[]]];
  detect: [Failure, Detection];
  estimate: [null, number];
  excerpt: [[tokens: number, about: string | null], string];
  open: [header: object, undefined];
  /** For a host whose files have no header. Its attachment is the file, and it names the rows to append. */
  open_file: [null, rows: number[]];
  close: [null, undefined];
  /** It answers only for a row that takes more seqs than one. */
  append: [unknown, seqs: number | undefined];
  set_host: [Host, undefined];
  drafts: [Moment, unknown[]];
  load_marks: [string, undefined];
  step: [Input, [Command, notice: string | null]];
  offer: [null, Offer];
  needs_idle: [Call, boolean];
  call: [[Call, [Ticket, Reply] | null], Turn];
  gauge: [null, string | null];
  undo: [from: number | null, [file: string, message: string]];

  recall_tool: [null, [tool: object, pendingResult: string]];
  conversation_open: [Setup, undefined];
  conversation_fit: [number, Fitted];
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

  http_open: [[Setup, maxBytes: number | undefined], HttpRules];
  http_serves: [Head, boolean];
  http_begin: [[Head, credentialHash: string, now: number], Progress | null];
  /** Not JSON: a line with the idempotency key, and then the body. */
  http_request: [null, unknown];
  http_head: [[status: number, reason: string], undefined];
  /** Its text is the chunk as it is. */
  http_chunk: [unknown, Progress];
  http_end: [null, Progress];
  http_release: [null, Progress];
  http_close: [null, undefined];
}

export type Name = keyof Calls;
export type Argument<Export extends Name> = Calls[Export][0];
export type Answer<Export extends Name> = Calls[Export][1];
