// Checkpoint and rewind: the two services that other plugins can use.
import { RewindError } from "./binding/errors.js";
import type { Agent, Session } from "./host.js";
import type { Input, Mark, Rewound } from "./binding/protocol.js";
import { ending, type Shell } from "./shell.js";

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
