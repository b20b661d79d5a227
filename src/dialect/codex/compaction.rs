//! What a `compacted` row does to the surface: one of ctxfold's, or one of Codex's own.

use std::collections::BTreeSet;

use super::context;
use super::item::{self, Source};
use super::record::{Record, Replace};
use super::row::{Compacted, Row};
use super::state::{Change, Form, State, Taken};
use crate::dialect::undo::UndoneKind;
use crate::model::{Block, Body, Error, Kind, Message, Op, Seq, own_kind};
use crate::session::Session;

type Items = Vec<(Source, Message)>;

/// A node to come.
struct Step {
    items: Items,
    form: Form,
    /// ctxfold's own message id.
    id: Option<String>,
    op: Op,
}

impl State {
    pub(super) fn compacted(
        &mut self,
        bytes: &[u8],
        row: &Row,
        record: Option<&Record>,
        session: &Session,
        taken: &mut Taken,
    ) -> Result<(), Error> {
        let compacted: Compacted = row.payload().ok_or_else(|| {
            Error::Unsupported("it holds a compaction in a form that ctxfold does not read; run /compact in a current Codex".into())
        })?;
        let metadata = compacted.replacement_history_metadata.unwrap_or_default();
        let mut items = Vec::new();
        for (nth, &json) in compacted.replacement_history.iter().enumerate() {
            let source = Source::new((taken.next, bytes), json, metadata.get(nth).copied(), false);
            items.push((source, item::read(json.get(), &self.model)?));
        }

        let before = taken.next;
        self.settle(taken);
        let (nth, seq) = (self.compactions, taken.next);
        self.compactions += 1;
        if record.is_some_and(|record| record.undo.is_some()) {
            self.undos.pop_front();
            self.is_passing_over = self.undos.iter().any(|first| *first <= nth);
            self.is_stale = true;
        } else {
            // What has just been settled is not on the surface yet.
            let settled = self.nodes.range(before..).map(|(seq, _)| *seq);
            let visible: Vec<Seq> = session
                .surface
                .iter()
                .map(|it| it.seq)
                .chain(settled)
                .collect();
            let is_undone = !visible.is_empty() && self.undos.iter().any(|first| *first <= nth);
            let own = record
                .filter(|it| it.seq == seq && (is_undone || are_spans(&it.changes, &visible)));
            let (kind, steps) = match own.and_then(|own| self.own_steps(&own.changes, &items)) {
                Some(steps) => (kind_of(&steps), steps),
                None => (UndoneKind::Summary, self.host_steps(items, &visible)),
            };
            self.changes
                .extend((!is_undone && !visible.is_empty()).then_some(Change { nth, seq, kind }));
            self.is_stale |= is_undone;
            self.is_passing_over |= is_undone;
            for step in steps {
                self.take_step(step, is_undone, taken);
            }
        }
        self.refresh(taken);
        taken.push(Body::Other);
        Ok(())
    }

    /// A step that is taken back later only takes its seq.
    fn take_step(&mut self, step: Step, is_undone: bool, taken: &mut Taken) {
        let seq = taken.next;
        let items = step.items.into_iter();
        let items = items
            .map(|(source, message)| (source.in_row(seq), message))
            .collect();
        match step.id {
            _ if is_undone => taken.push(Body::Other),
            Some(id) => self.say_as(id, items, step.form, step.op, taken),
            None => self.say(items, step.form, step.op, taken),
        }
    }

    fn own_steps(&self, changes: &[Replace], items: &Items) -> Option<Vec<Step>> {
        let step = |&Replace {
                        start,
                        end,
                        item,
                        ref id,
                    }: &Replace| {
            let original = || Some(self.nodes.get(&start)?.id.clone());
            Some(Step {
                items: vec![items.get(item)?.clone()],
                form: Form::Own,
                id: id.clone().or_else(original),
                op: Op::Replace { start, end },
            })
        };
        changes.iter().map(step).collect()
    }

    /// Codex keeps some of the user's messages, and its summary. Together they stand for all that was `visible`.
    ///
    /// A subagent's file starts with such a row, which then simply holds the history that it inherits.
    fn host_steps(&mut self, mut items: Items, visible: &[Seq]) -> Vec<Step> {
        items.retain(|(_, message)| {
            let is_context = message.kind == Kind::System || context::is_surely(message);
            is_context.then(|| self.add_context(message));
            !is_context
        });
        let step = |items, form, op| Step {
            items,
            form,
            id: None,
            op,
        };
        let mut steps = Vec::new();
        if let Some((&start, &end)) = visible.first().zip(visible.last()) {
            let is_kept = |(_, it): &&(Source, Message)| {
                matches!(it.kind, Kind::User | Kind::Notice | Kind::Summary)
            };
            let kept = items.drain(..items.iter().take_while(is_kept).count());
            steps.push(step(
                kept.collect(),
                Form::Compacted,
                Op::Replace { start, end },
            ));
        }
        let replies = items.chunk_by(|(_, a), (_, b)| [a.kind, b.kind] == [Kind::Assistant; 2]);
        steps.extend(replies.map(|items| step(items.to_vec(), Form::Plain, Op::Append)));
        steps
    }
}

/// Whether each is a span of what is `visible`, and no two overlap.
fn are_spans(changes: &[Replace], visible: &[Seq]) -> bool {
    let place = |seq| visible.iter().position(|it| *it == seq);
    let mut taken = BTreeSet::new();
    changes.iter().all(|change| {
        let ends = place(change.start).zip(place(change.end));
        ends.is_some_and(|(start, end)| start <= end && (start..=end).all(|it| taken.insert(it)))
    })
}

fn kind_of(steps: &[Step]) -> UndoneKind {
    let kinds = steps
        .iter()
        .map(|step| match step.id.as_deref().and_then(own_kind) {
            Some(Kind::Report) => UndoneKind::Rewind,
            Some(Kind::Digest) => UndoneKind::Fold,
            _ => UndoneKind::Cut,
        });
    kinds.min().unwrap_or(UndoneKind::Cut)
}

/// What Codex's compaction left, as one message. Only the newest summary is its own words: a digest quotes the rest
/// from the originals.
pub(super) fn message(messages: Vec<Message>) -> Message {
    let summary = messages.iter().rposition(|it| it.kind == Kind::Summary);
    let mut whole = Message::new(summary.map_or(Kind::Notice, |_| Kind::Summary), Vec::new());
    for (nth, message) in messages.into_iter().enumerate() {
        whole
            .blocks
            .extend(message.blocks.into_iter().map(|block| match block {
                Block::Text(json) if Some(nth) != summary => Block::Other { json },
                block => block,
            }));
    }
    whole
}
