//! Every way in which a log can be wrong, and how each is put to the user.

use std::fmt;

use serde::Serialize;

use crate::dialect::dsh::facts::{Bracket, Flaw, Run, Splice};
use crate::dialect::dsh::json::quote;
use crate::dialect::dsh::price::Priced;
use crate::model::{At, Error, Seq};

/// One thing that is wrong with a log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// The index of the row. The header is row 0.
    pub row: usize,
    /// The row's seq. The header and an unreadable row have none.
    pub seq: Option<Seq>,
    /// A stable name for the kind of fault, such as `no-summary`.
    pub code: &'static str,
    /// The cause. What it quotes from the log is short, and free of control characters.
    pub message: String,
    /// What the fault does.
    pub effect: Effect,
    /// Whether [`mend`](crate::repair::mend) cures it. Only [`check`](crate::repair::check) tries that;
    /// anywhere else this says that faults of the kind can be mended.
    pub mendable: bool,
}

/// What a fault does to its session.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Effect {
    /// The host refuses to open the log.
    RefusesLog,
    /// The log opens, but every request is refused.
    RefusesRequests,
    /// The log opens, but the host's token meter is wrong or throws.
    BreaksMeter,
    /// The log may open, but a turn or one of the host's views then goes wrong.
    BreaksSession,
}

impl fmt::Display for Effect {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::RefusesLog => "the host refuses the log",
            Self::RefusesRequests => "every request is refused",
            Self::BreaksMeter => "the host's token meter goes wrong",
            Self::BreaksSession => "a turn or a view of the session goes wrong",
        })
    }
}

/// A fault and its place.
#[derive(Debug)]
pub(crate) struct Found {
    pub row: usize,
    pub seq: Seq,
    pub fault: Fault,
    /// It only follows from an earlier fault: it needs mending, but no mention.
    pub echo: bool,
}

impl Found {
    pub fn new(row: usize, seq: Seq, fault: Fault) -> Self {
        Self {
            row,
            seq,
            fault,
            echo: false,
        }
    }

    pub fn finding(&self) -> Finding {
        self.fault.finding(self.row, Some(self.seq))
    }
}

/// A call without a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Waiting {
    /// The row of its reply, and its place among that reply's calls.
    pub reply: usize,
    pub nth: usize,
    pub logged: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    Turn,
    Step,
}

impl fmt::Display for Level {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(if *self == Self::Turn { "turn" } else { "step" })
    }
}

/// A broken rule. Each holds what the event should have said, so that it can be mended. A `usize` is a row.
#[derive(Debug)]
pub(crate) enum Fault {
    Unreadable(Error),
    Flaw(Flaw),
    RepeatedRow,
    OutOfSequence {
        due: Seq,
        said: Seq,
    },

    Misnumbered {
        level: Level,
        said: u64,
        due: u64,
    },
    Unopened(Level, At),
    Unclosed {
        at: At,
        step: bool,
        turn: bool,
    },
    StrayEnd(Level),
    WrongTurn(u64),
    WrongStep(At),
    OutsideTurn {
        is_result: bool,
        ended: usize,
        until: usize,
    },

    RepeatedCallId(String),
    StrayCall(String),
    StrayResult(String),
    UnloggedCall(Waiting),
    Unanswered(Vec<Waiting>),
    CallDiffers(Waiting),

    BracketOpen {
        bracket: Bracket,
        summarised: bool,
    },
    BracketTurn(Option<u64>),
    OtherBracket(Bracket),
    StraySummary(Bracket),
    SecondSummary(Bracket),
    StrayCheckpoint,
    StrayBracketEnd,
    NoSummary {
        bracket: Bracket,
        prune: Option<usize>,
    },

    NoSuchSpan,
    /// The replacement's ends are no span, but what it cites is.
    LostEnd(Seq, Seq),
    WrongSpan(Option<Priced>),
    Uncited(Vec<Seq>),
    ShadowsHead(Option<(Seq, Seq)>),
    BeforeHead,
    ReplacesNoResult,
    ResultDiffers(Seq),

    /// An event that only keeps the host's books, and disagrees with those before it.
    Bookkeeping {
        code: &'static str,
        cause: &'static str,
    },
    /// Part of the conversation, or of the session's identity, that disagrees with the events before it.
    Reference {
        code: &'static str,
        cause: &'static str,
    },
    /// The splice reaches outside its list of the inbox.
    WrongSplice(Splice),
    /// The event queues or delivers a message that still waits, and that this splice would have taken out.
    StillQueued {
        claim: Splice,
        is_delivered: bool,
    },
    RepeatedMessageId,
    WrongChunks(Vec<Run>),
    WrongOffload(Vec<(Seq, Vec<usize>)>),

    WrongPrice {
        said: Option<u64>,
        due: Priced,
    },
    PricesOtherSpan(Option<Priced>),
    /// The result of a call that is not on the surface before it.
    OrphanResult,
    /// A reply with a call whose result is not on the surface after it, and the results that are.
    OrphanCall(Vec<Seq>),
    /// A user-role message on the surface that says nothing.
    EmptyMessage,
}

