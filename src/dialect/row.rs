//! Rows that reach a dialect typed. Most hosts need none: their dialect takes a row's bytes.

use smallvec::SmallVec;

use super::dsh::Entry;
use crate::model::{Block, Body, Event, Kind};

/// What one row holds.
pub(crate) type Events = SmallVec<[Event; 1]>;

/// A row that is ready to be appended. Parsing is most of the work, and needs no session.
#[derive(Debug)]
pub struct ParsedRow(pub(super) Parsed);

#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "the small one is only simulated")]
pub(super) enum Parsed {
    Dsh(Entry),
    #[cfg(feature = "simulation")]
    Sized(super::sized::Row),
}

impl ParsedRow {
    /// Whether a fold reads this row however old it is. A shell does well to keep such rows at hand.
    pub fn is_always_read(&self) -> bool {
        let Parsed::Dsh(Entry {
            event:
                Event {
                    body: Body::Node { message, .. },
                    ..
                },
            ..
        }) = &self.0
        else {
            return false;
        };
        // Of calls and their results, only the newest are read back.
        let is_call = |block: &Block| matches!(block, Block::Call { .. });
        message.kind != Kind::Result && !message.blocks.iter().any(is_call)
    }
}
