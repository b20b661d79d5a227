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
    type Label = import("./labels.js").Label;
    type Language = keyof Label["name"];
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
      label: Label;
      choices?: unknown[];
      value: unknown;
    }

    /** The plugin's row, as cordis.patch.yml names it. */
    const ROW = "ctxfold";
    const SLOT = "plugins.bundle.config";
    const STYLE = `
      .ctxfold summary { padding: 14px 0 6px; font-size: 14px; font-weight: 600; cursor: pointer }
      .ctxfold label { display: flex; gap: 16px; align-items: center; justify-content: space-between;
        padding: 10px 0; font-size: 13px; border-bottom: .5px solid var(--dsw-alias-border-l4) }
      .ctxfold small { display: block; font-size: 12px; color: var(--dsw-alias-label-tertiary) }
      .ctxfold small[role=alert] { color: var(--dsw-alias-state-error-primary, #d33) }
      .ctxfold input[aria-invalid=true] { outline: 1px solid var(--dsw-alias-state-error-primary, #d33) }
      .ctxfold :is(input:not([type=checkbox]), select, textarea, button) { flex: none; box-sizing: border-box;
        width: 200px; padding: 6px 10px; font: inherit; color: var(--dsw-alias-label-primary);
        background: var(--dsw-alias-bg-layer-3); border: .5px solid var(--dsw-alias-border-l4);
        border-radius: var(--dsw-radius-md) }
      .ctxfold footer { position: sticky; bottom: 0; display: flex; gap: 16px; align-items: center; padding: 12px 0;
        font-size: 13px; background: var(--dsw-alias-bg-base) }
      .ctxfold fieldset { min-width: 0; margin: 0; padding: 0; border: 0 }`;

    const WORDS = {
      en: {
        default: "Default",
        on: "on",
        off: "off",
        unset: "unset",
        lines: "One on each line",
        save: "Save",
        saving: "Saving…",
        saved: "Saved.",
        refused:
          "The host did not take these values. Check them, and save again.",
        marked: "Nothing was saved. Correct the marked fields.",
        number: (whole: boolean, least: number, most?: number) =>
          `Give a ${whole ? "whole " : ""}number ${most === undefined ? `of at least ${least}` : `from ${least} to ${most}`}.`,
      },
      zh: {
        default: "默认",
        on: "开",
        off: "关",
        unset: "未设置",
        lines: "每行一项",
        save: "保存",
        saving: "正在保存…",
        saved: "已保存。",
        refused: "宿主没有接受这些值，请检查后重新保存。",
        marked: "未保存。请先修正标出的项目。",
        number: (whole: boolean, least: number, most?: number) =>
          `请输入${most === undefined ? `不小于 ${least} ` : ` ${least} 到 ${most} 之间`}的${whole ? "整数" : "数字"}。`,
      },
    };

    /** The client marks its page with the language that the user has chosen. */
    const languageNow = (): Language =>
      document.documentElement.lang.startsWith("zh") ? "zh" : "en";

    function watchLanguage(changed: () => void): () => void {
      const observer = new MutationObserver(changed);
      observer.observe(document.documentElement, { attributeFilter: ["lang"] });
      return () => {
        observer.disconnect();
      };
    }

    const {
      createElement: h,
      useState,
      useSyncExternalStore,
    } = require("react") as React;

    /** Every setting under a node. */
    function fields(
      table: SchemaTable,
      id: number,
      path: string[],
      value: unknown,
    ): Field[] {
      const node = table.refs[id];
      if (!node) return [];
      const label = node.meta.extra;
      if (label) {
        const choices = node.list?.map((choice) => table.refs[choice]?.value);
        return [
          { path, node, label, choices, value: value ?? node.meta.default },
        ];
      }
      const group = (value ?? {}) as Record<string, unknown>;
      return Object.entries(node.dict ?? {}).flatMap(([key, child]) =>
        fields(table, child, [...path, key], group[key]),
      );
    }

    function control(
      field: Field,
      language: Language,
      isBad: boolean,
    ): unknown {
      const { path, node, choices, value } = field;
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
          placeholder: WORDS[language].lines,
        });
      return h("input", {
        name,
        inputMode: node.type === "number" ? "decimal" : "text",
        placeholder: node.meta.default,
        defaultValue: value,
        "aria-invalid": isBad,
      });
    }

    /** What is wrong with a field's text, if anything. Only a number can be wrong. */
    function fault({ node }: Field, text: string, language: Language): string {
      const { min = 0, max, step } = node.meta;
      const number = Number(text);
      const isRight =
        number >= min &&
        number <= (max ?? Number.MAX_SAFE_INTEGER) &&
        (!step || Number.isInteger(number));
      return node.type !== "number" || text === "" || isRight
        ? ""
        : WORDS[language].number(step === 1, min, max);
    }

    function row(field: Field, language: Language, fault = ""): unknown {
      const [{ name, help }, words] = [field.label, WORDS[language]];
      const usual = field.node.meta.default as
        boolean | string | string[] | undefined;
      const shown =
        typeof usual === "boolean"
          ? words[usual ? "on" : "off"]
          : [usual ?? []].flat().join(", ") || words.unset;
      return h(
        "label",
        null,
        h(
          "span",
          null,
          name[language],
          h("small", null, help[language]),
          h(
            "small",
            null,
            `${field.path.join(".")} · ${words.default}: ${shown}`,
          ),
          fault && h("small", { role: "alert" }, fault),
        ),
        control(field, language, fault !== ""),
      );
    }

    const typed = ({ path }: Field, form: FormData): string =>
      ((form.get(path.join(".")) ?? "") as string).trim();

    /** What the user changed. A blank field goes back to its default. */
    function edit(field: Field, form: FormData): Edit[] {
      const [{ path, node, value: old }, text] = [field, typed(field, form)];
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
        const language = useSyncExternalStore(watchLanguage, languageNow);
        const [status, setStatus] = useState("");
        const [faults, setFaults] = useState<string[]>([]);
        const view = served?.namespaces.find(({ ns }) => ns === ROW);
        if (!served || !view) return null;
        const [{ schema, value, revision }, words] = [view, WORDS[language]];
        const all = fields(schema, schema.uid, [], value).sort(
          (one, other) => one.label.order - other.label.order,
        );

        /** Marks each bad field, and says whether there is one. */
        function check(form: FormData): boolean {
          const found = all.map((it) => fault(it, typed(it, form), language));
          setFaults(found);
          return found.some(Boolean);
        }

        function onSubmit(event: SubmitEvent): void {
          event.preventDefault();
          const form = new FormData(event.target as HTMLFormElement);
          const isBad = check(form);
          setStatus(isBad ? words.marked : words.saving);
          if (isBad) return;
          const edits = all.flatMap((field) => edit(field, form));
          void forms
            .get(ROW)
            .mutate(edits, revision)
            .catch(() => false)
            .then((isSaved) => {
              setStatus(isSaved ? words.saved : words.refused);
            });
        }

        // A field is judged when it is left, not while a number is half typed.
        const onBlur = ({ currentTarget }: FocusEvent): void => {
          check(new FormData(currentTarget as HTMLFormElement));
        };
        const onChange = (): void => {
          setStatus("");
        };
        const titles = new Set(all.map(({ label }) => label.group[language]));
        const groups = [...titles].map((title, nth) => {
          const rows = all.flatMap((field, at) =>
            field.label.group[language] === title
              ? [row(field, language, faults[at])]
              : [],
          );
          return h(
            "details",
            { open: nth === 0 },
            h("summary", null, title),
            ...rows,
          );
        });
        const footer = h(
          "footer",
          null,
          h("button", null, words.save),
          h("output", null, status),
        );
        // A new revision draws the fields anew, with the saved values.
        return h(
          "form",
          { key: revision, className: "ctxfold", onSubmit, onChange, onBlur },
          h("style", null, STYLE),
          h("fieldset", { disabled: !served.writable }, ...groups, footer),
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
