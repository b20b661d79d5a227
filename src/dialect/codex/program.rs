//! Codex as a program: `HOME/sessions/YEAR/MONTH/DAY/rollout-TIME-THREAD.jsonl`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::branch;
use super::dialect::Codex;
use super::row::{Header, Row};
use super::state::State;
use crate::dialect::program::{About, Base, Branch, Layout, Opening, Program, Sign, first_row};
use crate::dialect::undo::{UndoError, Undone};
use crate::model::{Error, Seq};
use crate::text::pattern;

/// The length of the time in a file's name, with the dash after it.
const TIME_BYTES: usize = 20;
const LOCKS: &str = "thread-writer-locks";

pub(crate) struct CodexCli;

impl CodexCli {
    pub(super) fn start(rows: &[&[u8]]) -> Result<(About, Codex), Error> {
        let refuse = |cause: String| Err(Error::Unsupported(cause));
        let Some(header) = rows.first().and_then(|row| Header::parse(row)) else {
            return refuse(
                "this is not a Codex session; give a rollout file from Codex's sessions folder"
                    .into(),
            );
        };
        if let Some(mode) = header
            .history_mode
            .as_ref()
            .filter(|it| !header.has_ordinals() && *it != "legacy")
        {
            return refuse(format!(
                "its history is stored in a way that ctxfold does not know ({mode:?}); update ctxfold"
            ));
        }
        let last = rows.iter().rev().find_map(|row| Row::parse(row));
        if header.has_ordinals() && last.is_some_and(|row| row.ordinal.is_none()) {
            return refuse(
                "its last row has no ordinal, so Codex would not go on with it; restore a backup"
                    .into(),
            );
        }
        let codex = Codex(State::new(&header, branch::undos(rows)));
        let about = About {
            is_subagent: header
                .source
                .0
                .as_ref()
                .is_some_and(|it| it.subagent.is_some()),
            format: "codex".into(),
            label: "Codex".into(),
            // The versions that wrote no ordinals took no lock either.
            may_be_open_unseen: !header.has_ordinals(),
            id: header.id,
            cwd: header.cwd,
            ..About::default()
        };
        Ok((about, codex))
    }
}

impl Program for CodexCli {
    fn name(&self) -> &'static str {
        "Codex"
    }

    fn layout(&self) -> Layout {
        Layout {
            variable: "CODEX_HOME",
            default: ".codex",
            sessions: "sessions",
            depth: 3,
            has_folders: false,
            is_framed: false,
        }
    }

    fn session_id(&self, path: &Path) -> Option<String> {
        Some(ids(path)?.0.into())
    }

    /// A revert gives a thread a newer file. An idle one may be compressed, and the plain file then comes first.
    fn sessions_among(&self, mut files: Vec<PathBuf>) -> Vec<PathBuf> {
        files.sort_by_cached_key(|file| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            (
                name.trim_end_matches(".zst").to_owned(),
                !name.ends_with(".zst"),
            )
        });
        let named = files
            .into_iter()
            .filter_map(|file| Some((self.session_id(&file)?, file)));
        let mut newest = BTreeMap::new();
        newest.extend(named);
        newest.into_values().collect()
    }

    /// The first row holds Codex's whole prompt, and may be longer than `start`.
    fn recognises(&self, start: &[u8]) -> bool {
        static HEADER: LazyLock<Regex> =
            LazyLock::new(|| pattern(r#"\A\{[^{}]*"type":\s*"session_meta""#));
        let first = first_row(start);
        HEADER.is_match(first) || Header::parse(first).is_some()
    }

    fn is_tree(&self) -> bool {
        true
    }

    fn base(&self, first_row: &[u8]) -> Option<Base> {
        let base = Header::parse(first_row)?.history_base?;
        Some(Base {
            file: base.thread_id,
            bytes: base.end_byte_offset,
            folders: &["sessions", "archived_sessions"],
        })
    }

    fn file_id(&self, path: &Path) -> Option<String> {
        Some(ids(path)?.1.into())
    }

    fn open(&self, rows: &[&[u8]]) -> Result<Opening, Error> {
        Self::start(rows).map(|(about, codex)| Opening::new(about, codex))
    }

    fn branch(&self, rows: &[&[u8]]) -> Result<Branch, Error> {
        branch::branch(rows)
    }

    fn sign(&self, id: &str) -> Sign {
        // An id from a file's own text must not lead out of the folder.
        let name = id.replace(|it: char| !it.is_ascii_alphanumeric(), "-");
        Sign::Lock {
            file: Path::new(LOCKS).join(name + ".lock"),
            guard: Some(Path::new(LOCKS).join(".coordination.lock")),
        }
    }

    fn why_no_limit(&self) -> Option<&'static str> {
        Some(
            "Codex has stored no figure from the refusal, and assumes a larger window than the server has",
        )
    }

    fn undo<'a>(&self, rows: &[&'a [u8]], from: Option<Seq>) -> Result<Undone<'a>, UndoError> {
        super::undo::undo(rows, from)
    }
}

/// The ids of the thread and of the file. They differ once the thread has been reverted.
fn ids(path: &Path) -> Option<(&str, &str)> {
    let name = path.file_name()?.to_str()?.strip_prefix("rollout-")?;
    let stem = name
        .strip_suffix(".zst")
        .unwrap_or(name)
        .strip_suffix(".jsonl")?;
    let ids = stem.get(TIME_BYTES..).filter(|ids| !ids.is_empty())?;
    Some(ids.split_once('_').unwrap_or((ids, ids)))
}
