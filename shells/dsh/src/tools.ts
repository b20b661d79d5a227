// The engine's tools, as the host takes them.
import type { Answer, Declaration } from "./binding/protocol.js";
import type { Caller, Tool } from "./host.js";
import { messageOf, type Shell } from "./shell.js";

const fenced = (result: object): string =>
  `\`\`\`json\n${JSON.stringify(result)}\n\`\`\``;

/** A failed checkpoint or rewind is an error. Any other tool reports its failure as its result. */
export function tool(
  shell: Shell,
  { family, name, description, parameters }: Declaration,
): Tool<object, object> {
  // The host renders a value apart from the call that gave it, and hands both the same arguments.
  const answers = new WeakMap<object, Answer>();

  async function answer(
    input: object,
    { agent, signal }: Partial<Caller>,
  ): Promise<object> {
    if (!agent) throw new Error("there is no session: call this from an agent");
    const call = { tool: { name, arguments: input } };
    const answered = await shell.call({ agent, signal }, call);
    if (!answered.ok && family === "exploration")
      throw new Error(answered.text);
    if (!("error" in answered.value)) answers.set(input, answered);
    return answered.value;
  }

  return {
    name,
    description,
    parameters,
    execute: (input, caller) =>
      answer(input, caller).catch((error: unknown) => {
        if (family === "exploration") throw error;
        return { ok: false, error: messageOf(error) };
      }),
    output: {
      schema: { type: "object", additionalProperties: true },
      render(input, value) {
        const { text = fenced(value), images = [] } = answers.get(input) ?? {};
        return [{ type: "text", text }, ...images];
      },
    },
  };
}
