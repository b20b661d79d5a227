// What `createFetch` and `Conversation` both take.
import type { Setup } from "./binding/calls.js";
import { Engine } from "./binding/engine.js";
import type { Config } from "./binding/protocol.js";

/** Any of the engine's settings. */
export type Settings = Partial<Omit<Config, "checkpoint" | "rewind">> & {
  checkpoint?: Partial<Config["checkpoint"]>;
  rewind?: Partial<Config["rewind"]>;
};

export interface Options {
  /** The model's context window in tokens. Without it, the first refusal teaches the limit. */
  window?: number;
  /** The windows of single models, by the names that requests give them. They outrank `window`. */
  windows?: Record<string, number>;
  /** Folds a request above so many tokens, though it would fit, to save cost. */
  foldAt?: number;
  settings?: Settings;
  /** Keeps user and assistant messages in strict alternation, as some local chat templates demand. */
  alternating?: boolean;
}

const SHARED = ["window", "windows", "foldAt", "settings", "alternating"];

/** Throws for a bad value, and warns of an option that is neither shared nor one of the caller's `own`. */
export function setupFor(options: Options, own: string[]): Setup {
  const { window, windows, foldAt, alternating } = options;
  const known = [...SHARED, ...own];
  for (const name of Object.keys(options).filter((it) => !known.includes(it)))
    warn(`ctxfold: "${name}" is no option; there are ${known.join(", ")}`);
  if (window !== undefined) demandCount("window", window);
  if (foldAt !== undefined) demandCount("foldAt", foldAt);
  for (const [model, tokens] of Object.entries(windows ?? {}))
    demandCount(`the window of ${model}`, tokens);
  return { window, windows, foldAt, alternating };
}

/** Throws for a bad value, and warns of an unknown setting. */
export function engineFor({ settings }: Options): Engine {
  const engine = new Engine();
  const faults = engine.call("bad_values", settings ?? null);
  if (faults.length > 0) throw new TypeError(`ctxfold: ${faults.join("; ")}`);
  const [, warnings] = engine.configure(settings);
  warnings.forEach(warn);
  return engine;
}

export function demandCount(name: string, value: unknown): void {
  if (Number.isSafeInteger(value) && Number(value) > 0) return;
  const given =
    typeof value === "string" ? JSON.stringify(value) : String(value);
  throw new TypeError(
    `ctxfold: ${name} must be a whole number above 0, not ${given}`,
  );
}

export function warn(problem: unknown): void {
  const message = problem instanceof Error ? problem.message : String(problem);
  const { process } = globalThis as { process?: Partial<NodeJS.Process> };
  if (process?.emitWarning) process.emitWarning(message, "CtxfoldWarning");
  else console.warn(message);
}
