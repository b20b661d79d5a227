// A program for the bundlers. It rescues a conversation under the real SDK, and prints what the server made of it.
import { createFetch } from "ctxfold";
import OpenAI from "openai";

const statuses = [];

async function model(_, { body }) {
  const fits = body.length < 64_000;
  statuses.push(fits ? 200 : 400);
  const error = { message: "prompt is too long: 48000 tokens > 16000 maximum" };
  const choices = [{ message: { content: "Done." } }];
  return Response.json(fits ? { choices } : { error }, {
    status: statuses.at(-1),
  });
}

const turns = Array.from({ length: 60 }, (_, nth) => [
  { role: "user", content: `Check part ${nth}.` },
  { role: "assistant", content: "The sums agree. ".repeat(200) },
]);
const messages = [...turns.flat(), { role: "user", content: "What is left?" }];
const fetch = createFetch({ fetch: model });

new OpenAI({
  apiKey: "none",
  dangerouslyAllowBrowser: true,
  fetch,
}).chat.completions
  .create({ model: "m", messages })
  .then(({ choices }) =>
    console.log(`${statuses} ${choices[0].message.content}`),
  );
