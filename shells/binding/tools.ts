// What an agent is told of ctxfold's tools, in every host, and how their results read.
import type { Config, Recall, Recalled, Rewound } from "./protocol.js";

export interface Declaration {
  name: string;
  description: string;
  parameters: object;
}

export const parameters = (properties: object): object => ({
  type: "object",
  properties,
});

export const RECALL: Declaration = {
  name: "context_recall",
  description:
    "Get back history that a digest, report or excerpt replaced: search it by query, or read it exactly by seq.",
  parameters: parameters({
    query: {
      type: "string",
      description: "Words to find, within seq if given.",
    },
    role: { type: "string", enum: ["user", "assistant", "tool"] },
    seq: { type: "integer", description: "The message to read." },
    endSeq: { type: "integer", description: "The last of a range." },
    startLine: { type: "integer" },
    endLine: { type: "integer" },
    startColumn: { type: "integer" },
  }),
};

export const NOTE: Declaration = {
  name: "context_note",
  description:
    "Save a short finding or decision that must survive when old history is folded.",
  parameters: parameters({ text: { type: "string" } }),
};

export const NOTED = "Noted.";

/** The call itself is the note: the log holds it, and digests read it there. So it only has to be one. */
export function checkNote({ text }: { text?: unknown }): void {
  if (typeof text !== "string" || !text.trim())
    throw new Error("give the note as `text`");
}

/** A tool that also has a line in the system prompt. */
interface Guided {
  declaration: Declaration;
  guideline: string;
}

export function explorationDeclarations(
  config: Config,
): Record<"checkpoint" | "rewind", Guided> {
  const [checkpoint, rewind] = [
    config.checkpoint.toolName,
    config.rewind.toolName,
  ];
  return {
    checkpoint: {
      declaration: {
        name: checkpoint,
        description: `Mark the start of an exploration, so that ${rewind} can later fold it into a short report.`,
        parameters: parameters({
          objective: {
            type: "string",
            description: "What you want to find out.",
          },
        }),
      },
      guideline: `Before an exploration of more than one tool call, call \`${checkpoint}\` with its objective.`,
    },
    rewind: {
      declaration: {
        name: rewind,
        description: `Replace everything since the last open ${checkpoint} with a short report. Files on disk stay as they are.`,
        parameters: parameters({
          drop: {
            type: "boolean",
            description: "Only close it; fold nothing.",
          },
        }),
      },
      guideline: `When that exploration has its answer, call \`${rewind}\` once: a report replaces it and frees the context.`,
    },
  };
}

/** Models add keys of their own, which the engine has no use for. */
export const recallOf = ({
  query,
  role,
  seq,
  endSeq,
  startLine,
  endLine,
  startColumn,
}: Recall): Recall => ({
  query,
  role,
  seq,
  endSeq,
  startLine,
  endLine,
  startColumn,
});

export function recalledText({ message, hits, page }: Recalled): string {
  const found = hits.map(
    ({ seq, line, kind, snippet, folded }) =>
      `- seq ${seq}, line ${line} (${kind}${folded ? "" : ", in view"}): ${snippet}`,
  );
  return [message, ...found, ...(page ? ["", page.text] : [])].join("\n");
}

export const rewoundText = ({
  markId,
  foldedNodes,
  start,
  end,
  foldedChars,
  reportChars,
}: Rewound): string =>
  `Rewound to checkpoint ${markId}: ${foldedNodes} messages (seq ${start} to ${end}, ${foldedChars} characters) became a report of ${reportChars} characters.`;
