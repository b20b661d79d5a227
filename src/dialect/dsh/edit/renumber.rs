//! Every place where a row names a seq.

use std::collections::BTreeMap;

use super::parts::stored;
use crate::dialect::dsh::facts::Run;
use crate::dialect::dsh::header::Format;
use crate::dialect::dsh::tree::Json;
use crate::dialect::dsh::vocabulary;
use crate::model::Seq;

/// Hands out consecutive seqs, and keeps each reference on the event that it meant.
pub(crate) struct Numbering {
    format: Format,
    next: Seq,
    /// From a row's old seq to its new one and the number of seqs that it takes.
    rows: BTreeMap<Seq, (Seq, u64)>,
    moved: bool,
}

impl Numbering {
    pub fn new(format: Format) -> Self {
        Self {
            format,
            next: Seq(0),
            rows: BTreeMap::new(),
            moved: false,
        }
    }

    /// Numbers the next row, which had the seq `old` unless it is new. Returns its seq, and its bytes if they change.
    pub fn number(&mut self, row: &[u8], old: Option<Seq>, count: u64) -> (Seq, Option<Vec<u8>>) {
        let seq = self.next;
        self.next.0 += count;
        self.rows.extend(old.map(|old| (old, (seq, count))));
        self.moved |= old != Some(seq);
        (seq, self.moved.then(|| self.rewrite(row, seq)).flatten())
    }

    /// The header, once every row is numbered, if the end of a fork's inherited part has moved.
    pub fn header(&self, row: &[u8]) -> Option<Vec<u8>> {
        let mut header = Json::parse(row).ok()?;
        let old = Seq(header.get("seedLength").count()?);
        let new = self.at_or_after(old).unwrap_or(self.next);
        header.set("seedLength", new);
        (new != old).then(|| header.bytes())
    }

    fn exact(&self, old: Seq) -> Option<Seq> {
        let (first, (new, count)) = self.rows.range(..=old).next_back()?;
        (old.0 - first.0 < *count).then(|| Seq(new.0 + (old.0 - first.0)))
    }

    fn at_or_after(&self, old: Seq) -> Option<Seq> {
        self.exact(old)
            .or_else(|| self.rows.range(old..).next().map(|(_, (new, _))| *new))
    }

    fn at_or_before(&self, old: Seq) -> Option<Seq> {
        let last = || {
            self.rows
                .range(..old)
                .next_back()
                .map(|(_, (new, count))| Seq((new.0 + count).saturating_sub(1)))
        };
        self.exact(old).or_else(last)
    }

    fn rewrite(&self, row: &[u8], seq: Seq) -> Option<Vec<u8>> {
        let mut event = Json::parse(row).ok()?;
        let before = event.bytes();
        event.set(if event.has("seq0") { "seq0" } else { "seq" }, seq);
        if let Some(runs) = event
            .get("sourceEventSeqs")
            .read::<Vec<Run>>()
            .filter(|runs| !runs.is_empty())
        {
            let moved = |run: &Run| Some(Run(self.at_or_after(run.0)?, self.at_or_before(run.1)?));
            let kept = runs
                .iter()
                .filter(|run| run.0 != run.1 || self.exact(run.0).is_some());
            match kept
                .filter_map(moved)
                .filter(|run| run.0 <= run.1)
                .collect::<Vec<_>>()
            {
                runs if runs.is_empty() => event.remove("sourceEventSeqs"),
                runs => event.put(
                    "sourceEventSeqs",
                    stored(&runs, event.get("sourceEventSeqs").raw()),
                ),
            }
        }
        if let Some(op) = event.get_mut("surfaceOp") {
            self.one(op, &self.format.span_keys(), seq);
        }
        let kind = event.get("type").text();
        if let Some(data) = event
            .get_mut("data")
            .filter(|_| vocabulary::formats(&kind).hold(self.format))
        {
            self.data(data, seq);
        }
        Some(event.bytes()).filter(|after| *after != before)
    }

    fn data(&self, data: &mut Json, seq: Seq) {
        // A command's end need not cite anything.
        let cited = data.get("sourceEventSeq").count();
        if cited.is_some_and(|old| self.exact(Seq(old)).is_none()) {
            data.remove("sourceEventSeq");
        }
        self.one(data, &["sourceEventSeq", "headerSeq"], seq);
        data.get_mut("shadowedRange")
            .into_iter()
            .for_each(|range| self.one(range, &["start", "end"], seq));
        data.items_mut("targets")
            .iter_mut()
            .for_each(|target| self.one(target, &["seq"], seq));
        for key in ["shadowedSeqs", "messageSeqs"] {
            if let Some(seqs) = data.get(key).read::<Vec<Seq>>() {
                data.set(
                    key,
                    seqs.into_iter()
                        .filter_map(|old| self.exact(old))
                        .collect::<Vec<_>>(),
                );
            }
        }
        // A marker that an earlier format wrote still counts in that format's seqs.
        if data.get("sessionFormatVersion").count().unwrap_or(0) == u64::from(self.format.version())
            && let Some(through) = data
                .get("throughSeq")
                .count()
                .and_then(|old| self.at_or_before(Seq(old)))
        {
            data.set("throughSeq", through);
        }
        // The id of a result that the host made up ends in its seq.
        let id = data.get("message").get("id").text();
        if (id.starts_with("forked-tool-result-") || id.starts_with("interrupted-tool-result-"))
            && let Some((stem, old)) = id.rsplit_once('-')
            && let Some(new) = old.parse().ok().and_then(|old| self.exact(Seq(old)))
            && let Some(message) = data.get_mut("message")
        {
            message.set("id", format!("{stem}-{new}"));
        }
    }

    /// A reference to an event that is gone points at the row itself, which no rule accepts.
    fn one(&self, object: &mut Json, keys: &[&str], own: Seq) {
        for key in keys {
            if let Some(old) = object.get(key).count() {
                object.set(key, self.exact(Seq(old)).unwrap_or(own));
            }
        }
    }
}
