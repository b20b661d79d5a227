//! What was promised outlasts a compaction, whoever wrote it.
//!
//! A host's summary knows nothing of notes and kept messages, and its pruner nothing of what the model has seen.
//! Before the next step, the summary gets them back word for word, and such a result its whole text.

use serde_json::value::RawValue;

use super::{Command, Job, Machine};
use crate::model::{Change, Content, Kind, Message, Replaced, Seq, carried};
use crate::session::journal::Deed;
use crate::session::{History, Log, Node, Size};
use crate::text::numbers::counted;

/// Notes get at most one part in this many of what fits, so that they cannot undo the compaction.
const NOTE_PARTS: u64 = 8;
/// DSH's pruner leaves a result of up to so many characters alone, by default.
const UNPRUNED_CHARS: u64 = 8192;

impl Machine {
    /// A step is about to start: first what the host has taken is restored, then the step is measured.
    pub(super) fn before_step(&mut self, incoming: &[&RawValue], log: &dyn Log) -> Command {
        let can_write = self.forbidden().is_none() && self.dialect.unfinished().is_none();
        let changes = if can_write {
            self.restorations(log)
        } else {
            Vec::new()
        };
        let rows = (!changes.is_empty()).then(|| self.dialect.write(&changes, self.history(log)));
        let Some((transaction, _)) = rows.flatten() else {
            return self.preflight(incoming, log);
        };
        let incoming = incoming.iter().map(|raw| (*raw).to_owned()).collect();
        Command::Commit {
            ticket: self.wait(Job::Restore(incoming)),
            transaction,
        }
    }

    /// Whether or not the host took the rows, the step goes on.
    pub(super) fn restored(&mut self, incoming: &[Box<RawValue>], log: &dyn Log) -> Command {
        let incoming: Vec<&RawValue> = incoming.iter().map(AsRef::as_ref).collect();
        self.preflight(&incoming, log)
    }

    /// Whether the host's own summary would take a note out of view.
    pub(super) fn has_notes(&self) -> bool {
        let mut steps = self.session.journal.steps.iter();
        self.session.steering.notes().next().is_some()
            || steps.any(|step| matches!(step.deed, Deed::Note(_)))
    }

    /// Whether the host's pruner would cut what the model has just asked for.
    pub(super) fn has_long_unseen_result(&self) -> bool {
        self.session.surface.iter().any(|node| {
            node.kind == Kind::Result && self.is_unseen(node) && node.size.units > UNPRUNED_CHARS
        })
    }

    fn is_unseen(&self, node: &Node) -> bool {
        Some(node.origin.0) > self.session.last_reply
    }

    /// Each replacement is looked at once, so a step costs nothing here unless the host has compacted.
    fn restorations(&mut self, log: &dyn Log) -> Vec<Change> {
        let replacements = std::mem::take(&mut self.replacements);
        let (history, surface) = (self.history(log), &self.session.surface);
        let visible = replacements.iter().filter(|seq| surface.is_visible(**seq));
        let nodes: Vec<&Node> = visible.filter_map(|seq| surface.node(*seq)).collect();
        let last_summary = nodes.iter().rfind(|node| node.kind == Kind::Summary);
        let fit = self.goal(self.route()).fit;
        let mut size = self.session.size();
        let restore = |node: &&Node| match node.kind {
            Kind::Summary => {
                let has_notes = last_summary.is_some_and(|last| last.seq == node.seq);
                carry(
                    history,
                    node,
                    if has_notes {
                        fit.tokens / NOTE_PARTS
                    } else {
                        0
                    },
                )
            }
            _ => self.unprune(history, node, &mut size, fit),
        };
        nodes.iter().filter_map(restore).collect()
    }

