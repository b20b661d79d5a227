// The loop: reads the session, hands the engine a job, and carries out its commands until one ends the exchange.
import { LimitFile } from "./binding/limits.js";
import { type Errand, messageOf } from "./binding/machine.js";
import type { Host, Reply } from "./binding/protocol.js";
import { start } from "./engine.js";
import type { Claude } from "./host.js";
import { type CarryOut, type Fold, Session } from "./session.js";
import { readFile } from "./transcript.js";
import { tryRequest } from "./trial.js";

/** The key of the limit store in the plugin's own store. */
const LIMITS = "limits";

type Job<End> = (session: Session, carryOut: CarryOut) => Promise<End>;

/** What lasts from one hook to the next. */
export interface Shell {
  readonly settings: object;
  /** The fold that the next compaction carries out. */
  waiting?: Fold;
  /** A compaction draws the screen anew, so this is told with the request after it. */
  notice?: string | null;
}

/** Runs a job between two trades of limits. Gives its end, and the fold that it has made. */
export async function run<End>(
  $: Claude,
  shell: Shell,
  agentId: string | undefined,
  job: Job<End>,
): Promise<[End, Fold | undefined]> {
  const engine = await start($, shell.settings);
  const file = await readFile($, agentId);
  const host = await hostOf($, agentId);
  const session = await Session.open(engine, file, host);
  await shareLimits($, session);
  const end = await job(session, (errand) =>
    carryOut($, session, errand).catch((error: unknown) => ({
      failed: messageOf(error),
    })),
  );
  await shareLimits($, session);
  return [end, await session.fold()];
}

/**
 * Has Claude Code carry out a fold as soon as it is idle. No hook may wait for that. It is the command, because
 * `$.session.compact` is refused in print mode.
 */
export function compact($: Claude, shell: Shell, fold: Fold): void {
  shell.waiting = fold;
  void $.command
    .run({ command: "compact" })
    .catch((error: unknown) => {
      standAside($, error);
    })
    .finally(() => {
      if (shell.waiting === fold) shell.waiting = undefined;
    });
}

/** Claude Code puts the plugin's name before a notice. And text from a session must not drive the terminal. */
export const forTheUser = (text: string): string =>
  text.replace(/^ctxfold /, "").replace(/(?![\n\t])\p{Cc}/gu, " ");

export function tell($: Claude, text: string): void {
  for (const line of forTheUser(text).split("\n")) $.ui.log(line);
}

export function standAside($: Claude, error: unknown): void {
  tell($, `stood aside, because ${messageOf(error)}`);
}

async function carryOut(
  $: Claude,
  session: Session,
  errand: Errand,
): Promise<Reply> {
  switch (errand.do) {
    case "commit":
      for (const data of await session.write(errand.transaction))
        await $.session.append({
          message: {
            type: "system",
            name: "ctxfold.record",
            content: [],
            data,
          },
        });
      return "done";
    case "try":
      return tryRequest($, session, errand);
    case "lowerReserve": {
      const tokens = String(errand.maxTokens);
      const { deny } = await $.env.set("CLAUDE_CODE_MAX_OUTPUT_TOKENS", tokens);
      return deny === undefined ? "done" : { failed: deny };
    }
    case "prune":
    case "compact":
    case "writeReport":
    case "saveMarks":
      return { failed: "the plugin has no such service" };
  }
}

async function shareLimits($: Claude, session: Session): Promise<void> {
  const limits = new LimitFile({
    path: "The plugin's store",
    read: async () => (await $.store.get(LIMITS)) as string | undefined,
    write: async (store) => {
      await $.store.set(LIMITS, store);
    },
  });
  await limits.share(session, (warning) => {
    tell($, warning);
  });
}

async function hostOf($: Claude, agentId?: string): Promise<Host> {
  const { context } = await $.session.usage();
  const address = (await $.env.get("ANTHROPIC_BASE_URL")) ?? "";
  const hash = await crypto.subtle.digest(
    "SHA-256",
    new TextEncoder().encode(address),
  );
  return {
    live: true,
    model: false,
    pruner: false,
    compactor: false,
    route: null,
    // A subagent may have another model.
    declaredWindow: agentId === undefined ? context.window : null,
    givenWindow: null,
    // Without the key, which the plugin never reads.
    account: new Uint8Array(hash).join("."),
  };
}