impl Fault {
    pub fn finding(&self, row: usize, seq: Option<Seq>) -> Finding {
        let (code, message) = self.describe();
        Finding {
            row,
            seq,
            code,
            message,
            effect: self.effect(),
            mendable: self.is_mendable(),
        }
    }

    pub fn is_mendable(&self) -> bool {
        !matches!(
            self,
            Self::Unreadable(_)
                | Self::NoSuchSpan
                | Self::ShadowsHead(None)
                | Self::Reference { .. }
        )
    }

    pub fn effect(&self) -> Effect {
        match self {
            Self::WrongPrice { .. } | Self::PricesOtherSpan(_) => Effect::BreaksMeter,
            Self::OrphanResult | Self::OrphanCall(_) | Self::EmptyMessage => {
                Effect::RefusesRequests
            }
            Self::Flaw(Flaw::Field(_) | Flaw::BadCall { loads: true })
            | Self::StillQueued {
                is_delivered: true, ..
            }
            | Self::RepeatedMessageId => Effect::BreaksSession,
            _ => Effect::RefusesLog,
        }
    }

    /// Whether the fault means nothing once it is unknown what the surface holds.
    pub fn rests_on_surface(&self) -> bool {
        matches!(self.effect(), Effect::BreaksMeter | Effect::RefusesRequests)
            || matches!(
                self,
                Self::NoSuchSpan
                    | Self::LostEnd(..)
                    | Self::WrongSpan(_)
                    | Self::Uncited(_)
                    | Self::BeforeHead
                    | Self::ReplacesNoResult
                    | Self::WrongOffload(_)
            )
    }

