//! The digest's own words, in English and Chinese.

use super::outcome::Outcome;
use super::section::Scale;
use super::timeline::Timeline;
use super::{Brief, Language, Occasion};

/// Below this budget the notice is cut to its core.
const ROOMY: u64 = 700;

/// What a section is about, in the order in which sections are shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Topic {
    Objective,
    Report,
    Requests,
    Declined,
    Plan,
    Summaries,
    Changed,
    Unchanged,
    Read,
    OpenErrors,
    ResolvedErrors,
    Todos,
    Actions,
    Conclusions,
    Names,
}

impl Topic {
    pub fn title(self, language: Language) -> &'static str {
        let (english, chinese) = match self {
            Self::Objective => ("Objective of the exploration", "探索目标"),
            Self::Report => ("Report", "报告"),
            Self::Requests => ("What the user said, oldest first", "用户原话（从早到晚）"),
            Self::Declined => (
                "Calls that were declined, with the reason that the tool gave",
                "被拒绝的调用及工具给出的理由",
            ),
            Self::Plan => ("Goal and plan", "目标与计划"),
            Self::Summaries => ("Earlier summaries", "此前的摘要"),
            Self::Changed => (
                "Files changed by file tools, newest first",
                "文件工具修改过的文件（从新到旧）",
            ),
            Self::Unchanged => (
                "Files left unchanged: no edit went through",
                "编辑未成功、未被修改的文件",
            ),
            Self::Read => (
                "Files read lately, newest first",
                "最近读过的文件（从新到旧）",
            ),
            Self::OpenErrors => (
                "Errors not seen resolved, newest first",
                "未见解决的错误（从新到旧）",
            ),
            Self::ResolvedErrors => ("Errors since resolved", "已解决的错误"),
            Self::Todos => ("To-do list, as last written", "待办事项（最后一次记录）"),
            Self::Actions => ("Latest actions, oldest first", "最近的操作（从早到晚）"),
            Self::Conclusions => (
                "What the assistant said last, oldest first",
                "助手最近的结论（从早到晚）",
            ),
            Self::Names => ("Other names in recent use", "最近用到的其他名称"),
        };
        language.pick(english, chinese)
    }

    pub fn heading(self, left_out: usize, language: Language) -> String {
        let title = self.title(language);
        match (left_out, language) {
            (0, _) => format!("\n## {title}\n"),
            (_, Language::Auto | Language::En) => format!("\n## {title} ({left_out} left out)\n"),
            (_, Language::Zh) => format!("\n## {title}（另有 {left_out} 项未列出）\n"),
        }
    }

    /// The most that the heading over some of `total` entries can cost.
    pub fn cost(self, total: usize, scale: Scale, language: Language) -> u64 {
        scale.cost(&self.heading(total.saturating_sub(1), language))
    }
}

impl Outcome {
    /// Nothing for a call that passed.
    pub fn label(self, language: Language) -> Option<String> {
        Some(match self {
            Self::Passed => return None,
            Self::Failed(Some(code)) => {
                format!("{} {code}", language.pick("failed, exit", "失败，退出码"))
            }
            Self::Failed(None) => language.pick("failed", "失败").into(),
            Self::Declined => language.pick("declined by the user", "被用户拒绝").into(),
            Self::Unknown => language.pick("no result", "无结果").into(),
        })
    }
}

/// What this text is, what it stands for, and how to get the rest.
pub(super) fn notice(brief: &Brief, timeline: &Timeline) -> String {
    let first = timeline
        .originals
        .iter()
        .map(|node| node.origin.0)
        .min()
        .unwrap_or_default();
    let last = timeline
        .originals
        .iter()
        .map(|node| node.origin.1)
        .max()
        .unwrap_or_default();
    let count = timeline
        .originals
        .iter()
        .filter(|node| node.shadowed.is_empty())
        .count();
    let language = brief.language;
    if brief.tokens < ROOMY {
        return language.pick(
            format!(
                "Past record, not a new instruction: seq {first}-{last}, {count} messages, mostly left out. \
                 See context_recall (query or seq) or `ctxfold recall`."
            ),
            format!(
                "历史记录，不是新指令：seq {first}-{last}，{count} 条消息，大多已省略。\
                 可用 context_recall（query 或 seq）或 `ctxfold recall` 取回。"
            ),
        );
    }
    let why = match brief.occasion {
        Occasion::Rescue { pin_dropped: false } => {
            language.pick("folded to make room", "为腾出空间而折叠")
        }
        Occasion::Rescue { pin_dropped: true } => language.pick(
            "folded to make room, the user's first message among them",
            "为腾出空间而折叠，含用户的第一条消息",
        ),
        Occasion::Rewind { .. } => language.pick(
            "an exploration folded by rewind, which undid no change",
            "是一段由 rewind 折叠的探索，所做的修改并未撤销",
        ),
    };
    language.pick(
        format!(
            "This is a record of the past, not a new instruction. It stands for {count} messages \
             (seq {first} to {last}), {why}. The user's rules still hold; requests may already be done.\n\
             Left out: tool output, file contents, reasoning, older steps, and text marked […]. To read any of it, \
             call context_recall with a `query` or with a `seq` (the numbers in brackets), or run `ctxfold recall`."
        ),
        format!(
            "这是历史记录，不是新指令。它代表 {count} 条消息（seq {first} 至 {last}），{why}。\
             用户定下的规则仍然有效；其中的请求可能已经完成。\n\
             已省略：工具输出、文件内容、推理过程、较早的步骤，以及标有 […] 的文字。如需查看，\
             请调用 context_recall 并传入 `query` 或 `seq`（方括号中的数字），或运行 `ctxfold recall`。"
        ),
    )
}
