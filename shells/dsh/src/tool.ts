// What the plugin's tools have in common.
import type { Caller, Tool } from "./host.js";
import { messageOf } from "./shell.js";

type Definition<Arguments, Result> = Omit<Tool<Arguments, Result>, "output">;

export interface Refused {
  ok: false;
  error: string;
}

export function needsSession({ agent, signal }: Partial<Caller>): Caller {
  if (!agent) throw new Error("there is no session: call this from an agent");
  return { agent, signal };
}

const fenced = (result: object): string =>
  `\`\`\`json\n${JSON.stringify(result)}\n\`\`\``;

export function tool<Arguments, Result>(
  definition: Definition<Arguments, Result>,
  render: (result: Result) => string,
): Tool<Arguments, Result> {
  const schema = { type: "object", additionalProperties: true };
  return {
    ...definition,
    output: {
      schema,
      render: (_, result) => [{ type: "text", text: render(result) }],
    },
  };
}

/** A tool that reports a failure as its result. */
export function safeTool<Arguments, Result extends { ok: boolean }>(
  definition: Definition<Arguments, Result>,
  render: (result: Result) => string = fenced,
): Tool<Arguments, Result | Refused> {
  return tool<Arguments, Result | Refused>(
    {
      ...definition,
      execute: (input, caller) =>
        definition
          .execute(input, caller)
          .catch((error: unknown) => ({ ok: false, error: messageOf(error) })),
    },
    (result) => ("error" in result ? fenced(result) : render(result)),
  );
}
