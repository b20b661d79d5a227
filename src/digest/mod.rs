//! A true account of folded history, written with no model: the dialogue in order, then the present state.
//!
//! A [`record`] is the folded part of the session's journal. From it, [`dialogue`], [`actions`], [`work`], [`files`],
//! [`checks`] and [`names`] each offer entries, [`layout`] shares the room among them, and [`quoting`] keeps every
//! folded text a mere text.

mod actions;
mod brief;
mod checks;
mod command;
mod dialogue;
mod failure;
mod files;
mod frame;
mod language;
mod layout;
mod names;
mod passage;
mod quoting;
mod record;
mod root;
mod section;
mod symbols;
#[cfg(test)]
mod tests;
mod work;

pub(crate) use self::brief::{Brief, Occasion};
pub(crate) use self::frame::pointer;
use self::frame::{CLOSE, OPEN};
pub use self::language::Language;
use self::layout::Draft;
pub(crate) use self::quoting::quote;
use self::record::{Record, Scope};
pub(crate) use self::section::CHARS_PER_TOKEN;
use self::section::Scale;
use crate::session::History;
use crate::text::estimate;

/// The percentage by which the room is lowered beyond an excess, so that the next try fits.
const MARGIN: u64 = 2;

/// The framed text that replaces the folded nodes. Only a budget too small for the bare frame is exceeded.
pub(crate) fn digest(history: History, brief: &Brief) -> String {
    let scope = Scope::new(brief);
    let notice = frame::notice(brief, &scope, history.session);
    let framed = |body: &str| format!("{OPEN}\n{notice}\n{body}{CLOSE}");
    let scale = Scale::new(
        brief.tokens.saturating_sub(estimate(framed(""))),
        brief.max_chars,
    );
    let record = Record::new(history, brief, scope, scale);
    let draft = Draft::new(&record, brief.occasion);
    let mut room = scale.room;
    loop {
        // The cost of a whole is not quite the sum of its parts'.
        let body = draft.lay_out(room);
        let text = framed(&body);
        let too_long = brief
            .max_chars
            .map_or(0, |most| body.chars().count().saturating_sub(most));
        let excess = estimate(&text)
            .saturating_sub(brief.tokens)
            .max(too_long as u64);
        if excess == 0 || room == 0 {
            return text;
        }
        room = room.saturating_sub(excess + room * MARGIN / 100);
    }
}
