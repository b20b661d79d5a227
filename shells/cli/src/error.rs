//! Why a command stopped, and the exit code that goes with it.

use std::fmt::Display;
use std::io;
use std::path::Path;

use ctxfold::hosts::dsh::LogName;
use serde_json::{Value, json};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub struct Error {
    pub kind: Kind,
    /// The cause, then the remedy.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Usage,
    /// The input cannot be read from here, and may well be sound.
    Unreadable,
    /// The input was read, and is not what it should be.
    Damaged,
    /// The input was fine, and the job could not be done, for this reason.
    CouldNot(&'static str),
}

impl Error {
    pub fn usage(message: impl Into<String>) -> Self {
        Self {
            kind: Kind::Usage,
            message: message.into(),
        }
    }

    pub fn unreadable(path: &Path, cause: impl Display) -> Self {
        Self {
            kind: Kind::Unreadable,
            message: format!("{}: {cause}", path.display()),
        }
    }

    pub fn io(path: &Path, cause: &io::Error) -> Self {
        Self::unreadable(path, format!("cannot be read: {cause}"))
    }

    pub fn at_line(kind: Kind, path: &Path, line: usize, cause: impl Display) -> Self {
        Self {
            kind,
            message: format!("{}: line {line}: {cause}", path.display()),
        }
    }

    /// The engine refused a row.
    pub fn bad_row(path: &Path, line: usize, cause: &ctxfold::Error) -> Self {
        use ctxfold::Error::{NewerFormat, NotASession, TooDeep, TooLong, Unsupported};
        let kind = match cause {
            NewerFormat(_) | Unsupported(_) | TooLong | TooDeep => Kind::Unreadable,
            _ => Kind::Damaged,
        };
        let others = match cause {
            NotASession(_) if LogName::of(path).is_none() => {
                ". It does not start as a request body or another host's session does, either"
            }
            NotASession(_) => {
                ". If this is that file, its header is lost, perhaps to the zeros of a power cut; restore a backup"
            }
            _ => "",
        };
        Self::at_line(kind, path, line, format!("{cause}{others}"))
    }

    /// Refuses a pipe or a device, without opening it.
    pub fn unless_regular(path: &Path) -> Result<()> {
        match path.metadata() {
            Ok(metadata) if metadata.is_file() => Ok(()),
            Ok(_) => Err(Self::unreadable(
                path,
                "cannot be read: it is not a regular file",
            )),
            Err(error) => Err(Self::io(path, &error)),
        }
    }

    pub fn could_not(reason: &'static str, message: impl Into<String>) -> Self {
        Self {
            kind: Kind::CouldNot(reason),
            message: message.into(),
        }
    }

    pub fn unwritten(path: &Path, cause: &io::Error) -> Self {
        let path = path.display();
        let message = match cause.kind() {
            io::ErrorKind::NotFound => {
                format!("cannot write {path}: its folder does not exist; make that first")
            }
            _ => format!(
                "cannot write {path}: {cause}. Nothing was changed; check the free space and the permissions"
            ),
        };
        Self::could_not("write-failed", message)
    }

    pub fn exit_code(&self) -> u8 {
        match self.kind {
            Kind::CouldNot(_) => 1,
            Kind::Usage | Kind::Unreadable | Kind::Damaged => 2,
        }
    }

    pub fn json(&self) -> Value {
        let reason = match self.kind {
            Kind::Usage => "usage",
            Kind::Unreadable | Kind::Damaged => "unreadable",
            Kind::CouldNot(reason) => reason,
        };
        json!({ "ok": false, "reason": reason, "message": self.message })
    }
}
