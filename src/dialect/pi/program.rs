//! pi as a program: `HOME/sessions/--PROJECT--/TIME_ID.jsonl`, a header and then a tree of entries.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::dialect::Pi;
use crate::dialect::json::{self, Text};
use crate::dialect::program::{
    About, Branch, Layout, Opening, Presence, Program, Sign, Stores, first_row,
};
use crate::dialect::undo::{UndoError, Undone};
use crate::model::{Error, Seq};

/// Entries have had ids since this version, and pi upgrades an older file when it opens it.
const OLDEST: u64 = 2;
const NEWEST: u64 = 3;

pub(crate) struct PiAgent;

#[derive(Deserialize)]
struct Header {
    #[serde(rename = "type")]
    kind: String,
    version: Option<u64>,
    id: String,
    cwd: Option<String>,
    /// DSH's header has the same type and may have the same version, but never this.
    #[serde(rename = "timestamp")]
    _timestamp: IgnoredAny,
}

impl Header {
    fn parse(row: &[u8]) -> Option<Self> {
        let header: Self = serde_json::from_str(&json::text(row)).ok()?;
        (header.kind == "session").then_some(header)
    }
}

impl Program for PiAgent {
    fn name(&self) -> &'static str {
        "pi"
    }

    fn layout(&self) -> Layout {
        Layout {
            variable: "PI_CODING_AGENT_DIR",
            default: ".pi/agent",
            sessions: "sessions",
            depth: 1,
            has_folders: false,
            is_framed: false,
        }
    }

    fn session_id(&self, path: &Path) -> Option<String> {
        let stem = path.file_name()?.to_str()?.strip_suffix(".jsonl")?;
        let timed = stem.split_once("Z_").map(|(_, id)| id);
        Some(timed.unwrap_or(stem).into())
    }

    fn recognises(&self, start: &[u8]) -> bool {
        Header::parse(first_row(start)).is_some()
    }

    fn is_tree(&self) -> bool {
        true
    }

    fn open(&self, rows: &[&[u8]]) -> Result<Opening, Error> {
        let refuse = |cause: String| Err(Error::Unsupported(cause));
        let Some(header) = rows.first().and_then(|row| Header::parse(row)) else {
            return refuse(
                "this is not a pi session; give a file from pi's sessions folder".into(),
            );
        };
        match header.version.unwrap_or(1) {
            version @ ..OLDEST => refuse(format!(
                "pi session version {version} has no entry ids; open it once in pi, which upgrades it"
            )),
            OLDEST..=NEWEST => {
                let about = About {
                    id: header.id,
                    cwd: header.cwd,
                    is_subagent: false,
                    format: "pi".into(),
                    label: "pi".into(),
                    // pi itself leaves no sign. The extension does.
                    may_be_open_unseen: true,
                };
                Ok(Opening::new(about, Pi::default()))
            }
            version => refuse(format!(
                "pi session version {version} is newer than {NEWEST}, the last that ctxfold reads; update ctxfold"
            )),
        }
    }

    fn branch(&self, rows: &[&[u8]]) -> Result<Branch, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Link {
            id: Text,
            parent_id: Option<Text>,
        }
        let (mut by_id, mut leaf, mut skipped) = (BTreeMap::new(), None, 0);
        for (place, row) in rows.iter().enumerate().skip(1) {
            json::check_limits(row)?;
            let Ok(Link { id, parent_id }) = serde_json::from_str(&json::text(row)) else {
                skipped += 1;
                continue;
            };
            leaf = Some(id.0.clone());
            by_id.insert(id.0, (place, parent_id.map(|id| id.0)));
        }
        // Each entry is taken out once, so parents that form a circle end the walk.
        let mut rows = Vec::new();
        while let Some((place, parent)) = leaf.and_then(|id| by_id.remove(&id)) {
            rows.push(place);
            leaf = parent;
        }
        rows.reverse();
        Ok(Branch { rows, skipped })
    }

    fn sign(&self, _: &str) -> Sign {
        Sign::Presence {
            folder: "ctxfold-open",
            read: presence,
        }
    }

    fn stores(&self, _: &str) -> Stores {
        Stores {
            marks: None,
            limits: Some("ctxfold-limits.json".into()),
        }
    }

    fn undo<'a>(&self, rows: &[&'a [u8]], from: Option<Seq>) -> Result<Undone<'a>, UndoError> {
        super::undo::undo(rows, from)
    }
}

/// The file that the extension keeps for its process.
fn presence(file: &[u8]) -> Option<Presence> {
    #[derive(Deserialize)]
    struct Open {
        session: String,
        pid: u32,
    }
    let Open { session, pid } = serde_json::from_slice(file).ok()?;
    Some(Presence {
        session,
        pid,
        started: None,
    })
}
