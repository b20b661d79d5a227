// The npm package `ctxfold`.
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
export {
  Conversation,
  type ConversationOptions,
  RewindError,
} from "./conversation.js";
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
