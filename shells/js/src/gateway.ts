// The engine's side of `createFetch`. No fault of the engine gets out of here: it only ends the engine's part in a request.
import type { HttpRules, Name, Progress, Setup } from "./binding/calls.js";
import type { Engine } from "./binding/engine.js";
import { type Instance, newSession } from "./binding/instance.js";
import type { Outcome } from "./binding/protocol.js";
import { warn } from "./options.js";
import type { CallersRequest, Changed } from "./request.js";

type Report = (fold: Outcome) => void;

/** The conversations of one `fetch`. After a trap it starts afresh, and each of them is folded again when it must be. */
export class Gateway {
  readonly rules: HttpRules;
  #instance: Instance;

  constructor(
    readonly engine: Engine,
    readonly setup: Setup,
    readonly maxBytes: number | undefined,
    readonly report: Report,
  ) {
    this.#instance = engine.instance;
    this.rules = this.#open();
  }

  /** Gives nothing for a request that must pass through. */
  async begin(request: CallersRequest): Promise<Exchange | undefined> {
    try {
      const { head } = request;
      if (!head || !this.#opened().call("http_serves", head)) return undefined;
      const body = await request.text();
      if (body === undefined || body.length > this.rules.longestBody)
        return undefined;
      const hash = await request.credentialHash(this.rules);
      const [instance, id] = [this.#opened(), newSession()];
      const begun = instance.call(
        "http_begin",
        [head, hash, Date.now()],
        id,
        () => body,
      );
      return begun ? new Exchange(instance, id, begun, this.report) : undefined;
    } catch (error) {
      warnOfFault(error);
      return undefined;
    }
  }

  #opened(): Instance {
    if (this.#instance.trapped) {
      this.#instance = this.engine.instance;
      this.#open();
    }
    return this.#instance;
  }

  #open(): HttpRules {
    return this.#instance.call("http_open", [this.setup, this.maxBytes]);
  }
}

/** One request of the caller, with all its retries. The engine's `http::Exchange` documents the steps. */
export class Exchange {
  #attempts = 0;
  /** Text crosses to the engine, and a chunk may end inside a character. */
  #decoder = new TextDecoder();

  constructor(
    readonly instance: Instance,
    readonly id: number,
    public progress: Progress,
    readonly report: Report,
  ) {
    progress.folds.forEach(report);
  }

  get isHolding(): boolean {
    return this.progress.step.do === "hold";
  }

  /** What to send now, where it is not the caller's own request. */
  request(): Changed | undefined {
    this.#attempts++;
    const text = this.#call("http_request");
    if (text === undefined) return undefined;
    const keyEnd = text.indexOf("\n");
    return {
      idempotencyKey: text.slice(0, keyEnd),
      body: text.slice(keyEnd + 1),
    };
  }

  head({ status, statusText }: Response): void {
    this.#decoder = new TextDecoder();
    this.progress.step = { do: "hold" };
    this.#call("http_head", JSON.stringify([status, statusText]));
  }

  /** No chunk means the end of the body. */
  take(chunk: Uint8Array | undefined): void {
    if (!chunk) this.#advance("http_end");
    else
      this.#advance(
        "http_chunk",
        this.#decoder.decode(chunk, { stream: true }),
      );
  }

  release(): void {
    this.#advance("http_release");
  }

  close(): void {
    this.progress.isWatching = false;
    this.#call("http_close");
  }

  #advance(name: Name, text?: string): void {
    const answer = this.#call(name, text);
    this.progress = answer ? (JSON.parse(answer) as Progress) : this.#aside();
    this.progress.folds.forEach(this.report);
    if (this.progress.obstacle) warn(this.progress.obstacle);
  }

  /** Without the engine, the newest reply is the caller's. */
  #aside(): Progress {
    const step = { do: "deliver", nth: this.#attempts - 1 } as const;
    return { step, headers: [], isWatching: false, folds: [], obstacle: null };
  }

  #call(name: Name, text = ""): string | undefined {
    if (this.instance.trapped) return undefined;
    try {
      return this.instance.callWithText(name, text, this.id);
    } catch (error) {
      warnOfFault(error);
      return undefined;
    }
  }
}

function warnOfFault(error: unknown): void {
  warn(`ctxfold stood aside for one request, because of ${String(error)}`);
}