    /// The whole text of a pruned result that is kept, or that the model has not seen and has room for.
    fn unprune(&self, history: History, node: &Node, size: &mut Size, fit: Size) -> Option<Change> {
        let original = self.session.surface.node(*node.shadowed.first()?)?;
        let with_it = *size + original.size - node.size;
        let is_wanted =
            self.session.steering.keeps(node) || self.is_unseen(node) && with_it.is_within(fit);
        (is_wanted && self.abilities().shortens_results).then_some(())?;
        self.dialect
            .is_pruned(&history.message(node)?)
            .then_some(())?;
        *size = with_it;
        let whole = history.message(original)?;
        Some(Change::Shorten {
            result: node.seq,
            content: Content {
                text: whole.words().into_owned(),
                images: whole.images().cloned().collect(),
            },
        })
    }
}

/// A summary, followed by the kept messages that it took, and by the notes that `note_room` holds.
fn carry(history: History, summary: &Node, note_room: u64) -> Option<Change> {
    let (mut items, mut images) = (notes(history, summary.seq, note_room), Vec::new());
    for (seq, message) in kept_behind(history, summary) {
        items.push((seq, message.kind.to_string(), message.text().into_owned()));
        images.extend(message.images().cloned());
    }
    (!items.is_empty()).then_some(())?;
    items.sort();
    Some(Change::Replace {
        span: vec![summary.seq],
        content: Content {
            text: carried::text(&history.message(summary)?.text(), &items),
            images,
        },
        why: Replaced::Excerpt,
    })
}

/// The kept messages behind a summary, each with the call or the results that belong to it.
fn kept_behind(history: History, summary: &Node) -> Vec<(Seq, Message)> {
    let session = history.session;
    let kept: Vec<Seq> = session.steering.held_by(summary).collect();
    if kept.is_empty() {
        return Vec::new();
    }
    let originals = history.originals(&[summary]);
    let turns = originals.chunk_by(|_, next| next.kind == Kind::Result);
    let is_kept = |node: &&Node| {
        let mut kept = kept.iter().filter_map(|seq| session.surface.node(*seq));
        kept.any(|kept| (kept.origin.0..=kept.origin.1).contains(&node.seq))
    };
    let nodes = turns.filter(|unit| unit.iter().any(is_kept)).flatten();
    // What was kept may be an excerpt, whose original would not fit.
    let as_kept = |node: &&Node| {
        let mut kept = kept.iter().filter_map(|seq| session.surface.node(*seq));
        let found = kept.find(|kept| (kept.origin.0..=kept.origin.1).contains(&node.seq));
        found.map_or(node.seq, |kept| kept.seq)
    };
    let mut seqs: Vec<Seq> = nodes.map(as_kept).collect();
    seqs.dedup();
    let read = |seq| {
        let node = session.surface.node(seq)?;
        Some((node.origin.0, history.message(node)?))
    };
    seqs.into_iter().filter_map(read).collect()
}

/// The notes from `before` a seq that the model no longer sees, as far as `room` holds them. The user's come first,
/// and then the agent's newest.
fn notes(history: History, before: Seq, mut room: u64) -> Vec<carried::Item> {
    let session = history.session;
    let users = history.user_notes().into_iter();
    let users = users.map(|(seq, text)| (seq, "the user's note".to_owned(), text));
    let agents = session.journal.steps.iter().rev().filter_map(|step| {
        let Deed::Note(text) = &step.deed else {
            return None;
        };
        let is_hidden = !session.surface.is_visible(step.called);
        is_hidden.then(|| (step.called, "your note".to_owned(), text.clone()))
    });
    let mut items: Vec<_> = users.chain(agents).filter(|it| it.0 < before).collect();
    let all = items.len();
    if room == 0 {
        return Vec::new();
    }
    items.retain(|(.., text)| {
        let left = room.checked_sub(session.meter.text(text).tokens);
        left.inspect(|left| room = *left).is_some()
    });
    if items.len() < all {
        let text = format!(
            "There was no room for {}. Recall finds every note.",
            counted((all - items.len()) as u64, "more note")
        );
        items.push((before, "ctxfold".into(), text));
    }
    items
}
