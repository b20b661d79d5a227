// Each example of the guide, as a program of its own, with a history that is too large for the server.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { promisify } from "node:util";

import { History, secretOf } from "./history.mjs";
import { startServer } from "./server.mjs";

const guide = readFileSync("javascript.md", "utf8");
const examples = [...guide.matchAll(/```js\n(.*?)```/gs)].map((it) => it[1]);
assert.ok(examples.length > 0);

for (const [nth, example] of examples.entries())
  test(`example ${nth + 1} of the guide folds`, async (t) => {
    const recalls = example.includes("recallTool");
    const input = { query: "checksum_ada_3" };
    const call = { id: "r", name: "context_recall", input };
    const server = await startServer(t, { script: recalls ? [{ call }] : [] });
    const { body } = new History("chat").work();
    const given = `const { model, messages } = ${JSON.stringify(body)};\n`;
    writeFileSync(`example-${nth}.mjs`, given + example);

    const { stdout } = await promisify(execFile)(
      process.execPath,
      [`example-${nth}.mjs`],
      { env: { OPENAI_BASE_URL: `${server.url}/v1`, OPENAI_API_KEY: "none" } },
    );

    if (example.includes("OpenAI"))
      assert.deepEqual(server.verdicts().slice(0, 2), ["overflow", "ok"]);
    else assert.match(stdout, /folded \d+ messages/);
    if (recalls) {
      const result = server.requests.at(-1).body.messages.at(-1);
      assert.ok(result.content.includes(secretOf("ada", 3)), result.content);
    }
  });
