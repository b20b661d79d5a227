//! A log that is being mended.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use crate::dialect::dsh::edit::{Edit, Insert, Numbering};
use crate::dialect::dsh::header::Format;
use crate::dialect::dsh::tree::Json;
use crate::model::Seq;

pub(super) struct Draft<'a> {
    pub format: Format,
    /// The header is line 0.
    pub lines: Vec<Line<'a>>,
    /// What waits for [`settle`](Self::settle), by line: new rows before it, a new place, or removal.
    inserts: BTreeMap<usize, Vec<Line<'a>>>,
    moves: BTreeMap<usize, usize>,
    removals: BTreeSet<usize>,
}

pub(super) struct Line<'a> {
    pub bytes: Cow<'a, [u8]>,
    /// Its row in the original log, and for a new line that of the event which it was made for.
    pub row: usize,
    pub is_new: bool,
    /// Its seq, once it has one, and how many seqs it takes.
    pub seq: Option<Seq>,
    pub count: u64,
    pub time: u64,
    /// Its shape has passed since it last changed.
    pub examined: bool,
}

impl<'a> Line<'a> {
    pub fn new(bytes: impl Into<Cow<'a, [u8]>>, row: usize) -> Self {
        Self {
            bytes: bytes.into(),
            row,
            is_new: false,
            seq: None,
            count: 1,
            time: 0,
            examined: false,
        }
    }

    /// The seq that follows it.
    pub fn next_seq(&self) -> Option<Seq> {
        self.seq.map(|seq| Seq(seq.0.saturating_add(self.count)))
    }

    pub fn rewrite(&mut self, bytes: Vec<u8>) {
        (self.bytes, self.examined) = (bytes.into(), false);
    }
}

impl<'a> Draft<'a> {
    pub fn new(rows: &[&'a [u8]], format: Format) -> Self {
        let lines = rows
            .iter()
            .enumerate()
            .map(|(row, bytes)| Line::new(*bytes, row))
            .collect();
        Self {
            format,
            lines,
            inserts: BTreeMap::new(),
            moves: BTreeMap::new(),
            removals: BTreeSet::new(),
        }
    }

    pub fn into_rows(self) -> Vec<Cow<'a, [u8]>> {
        self.lines.into_iter().map(|line| line.bytes).collect()
    }

    pub fn bytes(&self, line: usize) -> Option<&[u8]> {
        self.lines.get(line).map(|line| &*line.bytes)
    }

    /// The line of an event, while the seqs are in order.
    pub fn find(&self, seq: Seq) -> Option<usize> {
        self.lines
            .binary_search_by_key(&Some(seq), |line| line.seq)
            .ok()
    }

    pub fn edit(&mut self, line: usize, edit: &Edit) -> Option<()> {
        let line = self.lines.get_mut(line)?;
        edit.apply(&line.bytes, self.format)
            .map(|bytes| line.rewrite(bytes))
    }

    /// Changes a line's data, unless `change` gives `None`.
    pub fn change(
        &mut self,
        line: usize,
        change: impl FnOnce(&mut Json, Format) -> Option<()>,
    ) -> Option<()> {
        let line = self.lines.get_mut(line)?;
        let mut event = Json::parse(&line.bytes).ok()?;
        change(event.get_mut("data")?, self.format)?;
        line.rewrite(event.bytes());
        Some(())
    }

    pub fn insert_before(&mut self, line: usize, insert: &Insert) -> Option<()> {
        let Line { row, time, .. } = *self.lines.get(line)?;
        let new = Line {
            is_new: true,
            ..Line::new(insert.row(self.format, time)?, row)
        };
        self.inserts.entry(line).or_default().push(new);
        Some(())
    }

    pub fn append(&mut self, bytes: Vec<u8>, seq: Seq, row: usize) {
        self.lines.push(Line {
            is_new: true,
            seq: Some(seq),
            ..Line::new(bytes, row)
        });
    }

    /// Moves a line down. Of several places, it goes to the last.
    pub fn move_after(&mut self, line: usize, after: usize) {
        let place = self.moves.entry(line).or_insert(after);
        *place = after.max(*place);
    }

    pub fn remove(&mut self, line: usize) {
        self.removals.insert(line);
    }

    /// Keeps the host from acting on an event: by marking it where the format allows, else by removing it.
    pub fn retire(&mut self, line: usize) -> Option<()> {
        if self.format.can_retire() {
            return self.edit(line, &Edit::Retire);
        }
        self.remove(line);
        Some(())
    }

    /// Carries out the inserts, moves and removals, and makes the seqs consecutive again.
    pub fn settle(&mut self) {
        let mut moving: BTreeMap<usize, Vec<Line>> = BTreeMap::new();
        for (index, line) in std::mem::take(&mut self.lines).into_iter().enumerate() {
            self.lines
                .extend(self.inserts.remove(&index).unwrap_or_default());
            match (self.removals.remove(&index), self.moves.remove(&index)) {
                (true, _) => {}
                (false, Some(after)) => moving.entry(after).or_default().push(line),
                (false, None) => self.lines.push(line),
            }
            self.lines.extend(moving.remove(&index).unwrap_or_default());
        }
        let Some((header, events)) = self.lines.split_first_mut() else {
            return;
        };
        let mut numbering = Numbering::new(self.format);
        for line in events {
            let (seq, bytes) = numbering.number(&line.bytes, line.seq, line.count);
            line.seq = Some(seq);
            bytes.into_iter().for_each(|bytes| line.rewrite(bytes));
        }
        numbering
            .header(&header.bytes)
            .into_iter()
            .for_each(|bytes| header.rewrite(bytes));
    }
}
