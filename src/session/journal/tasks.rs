//! The `<task-notification>` element, in which a harness tells that a background command or a subagent has ended.

use super::ending::{Ending, id_after};

pub(crate) const OPEN: &str = "<task-notification>";
pub(crate) const CLOSE: &str = "</task-notification>";

pub(crate) struct Task<'a> {
    pub id: &'a str,
    pub ending: Option<Ending>,
    /// A subagent's last words.
    pub report: Option<&'a str>,
}

/// Each notification in a text.
pub(crate) fn ended(text: &str) -> impl Iterator<Item = Task<'_>> {
    text.split(OPEN).skip(1).filter_map(|element| {
        let element = element.split_once(CLOSE).map_or(element, |(own, _)| own);
        // A report may speak of any status or exit code.
        let (facts, rest) = element.split_once("<result>").unwrap_or((element, ""));
        let status = facts.find("<status>").and_then(|at| facts.get(at..));
        Some(Task {
            id: id_after(facts, "<task-id>")?,
            ending: status.and_then(Ending::of_job),
            report: rest.rsplit_once("</result>").map(|(it, _)| it.trim()),
        })
    })
}
