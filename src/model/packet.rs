//! A call that stands for others, as a script does, or whose result comes in a wrapping.

use std::fmt::Debug;

use super::message::Message;
use super::profile::Tool;

/// What a call comes to. There is at least one call in it.
pub(crate) struct Opened {
    pub calls: Vec<Call>,
    pub packet: Box<dyn Packet>,
}

/// A call with its arguments under the keys that most agents use.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Call {
    pub name: String,
    pub arguments: String,
    /// What it is for, where its name does not tell.
    pub tool: Option<Tool>,
}

/// What is remembered of an opened call, to read its result by.
pub(crate) trait Packet: Debug + Send + Sync {
    /// For each of its calls, in order: what that gave, if the result shows that it ran.
    fn outcomes(&self, result: &Message) -> Vec<Option<Outcome>>;
}

/// A result that states its exit code or its job in the words that most agents use.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Outcome {
    pub output: String,
    pub failed: bool,
}
