// The twin of the Rust type. Each has an instance of its own, so it is collected like any object.
import { RewindError } from "./binding/errors.js";
import type { Instance } from "./binding/instance.js";
import { type Ending, ending } from "./binding/machine.js";
import type {
  Api,
  Fitted,
  Input,
  Mark,
  Outcome,
  Recall,
  Recalled,
  Rewound,
  Seq,
  Shown,
  Status,
  Steer,
  Steered,
  Update,
  Verdict,
  View,
} from "./binding/protocol.js";
import { engineFor, type Options, setupFor } from "./options.js";
import { failureOf, type ServerError } from "./text.js";

export interface ConversationOptions extends Options {
  /** Without it, each request's shape tells. */
  api?: Api;
}

/**
 * Keeps one conversation within its model's window, for a caller who does the sending. Hand over the whole history
 * before each request: a request body or a bare array of messages, as a value or as JSON.
 *
 * ```js
 * conversation.fit(request);
 * const reply = await client.chat.completions.create(conversation.body());
 * conversation.accepted(reply.usage.prompt_tokens);
 * ```
 */
export class Conversation<Body extends object = object> {
  readonly #instance: Instance;

  constructor(options: ConversationOptions = {}) {
    const setup = { ...setupFor(options, ["api"]), api: options.api };
    this.#instance = engineFor(options).instance;
    this.#instance.call("conversation_open", setup);
  }

  /** Takes the history, and folds it if it is above the known window. Throws if a message cannot be read. */
  fit(history: Body | string): Fitted {
    const json = jsonOf(history);
    return this.#instance.call("conversation_fit", Date.now(), 0, () => json);
  }

  /** Takes the history, and folds nothing. */
  update(history: Body | string): Update {
    const json = jsonOf(history);
    return this.#instance.call("conversation_update", null, 0, () => json);
  }

  /** What to send, in the shape of the newest history given. */
  body(): Body {
    return this.#instance.call("conversation_body", null) as Body;
  }

  /** The same as JSON, in which every kept message has its own bytes. */
  json(): string {
    return this.#instance.callWithText("conversation_body", "") ?? "";
  }

  /** Whether `body()` differs from the newest history given. */
  isChanged(): boolean {
    return this.#instance.call("conversation_is_changed", null);
  }

  /** The API of the newest history given. */
  api(): Api {
    return this.#instance.call("conversation_api", null);
  }

  /** The server refused `body()`. If the verdict is to retry, send `body()` again: that takes a few rounds at most. */
  refused(error: string | ServerError): Verdict {
    return this.#instance.call("conversation_refused", failureOf(error));
  }

  /** The server answered. Its count of the prompt, cached part included, corrects the estimate. A trial gives its outcome. */
  accepted(promptTokens?: number): Outcome | null {
    return this.#instance.call("conversation_accepted", promptTokens ?? null);
  }

  /** The request's size against its limit, what fills it, and what a rescue would do. */
  status(): Status {
    return this.#step({ status: { preview: true } }, "status").status;
  }

  /** What the model sees, with the seq of each message. */
  show(view: View = "surface"): Shown {
    return this.#step({ show: view }, "shown").shown;
  }

  /** Searches the history, or reads a message of it. `text` is the answer as a model should get it. */
  recall(request: Recall): Recalled & { text: string } {
    const [recalled, text] = this.#instance.call(
      "conversation_recall",
      request,
    );
    return { ...recalled, text };
  }

  /** Folds or cuts now, if the request is near its limit. */
  rescue(): Outcome {
    return this.#step({ rescue: { force: false } }, "done").outcome;
  }

  /** Folds the messages from one seq to another, or else the oldest history, also if the request fits. */
  fold(span?: [Seq, Seq]): Outcome {
    return this.#step({ fold: { span: span ?? null } }, "done").outcome;
  }

  /** No fold may take this message, now or later. */
  keep(seq: Seq): Steered {
    return this.steer({ keep: seq });
  }

  /** Every later digest holds this text. */
  note(text: string): Steered {
    return this.steer({ note: text });
  }

  /** Keeps a message or writes a note, takes that back, or lists both. */
  steer(steer: Steer): Steered {
    return this.#step({ steer }, "steered").steered;
  }

  /** An exploration starts after the newest message. Checkpoints nest. */
  checkpoint(objective?: string): Mark | null {
    return this.#step({ mark: { objective: objective ?? null } }, "marks")
      .latest;
  }

  /** Folds the exploration since the newest open checkpoint into `report`, or else into a digest. Throws a `RewindError`. */
  rewind(report?: string): Rewound {
    const result = this.#instance.call("conversation_rewind", report ?? null);
    if ("Err" in result) throw new RewindError(...result.Err);
    return result.Ok;
  }

  /** Takes back the newest fold, cut or rewind, and keeps the messages since. Says whether there was one. */
  undo(): boolean {
    return this.#instance.call("conversation_undo", null);
  }

  /** The folds and checkpoints, as a text with a version. The history itself stays the caller's to keep. */
  save(): string {
    return this.#instance.call("conversation_save", null);
  }

  /** Takes what `save()` gave. */
  load(state: string): void {
    if (typeof state !== "string")
      throw new TypeError("ctxfold: load takes the string that save gave");
    this.#instance.call("conversation_load", null, 0, () => state);
  }

  #step<Do extends Ending["do"]>(
    input: Input,
    expected: Do,
  ): Extract<Ending, { do: Do }> {
    return ending(this.#instance.call("conversation_step", input), expected);
  }
}

function jsonOf(history: unknown): string {
  if (typeof history === "string") return history;
  if (typeof history === "object") return JSON.stringify(history);
  throw new TypeError(
    `ctxfold: expected a request body or an array of messages, not ${typeof history}`,
  );
}
