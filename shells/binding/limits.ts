// The file in which sessions share what they know of servers' limits.
import { ending, type Machine, messageOf } from "./machine.js";
import type { StoreFile } from "./store.js";

type Store = Pick<StoreFile, "path" | "read" | "write">;

export class LimitFile {
  readonly #file: Store;
  #warning: string | undefined;

  constructor(file: Store) {
    this.#file = file;
  }

  /**
   * Trades limits between a session and the file. Without the file a session only has to learn them itself,
   * so a fault of the file is a warning, given once.
   */
  async share(
    machine: Pick<Machine, "exchange">,
    warn: (warning: string) => void,
  ): Promise<void> {
    const report = (problem: unknown): undefined => {
      const warning = `${this.#file.path}: ${messageOf(problem)}`;
      if (warning !== this.#warning) warn(warning);
      this.#warning = warning;
    };
    const text = await this.#file.read().catch(report);
    const limits = { store: text ?? "", now: Date.now() };
    const { store, warning } = ending(
      await machine.exchange({ limits }, () => Promise.resolve("done")),
      "limits",
    );
    if (warning) report(warning);
    if (store) await this.#file.write(store).catch(report);
  }
}
