//! Keeps long LLM agent sessions alive.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod budget;
mod config;
mod digest;
mod machine;
mod plan;
mod recall;
pub mod repair;
mod session;
#[cfg(test)]
mod testing;
pub mod text;
mod wire;

pub use budget::{Confidence, Detection, Evidence, Limit, Route, Source};
pub use config::Config;
pub use machine::{
    Action, Attempt, Command, Count, Fill, Host, Input, Machine, Mark, MarksError, NodeSize, Outcome, Reason,
    Reply, RewindError, Rewound, State, Status, Ticket, Tier, TierName,
};
pub use plan::{Cut, Folded, Written};
pub use recall::{Hit, Page, Recall, Recalled};
pub use session::{Counter, Log};
pub use wire::{Error, Format, Header, Kind, MAX_NESTING, MAX_ROW_BYTES, Seq, Transaction};
