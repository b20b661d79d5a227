//! The rules that cost a second look at a row, and the faults of a log that loads: prices and pairing.

use std::collections::{BTreeMap, BTreeSet};

use super::fault::{Fault, Found, Waiting};
use super::inbox::Inbox;
use super::ledger::Ledger;
use super::load::Rules;
use super::spans::priced;
use crate::dialect::dsh::entry::Entry;
use crate::dialect::dsh::facts::{Fact, Run};
use crate::dialect::dsh::header::Format;
use crate::dialect::dsh::link::{Lineage, Link};
use crate::model::{Block, Body, Kind, Op, Seq};
use crate::session::{Id, Node, Session, Surface};

pub(crate) struct Audit {
    format: Format,
    ledger: Ledger,
    inbox: Inbox,
    /// The ids of the messages that were appended.
    ids: BTreeSet<Id>,
    /// The user-role messages that say nothing.
    empty: Vec<Seq>,
    /// The calls of the newest reply that are not logged yet.
    calls: BTreeMap<String, (Waiting, String, String)>,
    /// What a replacement must repeat of each tool result.
    results: BTreeMap<Seq, Id>,
    /// The chunks of the stream that no reply has cited yet, and whether it has finished.
    chunks: (Vec<Run>, bool),
    /// The previous event, if it was a price that named a span rightly.
    claim: Option<Claim>,
    found: Vec<Found>,
}

struct Claim {
    row: usize,
    seq: Seq,
    range: (Seq, Seq),
    tokens: Option<u64>,
}

impl Audit {
    pub fn new(format: Format, lineage: Lineage) -> Self {
        Self {
            format,
            ledger: Ledger::new(lineage),
            inbox: Inbox::default(),
            ids: BTreeSet::new(),
            empty: Vec::new(),
            calls: BTreeMap::new(),
            results: BTreeMap::new(),
            chunks: (Vec::new(), false),
            claim: None,
            found: Vec::new(),
        }
    }

    /// Judges an event that the session is about to take.
    pub fn judge(
        &mut self,
        row: usize,
        event: &Entry,
        link: Option<Link>,
        session: &Session,
        rules: &Rules,
    ) {
        self.judge_price(row, event, &session.surface);
        let faults = [
            self.judge_chunks(event, link.as_ref()),
            self.judge_call(row, event, link.as_ref()),
            self.judge_result(event, link.as_ref()),
            self.judge_message(row, event, link.as_ref()),
            judge_offload(event, &session.surface),
            link.and_then(|link| self.ledger.judge(row, event.seq, link, session, rules)),
        ];
        self.found.extend(
            faults
                .into_iter()
                .flatten()
                .map(|fault| Found::new(row, event.seq, fault)),
        );
    }

    /// The nodes of the final surface for which a server refuses every request.
    pub fn unsendable(&self, session: &Session, rules: &Rules) -> Vec<(Seq, Fault)> {
        let empty = self
            .empty
            .iter()
            .filter(|seq| session.surface.is_visible(**seq));
        let empty = empty.map(|seq| (*seq, Fault::EmptyMessage));
        empty.chain(orphans(session, rules)).collect()
    }

    pub fn finish(mut self) -> Vec<Found> {
        self.found.extend(self.ledger.finish());
        self.found.extend(self.inbox.finish());
        self.found
    }

    fn judge_message(&mut self, row: usize, event: &Entry, link: Option<&Link>) -> Option<Fault> {
        if let Some(Link::Inbox { splice, inserted }) = link {
            return self.inbox.splice(*splice, inserted);
        }
        let Body::Node { message, op, .. } = &event.body else {
            return None;
        };
        let is_user_role = !matches!(
            message.kind,
            Kind::System | Kind::Developer | Kind::Assistant | Kind::Result
        );
        let is_blank = |block: &Block| matches!(block, Block::Text(text) if text.trim().is_empty());
        if is_user_role && message.blocks.iter().all(is_blank) {
            self.empty.push(event.seq);
        }
        let id = Id::of(message.id.as_ref().filter(|_| *op == Op::Append)?);
        self.inbox.deliver(id, row, event.seq);
        (!self.ids.insert(id)).then_some(Fault::RepeatedMessageId)
    }

    /// The meter takes a price only for the replacement that follows it at once.
    fn judge_price(&mut self, row: usize, event: &Entry, surface: &Surface) {
        let claim = self.claim.take();
        if let Fact::Price(price) = &event.fact {
            self.claim = price.range.map(|range| Claim {
                row,
                seq: event.seq,
                range,
                tokens: price.tokens,
            });
        }
        let (
            Some(claim),
            Body::Node {
                message,
                op: Op::Replace { start, end },
                ..
            },
        ) = (claim, &event.body)
        else {
            return;
        };
        let span = surface.between(*start, *end).unwrap_or_default();
        let Some(due) = priced(&span, surface) else {
            return;
        };
        // Migration keeps a price as it was written.
        let results = span.iter().filter(|node| node.kind == Kind::Result).count() as u64;
        let prices = [
            due.price,
            due.price + results * self.format.former_wrapper_price(),
        ];
        let fault = if message.kind == Kind::System {
            Fault::PricesOtherSpan(None)
        } else if claim.range != (*start, *end) {
            Fault::PricesOtherSpan(Some(due))
        } else if claim.tokens.is_none_or(|tokens| !prices.contains(&tokens)) {
            Fault::WrongPrice {
                said: claim.tokens,
                due,
            }
        } else {
            return;
        };
        self.found.push(Found::new(claim.row, claim.seq, fault));
    }

