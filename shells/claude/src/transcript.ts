// The session's own file, which is the engine's log. It holds all that was ever folded, so the plugin stores no history.
import type { Claude } from "./host.js";

/** The most that Claude Code reads or writes for a plugin at once. */
export const LARGEST_TRANSFER = 4 << 20;
/** Claude Code writes its rows a moment late. These wait for that, two seconds at most. */
const PAUSE_MS = 50;
const MOST_PAUSES = 40;

/** Whether a file has the row with this id. */
export const holds = (file: string, uuid: string): boolean =>
  file.lastIndexOf(`"uuid":"${uuid}"`) >= 0;

export async function pathOf($: Claude, agentId?: string): Promise<string> {
  const { transcriptPath } = await $.session.info();
  return agentId === undefined
    ? transcriptPath
    : transcriptPath.replace(/\.jsonl$/, `/subagents/agent-${agentId}.jsonl`);
}

/** The file of the session or of a subagent, once it has the newest message. */
export async function readFile($: Claude, agentId?: string): Promise<string> {
  const path = await pathOf($, agentId);
  const messages = await $.session.messages({ last: 1, agentId });
  const newest = "deny" in messages ? undefined : messages[0]?.uuid;
  let [file, offset] = ["", 0];
  for (let pauses = 0; pauses < MOST_PAUSES; pauses++) {
    const added = await rowsFrom($, path, offset);
    file += new TextDecoder().decode(added);
    offset += added.length;
    if (newest === undefined || holds(file, newest)) break;
    await $.clock.sleep(PAUSE_MS);
  }
  if (file === "") throw new Error("this session has no file yet");
  return file;
}

/** The whole rows from a byte on. */
async function rowsFrom(
  $: Claude,
  path: string,
  start: number,
): Promise<Uint8Array> {
  if (path === "" || !(await $.fs.exists(path))) return new Uint8Array(0);
  const bytes = new Uint8Array((await $.fs.stat(path)).size - start);
  for (let at = 0; at < bytes.length; at += LARGEST_TRANSFER) {
    const { base64 } = await $.fs.read(path, {
      as: "bytes",
      offset: start + at,
      length: Math.min(LARGEST_TRANSFER, bytes.length - at),
    });
    bytes.set(Uint8Array.fromBase64(base64), at);
  }
  return bytes.subarray(0, bytes.lastIndexOf("\n".charCodeAt(0)) + 1);
}

declare global {
  interface Uint8ArrayConstructor {
    fromBase64(text: string): Uint8Array;
  }
}
