// The engine's settings schema, in the shapes that the host reads: Standard Schema to validate, a Schemastery
// graph to dump, and that graph as a table for the settings form.
import type { JsonSchema } from "./binding/calls.js";
import { Engine } from "./binding/engine.js";
import { type Label, labelOf } from "./labels.js";

interface Shape<Child> {
  type: string;
  meta: {
    default?: unknown;
    description?: string;
    min?: number;
    max?: number;
    step?: number;
    required?: boolean;
    volatile?: boolean;
    extra?: Label;
  };
  value?: string;
  dict?: Record<string, Child>;
  inner?: Child;
  list?: Child[];
}

// eslint-disable-next-line @typescript-eslint/no-empty-object-type -- a type alias cannot name itself here
export interface SchemaNode extends Shape<SchemaNode> {}

/** Nodes by number, and the number of the root. */
export interface SchemaTable {
  uid: number;
  refs: Record<number, Shape<number>>;
}

export interface ConfigSchema extends SchemaNode {
  toJSON(): SchemaTable;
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

function graph(schema: JsonSchema, path: string[] = []): SchemaNode {
  const { type, properties, items, enum: words, minimum, maximum } = schema;
  const meta = {
    default: schema.default,
    description: schema.description,
    extra: labelOf(path.join("."), schema.description),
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
        Object.entries(properties).map(([key, field]) => [
          key,
          graph(field, [...path, key]),
        ]),
      ),
  });
}

function table(root: SchemaNode): SchemaTable {
  const refs: SchemaTable["refs"] = {};
  let count = 0;
  function add({ type, meta, value, dict, inner, list }: SchemaNode): number {
    const uid = count++;
    const keys = dict && Object.entries(dict);
    refs[uid] = {
      type,
      // The host changes what it is given.
      meta: structuredClone(meta),
      value,
      dict: keys && Object.fromEntries(keys.map(([key, it]) => [key, add(it)])),
      inner: inner && add(inner),
      list: list?.map(add),
    };
    return uid;
  }
  return { uid: add(root), refs };
}

const root = graph(new Engine().call("schema", null));

export const Config: ConfigSchema = {
  ...root,
  // The host lets a form edit only what is volatile. As the vendor is not its own, it then reloads the plugin.
  meta: { ...root.meta, volatile: true },
  toJSON: () => table(root),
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
