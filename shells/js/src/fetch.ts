// The drop-in `fetch`: sends what the engine says, and shows it what came back.
import type { Outcome } from "./binding/protocol.js";
import { type Exchange, Gateway } from "./gateway.js";
import {
  demandCount,
  engineFor,
  type Options,
  setupFor,
  warn,
} from "./options.js";
import { Reply } from "./reply.js";
import { CallersRequest, type Fetch } from "./request.js";

export interface FetchOptions extends Options {
  /** Called whenever a request was made smaller. `outcome.message` says how, in a sentence. */
  onFold?: (outcome: Outcome) => unknown;
  /** The `fetch` that does the sending. Default: the global one, as it is now. */
  fetch?: Fetch;
  /** How much memory the remembered conversations may take. The least recently used go first. Default: 128 MiB. */
  maxBytes?: number;
}

/**
 * Makes a `fetch` for a model SDK. When a request is too large for the model, it folds old history and sends the
 * request again. Later requests of that conversation reuse the fold. Anything else passes through untouched.
 *
 * ```js
 * const client = new OpenAI({ fetch: createFetch() });
 * ```
 */
export function createFetch(options: FetchOptions = {}): Fetch {
  const { onFold, maxBytes, fetch = globalThis.fetch } = options;
  if (maxBytes !== undefined) demandCount("maxBytes", maxBytes);
  const gateway = new Gateway(
    engineFor(options),
    setupFor(options, ["onFold", "maxBytes", "fetch"]),
    maxBytes,
    // The callback may fail, at once or later, and the request must not fail with it.
    (fold) => void Promise.resolve(fold).then(onFold).catch(warn),
  );

  async function replyTo(
    request: CallersRequest,
    exchange: Exchange,
  ): Promise<Reply> {
    const replies: Reply[] = [];
    let chosen: Reply | undefined;
    try {
      while (!chosen) {
        const response = await request.send(fetch, exchange.request());
        const reply = new Reply(response, exchange);
        replies.push(reply);
        await reply.hold(gateway.rules.longestHoldMs);
        request.signal?.throwIfAborted();
        const { step } = exchange.progress;
        if (step.do === "deliver") chosen = replies[step.nth];
      }
      return chosen;
    } finally {
      for (const reply of replies) if (reply !== chosen) reply.discard();
      if (!chosen) exchange.close();
    }
  }

  return async (resource, init) => {
    const request = new CallersRequest(resource, init);
    const exchange = await gateway.begin(request);
    if (!exchange) return fetch(resource, init);
    return (await replyTo(request, exchange)).deliver();
  };
}
