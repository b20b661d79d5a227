// The binding that every JavaScript shell shares: traps and memory.
import assert from "node:assert/strict";
import { memoryUsage } from "node:process";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

import { Engine } from "ctxfold/lib/binding/engine.js";
import { Machine } from "ctxfold/lib/binding/machine.js";

import { trapOn } from "./traps.mjs";

/** A DSH session of user messages, which counts how often its events are read. */
function open(engine, texts) {
  const log = {
    id: "s",
    header: { version: 4 },
    seq: texts.length,
    reads: 0,
    eventAt(seq) {
      log.reads++;
      const content = [{ type: "text", text: texts[seq] }];
      const data = {
        id: `m${seq}`,
        role: "user",
        source: { kind: "user" },
        content,
      };
      return { type: "user/message", seq, time: 0, surfaceOp: "append", data };
    },
  };
  return new Machine(engine, log);
}

const ask = (machine, input) => machine.exchange(input, async () => "done");
const statusOf = async (machine) =>
  (await ask(machine, { status: { preview: false } })).status;

test("a session that traps is set aside, and the others read their logs again only once", async (t) => {
  trapOn(t, "poison");
  const engine = new Engine();
  engine.configure({ fitRatio: 0.5 });
  const [good, bad] = [
    open(engine, ["One.", "Two."]),
    open(engine, ["poison"]),
  ];
  await ask(good, { mark: { objective: "Find the leak." } });
  good.log.reads = 0;

  for (let step = 0; step < 6; step++) {
    await assert.rejects(
      statusOf(bad),
      step < 3 ? /unreachable/ : /stopped the engine 3 times/,
    );
    const { surfaceNodes, config } = await statusOf(good);
    assert.deepEqual([surfaceNodes, config.fitRatio], [2, 0.5]);
  }
  assert.deepEqual([good.log.reads, bad.log.reads], [2, 3]);
  assert.equal(
    (await ask(good, "latestMark")).latest.objective,
    "Find the leak.",
  );
});

test("a session goes on after one input of its own has trapped", async (t) => {
  trapOn(t, "poison");
  const machine = open(new Engine(), ["One."]);
  await assert.rejects(
    ask(machine, { recall: { query: "poison" } }),
    /unreachable/,
  );
  assert.equal((await statusOf(machine)).surfaceNodes, 1);
});

test("an exchange that another's trap has cut off fails, and is not taken for a new one", async (t) => {
  trapOn(t, "poison");
  const engine = new Engine();
  const good = open(engine, ["One."]);
  const exchange = good.exchange({ mark: { objective: null } }, async () => {
    await assert.rejects(statusOf(open(engine, ["poison"])));
    await statusOf(good);
    return "done";
  });
  await assert.rejects(exchange, /during this job/);
});

test("the memory of a huge paste comes back while its session goes on", async () => {
  setFlagsFromString("--expose-gc");
  const collectGarbage = runInNewContext("gc");
  const PASTE_BYTES = 64 << 20;
  const texts = ["Hello."];
  const machine = open(new Engine(), texts);
  await statusOf(machine);
  const before = memoryUsage.rss();

  machine.log.seq = texts.push("word and\n".repeat(PASTE_BYTES / 9));
  const { measuredTokens } = await statusOf(machine);
  texts.pop();
  const extra = () => (collectGarbage(), memoryUsage.rss() - before);
  assert.ok(extra() > PASTE_BYTES);
  // The system takes pages back on another thread.
  for (let tries = 0; tries < 300 && extra() > PASTE_BYTES / 2; tries++)
    await setTimeout(100);
  assert.ok(extra() <= PASTE_BYTES / 2, `${extra()} bytes are still held`);

  assert.equal((await statusOf(machine)).measuredTokens, measuredTokens);
  assert.equal(machine.log.reads, 2);
});
