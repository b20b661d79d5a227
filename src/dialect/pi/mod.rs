//! The pi coding agent: its session file, and the entries by which a fold reaches its model.
//!
//! A session is a tree of entries. The log is the *branch* from the root to the current leaf, and an entry's seq is
//! its place on that branch. ctxfold writes each change as a *record*, a custom entry that pi ignores.
//! [`Machine::drafts`](crate::Machine::drafts) then gives the compaction and the edits that make pi's own
//! context agree with the records, so that the session resumes without ctxfold.

mod dialect;
mod entry;
mod object;
mod program;
mod prompt;
mod record;
mod render;
mod state;
mod stored;
#[cfg(test)]
mod tests;
mod undo;

pub(super) use program::PiAgent;
