// The packed extension in the real pi.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { test } from "node:test";

import { makeHome } from "./agent.mjs";
import { source } from "./history.mjs";
import { APIS, sendJson, startServer, WINDOW } from "./server.mjs";

const TASK = "Move the ledger to integer cents, and leave vendor/ alone.";
const DIGEST = "<ctxfold-digest";

const call = (name, input = {}) => ({
  call: { id: `call_${randomUUID().slice(0, 8)}`, name, input },
});
const refusals = (verdicts) => verdicts.filter((verdict) => verdict !== "ok");

/** Replies that each read a file. About eleven fill the window. */
function reads(home, first, count) {
  return Array.from({ length: count }, (_, nth) => {
    const path = `part_${first + nth}.py`;
    const lines = Array.from(
      { length: 90 },
      (_, line) =>
        `def step_${first + nth}_${line}(x): return x + ${line * 7919}`,
    );
    home.write(path, lines.join("\n"));
    return call("read", { path });
  });
}

async function begin(t, fields, options) {
  const server = await startServer(t, fields);
  const home = await makeHome(t, server, options);
  return { server, home, agent: home.start() };
}

for (const api of APIS) {
  test(`${api}: a tool loop is rescued once, then folded before the limit, and resumes without the extension`, async (t) => {
    const { home, agent } = await begin(t, {}, { api });
    const { verdicts, seen } = await agent.say(TASK, ...reads(home, 0, 24));
    assert.deepEqual(refusals(verdicts), ["overflow"]);
    assert.ok(
      seen.includes(TASK) &&
        seen.includes(DIGEST) &&
        seen.includes("step_23_89"),
    );
    assert.ok(
      home.entries().filter(({ type }) => type === "compaction").length > 1,
    );
    assert.match(agent.notices.join("\n"), /fold/i);
    await agent.stop();

    await home.uninstall();
    const resumed = await home.start().say("Go on.");
    assert.deepEqual(resumed.verdicts, ["ok"]);
    assert.ok(
      resumed.seen.includes(
        seen.slice(seen.indexOf(DIGEST), seen.indexOf("</ctxfold-digest>")),
      ),
    );
    assert.ok(!resumed.seen.includes("step_0_89"));
  });
}

test("what an earlier extension redacts stays out of every request", async (t) => {
  const server = await startServer(t);
  const home = await makeHome(t, server);
  home.extend(`export default (pi) => pi.on("context", ({ messages }) => ({
    messages: JSON.parse(JSON.stringify(messages).replaceAll("ledger", "######")),
  }));`);
  const agent = home.start();
  await agent.say(TASK, ...reads(home, 0, 14));
  const paste = Array.from({ length: 120 }, (_, turn) => source("ada", turn));
  const { verdicts, seen } = await agent.say(paste.join("\n"));
  assert.equal(verdicts.at(-1), "ok");
  assert.ok(seen.includes(DIGEST) && seen.includes("Move the ######"));
  assert.ok(server.requests.every(({ prompt }) => !prompt.includes("ledger")));
});

test("a huge paste is cut and can be recalled, and another session knows the limit", async (t) => {
  const { home, agent } = await begin(t);
  const lines = Array.from({ length: 60 }, (_, turn) => source("ada", turn));
  const paste = `Why does this fail?\n${lines.join("\n")}\nerror: the brass kettle is empty\n${lines.join("\n")}`;
  const first = await agent.say(paste);
  assert.deepEqual(first.verdicts, ["overflow", "ok"]);
  assert.ok(
    first.seen.includes("Why does this fail?") &&
      first.seen.includes("brass kettle"),
  );
  const recalled = await agent.say(
    "Look again.",
    call("context_recall", { query: "brass kettle" }),
  );
  assert.match(
    recalled.seen,
    /- seq \d+, line \d+ \(user\): error: the brass kettle/,
  );
  await agent.stop();

  assert.deepEqual((await home.start("other.jsonl").say(paste)).verdicts, [
    "ok",
  ]);
});

