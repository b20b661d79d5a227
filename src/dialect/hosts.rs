//! The hosts that keep their sessions in files: where those lie, how to tell them, and how to read them.
//!
//! A new host is a folder beside this file, whose type is a [`Program`], and one line in [`ALL`].
//!
//! ```
//! use std::path::Path;
//!
//! use ctxfold::{Config, Machine, View, hosts};
//!
//! let rows: [&[u8]; 2] = [
//!     br#"{"type":"session","version":3,"id":"s","timestamp":"2026-01-01T00:00:00.000Z","cwd":"/p"}"#,
//!     br#"{"type":"message","id":"a","parentId":null,"message":{"role":"user","content":"Hello."}}"#,
//! ];
//! let host = hosts::of(Path::new("chat.jsonl"), rows[0]).unwrap();
//! assert_eq!(host.name(), "pi");
//!
//! let mut machine = Machine::new(host.open(&rows)?, Config::default());
//! let log: Vec<&[u8]> = host.branch(&rows)?.rows.iter().map(|row| rows[*row]).collect();
//! for row in &log {
//!     machine.append(row)?;
//! }
//! assert_eq!(machine.show(View::Surface, &log).messages[0].text, "Hello.");
//! # Ok::<(), ctxfold::Error>(())
//! ```

use std::path::Path;

pub use super::dsh::names as dsh;
pub use super::program::{About, Base, Branch, Layout, Opening, Presence, Program, Sign, Stores};
pub use super::undo::{UndoError, Undone, UndoneKind};

/// Every host.
pub const ALL: &[&dyn Program] = &[
    DSH,
    &super::pi::PiAgent,
    &super::claude::ClaudeCode,
    &super::codex::CodexCli,
];

/// DeepSeek Harness, the one host whose logs can be [mended](crate::repair).
pub const DSH: &dyn Program = &super::dsh::Harness;

/// The host of the file at `path`, whose text starts with `start`. A name that only one host gives decides.
pub fn of(path: &Path, start: &[u8]) -> Option<&'static dyn Program> {
    let hosts = || ALL.iter().copied();
    let named = hosts().find(|host| host.layout().has_folders && host.session_id(path).is_some());
    named.or_else(|| hosts().find(|host| host.recognises(start)))
}
