// The hooks that answer an overflow. Whatever goes wrong in one, Claude Code goes on as it would without the plugin.
import { type Ending, ending } from "./binding/machine.js";
import type { Failure } from "./binding/protocol.js";
import { start } from "./engine.js";
import type { Claude, Compacted, Compaction, On } from "./host.js";
import { compact, run, type Shell, standAside, tell } from "./shell.js";

/** Claude Code sends a failed request again only for a new prompt. */
const GO_ON =
  "The last request was too large for the model, and has been made to fit. Go on with what the user asked.";
const WAITING = "ctxfold first reads the server's refusal";

export function attachOverflow(on: On, shell: Shell): void {
  /** The newest request of the main loop got no reply. */
  let isRefused = false;
  let failure: Failure | undefined;
  /** The rescues since the last reply. */
  let rescues = 0;

  on("turn.step", async function* ($, step, next) {
    if (shell.notice) tell($, shell.notice);
    shell.notice = undefined;
    const reply = yield* next(step);
    if (step.agentId === undefined) {
      isRefused = reply.stopReason === null;
      if (!isRefused) rescues = 0;
    }
    return reply;
  });

  // The only event that has the server's words.
  on("classic.StopFailure", (_, stop, next) => {
    const message = stop.error_details ?? stop.last_assistant_message ?? "";
    if (stop.agent_id === undefined)
      failure = { message, code: stop.error, status: null };
    return next(stop);
  });

  on("turn.complete", async ($, turn, next) => {
    if (turn.agentId !== undefined) return next(turn);
    const cause = turn.reason === "error" ? failure : undefined;
    [failure, isRefused] = [undefined, false];
    try {
      const isRetried = cause && (await rescue($, shell, cause, rescues));
      rescues = isRetried ? rescues + 1 : 0;
    } catch (error) {
      standAside($, error);
    }
    return next(turn);
  });

  on("session.compact", async ($, compaction, next) => {
    const followsRefusal = isRefused && compaction.agentId === undefined;
    try {
      const answer = await compacted($, shell, compaction, followsRefusal);
      if (answer) return answer;
    } catch (error) {
      standAside($, error);
    }
    return next(compaction);
  });
}

/** Answers the failure that ended a turn. Says whether the request is sent again. */
async function rescue(
  $: Claude,
  shell: Shell,
  failed: Failure,
  rescues: number,
): Promise<boolean> {
  const [end, fold] = await run(
    $,
    shell,
    undefined,
    async (session, carryOut): Promise<Ending> => {
      const { engine, host } = session;
      // A trial is a model call, so it is kept for a refusal that claims no overflow.
      const trials = !(await engine.call("detect", failed)).overflow;
      await engine.call("set_host", { ...host, trials, rescues });
      const first = await session.exchange({ failed }, carryOut);
      // Claude Code has sent it again already, several times.
      return first.do === "retry" && first.outcome.reason === "resent"
        ? session.exchange({ failed }, carryOut)
        : first;
    },
  );
  if (end.do !== "retry") {
    if (end.notice) tell($, end.notice);
    return false;
  }
  const goOn = (): void => {
    shell.notice = end.notice;
    $.prompt.submit({ text: GO_ON }).catch((error: unknown) => {
      standAside($, error);
    });
  };
  if (!fold) goOn();
  else
    // In print mode the process ends once nothing is queued, so the prompt cannot wait for the compaction's end.
    compact($, shell, (messages) => {
      goOn();
      return fold(messages);
    });
  return true;
}

/** What takes the place of Claude Code's own summary, if anything. */
async function compacted(
  $: Claude,
  shell: Shell,
  { trigger, agentId, messages }: Compaction,
  followsRefusal: boolean,
): Promise<Compacted | undefined> {
  const { waiting } = shell;
  if (waiting && agentId === undefined && trigger !== "precompute") {
    shell.waiting = undefined;
    return { messages: waiting(messages) };
  }
  const { digestCompaction } = (await start($, shell.settings)).config;
  if (trigger === "precompute")
    return digestCompaction ? { skip: "a digest takes no time" } : undefined;
  const rescue = { force: digestCompaction && !followsRefusal };
  const [end, fold] = await run($, shell, agentId, (session, carryOut) =>
    session.exchange({ rescue }, carryOut),
  );
  const { ok, message } = ending(end, "done").outcome;
  if (fold && ok) {
    if (trigger === "auto") shell.notice = end.notice;
    else if (end.notice) tell($, end.notice);
    return { messages: fold(messages) };
  }
  // The known limit does not explain the refusal. The real one shows only once the turn has failed.
  if (followsRefusal) return { skip: WAITING };
  return digestCompaction ? { skip: message } : undefined;
}
