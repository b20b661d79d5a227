//! The rules that cost a second look at a row, and the faults of a log that loads: prices and pairing.

use std::collections::{BTreeMap, BTreeSet};

use super::ledger::Ledger;
use super::spans::priced;
use super::{Fault, Found, Rules, Waiting};
use crate::dialect::dsh::{self, Entry, Fact, Format, Lineage, Link, Run};
use crate::model::{Block, Body, Kind, Op, Seq};
use crate::session::{Id, Node, Session, Surface};

pub(crate) struct Audit<'a> {
    format: Format,
    ledger: Ledger,
    /// The calls of the newest reply that are not logged yet.
    calls: BTreeMap<String, (Waiting, String, String)>,
    /// The rows of the tool results, which a replacement must repeat.
    results: BTreeMap<Seq, &'a [u8]>,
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

impl<'a> Audit<'a> {
    pub fn new(format: Format, lineage: Lineage) -> Self {
        Self {
            format,
            ledger: Ledger::new(lineage),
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
        bytes: &'a [u8],
        event: &Entry,
        session: &Session,
        rules: &Rules,
    ) {
        self.judge_price(row, event, &session.surface);
        let link = Link::of(bytes, self.format);
        let faults = [
            self.judge_chunks(event, link.as_ref()),
            self.judge_call(row, event, link.as_ref()),
            self.judge_result(bytes, event),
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

    pub fn finish(mut self) -> Vec<Found> {
        self.found.extend(self.ledger.finish());
        self.found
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

    fn judge_result(&mut self, bytes: &'a [u8], event: &Entry) -> Option<Fault> {
        let Body::Node { message, op, .. } = &event.body else {
            return None;
        };
        (message.kind == Kind::Result).then(|| self.results.insert(event.seq, bytes))?;
        let Op::Replace { start, end } = *op else {
            return None;
        };
        let original = self.results.remove(&start).filter(|_| start == end)?;
        if dsh::differ_only_in_content([original, bytes], self.format) {
            return None;
        }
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

/// The nodes for which every request is refused: each call needs its result before the next reply.
/// Resuming answers the calls of a step that is still open.
pub(crate) fn orphans(session: &Session, rules: &Rules) -> Vec<(Seq, Fault)> {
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
