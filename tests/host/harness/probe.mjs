// A host plugin that takes orders from the tests, one JSON line each, over an inherited socket.
// The SDK's own protocol has no commands and no meter, and before 0.2 it cannot resume a session.
import { Buffer } from "node:buffer";
import { randomUUID } from "node:crypto";
import { Socket } from "node:net";
import { createInterface } from "node:readline";

export const name = "probe";
export const inject = ["agents", "sessions"];

const AsyncFunction = (async () => {}).constructor;

export function apply(ctx, { fd, cwd, agentOptions: usual }) {
  const handles = new Map();
  const agentOf = (id) => handles.get(id)?.agent;

  async function attach(base64) {
    const data = Buffer.from(base64, "base64");
    return {
      type: "image",
      attachment: await ctx
        .get("attachments")
        .saveImage({ data, mediaType: "image/png" }),
    };
  }

  const orders = {
    ready: () => ctx.get("loader").await(),

    async create({ id, agent }) {
      const agentOptions = { ...usual, ...agent };
      handles.set(
        id,
        await ctx.agents.create({ sessionId: id, meta: { cwd }, agentOptions }),
      );
    },

    async resume({ id, agent }) {
      const agentOptions = { ...usual, ...agent };
      handles.set(
        id,
        await ctx.agents.resume({ resumeSessionId: id, agentOptions }),
      );
    },

    // The store and the session each enforce rules of their own, so a log must pass both.
    async read({ id }) {
      const handle = await ctx.get("sessionPersistence").open(id, "read");
      const { events, eventState } = await handle.read();
      await handle.close();
      const { header: meta, inheritedEventCount } = handle;
      ctx.sessions.prepare(id, {
        seed: [...events],
        meta: { ...meta },
        inheritedEventCount,
        eventState,
      });
    },

    async close({ id }) {
      await ctx.sessions.flush(agentOf(id).session);
      await handles.get(id).dispose();
      handles.delete(id);
    },

    async say({ id, text, images }) {
      const agent = agentOf(id);
      const from = agent.session.seq;
      const content = [
        { type: "text", text },
        ...(await Promise.all(images.map(attach))),
      ];
      agent.followup({
        id: randomUUID(),
        role: "user",
        content,
        source: { kind: "user" },
      });
      await agent.whenIdle();
      await ctx.sessions.flush(agent.session);
      return agent.session.snapshotEvents(from);
    },

    attach: ({ image }) => attach(image),

    async command({ id, line }) {
      const agent = agentOf(id);
      const execution = await ctx
        .get("commands")
        .execute(agent, line, [], new globalThis.AbortController().signal);
      if (!execution) throw new Error(`the host has no command for ${line}`);
      await ctx.sessions.flush(agent.session);
      return execution.result;
    },

    evaluate: ({ id, code, input }) =>
      new AsyncFunction("ctx", "agent", "input", code)(ctx, agentOf(id), input),
  };

  const socket = new Socket({ fd }).unref();
  createInterface({ input: socket }).on("line", async (line) => {
    const { order, ...details } = JSON.parse(line);
    try {
      socket.write(
        `${JSON.stringify({ value: (await orders[order](details)) ?? null })}\n`,
      );
    } catch (error) {
      const causes = [];
      for (let cause = error; cause; cause = cause.cause)
        causes.push(String(cause));
      socket.write(
        `${JSON.stringify({ error: causes.join("\n  caused by ") })}\n`,
      );
    }
  });
}
