// The settings form's words, in both languages, and its order. The English help is the schema's own.
import type { Config } from "./binding/protocol.js";

type Nested = "checkpoint" | "rewind";
type Path =
  | Exclude<keyof Config, Nested>
  | { [Group in Nested]: `${Group}.${keyof Config[Group] & string}` }[Nested];

export type Words = Record<"en" | "zh", string>;

export interface Label {
  group: Words;
  /** Its place in the form. */
  order: number;
  name: Words;
  help: Words;
}

const GROUPS = {
  first: { en: "Everyday", zh: "常用" },
  fold: { en: "What a fold keeps", zh: "折叠时保留什么" },
  rescue: { en: "When to rescue", zh: "何时救援" },
  rewind: { en: "Checkpoint and rewind", zh: "检查点与回退" },
  plugin: { en: "Tools and logs", zh: "工具与日志" },
};

type Row = [group: keyof typeof GROUPS, en: string, zh: string, help: string];

// prettier-ignore
const ROWS: Record<Path, Row> = {
  enabled: ["first", "Use ctxfold", "启用 ctxfold", "关闭后，插件不注册任何功能。"],
  digestCompaction: ["first", "Compact without a model", "压缩时不调用模型", "宿主的 /compact 和自动压缩直接写入摘要，立即完成，不调用模型。"],
  window: ["first", "The model's real window (tokens)", "模型的实际窗口（token）", "所有模型的实际窗口，取代声明的数值。"],
  reportLanguage: ["first", "Language of digests", "摘要语言", "摘要标题的语言。auto：跟随用户使用的语言。"],
  mode: ["first", "Mode", "模式", "fold：从不让宿主做总结。diagnose：只报告，不救援也不折叠。"],

  targetRatio: ["fold", "Size after a fold", "折叠后的大小", "折叠的目标大小占窗口的比例。"],
  retainRatio: ["fold", "Recent history kept", "保留的近期历史", "原样保留的近期消息占窗口的比例。"],
  retainMinTokens: ["fold", "Least recent history (tokens)", "近期历史下限（token）", "空间允许时，至少原样保留这么多。"],
  retainMaxTokens: ["fold", "Most recent history (tokens)", "近期历史上限（token）", "最多原样保留这么多。"],
  minFoldTokens: ["fold", "Smallest fold (tokens)", "最小折叠量（token）", "历史少于这个数时不折叠。"],
  maxDigestChars: ["fold", "Longest digest (characters)", "摘要长度上限（字符）", "不设置时，摘要可以使用目标大小留出的空间。"],
  pinFirstUserMessage: ["fold", "Keep the first request", "保留第一条请求", "空间允许时，不折叠用户的第一条消息。"],
  lookUpTools: ["fold", "Tools that only look things up", "只做查询的工具", "摘要不必保留这些工具的每次调用。结尾的 * 匹配任意内容。"],
  trimOversizedMessages: ["fold", "Shorten huge messages", "节选超长消息", "折叠后仍然过大的消息改为节选。"],
  excerptChars: ["fold", "Length of an excerpt's ends (characters)", "节选首尾长度（字符）", "纯文本节选在开头和结尾各自最多保留的长度。"],

  preflight: ["rescue", "Fold before a refusal", "提前折叠", "已知请求过大时，发送前先缩小。"],
  fitRatio: ["rescue", "Fullest request", "请求大小上限", "请求不超过窗口的这个比例就算放得下。"],
  windowFallback: ["rescue", "Assumed window (tokens)", "假定窗口（token）", "既未声明、服务器也未告知时使用的窗口。"],
  maxAttemptsPerTurn: ["rescue", "Attempts for one overflow", "每次溢出的救援次数", "收到回复或开始新一轮后重新计数。"],
  allowModelCompaction: ["rescue", "Let the host summarise", "允许宿主做总结", "关闭后，救援不会让宿主做总结；试探请求不受影响。"],
  zeroModelOnly: ["rescue", "Never call a model", "从不调用模型", "开启后，救援不调用模型，也不发试探请求。"],
  repairTransactions: ["rescue", "End unfinished compactions", "结束未完成的压缩", "结束其他写入方遗留的未完成压缩。"],
  extraPatterns: ["rescue", "More overflow messages", "其他溢出提示", "识别其他溢出错误的正则表达式，不区分大小写。"],
  laneRefusalPatterns: ["rescue", "Refusals of the host's compaction", "宿主压缩的拒绝提示", "宿主的压缩功能表示不可使用时所用的词句。"],

  "checkpoint.enabled": ["rewind", "Use checkpoint and rewind", "启用检查点与回退", "关闭后，不提供检查点和回退的工具、命令与服务。"],
  "checkpoint.toolName": ["rewind", "Name of the checkpoint tool", "检查点工具名", "模型调用检查点工具时使用的名称。"],
  "rewind.toolName": ["rewind", "Name of the rewind tool", "回退工具名", "模型调用回退工具时使用的名称。"],
  "rewind.maxTokens": ["rewind", "Longest report (tokens)", "报告长度上限（token）", "模型写的报告最多这么长。"],
  "rewind.maxSummarizationRetries": ["rewind", "Retries of an empty report", "空报告重试次数", "报告为空时重新请求的次数。"],
  "rewind.reportLanguage": ["rewind", "Language of reports", "报告语言", "不设置时，跟随摘要语言。"],
  "rewind.summarizationProvider": ["rewind", "Provider for reports", "写报告的提供方", "代替会话的提供方来写报告。"],
  "rewind.summarizationModel": ["rewind", "Model for reports", "写报告的模型", "代替会话的模型来写报告。"],

  registerTools: ["plugin", "Offer tools to the model", "向模型提供工具", "向模型提供 context_* 工具。"],
  registerCommands: ["plugin", "Offer slash commands", "提供斜杠命令", "提供 /rescue 等命令。"],
  verbose: ["plugin", "Log each rescue", "记录每次救援", "每次救援写一行日志。"],
  debug: ["plugin", "Log each decision", "记录每个决定", "每个决定写一行 JSON 日志。"],
};

/** A group of keys has no label. */
export function labelOf(path: string, help = ""): Label | undefined {
  const order = Object.keys(ROWS).indexOf(path);
  if (order < 0) return undefined;
  const [group, en, zh, helpInChinese] = ROWS[path as Path];
  return {
    group: GROUPS[group],
    order,
    name: { en, zh },
    help: { en: help, zh: helpInChinese },
  };
}
