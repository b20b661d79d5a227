//! A heading and its entries, and what they cost.

use super::language::Language;
use crate::text::estimate;

/// Prices text in one unit, such that what fits the room meets the limits on both tokens and characters.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    pub room: u64,
    max_chars: Option<u64>,
}

impl Scale {
    /// No digest is better for being larger, and shares of this cannot overflow.
    const MAX_ROOM: u64 = 200_000;

    pub fn new(tokens: u64, max_chars: Option<usize>) -> Self {
        let max_chars = max_chars.map(|chars| chars as u64);
        let by_length = max_chars.map_or(u64::MAX, |chars| chars / CHARS_PER_TOKEN);
        let room = tokens.min(Self::MAX_ROOM).min(by_length);
        Self { room, max_chars }
    }

    pub fn cost(self, text: &str) -> u64 {
        let by_length = |max: u64| (text.chars().count() as u64 * self.room).div_ceil(max.max(1));
        estimate(text).max(self.max_chars.map_or(0, by_length))
    }

    pub fn percent(self, share: u64) -> u64 {
        self.room * share / 100
    }
}

/// A digest is dense in names and numbers, so it has fewer characters to a token than prose has.
pub(crate) const CHARS_PER_TOKEN: u64 = 3;

/// What a section is about, in the order in which sections are shown: the history, then the present state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Topic {
    Objective,
    Report,
    Dialogue,
    Actions,
    Plan,
    Todos,
    Notes,
    Instructions,
    Jobs,
    Subagents,
    Changed,
    Refused,
    Checks,
    Names,
}

impl Topic {
    pub fn title(self, language: Language) -> &'static str {
        let (english, chinese) = match self {
            Self::Objective => ("Objective of the exploration", "探索目标"),
            Self::Report => ("Report", "报告"),
            Self::Dialogue => ("The dialogue, oldest first", "对话（从早到晚）"),
            Self::Actions => ("Latest actions, oldest first", "最近的操作（从早到晚）"),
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
            Self::Subagents => (
                "What subagents reported, oldest first",
                "子代理的报告（从早到晚）",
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
            Self::Names => (
                "Looked at lately, with names seen there",
                "最近查看过的内容及其中出现的名称",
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

    /// The most that the heading over some of `total` entries can cost.
    pub fn cost(self, total: usize, scale: Scale, language: Language) -> u64 {
        scale.cost(&self.heading(total.saturating_sub(1), language))
    }
}

/// Whole lines.
pub(super) struct Entry {
    /// Entries are shown in rising order of this, and otherwise in the order of their claim.
    pub place: u64,
    pub text: String,
    /// What takes the place of `text` where every entry fits and room is left.
    pub fuller: Option<String>,
}

impl Entry {
    pub fn new(place: u64, text: String) -> Self {
        let fuller = None;
        Self {
            place,
            text,
            fuller,
        }
    }

    pub fn or_fuller(self, fuller: String) -> Self {
        let fuller = (fuller != self.text).then_some(fuller);
        Self { fuller, ..self }
    }
}

struct Priced {
    entry: Entry,
    cost: u64,
    /// What its fuller text costs more.
    extra: u64,
}

pub(super) struct Section {
    pub topic: Topic,
    /// In order of their claim on the room.
    entries: Vec<Priced>,
    /// How many there would be with no limit.
    total: usize,
    heading: u64,
}

/// How much of a section fits.
#[derive(Default)]
struct Fit {
    entries: usize,
    fuller: usize,
    cost: u64,
}

impl Section {
    /// Takes entries in the order of their claim, and no more of them than any room could hold.
    pub fn new(
        topic: Topic,
        total: usize,
        entries: impl IntoIterator<Item = Entry>,
        scale: Scale,
        language: Language,
    ) -> Self {
        let (mut priced, mut sum) = (Vec::new(), 0);
        for entry in entries {
            let cost = scale.cost(&entry.text);
            let fuller = entry.fuller.as_ref().map_or(0, |text| scale.cost(text));
            let extra = fuller.saturating_sub(cost);
            priced.push(Priced { entry, cost, extra });
            sum += cost;
            if sum > scale.room {
                break;
            }
        }
        Self {
            topic,
            entries: priced,
            total,
            heading: topic.cost(total, scale, language),
        }
    }

    /// What it uses of `room`.
    pub fn cost(&self, room: u64) -> u64 {
        self.fit(room).cost
    }

    fn fit(&self, room: u64) -> Fit {
        let mut fit = Fit {
            cost: self.heading,
            ..Fit::default()
        };
        for priced in &self.entries {
            if fit.cost + priced.cost > room {
                break;
            }
            fit.cost += priced.cost;
            fit.entries += 1;
        }
        if fit.entries == 0 {
            return Fit::default();
        }
        for priced in self.entries.iter().take(fit.entries) {
            if fit.entries < self.entries.len() || fit.cost + priced.extra > room {
                break;
            }
            fit.cost += priced.extra;
            fit.fuller += 1;
        }
        fit
    }

    /// The heading and the entries that fit `room`, or nothing.
    pub fn write(&self, room: u64, language: Language) -> String {
        let fit = self.fit(room);
        if fit.entries == 0 {
            return String::new();
        }
        let mut shown = Vec::new();
        for (index, Priced { entry, .. }) in self.entries.iter().enumerate().take(fit.entries) {
            let fuller = entry.fuller.as_ref().filter(|_| index < fit.fuller);
            shown.push((entry.place, fuller.unwrap_or(&entry.text).as_str()));
        }
        shown.sort_by_key(|(place, _)| *place);
        let left_out = self.total.saturating_sub(fit.entries);
        let mut text = self.topic.heading(left_out, language);
        text.extend(shown.into_iter().map(|(_, text)| text));
        text
    }
}
