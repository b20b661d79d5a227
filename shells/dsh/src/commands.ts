// The slash commands. None of them throws.
import type { SlashCommand as Offered } from "./binding/protocol.js";
import type { Caller, CommandResult, SlashCommand } from "./host.js";
import { messageOf, type Shell } from "./shell.js";

/** Changes the surface between turns, and holds off the next one meanwhile. */
export async function whileIdle<T>(
  { agent, signal }: Caller,
  job: (caller: Caller) => Promise<T>,
): Promise<T> {
  const started = { yet: false };
  try {
    return await agent.runMaintenance((own) => {
      started.yet = true;
      return job({
        agent,
        signal: signal ? AbortSignal.any([own, signal]) : own,
      });
    });
  } catch (error) {
    if (started.yet) throw error;
    throw new Error(
      `Nothing was changed: ${messageOf(error)}. Try again when the agent is idle.`,
    );
  }
}

export function slashCommand(
  shell: Shell,
  { name, description, hint }: Offered,
): SlashCommand {
  async function answer(caller: Caller, line: string): Promise<CommandResult> {
    const call = { command: { name, line, now: Date.now() } };
    const { ok, text, ending } = await (shell.engine.call("needs_idle", call)
      ? whileIdle(caller, (idle) => shell.call(idle, call))
      : shell.call(caller, call));
    const written = ending?.do === "done" && ending.outcome.written;
    const source = ok && written && { sourceEventSeq: written.metaSeq };
    return { kind: ok ? "success" : "error", text, ...source };
  }
  return {
    name,
    description,
    ...(hint && { input: { hint } }),
    handler: ({ agent, signal, rawInput }) =>
      answer({ agent, signal }, rawInput).catch((error: unknown) => ({
        kind: "error",
        text: messageOf(error),
      })),
  };
}
