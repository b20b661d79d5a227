// The plugin for Claude Code. It registers names and hooks; every decision is the engine's.
import { attachCalls } from "./calls.js";
import type { On } from "./host.js";
import { attachOverflow } from "./overflow.js";
import { attachScreen } from "./screen.js";
import type { Shell } from "./shell.js";

export function register(on: On, settings: object): void {
  const shell: Shell = { settings };
  attachOverflow(on, shell);
  attachCalls(on, shell);
  attachScreen(on);
}
