//! The least change that cures each fault.

use std::collections::BTreeMap;

use super::calls;
use super::draft::Draft;
use super::inspect::Inspection;
use crate::dialect::dsh::edit::{Calls, Edit, Insert};
use crate::dialect::dsh::entry::Entry;
use crate::dialect::dsh::price::Priced;
use crate::dialect::dsh::rules::{Fault, Found, Level, Waiting};
use crate::model::{Body, Content, Kind, Replaced, Seq};

/// How the text begins with which a repair replaces a message.
pub(super) const RETOLD: &str = "[An earlier ";

pub(super) fn apply(draft: &mut Draft, inspection: &Inspection) {
    // Until the calls can be told apart, other remedies would take their results for strays.
    let is_shared = |found: &Found| matches!(found.fault, Fault::RepeatedCallId(_));
    if inspection.found.iter().any(is_shared) {
        return calls::identify(draft);
    }
    let mut remedies = Remedies {
        draft,
        inspection,
        replies: BTreeMap::new(),
        unsendable: Vec::new(),
    };
    for found in &inspection.found {
        // A remedy that fails leaves its fault for the next inspection to find.
        remedies.cure(found);
    }
    remedies.retell_unsendable();
}

struct Remedies<'d, 'a> {
    draft: &'d mut Draft<'a>,
    inspection: &'d Inspection,
    /// The calls of the replies that have been read, by line.
    replies: BTreeMap<usize, Calls>,
    unsendable: Vec<Seq>,
}

impl Remedies<'_, '_> {
    fn cure(
        &mut self,
        &Found {
            row: line,
            seq,
            ref fault,
            ..
        }: &Found,
    ) -> Option<()> {
        let draft = &mut *self.draft;
        match fault {
            &Fault::Misnumbered { level, said, due } => self.rename(line, level, said, due),
            Fault::Unopened(Level::Turn, at) => {
                draft.insert_before(line, &Insert::TurnStart(at.turn))?
            }
            Fault::Unopened(Level::Step, at) => {
                draft.insert_before(line, &Insert::StepStart(*at))?
            }
            &Fault::Unclosed { at, step, turn } => {
                let ends = [
                    step.then_some(Insert::StepEnd(at)),
                    turn.then_some(Insert::TurnEnd(at.turn)),
                ];
                ends.iter()
                    .flatten()
                    .try_for_each(|end| draft.insert_before(line, end))?;
            }
            Fault::WrongTurn(turn) => draft.edit(line, &Edit::Turn(Some(*turn)))?,
            Fault::WrongStep(at) => draft.edit(line, &Edit::Step(*at))?,
            // A new turn would renumber every later one. A longer turn moves one row.
            Fault::OutsideTurn { ended, until, .. } => draft.move_after(*ended, *until),

            Fault::StrayResult(_) | Fault::ReplacesNoResult => {
                draft.edit(line, &Edit::AsUserMessage)?
            }
            Fault::UnloggedCall(call) => {
                self.with_reply(call, |draft, calls| {
                    draft.insert_before(line, &Insert::Call(calls, call.nth))
                })?;
            }
            Fault::CallDiffers(call) => {
                self.with_reply(call, |draft, calls| {
                    draft.edit(line, &Edit::Call(calls, call.nth))
                })?;
            }
            Fault::Unanswered(calls) => {
                calls.iter().try_for_each(|call| self.answer(line, call))?
            }

            &Fault::BracketOpen {
                ref bracket,
                summarised,
            } => {
                draft.insert_before(
                    line,
                    &Insert::BracketEnd {
                        bracket,
                        summarised,
                    },
                )?;
            }
            Fault::BracketTurn(turn) => draft.edit(line, &Edit::Turn(*turn))?,
            Fault::OtherBracket(bracket) => draft.edit(line, &Edit::Bracket(bracket))?,
            Fault::StraySummary(bracket) => {
                draft.insert_before(line, &Insert::BracketStart(bracket))?
            }
            Fault::SecondSummary(bracket) => {
                draft.insert_before(
                    line,
                    &Insert::BracketEnd {
                        bracket,
                        summarised: true,
                    },
                )?;
                draft.insert_before(line, &Insert::BracketStart(bracket))?;
            }
            Fault::StrayCheckpoint => draft.edit(line, &Edit::Disown)?,
            Fault::NoSummary {
                bracket,
                prune: Some(prune),
            } => {
                let replacement = draft.bytes(prune + 1)?.to_vec();
                draft.edit(*prune, &Edit::Promote(bracket, &replacement))?;
            }
            Fault::NoSummary { prune: None, .. } => draft.edit(line, &Edit::Abandon)?,

            Fault::WrongSpan(Some(due))
            | Fault::PricesOtherSpan(Some(due))
            | Fault::WrongPrice { due, .. } => {
                draft.edit(line, &Edit::Price(due))?;
            }
            &Fault::LostEnd(start, end) => draft.edit(line, &Edit::Span(start, end))?,
            Fault::WrongSplice(due) => draft.edit(line, &Edit::Splice(*due))?,
            Fault::StillQueued { claim, .. } => {
                draft.insert_before(line, &Insert::Claim(*claim))?
            }
            Fault::RepeatedMessageId => draft.edit(line, &Edit::NewId(seq))?,
            Fault::Uncited(seqs) => draft.edit(line, &Edit::CiteAlso(seqs))?,
            Fault::ShadowsHead(Some((start, end))) => {
                draft.edit(line, &Edit::Span(*start, *end))?
            }
            Fault::BeforeHead => draft.move_after(line, self.inspection.dsh.rules.head_row()?),
            Fault::ResultDiffers(original) => {
                let original = draft.bytes(draft.find(*original)?)?.to_vec();
                draft.edit(line, &Edit::Repeat(&original))?;
            }
            Fault::WrongChunks(due) => draft.edit(line, &Edit::CiteChunks(due))?,
            Fault::WrongOffload(due) if !due.is_empty() => draft.edit(line, &Edit::Offload(due))?,

            Fault::StrayEnd(_)
            | Fault::StrayCall(_)
            | Fault::StrayBracketEnd
            | Fault::WrongSpan(None)
            | Fault::PricesOtherSpan(None)
            | Fault::WrongOffload(_)
            | Fault::Bookkeeping { .. } => draft.retire(line)?,

            Fault::OrphanResult | Fault::EmptyMessage => self.unsendable.push(seq),
            Fault::OrphanCall(answers) => self.unsendable.extend([seq].iter().chain(answers)),

            // Cured before the rules run, or not at all.
            Fault::Flaw(_)
            | Fault::RepeatedRow
            | Fault::OutOfSequence { .. }
            | Fault::Unreadable(_)
            | Fault::RepeatedCallId(_)
            | Fault::NoSuchSpan
            | Fault::ShadowsHead(None)
            | Fault::Reference { .. } => {}
        }
        Some(())
    }

