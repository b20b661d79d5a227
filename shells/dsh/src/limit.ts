// `/rescue limit`: the user names the window of the session's model, for every session of the home.
import type { Caller, CommandResult } from "./host.js";
import { ending, type Shell } from "./shell.js";

/** No model has a smaller window, so a lower figure has lost its "k". */
const LEAST_TOKENS = 1024;

/** Reads 32768, 32,768 or 32k, where k is 1,000: of the two meanings, the one that is never too high. */
function tokensOf(text: string): number | undefined {
  const [, digits, thousands] =
    /^(\d{1,9})(k?)$/.exec(text.replace(/[,_ ]/g, "")) ?? [];
  const tokens = Number(digits) * (thousands ? 1000 : 1);
  return tokens >= LEAST_TOKENS ? tokens : undefined;
}

export async function limit(
  shell: Shell,
  caller: Caller,
  { rest }: { rest: string },
): Promise<CommandResult> {
  const typed = rest.toLowerCase();
  const window = typed === "auto" ? null : tokensOf(typed);
  if (window === undefined)
    return {
      kind: "error",
      text: `Use /rescue limit N, with at least ${LEAST_TOKENS} tokens (such as 32768 or 32k), or /rescue limit auto.`,
    };
  const { status } = ending(
    await shell.run(caller, { setLimit: { window, now: Date.now() } }),
    "status",
  );
  return { kind: "success", text: status.summary.join("\n") };
}
