//! Pure functions of a text: its size in tokens, its excerpt, and what a server's error means.

mod classify;
mod estimate;
mod excerpt;
mod frame;
pub(crate) mod numbers;
mod redact;
mod utf16;

pub use classify::{
    Cause, Classification, Classifier, Failure, ImageFault, OtherCause, Scope, Unit,
};
pub use estimate::estimate;
pub(crate) use excerpt::excerpt_again;
pub use excerpt::{ExcerptOptions, excerpt};
pub(crate) use frame::{framed_parts, framed_seqs};
pub(crate) use redact::{pattern, redact, redact_part};
pub(crate) use utf16::utf16_len;