test("an unknown wording is cured after a trial, and folds nothing where every request gets it", async (t) => {
  const { server, home, agent } = await begin(t, { wording: "unexplained" });
  const cured = await agent.say(
    TASK,
    ...reads(home, 0, 12),
    { text: "Done." },
    { text: "Done." },
  );
  assert.equal(cured.verdicts.at(-1), "ok");
  assert.ok(cured.seen.includes(TASK) && cured.seen.includes(DIGEST));
  await agent.stop();

  const other = home.start("other.jsonl");
  await other.say(TASK, ...reads(home, 0, 4));
  server.handle = (_, response) =>
    sendJson(response, 400, { error: { message: "Declined (E13)." } });
  assert.ok((await other.say("Go on.")).verdicts.length <= 4);
  server.handle = undefined;
  const { seen } = await other.say("Once more.");
  assert.ok(seen.includes("step_0_89") && !seen.includes(DIGEST));
});

test("a window that is declared rightly always leaves room for a reply", async (t) => {
  const { server, home, agent } = await begin(
    t,
    {},
    { window: WINDOW, settings: { compaction: { enabled: false } } },
  );
  assert.deepEqual(
    refusals((await agent.say(TASK, ...reads(home, 0, 20))).verdicts),
    [],
  );
  assert.ok(
    server.requests.every(({ reserve }) => reserve >= WINDOW / 16),
    String(server.requests.map(({ reserve }) => reserve)),
  );
});

test("an exploration gives way to its report across a restart, and a note outlasts a fold", async (t) => {
  const { home, agent } = await begin(t);
  const explored = await agent.say(
    TASK,
    call("checkpoint", { objective: "the limit" }),
    ...reads(home, 0, 3),
    { text: "It is in part 1." },
  );
  assert.match(explored.seen, /Checkpoint 1 is still open/);
  await agent.stop();

  const resumed = home.start();
  const { verdicts, seen } = await resumed.say(
    "Tidy up.",
    call("rewind"),
    { text: "The limit is seven." },
    call("context_note", { text: "Staging listens on 8443." }),
  );
  assert.deepEqual(refusals(verdicts), []);
  assert.ok(
    !seen.includes("step_1_40") &&
      seen.indexOf("The limit is seven.") < seen.indexOf("It is in part 1."),
  );
  const folded = await resumed.say("Read on.", ...reads(home, 3, 12));
  assert.ok(
    folded.seen
      .slice(
        folded.seen.indexOf(DIGEST),
        folded.seen.lastIndexOf("</ctxfold-digest>"),
      )
      .includes("Staging listens on 8443."),
  );
});

test("/rescue shows, keeps and folds between turns, and a fork before the fold has the whole history", async (t) => {
  const { home, agent } = await begin(
    t,
    {},
    { settings: { ctxfold: { minFoldTokens: 500, retainMinTokens: 500 } } },
  );
  await agent.say(TASK, ...reads(home, 0, 6));
  await agent.say("Thanks.");
  assert.match(
    await agent.command("/rescue show"),
    /^\[\d+\] system .*\n\[\d+\] user .*integer cents/,
  );
  assert.match(await agent.command("/rescue keep step_1_40"), /is kept/);
  assert.match(await agent.command("/rescue"), /fold/i);
  const { seen, verdicts } = await agent.say("Go on.");
  assert.deepEqual(verdicts, ["ok"]);
  assert.ok(
    seen.includes(DIGEST) &&
      seen.includes("step_1_89") &&
      !seen.includes("step_2_89"),
  );

  const thanks = home
    .entries()
    .find(({ message }) => message?.content[0]?.text === "Thanks.");
  await agent.order({ type: "fork", entryId: thanks.id });
  const forked = await agent.say("Another way.");
  assert.ok(!forked.seen.includes(DIGEST) && forked.seen.includes("step_2_89"));
});

