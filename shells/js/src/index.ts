// The npm package `ctxfold`.
export { RewindError } from "./binding/errors.js";
export type {
  Api,
  Detection,
  Fitted,
  Mark,
  Outcome,
  Recall,
  Recalled,
  Rewound,
  Shown,
  Status,
  Steer,
  Steered,
  Update,
  Verdict,
  View,
} from "./binding/protocol.js";
export { Conversation, type ConversationOptions } from "./conversation.js";
export { createFetch, type FetchOptions } from "./fetch.js";
export type { Options, Settings } from "./options.js";
export { type RecallTool, recallTool } from "./recall.js";
export {
  classify,
  estimate,
  excerpt,
  type ExcerptOptions,
  type ServerError,
} from "./text.js";
