// The real pi in a scratch home, driven over its RPC mode, and talking only to the loopback server.
import { execFile, spawn } from "node:child_process";
import { EventEmitter, on, once } from "node:events";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import process from "node:process";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

const MODULES = join(import.meta.dirname, "node_modules");
const PI = join(MODULES, "@earendil-works/pi-coding-agent/dist/bundle/cli.js");
const EXTENSION = join(MODULES, "pi-ctxfold");
const APIS = {
  chat: "openai-completions",
  messages: "anthropic-messages",
  responses: "openai-responses",
};

/** A home in which the extension is installed. `window` is what pi is told of the model, true or not. */
export async function makeHome(
  test,
  server,
  { api = "chat", window = 1_000_000, settings = {} } = {},
) {
  const root = mkdtempSync(join(tmpdir(), "pi-"));
  test.after(() => rmSync(root, { recursive: true, force: true }));
  const folder = join(root, ".pi/agent");
  mkdirSync(folder, { recursive: true });
  const provider = {
    baseUrl: api === "messages" ? server.url : `${server.url}/v1`,
    api: APIS[api],
    apiKey: "none",
    models: [{ id: "m", contextWindow: window, maxTokens: 2048 }],
  };
  writeFileSync(
    join(folder, "models.json"),
    JSON.stringify({ providers: { local: provider } }),
  );
  const chosen = {
    defaultProvider: "local",
    defaultModel: "m",
    enableInstallTelemetry: false,
  };
  writeFileSync(
    join(folder, "settings.json"),
    JSON.stringify({ ...chosen, ...settings }),
  );
  const env = {
    HOME: root,
    PATH: "/usr/bin:/bin",
    PI_OFFLINE: "1",
    PI_SKIP_VERSION_CHECK: "1",
    PI_TELEMETRY: "0",
  };
  const run = (...words) =>
    promisify(execFile)(process.execPath, [PI, ...words], { cwd: root, env });
  await run("install", EXTENSION);
  return {
    file: (name) => join(root, name),
    write: (name, text) => writeFileSync(join(root, name), text),
    entries: (name = "s.jsonl") =>
      readFileSync(join(root, name), "utf8")
        .trim()
        .split("\n")
        .map((row) => JSON.parse(row)),
    /** An extension of the user's own. pi loads it before any package. */
    extend: (code) => {
      mkdirSync(join(folder, "extensions"));
      writeFileSync(join(folder, "extensions/own.js"), code);
    },
    openSessions: () => readdirSync(join(folder, "ctxfold-open")),
    ctxfold: (...words) =>
      promisify(execFile)(process.env.CTXFOLD_BIN, words, { cwd: root, env }),
    uninstall: () => run("remove", EXTENSION),
    start: (name = "s.jsonl") =>
      new Agent(
        test,
        server,
        spawn(
          process.execPath,
          [PI, "--mode", "rpc", "--session", join(root, name)],
          { cwd: root, env, stdio: ["pipe", "pipe", "inherit"] },
        ),
      ),
  };
}

class Agent {
  /** What the person was told. */
  notices = [];
  /** The extension's line in the footer. */
  footer;
  #records = new EventEmitter();

  constructor(test, server, child) {
    Object.assign(this, { server, child });
    test.after(() => child.kill());
    createInterface({ input: child.stdout }).on("line", (line) => {
      const record = JSON.parse(line);
      if (record.method === "notify") this.notices.push(record.message);
      if (record.method === "setStatus") this.footer = record.statusText;
      if (record.type === "extension_error") this.notices.push(record.error);
      this.#records.emit("record", record);
    });
  }

  /** Sends a command, and gives the first record of the type `until`. */
  async order(command, until = "response") {
    const records = on(this.#records, "record");
    this.child.stdin.write(`${JSON.stringify(command)}\n`);
    for await (const [record] of records) {
      if (record.success === false) throw new Error(record.error);
      if (record.type === until) return record;
    }
  }

  /** One whole run. Gives what became of its requests, and the text of the last. */
  async say(message, ...script) {
    this.server.script = script;
    await this.order({ type: "prompt", message }, "agent_settled");
    return {
      verdicts: this.server.verdicts(),
      seen: this.server.requests.at(-1).prompt,
    };
  }

  /** A slash command, and what it told the person. */
  async command(message) {
    await this.order({ type: "prompt", message });
    return this.notices.at(-1);
  }

  async stop() {
    this.child.stdin.end();
    await once(this.child, "exit");
  }
}
