// The slash commands, as every host offers them.
import { type Ending, ending, messageOf } from "./machine.js";
import type { Input, View, Written } from "./protocol.js";
import { rewoundText } from "./tools.js";

/** How a host runs an exchange for the person who typed a command. */
export interface Runner {
  run(input: Input): Promise<Ending>;
  /** For what changes the surface. It throws if the agent is at work. */
  runWhileIdle(input: Input): Promise<Ending>;
}

export interface Answer {
  ok: boolean;
  text: string;
  /** The events that hold the digest, if one was written. */
  written?: Written | null;
}

/** What follows a command's name: its first word in lower case, the rest, and both as typed. */
interface Words {
  verb: string;
  rest: string;
  line: string;
}

type Action = (runner: Runner, words: Words) => Promise<Answer>;

export interface Command {
  name: string;
  description: string;
  hint: string;
  action: Action;
}

/** Never throws. */
export async function runCommand(
  command: Command,
  typed: string,
  runner: Runner,
): Promise<Answer> {
  const line = typed.trim();
  const [verb = ""] = line.split(/\s/, 1);
  const rest = line.slice(verb.length).trim();
  return command
    .action(runner, { verb: verb.toLowerCase(), rest, line })
    .catch((error: unknown) => refuse(messageOf(error)));
}

const refuse = (text: string): Answer => ({ ok: false, text });

const rescueNow: Action = async (runner) => {
  const end = await runner.runWhileIdle({ rescue: { force: true } });
  const { ok, message, written } = ending(end, "done").outcome;
  return { ok, text: message, written };
};

const summary = (end: Ending): Answer => ({
  ok: true,
  text: ending(end, "status").status.summary.join("\n"),
});

const status: Action = async (runner) =>
  summary(await runner.run({ status: { preview: true } }));

/** No model has a smaller window, so a lower figure has lost its "k". */
const LEAST_TOKENS = 1024;

/** Reads 32768, 32,768 or 32k, where k is 1,000: of the two meanings, the one that is never too high. */
function tokensOf(text: string): number | undefined {
  const [, digits, thousands] =
    /^(\d{1,9})(k?)$/.exec(text.replace(/[,_ ]/g, "")) ?? [];
  const tokens = Number(digits) * (thousands ? 1000 : 1);
  return tokens >= LEAST_TOKENS ? tokens : undefined;
}

/** The user names the window of the session's model, for every session of the home. */
const limit: Action = async (runner, { rest }) => {
  const typed = rest.toLowerCase();
  const window = typed === "auto" ? null : tokensOf(typed);
  if (window === undefined)
    return refuse(
      `Use /rescue limit N, with at least ${LEAST_TOKENS} tokens (such as 32768 or 32k), or /rescue limit auto.`,
    );
  return summary(await runner.run({ setLimit: { window, now: Date.now() } }));
};

// A host may store the answer in its log, so it outlines the messages and does not repeat them.
const VIEWS = new Map<string, View>([
  ["", "outline"],
  ["digest", "digest"],
  ["folds", "folds"],
]);

const show: Action = async (runner, { rest }) => {
  const view = VIEWS.get(rest.toLowerCase());
  if (!view)
    return refuse(
      "Use /rescue show, /rescue show digest or /rescue show folds.",
    );
  const { shown } = ending(await runner.run({ show: view }), "shown");
  return { ok: true, text: shown.text ?? "" };
};

const steer: Action = async (runner, { line }) => {
  const { steered } = ending(
    await runner.run({ steer: { typed: line } }),
    "steered",
  );
  return { ok: steered.ok, text: steered.message };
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

export const RESCUE_COMMAND: Command = {
  name: "rescue",
  description: "Shrink this session's context now, or see and steer its folds",
  hint: "[status | limit N|auto | show [digest|folds] | keep SEQ|last|WORDS | unkeep SEQ|all | note TEXT | unnote N|all]",
  action: async (runner, words) =>
    RESCUE_ACTIONS.get(words.verb)?.(runner, words) ??
    refuse(`Use /rescue ${RESCUE_COMMAND.hint}.`),
};

const checkpoint: Action = async (runner, { line }) => {
  const { latest } = ending(
    await runner.run({ mark: { objective: line } }),
    "marks",
  );
  if (!latest) throw new Error("the engine kept no mark");
  return {
    ok: true,
    text: `Checkpoint ${latest.id} is set. /rewind folds what the agent does from here into a report.`,
  };
};

const rewind: Action = async (runner, { line }) => {
  if (line.toLowerCase() === "drop") {
    const { mark, message } = ending(
      await runner.run("dropMark"),
      "markDropped",
    );
    return { ok: mark !== null, text: message };
  }
  if (line) return refuse("Use /rewind, or /rewind drop.");
  const end = await runner.runWhileIdle("rewind");
  if (end.do === "rewindFailed") return refuse(end.message);
  return { ok: true, text: rewoundText(ending(end, "rewound").rewound) };
};

export const EXPLORATION_COMMANDS: Command[] = [
  {
    name: "checkpoint",
    description: "Mark the start of an exploration",
    hint: "[OBJECTIVE]",
    action: checkpoint,
  },
  {
    name: "rewind",
    description: "Fold the exploration since the last checkpoint into a report",
    hint: "[drop]",
    action: rewind,
  },
];
