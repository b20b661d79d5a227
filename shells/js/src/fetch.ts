// The drop-in `fetch`: sends what the engine says, and tells it what came back.
import type { Outcome } from "./binding/protocol.js";
import { demandCount, engineFor, type Options, warn } from "./options.js";
import { type Exchange, Relay } from "./relay.js";
import { Reply } from "./reply.js";
import { type Fetch, modelRequest, type ModelRequest } from "./request.js";

export interface FetchOptions extends Options {
  /** Called whenever a request was made smaller. `outcome.message` says how, in a sentence. */
  onFold?: (outcome: Outcome) => unknown;
  /** The `fetch` that does the sending. Default: the global one, as it is now. */
  fetch?: Fetch;
  /** How much memory the remembered conversations may take. The least recently used go first. Default: 128 MiB. */
  maxBytes?: number;
}

/** About thirty conversations that each fill a window of a million tokens. */
const DEFAULT_MAX_BYTES = 128 << 20;
/** The engine has 4 GiB of memory, and needs a few times a body's size. No server takes a tenth of this. */
const LONGEST_BODY = 256 << 20;

/** Ends the exchange of a reply that its caller has dropped unread. */
const unread = new FinalizationRegistry<Exchange>((exchange) => {
  exchange.end();
});

/**
 * Makes a `fetch` for a model SDK. When a request is too large for the model, it folds old history and sends the
 * request again. Later requests of that conversation reuse the fold. Anything else passes through untouched.
 *
 * ```js
 * const client = new OpenAI({ fetch: createFetch() });
 * ```
 */
export function createFetch(options: FetchOptions = {}): Fetch {
  const {
    window,
    alternating,
    onFold,
    fetch = globalThis.fetch,
    maxBytes = DEFAULT_MAX_BYTES,
  } = options;
  demandCount("maxBytes", maxBytes);
  const relay = new Relay(
    engineFor(options),
    { window, alternating },
    maxBytes,
  );

  function report(outcome: Outcome | null | undefined): void {
    const isSmaller =
      outcome?.reason === "rescued" || outcome?.reason === "reserve-lowered";
    // The callback may fail, at once or later, and the request must not fail with it.
    if (isSmaller && onFold) Promise.resolve(outcome).then(onFold).catch(warn);
  }

  return async (resource, init) => {
    const request = await modelRequest(fetch, resource, init);
    const exchange =
      request &&
      request.body.length <= LONGEST_BODY &&
      relay.begin(request, report);
    if (!exchange) return fetch(resource, init);
    try {
      const reply = await replyTo(request, exchange);
      return deliver(reply, exchange);
    } catch (error) {
      exchange.end();
      throw error;
    }
  };
}

async function replyTo(
  request: ModelRequest,
  exchange: Exchange,
): Promise<Reply> {
  const replies: Reply[] = [];
  let chosen: Reply | undefined;
  try {
    while (!chosen) {
      const reply = new Reply(await request.send(exchange.body()));
      replies.push(reply);
      const verdict = await reply.verdict();
      request.signal?.throwIfAborted();
      if (verdict === "accepted") exchange.accepted();
      if (typeof verdict === "string") chosen = reply;
      // Of like refusals, the first is the one whose figures and indexes speak of the caller's own messages.
      else if (!exchange.refused(verdict.refused))
        chosen = replies.find(({ status }) => status === reply.status) ?? reply;
    }
    return chosen;
  } finally {
    for (const reply of replies) if (reply !== chosen) reply.discard();
  }
}

function deliver(reply: Reply, exchange: Exchange): Response {
  unread.register(reply, exchange, exchange);
  return reply.deliver((inputTokens) => {
    unread.unregister(exchange);
    if (inputTokens !== undefined) exchange.usage(inputTokens);
    exchange.end();
  });
}
