// The extension for pi. It registers names and hooks; every decision is the engine's.
import { registerCommand } from "./commands.js";
import { attachHooks } from "./hooks.js";
import type { Context, Pi } from "./host.js";
import { Shell } from "./shell.js";
import { tool } from "./tools.js";

export default function ctxfold(pi: Pi): void {
  let shell: Shell | undefined;
  // The settings can be read only once a session has started.
  pi.on("session_start", async (_, ctx) => {
    shell ??= start(new Shell(pi), ctx);
    if (shell.config.enabled) await shell.enter(ctx);
    return undefined;
  });
}

function start(shell: Shell, ctx: Context): Shell {
  for (const warning of shell.warnings) shell.tell(ctx, warning, "warning");
  if (shell.config.enabled) attachHooks(shell);
  const { tools, commands } = shell.engine.call("offer", null);
  // pi's prompt is small by design, and its rescue needs no help from the model.
  for (const declared of tools.filter(({ family }) => family !== "rescue"))
    shell.pi.registerTool(tool(shell, declared));
  for (const command of commands) registerCommand(shell, command);
  return shell;
}
