//! A session file: its header, and the branch that pi would resume.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::dialect::json::{self, Text};

/// Entries have had ids since this version, and pi upgrades an older file when it opens it.
const OLDEST: u64 = 2;
const NEWEST: u64 = 3;

/// Why a pi session cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The first line is no header of pi's.
    #[error("this is not a pi session; give a file from pi's sessions folder")]
    NotASession,
    /// The file is from before pi's sessions were trees.
    #[error("pi session version {0} has no entry ids; open it once in pi, which upgrades it")]
    OlderVersion(u64),
    /// A newer pi wrote it.
    #[error(
        "pi session version {0} is newer than {NEWEST}, the last that ctxfold reads; update ctxfold"
    )]
    NewerVersion(u64),
    /// An entry cannot be taken.
    #[error(transparent)]
    Entry(#[from] crate::model::Error),
}

#[derive(Deserialize)]
pub(crate) struct Header {
    #[serde(rename = "type")]
    kind: String,
    version: Option<u64>,
    pub id: String,
    pub cwd: Option<String>,
    /// DSH's header has the same type and may have the same version, but never this.
    #[serde(rename = "timestamp")]
    _timestamp: IgnoredAny,
}

impl Header {
    pub fn parse(row: &[u8]) -> Result<Self, Error> {
        let header: Self =
            serde_json::from_str(&json::text(row)).map_err(|_| Error::NotASession)?;
        match header.version.unwrap_or(1) {
            _ if header.kind != "session" => Err(Error::NotASession),
            version @ ..OLDEST => Err(Error::OlderVersion(version)),
            OLDEST..=NEWEST => Ok(header),
            version => Err(Error::NewerVersion(version)),
        }
    }
}

/// Whether a file that starts with these bytes is a pi session, of any version.
pub fn is_session(start: &[u8]) -> bool {
    lines(start)
        .next()
        .is_some_and(|row| !matches!(Header::parse(row), Err(Error::NotASession)))
}

/// The rows of a session file that lead to its newest entry.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Branch<'a> {
    /// The first row.
    pub header: &'a [u8],
    /// From the root to the leaf. This is the machine's [`Log`](crate::Log).
    pub entries: Vec<&'a [u8]>,
    /// How many lines are no entries. pi passes over them too.
    pub skipped: usize,
}

impl<'a> Branch<'a> {
    /// Finds the current branch of a whole file.
    pub fn of(file: &'a [u8]) -> Result<Self, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Link {
            id: Text,
            parent_id: Option<Text>,
        }
        let mut rows = lines(file);
        let header = rows.next().ok_or(Error::NotASession)?;
        Header::parse(header)?;
        let (mut by_id, mut leaf, mut skipped) = (BTreeMap::new(), None, 0);
        for row in rows {
            json::check_limits(row)?;
            let Ok(Link { id, parent_id }) = serde_json::from_str(&json::text(row)) else {
                skipped += 1;
                continue;
            };
            leaf = Some(id.0.clone());
            by_id.insert(id.0, (row, parent_id.map(|id| id.0)));
        }
        // Each entry is taken out once, so parents that form a circle end the walk.
        let mut entries = Vec::new();
        while let Some((row, parent)) = leaf.and_then(|id| by_id.remove(&id)) {
            entries.push(row);
            leaf = parent;
        }
        entries.reverse();
        Ok(Self {
            header,
            entries,
            skipped,
        })
    }
}

fn lines(file: &[u8]) -> impl Iterator<Item = &[u8]> {
    let file = file.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(file);
    let lines = file.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii);
    lines.filter(|line| !line.is_empty())
}
