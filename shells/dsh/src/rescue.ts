// The rescue tools. None of them throws.
import type { Caller, Tool } from "./host.js";
import type { Outcome, Status } from "./binding/protocol.js";
import { parameters } from "./binding/tools.js";
import { ending, type Shell } from "./shell.js";
import { needsSession, safeTool } from "./tool.js";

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

/** The status, for a model. It has every figure, so the sentences about them would only cost tokens. */
async function compactStatus(
  shell: Shell,
  caller: Caller,
): Promise<{ ok: boolean }> {
  const compact: { ok: boolean; summary?: string[] } = await status(
    shell,
    caller,
  );
  // The host refuses a result that holds `undefined`.
  delete compact.summary;
  return compact;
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
        return (action === "rescue" ? rescue : compactStatus)(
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
            ? await compactStatus(shell, needsSession(caller))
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
