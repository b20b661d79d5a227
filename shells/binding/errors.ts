// The errors that shells throw at the programs that use them.
import type { RewindError as Code } from "./protocol.js";

/** Nothing was folded, and the checkpoint is as it was. */
export class RewindError extends Error {
  override readonly name = "RewindError";

  constructor(
    readonly code: Code,
    message: string,
  ) {
    super(message);
  }
}