    fn judge_call(&mut self, row: usize, event: &Entry, link: Option<&Link>) -> Option<Fault> {
        match (&event.body, &event.fact, link) {
            (Body::Node { message, .. }, ..) if message.kind == Kind::Assistant => {
                let calls = message
                    .blocks
                    .iter()
                    .filter(|block| matches!(block, Block::Call { .. }));
                for (nth, block) in calls.enumerate() {
                    if let Block::Call {
                        id,
                        name,
                        arguments,
                    } = block.clone()
                    {
                        self.calls.insert(
                            id,
                            (
                                Waiting {
                                    reply: row,
                                    nth,
                                    logged: false,
                                },
                                name,
                                arguments,
                            ),
                        );
                    }
                }
            }
            (_, Fact::Call { id, .. }, Some(Link::Call { name, arguments })) => {
                let (call, due_name, due_arguments) = self.calls.remove(id)?;
                return ((name, arguments) != (&due_name, &due_arguments))
                    .then_some(Fault::CallDiffers(call));
            }
            (Body::StepStart(_) | Body::StepEnd(_), ..) => self.calls.clear(),
            _ => {}
        }
        None
    }

    fn judge_result(&mut self, event: &Entry, link: Option<&Link>) -> Option<Fault> {
        let (Body::Node { op, .. }, Some(&Link::Result(print))) = (&event.body, link) else {
            return None;
        };
        self.results.insert(event.seq, print);
        let Op::Replace { start, end } = *op else {
            return None;
        };
        let original = self.results.remove(&start);
        let original = original.filter(|original| start == end && *original != print)?;
        // Once mended it repeats its original, so that is what a later replacement is held to.
        self.results.insert(event.seq, original);
        Some(Fault::ResultDiffers(start))
    }

    fn judge_chunks(&mut self, event: &Entry, link: Option<&Link>) -> Option<Fault> {
        let (runs, finished) = &mut self.chunks;
        match (link, &event.body) {
            (Some(Link::Chunk { finishes }), _) => {
                if std::mem::replace(finished, *finishes) {
                    runs.clear();
                }
                runs.push(Run(
                    event.seq,
                    Seq((event.seq.0 + event.count).saturating_sub(1)),
                ));
            }
            (Some(Link::Reply(cited)), _) => {
                let due = Run::merged(std::mem::take(runs));
                let is_right = match cited {
                    Some(cited) => {
                        cited.is_empty() || cited.is_sorted() && Run::merged(cited.clone()) == due
                    }
                    None => due.is_empty(),
                };
                return (!is_right).then_some(Fault::WrongChunks(due));
            }
            (Some(Link::Retry { .. } | Link::RetryStarted { .. }), _)
            | (_, Body::StepEnd(_) | Body::StepStart(_)) => {
                runs.clear();
            }
            _ => {}
        }
        None
    }
}

fn judge_offload(event: &Entry, surface: &Surface) -> Option<Fault> {
    let Body::Offload(targets) = &event.body else {
        return None;
    };
    let mut seen = BTreeSet::new();
    let valid = |(seq, indexes): &(Seq, Vec<usize>)| {
        let node = surface
            .node(*seq)
            .filter(|_| surface.is_visible(*seq) && seen.insert(*seq))?;
        let takes_images = !matches!(node.kind, Kind::System | Kind::Developer | Kind::Assistant);
        let is_sent = |index: &usize| {
            takes_images && node.images.get(*index).is_some_and(|size| size.tokens > 0)
        };
        let sent: BTreeSet<_> = indexes.iter().copied().filter(is_sent).collect();
        (!sent.is_empty()).then(|| (*seq, Vec::from_iter(sent)))
    };
    let due: Vec<_> = targets.iter().filter_map(valid).collect();
    (due.is_empty() || due != *targets).then_some(Fault::WrongOffload(due))
}

/// Each call needs its result before the next reply.
/// Resuming answers the calls of a step that is still open.
fn orphans(session: &Session, rules: &Rules) -> Vec<(Seq, Fault)> {
    let nodes: Vec<&Node> = session.surface.iter().filter(|node| node.is_sent).collect();
    let mut orphans = Vec::new();
    for exchange in nodes.chunk_by(|_, next| next.kind != Kind::Assistant) {
        let reply = exchange.first().filter(|node| node.kind == Kind::Assistant);
        let mut waiting: BTreeSet<Id> = reply
            .iter()
            .flat_map(|reply| reply.calls.iter().copied())
            .collect();
        let mut answers = Vec::new();
        for result in exchange.iter().filter(|node| node.kind == Kind::Result) {
            if result
                .calls
                .first()
                .is_some_and(|call| waiting.remove(call))
            {
                answers.push(result.seq);
            } else {
                orphans.push((result.seq, Fault::OrphanResult));
            }
        }
        let is_owed = |reply: &&&Node| {
            Some(reply.seq) == session.running
                && waiting.iter().all(|call| rules.calls.awaits(*call))
        };
        if let Some(reply) = reply.filter(|reply| !waiting.is_empty() && !is_owed(reply)) {
            orphans.push((reply.seq, Fault::OrphanCall(answers)));
        }
    }
    orphans
}
