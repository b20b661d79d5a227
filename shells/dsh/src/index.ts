// The DSH plugin. It registers names and hooks; every decision is the engine's.
import type { Family } from "./binding/protocol.js";
import { slashCommand } from "./commands.js";
import { takeOverCompaction } from "./compaction.js";
import { attachHooks } from "./hooks.js";
import type { Context } from "./host.js";
import { checkpointService, rewindService } from "./services.js";
import { messageOf, Shell } from "./shell.js";
import { tool } from "./tools.js";

export type { CheckpointService, RewindService } from "./services.js";
export { RewindError } from "./binding/errors.js";
export { Config } from "./schema.js";

export const name = "ctxfold";
export const inject = ["tools"];

/** Where the tools' guidelines start in the system prompt, and what the host knows them by. */
const GUIDELINE_ORDER = 150;
const GUIDELINE_NAMES = ["tool:checkpoint", "tool:rewind"];

export function apply(ctx: Context, settings?: unknown): void {
  const shell = new Shell(ctx, settings);
  const { config } = shell;
  if (!config.enabled) return;
  const { tools, commands } = shell.engine.call("offer", null);
  attachHooks(shell);
  if (config.digestCompaction && config.mode !== "diagnose")
    takeOverCompaction(shell);

  function claim(name: string, register: () => unknown): void {
    try {
      register();
    } catch (error) {
      shell.log(
        "warn",
        `${name} is left to another plugin (${messageOf(error)})`,
      );
    }
  }

  /** Registers a family's tools, and its commands once it is their `turn`. */
  function offer(family: Family, turn?: Promise<unknown>): void {
    for (const declared of tools.filter((it) => it.family === family))
      claim(`the tool ${declared.name}`, () =>
        ctx.get("tools")?.register(tool(shell, declared)),
      );
    ctx.inject(["commands"], ({ commands: registry }) => {
      const claimAll = (): void => {
        for (const command of commands.filter((it) => it.family === family))
          claim(`the command /${command.name}`, () =>
            registry.register(slashCommand(shell, command)),
          );
      };
      if (turn) void turn.then(claimAll, claimAll);
      else claimAll();
    });
  }

  /** The plugins that ctxfold replaces fail the boot if their names are taken, and they may load after it. */
  function isStillInstalled(...packages: string[]): boolean {
    const rows = [...(ctx.get("loader")?.entries() ?? [])];
    const row = rows.find(
      (row) => packages.includes(row.options.name) && !row.disabled,
    );
    if (row)
      shell.log(
        "warn",
        `${row.options.name} is still installed and keeps its tools; remove it to use ctxfold's`,
      );
    return row !== undefined;
  }

  offer("memory");
  if (!isStillInstalled("dsh-context-rescue")) offer("rescue");
  if (
    config.checkpoint.enabled &&
    !isStillInstalled("@dpskh/tool-checkpoint", "@dpskh/tool-rewind")
  ) {
    // Other plugins use these plain names too, and would fail to load if they found them taken.
    offer("exploration", ctx.get("loader")?.await());
    claim("the service checkpoint", () =>
      ctx.provide("checkpoint", checkpointService(shell)),
    );
    claim("the service rewind", () =>
      ctx.provide("rewind", rewindService(shell)),
    );
    ctx.inject(["systemPrompt"], ({ systemPrompt }) => {
      const guidelines = tools.flatMap(({ guideline }) => guideline ?? []);
      guidelines.forEach((text, nth) => {
        const name = GUIDELINE_NAMES[nth] ?? `ctxfold:${nth}`;
        claim(`the prompt section ${name}`, () =>
          systemPrompt.section({ name, order: GUIDELINE_ORDER + nth, text }),
        );
      });
    });
  }

  // Not to standard error: the host loads its plugins even to print its help.
  if (config.verbose)
    ctx.logger.info(
      "%s",
      `[ctxfold] armed: mode ${config.mode}, preflight ${config.preflight ? "on" : "off"}`,
    );
}
