// A session's mark store on disk. Each session has its own file, so two hosts never lose each other's marks.
import { randomUUID } from "node:crypto";
import { mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { dirname, join } from "node:path";

import type { Context } from "./host.js";

export class MarkFile {
  readonly path: string;
  #known: string | undefined;
  #writing: Promise<unknown> = Promise.resolve();

  constructor(ctx: Context, sessionId: string) {
    const escape = (unit: string): string =>
      `~${unit.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}`;
    const segments = [
      "storages",
      "ctxfold",
      `${sessionId.replace(/[^\w.-]/g, escape)}.json`,
    ];
    this.path =
      ctx.get("dshHomePath")?.(...segments) ??
      join(process.env.DSH_HOME ?? join(homedir(), ".dsh"), ...segments);
  }

  /** The store, if somebody else has written it since it was last read or written here. */
  async readIfChanged(): Promise<string | undefined> {
    return this.#inTurn(async () => {
      const store = await readFile(this.path, "utf8").catch(
        (error: unknown) => {
          if ((error as NodeJS.ErrnoException).code === "ENOENT")
            return undefined;
          throw error;
        },
      );
      return store === this.#known ? undefined : (this.#known = store);
    });
  }

  async write(store: string): Promise<void> {
    await this.#inTurn(async () => {
      const draft = `${this.path}.${randomUUID()}.tmp`;
      await mkdir(dirname(draft), { recursive: true, mode: 0o700 });
      try {
        await writeFile(draft, store, { mode: 0o600, flush: true });
        await rename(draft, this.path);
        this.#known = store;
      } finally {
        await rm(draft, { force: true });
      }
    });
  }

  /** Calls may overlap, and an older store must never land on a newer one. */
  async #inTurn<T>(job: () => Promise<T>): Promise<T> {
    const done = this.#writing.then(job);
    this.#writing = done.catch(() => undefined);
    return done;
  }
}
