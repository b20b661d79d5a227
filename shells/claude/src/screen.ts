// Claude Code draws each message that a fold has written as a prompt, in full. Here it gets one line, until ctrl+o.
import type { On } from "./host.js";

const LINES: [RegExp, string][] = [
  [/^<ctxfold-digest /, "Older history, folded by ctxfold"],
  [/^<ctxfold-excerpt /, "A long message, shortened by ctxfold"],
  [/\n\[ctxfold kept [\w-]+\]$/, "A message that ctxfold has kept"],
];

export function attachScreen(on: On): void {
  on("ui.render", { component: "UserMessage" }, (_, row, next) => {
    const [, line] = LINES.find(([sign]) => sign.test(row.props.text)) ?? [];
    if (line === undefined || row.props.isExpanded) return next(row);
    const text = `[${line}. ctrl+o shows it.]`;
    return next({ ...row, props: { ...row.props, text } });
  });
}
