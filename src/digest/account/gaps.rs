//! What found no room is counted at its place, so that no order reads as open and no answer as another question's.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Account;
use super::items::{Role, Weight};
use crate::digest::quoting::line;
use crate::session::journal::{Deed, Ending};

/// How many tools a gap names, and how much of each name.
const MOST_TOOLS: usize = 3;
const TOOL_BYTES: usize = 40;

/// Remarks leave no gap, nor do look-ups by themselves.
#[derive(Default)]
struct Gap<'a> {
    requests: usize,
    replies: usize,
    strays: usize,
    calls: BTreeMap<&'a str, usize>,
    /// The calls that are not known to have ended well.
    unsure: usize,
    look_ups: usize,
}

impl<'a> Account<'a> {
    /// The texts of the items that are shown, by their indexes, with a mark for each gap between them.
    pub fn with_gaps(&self, shown: &[(usize, String)]) -> String {
        let (mut text, mut gap) = (String::new(), Gap::default());
        let mut shown = shown.iter().peekable();
        for (index, item) in self.items.iter().enumerate() {
            match (shown.next_if(|(at, _)| *at == index), item.role) {
                // It is counted in the line of the call that it repeats.
                (Some((_, own)), _) if own.is_empty() => {}
                (Some((_, own)), _) => {
                    text.extend([&self.mark(std::mem::take(&mut gap)), own].map(String::as_str))
                }
                _ if item.is_in_view => {}
                (_, Role::Request(_)) => gap.requests += 1,
                (_, Role::Reply | Role::Question(_) | Role::Retelling(_) | Role::Report(_)) => {
                    gap.replies += 1
                }
                (_, Role::Call(step)) => {
                    // A command that nobody has parsed is simply counted.
                    let weight = match step.deed {
                        Deed::Run { .. } => item.weight.get().copied(),
                        _ => item.weight(self.record),
                    };
                    if weight == Some(Weight::LookUp) {
                        gap.look_ups += 1;
                    } else {
                        *gap.calls.entry(&step.tool).or_default() += 1;
                        gap.unsure += usize::from(step.ending != Ending::Done);
                    }
                }
                (_, Role::Stray) => gap.strays += 1,
                (_, Role::Remark(_)) => {}
            }
        }
        text + &self.mark(gap)
    }

    fn mark(&self, gap: Gap) -> String {
        let language = self.record.language;
        let counted = |count: usize, one: &str, many: &str, chinese: &str| {
            let english = format!("{count} {}", if count == 1 { one } else { many });
            (count > 0).then(|| language.pick(english, format!("{count} {chinese}")))
        };
        let mut calls: Vec<_> = gap.calls.into_iter().collect();
        calls.sort_by_key(|(_, count)| Reverse(*count));
        let (named, rest) = calls.split_at(calls.len().min(MOST_TOOLS));
        let mut parts = Vec::from_iter(counted(gap.requests, "request", "requests", "条请求"));
        parts.extend(counted(
            gap.strays,
            "instruction or other item",
            "instructions or other items",
            "条指令或其他内容",
        ));
        parts.extend(counted(gap.replies, "reply", "replies", "条回复"));
        parts.extend(
            named
                .iter()
                .map(|(tool, count)| format!("{} ×{count}", line(tool, TOOL_BYTES))),
        );
        let others = rest.iter().map(|(_, count)| count).sum();
        parts.extend(counted(others, "other call", "other calls", "次其他调用"));
        parts.extend(counted(
            gap.unsure,
            "did not end well",
            "did not end well",
            "次未正常结束",
        ));
        if parts.is_empty() {
            return String::new();
        }
        parts.extend(counted(gap.look_ups, "look-up", "look-ups", "次查询"));
        format!("[… {}]\n", parts.join(", "))
    }
}
