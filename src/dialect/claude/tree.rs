//! Which rows of a file are the session, and in what order. The rules are those by which the host resumes.

use std::collections::{BTreeMap, BTreeSet};

use super::row::{Compacted, Row};
use crate::dialect::json;
use crate::model::Error;
use crate::session::Id;

/// What is known of a row with a uuid.
pub(super) struct Link {
    pub uuid: Id,
    /// For a boundary, the row that was the newest before it.
    parent: Option<Id>,
    /// The row that it is a copy of.
    original: Option<Id>,
    pub role: Role,
    is_sidechain: bool,
}

pub(super) enum Role {
    /// A part of the reply with this id.
    Reply(Option<Id>),
    Result,
    /// Any other message of the user's role.
    Prompt,
    Boundary(Box<Compacted>),
    Other,
}

/// A `last-prompt` row. Without a leaf, the user has gone back to before the first message.
struct Pointer {
    place: usize,
    leaf: Option<Id>,
    is_explicit: bool,
}

/// Rows are known by their places in the file.
#[derive(Default)]
pub(super) struct Tree {
    pub links: BTreeMap<usize, Link>,
    /// Of a row that was written twice, the later one counts.
    places: BTreeMap<Id, usize>,
    boundaries: BTreeSet<usize>,
    pointer: Option<Pointer>,
    /// The uuid of the newest link.
    previous: Option<String>,
    /// ctxfold's records of directives, each with the row that it follows.
    records: Vec<(usize, Option<Id>)>,
    pub skipped: usize,
}

/// The rows of a session.
#[derive(Default)]
pub(super) struct Line {
    /// In the order of the file, but that the rows of a reply stand together.
    pub rows: Vec<usize>,
    /// The rows of a reply but its last.
    pub unfinished: BTreeSet<usize>,
    pub leaf: Option<usize>,
}

impl Tree {
    /// `look` sees each readable row, so that nobody need parse the file again.
    pub fn read(rows: &[&[u8]], mut look: impl FnMut(usize, &Row)) -> Result<Self, Error> {
        let mut tree = Self::default();
        for (place, row) in rows.iter().enumerate() {
            json::check_limits(row)?;
            match Row::parse(&json::text(row)) {
                Ok(row) => {
                    look(place, &row);
                    tree.add(place, row);
                }
                Err(_) => tree.skipped += 1,
            }
        }
        Ok(tree)
    }

    fn add(&mut self, place: usize, mut row: Row) {
        let Some(uuid) = row.uuid.id() else {
            let (leaf, is_explicit) = (row.leaf_uuid.id(), row.explicit.is_set());
            if row.mark().is_some() {
                self.records.push((place, leaf));
            } else if row.kind.is("last-prompt") && (leaf.is_some() || is_explicit) {
                self.pointer = Some(Pointer {
                    place,
                    leaf,
                    is_explicit,
                });
            }
            return;
        };
        let role = match row.kind.get() {
            Some("assistant") => Role::Reply(row.head().id.id()),
            Some("user") if row.is_result() => Role::Result,
            Some("user") => Role::Prompt,
            _ if row.is_boundary() => {
                self.boundaries.insert(place);
                self.pointer = None;
                Role::Boundary(row.compact_metadata.0.take().unwrap_or_default().into())
            }
            Some("attachment" | "system") => Role::Other,
            // It is no part of the conversation, unless it says so by a parent.
            _ if row.parent_uuid.get().is_none() => return,
            _ => Role::Other,
        };
        if let Some(earlier) = self.places.insert(uuid, place) {
            self.links.remove(&earlier);
        }
        let parent = row.parent(self.previous.as_deref()).map(Id::of);
        self.previous = row.uuid.get().map(String::from);
        let link = Link {
            uuid,
            parent,
            original: row.copy_of.id(),
            role,
            is_sidechain: row.is_sidechain.is_set(),
        };
        self.links.insert(place, link);
    }