test("with the setting, /compact writes the digest and asks no model", async (t) => {
  const settings = {
    compaction: { keepRecentTokens: 1000 },
    ctxfold: { digestCompaction: true, retainMinTokens: 500 },
  };
  const { server, home, agent } = await begin(t, {}, { settings });
  await agent.say(TASK, ...reads(home, 0, 6));
  const { data } = await agent.order({ type: "compact" });
  assert.ok(data.summary.includes(DIGEST) && data.summary.includes(TASK));
  assert.deepEqual(server.verdicts(), []);
  assert.ok(!(await agent.say("Go on.")).seen.includes("step_0_89"));
});

test("notes and a kept message outlast pi's own summary, also once the extension is gone", async (t) => {
  const settings = { compaction: { keepRecentTokens: 1000 } };
  const { home, agent } = await begin(t, {}, { settings });
  await agent.say(
    TASK,
    call("context_note", { text: "The bug is in line 88." }),
  );
  await agent.command("/rescue keep leave vendor/ alone");
  await agent.command("/rescue note Staging is read-only.");
  await agent.say("Read on.", ...reads(home, 0, 3));
  await agent.order({ type: "compact" });
  const promised = [TASK, "line 88", "Staging is read-only."];
  const lost = ({ seen }) => promised.filter((text) => !seen.includes(text));
  const after = await agent.say("Go on.");
  assert.deepEqual(lost(after), []);
  assert.ok(!after.seen.includes("step_0_89"));
  await agent.stop();

  await home.uninstall();
  assert.deepEqual(lost(await home.start().say("Once more.")), []);
});

test("a person is told of a fold, reads it back, and takes it back for a larger model", async (t) => {
  const { server, home, agent } = await begin(t);
  await agent.say(TASK, ...reads(home, 0, 24));
  assert.match(
    agent.notices[0],
    /folded \d+ older messages.*\n.*\/rescue undo/,
  );
  assert.match(agent.footer, /^ctxfold: \d\d% of \d+k$/);
  assert.equal(home.openSessions().length, 1);
  const [how] = /\/rescue show \d+$/.exec(
    await agent.command("/rescue recall step_0_89"),
  );
  assert.match(await agent.command(how), /step_0_0\b[^]*step_0_89/);

  server.window = 1_000_000;
  await agent.command("/rescue limit 1m");
  assert.match(await agent.command("/rescue undo"), /Undo again/);
  assert.match(await agent.command("/rescue undo all"), /s\.jsonl\.bak2$/);
  const { seen, verdicts } = await agent.say("Go on.");
  assert.deepEqual(verdicts, ["ok"]);
  assert.ok(!seen.includes(DIGEST));
  for (let part = 0; part < 24; part++)
    assert.ok(seen.includes(`step_${part}_89`));
  await agent.stop();
  assert.deepEqual(home.openSessions(), []);
});

test("pi resumes what the command line has rescued, with its prompt and its tools", async (t) => {
  const { server, home, agent } = await begin(t, { window: 1_000_000 });
  await agent.say(TASK, ...reads(home, 0, 24));
  const rescue = [
    "rescue",
    home.file("s.jsonl"),
    "--window",
    String(WINDOW),
    "--in-place",
  ];
  await assert.rejects(
    home.ctxfold(...rescue),
    /is open in pi \(process \d+\)/,
  );
  await agent.stop();
  await home.uninstall();
  const plain = home.start();
  await plain.say("Thanks.");
  const { tools, messages } = server.requests.at(-1).body;
  await plain.stop();

  await home.ctxfold(...rescue);
  server.window = WINDOW;
  const { seen, verdicts } = await home.start().say("Go on.");
  assert.deepEqual(verdicts, ["ok"]);
  assert.ok(seen.includes(DIGEST) && seen.includes(TASK));
  const { body } = server.requests.at(-1);
  assert.deepEqual([body.tools, body.messages[0]], [tools, messages[0]]);
});
