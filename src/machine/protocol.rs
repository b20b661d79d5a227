//! What a shell says to the machine, and what it is told to do.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::{Mark, Outcome, RewindError, Rewound, Shown, Status, Steer, Steered, View};
use crate::budget::Route;
use crate::dialect::Transaction;
use crate::model::Seq;
use crate::recall::{Recall, Recalled};
use crate::text::Failure;

/// Something that happened, or that somebody asks for.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum Input<'a> {
    /// The newest request failed. Ends in [`Command::Retry`] or [`Command::Pass`].
    Failed(Failure),
    /// A step is about to start. Ends in [`Command::Enter`].
    Step {
        /// The messages that it brings, which are not on the surface yet.
        #[serde(borrow)]
        #[cfg_attr(test, ts(type = "readonly Message[]"))]
        incoming: Vec<&'a RawValue>,
    },
    /// Rescue the session now. Ends in [`Command::Done`].
    Rescue {
        /// Also when it fits.
        force: bool,
    },
    /// Fold without the rest of the ladder. Ends in [`Command::Done`].
    Fold {
        /// The first and last node to fold; otherwise the oldest history.
        span: Option<(Seq, Seq)>,
    },
    /// Describe the session. Gives [`Command::Status`].
    Status {
        /// Also work out what a rescue would do, which reads text.
        preview: bool,
    },
    /// Search or read the session's text, folded or not. Gives [`Command::Recalled`].
    Recall(Recall),
    /// An exploration starts here. Ends in [`Command::Marks`].
    Mark {
        /// What it is for. It will head the report.
        objective: Option<String>,
    },
    /// Gives [`Command::Marks`].
    LatestMark,
    /// Count a mark as used, without folding. Ends in [`Command::Marks`].
    CompleteFold {
        /// The mark. An unknown one changes nothing.
        id: u64,
    },
    /// Fold the exploration since the innermost open mark. Ends in [`Command::Rewound`] or [`Command::RewindFailed`].
    Rewind,
    /// The turn is about to end. Gives [`Command::Inject`] or [`Command::Pass`].
    TurnStopping,
    /// A command with a ticket has been carried out, and the events that it caused have been appended.
    Reply {
        /// The command's ticket.
        ticket: Ticket,
        /// How it went.
        reply: Reply,
    },
    /// Describe what the model sees. Gives [`Command::Shown`].
    Show(View),
    /// Keep a message or write a note, or take that back. Ends in [`Command::Steered`].
    Steer(Steer),
    /// Close the innermost open mark without folding. Ends in [`Command::MarkDropped`].
    DropMark,
    /// Trade what is known of servers' limits with other sessions. Gives [`Command::Limits`].
    Limits {
        /// The text of the store that they share; empty if there is none yet.
        store: String,
        /// The time, in milliseconds since 1970.
        now: u64,
    },
    /// The user names the window of the next request's route. Gives [`Command::Status`].
    /// The next [`Input::Limits`] shares it.
    SetLimit {
        /// In tokens. Without it, the limit is learned afresh.
        window: Option<u64>,
        /// The time, in milliseconds since 1970.
        now: u64,
    },
    /// A request is about to be sent. Gives [`Command::Send`].
    Request {
        /// Where it goes.
        route: Route,
        /// The output that the host would reserve.
        max_tokens: Option<u64>,
    },
    /// The reply that is streaming has reached its output limit. Gives [`Command::Fail`] or [`Command::Pass`].
    CutOff,
}

/// Ties a [`Reply`] to its command, so that tool calls may overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Ticket(pub(super) u32);

/// How a command went.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Reply {
    /// It was carried out.
    Done,
    /// It failed with this message, perhaps halfway.
    Failed(String),
    /// The caller no longer waits.
    Cancelled,
    /// The model's whole report.
    Report(String),
    /// The model's report was cut off at its output limit.
    CutOff,
    /// The server refused a trial.
    Refused(Failure),
}

