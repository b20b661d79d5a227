// Checkpoint and rewind: two services, and the tools and prompt sections that offer them to the model.
import type { Agent, Session, Tool } from "./host.js";
import type {
  Input,
  Mark,
  RewindError as Code,
  Rewound,
} from "./binding/protocol.js";
import { explorationDeclarations, rewoundText } from "./binding/tools.js";
import { ending, type Shell } from "./shell.js";
import { needsSession, tool } from "./tool.js";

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
      return ending(end, "rewound").rewound;
    },
  };
}

interface Dropped {
  mark: Mark | null;
  message: string;
}

async function dropMark(shell: Shell, session: Session): Promise<Dropped> {
  const { mark, message } = ending(
    await shell.runOnMarks(session, "dropMark"),
    "markDropped",
  );
  return { mark, message };
}

export function explorationTools(shell: Shell): Tool<never, object>[] {
  const { checkpoint, rewind } = explorationDeclarations(shell.config);
  return [
    tool(
      {
        ...checkpoint.declaration,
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
        ...rewind.declaration,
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
      (result) => ("message" in result ? result.message : rewoundText(result)),
    ),
  ];
}

export function explorationSections({
  config,
}: Shell): { name: string; order: number; text: string }[] {
  const { checkpoint, rewind } = explorationDeclarations(config);
  return [
    { name: "tool:checkpoint", order: 150, text: checkpoint.guideline },
    { name: "tool:rewind", order: 151, text: rewind.guideline },
  ];
}