    fn describe(&self) -> (&'static str, String) {
        let fixed = |code, cause: &str| (code, cause.to_owned());
        match self {
            Self::Unreadable(Error::Corrupt(cause)) => (
                "unreadable-row",
                format!(
                    "the row is no event ({}); it may hold text, so restore a backup",
                    quote(cause)
                ),
            ),
            Self::Unreadable(error) => ("unreadable-row", error.to_string()),
            Self::Flaw(Flaw::UnknownType(kind)) => (
                "unknown-type",
                format!("the host does not know the event type {}", quote(kind)),
            ),
            Self::Flaw(Flaw::NoId) => fixed("no-message-id", "the message has no id"),
            Self::Flaw(Flaw::Source(cause)) => {
                ("bad-source", format!("the message's source {cause}"))
            }
            Self::Flaw(Flaw::Header(cause)) => ("bad-header", format!("the header {cause}")),
            Self::Flaw(Flaw::Envelope(cause)) => ("bad-envelope", format!("the event {cause}")),
            Self::Flaw(Flaw::Payload(cause)) => ("bad-payload", cause.clone()),
            Self::Flaw(Flaw::Field(cause)) => ("bad-field", cause.clone()),
            Self::Flaw(Flaw::NoCallId) => {
                fixed("no-call-id", "a call or its result has no call id")
            }
            Self::Flaw(Flaw::SharedCallId) => {
                fixed("repeated-call-id", "two calls of the reply share an id")
            }
            Self::Flaw(Flaw::BadCall { .. }) => fixed(
                "bad-call",
                "a call has no name, or its arguments are no string",
            ),
            Self::Flaw(Flaw::OldDescriptor) => fixed(
                "old-descriptor",
                "no host migrates this version of a subagent's descriptor",
            ),
            Self::RepeatedRow => fixed("repeated-row", "the row was written twice"),
            Self::OutOfSequence { due, said } if said > due => (
                "seq-gap",
                format!(
                    "seq {due} belongs here, so {} event(s) are missing",
                    said.0 - due.0
                ),
            ),
            Self::OutOfSequence { due, .. } => (
                "repeated-seq",
                format!("seq {due} belongs here; two writers may have shared the log"),
            ),

            Self::Misnumbered { level, said, due } => (
                "misnumbered",
                format!("{level} {said} starts where {level} {due} belongs"),
            ),
            Self::Unopened(level, _) => (
                "unopened",
                format!("the event needs an open {level}, and none has started"),
            ),
            Self::Unclosed { at, turn: true, .. } => {
                ("unclosed", format!("turn {} has not ended", at.turn))
            }
            Self::Unclosed { at, .. } => (
                "unclosed",
                format!("step {} of turn {} has not ended", at.step, at.turn),
            ),
            Self::StrayEnd(level) => (
                "stray-end",
                format!("the event ends a {level}, but none is open"),
            ),
            Self::WrongTurn(turn) => (
                "wrong-turn",
                format!("the event does not name the open turn, {turn}"),
            ),
            Self::WrongStep(At { turn, step }) => (
                "wrong-step",
                format!("the event does not name the open step, {step} of turn {turn}"),
            ),
            Self::OutsideTurn {
                is_result: true, ..
            } => fixed(
                "result-outside-turn",
                "a tool result is replaced between turns",
            ),
            Self::OutsideTurn { .. } => fixed(
                "outside-turn",
                "the event belongs in a turn, but stands between two",
            ),

            Self::RepeatedCallId(id) => (
                "repeated-call-id",
                format!("two calls of the step share the id {}", quote(id)),
            ),
            Self::StrayCall(id) => (
                "stray-call",
                format!("no reply of this step waits to start call {}", quote(id)),
            ),
            Self::StrayResult(id) => (
                "stray-result",
                format!(
                    "no reply of this step waits for the result of call {}",
                    quote(id)
                ),
            ),
            Self::UnloggedCall(_) => {
                fixed("unlogged-call", "the result has no tool/call before it")
            }
            Self::Unanswered(calls) => (
                "unanswered-call",
                format!("the step ends while {} call(s) have no result", calls.len()),
            ),
            Self::CallDiffers(_) => fixed(
                "call-differs",
                "the call's name or arguments are not those of the reply",
            ),

            Self::BracketOpen { bracket, .. } => (
                "open-bracket",
                format!("compaction {} has not ended", quote(&bracket.compaction_id)),
            ),
            Self::BracketTurn(Some(turn)) => (
                "bracket-turn",
                format!("the compaction does not name the open turn, {turn}"),
            ),
            Self::BracketTurn(None) => fixed(
                "bracket-turn",
                "the compaction names a turn, but none is open",
            ),
            Self::OtherBracket(open) => (
                "bracket-id",
                format!(
                    "the event does not repeat the id and command of compaction {}",
                    quote(&open.compaction_id)
                ),
            ),
            Self::StraySummary(_) => {
                fixed("stray-summary", "the summary stands outside any compaction")
            }
            Self::SecondSummary(_) => {
                fixed("second-summary", "the compaction already has a summary")
            }
            Self::StrayCheckpoint => fixed(
                "stray-checkpoint",
                "the checkpoint stands outside any compaction",
            ),
            Self::StrayBracketEnd => {
                fixed("stray-end", "the event ends a compaction, but none is open")
            }
            Self::NoSummary { prune: Some(_), .. } => fixed(
                "no-summary",
                "the compaction holds a prune where its summary belongs",
            ),
            Self::NoSummary { .. } => fixed(
                "no-summary",
                "the compaction ends with neither a summary nor an error",
            ),

            Self::NoSuchSpan => fixed(
                "no-such-span",
                "the event replaces messages that the model does not see, and what it meant cannot be told",
            ),
            Self::LostEnd(..) => fixed(
                "lost-end",
                "the model does not see the first or the last message that the event replaces",
            ),
            Self::WrongSpan(_) => fixed(
                "wrong-span",
                "shadowedSeqs is not exactly a run of the messages that the model sees after the system prompt",
            ),
            Self::Uncited(seqs) => (
                "incomplete-sources",
                format!("sourceEventSeqs leaves out {} shadowed node(s)", seqs.len()),
            ),
            Self::ShadowsHead(_) => {
                fixed("shadows-head", "the replacement covers the system prompt")
            }
            Self::BeforeHead => fixed("before-head", "the message comes before the system prompt"),
            Self::ReplacesNoResult => fixed(
                "replaces-no-result",
                "a tool result replaces something other than one tool result",
            ),
            Self::ResultDiffers(_) => fixed(
                "result-differs",
                "the replacing tool result changes more than its content",
            ),

            Self::Bookkeeping { code, cause } | Self::Reference { code, cause } => {
                fixed(code, cause)
            }
            Self::WrongSplice(_) => fixed(
                "bad-splice",
                "the event changes the inbox at a place that holds no message",
            ),
            Self::StillQueued {
                is_delivered: true, ..
            } => fixed(
                "still-queued",
                "the message never left the inbox, so resuming would send it again",
            ),
            Self::StillQueued { .. } => fixed(
                "still-queued",
                "the event queues a message that is already in the inbox",
            ),
            Self::RepeatedMessageId => {
                fixed("repeated-message-id", "an earlier message has the same id")
            }
            Self::EmptyMessage => fixed(
                "empty-message",
                "the model is sent a message with no content, which strict servers refuse",
            ),
            Self::WrongChunks(_) => fixed(
                "wrong-chunks",
                "the reply does not cite exactly the chunks of its stream",
            ),
            Self::WrongOffload(_) => fixed(
                "bad-offload",
                "the event offloads an image that is not sent",
            ),

            Self::WrongPrice { said, due } => {
                let said = said.map_or_else(|| "no whole number".into(), |said| said.to_string());
                (
                    "wrong-price",
                    format!(
                        "shadowedTokenCount is {said}, but the replaced messages cost {}",
                        due.price
                    ),
                )
            }
            Self::PricesOtherSpan(_) => fixed(
                "wrong-price",
                "the price is not for what the next event replaces",
            ),
            Self::OrphanResult => fixed(
                "orphan-result",
                "the model is sent this tool result without its call",
            ),
            Self::OrphanCall(_) => fixed(
                "orphan-call",
                "the model is sent a call of this reply without its result",
            ),
        }
    }
}
