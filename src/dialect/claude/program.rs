//! Claude Code as a program: `HOME/projects/PROJECT/ID.jsonl`, and a subagent's file in `ID/subagents` beside that.

use std::fmt;
use std::path::Path;

use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::dialect::Claude;
use super::outline::Outline;
use super::state::State;
use super::tree::Tree;
use crate::dialect::json;
use crate::dialect::program::{About, Branch, Layout, Opening, Presence, Program, Sign};
use crate::dialect::undo::{UndoError, Undone};
use crate::model::{Error, Seq};

/// The files carry no version but the host's own. Its first number has stood for their format so far.
const NEWEST: u64 = 2;

pub(crate) struct ClaudeCode;

impl Program for ClaudeCode {
    fn name(&self) -> &'static str {
        "Claude Code"
    }

    fn layout(&self) -> Layout {
        Layout {
            variable: "CLAUDE_CONFIG_DIR",
            default: ".claude",
            sessions: "projects",
            depth: 1,
            has_folders: false,
            is_framed: false,
        }
    }

    fn session_id(&self, path: &Path) -> Option<String> {
        let stem = path.file_name()?.to_str()?.strip_suffix(".jsonl")?;
        let is_hex = |group: &str| group.bytes().all(|it| it.is_ascii_hexdigit());
        let groups = stem.split('-').map(|it| is_hex(it).then_some(it.len()));
        groups.eq([8, 4, 4, 4, 12].map(Some)).then(|| stem.into())
    }

    /// There is no header, and the first row may be of any type.
    fn recognises(&self, start: &[u8]) -> bool {
        let text = json::text(start);
        let mut rows = text.trim_start_matches('\u{FEFF}').lines();
        rows.any(|row| {
            let keys = keys(row);
            let has = |key: &str| keys.iter().any(|it| it == key);
            let is_named = ["sessionId", "leafUuid", "messageId"].into_iter().any(has);
            has("parentUuid") || has("type") && is_named
        })
    }

    fn is_tree(&self) -> bool {
        true
    }

    fn open(&self, rows: &[&[u8]]) -> Result<Opening, Error> {
        let (about, dialect) = open(rows)?;
        Ok(Opening::new(about, dialect))
    }

    fn branch(&self, rows: &[&[u8]]) -> Result<Branch, Error> {
        let tree = Tree::read(rows, |_, _| ())?;
        Ok(Branch {
            rows: tree.line().rows,
            skipped: tree.skipped,
        })
    }

    fn sign(&self, _: &str) -> Sign {
        Sign::Presence {
            folder: "sessions",
            read: presence,
        }
    }

    fn why_no_limit(&self) -> Option<&'static str> {
        Some("the server's refusal named no figure, and Claude Code stores no window of its own")
    }

    fn undo<'a>(&self, rows: &[&'a [u8]], from: Option<Seq>) -> Result<Undone<'a>, UndoError> {
        super::undo::undo(rows, from)
    }
}

pub(super) fn open(rows: &[&[u8]]) -> Result<(About, Claude), Error> {
    let refuse = |cause: String| Err(Error::Unsupported(cause));
    let mut outline = Outline::read(rows)?;
    let envelope = std::mem::take(&mut outline.envelope);
    let is_newer = |version: &&String| {
        let first = version.split('.').next().and_then(|it| it.parse().ok());
        first.is_none_or(|first: u64| first > NEWEST)
    };
    if let Some(version) = envelope.version.as_ref().filter(is_newer) {
        let version: String = version.chars().take(40).collect();
        return refuse(format!(
            "Claude Code {version:?} wrote this session, and ctxfold knows the files only up to version {NEWEST}; update ctxfold"
        ));
    }
    if envelope.has_a_newer_mark {
        return refuse("a newer ctxfold has written to this session; update ctxfold".into());
    }
    let Some(id) = envelope.session else {
        return refuse("no row names a session, so Claude Code has nothing to resume here".into());
    };
    let is_subagent = envelope.agent.is_some();
    let about = About {
        id,
        cwd: envelope.cwd,
        is_subagent,
        format: "claude".into(),
        label: "Claude Code".into(),
        may_be_open_unseen: false,
    };
    let state = State::new(outline);
    Ok((about, Claude { state, is_subagent }))
}

/// The keys of an object, as far as its text goes.
fn keys(row: &str) -> Vec<String> {
    struct Keys<'a>(&'a mut Vec<String>);
    impl<'de> Visitor<'de> for Keys<'_> {
        type Value = ();

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
            while let Some(key) = map.next_key()? {
                self.0.push(key);
                map.next_value::<IgnoredAny>()?;
            }
            Ok(())
        }
    }
    let mut keys = Vec::new();
    let _cut_short = serde_json::Deserializer::from_str(row).deserialize_map(Keys(&mut keys));
    keys
}

/// The file that the host keeps for each of its processes.
fn presence(file: &[u8]) -> Option<Presence> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Running {
        session_id: String,
        pid: u32,
        #[serde(default)]
        proc_start: Value,
    }
    let running: Running = serde_json::from_slice(file).ok()?;
    let start = &running.proc_start;
    Some(Presence {
        session: running.session_id,
        pid: running.pid,
        started: start.as_u64().or_else(|| start.as_str()?.parse().ok()),
    })
}