    /// Older versions wrote subagents' rows into the session's own file.
    fn newest(&self) -> Option<usize> {
        let own = self.links.iter().rfind(|(_, link)| !link.is_sidechain);
        own.or(self.links.last_key_value()).map(|(place, _)| *place)
    }

    pub fn is_a_subagents(&self) -> bool {
        !self.links.is_empty() && self.links.values().all(|link| link.is_sidechain)
    }

    /// The newest row is the leaf, unless the host's pointer names another branch, or was set back on purpose.
    pub fn line(&self) -> Line {
        let newest = self.newest();
        let mut leaf = newest;
        let mut rows = self.up_from(leaf, newest.unwrap_or(0));
        if let Some(pointer) = &self.pointer {
            let named = pointer.leaf.map(|uuid| self.places.get(&uuid).copied());
            let is_set_back = pointer.is_explicit && newest < Some(pointer.place);
            let holds = match named {
                Some(Some(place)) => is_set_back || !rows.contains(&place),
                Some(None) => false,
                None => is_set_back,
            };
            if holds {
                leaf = named.flatten();
                rows = self.up_from(leaf, pointer.place);
            }
        }
        let is_on_it = |after: &Id| self.places.get(after).is_some_and(|it| rows.contains(it));
        let records = self.records.iter();
        let records = records.filter(|(_, after)| after.as_ref().is_some_and(is_on_it));
        let records: Vec<usize> = records.map(|(place, _)| *place).collect();
        rows.extend(records);
        Line {
            leaf,
            ..self.in_order(&rows)
        }
    }

    /// The rows that lead to `leaf`, which the row at `from` names.
    fn up_from(&self, leaf: Option<usize>, mut from: usize) -> BTreeSet<usize> {
        let (mut walked, mut kept, mut taken_back) = (BTreeSet::new(), Vec::new(), Vec::new());
        let mut next = leaf;
        while let Some(mut place) = next {
            // A row that a compaction has kept stands behind that compaction.
            let crossed = self.boundaries.range(..from).next_back();
            if let Some(&boundary) = crossed.filter(|boundary| place < **boundary)
                && let Some((anchor, preserved)) = self.preserved(boundary)
                && !walked.contains(&anchor)
            {
                let later = preserved.iter().skip_while(|it| **it != place).skip(1);
                taken_back.extend(later.filter(|it| **it < boundary).copied());
                place = anchor;
            }
            // Each row is passed once, so parents that form a circle end the walk.
            let Some(link) = self.links.get(&place).filter(|_| walked.insert(place)) else {
                break;
            };
            kept.extend(self.preserved(place).into_iter().flat_map(|(_, rows)| rows));
            (from, next) = (place, self.parent(place, link));
        }
        walked.extend(kept);
        for place in taken_back {
            walked.remove(&place);
        }
        let mut rows = self.with_parallel_calls(walked);
        for &boundary in self.boundaries.iter().rev() {
            if let Some(first) = self.gone_back_to(boundary, &rows) {
                rows.retain(|place| !(first..boundary).contains(place));
            }
        }
        rows
    }

    /// The original of the prompt that the user has gone back to, if that was among a boundary's copies. What had
    /// followed it is then taken back before the boundary too.
    fn gone_back_to(&self, boundary: usize, rows: &BTreeSet<usize>) -> Option<usize> {
        rows.get(&boundary)?;
        let after = self.links.range(boundary + 1..);
        let after = after.take_while(|(_, link)| !matches!(link.role, Role::Boundary(_)));
        let copies = Vec::from_iter(after.filter(|(_, link)| link.original.is_some()));
        let left = copies.iter().rev();
        let (_, first) = left.take_while(|(it, _)| !rows.contains(it)).last()?;
        let original = first
            .original
            .filter(|_| matches!(first.role, Role::Prompt))?;
        self.places.get(&original).copied()
    }

