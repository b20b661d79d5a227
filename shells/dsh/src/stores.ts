// Where the engine's stores lie in the DSH home.
import { homedir } from "node:os";
import { join } from "node:path";

import { LimitFile } from "./binding/limits.js";
import { StoreFile } from "./binding/store.js";
import type { Context } from "./host.js";

/** Each session has its own file, so two hosts never lose each other's marks. */
export function markFile(ctx: Context, sessionId: string): StoreFile {
  const escape = (unit: string): string =>
    `~${unit.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
  const name = `${sessionId.replace(/[^\w.-]/g, escape)}.json`;
  return new StoreFile(inHome(ctx, "storages", "ctxfold", name));
}

/** It lies beside the folder of marks, where no session's id can name it. */
export function limitFile(ctx: Context): LimitFile {
  return new LimitFile(
    new StoreFile(inHome(ctx, "storages", "ctxfold-limits.json")),
  );
}

function inHome(ctx: Context, ...segments: string[]): string {
  return (
    ctx.get("dshHomePath")?.(...segments) ??
    join(process.env.DSH_HOME ?? join(homedir(), ".dsh"), ...segments)
  );
}
