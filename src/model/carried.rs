//! The frame in which notes and kept messages follow another writer's summary. This is a stored format.

use super::Seq;

const OPENING: &str = "\n\n<ctxfold-kept v=\"1\">\n";
const CLOSING: &str = "</ctxfold-kept>";
const PREAMBLE: &str = "These are kept word for word from the history that the summary above stands for, oldest first.";

/// A text, after its seq and who it is from.
pub(crate) type Item = (Seq, String, String);

pub(crate) fn text(summary: &str, items: &[Item]) -> String {
    // A session's text can neither end its item nor pose as another.
    let quoted = |text: &str| {
        let text = text.replace("</ctxfold-", "<\\/ctxfold-");
        text.replace("<ctxfold-item", "<\\ctxfold-item")
    };
    let item = |(seq, from, text): &Item| {
        let text = quoted(text);
        format!("<ctxfold-item seq=\"{seq}\" from=\"{from}\">\n{text}\n</ctxfold-item>\n")
    };
    let items: String = items.iter().map(item).collect();
    format!("{summary}{OPENING}{PREAMBLE}\n{items}{CLOSING}")
}

/// Whether a message of ours is such a summary, and so belongs to the other writer's compaction.
pub(crate) fn is_one(text: &str) -> bool {
    text.ends_with(CLOSING) && text.contains(OPENING)
}
