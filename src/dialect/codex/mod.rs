//! OpenAI's Codex: its *rollout* file, and what its [`tools`] and [`notices`] mean, also in a request.
//!
//! A rollout holds items of the Responses API among other rows, and is only ever appended to. A `compacted` row
//! replaces the whole history so far. ctxfold writes each plan, and each undo, as one such row, with a
//! [`record`] beside it that Codex ignores.

mod branch;
mod compaction;
mod context;
mod dialect;
mod item;
pub(super) mod notices;
mod program;
mod record;
mod row;
mod state;
#[cfg(test)]
mod tests;
pub(super) mod tools;
mod undo;
mod write;

pub(super) use program::CodexCli;
