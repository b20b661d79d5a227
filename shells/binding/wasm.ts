// The module's bytes, for a plugin, which is loaded from its folder. In the npm package, which may be bundled or run in
// a browser, `scripts/inline-wasm.mjs` writes a module that holds them in place of this one.
import { readFileSync } from "node:fs";

export const wasmBytes = (): BufferSource =>
  readFileSync(new URL("ctxfold.wasm", import.meta.url));
