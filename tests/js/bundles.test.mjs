// The package once a bundler has taken it out of its folder, for Node.js and for a browser.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execPath } from "node:process";
import { test } from "node:test";
import { runInNewContext } from "node:vm";

import * as esbuild from "esbuild";
import * as vite from "vite";

const ENTRY = "bundled.mjs";
const RESCUED = "400,200 Done.";
/** What a page has beside the language itself. It has no `process`, `Buffer` or `require`. */
const WEB =
  `AbortController atob Blob btoa clearTimeout crypto fetch FormData Headers performance ReadableStream Request
  Response setTimeout TextDecoder TextEncoder URL URLSearchParams`.split(/\s+/);

function runAsPage(script) {
  return new Promise((log) => {
    const globals = WEB.map((name) => [name, globalThis[name]]);
    runInNewContext(script, {
      ...Object.fromEntries(globals),
      console: { log },
    });
  });
}

for (const [format, name] of [
  ["esm", "program.mjs"],
  ["cjs", "program.cjs"],
]) {
  test(`esbuild's ${format} for Node.js runs with nothing beside it`, async (t) => {
    const folder = mkdtempSync(join(tmpdir(), "bundle-"));
    t.after(() => rmSync(folder, { recursive: true }));
    const outfile = join(folder, name);
    const options = { bundle: true, platform: "node", format, outfile };
    await esbuild.build({ entryPoints: [ENTRY], ...options });
    assert.equal(String(execFileSync(execPath, [outfile])).trim(), RESCUED);
  });
}

test("esbuild's bundle for a browser needs only the web's globals", async () => {
  const options = { bundle: true, platform: "browser", write: false };
  const built = await esbuild.build({ entryPoints: [ENTRY], ...options });
  assert.equal(await runAsPage(built.outputFiles[0].text), RESCUED);
});

test("so does Vite's", async () => {
  const lib = { entry: ENTRY, formats: ["iife"], name: "program" };
  const [{ output }] = await vite.build({
    logLevel: "error",
    build: { lib, write: false },
  });
  assert.equal(await runAsPage(output[0].code), RESCUED);
});
