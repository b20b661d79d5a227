// pi takes no lock on a session. This file tells the command line which one this process has open.
import { rm } from "node:fs/promises";
import { join } from "node:path";

import { StoreFile } from "./binding/store.js";

export class Presence {
  readonly #file: StoreFile;

  constructor(agentFolder: string) {
    const path = join(agentFolder, "ctxfold-open", `${process.pid}.json`);
    this.#file = new StoreFile(path);
  }

  async enter(session: string): Promise<void> {
    await this.#file.write(JSON.stringify({ session, pid: process.pid }));
  }

  async leave(): Promise<void> {
    await rm(this.#file.path, { force: true });
  }
}
