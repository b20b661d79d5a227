// The output that a request reserves, in the payload of each of pi's providers.

type Path = readonly string[];

const RESERVES: Path[] = [
  ["max_tokens"],
  ["max_completion_tokens"],
  ["max_output_tokens"],
  // Mistral, Google and Bedrock.
  ["maxTokens"],
  ["config", "maxOutputTokens"],
  ["inferenceConfig", "maxTokens"],
];

/** A budget for thinking is a part of the reserve, and must stay below it. */
const THINKING_BUDGETS: Path[] = [
  ["thinking", "budget_tokens"],
  ["reasoning", "max_tokens"],
  ["thinking_budget"],
  ["thinking_budget_tokens"],
  ["thinking_token_budget"],
  ["config", "thinkingConfig", "thinkingBudget"],
  ["additionalModelRequestFields", "thinking", "budget_tokens"],
];

/** Anthropic's API takes no smaller budget for thinking. */
const LEAST_THINKING = 1024;

const fieldOf = (value: unknown, key: string): unknown =>
  (value as Record<string, unknown> | undefined)?.[key];

function numbersAt(payload: unknown, paths: Path[]): [Path, number][] {
  return paths.flatMap((path): [Path, number][] => {
    const value = path.reduce(fieldOf, payload);
    return typeof value === "number" ? [[path, value]] : [];
  });
}

/** A copy with one number changed. A payload may hold what is no JSON, such as a signal. */
const withNumber = (
  value: unknown,
  [key, ...rest]: Path,
  number: number,
): unknown =>
  key === undefined
    ? number
    : {
        ...(value as object),
        [key]: withNumber(fieldOf(value, key), rest, number),
      };

export const reserveOf = (payload: unknown): number | undefined =>
  numbersAt(payload, RESERVES)[0]?.[1];

export function withReserve(payload: unknown, tokens: number): unknown {
  let [lowered, reserve] = [payload, tokens];
  for (const [path, asked] of numbersAt(payload, THINKING_BUDGETS)) {
    if (asked < tokens) continue;
    const half = Math.max(LEAST_THINKING, Math.floor(tokens / 2));
    const budget = Math.min(asked, half);
    lowered = withNumber(lowered, path, budget);
    reserve = Math.max(reserve, budget + 1);
  }
  for (const [path] of numbersAt(payload, RESERVES))
    lowered = withNumber(lowered, path, reserve);
  return lowered;
}
