//! What a dialect makes of a plan's changes.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::api::Edit;
use crate::model::Seq;

/// Events to append to a log, in order and with nothing between them.
///
/// They cite each other by seq, so they are valid only while the log's next seq is
/// [`first_seq`](Self::first_seq). Only the engine can make one.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Transaction {
    first_seq: Seq,
    #[cfg_attr(test, ts(type = "SessionEvent[]"))]
    events: Vec<Box<RawValue>>,
    /// In place of rows, for a caller that has no log.
    #[serde(skip)]
    pub(crate) edits: Vec<Edit>,
    /// They are a fold that is only laid, and was planned for the request that ends before this seq.
    #[serde(skip)]
    pub(crate) since: Option<Seq>,
}

impl Transaction {
    pub(crate) fn new(first_seq: Seq) -> Self {
        Self {
            first_seq,
            events: Vec::new(),
            edits: Vec::new(),
            since: None,
        }
    }

    pub(crate) fn push(&mut self, event: Box<RawValue>) {
        self.events.push(event);
    }

    /// The seq of the first event.
    pub fn first_seq(&self) -> Seq {
        self.first_seq
    }

    /// The seq that follows the last event.
    pub(crate) fn end_seq(&self) -> Seq {
        Seq(self.first_seq.0 + (self.events.len() + self.edits.len()) as u64)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.end_seq() == self.first_seq
    }

    /// Each event as one row of JSON, without its newline.
    pub fn events(&self) -> &[Box<RawValue>] {
        &self.events
    }
}

/// The four events of a fold.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Written {
    /// The bracket's id.
    pub compaction_id: String,
    /// `compaction/start`.
    pub start_seq: Seq,
    /// `compaction/summary`.
    pub meta_seq: Seq,
    /// The message that holds the digest.
    pub replacement_seq: Seq,
    /// `compaction/end`.
    pub end_seq: Seq,
}

/// When a host is asked to take [drafts](crate::Machine::drafts), which decides what it can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Moment {
    /// The end of a turn: any entries.
    Boundary,
    /// The same, when a failed request is to be sent again. Its reply is hidden too.
    Retry,
    /// The host's own compaction: one compaction entry and nothing else.
    Compaction,
}
