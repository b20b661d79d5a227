// The settings form on the plugin's page in the web client. It is drawn from the schema that the host serves.
// The browser loads this file as a plain script, so it has no import or export.

declare const __ModuleLoader__: {
  load(module: {
    id: string;
    factory(require: (name: string) => unknown): object;
  }): void;
};

__ModuleLoader__.load({
  id: "dsh-ctxfold",
  factory(require) {
    type SchemaTable = import("./schema.js").SchemaTable;
    type Node = NonNullable<SchemaTable["refs"][number]>;

    interface React {
      createElement: (
        type: unknown,
        props: object | null,
        ...children: unknown[]
      ) => unknown;
      useState: <T>(first: T) => [T, (next: T) => void];
      useSyncExternalStore: <T>(
        subscribe: (changed: () => void) => unknown,
        read: () => T,
      ) => T;
    }

    interface View {
      ns: string;
      schema: SchemaTable;
      value: unknown;
      revision: number;
    }

    interface Edit {
      op: "set" | "unset";
      path: string[];
      value?: unknown;
    }

    interface Forms {
      describe(): {
        subscribe(changed: () => void): unknown;
        getSnapshot(): { view?: { writable: boolean; namespaces: View[] } };
      };
      get(ns: string): {
        mutate(edits: Edit[], revision: number): Promise<boolean>;
      };
    }

    interface Context {
      configForms: Forms;
      slots: {
        inject(name: string, register: () => unknown): void;
        register(place: object, component: () => unknown): unknown;
      };
      inject(services: string[], apply: (ctx: Context) => void): void;
    }

    interface Field {
      path: string[];
      node: Node;
      choices?: unknown[];
      value: unknown;
    }

    /** The plugin's row, as cordis.patch.yml names it. */
    const ROW = "ctxfold";
    const SLOT = "plugins.bundle.config";
    const STYLE = `
      .ctxfold label { display: flex; gap: 16px; align-items: center; justify-content: space-between;
        padding: 10px 0; font-size: 13px; border-bottom: .5px solid var(--dsw-alias-border-l4) }
      .ctxfold small { display: block; font-size: 12px; color: var(--dsw-alias-label-tertiary) }
      .ctxfold :is(input:not([type=checkbox]), select, textarea, button) { flex: none; box-sizing: border-box;
        width: 200px; padding: 6px 10px; font: inherit; color: var(--dsw-alias-label-primary);
        background: var(--dsw-alias-bg-layer-3); border: .5px solid var(--dsw-alias-border-l4);
        border-radius: var(--dsw-radius-md) }
      .ctxfold footer { position: sticky; bottom: 0; display: flex; gap: 16px; align-items: center; padding: 12px 0;
        font-size: 13px; background: var(--dsw-alias-bg-base) }
      .ctxfold fieldset { min-width: 0; margin: 0; padding: 0; border: 0 }`;

    const {
      createElement: h,
      useState,
      useSyncExternalStore,
    } = require("react") as React;

    /** Every setting under a node. A group's keys follow each other. */
    function fields(
      table: SchemaTable,
      id: number,
      path: string[],
      value: unknown,
    ): Field[] {
      const node = table.refs[id];
      if (!node) return [];
      if (!node.dict) {
        const choices = node.list?.map((choice) => table.refs[choice]?.value);
        return [{ path, node, choices, value: value ?? node.meta.default }];
      }
      const group = (value ?? {}) as Record<string, unknown>;
      return Object.entries(node.dict).flatMap(([key, child]) =>
        fields(table, child, [...path, key], group[key]),
      );
    }

    function control({ path, node, choices, value }: Field): unknown {
      const name = path.join(".");
      if (node.type === "boolean")
        return h("input", { name, type: "checkbox", defaultChecked: value });
      if (choices) {
        const all =
          node.meta.default === undefined ? ["", ...choices] : choices;
        const options = all.map((choice) => h("option", null, choice));
        return h("select", { name, defaultValue: value }, ...options);
      }
      if (Array.isArray(value))
        return h("textarea", {
          name,
          defaultValue: value.join("\n"),
          placeholder: "One on each line",
        });
      const { min, max, step = "any", default: placeholder } = node.meta;
      const type = node.type === "number" ? "number" : "text";
      return h("input", {
        name,
        type,
        min,
        max,
        step,
        placeholder,
        defaultValue: value,
      });
    }

    /** What the user changed. A blank field goes back to its default. */
    function edit({ path, node, value: old }: Field, form: FormData): Edit[] {
      const text = ((form.get(path.join(".")) ?? "") as string).trim();
      const readings: Record<string, unknown> = {
        boolean: text !== "",
        array: text.split(/\r?\n/).filter(Boolean),
        number: text === "" ? undefined : Number(text),
      };
      const value = readings[node.type] ?? (text || undefined);
      if (JSON.stringify(value) === JSON.stringify(old)) return [];
      return [{ op: value === undefined ? "unset" : "set", path, value }];
    }

    function page(forms: Forms): () => unknown {
      const mirror = forms.describe();
      const subscribe = (changed: () => void): unknown =>
        mirror.subscribe(changed);

      return function Settings() {
        const served = useSyncExternalStore(subscribe, () =>
          mirror.getSnapshot(),
        ).view;
        const [status, setStatus] = useState("");
        const view = served?.namespaces.find(({ ns }) => ns === ROW);
        if (!served || !view) return null;
        const { schema, value, revision } = view;
        const all = fields(schema, schema.uid, [], value);

        function onSubmit(event: SubmitEvent): void {
          event.preventDefault();
          const form = new FormData(event.target as HTMLFormElement);
          const edits = all.flatMap((field) => edit(field, form));
          setStatus("Saving…");
          void forms
            .get(ROW)
            .mutate(edits, revision)
            .catch(() => false)
            .then((isSaved) => {
              setStatus(
                isSaved
                  ? "Saved."
                  : "The host did not take these values. Check them, and save again.",
              );
            });
        }

        const rows = all.map((field) => {
          const meaning = h("small", null, field.node.meta.description);
          return h(
            "label",
            null,
            h("span", null, field.path.join("."), meaning),
            control(field),
          );
        });
        const footer = h(
          "footer",
          null,
          h("button", null, "Save"),
          h("output", null, status),
        );
        const onChange = (): void => {
          setStatus("");
        };
        // A new revision draws the fields anew, with the saved values.
        return h(
          "form",
          { key: revision, className: "ctxfold", onSubmit, onChange },
          h("style", null, STYLE),
          h("fieldset", { disabled: !served.writable }, ...rows, footer),
        );
      };
    }

    return {
      apply(ctx: Context): void {
        // Older hosts have no forms, and their client must still start.
        ctx.inject(["slots", "configForms"], ({ slots, configForms }) => {
          slots.inject(SLOT, () =>
            slots.register(
              { name: SLOT, key: "dsh-ctxfold" },
              page(configForms),
            ),
          );
        });
      },
    };
  },
});
