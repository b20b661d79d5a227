// The compiled module, for a plugin that Node.js loads from its folder. `scripts/package` replaces this file where there
// is no such way: in the npm package, which may be bundled or run in a browser, and in the plugin for Claude Code.
import { readFileSync } from "node:fs";

export const wasmModule = (): WebAssembly.Module =>
  new WebAssembly.Module(
    readFileSync(new URL("ctxfold.wasm", import.meta.url)),
  );
