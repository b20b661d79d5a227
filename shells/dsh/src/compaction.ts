// With `digestCompaction`, the host still decides when to compact, and the engine's fold takes its summary's place.
// The host has no hook for that, so two methods of its compaction service are overridden while the plugin is loaded.
import { whileIdle } from "./commands.js";
import type { Agent, Caller, Compacted, Services } from "./host.js";
import { ending, type Shell } from "./shell.js";

type Overrides = Pick<Services["compaction"], "compactNow" | "compactRegion">;

export function takeOverCompaction(shell: Shell): void {
  const { ctx } = shell;
  const overridden = new Set<Partial<Overrides>>();

  /** As the host's own: null where there is too little history. */
  async function fold(caller: Caller): Promise<Compacted | null> {
    const end = await shell.run(caller, { fold: { span: null } });
    const { written, folded, reason, message } = ending(end, "done").outcome;
    if (reason === "nothing-to-fold") return null;
    if (!written || !folded) throw new Error(message);
    const { session } = caller.agent;
    const summary = session.eventAt(written.metaSeq)?.data as Compacted;
    return { ...summary, ...written, summarySeq: written.metaSeq };
  }

  const overrides: Overrides = {
    compactRegion: (_start, _end, agent, signal) => fold({ agent, signal }),
    compactNow: (agent, signal) =>
      whileIdle({ agent, signal }, async (idle) => {
        const compacted = await fold(idle);
        await ctx.get("sessions")?.flush(agent.session);
        return compacted;
      }),
  };

  /** In the web profile each preset has a service of its own, which only an agent leads to. */
  function override(agent: Agent | undefined): void {
    const service = agent && shell.service(agent, "compaction");
    if (service && !Object.hasOwn(service, "compactNow"))
      overridden.add(Object.assign(service, overrides));
  }

  ctx.on("session/event", (session, { type }) => {
    if (type === "turn/start" || type === "command/run")
      override(ctx.get("agents")?.get(session.id));
  });
  ctx.effect(() => () => {
    for (const service of overridden) {
      delete service.compactNow;
      delete service.compactRegion;
    }
  });
}
