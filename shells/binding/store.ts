// One of the engine's stores on disk: a text that is replaced whole.
import { randomUUID } from "node:crypto";
import { mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname } from "node:path";

export class StoreFile {
  #known: string | undefined;
  #writing: Promise<unknown> = Promise.resolve();

  constructor(readonly path: string) {}

  /** The store, if there is one. */
  async read(): Promise<string | undefined> {
    return this.#inTurn(() => this.#text());
  }

  /** The store, if somebody else has written it since it was last read or written here. */
  async readIfChanged(): Promise<string | undefined> {
    return this.#inTurn(async () => {
      const store = await this.#text();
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

  async #text(): Promise<string | undefined> {
    return readFile(this.path, "utf8").catch((error: unknown) => {
      if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
      throw error;
    });
  }

  /** Calls may overlap, and an older store must never land on a newer one. */
  async #inTurn<T>(job: () => Promise<T>): Promise<T> {
    const done = this.#writing.then(job);
    this.#writing = done.catch(() => undefined);
    return done;
  }
}
