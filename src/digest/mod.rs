//! The facts of a span, and their rendering.

use serde::{Deserialize, Serialize};

use crate::session::{History, Node};
use crate::wire::Seq;

/// The language of a digest's headings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Language {
    /// English.
    #[default]
    En,
    /// Chinese.
    Zh,
}

/// What to write a digest of, and in how much room.
pub(crate) struct Brief<'a> {
    /// The surface nodes that the digest replaces, in order.
    pub folded: &'a [&'a Node],
    /// The nodes that the model will still see, in order.
    pub kept: &'a [&'a Node],
    /// The most that the whole text may cost, by the estimate.
    pub tokens: u64,
    /// `maxDigestChars`, where the user has set it. The frame and the header do not count.
    pub max_chars: Option<usize>,
    pub language: Language,
    pub occasion: Occasion<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Occasion<'a> {
    /// Room was needed. `pin_dropped`: the first user message is among the folded nodes.
    Rescue { pin_dropped: bool },
    /// An exploration ended. With a model's `report`, only the files and errors that it left out are added.
    Rewind { objective: Option<&'a str>, report: Option<&'a str> },
}

/// The framed text that replaces the folded nodes.
pub(crate) fn digest(history: History, brief: &Brief) -> String {
    let requests = history.originals(brief.folded).into_iter().filter(|node| node.from_user);
    let texts: Vec<_> =
        requests.filter_map(|node| Some(history.message(node)?.text().into_owned())).collect();
    crate::text::excerpt(texts.join("\n"), &crate::text::ExcerptOptions::new(brief.tokens))
}

/// The line that replaces a span whose digest stands further down.
pub(crate) fn pointer(first: Seq, last: Seq, _language: Language) -> String {
    format!("[ctxfold: events {first} to {last} are folded into the record below.]")
}
