// The engine with one set of settings. It outlives a trap: a new instance takes over.
import type { Answer, Argument, Name } from "./calls.js";
import { Instance } from "./instance.js";
import type { Config } from "./protocol.js";

export class Engine {
  #instance: Instance | undefined;
  #config: Config | undefined;

  /** An instance that works. Sessions that were open in an earlier one must be opened again. */
  get instance(): Instance {
    if (!this.#instance || this.#instance.trapped) {
      this.#instance = new Instance();
      if (this.#config) this.#instance.call("configure", this.#config);
    }
    return this.#instance;
  }

  get memoryBytes(): number {
    return this.instance.memoryBytes;
  }

  /** Applies to the sessions that open from now on. Returns the settings in full, and warnings about them. */
  configure(settings: unknown): [Config, string[]] {
    const [config, warnings] = this.call("configure", settings ?? null);
    this.#config = config;
    return [config, warnings];
  }

  /** A call that concerns no session. */
  call<Call extends Name>(name: Call, argument: Argument<Call>): Answer<Call> {
    return this.instance.call(name, argument);
  }

  /** An engine with the same settings, whose traps cost this one nothing. */
  sibling(): Engine {
    const sibling = new Engine();
    sibling.#config = this.#config;
    return sibling;
  }
}
