// One instance of the WebAssembly module, and how text crosses to it. `src/boundary.rs` is the other side.
import type { Answer, Argument, Name } from "./calls.js";
import { copyPagesInUse } from "./memory.js";
import { wasmModule } from "./wasm.js";

type Exports = Record<Name, (session: number, capacity: number) => number> & {
  memory: WebAssembly.Memory;
};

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
  /** A call was torn off halfway, so nothing in this instance can be trusted. */
  trapped = false;
  #exports = this.#instantiate();
  #heap = new Uint8Array(0);
  #staged = "";
  #answer: string | undefined;
  #readText: ReadText | undefined;
  #freedBytes = 0;
  #move: ReturnType<typeof setTimeout> | undefined;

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
    const answer = this.callWithText(name, json, session, readText);
    return (
      answer === undefined ? undefined : JSON.parse(answer)
    ) as Answer<Call>;
  }

  /** For a text that is already as the export wants it, and an answer that is wanted as it is. */
  callWithText(
    name: Name,
    text: string,
    session = 0,
    readText?: ReadText,
  ): string | undefined {
    if (this.trapped) throw new Error("the engine stopped during this job");
    const capacity = this.#stage(text);
    let succeeded: number;
    try {
      this.#readText = readText;
      succeeded = this.#exports[name](session, capacity);
    } catch (trap) {
      this.trapped = true;
      throw trap;
    } finally {
      this.#readText = undefined;
      this.#staged = "";
    }
    const answer = this.#answer;
    this.#answer = undefined;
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
        this.#noteFreed(bytes >>> 0);
      },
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
