//! Keeps long LLM agent sessions alive: folds old history into a digest, with no model call.
//!
//! With a request body or an array of messages, start at [`Conversation`]. A [`Relay`] serves many of them
//! behind one client.
//!
//! For a host with a log, a [`Machine`] is one session's state machine.
//! It has no IO, clock or randomness: a shell appends the log's
//! events, hands it an [`Input`], and carries out each [`Command`] until one ends the exchange.
//!
//! ```
//! use ctxfold::text::Failure;
//! use ctxfold::{Command, Config, Header, Input, Machine, Reply};
//!
//! # let note = |seq: u64| serde_json::json!({ "type": "user/message", "seq": seq, "time": 0, "surfaceOp": "append",
//! #     "data": { "id": format!("m{seq}"), "role": "user", "source": { "kind": "user" },
//! #     "content": [{ "type": "text", "text": "The ledger adds up. ".repeat(100) }] } }).to_string();
//! let header = Header::parse(br#"{"type":"session","version":4,"id":"demo"}"#)?;
//! let mut machine = Machine::new(header, Config::default());
//! let mut log: Vec<String> = (0..100).map(note).collect();
//! for row in &log {
//!     machine.append(row.as_bytes())?;
//! }
//!
//! let message = "The prompt exceeds the context window of 16000 tokens.".into();
//! let mut command = machine.step(Input::Failed(Failure { message, ..Failure::default() }), &log);
//! while let Command::Commit { ticket, transaction } = command {
//!     for event in transaction.events() {
//!         machine.append(event.get().as_bytes())?;
//!         log.push(event.get().into());
//!     }
//!     command = machine.step(Input::Reply { ticket, reply: Reply::Done }, &log);
//! }
//! assert!(matches!(command, Command::Retry { outcome } if outcome.after.tokens < 16_000));
//! # Ok::<(), ctxfold::Error>(())
//! ```
//!
//! [`hosts`] lists the hosts whose files can be read, [`text`] holds the functions that need no session, and
//! [`repair`] checks and mends a whole log.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod budget;
mod config;
mod conversation;
mod dialect;
mod digest;
pub mod http;
mod machine;
mod model;
mod plan;
mod recall;
mod session;
#[cfg(test)]
mod testing;
pub mod text;
pub mod tools;

pub use budget::{Confidence, Detection, Evidence, Ground, Limit, Route, Source};
pub use config::{CheckpointOptions, Config, Mode, Options, RewindOptions};
pub use conversation::{
    Conversation, Fitted, RECALL_PENDING, RECALL_TOOL, Relay, RequestId, Setup, Update, Verdict,
    recall_tool,
};
pub use dialect::api::ConversationError;
pub use dialect::dsh::{Format, Header, repair};
#[cfg(feature = "simulation")]
#[doc(hidden)]
pub use dialect::sized as simulation;
pub use dialect::{Api, Moment, ParsedRow, Transaction, Written, hosts};
pub use digest::Language;
pub use machine::{
    Action, Attempt, Command, Count, Fill, Host, Input, Machine, Mark, MarksError, NodeSize, Note,
    Outcome, PastFold, Reason, Reply, RewindError, Rewound, Seen, Shown, State, Status, Steer,
    Steered, Ticket, Tier, TierName, View,
};
pub use model::{Error, Kind, MAX_NESTING, MAX_ROW_BYTES, Seq};
pub use plan::{Cut, Folded};
pub use recall::{Hit, Page, Recall, Recalled, Role};
pub use session::{Counter, Log};
