// The agent's tools. pi turns what one throws into an error result.
import { ending } from "./binding/machine.js";
import type { Recall } from "./binding/protocol.js";
import {
  type Declaration,
  explorationDeclarations,
  checkNote,
  NOTE,
  NOTED,
  RECALL,
  recalledText,
  recallOf,
  rewoundText,
} from "./binding/tools.js";
import type { Block, Context, Tool } from "./host.js";
import type { Shell } from "./shell.js";

/** How the engine names an image: by the entry and the block that hold it. */
interface ImagePlace {
  seq: number;
  block: number;
}

const text = (text: string): Block[] => [{ type: "text", text }];

function tool<Arguments>(
  declaration: Declaration,
  run: (input: Arguments, ctx: Context) => Promise<Block[]> | Block[],
): Tool<Arguments> {
  return {
    ...declaration,
    label: declaration.name,
    execute: async (_id, input, _signal, _onUpdate, ctx) => ({
      content: await run(input, ctx),
      details: undefined,
    }),
  };
}

export function registerContextTools(shell: Shell): void {
  const recall = async (request: Recall, ctx: Context): Promise<Block[]> => {
    const { recalled } = ending(
      await shell.run(ctx, { recall: recallOf(request) }),
      "recalled",
    );
    if (!recalled.ok) throw new Error(recalled.message);
    const images = ((recalled.page?.images ?? []) as ImagePlace[]).flatMap(
      ({ seq, block }) => {
        const entry = shell.branch(ctx).eventAt(seq);
        const content = entry?.message?.content ?? entry?.content;
        return typeof content === "object" ? (content[block] ?? []) : [];
      },
    );
    return [...text(recalledText(recalled)), ...images];
  };
  shell.pi.registerTool(tool(RECALL, recall));
  const note = (input: object): Block[] => {
    checkNote(input);
    return text(NOTED);
  };
  shell.pi.registerTool(tool(NOTE, note));
}

export function registerExplorationTools(shell: Shell): void {
  const checkpoint = async (
    { objective }: { objective?: string },
    ctx: Context,
  ): Promise<Block[]> => {
    const { latest } = ending(
      await shell.run(ctx, { mark: { objective: objective ?? null } }),
      "marks",
    );
    return text(`Checkpoint ${String(latest?.id)} is set.`);
  };
  const rewind = async (
    { drop }: { drop?: boolean },
    ctx: Context,
  ): Promise<Block[]> => {
    const end = await shell.run(ctx, drop ? "dropMark" : "rewind");
    if (end.do === "rewindFailed") throw new Error(end.message);
    return text(
      end.do === "markDropped"
        ? end.message
        : rewoundText(ending(end, "rewound").rewound),
    );
  };
  const declared = explorationDeclarations(shell.config);
  shell.pi.registerTool({
    ...tool(declared.checkpoint.declaration, checkpoint),
    promptGuidelines: [declared.checkpoint.guideline],
  });
  shell.pi.registerTool({
    ...tool(declared.rewind.declaration, rewind),
    promptGuidelines: [declared.rewind.guideline],
  });
}
