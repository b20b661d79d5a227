// The WebAssembly module, behind typed calls. `../engine/src` is the other side.
import { Buffer } from "node:buffer";
import { readFileSync } from "node:fs";

import type { Session } from "./host.js";
import type {
  Command,
  Config,
  Detection,
  Failure,
  Host,
  Input,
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

/** What each export takes and answers. */
interface Calls {
  schema: [null, JsonSchema];
  bad_values: [unknown, string[]];
  configure: [unknown, [Config, string[]]];
  detect: [Failure, Detection];
  open: [{ type: "session"; version: number; id: string }, undefined];
  close: [null, undefined];
  append: [unknown, undefined];
  set_host: [Host, undefined];
  load_marks: [string, undefined];
  step: [Input, Command];
}

type Exports = Record<
  keyof Calls,
  (session: number, capacity: number) => number
> & { memory: WebAssembly.Memory };

/** The part of a session that the engine reads. */
export type Log = Pick<Session, "id" | "header" | "seq" | "eventAt">;

const compiled = new WebAssembly.Module(
  readFileSync(new URL("ctxfold.wasm", import.meta.url)),
);

/** The engine refuses half a surrogate pair anywhere but in an event. */
const wellFormed = (_: string, value: unknown): unknown =>
  typeof value === "string" ? value.toWellFormed() : value;

export class Engine {
  /** A call was torn off halfway, so nothing in this instance can be trusted. */
  trapped = false;
  readonly #exports: Exports;
  #heap = Buffer.alloc(0);
  #staged = "";
  #answer: string | undefined;
  #log: Log | undefined;

  constructor() {
    const shell = {
      write_staged: (to: number, capacity: number): number => {
        const written = this.#bytes().write(
          this.#staged,
          to >>> 0,
          capacity >>> 0,
        );
        this.#staged = "";
        return written;
      },
      stage_event: (seq: number): number => {
        const event =
          this.#log && seq < this.#log.seq ? this.#log.eventAt(seq) : undefined;
        return event ? this.#stage(JSON.stringify(event)) : 0;
      },
      answer: (from: number, length: number): void => {
        this.#answer = this.#bytes().toString(
          "utf8",
          from >>> 0,
          (from >>> 0) + (length >>> 0),
        );
      },
    };
    this.#exports = new WebAssembly.Instance(compiled, { shell })
      .exports as Exports;
  }

  get memoryBytes(): number {
    return this.#exports.memory.buffer.byteLength;
  }

  call<Name extends keyof Calls>(
    name: Name,
    input: Calls[Name][0],
    session = 0,
    log?: Log,
  ): Calls[Name][1] {
    if (this.trapped) throw new Error("the engine stopped during this job");
    const capacity = this.#stage(
      JSON.stringify(input, name === "append" ? undefined : wellFormed),
    );
    let succeeded: number;
    try {
      this.#log = log;
      succeeded = this.#exports[name](session, capacity);
    } catch (trap) {
      this.trapped = true;
      throw trap;
    } finally {
      this.#log = undefined;
    }
    const answer = this.#answer;
    this.#answer = undefined;
    if (!succeeded) throw new Error(answer);
    return (
      answer === undefined ? undefined : JSON.parse(answer)
    ) as Calls[Name][1];
  }

  /** Returns room for the text as UTF-8. Counting is worth its time only where three times the length would hurt. */
  #stage(text: string): number {
    this.#staged = text;
    return text.length < 1 << 16 ? 3 * text.length : Buffer.byteLength(text);
  }

  /** Growing the memory empties every view of it. */
  #bytes(): Buffer {
    if (this.#heap.length === 0)
      this.#heap = Buffer.from(this.#exports.memory.buffer);
    return this.#heap;
  }
}

let sessionsOpened = 0;

/** One session's state machine. It reads whatever is new in the log before each step. */
export class Machine {
  readonly #number = ++sessionsOpened;
  #nextSeq = 0;

  constructor(
    readonly engine: Engine,
    readonly log: Log,
  ) {
    engine.call(
      "open",
      { type: "session", version: log.header.version, id: log.id },
      this.#number,
    );
  }

  setHost(host: Host): void {
    this.engine.call("set_host", host, this.#number);
  }

  loadMarks(store: string): void {
    this.engine.call("load_marks", store, this.#number);
  }

  step(input: Input): Command {
    for (; this.#nextSeq < this.log.seq; this.#nextSeq++) {
      this.engine.call("append", this.log.eventAt(this.#nextSeq), this.#number);
    }
    return this.engine.call("step", input, this.#number, this.log);
  }

  close(): void {
    if (!this.engine.trapped) this.engine.call("close", null, this.#number);
  }
}
