//! What the load rules need of an event beyond its body. It is gathered in the same pass.

use serde::Deserialize;

use super::vocabulary::Formats;
use crate::model::{At, Seq, own_kind};

/// A turn or step that an event does not name is 0, which no log has.
#[derive(Debug)]
pub(crate) enum Fact {
    None,
    /// Part of a model's stream.
    InStep(At),
    /// It needs an open turn and names none.
    InTurn,
    /// A request, and the system prompt that it carries in formats without a head.
    Request(String),
    Call {
        at: At,
        id: String,
    },
    Appended {
        at: At,
        /// The host's own result for a call that never started.
        not_started: bool,
    },
    Replacement(Box<Replacement>),
    Price(Box<Price>),
    CompactionStart(Box<Bracket>),
    CompactionEnd {
        bracket: Box<Bracket>,
        /// The end records an error.
        abandoned: bool,
    },
    /// A message was queued for the next turn.
    NextTurnQueued,
}

/// What a compaction's start and end have in common.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Bracket {
    /// Empty in the oldest logs.
    #[serde(default)]
    pub compaction_id: String,
    pub turn: Option<u64>,
    pub source_command_id: Option<String>,
}

impl Bracket {
    /// Whether ctxfold itself opened this compaction.
    pub fn is_own(&self) -> bool {
        own_kind(&self.compaction_id).is_some()
    }
}

#[derive(Debug)]
pub(crate) struct Replacement {
    pub at: At,
    pub cites: Vec<Run>,
    /// The compaction whose checkpoint this is.
    pub checkpoint: Option<Bracket>,
}

/// A compaction's summary, or a prune.
#[derive(Debug)]
pub(crate) struct Price {
    pub summary_of: Option<Bracket>,
    pub range: Option<(Seq, Seq)>,
    pub seqs: Vec<Seq>,
    pub tokens: Option<u64>,
}

/// Consecutive seqs: the first and the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(from = "Stored")]
pub(crate) struct Run(pub Seq, pub Seq);

#[derive(Deserialize)]
#[serde(untagged)]
enum Stored {
    One(Seq),
    Pair(Seq, Seq),
}

impl From<Stored> for Run {
    fn from(stored: Stored) -> Self {
        match stored {
            Stored::One(seq) => Self(seq, seq),
            Stored::Pair(first, last) => Self(first, last),
        }
    }
}

impl Run {
    /// The same seqs, in order and each once.
    pub fn merged(mut runs: Vec<Self>) -> Vec<Self> {
        runs.retain(|run| run.0 <= run.1);
        runs.sort_unstable();
        runs.dedup_by(|later, earlier| {
            let touches = later.0.0 <= earlier.1.0.saturating_add(1);
            if touches {
                earlier.1 = earlier.1.max(later.1);
            }
            touches
        });
        runs
    }

    /// Whether runs that are [`merged`](Self::merged) hold a seq.
    pub fn hold(runs: &[Self], seq: Seq) -> bool {
        runs.get(runs.partition_point(|run| run.1 < seq))
            .is_some_and(|run| run.0 <= seq)
    }
}

/// What is wrong with a row, whatever stands around it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Flaw {
    UnknownType(String),
    NoId,
    Source(String),
    Header(String),
    Envelope(String),
    Payload(String),
    /// A value that the loader lets pass, and another part of the host fails on.
    Field(String),
    NoCallId,
    /// Two calls of one reply have the same id.
    SharedCallId,
    /// A call has no name, or arguments that are no string.
    BadCall {
        loads: bool,
    },
    OldDescriptor,
}

impl Flaw {
    /// Whether the cure lies in a call's other events.
    pub fn is_of_a_call(&self) -> bool {
        matches!(
            self,
            Self::NoCallId | Self::SharedCallId | Self::BadCall { .. }
        )
    }
}

/// The commonest flaws, which cost nothing to see, each with the formats in which it is one.
#[derive(Debug, Default)]
pub(super) struct Suspicion(pub Option<Box<(Flaw, Admitted)>>);

#[derive(Clone, Copy, Debug)]
pub(super) struct Admitted {
    pub by: Formats,
    pub ignorable: bool,
}

impl Suspicion {
    pub fn unless(by: Formats, flaw: Flaw) -> Self {
        Self(Some(Box::new((
            flaw,
            Admitted {
                by,
                ignorable: false,
            },
        ))))
    }
}

/// The messages that an event takes out of one list of the inbox, and where it puts its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Splice {
    pub is_next_turn: bool,
    pub start: usize,
    pub removed: usize,
}
