// The rescue tools and commands. None of them throws.
import type { Caller, CommandResult, SlashCommand, Tool } from "./host.js";
import type { Outcome, Status } from "./binding/protocol.js";
import { ending, messageOf, type Shell } from "./shell.js";
import { needsSession, parameters, safeTool } from "./tool.js";

async function status(
  shell: Shell,
  caller: Caller,
): Promise<Status & { foldSupported: object }> {
  const { status } = ending(
    await shell.run(caller, { status: { preview: true } }),
    "status",
  );
  // A host that cannot fold cannot be read either, so it never gets this far.
  return { ...status, foldSupported: { ok: true, missing: [] } };
}

async function rescue(shell: Shell, caller: Caller): Promise<Outcome> {
  return ending(await shell.run(caller, { rescue: { force: true } }), "done")
    .outcome;
}

export function rescueTools(shell: Shell): Tool<never, object>[] {
  return [
    safeTool({
      name: "context_rescue",
      description:
        "Report how full this session's context is (status), or shrink it now without losing anything (rescue).",
      parameters: parameters({
        action: {
          type: "string",
          enum: ["status", "rescue"],
          description: "Default: status.",
        },
      }),
      async execute({ action = "status" }: { action?: string }, caller) {
        if (action !== "status" && action !== "rescue")
          throw new Error("action must be status or rescue");
        return (action === "rescue" ? rescue : status)(
          shell,
          needsSession(caller),
        );
      },
    }),
    safeTool({
      name: "context_rescue_estimate",
      description:
        "Say whether an error text means a context overflow, and how large this session is. Changes nothing.",
      parameters: parameters({
        text: { type: "string", description: "The error text." },
      }),
      async execute({ text = "" }: { text?: string }, caller) {
        const detected = shell.engine.call("detect", {
          message: text,
          code: null,
          status: null,
        });
        return {
          ok: true,
          detected,
          session: caller.agent
            ? await status(shell, needsSession(caller))
            : null,
        };
      },
    }),
    safeTool({
      name: "context_rescue_fold",
      description:
        "Fold this session's oldest history into a digest now, with no model call.",
      parameters: parameters({}),
      async execute(_: object, caller) {
        return ending(
          await shell.run(needsSession(caller), { fold: { span: null } }),
          "done",
        ).outcome;
      },
    }),
  ];
}

export function rescueCommands(shell: Shell): SlashCommand[] {
  async function run(caller: Caller, action: string): Promise<CommandResult> {
    try {
      if (action === "status")
        return {
          kind: "success",
          text: statusLine(await status(shell, caller)),
        };
      if (action)
        return { kind: "error", text: "Use /rescue, or /rescue status." };
      const outcome = await caller.agent.runMaintenance((own) =>
        rescue(shell, {
          agent: caller.agent,
          signal: caller.signal ? AbortSignal.any([own, caller.signal]) : own,
        }),
      );
      const source = outcome.written && {
        sourceEventSeq: outcome.written.metaSeq,
      };
      return outcome.ok
        ? { kind: "success", text: outcome.message, ...source }
        : { kind: "error", text: outcome.message };
    } catch (error) {
      return {
        kind: "error",
        text: `Nothing was changed: ${messageOf(error)}. Try again when the agent is idle.`,
      };
    }
  }
  return [
    {
      name: "rescue",
      description:
        "Shrink this session's context now; add `status` to look only",
      handler: (invocation) =>
        run(invocation, invocation.rawInput.trim().toLowerCase()),
    },
    {
      name: "rescue-status",
      description: "Show how full the context is",
      handler: (caller) => run(caller, "status"),
    },
  ];
}

function statusLine({
  window,
  preview,
  previewOversized: cut,
  lastAttempt,
  ...status
}: Status): string {
  const percent = Math.round(100 * status.occupancy);
  return [
    `${status.derivedTokens} of ${window.windowTokens} tokens (${percent}%, ${status.state}), ${status.measuredTokens} in ${status.surfaceNodes} messages`,
    preview &&
      `a rescue would fold ${preview.shadowedNodes} messages (${preview.shadowedTokens} tokens)`,
    cut &&
      `a rescue would cut seq ${cut.startSeq} from ${cut.tokens} to ${cut.keptTokens} tokens`,
    status.damage ?? status.obstacle,
    `pruner ${status.toolResultPruner}, compaction ${status.laneRefused ? "refused" : status.hostCompaction}`,
    status.openTransactions.length > 0 &&
      `open compaction ${status.openTransactions.join(", ")}`,
    lastAttempt && `last attempt: ${lastAttempt.reason}`,
  ]
    .filter(Boolean)
    .join("; ");
}
