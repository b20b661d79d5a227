// Shows a reply to the engine, holds it back for as long as the engine says, and hands every byte on.
import type { Exchange } from "./gateway.js";

type Reader = ReadableStreamDefaultReader<Uint8Array>;
type Chunk = ReadableStreamReadResult<Uint8Array>;

/** Closes the exchange of a reply that its caller has dropped unread. */
const unread = new FinalizationRegistry<Exchange>((exchange) => {
  exchange.close();
});

export class Reply {
  readonly #reader: Reader | undefined;
  readonly #held: Uint8Array[] = [];
  /** A read that was still waiting when the hold ended, or that failed. */
  #pending: Promise<Chunk> | undefined;

  constructor(
    readonly response: Response,
    readonly exchange: Exchange,
  ) {
    this.#reader = response.body?.getReader();
    exchange.head(response);
    if (!this.#reader) exchange.take(undefined);
  }

  async hold(longestMs: number): Promise<void> {
    let timer: ReturnType<typeof setTimeout> | undefined;
    const timeUp = new Promise<undefined>((resolve) => {
      timer = setTimeout(resolve, longestMs, undefined);
    });
    while (this.#reader && this.exchange.isHolding) {
      this.#pending = this.#reader.read();
      // A broken body is the caller's to see, when it reads that far.
      const unbroken = this.#pending.catch(() => undefined);
      const read = await Promise.race([unbroken, timeUp]);
      if (read) {
        this.#pending = undefined;
        if (!read.done) this.#held.push(read.value);
        this.exchange.take(read.value);
      } else this.exchange.release();
    }
    clearTimeout(timer);
  }

  /** The reply as the server gave it, with the engine's headers. */
  deliver(): Response {
    const { status, statusText, ok, url, redirected, type } = this.response;
    const headers = [
      ...this.response.headers,
      ...this.exchange.progress.headers,
    ];
    if (this.exchange.progress.isWatching)
      unread.register(this, this.exchange, this);
    else this.exchange.close();
    if (!this.#reader) return this.response;
    // The constructor refuses some statuses and status texts that servers send, and takes no address.
    const response = new Response(this.#body(this.#reader), {
      status: Math.min(status, 599),
      headers,
    });
    const given = { status, statusText, ok, url, redirected, type };
    for (const [name, value] of Object.entries(given))
      Object.defineProperty(response, name, { value });
    return response;
  }

  /** Closes the connection of a reply that the caller will not get. */
  discard(): void {
    this.#reader?.cancel().catch(() => undefined);
  }

  #body(reader: Reader): ReadableStream<Uint8Array> {
    const source: UnderlyingDefaultSource<Uint8Array> = {
      pull: async (controller) => {
        const chunk = this.#held.shift() ?? (await this.#next(reader));
        if (chunk) controller.enqueue(chunk);
        else controller.close();
      },
      cancel: (reason) => {
        this.#stopWatching();
        return reader.cancel(reason);
      },
    };
    return new ReadableStream(source, { highWaterMark: 0 });
  }

  async #next(reader: Reader): Promise<Uint8Array | undefined> {
    const { exchange } = this;
    try {
      const { value } = await (this.#pending ?? reader.read());
      this.#pending = undefined;
      if (exchange.progress.isWatching) exchange.take(value);
      if (!exchange.progress.isWatching) this.#stopWatching();
      return value;
    } catch (error) {
      this.#stopWatching();
      throw error;
    }
  }

  #stopWatching(): void {
    if (unread.unregister(this)) this.exchange.close();
  }
}
