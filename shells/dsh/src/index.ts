// The DSH plugin. It registers names and hooks; every decision is the engine's.
import { explorationCommands, rescueCommands } from "./commands.js";
import { attachHooks } from "./hooks.js";
import type { Context, SlashCommand, Tool } from "./host.js";
import { noteTool } from "./note.js";
import { recallTool } from "./recall.js";
import { rescueTools } from "./rescue.js";
import {
  checkpointService,
  explorationSections,
  explorationTools,
  rewindService,
} from "./rewind.js";
import { messageOf, Shell } from "./shell.js";

export type { CheckpointService, RewindService } from "./rewind.js";
export { RewindError } from "./rewind.js";
export { Config } from "./schema.js";

export const name = "ctxfold";
export const inject = ["tools"];

export function apply(ctx: Context, settings?: unknown): void {
  const shell = new Shell(ctx, settings);
  const { config } = shell;
  if (!config.enabled) return;
  attachHooks(shell);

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

  function offer(tools: Tool<never, object>[]): void {
    for (const tool of tools)
      claim(`the tool ${tool.name}`, () => ctx.get("tools")?.register(tool));
  }

  function offerCommands(
    offered: SlashCommand[],
    turn?: Promise<unknown>,
  ): void {
    if (!config.registerCommands) return;
    ctx.inject(["commands"], ({ commands }) => {
      const claimAll = (): void => {
        for (const command of offered)
          claim(`the command /${command.name}`, () =>
            commands.register(command),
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

  if (config.registerTools) offer([recallTool(shell), noteTool()]);

  if (!isStillInstalled("dsh-context-rescue")) {
    if (config.registerTools) offer(rescueTools(shell));
    offerCommands(rescueCommands(shell));
  }

  if (
    config.checkpoint.enabled &&
    !isStillInstalled("@dpskh/tool-checkpoint", "@dpskh/tool-rewind")
  ) {
    offer(explorationTools(shell));
    // Other plugins use these plain names too, and would fail to load if they found them taken.
    offerCommands(explorationCommands(shell), ctx.get("loader")?.await());
    claim("the service checkpoint", () =>
      ctx.provide("checkpoint", checkpointService(shell)),
    );
    claim("the service rewind", () =>
      ctx.provide("rewind", rewindService(shell)),
    );
    ctx.inject(["systemPrompt"], ({ systemPrompt }) => {
      for (const section of explorationSections(shell)) {
        claim(`the prompt section ${section.name}`, () =>
          systemPrompt.section(section),
        );
      }
    });
  }

  // Not to standard error: the host loads its plugins even to print its help.
  if (config.verbose)
    ctx.logger.info(
      "%s",
      `[ctxfold] armed: mode ${config.mode}, preflight ${config.preflight ? "on" : "off"}`,
    );
}
