// A trial: the agent's request as it would be after some events, none of which is written.
import type { Command, Reply } from "./binding/protocol.js";
import { failureOf } from "./failure.js";
import type {
  Caller,
  Message,
  Services,
  Session,
  SessionEvent,
} from "./host.js";

/** The two spellings of a replacement: up to format 2, and from format 3 on. */
interface Replace {
  start?: number;
  end?: number;
  startSeq?: number;
  endSeq?: number;
}

interface Offload {
  targets: { seq: number; imageIndexes: number[] }[];
}

export async function tryRequest(
  llm: Services["llm"],
  { agent: { session }, signal }: Caller,
  { route, transaction, maxTokens }: Extract<Command, { do: "try" }>,
): Promise<Reply> {
  const header = session.requestHeader();
  const enough = new AbortController();
  const stream = llm.stream({
    ...header?.config,
    ...route,
    maxTokens,
    system: header?.system,
    tools: header?.tools,
    toolHistory: session.toolHistory?.(),
    messages: messagesAfter(session, transaction.events),
    sessionId: session.id,
    signal: signal ? AbortSignal.any([signal, enough.signal]) : enough.signal,
  });
  for await (const chunk of stream) {
    // Adapters report usage before they finish, also when they fail.
    if (chunk.type === "usage") continue;
    const failure = chunk.type === "finish" ? chunk.reason.failure : undefined;
    enough.abort();
    // With so little output a reply may well be empty, which the host counts as a failure.
    return failure && failure.code !== "EMPTY_RESPONSE"
      ? { refused: failureOf(failure) }
      : "done";
  }
  return { failed: "the model's stream ended without a word" };
}

function messagesAfter(
  session: Session,
  events: readonly SessionEvent[],
): Message[] {
  const surface = session.surface.nodes.flatMap(
    (seq) => session.eventAt(seq) ?? [],
  );
  const offloaded = new Map<number, number[]>();
  for (const event of events) {
    if (event.type === "image/offload")
      for (const { seq, imageIndexes } of (event.data as Offload).targets)
        offloaded.set(seq, imageIndexes);
    if (typeof event.surfaceOp !== "object") continue;
    const span = event.surfaceOp as Replace;
    const position = (seq?: number): number =>
      surface.findIndex((node) => node.seq === seq);
    const first = position(span.startSeq ?? span.start);
    const last = position(span.endSeq ?? span.end);
    if (first < 0 || last < first) throw new Error("the log has moved on");
    surface.splice(first, last - first + 1, event);
  }
  return surface.flatMap((event) => {
    const message = session.deriveEventMessage(event);
    const images = offloaded.get(event.seq);
    return (message && images ? without(images, message) : message) ?? [];
  });
}

function without(images: number[], message: Message): Message {
  let index = 0;
  const content = (message.content as { type: string }[]).map((block) =>
    block.type === "image" && images.includes(index++)
      ? { ...block, offloaded: true }
      : block,
  );
  return { ...message, content };
}
