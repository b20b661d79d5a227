//! The part of an oversize text that is worth its room.
//!
//! One of the [`shapes`] reads the text into items, and [`choose`] spends the budget on them. A text of no shape,
//! such as a build log, goes to [`select`], which keeps both ends and the failures. Both favour the lines that
//! share rare words with the [`question`], and both end in [`render`], once [`reversals`] has seen to it
//! that no step stands without the line that took it back.

mod again;
mod bare;
mod choose;
mod failures;
mod item;
mod line;
mod nesting;
mod pieces;
mod question;
mod render;
mod reversals;
mod sample;
mod select;
mod shapes;

use super::estimate;
pub(crate) use again::excerpt_again;
use render::Draft;

/// In less room than this, a shape's notes and gaps would leave none for the text.
const LEAST_SHAPED_TOKENS: u64 = 150;

/// How large an excerpt may be, and what it is for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ExcerptOptions {
    /// The most that the excerpt may cost, by [`estimate`], its notes included.
    pub tokens: u64,
    /// The most characters of plain text kept at each end (`excerptChars`).
    pub edge_chars: usize,
    /// What the reader wants to know. Lines that share its rare words rank higher.
    /// A question at either end of the text itself counts too.
    ///
    /// ```
    /// use ctxfold::text::{ExcerptOptions, excerpt};
    ///
    /// let orders: String = (1..9000).map(|n| format!("SO-{n},paid,{}\n", n % 70)).collect();
    /// let mut options = ExcerptOptions::new(300);
    /// options.about = Some("Was SO-4711 paid?".into());
    /// assert!(excerpt(format!("order,state,total\n{orders}"), &options).contains("SO-4711,paid,21"));
    /// ```
    pub about: Option<String>,
}

impl ExcerptOptions {
    /// An excerpt of at most `tokens` tokens.
    pub fn new(tokens: u64) -> Self {
        Self {
            tokens,
            edge_chars: 3000,
            about: None,
        }
    }
}

/// Shortens a UTF-8 text to its budget, in the way that suits its shape: a diff, a log, a page, JSON, a table,
/// a file of named parts, code or prose. A text that fits comes back whole.
///
/// ```
/// use ctxfold::text::{ExcerptOptions, estimate, excerpt};
///
/// let noise = "Compiling one more crate\n".repeat(5000);
/// let short = excerpt(format!("{noise}error: linker `cc` not found\n{noise}Why?"), &ExcerptOptions::new(200));
/// assert!(short.contains("error: linker `cc` not found") && short.ends_with("Why?") && estimate(&short) <= 200);
/// ```
pub fn excerpt(text: impl AsRef<[u8]>, options: &ExcerptOptions) -> String {
    let text = text.as_ref();
    whole(text, options.tokens).unwrap_or_else(|| fit(text, draft(text, options), options.tokens))
}

/// The text itself, if it fits.
fn whole(text: &[u8], tokens: u64) -> Option<String> {
    // The start of a huge text is enough to show that it does not fit. The cut itself may cost a few tokens.
    let start = usize::try_from(tokens.saturating_mul(16)).ok();
    let start = start.and_then(|bytes| text.get(..bytes));
    let cost = |text| estimate(&*String::from_utf8_lossy(text));
    let may_fit = start.is_none_or(|start| cost(start).saturating_sub(8) <= tokens);
    (may_fit && cost(text) <= tokens).then(|| String::from_utf8_lossy(text).into_owned())
}

fn draft(text: &[u8], options: &ExcerptOptions) -> Draft {
    // Where carriage returns part no lines of a shape, they overwrite progress.
    bare::with_line_feeds(text)
        .map(|text| draft_by_lines(&text, options))
        .filter(|draft| draft.notes.is_some())
        .unwrap_or_else(|| draft_by_lines(text, options))
}

fn draft_by_lines(text: &[u8], options: &ExcerptOptions) -> Draft {
    let room = options.tokens.saturating_sub(render::HEADER_TOKENS);
    let about = options.about.as_deref().unwrap_or_default();
    let question = format!("{about}\n{}", question::question_around(text));
    // A question may mislead, so most of the room stays with what the text itself calls for.
    let hits = question::hits(text, &question, room / 5 * 2);
    let reading = (room >= LEAST_SHAPED_TOKENS)
        .then(|| shapes::read(text, room, &question, !hits.is_empty()));
    let Some(reading) = reading.flatten() else {
        let mut kept = select::select(text, &hits, room, options.edge_chars);
        reversals::keep(text, &mut kept);
        return Draft { notes: None, kept };
    };
    let (mut notes, mut room) = (Vec::new(), room);
    for note in &reading.notes {
        let note = line::plain(note.as_bytes());
        if let Some(left) = room.checked_sub(estimate(render::note(&note))) {
            notes.push(note);
            room = left;
        }
    }
    let is_timeless = reading.is_timeless || reading.hides_markup;
    let mut kept = choose::choose(text, reading, &hits, room, options.edge_chars);
    if !is_timeless {
        reversals::keep(text, &mut kept);
    }
    Draft {
        notes: Some(notes),
        kept,
    }
}

/// Renders a draft. Gap markers were priced by a guess, so its least valued parts may have to go again.
fn fit(text: &[u8], mut draft: Draft, tokens: u64) -> String {
    loop {
        let excerpt = render::render(text, &draft);
        let mut excess = estimate(&excerpt).saturating_sub(tokens);
        if excess == 0 {
            return excerpt;
        }
        if draft.kept.is_empty() && draft.notes.as_mut().and_then(Vec::pop).is_none() {
            return if estimate("…") <= tokens { "…" } else { "" }.into();
        }
        while let Some(part) = draft.kept.pop_if(|_| excess > 0) {
            excess = excess.saturating_sub(part.cost());
        }
    }
}

#[cfg(test)]
mod tests;
