//! Takes changes out of a session's file. Their entries go, and what followed them follows their parents.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::dialect::Pi;
use super::object::Object;
use super::program::PiAgent;
use super::record::Record;
use super::state::Part;
use crate::dialect::program::Program;
use crate::dialect::undo::{UndoError, Undone, UndoneKind, split};
use crate::dialect::{Dialect, Moment, json};
use crate::model::{Error, Kind, Seq};
use crate::session::{History, Meter, Session};

/// A branch that has been read.
struct Replayed {
    pi: Pi,
    session: Session,
    log: Vec<Vec<u8>>,
}

/// The records of one transaction, or a compaction of pi's.
struct Change {
    seq: Seq,
    kind: UndoneKind,
}

pub(super) fn undo<'a>(rows: &[&'a [u8]], from: Option<Seq>) -> Result<Undone<'a>, UndoError> {
    let branch = PiAgent.branch(rows)?.rows;
    let before = Replayed::of(rows, &branch)?;
    let changes = before.changes();
    let (earlier, undone) = split(&changes, from, |it| (it.seq, it.kind))?;
    let &Change { seq, kind } = undone.first().ok_or(UndoError::NothingToUndo)?;

    let later = || {
        branch
            .iter()
            .zip(&before.pi.state.slots)
            .skip(seq.0 as usize)
    };
    let gone = later().filter(|(_, slot)| slot.part != Part::History);
    let gone = gone.map(|(place, _)| *place).collect();
    let kept = later().map(|(place, _)| *place).collect();
    let mut rows = without(rows, &gone, &kept);

    // Another branch's entry may now be the last row, so the leaf is named anew.
    let leaf = branch.iter().rev().find(|place| !gone.contains(place));
    let leaf = leaf.map(|leaf| leaf - gone.range(..leaf).count());
    let up_to_leaf: Vec<&[u8]> = rows
        .iter()
        .take(leaf.unwrap_or(0) + 1)
        .map(|row| &**row)
        .collect();
    let mut after = Replayed::of(&up_to_leaf, &PiAgent.branch(&up_to_leaf)?.rows)?;
    let is_last = up_to_leaf.len() == rows.len();
    rows.extend(after.settle(is_last)?.into_iter().map(Cow::Owned));

    let was_seen: BTreeSet<&str> = before.seen().collect();
    let is_turn = |node: &&crate::session::Node| node.kind == Kind::User && node.seq > seq;
    let undone = Undone {
        rows,
        kind,
        seq,
        later_changes: undone.len() - 1,
        restored: after.seen().filter(|id| !was_seen.contains(id)).count(),
        images: 0,
        later_turns: before.session.surface.all().filter(is_turn).count(),
        remaining: earlier.iter().filter(|it| it.is_own()).count(),
        message: String::new(),
    };
    Ok(undone.described())
}

impl Change {
    fn is_own(&self) -> bool {
        self.kind != UndoneKind::Summary
    }
}

/// The rows but those that are `gone`. The replies that are `later` lose the server's counts, which are of
/// the smaller request and would make the restored one seem to fit.
fn without<'a>(
    rows: &[&'a [u8]],
    gone: &BTreeSet<usize>,
    later: &BTreeSet<usize>,
) -> Vec<Cow<'a, [u8]>> {
    let mut heirs: BTreeMap<String, Option<String>> = BTreeMap::new();
    let mut left = Vec::new();
    for (place, &row) in rows.iter().enumerate() {
        let is_touched = gone.first().is_some_and(|first| place >= *first);
        let parsed = is_touched.then(|| serde_json::from_str::<Object>(&json::text(row)));
        let Some(Ok(mut entry)) = parsed else {
            left.push(row.into());
            continue;
        };
        let parent: Option<String> = entry.get("parentId");
        let heir = parent.as_ref().and_then(|id| heirs.get(id)).cloned();
        if gone.contains(&place) {
            heirs.extend(entry.get("id").map(|id| (id, heir.unwrap_or(parent))));
            continue;
        }
        let is_moved = heir.and_then(|heir| entry.put("parentId", heir)).is_some();
        let is_uncounted = later.contains(&place) && forget_usage(&mut entry).is_some();
        let edited = (is_moved || is_uncounted).then(|| serde_json::to_vec(&entry).ok());
        left.push(edited.flatten().map_or(row.into(), Cow::Owned));
    }
    left
}

/// What the reply cost stays.
fn forget_usage(entry: &mut Object) -> Option<()> {
    let mut message: Object = entry.get("message")?;
    let mut usage: Object = message.get("usage")?;
    for count in ["input", "output", "cacheRead", "cacheWrite", "totalTokens"] {
        usage.put(count, 0)?;
    }
    message.put("usage", usage)?;
    entry.put("message", message)
}

impl Replayed {
    fn of(rows: &[&[u8]], branch: &[usize]) -> Result<Self, Error> {
        let about = PiAgent.open(rows)?.about;
        let mut replayed = Self {
            pi: Pi::default(),
            session: Session::new(about.id, about.cwd, Meter::default()),
            log: Vec::new(),
        };
        for row in branch.iter().filter_map(|place| rows.get(*place)) {
            replayed.take(row)?;
        }
        Ok(replayed)
    }

    fn take(&mut self, row: &[u8]) -> Result<(), Error> {
        for event in self.pi.take_row(row, &self.session)? {
            self.session.apply(&event)?;
        }
        self.log.push(row.into());
        Ok(())
    }

    /// Oldest first.
    fn changes(&self) -> Vec<Change> {
        let (mut changes, mut previous) = (Vec::<Change>::new(), Part::History);
        for (seq, slot) in (0..).map(Seq).zip(&self.pi.state.slots) {
            let kind = match self.session.surface.node(seq).map(|node| node.kind) {
                _ if slot.part == Part::Summary => UndoneKind::Summary,
                _ if slot.is_fold => UndoneKind::Fold,
                Some(Kind::Report) => UndoneKind::Rewind,
                _ => UndoneKind::Cut,
            };
            match (previous, slot.part, changes.last_mut()) {
                (Part::Change, Part::Change, Some(change)) => change.kind = change.kind.min(kind),
                (_, Part::Change | Part::Summary, _) => changes.push(Change { seq, kind }),
                _ => {}
            }
            previous = slot.part;
        }
        changes
    }

    /// The ids of the entries that the model sees as they were said.
    fn seen(&self) -> impl Iterator<Item = &str> {
        let said = self.session.surface.iter();
        let said = said.filter(|node| node.shadowed.is_empty());
        said.filter_map(|node| Some(self.pi.state.slot(node.seq)?.id.as_str()))
    }

    /// The rows that render the changes that stay, and make this branch the file's own if it `is_last` no more.
    fn settle(&mut self, is_last: bool) -> Result<Vec<Vec<u8>>, Error> {
        let unreadable = || Error::Corrupt("an entry cannot be read back".into());
        let history = History {
            session: &self.session,
            log: &self.log,
            reader: &self.pi,
        };
        let drafts = self.pi.drafts(Moment::Boundary, history);
        let mut drafts = drafts.ok_or_else(unreadable)?;
        if drafts.is_empty() && !is_last {
            drafts.extend(Record::new().draft());
        }
        let length = self.log.len();
        for draft in drafts {
            let row = self.pi.stored(&draft, &self.session);
            self.take(row.ok_or_else(unreadable)?.get().as_bytes())?;
        }
        Ok(self.log.split_off(length))
    }
}