/// What the shell does next. A command with a ticket wants an [`Input::Reply`]; any other ends the exchange.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(tag = "do", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum Command {
    /// T1: run the host's tool-result pruner.
    Prune {
        /// For the reply.
        ticket: Ticket,
    },
    /// T2: run the host's compaction, as for an overflow.
    Compact {
        /// For the reply.
        ticket: Ticket,
    },
    /// Append these events, or fail if the log has moved on from their first seq.
    Commit {
        /// For the reply.
        ticket: Ticket,
        /// The events.
        transaction: Transaction,
    },
    /// Reserve at most this much output in later requests on this route.
    LowerReserve {
        /// For the reply.
        ticket: Ticket,
        /// The route.
        route: Route,
        /// The most output to reserve.
        max_tokens: u64,
    },
    /// Ask a model for a report, with the session's system prompt and tools, and without reasoning.
    WriteReport {
        /// For the reply.
        ticket: Ticket,
        /// The model to ask.
        route: Route,
        /// The surface nodes to show it, in order.
        seqs: Vec<Seq>,
        /// The user message that follows them.
        instruction: String,
        /// The longest report.
        max_tokens: u64,
    },
    /// Store this text as the session's mark store.
    SaveMarks {
        /// For the reply.
        ticket: Ticket,
        /// What to hand to [`Machine::load_marks`](super::Machine::load_marks) after a restart.
        store: String,
    },
    /// Send the failed request again.
    Retry {
        /// What was done.
        outcome: Box<Outcome>,
    },
    /// Let the host carry on as it would, with its own error if it has one.
    Pass {
        /// Why a failure was not rescued.
        outcome: Option<Box<Outcome>>,
    },
    /// Start the step.
    Enter {
        /// The messages to bring in place of the incoming ones, where one had to be cut.
        #[cfg_attr(test, ts(type = "Message[] | null"))]
        messages: Option<Vec<Box<RawValue>>>,
        /// What was done, unless the step fits as it is.
        outcome: Option<Box<Outcome>>,
    },
    /// Add this message to the turn, which keeps it going.
    Inject {
        /// A user-role message in the log's format.
        #[cfg_attr(test, ts(type = "Message"))]
        message: serde_json::Value,
    },
    /// A rescue or a fold on request has ended.
    Done {
        /// What was done.
        outcome: Box<Outcome>,
    },
    /// The session, described.
    Status {
        /// The description.
        status: Box<Status>,
    },
    /// Folded text.
    Recalled {
        /// What was found or read.
        recalled: Recalled,
    },
    /// The state of the marks.
    Marks {
        /// The newest mark, used or not.
        latest: Option<Mark>,
        /// Whether it can still be rewound to.
        active: bool,
    },
    /// An exploration was folded.
    Rewound {
        /// What was folded.
        rewound: Rewound,
    },
    /// Nothing was folded, and the mark is as it was.
    RewindFailed {
        /// Why, for a program.
        code: RewindError,
        /// Why, and what to do, starting with the code.
        message: String,
    },
    /// What the model sees.
    Shown {
        /// The messages, or the past folds.
        shown: Shown,
    },
    /// The user's steering has been recorded, or refused.
    Steered {
        /// What was done, and what is kept and noted now.
        steered: Steered,
    },
    /// Nothing was folded, and the innermost mark, if one was open, is closed.
    MarkDropped {
        /// That mark.
        mark: Option<Mark>,
        /// What was done.
        message: String,
    },
    /// Send the request as it would be after these events, and write nothing.
    /// Reply [`Reply::Done`] if the server accepts it, and [`Reply::Refused`] if it does not.
    Try {
        /// For the reply.
        ticket: Ticket,
        /// The model to ask.
        route: Route,
        /// The events. There are none where only a smaller reserve is tried.
        transaction: Transaction,
        /// The output to reserve.
        max_tokens: u64,
    },
    /// The limits have been traded.
    Limits {
        /// The store's new text, if it has changed.
        store: Option<String>,
        /// Why the store that was handed in cannot be used.
        warning: Option<String>,
    },
    /// Send the request.
    Send {
        /// The output to reserve; otherwise the adapter's default.
        max_tokens: Option<u64>,
    },
    /// The request had left the reply no room. Drop the reply, and hand this to [`Input::Failed`].
    Fail {
        /// The failure that the reply stands for.
        failure: Failure,
    },
}
