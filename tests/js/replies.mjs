// A model's reply in each API: as a whole body, as a stream, and as a stream that opens well and then fails.
// An answer is `{ text }` or `{ call: { id, name, input } }`.

const data = (payload) => `data: ${JSON.stringify(payload)}\n\n`;
const event = (type, fields) => `event: ${type}\n${data({ type, ...fields })}`;

const chunk = (delta, more, usage) =>
  data({
    id: "c",
    object: "chat.completion.chunk",
    created: 1,
    model: "m",
    choices: [{ index: 0, delta, ...more }],
    usage,
  });

function chatParts({ text, call }, tokens) {
  const toolCall = call && {
    index: 0,
    id: call.id,
    type: "function",
    function: { name: call.name, arguments: JSON.stringify(call.input) },
  };
  return {
    message: call ? { tool_calls: [toolCall] } : { content: text },
    finish: { finish_reason: call ? "tool_calls" : "stop" },
    usage: {
      prompt_tokens: tokens,
      completion_tokens: 2,
      total_tokens: tokens + 2,
    },
  };
}

const chat = {
  whole(answer, tokens) {
    const { message, finish, usage } = chatParts(answer, tokens);
    const choice = {
      index: 0,
      message: { role: "assistant", content: null, ...message },
      ...finish,
    };
    return {
      id: "c",
      object: "chat.completion",
      created: 1,
      model: "m",
      choices: [choice],
      usage,
    };
  },
  stream(answer, tokens) {
    const { message, finish, usage } = chatParts(answer, tokens);
    return [
      chunk({ role: "assistant", content: "" }),
      chunk(message),
      chunk({}, finish, usage),
      "data: [DONE]\n\n",
    ];
  },
  failing: (message) => [
    ": waiting\n\n",
    chunk({ role: "assistant", content: "" }),
    data({ error: { message } }),
  ],
};

const message = (fields) => ({
  id: "msg",
  type: "message",
  role: "assistant",
  model: "m",
  content: [],
  ...fields,
});

const messages = {
  whole: ({ text, call }, tokens) =>
    message({
      content: [call ? { type: "tool_use", ...call } : { type: "text", text }],
      stop_reason: call ? "tool_use" : "end_turn",
      usage: {
        input_tokens: 1,
        cache_read_input_tokens: tokens - 1,
        output_tokens: 2,
      },
    }),
  stream(answer, tokens) {
    const {
      content: [block],
      stop_reason,
      usage,
    } = messages.whole(answer, tokens);
    const [start, delta] = answer.call
      ? [
          { ...block, input: {} },
          {
            type: "input_json_delta",
            partial_json: JSON.stringify(block.input),
          },
        ]
      : [
          { ...block, text: "" },
          { type: "text_delta", text: block.text },
        ];
    return [
      event("message_start", { message: message({ usage }) }),
      event("content_block_start", { index: 0, content_block: start }),
      event("content_block_delta", { index: 0, delta }),
      event("content_block_stop", { index: 0 }),
      event("message_delta", {
        delta: { stop_reason },
        usage: { output_tokens: 2 },
      }),
      event("message_stop"),
    ];
  },
  failing: (text) => [
    event("message_start", {
      message: message({ usage: { input_tokens: 0, output_tokens: 0 } }),
    }),
    event("ping"),
    event("error", { error: { type: "invalid_request_error", message: text } }),
  ],
};

const response = (fields) => ({
  id: "resp",
  object: "response",
  created_at: 1,
  model: "m",
  output: [],
  ...fields,
});
const opening = ["response.created", "response.in_progress"].map((type) =>
  event(type, { response: response({ status: "in_progress", error: null }) }),
);

const responses = {
  whole({ text, call }, tokens) {
    const item = call
      ? {
          type: "function_call",
          id: "item",
          call_id: call.id,
          name: call.name,
          arguments: JSON.stringify(call.input),
        }
      : {
          type: "message",
          id: "item",
          role: "assistant",
          content: [{ type: "output_text", text, annotations: [] }],
        };
    const usage = { input_tokens: tokens, output_tokens: 2 };
    return response({
      status: "completed",
      error: null,
      output: [{ ...item, status: "completed" }],
      usage,
    });
  },
  stream(answer, tokens) {
    const done = responses.whole(answer, tokens);
    const place = { output_index: 0, item: done.output[0] };
    const delta = {
      item_id: "item",
      output_index: 0,
      content_index: 0,
      delta: answer.text,
    };
    return [
      ...opening,
      event("response.output_item.added", place),
      ...(answer.call ? [] : [event("response.output_text.delta", delta)]),
      event("response.output_item.done", place),
      event("response.completed", { response: done }),
    ];
  },
  failing: (message) => [
    ...opening,
    event("response.failed", {
      response: response({
        status: "failed",
        error: { code: "invalid_prompt", message },
      }),
    }),
  ],
};

export const REPLIES = { chat, messages, responses };
