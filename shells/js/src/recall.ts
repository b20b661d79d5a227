// The tool with which a model reads folded text back.
import { Engine } from "./binding/engine.js";

/** The tool's arguments, as a JSON Schema that the SDKs' own types accept. */
type Parameters = {
  type: "object";
  properties: Record<
    string,
    { type: "string" | "integer"; description?: string }
  >;
};

interface Definition {
  name: string;
  description: string;
  parameters: Parameters;
}

export interface RecallTool extends Definition {
  /** An entry of `tools` for Chat Completions, and for Ollama. */
  chat: { type: "function"; function: Definition };
  /** An entry of `tools` for Anthropic Messages. */
  messages: { name: string; description: string; input_schema: Parameters };
  /** An entry of `tools` for Responses. */
  responses: Definition & { type: "function"; strict: false };
  /** An entry of `tools` for Gemini. */
  gemini: {
    functionDeclarations: [
      { name: string; description: string; parametersJsonSchema: Parameters },
    ];
  };
  /**
   * The result to give for any call of the tool. It is a fixed sentence: on its way to the model, it is replaced by
   * what the call finds in that very request's history. So no recall can reach another conversation.
   */
  execute: () => string;
}

const [tool, pending] = new Engine().call("recall_tool", null);
const {
  name,
  description,
  input_schema: parameters,
} = tool as RecallTool["messages"];
const definition = { name, description, parameters };

/** Offer it from a conversation's first request on: a later change of the tools voids prompt caches. */
export const recallTool: RecallTool = {
  ...definition,
  chat: { type: "function", function: definition },
  messages: { name, description, input_schema: parameters },
  responses: { type: "function", ...definition, strict: false },
  gemini: {
    functionDeclarations: [
      { name, description, parametersJsonSchema: parameters },
    ],
  },
  execute: () => pending,
};
