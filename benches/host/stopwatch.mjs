// Times the plugin's shell inside the host, beside the host's own work on the same session.
import { Buffer } from "node:buffer";
import { readFileSync } from "node:fs";
import { performance } from "node:perf_hooks";
import { memoryUsage } from "node:process";
import { setTimeout as sleep } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

/** Stands for the paste in a file of turns, which stays small that way. */
const PASTE = "PASTE";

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

/** The process's resident bytes, once the engine has had time to move and the garbage is gone. */
async function settledBytes() {
  setFlagsFromString("--expose-gc");
  for (let round = 0; round < 3; round++) {
    await sleep(1000);
    runInNewContext("gc")();
  }
  return memoryUsage.rss();
}

/** Runs a job in which the engine traps: an exception passes through its frames when it fetches a text. */
async function trapping(job) {
  const { encodeInto } = TextEncoder.prototype;
  TextEncoder.prototype.encodeInto = function (text, ...rest) {
    if (text.includes('"type":"tool/result"')) throw new Error("a trap");
    return encodeInto.call(this, text, ...rest);
  };
  try {
    return await job();
  } finally {
    TextEncoder.prototype.encodeInto = encodeInto;
  }
}

function serverLog(bytes) {
  const line = (n) =>
    `2026-03-01T10:00:00Z INFO order ${1000 + n} was shipped\n`;
  const block = Array.from({ length: 1000 }, (_, n) => line(n)).join("");
  return block.repeat(bytes / block.length);
}

/** Appends events that were written for a log without folds, so their seqs have moved. */
function replay(session, events, pasteBytes) {
  const seqs = new Map();
  for (const { type, seq, data, surfaceOp, sourceEventSeqs } of events) {
    if (data.content?.[0].text === PASTE)
      data.content[0].text = serverLog(pasteBytes);
    const sources = sourceEventSeqs && {
      sourceEventSeqs: sourceEventSeqs.map((source) => seqs.get(source)),
    };
    const intent = surfaceOp ? [{ surfaceOp, ...sources }] : [];
    seqs.set(seq, session.append(type, data, ...intent).seq);
  }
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

  function rescue(agent, window) {
    const message = `The prompt exceeds the context window of ${window} tokens.`;
    return run(
      agent,
      { failed: { message, code: null, status: 400 } },
      "rescued",
    );
  }

  /** A rescue of a session whose events the engine has seen, and how much of the log it asks for again. */
  async function watchedRescue(agent, window) {
    const { session } = agent;
    await run(agent, "latestMark", "marks");
    const [known, eventAt, read] = [session.seq, session.eventAt, []];
    session.eventAt = (seq) => {
      const event = eventAt.call(session, seq);
      if (seq < known) read.push(event);
      return event;
    };
    const ms = await time(() => rescue(agent, window));
    delete session.eventAt;
    const sizes = read.map((event) => Buffer.byteLength(JSON.stringify(event)));
    return {
      ms,
      events: read.length,
      bytes: sizes.reduce((sum, size) => sum + size, 0),
    };
  }

  ctx.provide("stopwatch", {
    async rescue(agent) {
      const events = agent.session.snapshotEvents();
      const host = await median(5, () => JSON.stringify(events));
      return { host, plugin: await time(() => rescue(agent, 131072)) };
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

    /** Each line of the file holds the events that come before one more overflow. */
    async overflows(agent, { file, window, pasteBytes }) {
      const rescues = [];
      for (const line of readFileSync(file, "utf8").trimEnd().split("\n")) {
        replay(agent.session, JSON.parse(line), pasteBytes);
        rescues.push(await watchedRescue(agent, window));
      }
      return rescues;
    },

    /** What the process holds after the rescue from a paste, and after the session is closed, beyond the paste itself. */
    async pasteMemory(agent, { turn, window, pasteBytes }) {
      replay(agent.session, turn, pasteBytes);
      const before = await settledBytes();
      await rescue(agent, window);
      const engine = shell.engine.memoryBytes;
      const open = (await settledBytes()) - before;
      shell.close(agent.session);
      return { engine, open, closed: (await settledBytes()) - before };
    },

    /** How often a sound session's log is read while another session traps at each of its steps. */
    async traps(agent, steps) {
      const { header, seq } = agent.session;
      const events = agent.session.snapshotEvents();
      let [read, failed] = [0, 0];
      const bad = { id: "bad", header, seq, eventAt: (at) => events[at] };
      const sound = { ...bad, eventAt: (at) => (read++, events[at]) };
      await shell.ask(sound, "latestMark");
      for (let nth = 0; nth < steps; nth++) {
        await trapping(() => shell.ask(bad, "latestMark")).catch(
          () => failed++,
        );
        await shell.ask(sound, "latestMark");
      }
      return { readings: read / seq, failed };
    },

    async fold(agent) {
      await run(agent, { fold: { span: null } }, "rescued");
      return shell.engine.memoryBytes;
    },
  });
  ctx.on("session/disposed", (session) => shell.close(session));
}
