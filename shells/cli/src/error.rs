//! Why a command stopped, and the exit code that goes with it.

use std::io;
use std::path::Path;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub struct Error {
    /// A stable code for `--json`.
    pub reason: &'static str,
    /// The cause, then the remedy.
    pub message: String,
    pub exit: u8,
}

impl Error {
    pub fn usage(message: impl Into<String>) -> Self {
        Self {
            reason: "usage",
            message: message.into(),
            exit: 2,
        }
    }

    pub fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Self {
        Self {
            reason: "unreadable",
            message: format!("{}: {cause}", path.display()),
            exit: 2,
        }
    }

    pub fn at_line(path: &Path, line: usize, cause: impl std::fmt::Display) -> Self {
        Self::unreadable(path, format!("line {line}: {cause}"))
    }

    /// The input was fine, and the job could not be done.
    pub fn could_not(reason: &'static str, message: String) -> Self {
        Self {
            reason,
            message,
            exit: 1,
        }
    }

    pub fn unwritten(path: &Path, cause: &io::Error) -> Self {
        let message = format!(
            "cannot write {}: {cause}. Nothing was changed; check the free space and the permissions",
            path.display()
        );
        Self::could_not("write-failed", message)
    }
}
