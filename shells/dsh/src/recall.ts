// The tool that reads the session's text back, folded or not.
import type { Recall, Recalled } from "./binding/protocol.js";
import { RECALL, recalledText, recallOf } from "./binding/tools.js";
import type { Tool } from "./host.js";
import { ending, type Shell } from "./shell.js";
import { needsSession, type Refused, safeTool } from "./tool.js";

export function recallTool(shell: Shell): Tool<never, object> {
  const tool = safeTool(
    {
      ...RECALL,
      async execute(input: Recall, caller) {
        const end = await shell.run(needsSession(caller), {
          recall: recallOf(input),
        });
        return ending(end, "recalled").recalled;
      },
    },
    recalledText,
  );
  const render = (input: Recall, result: Recalled | Refused): object[] => {
    const images = "page" in result ? (result.page?.images ?? []) : [];
    return [...tool.output.render(input, result), ...images];
  };
  return { ...tool, output: { ...tool.output, render } };
}
