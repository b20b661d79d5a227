// The engine's slash commands, as pi takes them.
import { constants } from "node:fs";
import { copyFile, readFile } from "node:fs/promises";

import { messageOf } from "./binding/machine.js";
import type { SlashCommand, Undo } from "./binding/protocol.js";
import { StoreFile } from "./binding/store.js";
import type { CommandContext } from "./host.js";
import type { Shell } from "./shell.js";

const BUSY = "Nothing was changed. Try again when the agent is idle.";

export function registerCommand(
  shell: Shell,
  { name, description, hint }: SlashCommand,
): void {
  async function answer(line: string, ctx: CommandContext): Promise<void> {
    const call = { command: { name, line, now: Date.now() } };
    if (shell.engine.call("needs_idle", call) && !ctx.isIdle())
      throw new Error(BUSY);
    const { ok, text, undo } = await shell.call(ctx, call);
    if (undo) return takeBack(shell, ctx, undo);
    shell.tell(ctx, text, ok ? "info" : "error");
    shell.showGauge(ctx);
  }
  shell.pi.registerCommand(name, {
    description: hint ? `${description}: ${hint}` : description,
    handler: (line, ctx) =>
      answer(line, ctx).catch((error: unknown) => {
        shell.tell(ctx, messageOf(error), "error");
      }),
  });
}

/** pi has no entry that takes a compaction back. So its file is written anew, and pi opens it again. */
async function takeBack(
  shell: Shell,
  ctx: CommandContext,
  { from }: Undo,
): Promise<void> {
  const path = ctx.sessionManager.getSessionFile();
  if (!path)
    throw new Error("This session has no file. /tree goes back before a fold.");
  if (!ctx.isIdle()) throw new Error(BUSY);
  // This makes the branch in view the file's own, also after /tree. And an entry that another extension adds while
  // pi closes the session then has a parent that stays.
  shell.pi.appendEntry("ctxfold", { version: 1 });
  const old = await readFile(path, "utf8");
  const [file, message] = shell.engine.instance.call(
    "undo",
    from,
    0,
    () => old,
  );
  const backup = await backUp(path);
  await new StoreFile(path).write(file);
  const { cancelled } = await ctx.switchSession(path, {
    withSession(reopened) {
      shell.announce(reopened, `${message}\nThe old file is kept as ${backup}`);
      return Promise.resolve();
    },
  });
  if (!cancelled) return;
  await new StoreFile(path).write(old);
  throw new Error(
    "Nothing was changed: another extension keeps pi from reopening the session.",
  );
}

/** Copies the file to the first of `NAME.bak`, `NAME.bak2`, … that is free, as the command line does. */
async function backUp(path: string, nth = 1): Promise<string> {
  const backup = `${path}.bak${nth > 1 ? nth : ""}`;
  try {
    await copyFile(path, backup, constants.COPYFILE_EXCL);
    return backup;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    return backUp(path, nth + 1);
  }
}
