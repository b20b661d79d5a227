//! The sections of a digest, and their headings.

use super::language::Language;

/// What a section is about, in the order in which sections are shown: the history, then the present state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Topic {
    Objective,
    Report,
    Account,
    Plan,
    Todos,
    Notes,
    Instructions,
    Jobs,
    Changed,
    Refused,
    Checks,
}

impl Topic {
    pub fn title(self, language: Language) -> &'static str {
        let (english, chinese) = match self {
            Self::Objective => ("Objective of the exploration", "探索目标"),
            Self::Report => ("Report", "报告"),
            Self::Account => ("What happened, oldest first", "经过（从早到晚）"),
            Self::Plan => ("Goal and plan", "目标与计划"),
            Self::Todos => ("To-do list, as last written", "待办事项（最后一次记录）"),
            Self::Notes => ("Notes to keep, oldest first", "需要保留的笔记（从早到晚）"),
            Self::Instructions => (
                "Instructions no longer in view: load them again before you rely on them",
                "已不在上下文中的指令：需要时请先重新加载",
            ),
            Self::Jobs => (
                "Started in the background, and not seen to end",
                "已在后台启动、未见结束的任务",
            ),
            Self::Changed => (
                "Files changed, newest first: read one again before you edit it",
                "修改过的文件（从新到旧）：再次编辑前请重新读取",
            ),
            Self::Refused => ("Files of which no edit went through", "编辑均未成功的文件"),
            Self::Checks => (
                "Checks: the newest result of each, oldest first",
                "检查：每项的最新结果（从早到晚）",
            ),
        };
        language.pick(english, chinese)
    }

    pub fn heading(self, left_out: usize, language: Language) -> String {
        let title = self.title(language);
        if left_out == 0 {
            return format!("\n## {title}\n");
        }
        language.pick(
            format!("\n## {title} ({left_out} left out)\n"),
            format!("\n## {title}（另有 {left_out} 项未列出）\n"),
        )
    }
}