    /// Where a parent was never written, the row before stands in for it.
    fn parent(&self, place: usize, link: &Link) -> Option<usize> {
        let named = self.places.get(&link.parent?).copied();
        // A boundary may name a row that it keeps, and that was written only after it.
        let is_boundary = matches!(link.role, Role::Boundary(_));
        let named = named.filter(|parent| *parent < place || !is_boundary);
        named.or_else(|| {
            let mut earlier = self.links.range(..place);
            let before = earlier.rfind(|(_, it)| it.is_sidechain == link.is_sidechain);
            before.map(|(place, _)| *place)
        })
    }

    /// The earlier rows that a boundary keeps, after the row behind which they stand.
    pub fn preserved(&self, boundary: usize) -> Option<(usize, Vec<usize>)> {
        let Role::Boundary(compacted) = &self.links.get(&boundary)?.role else {
            return None;
        };
        let place = |uuid: Option<Id>| self.places.get(&uuid?).copied();
        if let Some(listed) = &compacted.preserved_messages {
            let rows = listed.uuids.iter().filter_map(|uuid| place(uuid.id()));
            return Some((place(listed.anchor_uuid.id())?, rows.collect()));
        }
        let segment = compacted.preserved_segment.as_ref()?;
        let (head, tail) = (
            place(segment.head_uuid.id())?,
            place(segment.tail_uuid.id())?,
        );
        let earlier = |row: &usize| place(self.links.get(row)?.parent).filter(|it| it < row);
        let rows = std::iter::successors(Some(tail), earlier).take_while(|row| *row >= head);
        let rows = self.with_parallel_calls(rows.collect());
        Some((place(segment.anchor_uuid.id())?, rows.into_iter().collect()))
    }

    /// Each result is the child of its own call, so a walk passes only one of a reply's results, and not all its calls.
    fn with_parallel_calls(&self, mut rows: BTreeSet<usize>) -> BTreeSet<usize> {
        let (Some(&first), Some(&last)) = (rows.first(), rows.last()) else {
            return rows;
        };
        let is_result = |link: &&Link| matches!(link.role, Role::Result);
        let results = rows.iter().filter_map(|row| self.links.get(row));
        let mut answered: BTreeSet<Id> = results
            .filter(is_result)
            .filter_map(|link| link.parent)
            .collect();
        // The reply that each of the rows is a part or a result of.
        let mut replies = BTreeMap::new();
        for (&place, link) in self.links.range(first..) {
            let parents = link.parent.and_then(|it| replies.get(&it).copied());
            let (reply, belongs) = match (&link.role, link.parent) {
                (Role::Reply(id), _) => (*id, id.is_some() && *id == parents),
                (Role::Result, Some(call)) => (parents, parents.is_some() && answered.insert(call)),
                (Role::Prompt, _) if place > last => break,
                _ => continue,
            };
            if belongs {
                rows.insert(place);
            }
            if let Some(reply) = reply.filter(|_| rows.contains(&place)) {
                replies.insert(link.uuid, reply);
            }
        }
        rows
    }

    /// A call may be answered while its reply still comes in. The host sends the reply whole, before all results.
    fn in_order(&self, rows: &BTreeSet<usize>) -> Line {
        let (mut keyed, mut unfinished) = (Vec::with_capacity(rows.len()), BTreeSet::new());
        // The newest reply's id, and its first and last row.
        let mut open: Option<(Id, usize, usize)> = None;
        for &place in rows {
            let mut key = place;
            match (self.links.get(&place).map(|link| &link.role), &mut open) {
                (Some(Role::Reply(Some(id))), Some((known, first, last))) if id == known => {
                    unfinished.insert(std::mem::replace(last, place));
                    key = *first;
                }
                (Some(Role::Reply(id)), _) => open = id.map(|id| (id, place, place)),
                (Some(Role::Prompt | Role::Boundary(_)), _) => open = None,
                _ => {}
            }
            keyed.push((key, place));
        }
        keyed.sort_unstable();
        Line {
            rows: keyed.into_iter().map(|(_, place)| place).collect(),
            unfinished,
            leaf: None,
        }
    }
}
