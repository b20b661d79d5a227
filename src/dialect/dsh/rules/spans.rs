//! Spans: a price and a replacement name exactly what is on the surface, and leave its head alone.

use super::fault::Fault;
use super::record::Record;
use crate::dialect::dsh::entry::Entry;
use crate::dialect::dsh::facts::{Fact, Price, Replacement, Run};
use crate::dialect::dsh::header::Format;
use crate::dialect::dsh::price::Priced;
use crate::model::{Body, Kind, Seq};
use crate::session::{Node, Surface};

#[derive(Default)]
pub(super) struct Spans {
    pub head_row: Option<usize>,
    /// The messages that came before the head, while a later head would still make that a fault.
    early: Vec<(usize, Seq)>,
    /// The fault of the previous event, if that was a price for no span.
    mispriced: Option<usize>,
}

/// The head of a surface is its first node, if that is a system message.
fn is_head(node: &Node, surface: &Surface) -> bool {
    node.kind == Kind::System
        && surface
            .iter()
            .next()
            .is_some_and(|first| first.seq == node.seq)
}

/// What a span's price should say: the span without the head.
pub(super) fn priced(span: &[&Node], surface: &Surface) -> Option<Priced> {
    let nodes = span.iter().filter(|node| !is_head(node, surface));
    let seqs: Vec<_> = nodes.clone().map(|node| node.seq).collect();
    (!seqs.is_empty()).then(|| Priced {
        seqs,
        price: nodes.map(|node| node.price).sum(),
    })
}

impl Spans {
    /// `span` is what the event replaces.
    pub fn judge(
        &mut self,
        event: &Entry,
        span: &[&Node],
        surface: &Surface,
        format: Format,
        record: &mut Record,
    ) {
        if self.head_row.is_none() {
            self.await_head(event, format, record);
        }
        let mispriced = self.mispriced.take();
        match (&event.body, &event.fact) {
            (_, Fact::Price(price)) => self.mispriced = judge_price(price, surface, record),
            (Body::Node { message, .. }, Fact::Replacement(replacement)) => {
                if let Some(Fault::WrongSpan(due)) = mispriced.and_then(|index| record.fault(index))
                {
                    *due = priced(span, surface);
                }
                judge_replacement(
                    message.kind,
                    replacement,
                    span,
                    surface,
                    mispriced.is_some(),
                    record,
                );
            }
            _ => {}
        }
    }

    fn await_head(&mut self, event: &Entry, format: Format, record: &mut Record) {
        match &event.body {
            Body::StepStart(_) if !format.has_head() => self.head_row = Some(record.row),
            Body::Node { .. } if !format.has_head() => drop(record.report(Fault::BeforeHead)),
            Body::Node { message, .. } if message.kind == Kind::System => {
                self.head_row = Some(record.row);
                for place in std::mem::take(&mut self.early) {
                    record.report_at(place, Fault::BeforeHead, false);
                }
            }
            Body::Node { .. } => self.early.push((record.row, record.seq)),
            _ => {}
        }
    }
}

fn judge_price(price: &Price, surface: &Surface, record: &mut Record) -> Option<usize> {
    let span = price
        .range
        .and_then(|(start, end)| surface.between(start, end))
        .unwrap_or_default();
    let is_exact = span.first().is_some_and(|first| !is_head(first, surface))
        && span.iter().map(|node| &node.seq).eq(&price.seqs);
    (!is_exact).then(|| record.report(Fault::WrongSpan(priced(&span, surface))))
}

fn judge_replacement(
    kind: Kind,
    replacement: &Replacement,
    span: &[&Node],
    surface: &Surface,
    mispriced: bool,
    record: &mut Record,
) {
    let cites = Run::merged(replacement.cites.clone());
    let uncited: Vec<_> = span
        .iter()
        .map(|node| node.seq)
        .filter(|seq| !Run::hold(&cites, *seq))
        .collect();
    if !uncited.is_empty() {
        record.report(Fault::Uncited(uncited));
    }
    match span {
        [head, rest @ ..]
            if is_head(head, surface) && !(kind == Kind::System && rest.is_empty()) =>
        {
            let rest = rest
                .first()
                .zip(rest.last())
                .map(|(first, last)| (first.seq, last.seq));
            record.report_or_echo(Fault::ShadowsHead(rest), mispriced && rest.is_some());
        }
        [only] if only.kind == Kind::Result => {}
        _ if kind == Kind::Result => drop(record.report(Fault::ReplacesNoResult)),
        _ => {}
    }
}
