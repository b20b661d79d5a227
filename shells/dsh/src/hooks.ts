// The agent loop's hooks. Whatever goes wrong in one, the host goes on as it would without the plugin.
import { failureOf, withTrueCode } from "./failure.js";
import type { Caller, Chunk, Finish } from "./host.js";
import { type Ending, messageOf, type Shell } from "./shell.js";

/** The host's own plugin answers this code, by the adapter's exact count of images. */
const HOST_DROPS_IMAGES = "IMAGE_OFFLOAD_REQUIRED";

export function attachHooks(shell: Shell): void {
  const { ctx, routes } = shell;
  // Ahead of the host's own retries and compaction, which would spend requests that cannot succeed.
  const first = { prepend: true };
  /** By session: the agent whose request the loop is about to stream. */
  const requesting = new Map<string | undefined, Caller>();

  async function guarded<T>(job: () => Promise<T>): Promise<T | undefined> {
    try {
      return await job();
    } catch (error) {
      shell.log("warn", `stood aside, because ${messageOf(error)}`);
      return undefined;
    }
  }

  /** How a request has really ended. */
  async function judged(caller: Caller, reason: Finish): Promise<Finish> {
    if (reason.failure)
      return { ...reason, failure: withTrueCode(shell.engine, reason.failure) };
    if (reason.kind !== "max-tokens") return reason;
    // The host ends a turn at a reply that was cut off. As a failure, one that had no room is rescued and asked for again.
    const end = await shell.run(caller, "cutOff");
    if (end.do !== "fail") return reason;
    const { message, code } = end.failure;
    return { kind: "error", failure: { message, code: code ?? undefined } };
  }

  async function* withEndJudged(
    caller: Caller,
    stream: AsyncIterable<Chunk>,
  ): AsyncIterable<Chunk> {
    for await (const chunk of stream) {
      if (chunk.type !== "finish") {
        yield chunk;
        continue;
      }
      const reason = await guarded(() => judged(caller, chunk.reason));
      yield { ...chunk, reason: reason ?? chunk.reason };
    }
  }

  ctx.on(
    "agent/request-error",
    async (payload, next) => {
      if (payload.failure.code === HOST_DROPS_IMAGES) return next();
      const end = await guarded(() =>
        shell.run(payload, { failed: failureOf(payload.failure) }),
      );
      return end?.do === "retry" ? { kind: "retry" } : next();
    },
    first,
  );

  ctx.on(
    "agent/pre-step",
    async (payload, next) => {
      const preflight = (
        incoming: typeof payload.messages,
      ): Promise<Ending | undefined> =>
        guarded(() => shell.run(payload, { step: { incoming } }));
      let cut: typeof payload.messages | undefined;

      // Before the host's compaction can fail on a session that is too large.
      const early = await preflight(payload.messages);
      if (early?.do === "enter") cut = early.messages ?? undefined;
      const { seq } = payload.agent.session;
      const decision = await next();
      if (decision.kind !== "enter") return decision;

      // Other listeners add to the step, such as the project's rules after a fold, or compact it, so it is looked at again.
      const byId = new Map(cut?.map((message) => [message.id, message]));
      const messages = decision.messages.map((it) => byId.get(it.id) ?? it);
      const claimed = new Set(payload.messages.map((message) => message.id));
      const isSame =
        payload.agent.session.seq === seq &&
        messages.every((message) => claimed.has(message.id));
      if (isSame) return cut ? { ...decision, messages } : decision;
      // A second cut starts from the whole messages again.
      const late = await preflight(decision.messages);
      const final = late?.do === "enter" ? late.messages : null;
      return { ...decision, messages: final ?? messages };
    },
    first,
  );

  ctx.on(
    "agent/request",
    async ({ agent, signal }, next) => {
      const config = await next();
      const route = { provider: config.provider, model: config.model };
      routes.request(agent, route);
      requesting.set(agent.session.id, { agent, signal });
      const request = { route, maxTokens: config.maxTokens ?? null };
      const end = await guarded(() => shell.ask(agent.session, { request }));
      if (end?.do !== "send" || end.maxTokens === request.maxTokens)
        return config;
      const changed = { ...config, maxTokens: end.maxTokens ?? undefined };
      if (end.maxTokens === null) delete changed.maxTokens;
      return changed;
    },
    first,
  );

  ctx.on("llm/stream", ({ sessionId, signal, purpose }, next) => {
    const caller = requesting.get(sessionId);
    // Titles and summaries are streamed for the same session.
    if (!caller || purpose || caller.signal !== signal) return next();
    requesting.delete(sessionId);
    return withEndJudged(caller, next());
  });

  ctx.on(
    "system-prompt/assemble",
    async (_, { agent }, next) => {
      const assembly = await next();
      if (agent) routes.select(agent, assembly.variables);
      return assembly;
    },
    first,
  );

  ctx.on("agent/turn-stopping", async ({ agent, signal }) => {
    await guarded(async () => {
      // The turn's last reply may have shown a limit, and this session may have no further step.
      await shell.shareLimits(agent.session);
      const end = await shell.runOnMarks(agent.session, "turnStopping");
      if (end.do === "inject" && !signal?.aborted) agent.inject(end.message);
      return end;
    });
  });

  ctx.on("session/disposed", (session) => {
    requesting.delete(session.id);
    shell.close(session);
  });
}
