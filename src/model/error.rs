//! Why an event cannot be taken, and the limits on input.

use super::message::Seq;

/// The deepest nesting of arrays and objects in a row that is read.
pub const MAX_NESTING: usize = 1000;

/// The longest row that is read, in bytes: more than twice a 100 MB paste.
pub const MAX_ROW_BYTES: usize = 256 << 20;

/// Why a row of a log cannot be taken.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The first row is no session header.
    #[error("this is not a DSH session header ({0}); give the session's own log file")]
    NotASession(String),
    /// The log was written by a newer host.
    #[error(
        "session format {0} is newer than format 4, the last that ctxfold reads; update ctxfold"
    )]
    NewerFormat(u64),
    /// The file is of a kind or a version that ctxfold does not read. The text has the remedy.
    #[error("{0}")]
    Unsupported(String),
    /// The row is not a well-formed event.
    #[error("the event is corrupt ({0}); run `ctxfold check`, or restore a backup")]
    Corrupt(String),
    /// The row is past [`MAX_ROW_BYTES`].
    #[error("the row is longer than the limit of {} MiB; restore a backup", MAX_ROW_BYTES >> 20)]
    TooLong,
    /// The row is nested past [`MAX_NESTING`].
    #[error("the row is nested deeper than the limit of {MAX_NESTING} levels; restore a backup")]
    TooDeep,
    /// Events are missing or repeated.
    #[error(
        "seq {found} stands where seq {expected} belongs, so events are missing or repeated; run `ctxfold check`, or restore a backup"
    )]
    SeqGap {
        /// The seq that had to come next.
        expected: Seq,
        /// The seq that came.
        found: Seq,
    },
    /// A replacement names a span that is not on the surface.
    #[error(
        "the event replaces {start} to {end}, which is no run of the messages that the model sees; run `ctxfold check`"
    )]
    NoSuchSpan {
        /// The span's first node.
        start: Seq,
        /// The span's last node.
        end: Seq,
    },
}

impl Error {
    pub(crate) fn foreign_row() -> Self {
        Self::Unsupported("the row is another host's; append only rows of this session".into())
    }
}
