//! What a plan asks of a digest.

use super::language::Language;
use crate::session::Node;

/// What to write a digest of, and in how much room.
pub(crate) struct Brief<'a> {
    /// The surface nodes that the digest stands for, in order.
    pub folded: &'a [&'a Node],
    /// The nodes that the model will still see, in order.
    pub kept: &'a [&'a Node],
    /// A request that is on its way in, and so is newer than any in the history.
    pub incoming: Option<&'a str>,
    /// The most that the whole text may cost, by the estimate.
    pub tokens: u64,
    /// `maxDigestChars`, where the user has set it. The frame and the notice do not count.
    pub max_chars: Option<usize>,
    pub language: Language,
    pub occasion: Occasion<'a>,
}

#[derive(Clone, Copy)]
pub(crate) enum Occasion<'a> {
    /// Room was needed. `pin_dropped`: the first user message is among the folded nodes.
    Rescue { pin_dropped: bool },
    /// An exploration ended. A model's `report` takes the place of the findings and names.
    Rewind {
        objective: Option<&'a str>,
        report: Option<&'a str>,
    },
}
