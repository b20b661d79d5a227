// Stands in for the binding's `wasm.ts`: here only Claude Code compiles WebAssembly, and never at once.
import type { Claude } from "./host.js";

let compiled: WebAssembly.Module | undefined;

export async function compile($: Claude): Promise<void> {
  compiled ??= await $.wasm.compile("./binding/ctxfold.wasm");
}

export function wasmModule(): WebAssembly.Module {
  if (!compiled) throw new Error("the engine has not been loaded");
  return compiled;
}
