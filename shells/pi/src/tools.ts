// The engine's tools, as pi takes them. pi turns what one throws into an error result.
import type { Declaration } from "./binding/protocol.js";
import type { Block, Context, Tool } from "./host.js";
import type { Shell } from "./shell.js";

/** How the engine names an image: by the entry and the block that hold it. */
interface ImagePlace {
  seq: number;
  block: number;
}

export function tool(
  shell: Shell,
  { name, description, parameters, guideline }: Declaration,
): Tool<unknown> {
  function image(ctx: Context, { seq, block }: ImagePlace): Block | [] {
    const entry = shell.branch(ctx).eventAt(seq);
    const content = entry?.message?.content ?? entry?.content;
    return typeof content === "object" ? (content[block] ?? []) : [];
  }
  return {
    name,
    label: name,
    description,
    parameters,
    promptGuidelines: guideline ? [guideline] : undefined,
    async execute(_id, input, _signal, _onUpdate, ctx) {
      const call = { tool: { name, arguments: input } };
      const { ok, text, images } = await shell.call(ctx, call);
      if (!ok) throw new Error(text);
      const blocks = (images as ImagePlace[]).flatMap((it) => image(ctx, it));
      return {
        content: [{ type: "text", text }, ...blocks],
        details: undefined,
      };
    },
  };
}
