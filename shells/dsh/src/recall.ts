// The tool that reads the session's text back, folded or not.
import type { Recall, Recalled } from "./binding/protocol.js";
import type { Tool } from "./host.js";
import { ending, type Shell } from "./shell.js";
import { needsSession, parameters, type Refused, safeTool } from "./tool.js";

export function recallTool(shell: Shell): Tool<never, object> {
  const tool = safeTool(
    {
      name: "context_recall",
      description:
        "Get back history that a digest, report or excerpt replaced: search it by query, or read it exactly by seq.",
      parameters: parameters({
        query: {
          type: "string",
          description: "Words to find, within seq if given.",
        },
        seq: { type: "integer", description: "The message to read." },
        endSeq: { type: "integer", description: "The last of a range." },
        startLine: { type: "integer" },
        endLine: { type: "integer" },
        startColumn: { type: "integer" },
      }),
      async execute(
        { query, seq, endSeq, startLine, endLine, startColumn }: Recall,
        caller,
      ) {
        const recall = { query, seq, endSeq, startLine, endLine, startColumn };
        return ending(
          await shell.run(needsSession(caller), { recall }),
          "recalled",
        ).recalled;
      },
    },
    ({ message, hits, page }: Recalled) => {
      const found = hits.map(
        ({ seq, line, kind, snippet, folded }) =>
          `- seq ${seq}, line ${line} (${kind}${folded ? "" : ", in view"}): ${snippet}`,
      );
      return [message, ...found, ...(page ? ["", page.text] : [])].join("\n");
    },
  );
  const render = (input: Recall, result: Recalled | Refused): object[] => {
    const images = "page" in result ? (result.page?.images ?? []) : [];
    return [...tool.output.render(input, result), ...images];
  };
  return { ...tool, output: { ...tool.output, render } };
}
