// The engine's side of `createFetch`. No fault of the engine gets out of here: it only ends the engine's part in a request.
import type { Answer, Argument, Name, Setup } from "./binding/calls.js";
import type { Engine } from "./binding/engine.js";
import type { Instance } from "./binding/instance.js";
import type { Failure, Outcome } from "./binding/protocol.js";
import { warn } from "./options.js";
import type { ModelRequest } from "./request.js";

type Report = (outcome: Outcome | null | undefined) => void;

/** The conversations of one `fetch`. After a trap it starts afresh, and each of them is folded again when it must be. */
export class Relay {
  #instance: Instance | undefined;

  constructor(
    readonly engine: Engine,
    readonly setup: Setup,
    readonly maxBytes: number,
  ) {}

  /** Gives nothing for a request that must pass through. */
  begin(
    { endpoint, api, body }: ModelRequest,
    report: Report,
  ): Exchange | undefined {
    try {
      const instance = this.#opened();
      const begun = instance.call(
        "relay_begin",
        [endpoint, api],
        0,
        () => body,
      );
      if (!begun) return undefined;
      const [id, outcome] = begun;
      report(outcome);
      return new Exchange(instance, id, report);
    } catch (error) {
      warnOfFault(error);
      return undefined;
    }
  }

  #opened(): Instance {
    const { instance } = this.engine;
    if (instance !== this.#instance)
      instance.call("relay_open", [this.setup, this.maxBytes]);
    return (this.#instance = instance);
  }
}

/** One request of the caller, with all its retries. */
export class Exchange {
  constructor(
    readonly instance: Instance,
    readonly id: number,
    readonly report: Report,
  ) {}

  /** What to send now. `null` means the caller's own body. */
  body(): string | null {
    return (
      this.#guarded(() =>
        this.instance.callWithText("relay_body", "", this.id),
      ) ?? null
    );
  }

  /** Whether to send again. */
  refused(failure: Failure): boolean {
    const verdict = this.#call("relay_refused", failure);
    this.report(verdict?.outcome);
    return verdict?.retry ?? false;
  }

  accepted(): void {
    this.report(this.#call("relay_accepted", null));
  }

  usage(inputTokens: number): void {
    this.report(this.#call("relay_usage", inputTokens));
  }

  end(): void {
    this.#call("relay_end", null);
  }

  #call<Call extends Name>(
    name: Call,
    argument: Argument<Call>,
  ): Answer<Call> | undefined {
    return this.#guarded(() => this.instance.call(name, argument, this.id));
  }

  #guarded<Result>(job: () => Result): Result | undefined {
    if (this.instance.trapped) return undefined;
    try {
      return job();
    } catch (error) {
      warnOfFault(error);
      return undefined;
    }
  }
}

function warnOfFault(error: unknown): void {
  warn(`ctxfold stood aside for one request, because of ${String(error)}`);
}
