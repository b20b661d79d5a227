//! What an [`Agent`](crate::agent::Agent) needs of a host: a log to write, and its own account of the surface.

use std::ops::Add;

use ctxfold::text::Failure;
use ctxfold::{Command, Config, Input, Machine, Transaction};
use serde_json::value::RawValue;

use crate::script::{Call, Setup, Text};

/// A host's log, with the machine that follows it. No account given here may come from that machine.
pub trait World {
    /// A text, or only its size.
    type Words: Clone;

    fn open(setup: Setup, config: &Config) -> Self;

    /// A new machine, which has only the log.
    fn restart(&mut self, config: &Config);

    fn machine(&mut self) -> &mut Machine;

    fn step(&mut self, input: Input) -> Command;

    /// `nth` makes it differ from every other text of the session.
    fn words(text: Text, nth: usize) -> Self::Words;

    fn literal(text: &str) -> Self::Words;

    fn arguments(call: &Call, nth: usize) -> Self::Words;

    /// A model's report, as the shell hands it over.
    fn report(text: Text, nth: usize) -> String;

    fn next_seq(&self) -> usize;

    fn surface(&self) -> &[Node];

    /// The surface as it would be with a transaction, which is not written.
    fn surface_after(&self, transaction: &Transaction) -> Vec<Node>;

    /// The host writes.
    fn log(&mut self, event: Event<Self::Words>, at: At);

    /// The engine writes.
    fn write(&mut self, row: &RawValue);

    /// The user's message, on its way to the surface.
    fn queue(&mut self, words: &Self::Words, has_image: bool) -> Box<RawValue>;

    /// It arrives. `whole` is what it said before the engine cut it.
    fn enter(&mut self, message: &RawValue, whole: Option<&Self::Words>);

    /// Whether a message can be cut before it reaches the surface.
    fn cuts_incoming(&self) -> bool {
        true
    }

    /// Whether a change is begun and not ended.
    fn is_mid_change(&self) -> bool {
        false
    }

    /// The engine's node at `seq` is a summary of the host's, with what that had taken.
    fn note_restoration(&mut self, _seq: usize) {}

    /// Promises that only this host can judge, after the engine has replaced `gone` with `added`.
    fn check_commit(&mut self, _gone: &[Node], _added: &[Node]) {}

    /// The same, when an exchange has ended.
    fn check_ending(&mut self) {}
}

#[derive(Clone, Copy, Debug, Default)]
pub struct At {
    pub turn: u64,
    pub step: u64,
}

/// What a host writes by itself.
pub enum Event<Words> {
    TurnStart,
    TurnEnd(Option<Failure>),
    StepStart,
    StepEnd,
    /// The route, with the output that it reserves from now on.
    Request(Option<u64>),
    /// The window that the host believes in.
    Window(u64),
    Prompt(Words),
    /// The end of the stream that the next reply is made from.
    Streamed,
    /// `calls` holds each tool's name and arguments.
    Reply {
        words: Words,
        calls: Vec<(&'static str, Words)>,
        usage: Option<u64>,
    },
    Result {
        call: CallId,
        words: Words,
        failed: bool,
    },
    Failed(Failure),
    /// The host's own compaction of these nodes.
    Summary(Vec<usize>),
    /// The host's own pruning of this result.
    Pruned(usize),
    /// Something that means nothing to the engine.
    Noise,
}

/// The seq of a reply, and the call's place in it.
pub type CallId = (usize, usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    System,
    User,
    Assistant,
    Result,
    /// The host's summary.
    Summary,
    /// A user-role message of the engine's.
    Ours,
}

/// A message that the server is sent.
#[derive(Clone, Debug)]
pub struct Node {
    pub seq: usize,
    /// The oldest appended event that it stands for.
    pub origin: usize,
    pub role: Role,
    /// The calls that a reply makes, or the one that a result answers.
    pub calls: Vec<CallId>,
    pub weight: Weight,
}

/// What a server or an adapter may measure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Weight {
    /// Of the text, by a plain count.
    pub tokens: u64,
    pub bytes: u64,
    /// UTF-16 units.
    pub units: u64,
    /// Those that are sent.
    pub images: u64,
}

impl Add for Weight {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            tokens: self.tokens + other.tokens,
            bytes: self.bytes + other.bytes,
            units: self.units + other.units,
            images: self.images + other.images,
        }
    }
}

/// How many calls wait for a result after each node; `None` if a server would refuse the order.
pub fn waiting(surface: &[Node]) -> Option<Vec<usize>> {
    let (mut waiting, mut counts) = (Vec::<CallId>::new(), Vec::new());
    for node in surface {
        if node.role == Role::Result {
            waiting.remove(waiting.iter().position(|id| node.calls == [*id])?);
        } else if waiting.is_empty() {
            waiting.extend(&node.calls);
        } else {
            return None;
        }
        counts.push(waiting.len());
    }
    Some(counts)
}

/// The surface, cut wherever no call waits. A reply that still waits is left out.
pub fn units(surface: &[Node]) -> Vec<&[Node]> {
    let (mut units, mut start) = (Vec::new(), 0);
    for (at, calls) in waiting(surface).expect("unpaired").into_iter().enumerate() {
        if calls == 0 {
            units.push(&surface[start..=at]);
            start = at + 1;
        }
    }
    units
}

/// Puts `node` in the place of the nodes from `start` to `end`, and gives their seqs.
pub fn replace(surface: &mut Vec<Node>, start: usize, end: usize, mut node: Node) -> Vec<usize> {
    let at = |seq| {
        surface
            .iter()
            .position(|node| node.seq == seq)
            .expect("not on the surface")
    };
    let positions = at(start)..=at(end);
    assert!(!positions.is_empty(), "a span ends before it starts");
    node.origin = surface[*positions.start()].origin;
    surface
        .splice(positions, [node])
        .map(|node| node.seq)
        .collect()
}
