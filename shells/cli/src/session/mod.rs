//! A file that holds a session, and the engine that has read it: a host's log, or a request body.

mod body;
mod log;

use std::path::Path;

use ctxfold::hosts::{self, Program};
use ctxfold::{
    Command, Config, Conversation, Input, NodeSize, Recall, Recalled, Shown, Status, View,
};
use serde_json::Value;

use self::body::Body;
pub use self::log::{HostLog, status_of_rows};
use crate::error::{Error, Result};
use crate::store::{Destination, Keep, Saved, Source};

pub trait Session {
    /// Runs an exchange to its end. Changes go to memory; saving them is the caller's choice.
    fn run(&mut self, input: Input) -> Command;

    /// The engine's status, which knows nothing of the file.
    fn describe(&mut self, preview: bool) -> Status;

    fn show(&mut self, view: View) -> Shown;

    fn recall(&mut self, request: Recall) -> Recalled;

    fn nodes(&self) -> Vec<NodeSize>;

    fn file(&self) -> File;

    fn is_changed(&self) -> bool;

    /// The rows that were added to a log.
    fn added(&self) -> Vec<Value> {
        Vec::new()
    }

    fn save(&self, destination: &Destination) -> Result<Saved>;

    /// The first fault that `check` would find in the rows as they are now. Reading judges only what costs it nothing.
    fn fault(&self) -> Result<Option<String>> {
        Ok(None)
    }

    fn status(&mut self, preview: bool) -> Result<Status> {
        let (mut status, file) = (self.describe(preview), self.file());
        let damage = match file.damage {
            Some(damage) => Some(damage.into()),
            None if status.damage.is_some() || file.is_slow_to_check => None,
            None => self.fault()?,
        };
        if let Some(damage) = damage {
            status.mark_damaged(damage);
        }
        Ok(status)
    }
}

/// What the commands need to know of a session's file.
#[derive(Default)]
pub struct File {
    /// Its kind, for a person.
    pub name: String,
    /// Its kind, for `--json`: the number of a DSH format, or a word.
    pub format: Value,
    /// Why the host would refuse it, whatever its rows say.
    pub damage: Option<&'static str>,
    /// It is so large that [`Session::fault`] is asked only before writing.
    pub is_slow_to_check: bool,
    /// The host that may have it open, though nothing would show that.
    pub open_unseen_in: Option<&'static str>,
    /// Why it may not tell the limit, if its host wants none guessed.
    pub why_no_limit: Option<&'static str>,
    /// It is one request and no log: it has no id, and records neither the originals of a fold nor what is kept.
    pub is_request: bool,
}

/// The file's host, unless it is a request body. What is neither is read as DSH's, whose errors say most.
pub fn host_of(source: &Source) -> Option<&'static dyn Program> {
    let start = source.start();
    let unknown = || (!Conversation::recognises(&start)).then_some(hosts::DSH);
    hosts::of(&source.path, &start).or_else(unknown)
}

/// Opens a file for a command that needs a host's log.
pub fn log_source(path: &Path, command: &str) -> Result<(&'static dyn Program, Source)> {
    let source = Source::open(path)?;
    let cause = format!(
        "this is a request body, which {command} does not take; \
         status, show, rescue, fold and recall do, and the file from before a fold is its undo"
    );
    let host = host_of(&source).ok_or_else(|| Error::unreadable(path, cause))?;
    Ok((host, source))
}

/// Reads a session of any kind.
pub fn open(
    path: &Path,
    config: &Config,
    window: Option<u64>,
    keep: Keep,
) -> Result<Box<dyn Session>> {
    let source = Source::open(path)?;
    Ok(match host_of(&source) {
        Some(host) => Box::new(HostLog::read(host, source, config, window, keep)?),
        None => Box::new(Body::read(source, config, window)?),
    })
}

pub fn unexpected(command: &Command) -> Error {
    Error::could_not(
        "internal",
        format!(
            "the engine asked for {command:?}, which a closed log cannot do; please report this"
        ),
    )
}
