//! An event, the same in every format, reduced to what the engine uses.

use serde::Deserialize;

use super::facts::Suspicion;
use super::{Error, Fact, Kind, Message, Seq};
use crate::text::Failure;

/// A row that is ready to be appended. Parsing is most of the work, and needs no session.
#[derive(Debug)]
pub struct ParsedRow(pub(crate) Event);

impl ParsedRow {
    /// Parses one line of a log, after the header.
    pub fn new(row: &[u8]) -> Result<Self, Error> {
        Event::parse(row).map(Self)
    }

    /// Whether a fold reads this row however old it is. A shell does well to keep such rows at hand.
    pub fn is_always_read(&self) -> bool {
        matches!(&self.0.body, Body::Node { message, .. } if message.kind != Kind::Result)
    }
}

#[derive(Debug)]
pub(crate) struct Event {
    pub seq: Seq,
    /// How many seqs the row takes: more than one for packed chunks.
    pub count: u64,
    pub time: u64,
    pub body: Body,
    pub fact: Fact,
    pub(super) suspicion: Suspicion,
}

#[derive(Debug)]
pub(crate) enum Body {
    TurnStart(u64),
    TurnEnd {
        turn: u64,
        failure: Option<Failure>,
    },
    StepStart(At),
    StepEnd(At),
    /// A surface event. `prompt_tokens` is the server's count of the request that a reply answers.
    Node {
        message: Message,
        op: Op,
        prompt_tokens: Option<u64>,
    },
    /// A request that the server did not answer.
    Failed(Failure),
    /// `request/header`: `fixed` holds the texts that every request carries besides the surface.
    Request {
        provider: String,
        model: String,
        reserve: Option<u64>,
        fixed: Vec<String>,
    },
    /// `request/context`: the route's declared window.
    Window {
        provider: String,
        model: String,
        tokens: Option<u64>,
    },
    CompactionStart(Bracket),
    CompactionEnd(Bracket),
    /// Images, by their index among a node's images, that are no longer sent.
    Offload(Vec<(Seq, Vec<usize>)>),
    /// Messages queued for a later step.
    Inbox(Vec<Message>),
    Todos(Vec<Todo>),
    Title(String),
    /// The host opened or forked the session here.
    EndSeed,
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub(crate) struct At {
    pub turn: u64,
    pub step: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    Append,
    Replace { start: Seq, end: Seq },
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

/// A span as the host prices it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Priced {
    pub seqs: Vec<Seq>,
    pub price: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Todo {
    pub content: String,
    pub status: TodoStatus,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum TodoStatus {
    Completed,
    InProgress,
    #[serde(other)]
    Pending,
}
