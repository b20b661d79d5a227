// The agent loop's hooks. Whatever goes wrong in one, the host goes on as it would without the plugin.
import { inspect } from "node:util";

import type { HostFailure } from "./host.js";
import type { Failure } from "./binding/protocol.js";
import { type Ending, messageOf, type Shell } from "./shell.js";

export function attachHooks(shell: Shell): void {
  const { ctx, routes } = shell;
  // Ahead of the host's own retries and compaction, which would spend requests that cannot succeed.
  const first = { prepend: true };

  async function guarded(
    job: () => Promise<Ending>,
  ): Promise<Ending | undefined> {
    try {
      return await job();
    } catch (error) {
      shell.log("warn", `stood aside, because ${messageOf(error)}`);
      return undefined;
    }
  }

  ctx.on(
    "agent/request-error",
    async (payload, next) => {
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
      const end = await guarded(() =>
        shell.run(payload, { step: { incoming: payload.messages } }),
      );
      const decision = await next();
      if (end?.do !== "enter" || !end.messages || decision.kind !== "enter")
        return decision;
      const cut = new Map(end.messages.map((message) => [message.id, message]));
      return {
        ...decision,
        messages: decision.messages.map(
          (message) => cut.get(message.id) ?? message,
        ),
      };
    },
    first,
  );

  ctx.on(
    "agent/request",
    async ({ agent }, next) => routes.request(agent, await next()),
    first,
  );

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
      const end = await shell.runOnMarks(agent.session, "turnStopping");
      if (end.do === "inject" && !signal?.aborted) agent.inject(end.message);
      return end;
    });
  });

  ctx.on("session/disposed", (session) => {
    shell.close(session);
  });
}

/** Adapters put the server's words in any of these fields. */
function failureOf(failure: HostFailure): Failure {
  const parts = [
    "message",
    "detail",
    "details",
    "raw",
    "body",
    "response",
    "cause",
  ].flatMap((field) => {
    const part = failure[field];
    return part
      ? [
          typeof part === "string"
            ? part
            : inspect(part, { depth: 6, breakLength: Infinity }),
        ]
      : [];
  });
  return {
    message: parts.join("\n"),
    code: failure.code ?? null,
    status: failure.status ?? null,
  };
}
