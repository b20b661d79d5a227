//! Takes compactions out of a session's file. Their rows go, and what followed them follows the rows before them.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::dialect::Claude;
use super::program::{ClaudeCode, open};
use super::row::{Mark, Row};
use super::state::Part;
use crate::dialect::api::Object;
use crate::dialect::program::Program;
use crate::dialect::undo::{UndoError, Undone, UndoneKind, split};
use crate::dialect::{Dialect, json};
use crate::model::{Error, Kind, Seq};
use crate::session::{Meter, Node, Session};

/// A session that has been read.
struct Replayed {
    claude: Claude,
    session: Session,
    /// The place of each seq's row in the file.
    places: Vec<usize>,
}

struct Compaction {
    boundary: Seq,
    /// Its first new message.
    seq: Seq,
    kind: UndoneKind,
}

pub(super) fn undo<'a>(rows: &[&'a [u8]], from: Option<Seq>) -> Result<Undone<'a>, UndoError> {
    let before = Replayed::of(rows)?;
    let compactions = before.compactions();
    let (earlier, undone) = split(&compactions, from, |it| (it.seq, it.kind))?;
    let first = undone.first().ok_or(UndoError::NothingToUndo)?;

    let slots = before.claude.state.slots.iter().zip(&before.places);
    let later = slots.filter(|(slot, _)| slot.row >= first.boundary);
    let is_made = |part| matches!(part, Part::Boundary | Part::Copy | Part::Written);
    let gone = later.filter(|(slot, _)| is_made(slot.part));
    let rows = without(rows, &gone.map(|(_, place)| *place).collect());

    let after = Replayed::of(&rows.iter().map(|row| &**row).collect::<Vec<_>>())?;
    let was_seen: BTreeSet<&str> = before.seen().collect();
    let is_turn = |node: &&Node| node.kind == Kind::User && node.seq > first.seq;
    let undone = Undone {
        rows,
        kind: first.kind,
        seq: first.seq,
        later_changes: undone.len() - 1,
        restored: after.seen().filter(|id| !was_seen.contains(id)).count(),
        images: 0,
        later_turns: before.session.surface.all().filter(is_turn).count(),
        remaining: earlier.iter().filter(|it| it.is_own()).count(),
        message: String::new(),
    };
    Ok(undone.described())
}

impl Compaction {
    fn is_own(&self) -> bool {
        self.kind != UndoneKind::Summary
    }
}

/// The rows but those that are `gone`.
fn without<'a>(rows: &[&'a [u8]], gone: &BTreeSet<usize>) -> Vec<Cow<'a, [u8]>> {
    let first = gone.first().copied().unwrap_or(rows.len());
    let heirs = heirs(rows, gone);
    let left = rows.iter().enumerate();
    let left = left.filter(|(place, _)| !gone.contains(place));
    left.map(|(place, &row)| {
        let edited = (place > first).then(|| relinked(&json::text(row), &heirs));
        edited
            .flatten()
            .map_or(row.into(), |row| row.into_bytes().into())
    })
    .collect()
}

/// The row that stands in for each that goes. That is the one before its compaction, unless the user has gone back
/// to a copy in the middle of it.
fn heirs(rows: &[&[u8]], gone: &BTreeSet<usize>) -> BTreeMap<String, Option<String>> {
    let texts = gone.iter().filter_map(|place| rows.get(*place));
    let texts: Vec<_> = texts.map(|row| json::text(row)).collect();
    let mut rows = texts.iter().flat_map(|row| Row::parse(row)).peekable();
    let (mut heirs, mut before) = (BTreeMap::new(), None);
    while let Some(row) = rows.next() {
        let resolved = |uuid: &str| {
            let heir = heirs.get(uuid).cloned();
            heir.unwrap_or_else(|| Some(uuid.to_owned()))
        };
        if row.is_boundary() {
            before = row.logical_parent_uuid.get().and_then(resolved);
        }
        let is_last = rows.peek().is_none_or(Row::is_boundary);
        let original = row.original().filter(|_| !is_last);
        let heir = original.map_or_else(|| before.clone(), resolved);
        heirs.extend(row.uuid.get().map(|uuid| (uuid.to_owned(), heir)));
    }
    heirs
}

/// A later row, if it must change.
fn relinked(row: &str, heirs: &BTreeMap<String, Option<String>>) -> Option<String> {
    let (mut edited, parsed) = (None::<String>, Object::parse(row)?);
    let mut put = |key: &str, json: String| {
        let row = Object::parse(edited.as_deref().unwrap_or(row));
        edited = row.map(|row| row.with(key, &json));
    };
    for key in ["parentUuid", "logicalParentUuid", "leafUuid"] {
        if let Some(heir) = parsed.string(key).and_then(|uuid| heirs.get(&uuid)) {
            put(key, json!(heir).to_string());
        }
    }
    if parsed.get("type") == Some("\"assistant\"") {
        let mut mark = Mark::new();
        mark.uncounted = true;
        put("ctxfold", json!(mark).to_string());
    }
    edited
}

impl Replayed {
    fn of(rows: &[&[u8]]) -> Result<Self, Error> {
        let (about, mut claude) = open(rows)?;
        let mut session = Session::new(about.id, about.cwd, Meter::default());
        let mut places = Vec::new();
        for place in ClaudeCode.branch(rows)?.rows {
            let row = rows.get(place).copied().unwrap_or_default();
            for event in claude.take_row(row, &session)? {
                session.apply(&event)?;
            }
            places.resize(claude.state.slots.len(), place);
        }
        Ok(Self {
            claude,
            session,
            places,
        })
    }

    /// Oldest first. One is ours if any of its new messages is.
    fn compactions(&self) -> Vec<Compaction> {
        let mut all = Vec::<Compaction>::new();
        for (seq, slot) in (0..).map(Seq).zip(&self.claude.state.slots) {
            let kind = match self.session.surface.node(seq).map(|node| node.kind) {
                Some(Kind::Report) => UndoneKind::Rewind,
                Some(Kind::Digest) => UndoneKind::Fold,
                Some(Kind::Excerpt | Kind::Result) => UndoneKind::Cut,
                _ => UndoneKind::Summary,
            };
            match (slot.part, all.last_mut()) {
                (Part::Boundary, _) if slot.row == seq => all.push(Compaction {
                    boundary: seq,
                    seq,
                    kind,
                }),
                (Part::Written, Some(last)) => {
                    if last.seq == last.boundary {
                        last.seq = seq;
                    }
                    last.kind = last.kind.min(kind);
                }
                _ => {}
            }
        }
        all
    }

    /// The ids of the messages that the model sees as they were said.
    fn seen(&self) -> impl Iterator<Item = &str> {
        let said = self.session.surface.iter();
        let said = said.filter(|node| node.shadowed.is_empty());
        said.filter_map(|node| Some(self.claude.state.slot(node.seq)?.id.as_str()))
    }
}
