// The tool with which the agent says what must survive a fold.
import { checkNote, NOTE, NOTED } from "./binding/tools.js";
import type { Tool } from "./host.js";
import { safeTool } from "./tool.js";

export function noteTool(): Tool<never, object> {
  const execute = (input: object): Promise<{ ok: true }> =>
    Promise.resolve(input)
      .then(checkNote)
      .then(() => ({ ok: true }));
  return safeTool({ ...NOTE, execute }, () => NOTED);
}
