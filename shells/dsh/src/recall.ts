// The tool that reads folded text back.
import type { Tool } from "./host.js";
import type { Recall, Recalled } from "./binding/protocol.js";
import { ending, type Shell } from "./shell.js";
import { needsSession, parameters, safeTool } from "./tool.js";

export function recallTool(shell: Shell): Tool<never, object> {
  return safeTool(
    {
      name: "context_recall",
      description:
        "Get back history that a digest, report or excerpt replaced: search it by query, or read one message exactly by its seq.",
      parameters: parameters({
        query: {
          type: "string",
          description:
            "Words to search for. With seq, only that message is searched.",
        },
        seq: { type: "integer", description: "The message to read." },
        startLine: {
          type: "integer",
          description: "The first line to read, from 1.",
        },
        endLine: { type: "integer", description: "The last line to read." },
        startColumn: {
          type: "integer",
          description: "Where to go on in a very long line.",
        },
      }),
      async execute(
        { query, seq, startLine, endLine, startColumn }: Recall,
        caller,
      ) {
        const recall = { query, seq, startLine, endLine, startColumn };
        return ending(
          await shell.run(needsSession(caller), { recall }),
          "recalled",
        ).recalled;
      },
    },
    ({ message, hits, page }: Recalled) => {
      const found = hits.map(
        ({ seq, line, kind, snippet }) =>
          `- seq ${seq}, line ${line} (${kind}): ${snippet}`,
      );
      return [message, ...found, ...(page ? ["", page.text] : [])].join("\n");
    },
  );
}
