// Reads just enough of a reply to tell whether the request was taken, and hands every byte on.
import { Buffer } from "node:buffer";

import type { Failure } from "./binding/protocol.js";
import {
  errorIn,
  EventSplitter,
  failureOf,
  inputTokens,
  isOpening,
  parsePayload,
} from "./events.js";

/** `unknown`: the reply broke off, or said neither within the limits below. */
export type Verdict = "accepted" | "unknown" | { refused: Failure };

/** A server refuses a size within seconds. One that only keeps the line open for longer is working on an answer. */
const LONGEST_HOLD_MS = 30_000;
/** Each opening event of the Responses API repeats the instructions and the tools. */
const MOST_HELD_BYTES = 4 << 20;

/** Takes a body's chunks, then `undefined` for its end, and gives a verdict as soon as there is one. */
type Judge = (chunk: Uint8Array | undefined) => Verdict | undefined;
type OnCount = (inputTokens: number | undefined) => void;
type Chunk = ReadableStreamReadResult<Uint8Array>;

export class Reply {
  readonly #response: Response;
  readonly #reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
  readonly #judge: Judge;
  readonly #held: Uint8Array[] = [];
  /** A read that was still waiting when the hold ended. */
  #pending: Promise<Chunk> | undefined;
  #usage: number | undefined;
  #onCount: OnCount | undefined;

  constructor(response: Response) {
    this.#response = response;
    this.#reader = response.body?.getReader();
    const isJson = /^application\/json/i.test(
      response.headers.get("content-type") ?? "",
    );
    const noteUsage = (tokens: number | undefined): void => {
      this.#usage ??= tokens;
    };
    this.#judge =
      isJson || !response.ok
        ? wholeBodyJudge(response, noteUsage)
        : streamJudge(noteUsage);
  }

  get status(): number {
    return this.#response.status;
  }

  /** Holds the body back until it shows the model's first output, or an error. */
  async verdict(): Promise<Verdict> {
    if (!this.#reader) return this.#judge(undefined) ?? "unknown";
    let timer: NodeJS.Timeout | undefined;
    const timeUp = new Promise<undefined>((resolve) => {
      timer = setTimeout(resolve, LONGEST_HOLD_MS, undefined);
    });
    try {
      for (let bytes = 0; bytes < MOST_HELD_BYTES;) {
        this.#pending = this.#reader.read();
        // A broken body is the caller's to see, when it reads that far.
        const read = await Promise.race([
          this.#pending.catch(() => undefined),
          timeUp,
        ]);
        if (!read) break;
        this.#pending = undefined;
        if (!read.done) this.#held.push(read.value);
        const verdict = this.#judge(read.value);
        if (verdict || read.done) return verdict ?? "unknown";
        bytes += read.value.length;
      }
      return "unknown";
    } finally {
      clearTimeout(timer);
    }
  }

  /**
   * The reply as the server gave it. `onCount` is called once: with the server's count of the request as soon as
   * that has gone by, or without one when the body ends.
   */
  deliver(onCount: OnCount): Response {
    const [original, reader] = [this.#response, this.#reader];
    this.#onCount = onCount;
    if (!reader || this.#usage !== undefined) this.#stopWatching();
    if (!reader) return original;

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
    const body = new ReadableStream(source, { highWaterMark: 0 });
    // The constructor refuses some statuses and status texts that servers send, and takes no address.
    const { status, statusText, ok, url, redirected, type, headers } = original;
    const response = new Response(body, {
      status: Math.min(status, 599),
      headers,
    });
    for (const [name, value] of Object.entries({
      status,
      statusText,
      ok,
      url,
      redirected,
      type,
    }))
      Object.defineProperty(response, name, { value });
    return response;
  }

  /** Closes the connection of a reply that the caller will not get. */
  discard(): void {
    this.#reader?.cancel().catch(() => undefined);
  }

  async #next(
    reader: ReadableStreamDefaultReader<Uint8Array>,
  ): Promise<Uint8Array | undefined> {
    let chunk: Uint8Array | undefined;
    try {
      chunk = (await (this.#pending ?? reader.read())).value;
      this.#pending = undefined;
      if (this.#onCount) this.#judge(chunk);
      return chunk;
    } finally {
      if (!chunk || this.#usage !== undefined) this.#stopWatching();
    }
  }

  #stopWatching(): void {
    this.#onCount?.(this.#usage);
    this.#onCount = undefined;
  }
}

type NoteUsage = (tokens: number | undefined) => void;

function wholeBodyJudge(
  { ok, status, statusText }: Response,
  noteUsage: NoteUsage,
): Judge {
  let chunks: Uint8Array[] = [];
  let bytes = 0;
  return (chunk) => {
    if (chunk) {
      bytes += chunk.length;
      if (bytes <= MOST_HELD_BYTES) chunks.push(chunk);
      return undefined;
    }
    const text = Buffer.concat(chunks).toString();
    chunks = [];
    if (!ok)
      return { refused: { message: text || statusText, code: null, status } };
    const payload = parsePayload(text);
    noteUsage(inputTokens(payload));
    const error = errorIn(payload);
    return error ? { refused: error } : "accepted";
  };
}

function streamJudge(noteUsage: NoteUsage): Judge {
  const splitter = new EventSplitter();
  let verdict: Verdict | undefined;
  return (chunk) => {
    for (const { name, data } of splitter.split(chunk)) {
      // Once the answer flows, only a count is worth parsing.
      if (verdict && !data.includes('_tokens"')) continue;
      const payload = parsePayload(data);
      noteUsage(inputTokens(payload));
      const error = errorIn(payload);
      if (error) verdict ??= { refused: error };
      else if (name === "error") verdict ??= { refused: failureOf(data) };
      else if (!isOpening(payload)) verdict ??= "accepted";
    }
    return splitter.isForeign ? (verdict ??= "unknown") : verdict;
  };
}
