//! Takes changes back by appending the history that there would be without them.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::branch;
use super::dialect::Codex;
use super::program::CodexCli;
use crate::dialect::Dialect;
use crate::dialect::undo::{UndoError, Undone, UndoneKind, split};
use crate::model::{Error, Kind, Seq};
use crate::session::{History, Log, Meter, Session};

/// A file that has been read.
struct Replayed<'a> {
    codex: Codex,
    session: Session,
    /// The rows that count, each with its first seq.
    rows: Vec<(Seq, &'a [u8])>,
}

impl Log for Replayed<'_> {
    fn event(&self, seq: Seq) -> Option<Cow<'_, [u8]>> {
        let after = self.rows.partition_point(|(first, _)| *first <= seq);
        Some(self.rows.get(after.checked_sub(1)?)?.1.into())
    }
}

impl<'a> Replayed<'a> {
    /// With `undo`, as if the `compacted` rows from that one on had been taken back.
    fn of(rows: &[&'a [u8]], undo: Option<usize>) -> Result<Self, Error> {
        let (about, mut codex) = CodexCli::start(rows)?;
        codex.0.undos.extend(undo);
        let (mut session, mut taken) = (
            Session::new(about.id, about.cwd, Meter::default()),
            Vec::new(),
        );
        for row in branch::branch(rows)?
            .rows
            .iter()
            .filter_map(|place| rows.get(*place))
        {
            taken.push((session.next_seq, *row));
            for event in codex.take_row(row, &session)? {
                session.apply(&event)?;
            }
        }
        Ok(Self {
            codex,
            session,
            rows: taken,
        })
    }

    /// The messages that the model sees as they were said.
    fn seen(&self) -> BTreeSet<Seq> {
        let said = self
            .session
            .surface
            .iter()
            .filter(|node| node.shadowed.is_empty());
        said.map(|node| node.seq).collect()
    }
}

pub(super) fn undo<'a>(rows: &[&'a [u8]], from: Option<Seq>) -> Result<Undone<'a>, UndoError> {
    let before = Replayed::of(rows, None)?;
    let changes = &before.codex.0.changes;
    let (earlier, undone) = split(changes, from, |it| (it.seq, it.kind))?;
    let first = undone.first().ok_or(UndoError::NothingToUndo)?;

    let after = Replayed::of(rows, Some(first.nth))?;
    let history = History {
        session: &after.session,
        log: &after,
        reader: &after.codex,
    };
    let added = after.codex.0.write_undo(first.nth, history);
    let added = added.ok_or_else(|| Error::Corrupt("an item cannot be read back".into()))?;
    let added = added
        .events()
        .iter()
        .map(|row| row.get().as_bytes().to_vec().into());

    let turns = after
        .session
        .surface
        .iter()
        .filter(|node| node.kind == Kind::User && node.seq > first.seq);
    let undone = Undone {
        rows: rows
            .iter()
            .map(|row| Cow::Borrowed(*row))
            .chain(added)
            .collect(),
        kind: first.kind,
        seq: first.seq,
        later_changes: undone.len() - 1,
        restored: after.seen().difference(&before.seen()).count(),
        images: 0,
        later_turns: turns.count(),
        remaining: earlier
            .iter()
            .filter(|it| it.kind != UndoneKind::Summary)
            .count(),
        message: String::new(),
    };
    Ok(undone.described())
}
