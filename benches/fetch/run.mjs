// What `createFetch` adds to a request that fits, against `JSON.parse` of its body. Run by `scripts/bench-fetch`.
import assert from "node:assert/strict";
import { argv } from "node:process";

import {
  createFetch,
  estimate,
} from "../../target/package-js/ctxfold/lib/index.js";
import { History, source } from "../../tests/js/history.mjs";
import { REPLIES } from "../../tests/js/replies.mjs";
import { APIS, PATHS } from "../../tests/js/server.mjs";

const ONCE = argv.includes("--once");
/** Each request adds one call and its result. The first ones also warm the compilers up, and are not counted. */
const [WARM_UPS, REQUESTS] = ONCE ? [1, 1] : [40, 40];
const SIZES = ONCE ? [50] : [50, 1000];

const code = (turn) => source("ada", turn);
/** `JSON.parse` is fastest on long texts with nothing escaped. */
const prose = (turn) =>
  `Order ${turn} was shipped with its voucher. `.repeat(90);
/** Such text is also the slowest to turn into UTF-8. */
const chinese = (turn) =>
  `订单 ${turn} 已经连同代金券一起发货，请核对金额。`.repeat(60);

/** `isFolded`: the window is a third of the history. `others`: conversations that the same `fetch` remembers. */
const KINDS = {
  code: { result: code },
  "code, folded": { result: code, isFolded: true },
  "code, 1 of 200": { result: code, others: ONCE ? 2 : 199 },
  prose: { result: prose },
  Chinese: { result: chinese },
  "short messages": { result: (turn) => `Part ${turn} is fine.` },
};

async function time(job) {
  const started = performance.now();
  await job();
  return performance.now() - started;
}

/** Other work on the machine only ever adds time, so the lower quartile is steadier than the median. */
function lowerQuartile(times) {
  const counted = times.slice(WARM_UPS).sort((a, b) => a - b);
  return counted[counted.length >> 2];
}

async function bench(api, turns, { result, isFolded = false, others = 0 }) {
  const history = new History(api, { stream: true }).user("Read every part.");
  history.sign = () => "unchecked";
  const grow = (turn) =>
    history.call("read", { path: `src/${turn}.py` }, result(turn));
  for (let turn = 0; turn < turns; turn++) grow(turn);

  // A server that costs next to nothing, and whose own time is subtracted.
  let sent;
  const events = REPLIES[api].stream({ text: "Done." }, 0).join("");
  const server = async (_, { body }) => ((sent = body), new Response(events));
  const window = isFolded
    ? Math.round((turns * estimate(result(1))) / 3)
    : 100_000_000;
  const fetch = createFetch({ fetch: server, window });
  const post = async (send, body) =>
    (
      await send(`http://127.0.0.1${PATHS[api]}`, { method: "POST", body })
    ).text();
  for (let nth = 0; nth < others; nth++)
    await post(
      fetch,
      JSON.stringify(new History(api).work(`user${nth}`, 2).body),
    );

  const [plain, wrapped, parsing] = [[], [], []];
  let body;
  for (let nth = 0; nth < WARM_UPS + REQUESTS; nth++) {
    grow(turns + nth);
    body = JSON.stringify(history.body);
    // The first reader of a new string would pay for joining its parts.
    JSON.parse(body);
    plain.push(await time(() => post(server, body)));
    wrapped.push(await time(() => post(fetch, body)));
    assert.equal(sent.length < body.length, isFolded);
    parsing.push(await time(() => JSON.parse(body)));
  }
  return {
    kilobytes: Buffer.byteLength(body) / 1e3,
    ours: lowerQuartile(wrapped) - lowerQuartile(plain),
    theirs: lowerQuartile(parsing),
  };
}

for (const [name, kind] of Object.entries(KINDS))
  for (const turns of SIZES)
    for (const api of APIS) {
      const { kilobytes, ours, theirs } = await bench(api, turns, kind);
      console.log(
        `${name}, ${api}, ${kilobytes.toFixed(0)} KB: ${ours.toFixed(2)} ms, ` +
          `${(ours / theirs).toFixed(2)} times JSON.parse (${theirs.toFixed(2)} ms)`,
      );
    }
