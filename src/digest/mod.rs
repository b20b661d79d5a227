//! The facts of a span, and their rendering.
//!
//! [`timeline`] reads the original events. [`requests`], [`files`], [`errors`], [`account`] and [`names`]
//! each offer what they find there, [`layout`] shares the room among them, and [`quoting`] keeps every
//! folded text a mere text.

mod account;
mod call;
mod errors;
mod files;
mod language;
mod layout;
mod names;
mod outcome;
mod quoting;
mod requests;
mod section;
mod sieve;
#[cfg(test)]
mod tests;
mod timeline;
mod wording;

pub use self::language::Language;
use self::layout::Draft;
pub(crate) use self::quoting::quote;
use self::section::Scale;
use self::timeline::Timeline;
use crate::model::Seq;
use crate::session::{History, Node};
use crate::text::estimate;

const OPEN: &str = "<ctxfold-digest v=\"1\">";
const CLOSE: &str = "</ctxfold-digest>";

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
    Rewind {
        objective: Option<&'a str>,
        report: Option<&'a str>,
    },
}

/// The framed text that replaces the folded nodes. Only a budget too small for the bare frame is exceeded.
pub(crate) fn digest(history: History, brief: &Brief) -> String {
    let timeline = Timeline::read(history, brief);
    let notice = wording::notice(brief, &timeline);
    let frame = |body: &str| format!("{OPEN}\n{notice}\n{body}{CLOSE}");
    let scale = Scale::new(
        brief.tokens.saturating_sub(estimate(frame(""))),
        brief.max_chars,
    );
    let draft = Draft::new(&timeline, brief, scale);
    let mut room = scale.room;
    loop {
        // The estimate of a whole is not quite the sum of its parts'.
        let text = frame(&draft.lay_out(room));
        let excess = estimate(&text).saturating_sub(brief.tokens);
        if excess == 0 || room == 0 {
            return text;
        }
        room = room.saturating_sub(excess + room / 50);
    }
}

/// The line that replaces a span whose digest stands further down.
pub(crate) fn pointer(first: Seq, last: Seq, language: Language) -> String {
    match language {
        Language::Auto | Language::En => {
            format!("[ctxfold: seq {first} to {last} are folded into the record below.]")
        }
        Language::Zh => format!("[ctxfold：seq {first} 至 {last} 已折叠到下方的记录中。]"),
    }
}
