// The engine's tools and its slash command, as Claude Code takes them.
import { messageOf } from "./binding/machine.js";
import type { Answer, Call, Undo } from "./binding/protocol.js";
import { start } from "./engine.js";
import type { Claude, On } from "./host.js";
import type { Fold, Session } from "./session.js";
import {
  compact,
  run,
  forTheUser,
  type Shell,
  standAside,
  tell,
} from "./shell.js";
import { LARGEST_TRANSFER, pathOf } from "./transcript.js";

interface Said extends Pick<Answer, "ok" | "text"> {
  /** The id of the session that an undo has written. */
  restored?: string;
}

export function attachCalls(on: On, shell: Shell): void {
  /** The fold of the command that is running. */
  let ordered: Fold | undefined;
  /** The session to open once that command has ended. Only a terminal can. */
  let opening: Said | undefined;
  let isTerminal = false;

  on("session.start", async ($, started, next) => {
    isTerminal = started.isInteractive;
    const engine = await start($, shell.settings);
    const { tools, commands } = await engine.call("offer", null);
    // The others change the context inside a turn, which Claude Code does not allow.
    for (const { family, name, description, parameters } of tools)
      if (family === "memory")
        await $.tool.register({
          name,
          description,
          inputSchema: parameters,
          isDeferred: false,
        });
    for (const { name, description, hint } of commands)
      if (name === "rescue")
        await $.command.register({
          name: "rescue",
          description,
          argumentHint: hint ?? undefined,
        });
    return next(started);
  });

  on("tool.call", { tool: /^mcp__ctxfold__/ }, async ($, call) => {
    const name = call.tool.replace("mcp__ctxfold__", "");
    const tool = { name, arguments: call };
    const [{ ok, text }] = await answer($, shell, { tool }, call.agentId);
    return ok ? { result: text } : { deny: text };
  });

  on("command.run", { command: "rescue" }, async ($, { args }) => {
    const command = { name: "rescue", line: args, now: await $.clock.now() };
    const [said, fold] = await answer($, shell, { command });
    if (said.ok) ordered = fold;
    if (isTerminal) opening = said;
    const text = forTheUser(said.text);
    return { text, isTextDisplayOnly: true, exitCode: said.ok ? 0 : 1 };
  });

  // One command may not start another. The storing of its output is the next event, also in print mode.
  on("session.append", { door: "command" }, ($, row, next) => {
    if (ordered) compact($, shell, ordered);
    ordered = undefined;
    return next(row);
  });

  on("session.state", { status: "idle" }, ($, state, next) => {
    if (opening?.restored !== undefined)
      void open($, opening.restored, opening.text);
    opening = undefined;
    return next(state);
  });
}

async function answer(
  $: Claude,
  shell: Shell,
  call: Call,
  agentId?: string,
): Promise<[Said, Fold | undefined]> {
  try {
    return await run($, shell, agentId, async (session, carryOut) => {
      const said = await session.call(call, carryOut);
      return (said.undo && (await takeBack($, session, said.undo))) ?? said;
    });
  } catch (error) {
    const text = `Nothing was done: ${messageOf(error)}`;
    return [{ ok: false, text }, undefined];
  }
}

/**
 * Claude Code takes no message back once it has dropped it, and its open file is its own. So the whole history goes to
 * a new session. A file that is too large for that is left to the command line.
 */
async function takeBack(
  $: Claude,
  session: Session,
  { from }: Undo,
): Promise<Said | undefined> {
  const [undone, message] = await session.engine.call(
    "undo",
    from,
    () => session.file,
  );
  const [old, id] = [await $.session.id(), crypto.randomUUID()];
  const file = undone.replaceAll(`"sessionId":"${old}"`, `"sessionId":"${id}"`);
  if (new TextEncoder().encode(file).length > LARGEST_TRANSFER)
    return undefined;
  const path = (await pathOf($)).replace(/[^/\\]+$/, `${id}.jsonl`);
  await $.fs.write(path, file);
  const text = `${message}\nThat is a new session (claude --resume ${id}), and ${old} stays as it is.`;
  return { ok: true, text, restored: id };
}

async function open($: Claude, id: string, notice: string): Promise<void> {
  try {
    await $.session.load({ id });
    tell($, notice);
  } catch (error) {
    standAside($, error);
  }
}
