// Generated conversations, as request bodies of each API.
import { signatureFor } from "./rules.mjs";
import { PATHS } from "./server.mjs";

export const SYSTEM = "You maintain a web shop.";
export const taskOf = (who) =>
  `Move the vouchers of ${who} into their own table.`;
export const QUESTION = "What is left to do?";
/** A line that only the result of one call holds. */
export const secretOf = (who, turn) =>
  `checksum_${who}_${turn} = ${7919 * (turn + 3)}`;

export function source(who, turn) {
  const lines = Array.from(
    { length: 80 },
    (_, n) => `total_${n} = price(order, ${n * turn}) + shipping`,
  );
  return lines.toSpliced(40, 0, secretOf(who, turn)).join("\n");
}

/** How each API writes a call with its reasoning, and its result. */
const EXCHANGES = {
  chat: ({ id, name, input }, output) => [
    {
      role: "assistant",
      content: null,
      tool_calls: [
        {
          id,
          type: "function",
          function: { name, arguments: JSON.stringify(input) },
        },
      ],
    },
    { role: "tool", tool_call_id: id, content: output },
  ],
  messages: (call, output, history) => [
    {
      role: "assistant",
      content: [
        {
          type: "thinking",
          thinking: "I need that file.",
          signature: history.sign(),
        },
        { type: "tool_use", ...call },
      ],
    },
    {
      role: "user",
      content: [{ type: "tool_result", tool_use_id: call.id, content: output }],
    },
  ],
  responses: ({ id, name, input }, output) => [
    {
      type: "reasoning",
      id: `rs_${id}`,
      summary: [],
      encrypted_content: "opaque",
    },
    {
      type: "function_call",
      id: `fc_${id}`,
      call_id: id,
      name,
      arguments: JSON.stringify(input),
    },
    { type: "function_call_output", call_id: id, output },
  ],
};

/** A request body that grows as a caller's does. */
export class History {
  constructor(api, fields = {}) {
    this.api = api;
    this.body = {
      chat: {
        model: "m",
        max_tokens: 1000,
        messages: [{ role: "system", content: SYSTEM }],
      },
      messages: { model: "m", max_tokens: 1000, system: SYSTEM, messages: [] },
      responses: {
        model: "m",
        max_output_tokens: 1000,
        instructions: SYSTEM,
        input: [],
      },
    }[api];
    Object.assign(this.body, fields);
    this.items = this.body.messages ?? this.body.input;
  }

  user(content) {
    this.items.push({ role: "user", content });
    return this;
  }

  assistant(content) {
    this.items.push({ role: "assistant", content });
    return this;
  }

  call(name, input, output) {
    const call = { id: `call_${this.items.length}`, name, input };
    this.items.push(...EXCHANGES[this.api](call, output, this));
    return this;
  }

  /** The signature of thinking that follows the history so far. */
  sign() {
    return signatureFor(this.body, this.items);
  }

  /** The task, and turns of about 1,100 tokens: forty are nearly three windows. */
  work(who = "ada", turns = 40) {
    for (let turn = 0; turn < turns; turn++) {
      this.user(turn === 0 ? taskOf(who) : `Go on with part ${turn}.`);
      this.call("read", { path: `src/${who}_${turn}.py` }, source(who, turn));
      this.assistant(`Part ${turn} is read.`);
    }
    return this.user(QUESTION);
  }

  /** The caller's next request, after a plain answer. */
  next(prompt = "Thank you.") {
    return this.assistant("Done.").user(prompt);
  }

  post(fetch, server, init = {}) {
    const headers = { "content-type": "application/json", ...init.headers };
    return fetch(server.url + PATHS[this.api], {
      method: "POST",
      body: JSON.stringify(this.body),
      ...init,
      headers,
    });
  }

  /** Posts the body, and reads the reply to its end. */
  async send(fetch, server, init) {
    return (await this.post(fetch, server, init)).text();
  }
}
