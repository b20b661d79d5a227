// Moves the WebAssembly file of a built binding into its module `wasm.js`, so that a bundler takes it along.
//
//   node scripts/inline-wasm.mjs FOLDER
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { argv } from "node:process";

const file = join(argv[2], "ctxfold.wasm");
writeFileSync(
  join(argv[2], "wasm.js"),
  `export function wasmModule() {
  const text = atob("${readFileSync(file, "base64")}");
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new WebAssembly.Module(bytes);
}
`,
);
rmSync(file);
