// The slash commands. None of them throws.
import {
  type Command,
  EXPLORATION_COMMANDS,
  RESCUE_COMMAND,
  runCommand,
  type Runner,
} from "./binding/commands.js";
import type { Caller, SlashCommand } from "./host.js";
import { messageOf, type Shell } from "./shell.js";

/** Changes the surface between turns, and holds off the next one meanwhile. */
async function whileIdle<T>(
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

function runner(shell: Shell, caller: Caller): Runner {
  return {
    run: (input) =>
      input === "dropMark" || (typeof input === "object" && "mark" in input)
        ? shell.runOnMarks(caller.agent.session, input)
        : shell.run(caller, input),
    runWhileIdle: (input) =>
      whileIdle(caller, (idle) => shell.run(idle, input)),
  };
}

function slashCommand(shell: Shell, command: Command): SlashCommand {
  const { name, description, hint } = command;
  return {
    name,
    description,
    input: { hint },
    async handler({ agent, signal, rawInput }) {
      const { ok, text, written } = await runCommand(
        command,
        rawInput,
        runner(shell, { agent, signal }),
      );
      const source = ok && written && { sourceEventSeq: written.metaSeq };
      return { kind: ok ? "success" : "error", text, ...source };
    },
  };
}

export function rescueCommands(shell: Shell): SlashCommand[] {
  const rescue = slashCommand(shell, RESCUE_COMMAND);
  const status: SlashCommand = {
    name: "rescue-status",
    description: "Show how full the context is",
    handler: (invocation) =>
      rescue.handler({ ...invocation, rawInput: "status" }),
  };
  return [rescue, status];
}

export const explorationCommands = (shell: Shell): SlashCommand[] =>
  EXPLORATION_COMMANDS.map((command) => slashCommand(shell, command));
