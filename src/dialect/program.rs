//! What is known of a host before one of its sessions is open. Paths are only names here: a shell does the IO.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::undo::{UndoError, Undone};
use super::{Dialect, ParsedRow};
use crate::model::{Error, Seq};
use crate::session::Meter;

/// A host that keeps each session in a file, with one row of JSON in each line.
pub trait Program: Send + Sync {
    /// Its name, for a person.
    fn name(&self) -> &'static str;

    /// Where its sessions lie.
    fn layout(&self) -> Layout;

    /// The id that a file's path declares, if the host would take the file for a session.
    fn session_id(&self, path: &Path) -> Option<String>;

    /// Those of some files that the host takes for sessions. Where a session is a folder, they are that folder's.
    fn sessions_among(&self, mut files: Vec<PathBuf>) -> Vec<PathBuf> {
        files.retain(|file| self.session_id(file).is_some());
        files
    }

    /// Whether a file that starts with this text is one of its sessions, of any version. The text may end in a row.
    fn recognises(&self, start: &[u8]) -> bool;

    /// Whether it takes the whole file to say which rows count. Otherwise they are all that follow the first,
    /// and a file is read as a stream.
    fn is_tree(&self) -> bool {
        false
    }

    /// The other file in which the history of a tree starts, as that of a fork may. Wherever `rows` are asked for,
    /// those of that file, but for its first, come straight after this file's first.
    fn base(&self, _first_row: &[u8]) -> Option<Base> {
        None
    }

    /// What a [`Base`] calls this file.
    fn file_id(&self, path: &Path) -> Option<String> {
        self.session_id(path)
    }

    /// A session with no events yet. `rows` are the file's, and may be the first alone unless that [is a tree](Self::is_tree).
    fn open(&self, rows: &[&[u8]]) -> Result<Opening, Error>;

    /// The rows that the host would resume.
    fn branch(&self, rows: &[&[u8]]) -> Result<Branch, Error> {
        Ok(Branch {
            rows: (1..rows.len()).collect(),
            skipped: 0,
        })
    }

    /// Parses a row without its session, and so on any thread, where the host's rows allow that.
    fn parse(&self, _row: &[u8]) -> Option<Result<ParsedRow, Error>> {
        None
    }

    /// How a running host shows that it has this session open.
    fn sign(&self, id: &str) -> Sign;

    /// Why its file may not tell the limit that a request was refused for. With such a reason, a shell that cannot
    /// try a request asks for the window, where it would otherwise guess.
    fn why_no_limit(&self) -> Option<&'static str> {
        None
    }

    /// What ctxfold's plugin keeps for this session in the home.
    fn stores(&self, _id: &str) -> Stores {
        Stores::default()
    }

    /// Why the host would refuse a file of these rows, where that takes more than reading them shows.
    fn fault(&self, _rows: &[&[u8]]) -> Result<Option<String>, Error> {
        Ok(None)
    }

    /// The file's rows once ctxfold's newest change is taken back, or else every change `from` a seq on,
    /// whoever made it. Where they start with the old rows, a shell appends.
    fn undo<'a>(&self, rows: &[&'a [u8]], from: Option<Seq>) -> Result<Undone<'a>, UndoError>;
}

/// Where a host keeps its sessions.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Layout {
    /// The environment variable that names its home.
    pub variable: &'static str,
    /// The home otherwise, below the user's folder.
    pub default: &'static str,
    /// The folder of the home that holds the sessions.
    pub sessions: &'static str,
    /// The most folders between that one and a session's file.
    pub depth: usize,
    /// A session is a folder of its own, with a log whose name no other host gives.
    pub has_folders: bool,
    /// The host stores its logs as zstd frames, and refuses a file that has been saved in another way.
    pub is_framed: bool,
}

/// The start of another file, with which a session's history begins.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Base {
    /// Its [id](Program::file_id).
    pub file: String,
    /// How much of its text counts.
    pub bytes: u64,
    /// The folders of the home in which it may lie.
    pub folders: &'static [&'static str],
}

/// How a running host shows that it has a session open.
#[derive(Clone, Debug)]
pub enum Sign {
    /// It locks this name in the session's folder.
    LockBeside(&'static str),
    /// It locks a file below its home.
    Lock {
        /// That file.
        file: PathBuf,
        /// Another, which is locked while that one is taken.
        guard: Option<PathBuf>,
    },
    /// Each of its processes keeps a file in a folder below its home. Such a file outlives a kill.
    Presence {
        /// That folder.
        folder: &'static str,
        /// Reads one of the files.
        read: fn(&[u8]) -> Option<Presence>,
    },
}

/// A process that says it has a session open.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Presence {
    /// The session's id.
    pub session: String,
    /// The process.
    pub pid: u32,
    /// When that started, as field 22 of Linux's `/proc/PID/stat`. It tells a reused id.
    pub started: Option<u64>,
}

/// Files below a host's home.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Stores {
    /// For [`Machine::load_marks`](crate::Machine::load_marks).
    pub marks: Option<PathBuf>,
    /// For [`Input::Limits`](crate::Input::Limits).
    pub limits: Option<PathBuf>,
}

/// The rows of a file that lead to its newest entry.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Branch {
    /// Their places in the file, in the order in which a machine takes them.
    pub rows: Vec<usize>,
    /// How many rows cannot be read. The host passes over them too.
    pub skipped: usize,
}

/// What a file says about its session.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct About {
    /// The session's id.
    pub id: String,
    /// The project folder.
    pub cwd: Option<String>,
    /// Whether another agent started the session.
    pub is_subagent: bool,
    /// The file's kind, for a program: the number of a DSH format, or a word.
    pub format: Value,
    /// The same, for a person.
    pub label: String,
    /// A host may have the session open without showing its [`Sign`].
    pub may_be_open_unseen: bool,
}

/// A session before its first event, for [`Machine::new`](crate::Machine::new).
pub struct Opening {
    /// What the file says.
    pub about: About,
    pub(crate) dialect: Box<dyn Dialect>,
    pub(crate) meter: Meter,
}

impl Opening {
    pub(crate) fn new(about: About, dialect: impl Dialect + 'static) -> Self {
        Self {
            about,
            dialect: Box::new(dialect),
            meter: Meter::default(),
        }
    }
}

/// The first row of a file's text.
pub(super) fn first_row(start: &[u8]) -> &[u8] {
    let text = start.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(start);
    let mut lines = text.trim_ascii_start().split(|byte| *byte == b'\n');
    lines.next().unwrap_or_default()
}
