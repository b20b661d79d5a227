//! A file that holds a session, and the engine that has read it. There is one module for each kind of file.

mod body;
mod dsh;
mod kind;
mod pi;

use std::path::Path;

use ctxfold::{Command, Config, Input, NodeSize, Status};
use serde_json::Value;

use self::body::Body;
pub use self::dsh::{DshLog, status_of_rows};
pub use self::kind::Kind;
use self::pi::PiSession;
use crate::error::{Error, Result};
use crate::store::{Destination, Keep, Saved, Source};

pub trait Session {
    /// Runs an exchange to its end. Changes go to memory; saving them is the caller's choice.
    fn run(&mut self, input: Input) -> Command;

    fn nodes(&self) -> Vec<NodeSize>;

    fn file(&self) -> File;

    /// The first fault that `check` would find in the rows as they are now. Reading judges only what costs it nothing.
    fn fault(&self) -> Result<Option<String>> {
        Ok(None)
    }

    fn status(&mut self, preview: bool) -> Result<Status> {
        let mut status = status_in(self.run(Input::Status { preview }))?;
        let file = self.file();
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

pub trait Writable: Session {
    fn is_changed(&self) -> bool;

    /// The rows that were added to a log.
    fn added(&self) -> Vec<Value> {
        Vec::new()
    }

    fn save(&self, destination: &Destination) -> Result<Saved>;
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
    /// Its host may have it open, and no lock would show that.
    pub may_be_open_unseen: bool,
    /// It is one request and no log: it has no id, and records neither the originals of a fold nor what is kept.
    pub is_request: bool,
    /// What rescues it, where the command line does not.
    pub rescued_by: Option<&'static str>,
}

/// Opens a file for a command that takes only these kinds.
pub fn source(path: &Path, kinds: &[Kind], command: &str) -> Result<Source> {
    let source = Source::open(path)?;
    Kind::require(&source, kinds, command)?;
    Ok(source)
}

/// Reads a session of any kind.
pub fn open(
    path: &Path,
    config: &Config,
    window: Option<u64>,
    keep: Keep,
) -> Result<Box<dyn Session>> {
    let source = Source::open(path)?;
    Ok(match Kind::of(&source) {
        Kind::Dsh => Box::new(DshLog::read(source, config, window, keep)?),
        Kind::Body => Box::new(Body::read(source, config, window)?),
        Kind::Pi => Box::new(PiSession::read(&source, config, window)?),
    })
}

/// Reads a session that `command` may change.
pub fn open_to_write(
    path: &Path,
    config: &Config,
    window: Option<u64>,
    command: &str,
) -> Result<Box<dyn Writable>> {
    let source = source(path, &[Kind::Dsh, Kind::Body], command)?;
    Ok(match Kind::of(&source) {
        Kind::Body => Box::new(Body::read(source, config, window)?),
        _ => Box::new(DshLog::read(source, config, window, Keep::Chosen)?),
    })
}

fn status_in(command: Command) -> Result<Status> {
    match command {
        Command::Status { status } => Ok(*status),
        other => Err(unexpected(&other)),
    }
}

pub fn unexpected(command: &Command) -> Error {
    Error::could_not(
        "internal",
        format!(
            "the engine asked for {command:?}, which a closed log cannot do; please report this"
        ),
    )
}
