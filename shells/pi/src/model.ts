// The two requests that the extension makes by itself: a trial, and the report of a rewind.
import type { Command, Reply, Route, Shown } from "./binding/protocol.js";
import type { Context, Message } from "./host.js";

type Request<Do> = Extract<Command, { do: Do }>;

async function ask(
  ctx: Context,
  route: Route,
  messages: Message[],
  maxTokens: number,
): Promise<Message> {
  const model = ctx.modelRegistry.find(route.provider, route.model);
  if (!model) throw new Error(`pi knows no model ${route.model}`);
  return ctx.modelRegistry
    .streamSimple(model, { messages }, { maxTokens, signal: ctx.signal })
    .result();
}

export async function tryRequest(
  ctx: Context,
  { route, maxTokens }: Request<"try">,
  context: Message[],
): Promise<Reply> {
  const { stopReason, errorMessage } = await ask(
    ctx,
    route,
    context.flatMap(asSent),
    maxTokens,
  );
  if (stopReason === "aborted") return "cancelled";
  return stopReason === "error"
    ? { refused: { message: errorMessage ?? "", code: null, status: null } }
    : "done";
}

/** A model knows four roles. pi sends its own kinds of message as the user's, with a line or two around them. */
function asSent(message: Message): Message[] {
  if (["system", "user", "assistant", "toolResult"].includes(message.role))
    return [message];
  const content = message.content ?? message.summary ?? message.output;
  return message.excludeFromContext
    ? []
    : [
        {
          role: "user",
          content: content as Message["content"],
          timestamp: message.timestamp,
        },
      ];
}

/** The exploration goes as one text, because parts of it may be reports or excerpts that pi holds inside other entries. */
export async function writeReport(
  ctx: Context,
  { route, seqs, instruction, maxTokens }: Request<"writeReport">,
  shown: Shown,
): Promise<Reply> {
  const explored = new Set(seqs);
  const told = shown.messages
    .filter(({ seq }) => explored.has(seq))
    .map(({ role, text }) => `<${role}>\n${text}\n</${role}>`);
  const request = {
    role: "user",
    content: [...told, instruction].join("\n\n"),
    timestamp: Date.now(),
  };
  const {
    stopReason,
    errorMessage,
    content = [],
  } = await ask(ctx, route, [request], maxTokens);
  if (stopReason === "length") return "cutOff";
  if (stopReason !== "stop")
    return {
      failed: errorMessage ?? `the reply ended with ${String(stopReason)}`,
    };
  return {
    report:
      typeof content === "string"
        ? content
        : content.flatMap(({ text }) => text ?? []).join("\n"),
  };
}
