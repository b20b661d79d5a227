//! The pi coding agent: its session file, and the entries by which a fold reaches its model.
//!
//! A session is a tree of entries. The log is the *branch* from the root to the current leaf, and an entry's seq is
//! its place on that branch. ctxfold writes each change as a *record*, a custom entry that pi ignores.
//! [`Machine::pi_drafts`](crate::Machine::pi_drafts) then gives the compaction and the edits that make pi's own
//! context agree with the records, so that the session resumes without ctxfold.
//!
//! ```
//! use ctxfold::{Command, Config, Input, Machine, View, pi};
//!
//! let file = br#"{"type":"session","version":3,"id":"s","timestamp":"2026-01-01T00:00:00.000Z","cwd":"/p"}
//! {"type":"message","id":"a","parentId":null,"message":{"role":"user","content":"Hello."}}"#;
//! let pi::Branch { header, entries, .. } = pi::Branch::of(file)?;
//! let mut machine = Machine::for_pi(header, Config::default())?;
//! for entry in &entries {
//!     machine.append(entry)?;
//! }
//! let Command::Shown { shown } = machine.step(Input::Show(View::Surface), &entries) else { unreachable!() };
//! assert_eq!(shown.messages[0].text, "Hello.");
//! # Ok::<(), pi::Error>(())
//! ```

mod dialect;
mod entry;
mod file;
mod prompt;
mod record;
mod render;
mod state;
#[cfg(test)]
mod tests;

pub(crate) use dialect::Pi;
pub(crate) use file::Header;
pub use file::{Branch, Error, is_session};
pub use render::Moment;
