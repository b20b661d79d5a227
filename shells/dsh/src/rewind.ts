// Checkpoint and rewind: two services, and the tools and prompt sections that offer them to the model.
import type { Agent, Session, Tool } from "./host.js";
import type {
  Input,
  Mark,
  RewindError as Code,
  Rewound,
} from "./binding/protocol.js";
import { ending, type Shell } from "./shell.js";
import { needsSession, parameters, tool } from "./tool.js";

/** `ctx.checkpoint` */
export interface CheckpointService {
  mark(
    session: Session,
    objective?: string,
  ): Promise<Pick<Mark, "id" | "logLength">>;
  latestMark(sessionId: string): Promise<Mark | undefined>;
  hasActive(sessionId: string): Promise<boolean>;
  completeFold(sessionId: string, id: number): Promise<void>;
}

/** `ctx.rewind` */
export interface RewindService {
  rewind(agent: Agent, signal?: AbortSignal): Promise<Rewound>;
}

/** Nothing was folded, and the mark is as it was. */
export class RewindError extends Error {
  override readonly name = "RewindError";

  constructor(
    readonly code: Code,
    message: string,
  ) {
    super(message);
  }
}

export function checkpointService(shell: Shell): CheckpointService {
  const ask = async (
    session: Session | string,
    input: Input,
  ): Promise<{ latest: Mark | null; active: boolean }> =>
    ending(await shell.runOnMarks(session, input), "marks");
  return {
    async mark(session, objective) {
      const { latest } = await ask(session, {
        mark: { objective: objective ?? null },
      });
      if (!latest) throw new Error("the engine kept no mark");
      return { id: latest.id, logLength: latest.logLength };
    },
    latestMark: async (sessionId) =>
      (await ask(sessionId, "latestMark")).latest ?? undefined,
    hasActive: async (sessionId) => (await ask(sessionId, "latestMark")).active,
    async completeFold(sessionId, id) {
      await ask(sessionId, { completeFold: { id } });
    },
  };
}

export function rewindService(shell: Shell): RewindService {
  return {
    async rewind(agent, signal) {
      const end = await shell.run({ agent, signal }, "rewind");
      if (end.do === "rewindFailed")
        throw new RewindError(end.code, end.message);
      const { rewound } = ending(end, "rewound");
      if (shell.config.verbose)
        shell.log("info", `${agent.session.id}: ${rewoundLine(rewound)}`);
      return rewound;
    },
  };
}

interface Dropped {
  mark: Mark | null;
  message: string;
}

export async function dropMark(
  shell: Shell,
  session: Session,
): Promise<Dropped> {
  const { mark, message } = ending(
    await shell.runOnMarks(session, "dropMark"),
    "markDropped",
  );
  return { mark, message };
}

export const rewoundLine = ({
  markId,
  foldedNodes,
  start,
  end,
  foldedChars,
  reportChars,
}: Rewound): string =>
  `Rewound to checkpoint ${markId}: ${foldedNodes} messages (seq ${start} to ${end}, ${foldedChars} characters) became a report of ${reportChars} characters.`;

export function explorationTools(shell: Shell): Tool<never, object>[] {
  const names = shell.config;
  return [
    tool(
      {
        name: names.checkpoint.toolName,
        description: `Mark the start of an exploration, so that ${names.rewind.toolName} can later fold it into a short report.`,
        parameters: parameters({
          objective: {
            type: "string",
            description: "What you want to find out.",
          },
        }),
        execute: async ({ objective }: { objective?: string }, caller) =>
          checkpointService(shell).mark(
            needsSession(caller).agent.session,
            objective,
          ),
      },
      (mark) => JSON.stringify(mark),
    ),
    tool(
      {
        name: names.rewind.toolName,
        description: `Replace everything since the last open ${names.checkpoint.toolName} with a short report. Files on disk stay as they are.`,
        parameters: parameters({
          drop: {
            type: "boolean",
            description: "Only close it; fold nothing.",
          },
        }),
        async execute(
          { drop }: { drop?: boolean },
          caller,
        ): Promise<Rewound | Dropped> {
          const { agent, signal } = needsSession(caller);
          return drop
            ? dropMark(shell, agent.session)
            : rewindService(shell).rewind(agent, signal);
        },
      },
      (result) => ("message" in result ? result.message : rewoundLine(result)),
    ),
  ];
}

export function explorationSections({
  config,
}: Shell): { name: string; order: number; text: string }[] {
  const [checkpoint, rewind] = [
    config.checkpoint.toolName,
    config.rewind.toolName,
  ];
  return [
    {
      name: "tool:checkpoint",
      order: 150,
      text: `Before an exploration of more than one tool call, call \`${checkpoint}\` with its objective.`,
    },
    {
      name: "tool:rewind",
      order: 151,
      text: `When that exploration has its answer, call \`${rewind}\` once: a report replaces it and frees the context.`,
    },
  ];
}
