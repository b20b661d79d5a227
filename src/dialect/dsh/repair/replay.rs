//! A log's events, replayed under every rule that looks at more than one row.

use std::sync::Arc;

use crate::dialect::dsh::dialect::Dsh;
use crate::dialect::dsh::entry::Entry;
use crate::dialect::dsh::facts::{Fact, Run};
use crate::dialect::dsh::header::Header;
use crate::dialect::dsh::link::{Lineage, Link};
use crate::dialect::dsh::rules::{Audit, Fault, Found};
use crate::model::{Body, Error, Op, Seq};
use crate::session::{Meter, Session};

/// Which faults to look for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    All,
    /// Not those of the surface for which a server refuses requests. Their cures change what the model sees.
    Loading,
}

pub(super) struct Replay {
    pub dsh: Dsh,
    pub session: Session,
    audit: Audit,
    found: Vec<Found>,
    /// The seq of each row after the header.
    seqs: Vec<Seq>,
}

/// A replay that has reached the end of its log.
pub(super) struct Replayed {
    pub dsh: Dsh,
    pub session: Session,
    /// In the order of their rows.
    pub found: Vec<Found>,
}

impl Replay {
    pub fn new(header: &[u8]) -> Result<Self, Error> {
        let dsh = Dsh::new(Header::parse(header)?);
        Ok(Self {
            // No rule asks for a token estimate.
            session: dsh.session(Meter(Some(Arc::new(|_| 0)))),
            audit: Audit::new(dsh.header.format, Lineage::of(header)),
            dsh,
            found: Vec::new(),
            seqs: Vec::new(),
        })
    }

    /// The index of the next row. The header is row 0.
    pub fn next_row(&self) -> usize {
        self.seqs.len() + 1
    }

    /// Takes the next row, whose seq must be the one that is due.
    pub fn take(&mut self, mut event: Entry, link: Option<Link>) -> Result<(), Error> {
        let row = self.next_row();
        self.seqs.push(event.seq);
        if let Some(fault) = self.settle_span(&mut event) {
            self.found.push(Found::new(row, event.seq, fault));
        }
        self.audit
            .judge(row, &event, link, &self.session, &self.dsh.rules);
        self.dsh.take(&event, &mut self.session)
    }

    /// A replacement whose ends are no span takes the span that it cites, or else counts for nothing.
    fn settle_span(&self, event: &mut Entry) -> Option<Fault> {
        let (Body::Node { op, .. }, Fact::Replacement(replacement)) =
            (&mut event.event.body, &event.fact)
        else {
            return None;
        };
        let (surface, Op::Replace { start, end }) = (&self.session.surface, *op) else {
            return None;
        };
        if surface.between(start, end).is_some() {
            return None;
        }
        let cites = Run::merged(replacement.cites.clone());
        let seqs = surface.iter().map(|node| node.seq);
        let cited: Vec<_> = seqs.filter(|seq| Run::hold(&cites, *seq)).collect();
        if let (Some(&start), Some(&end)) = (cited.first(), cited.last())
            && surface
                .between(start, end)
                .is_some_and(|span| span.len() == cited.len())
        {
            *op = Op::Replace { start, end };
            return Some(Fault::LostEnd(start, end));
        }
        (event.event.body, event.fact) = (Body::Other, Fact::None);
        Some(Fault::NoSuchSpan)
    }

    pub fn finish(self, scope: Scope) -> Replayed {
        let Self {
            mut dsh,
            session,
            audit,
            mut found,
            seqs,
        } = self;
        let unsendable = audit.unsendable(&session, &dsh.rules);
        // Flaws are found row by row.
        let ruled = dsh.rules.take_found().into_iter();
        found.extend(ruled.filter(|found| !matches!(found.fault, Fault::Flaw(_))));
        found.extend(audit.finish());
        // Any other mend may change the surface, so that is judged last.
        if scope == Scope::All && found.iter().all(|found| !found.fault.is_mendable()) {
            let place =
                |(seq, fault)| Found::new(seqs.partition_point(|first| *first <= seq), seq, fault);
            found.extend(unsendable.into_iter().map(place));
        }
        found.sort_by_key(|found| found.row);
        Replayed {
            dsh,
            session,
            found,
        }
    }
}
