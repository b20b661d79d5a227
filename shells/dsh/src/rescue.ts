// The rescue tools. None of them throws.
import type { Caller, Tool } from "./host.js";
import type { Outcome, Status } from "./binding/protocol.js";
import { ending, type Shell } from "./shell.js";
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

export async function rescue(shell: Shell, caller: Caller): Promise<Outcome> {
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

/** The status, for a person. */
export async function statusText(
  shell: Shell,
  caller: Caller,
): Promise<string> {
  return statusLine(await status(shell, caller));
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
