// The engine's settings schema, in the two shapes that the host reads: Standard Schema to validate, and a
// Schemastery graph to dump.
import type { JsonSchema } from "./binding/calls.js";
import { Engine } from "./binding/engine.js";

export interface SchemaNode {
  type: string;
  meta: object;
  value?: string;
  dict?: Record<string, SchemaNode>;
  inner?: SchemaNode;
  list?: SchemaNode[];
}

export interface ConfigSchema extends SchemaNode {
  "~standard": {
    version: 1;
    vendor: string;
    validate(
      settings: unknown,
    ): { value: unknown } | { issues: { message: string }[] };
  };
}

const branded = (node: SchemaNode): SchemaNode => ({
  ...node,
  [Symbol.for("schemastery")]: true,
});

function graph({
  type,
  properties,
  items,
  enum: words,
  minimum,
  maximum,
  ...described
}: JsonSchema): SchemaNode {
  const meta = {
    ...described,
    min: minimum,
    max: maximum,
    step: type === "integer" ? 1 : undefined,
  };
  if (words) {
    const list = words.map((value) =>
      branded({ type: "const", value, meta: { required: true } }),
    );
    return branded({ type: "union", meta, list });
  }
  return branded({
    type: type === "integer" ? "number" : type,
    meta,
    inner: items && graph(items),
    dict:
      properties &&
      Object.fromEntries(
        Object.entries(properties).map(([key, field]) => [key, graph(field)]),
      ),
  });
}

export const Config: ConfigSchema = {
  ...graph(new Engine().call("schema", null)),
  "~standard": {
    version: 1,
    vendor: "ctxfold",
    validate(settings) {
      const issues = new Engine()
        .call("bad_values", settings ?? null)
        .map((message) => ({ message }));
      return issues.length > 0 ? { issues } : { value: settings ?? {} };
    },
  },
};
