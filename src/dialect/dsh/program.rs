//! DSH as a program: `HOME/sessions/PROJECT/ID/session.v4.jsonl.zstd`.

use std::path::{Path, PathBuf};

use super::dialect::Dsh;
use super::entry::Entry;
use super::header::Header;
use super::names::{LogName, name_of, session_folder};
use super::repair::{self, UndoError, Undone};
use crate::dialect::ParsedRow;
use crate::dialect::program::{About, Layout, Opening, Program, Sign, Stores, first_row};
use crate::dialect::row::Parsed;
use crate::model::{Error, Seq};

pub(crate) struct Harness;

impl Program for Harness {
    fn name(&self) -> &'static str {
        "DSH"
    }

    fn layout(&self) -> Layout {
        Layout {
            variable: "DSH_HOME",
            default: ".dsh",
            sessions: "sessions",
            depth: 2,
            has_folders: true,
            is_framed: true,
        }
    }

    fn session_id(&self, path: &Path) -> Option<String> {
        LogName::of(path).and(path.parent()).map(name_of)
    }

    /// The highest format in a folder is the session; lower ones are dead copies.
    fn sessions_among(&self, files: Vec<PathBuf>) -> Vec<PathBuf> {
        let logs = files.into_iter();
        let logs = logs.filter_map(|path| Some((LogName::of(&path)?, path)));
        Vec::from_iter(logs.max().map(|(_, path)| path))
    }

    fn recognises(&self, start: &[u8]) -> bool {
        Header::is_one(first_row(start))
    }

    fn open(&self, rows: &[&[u8]]) -> Result<Opening, Error> {
        Header::parse(rows.first().copied().unwrap_or_default()).map(Opening::from)
    }

    fn parse(&self, row: &[u8]) -> Option<Result<ParsedRow, Error>> {
        Some(Entry::parse(row).map(|entry| ParsedRow(Parsed::Dsh(entry))))
    }

    fn sign(&self, _: &str) -> Sign {
        Sign::LockBeside("session.lock")
    }

    fn stores(&self, id: &str) -> Stores {
        let storages = Path::new("storages");
        Stores {
            marks: Some(storages.join("ctxfold").join(session_folder(id) + ".json")),
            limits: Some(storages.join("ctxfold-limits.json")),
        }
    }

    fn fault(&self, rows: &[&[u8]]) -> Result<Option<String>, Error> {
        let first = repair::check(rows)?.into_iter().next();
        Ok(first.map(|finding| finding.message))
    }

    fn undo<'a>(&self, rows: &[&'a [u8]], from: Option<Seq>) -> Result<Undone<'a>, UndoError> {
        repair::undo_from(rows, from)
    }
}

impl From<Header> for Opening {
    fn from(header: Header) -> Self {
        let version = header.format.version();
        let about = About {
            id: header.id.clone(),
            cwd: header.cwd.clone(),
            is_subagent: header.is_subagent,
            format: version.into(),
            label: format!("format {version}"),
            may_be_open_unseen: !header.format.is_locked_by_host(),
        };
        Self::new(about, Dsh::new(header))
    }
}
