// One instance of the WebAssembly module, and how text crosses to it. `src/boundary.rs` is the other side.
import type { Answer, Argument, Name } from "./calls.js";
import { copyPagesInUse } from "./memory.js";
import { wasmModule } from "./wasm.js";

type Export = (session: number, capacity: number) => number;
type Exports = Record<Name, Export> & {
  memory: WebAssembly.Memory;
};

/** JavaScript's promise integration, which TypeScript's library lacks. */
declare const WebAssembly: typeof globalThis.WebAssembly & {
  Suspending: new (pause: Pause) => () => void;
  promising(call: Export): (...given: Parameters<Export>) => Promise<number>;
};

/** Is called many times a second during a call, which waits for what it gives. */
export type Pause = () => Promise<unknown> | undefined;

/** Gives a text that the engine asks for: a session's event by its seq, or else the call's attachment. It must not throw. */
export type ReadText = (seq: number) => string | undefined;

/** Below this length, room for three bytes a character costs less than counting them, and is no huge block. */
const SHORT_TEXT = 1 << 20;
/** A longer text is counted in pieces that stay in the processor's cache. */
const PIECE = 1 << 15;
/** Freed bytes that are worth a move to fresh memory. */
const WORTH_A_MOVE = 32 << 20;
/** The move waits this long, because the job that freed a huge text is likely to read it again. */
const MOVE_DELAY_MS = 1000;

const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

let compiled: WebAssembly.Module | undefined;
let sessionsOpened = 0;

/** A number that names a session in any instance. */
export const newSession = (): number => ++sessionsOpened;

export class Instance {
  /** Between calls: one was torn off halfway, so nothing in this instance can be trusted. */
  trapped = false;
  readonly #pause: Pause | undefined;
  #exports: Exports;
  #heap = new Uint8Array(0);
  #staged = "";
  #answer: string | undefined;
  #readText: ReadText | undefined;
  #freedBytes = 0;
  #move: ReturnType<typeof setTimeout> | undefined;

  /** With `pause`, it takes only `callPausing`, one call at a time, and is for one job: it never gives memory back. */
  constructor(pause?: Pause) {
    this.#pause = pause;
    this.#exports = this.#instantiate();
  }

  get memoryBytes(): number {
    return this.#exports.memory.buffer.byteLength;
  }

  call<Call extends Name>(
    name: Call,
    argument: Argument<Call>,
    session = 0,
    readText?: ReadText,
  ): Answer<Call> {
    const json =
      name === "append" ? JSON.stringify(argument) : wellFormedJson(argument);
    return parsed(this.callWithText(name, json, session, readText));
  }

  /** For a text that is already as the export wants it, and an answer that is wanted as it is. */
  callWithText(
    name: Name,
    text: string,
    session = 0,
    readText?: ReadText,
  ): string | undefined {
    const capacity = this.#enter(text, readText);
    return this.#leave(this.#exports[name](session, capacity));
  }

  /** For a host that takes a long call for a hang. A row to append is given as its text. */
  async callPausing<Call extends Name>(
    name: Call,
    argument: Argument<Call>,
    readText?: ReadText,
  ): Promise<Answer<Call>> {
    const json =
      name === "append" ? String(argument) : wellFormedJson(argument);
    const call = WebAssembly.promising(this.#exports[name]);
    return parsed(this.#leave(await call(0, this.#enter(json, readText))));
  }

  /** The instance counts as trapped until the call has returned. */
  #enter(text: string, readText?: ReadText): number {
    if (this.trapped) throw new Error("the engine stopped during this job");
    const capacity = this.#stage(text);
    this.trapped = true;
    this.#readText = readText;
    return capacity;
  }

  #leave(succeeded: number): string | undefined {
    const answer = this.#answer;
    this.trapped = false;
    this.#readText = this.#answer = undefined;
    this.#staged = "";
    if (!succeeded) throw new Error(answer);
    return answer;
  }

  #instantiate(): Exports {
    const shell = {
      write_staged: (to: number, capacity: number): number =>
        encoder.encodeInto(this.#staged, this.#bytes(to, capacity)).written,
      stage_event: (seq: number): number =>
        this.#stage(this.#readText?.(seq) ?? ""),
      answer: (from: number, length: number): void => {
        this.#answer = decoder.decode(this.#bytes(from, length));
      },
      freed: (bytes: number): void => {
        if (!this.#pause) this.#noteFreed(bytes >>> 0);
      },
      pause: this.#pause
        ? new WebAssembly.Suspending(this.#pause)
        : () => undefined,
    };
    compiled ??= wasmModule();
    return new WebAssembly.Instance(compiled, { shell }).exports as Exports;
  }

  /** Returns room for the text as UTF-8. */
  #stage(text: string): number {
    this.#staged = text;
    return text.length < SHORT_TEXT ? 3 * text.length : roomFor(text);
  }

  /** The module's addresses and sizes are unsigned, and arrive as signed. */
  #bytes(address: number, length: number): Uint8Array {
    // Growing the memory empties every view of it.
    if (this.#heap.length === 0)
      this.#heap = new Uint8Array(this.#exports.memory.buffer);
    const start = address >>> 0;
    return this.#heap.subarray(start, start + (length >>> 0));
  }

  #noteFreed(bytes: number): void {
    this.#freedBytes += bytes;
    if (this.#freedBytes < WORTH_A_MOVE) return;
    clearTimeout(this.#move);
    this.#move = setTimeout(() => {
      this.#moveToFreshMemory();
    }, MOVE_DELAY_MS);
    // It must not keep Node.js running. A browser's timer is a number.
    (this.#move as { unref?: () => void }).unref?.();
  }

  /** Between calls, the memory is an instance's whole state, so every session goes on in the copy. */
  #moveToFreshMemory(): void {
    this.#freedBytes = 0;
    if (this.trapped) return;
    try {
      const fresh = this.#instantiate();
      copyPagesInUse(this.#exports.memory, fresh.memory);
      this.#exports = fresh;
      this.#heap = new Uint8Array(0);
    } catch {
      // The system has no room for a second memory. The old one still works, and a timer must not end the process.
    }
  }
}

const parsed = (answer: string | undefined): never =>
  (answer === undefined ? undefined : JSON.parse(answer)) as never;

/** The text's length as UTF-8, or a little more where a piece ends inside a pair. */
function roomFor(text: string): number {
  const scratch = new Uint8Array(3 * PIECE);
  let bytes = 0;
  for (let at = 0; at < text.length; at += PIECE)
    bytes += encoder.encodeInto(text.slice(at, at + PIECE), scratch).written;
  return bytes;
}

/** The engine refuses half a surrogate pair anywhere but in an event. `JSON.stringify` escapes only such halves. */
function wellFormedJson(argument: unknown): string {
  const json = JSON.stringify(argument);
  if (!json.includes("\\ud")) return json;
  return JSON.stringify(argument, (_, value: unknown) =>
    typeof value === "string" ? value.toWellFormed() : value,
  );
}
