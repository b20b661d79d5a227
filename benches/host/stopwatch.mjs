// Times the plugin's shell inside the host, beside the host's own work on the same session.
import { performance } from "node:perf_hooks";

async function time(job) {
  const started = performance.now();
  await job();
  return performance.now() - started;
}

/** The median time of a job, with an untimed `prepare` before each run. */
async function median(count, job, prepare = () => {}) {
  const times = [];
  while (times.length < count) {
    prepare();
    times.push(await time(job));
  }
  return times.sort((a, b) => a - b)[count >> 1];
}

export async function apply(ctx, { lib }) {
  const { Shell } = await import(`${lib}/shell.js`);
  const shell = new Shell(ctx, { verbose: false });

  async function run(agent, input, expected) {
    const end = await shell.run({ agent }, input);
    if ((end.outcome?.reason ?? end.do) !== expected)
      throw new Error(`unexpected: ${JSON.stringify(end)}`);
  }
  const step = (agent) => run(agent, { step: { incoming: [] } }, "enter");

  ctx.provide("stopwatch", {
    async rescue(agent) {
      const events = agent.session.snapshotEvents();
      const stringify = await median(5, () => JSON.stringify(events));
      const failed = {
        message: "The prompt exceeds the context window of 131072 tokens.",
        code: null,
        status: 400,
      };
      return {
        host: stringify,
        plugin: await time(() => run(agent, { failed }, "rescued")),
      };
    },

    async step(agent) {
      const addEvents = () =>
        [true, false].forEach((active) =>
          agent.session.append("plan/mode", { active }),
        );
      const host = await median(
        101,
        () => ctx.get("tokenMeter").measure(agent.session),
        addEvents,
      );
      return { host, plugin: await median(101, () => step(agent), addEvents) };
    },

    async fold(agent) {
      await run(agent, { fold: { span: null } }, "rescued");
      return shell.engine.memoryBytes;
    },
  });
  ctx.on("session/disposed", (session) => shell.close(session));
}
