// pi's hooks. Whatever goes wrong in one, pi goes on as it would without the extension.
import { isDeepStrictEqual } from "node:util";

import { type Ending, ending, messageOf } from "./binding/machine.js";
import type { Input } from "./binding/protocol.js";
import { contextWith, isSystem } from "./branch.js";
import type { Boundary, Context, Draft, Hooks, Message } from "./host.js";
import { reserveOf, withReserve } from "./reserve.js";
import { answeringModel } from "./route.js";
import type { Shell } from "./shell.js";

export function attachHooks(shell: Shell): void {
  const { pi, config } = shell;
  /** pi has taken the newest failure for an overflow. */
  let isOverflow = false;
  /**
   * An earlier extension has changed the newest request, perhaps to redact it. A request made anew would undo that,
   * so folds wait until they can be written, and pass through that extension like any entry.
   */
  let isRewritten = false;

  function guarded<Event, Result>(
    handler: (
      event: Event,
      ctx: Context,
    ) => Promise<Result | undefined> | Result,
  ) {
    return async (event: Event, ctx: Context): Promise<Result | undefined> => {
      try {
        return await handler(event, ctx);
      } catch (error) {
        shell.tell(
          ctx,
          `ctxfold stood aside, because ${messageOf(error)}`,
          "warning",
        );
        return undefined;
      }
    };
  }

  /** Runs an exchange, and tells the person what came of it. */
  async function aloud(ctx: Context, input: Input): Promise<Ending> {
    const end = await shell.run(ctx, input);
    const outcome = "outcome" in end ? end.outcome : null;
    if (outcome && config.debug) shell.tell(ctx, JSON.stringify(outcome));
    if (!end.notice) return end;
    if (config.verbose && outcome?.ok) shell.announce(ctx, end.notice);
    else if (config.verbose) shell.tell(ctx, end.notice, "warning");
    shell.showGauge(ctx);
    return end;
  }

  const adding = (event: Boundary, drafts: Draft[]): Partial<Boundary> => ({
    entries: [...event.entries, ...drafts],
  });

  // Before each request. pi takes entries only at the end of a turn, so until then a fold is applied here.
  const preflight: Hooks["context"] = async ({ messages }, ctx) => {
    const sentWith = (drafts: Draft[]): Message[] =>
      contextWith(ctx, drafts).filter((message) => !isSystem(message));
    isRewritten = !isDeepStrictEqual(messages, sentWith([]));
    if (isRewritten) return undefined;
    await aloud(ctx, { step: { incoming: [] } });
    const drafts = shell.drafts(ctx, "boundary");
    return drafts.length > 0 ? { messages: sentWith(drafts) } : undefined;
  };

  // pi's own gauge knows the size again only at a reply that follows the compaction, so a tool loop folds here.
  const endTurn: Hooks["turn_end"] = async (event, ctx) => {
    const foldsHere = event.toolResults.length > 0 || isRewritten;
    if (foldsHere && event.outcome === "completed")
      await aloud(ctx, { step: { incoming: [] } });
    shell.showGauge(ctx);
    return adding(event, shell.drafts(ctx, "boundary"));
  };

  const showGauge = guarded((_: unknown, ctx) => {
    shell.showGauge(ctx);
    return undefined;
  });

  const lowerReserve: Hooks["before_provider_request"] = async (
    { payload },
    ctx,
  ) => {
    const [asked, model] = [reserveOf(payload), answeringModel(ctx, payload)];
    if (asked === undefined || !model) return undefined;
    const request = {
      route: { provider: model.provider, model: model.id },
      maxTokens: asked,
    };
    const { maxTokens } = ending(await shell.run(ctx, { request }), "send");
    return maxTokens === null || maxTokens === asked
      ? undefined
      : withReserve(payload, maxTokens);
  };

  const settle: Hooks["agent_before_settle"] = async (event, ctx) => {
    const code = isOverflow ? "CONTEXT_WINDOW_EXCEEDED" : null;
    isOverflow = false;
    const message = shell.branch(ctx).failedReply?.errorMessage;
    if (event.outcome === "error" && message !== undefined) {
      const end = await aloud(ctx, { failed: { message, code, status: null } });
      return end.do === "retry"
        ? { ...adding(event, shell.drafts(ctx, "retry")), continue: true }
        : undefined;
    }
    // Without a person, the last reply is the run's whole output, and a reminder would replace it.
    if (event.outcome !== "completed" || !ctx.hasUI) return undefined;
    const end = await shell.run(ctx, "turnStopping");
    return end.do === "inject"
      ? { ...adding(event, [end.message as unknown as Draft]), continue: true }
      : undefined;
  };

  const compact: Hooks["session_before_compact"] = async (
    { reason, preparation },
    ctx,
  ) => {
    // pi's own recovery asks a model for a summary, and tries once. `settle` comes after it.
    if (reason === "overflow" && shell.branch(ctx).failedReply) {
      isOverflow = true;
      return { cancel: true };
    }
    // pi's measure is stale while a fold from between turns waits for it.
    const hasFolded =
      reason === "threshold" &&
      shell.drafts(ctx, "boundary").some(({ type }) => type === "compaction");
    if (!hasFolded && reason !== "overflow" && !config.digestCompaction)
      return undefined;
    const isReady =
      hasFolded ||
      ending(await aloud(ctx, { rescue: { force: true } }), "done").outcome.ok;
    const [draft] = isReady ? shell.drafts(ctx, "compaction") : [];
    if (draft?.type !== "compaction")
      return config.digestCompaction ? { cancel: true } : undefined;
    return { compaction: { ...draft, tokensBefore: preparation.tokensBefore } };
  };

  pi.on("context", guarded(preflight));
  pi.on("before_provider_request", guarded(lowerReserve));
  pi.on("turn_end", guarded(endTurn));
  pi.on("before_agent_start", (_, ctx) => {
    shell.endAnnouncement(ctx);
    return undefined;
  });
  pi.on("session_tree", showGauge);
  pi.on("session_compact", showGauge);
  pi.on("model_select", showGauge);
  pi.on("agent_before_settle", guarded(settle));
  if (config.mode !== "diagnose")
    pi.on("session_before_compact", guarded(compact));
  pi.on("session_shutdown", async () => {
    await shell.leave();
    return undefined;
  });
}
