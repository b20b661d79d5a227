// Compiled and never run: the package's types must fit those of the SDKs, with no cast.
import { createOpenAI } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import { jsonSchema, tool } from "ai";
import { classify, Conversation, createFetch, recallTool } from "ctxfold";
import OpenAI from "openai";

const fetch = createFetch({
  window: 128_000,
  settings: { reportLanguage: "zh" },
  onFold: (outcome) => console.log(outcome.folded?.shadowedNodes),
});
const openai = new OpenAI({ fetch });
createOpenAI({ fetch });

await openai.chat.completions.create({
  model: "m",
  messages: [],
  tools: [recallTool.chat],
});
await openai.responses.create({
  model: "m",
  input: [],
  tools: [recallTool.responses],
});
await new Anthropic({ fetch }).messages.create({
  model: "m",
  max_tokens: 1,
  messages: [],
  tools: [recallTool.messages],
});
tool({
  description: recallTool.description,
  inputSchema: jsonSchema(recallTool.parameters),
  execute: recallTool.execute,
});

const conversation =
  new Conversation<OpenAI.ChatCompletionCreateParamsNonStreaming>({
    window: 8000,
  });
conversation.fit({ model: "m", messages: [] });
try {
  await openai.chat.completions.create(conversation.body());
} catch (error) {
  if (error instanceof OpenAI.BadRequestError && classify(error).overflow)
    conversation.refused(error);
}

// @ts-expect-error There is no such setting.
createFetch({ settings: { fitRatoi: 0.8 } });
