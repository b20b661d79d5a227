//! The kinds of file that hold a session.

use ctxfold::{Conversation, pi};

use crate::error::{Error, Result};
use crate::home::LogName;
use crate::store::Source;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Dsh,
    Body,
    Pi,
}

impl Kind {
    /// What has a DSH log's name is judged as one. Any other file is told by how it starts.
    pub fn of(source: &Source) -> Self {
        if LogName::of(&source.path).is_some() {
            return Self::Dsh;
        }
        match source.start() {
            start if pi::is_session(&start) => Self::Pi,
            start if Conversation::recognises(&start) => Self::Body,
            _ => Self::Dsh,
        }
    }

    /// Refuses a file that `command` does not work on.
    pub fn require(source: &Source, kinds: &[Self], command: &str) -> Result<()> {
        let (name, instead) = match Self::of(source) {
            kind if kinds.contains(&kind) => return Ok(()),
            Self::Dsh => ("a DSH log", "`ctxfold --help` lists the commands"),
            Self::Body => (
                "a request body",
                "status, show, rescue, fold and recall do, and the file from before a fold is its undo",
            ),
            Self::Pi => (
                "a pi session",
                "status, show and recall do, and in pi the extension pi-ctxfold has /rescue",
            ),
        };
        let cause = format!("this is {name}, which {command} does not take; {instead}");
        Err(Error::unreadable(&source.path, cause))
    }
}
