// The engine for one job. Its memory goes with it, since a session's file may have many megabytes.
import { Instance } from "./binding/instance.js";
import type { Config } from "./binding/protocol.js";
import type { Claude } from "./host.js";
import { compile } from "./wasm.js";

/** Claude Code interprets WebAssembly, which is slow, and unloads a plugin that is silent for 20 seconds. */
const LONGEST_SILENCE_MS = 1000;

export interface Engine {
  readonly config: Config;
  readonly call: Instance["callPausing"];
}

export async function start($: Claude, settings: object): Promise<Engine> {
  await compile($);
  let heard = performance.now();
  const instance = new Instance(() => {
    if (performance.now() - heard < LONGEST_SILENCE_MS) return undefined;
    heard = performance.now();
    return $.clock.now();
  });
  const [config] = await instance.callPausing("configure", settings);
  return { config, call: instance.callPausing.bind(instance) };
}
