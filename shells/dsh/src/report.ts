// The one model call that the plugin makes: the report of a rewind.
import { randomUUID } from "node:crypto";

import type { Caller, Services } from "./host.js";
import type { Command, Reply } from "./binding/protocol.js";

export async function writeReport(
  llm: Services["llm"],
  { agent: { session }, signal }: Caller,
  {
    route,
    seqs,
    instruction,
    maxTokens,
  }: Extract<Command, { do: "writeReport" }>,
): Promise<Reply> {
  const { reasoning } = await llm.resolveModelInfo(
    route.provider,
    route.model,
    signal,
  );
  // From format 3 on, the system prompt is on the surface.
  const prompts = session.surface.nodes.filter(
    (seq) => session.eventAt(seq)?.type === "system/message",
  );
  const shown = [...new Set([...prompts, ...seqs])].flatMap((seq) => {
    const event = session.eventAt(seq);
    return (event && session.deriveEventMessage(event)) ?? [];
  });
  const content = [{ type: "text", text: instruction }];
  const stream = llm.stream({
    ...route,
    system: session.requestHeader()?.system,
    tools: session.requestHeader()?.tools,
    toolHistory: session.toolHistory?.(),
    messages: [
      ...shown,
      { id: randomUUID(), role: "user", content, source: { kind: "user" } },
    ],
    reasoningEffort: reasoning?.efforts.find((effort) => effort.id === "off")
      ?.id,
    maxTokens,
    sessionId: session.id,
    signal,
  });

  const texts = new Map<number, string>();
  for await (const chunk of stream) {
    if (chunk.type === "text-delta")
      texts.set(chunk.index, (texts.get(chunk.index) ?? "") + chunk.text);
    if (chunk.type === "block-end" && chunk.block.type === "text")
      texts.set(chunk.index, chunk.block.text ?? "");
    if (chunk.type === "block-end" && chunk.block.type === "tool-call")
      return { failed: "the model called a tool" };
    if (chunk.type !== "finish") continue;
    if (chunk.reason.kind === "max-tokens") return "cutOff";
    // The host counts a reply without content as a failure, and the engine asks for an empty report again.
    const { failure } = chunk.reason;
    if (failure && failure.code !== "EMPTY_RESPONSE")
      return { failed: failure.message ?? chunk.reason.kind };
  }
  return { report: [...texts.values()].join("\n") };
}
