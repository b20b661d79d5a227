// The tool with which the agent says what must survive a fold. The log holds the call, and digests read it there.
import type { Tool } from "./host.js";
import { parameters, safeTool } from "./tool.js";

export function noteTool(): Tool<never, object> {
  return safeTool(
    {
      name: "context_note",
      description:
        "Save a short finding or decision that must survive when old history is folded.",
      parameters: parameters({ text: { type: "string" } }),
      execute: ({ text }: { text?: unknown }) =>
        typeof text === "string" && text.trim()
          ? Promise.resolve({ ok: true })
          : Promise.reject(new Error("give the note as `text`")),
    },
    () => "Noted.",
  );
}
