// The slash commands. None of them throws.
import type { View } from "./binding/protocol.js";
import type { Caller, CommandResult, SlashCommand } from "./host.js";
import { limit } from "./limit.js";
import { rescue, statusText } from "./rescue.js";
import {
  checkpointService,
  dropMark,
  rewindService,
  rewoundLine,
} from "./rewind.js";
import { ending, messageOf, type Shell } from "./shell.js";

/** What follows a command's name: its first word in lower case, the rest, and both as typed. */
interface Words {
  verb: string;
  rest: string;
  line: string;
}

type Action = (
  shell: Shell,
  caller: Caller,
  words: Words,
) => Promise<CommandResult>;

const answer = (ok: boolean, text: string): CommandResult => ({
  kind: ok ? "success" : "error",
  text,
});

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

const rescueNow: Action = async (shell, caller) => {
  const { ok, message, written } = await whileIdle(caller, (idle) =>
    rescue(shell, idle),
  );
  const source = ok && written && { sourceEventSeq: written.metaSeq };
  return { ...answer(ok, message), ...source };
};

const status: Action = async (shell, caller) =>
  answer(true, await statusText(shell, caller));

// The answer is stored in the log, so it outlines the messages and does not repeat them.
const VIEWS = new Map<string, View>([
  ["", "outline"],
  ["digest", "digest"],
  ["folds", "folds"],
]);

const show: Action = async (shell, caller, { rest }) => {
  const view = VIEWS.get(rest.toLowerCase());
  if (!view)
    return answer(
      false,
      "Use /rescue show, /rescue show digest or /rescue show folds.",
    );
  const { shown } = ending(await shell.run(caller, { show: view }), "shown");
  return answer(true, shown.text ?? "");
};

const steer: Action = async (shell, caller, { line }) => {
  const { steered } = ending(
    await shell.run(caller, { steer: { typed: line } }),
    "steered",
  );
  return answer(steered.ok, steered.message);
};

const RESCUE_ACTIONS = new Map<string, Action>([
  ["", rescueNow],
  ["status", status],
  ["limit", limit],
  ["show", show],
  ["keep", steer],
  ["unkeep", steer],
  ["note", steer],
  ["unnote", steer],
]);
const RESCUE_HINT =
  "[status | limit N|auto | show [digest|folds] | keep SEQ|last|WORDS | unkeep SEQ|all | note TEXT | unnote N|all]";

const anyRescue: Action = async (shell, caller, words) =>
  RESCUE_ACTIONS.get(words.verb)?.(shell, caller, words) ??
  answer(false, `Use /rescue ${RESCUE_HINT}.`);

const checkpoint: Action = async (shell, { agent }, { line }) => {
  const { id } = await checkpointService(shell).mark(agent.session, line);
  return answer(
    true,
    `Checkpoint ${id} is set. /rewind folds what the agent does from here into a report.`,
  );
};

const rewind: Action = async (shell, caller, { line }) => {
  if (line.toLowerCase() === "drop") {
    const { mark, message } = await dropMark(shell, caller.agent.session);
    return answer(mark !== null, message);
  }
  if (line) return answer(false, "Use /rewind, or /rewind drop.");
  const rewound = await whileIdle(caller, ({ agent, signal }) =>
    rewindService(shell).rewind(agent, signal),
  );
  return answer(true, rewoundLine(rewound));
};

function handler(shell: Shell, action: Action): SlashCommand["handler"] {
  return async ({ agent, signal, rawInput }) => {
    const line = rawInput.trim();
    const [verb = ""] = line.split(/\s/, 1);
    const words = {
      verb: verb.toLowerCase(),
      rest: line.slice(verb.length).trim(),
      line,
    };
    return action(shell, { agent, signal }, words).catch((error: unknown) =>
      answer(false, messageOf(error)),
    );
  };
}

export function rescueCommands(shell: Shell): SlashCommand[] {
  return [
    {
      name: "rescue",
      description:
        "Shrink this session's context now, or see and steer its folds",
      input: { hint: RESCUE_HINT },
      handler: handler(shell, anyRescue),
    },
    {
      name: "rescue-status",
      description: "Show how full the context is",
      handler: handler(shell, status),
    },
  ];
}

export function explorationCommands(shell: Shell): SlashCommand[] {
  return [
    {
      name: "checkpoint",
      description: "Mark the start of an exploration",
      input: { hint: "[OBJECTIVE]" },
      handler: handler(shell, checkpoint),
    },
    {
      name: "rewind",
      description:
        "Fold the exploration since the last checkpoint into a report",
      input: { hint: "[drop]" },
      handler: handler(shell, rewind),
    },
  ];
}
