// The extension for pi. It registers names and hooks; every decision is the engine's.
import {
  type Command,
  EXPLORATION_COMMANDS,
  RESCUE_COMMAND,
  runCommand,
} from "./binding/commands.js";
import { attachHooks } from "./hooks.js";
import type { Context, Pi } from "./host.js";
import { Shell } from "./shell.js";
import { registerContextTools, registerExplorationTools } from "./tools.js";

export default function ctxfold(pi: Pi): void {
  let isStarted = false;
  // The settings can be read only once a session has started.
  pi.on("session_start", (_, ctx) => {
    if (!isStarted) start(new Shell(pi), ctx);
    isStarted = true;
    return undefined;
  });
}

function start(shell: Shell, ctx: Context): void {
  const { config } = shell;
  for (const warning of shell.warnings) shell.tell(ctx, warning, "warning");
  if (!config.enabled) return;
  attachHooks(shell);
  if (config.registerTools) registerContextTools(shell);
  if (config.checkpoint.enabled) registerExplorationTools(shell);
  if (!config.registerCommands) return;
  const commands = [
    RESCUE_COMMAND,
    ...(config.checkpoint.enabled ? EXPLORATION_COMMANDS : []),
  ];
  for (const command of commands) offer(shell, command);
}

function offer(shell: Shell, command: Command): void {
  shell.pi.registerCommand(command.name, {
    description: `${command.description}: ${command.hint}`,
    async handler(line, ctx) {
      const { ok, text } = await runCommand(command, line, {
        run: (input) => shell.run(ctx, input),
        async runWhileIdle(input) {
          if (!ctx.isIdle())
            throw new Error(
              "Nothing was changed. Try again when the agent is idle.",
            );
          return shell.run(ctx, input);
        },
      });
      shell.tell(ctx, text, ok ? "info" : "error");
    },
  });
}
