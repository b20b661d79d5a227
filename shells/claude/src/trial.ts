// Asking the server whether a smaller request cures a refusal that names no cause.
import { ending, type Errand } from "./binding/machine.js";
import type { Reply } from "./binding/protocol.js";
import { start } from "./engine.js";
import type { Claude } from "./host.js";
import { Session } from "./session.js";

/** A trial is a little heavier than the request that it stands for, which may have been only just too large. */
const WEIGHT = 1.05;
/** One token, for any tokenizer. */
const FILLER = " the";

/**
 * A plugin can send only a request of its own, which may lack whatever was at fault. So a smaller one proves something
 * only if the whole conversation, sent in the same way, is refused.
 */
export async function tryRequest(
  $: Claude,
  session: Session,
  { transaction, maxTokens }: Extract<Errand, { do: "try" }>,
): Promise<Reply> {
  const whole = await send($, session, maxTokens);
  if (typeof whole === "string" || !("refused" in whole))
    return { failed: "the whole conversation is not refused for its size" };
  // Without events, only a smaller reserve is on trial.
  if (transaction.events.length === 0) return whole;
  const { engine, file, host } = session;
  const copy = await Session.open(await start($, engine.config), file, host);
  await copy.write(transaction);
  return send($, copy, maxTokens);
}

/** The conversation as one text, with filler for the system prompt and the tools, which a plugin cannot read whole. */
async function promptOf(session: Session): Promise<string> {
  const shown = await session.question({ show: "surface" });
  const measured = await session.question({ status: { preview: false } });
  const { messages } = ending(shown, "shown").shown;
  const tokens = WEIGHT * ending(measured, "status").status.derivedTokens;
  const lacking = messages.reduce((rest, it) => rest - it.tokens, tokens);
  const texts = messages.map(({ text }) => text);
  return [FILLER.repeat(Math.max(lacking, 0)), ...texts].join("\n\n");
}

async function send(
  $: Claude,
  session: Session,
  maxTokens: number,
): Promise<Reply> {
  const prompt = await promptOf(session);
  const model = await $.session.model();
  const stream = $.model.stream({ model, prompt, maxTokens });
  let piece = await stream.next();
  while (!piece.done) piece = await stream.next();
  const reply = piece.value;
  if (reply.isAnswered) return "done";
  if (reply.reason !== "api-error")
    return reply.reason === "aborted" ? "cancelled" : "done";
  return { refused: { message: "", code: reply.error, status: reply.status } };
}
