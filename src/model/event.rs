//! An event, the same for every host, reduced to what the engine uses.

use serde::Deserialize;

use super::directive::Directive;
use super::message::{Kind, Message, Seq};
use crate::text::Failure;

/// The code of the failure with which a turn ends when its last reply reached the output limit.
pub(crate) const CUT_OFF: &str = "max-tokens";

#[derive(Clone, Debug)]
pub(crate) struct Event {
    pub seq: Seq,
    /// How many seqs the row takes: more than one for packed chunks.
    pub count: u64,
    pub time: u64,
    pub body: Body,
}

#[derive(Clone, Debug)]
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
        /// The host's own size of the message, or zero. It decides nothing.
        price: u64,
        /// The name of the adapter that a reply came through, where the log has it.
        adapter: Option<String>,
    },
    /// A request that the server did not answer.
    Failed(Failure),
    /// The route of the requests from here on. `fixed` holds the texts that every request carries besides the surface.
    Request {
        provider: String,
        model: String,
        reserve: Option<u64>,
        fixed: Vec<String>,
    },
    /// A route's declared window.
    Window {
        provider: String,
        model: String,
        tokens: Option<u64>,
    },
    /// Images, by their index among a node's images, that are no longer sent.
    Offload(Vec<(Seq, Vec<usize>)>),
    /// Messages queued for a later step.
    Inbox(Vec<Message>),
    /// A call that a script made, off the surface. The message holds the call, then its result.
    Inner(Message),
    Todos(Vec<Todo>),
    /// The session's goal was set or changed, or else cleared.
    Goal(Option<Objective>),
    /// Relative paths start from this folder from now on.
    Folder(String),
    Title(String),
    Directive(Directive),
    /// The host opened or forked the session here.
    Reopened,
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

/// What the session as a whole is to achieve.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Objective {
    pub text: String,
    /// In the host's word, such as `active` or `paused`.
    pub phase: String,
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

impl Body {
    /// A title for a session that has none, if this is a request.
    pub(crate) fn title_of(message: &Message) -> Option<Self> {
        let words = (message.kind == Kind::User).then(|| message.words())?;
        let line = words.lines().find(|line| !line.trim().is_empty())?;
        Some(Self::Title(line.trim().into()))
    }

    /// A message of a host that has no prices or adapters, and whose usage comes apart from it.
    pub(crate) fn node(message: Message, op: Op) -> Self {
        Self::Node {
            message,
            op,
            prompt_tokens: None,
            price: 0,
            adapter: None,
        }
    }
}