    /// Renumbers a turn or a step in every event up to the start of the next.
    fn rename(&mut self, from: usize, level: Level, said: u64, due: u64) {
        let of_step = level == Level::Step;
        let starts = if of_step {
            &self.inspection.steps
        } else {
            &self.inspection.turns
        };
        let next = starts.get(starts.partition_point(|start| *start <= from));
        for line in from..next.copied().unwrap_or(self.draft.lines.len()) {
            self.draft.edit(line, &Edit::Rename { of_step, said, due });
        }
    }

    fn answer(&mut self, before: usize, call: &Waiting) -> Option<()> {
        self.with_reply(call, |draft, calls| {
            if !call.logged {
                draft.insert_before(before, &Insert::Call(calls, call.nth))?;
            }
            draft.insert_before(before, &Insert::LostResult(calls, call.nth))
        })
    }

    fn with_reply(
        &mut self,
        call: &Waiting,
        change: impl FnOnce(&mut Draft, &Calls) -> Option<()>,
    ) -> Option<()> {
        if !self.replies.contains_key(&call.reply) {
            self.replies
                .insert(call.reply, Calls::of(self.draft.bytes(call.reply)?)?);
        }
        change(self.draft, self.replies.get(&call.reply)?)
    }

    /// Appends, for each node that no server takes, a replacement that says the same as plain text. History stays as it is.
    fn retell_unsendable(&mut self) -> Option<()> {
        let session = &self.inspection.session;
        let (mut writer, mut row) = (self.inspection.dsh.writer(session), 0);
        for seq in &self.unsendable {
            let (node, line) = (
                session.surface.node(*seq)?,
                self.draft.lines.get(self.draft.find(*seq)?)?,
            );
            let Body::Node { message, .. } = Entry::parse(&line.bytes).ok()?.event.body else {
                return None;
            };
            let sent = message
                .images()
                .zip(&node.images)
                .filter(|(_, size)| size.tokens > 0);
            let parted = |whose| {
                format!(
                    "{RETOLD}{whose}, kept as text: a call was parted from its result]\n{}",
                    message.text()
                )
            };
            let content = Content {
                text: match message.kind {
                    Kind::Result => parted("tool result"),
                    Kind::Assistant => parted("reply of yours"),
                    _ => format!("{RETOLD}message stood here. It was empty.]"),
                },
                images: sent.map(|(image, _)| image.clone()).collect(),
            };
            writer.replace(
                &Priced {
                    seqs: vec![*seq],
                    price: node.price,
                },
                &content,
                &Replaced::Excerpt,
            )?;
            row = line.row;
        }
        let transaction = writer.finish();
        for (seq, event) in (transaction.first_seq().0..).zip(transaction.events()) {
            self.draft.append(event.get().into(), Seq(seq), row);
        }
        Some(())
    }
}
