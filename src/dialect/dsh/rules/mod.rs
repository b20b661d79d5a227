//! The load rules: what the host demands of a log each time it opens one.
//!
//! [`Rules`] runs on every event that a session takes. [`Audit`] adds what needs a second look at a row,
//! and what harms a log that does load. After a fault both go on as if it had been mended.
//!
//! One fault can be withdrawn. A turn may not begin or end inside a compaction, unless a `session/end-seed`
//! later cancels that compaction, which is what resuming after a crash writes.

mod audit;
mod brackets;
mod calls;
mod fault;
mod frames;
mod ledger;
mod spans;

pub(crate) use audit::{Audit, orphans};
pub(crate) use calls::Waiting;
pub use fault::{Effect, Finding};
pub(crate) use fault::{Fault, Found, Level};

use crate::dialect::dsh::{Entry, Format};
use crate::model::{Body, Error, Op, Seq};
use crate::session::Surface;

pub(crate) struct Rules {
    format: Format,
    frames: frames::Frames,
    calls: calls::Calls,
    brackets: brackets::Brackets,
    spans: spans::Spans,
    record: Record,
}

/// The faults so far, and the place of the event that is being judged.
#[derive(Default)]
struct Record {
    row: usize,
    seq: Seq,
    found: Vec<Found>,
    changed: bool,
}

impl Record {
    /// Notes a fault of the current event, and returns its index.
    fn report(&mut self, fault: Fault) -> usize {
        self.report_at((self.row, self.seq), fault, false)
    }

    /// `echo` says that the fault only follows from an earlier one.
    fn report_or_echo(&mut self, fault: Fault, echo: bool) {
        self.report_at((self.row, self.seq), fault, echo);
    }

    fn report_at(&mut self, (row, seq): (usize, Seq), fault: Fault, echo: bool) -> usize {
        self.changed |= self.found.is_empty();
        self.found.push(Found {
            row,
            seq,
            fault,
            echo,
        });
        self.found.len() - 1
    }

    fn fault(&mut self, index: usize) -> Option<&mut Fault> {
        self.found.get_mut(index).map(|found| &mut found.fault)
    }

    /// Takes back a fault. The indices of later ones are void afterwards.
    fn withdraw(&mut self, index: usize) {
        self.changed = true;
        self.found.drain(index..=index).for_each(drop);
    }
}

impl Rules {
    pub fn new(format: Format) -> Self {
        Self {
            format,
            frames: frames::Frames::default(),
            calls: calls::Calls::default(),
            brackets: brackets::Brackets::default(),
            spans: spans::Spans::default(),
            record: Record::default(),
        }
    }

    /// Judges the next event against the surface before it, and says whether the first fault changed.
    /// An `Err` leaves the rules as they were.
    pub fn judge(&mut self, event: &Entry, surface: &Surface) -> Result<bool, Error> {
        let span = match event.body {
            Body::Node {
                op: Op::Replace { start, end },
                ..
            } => surface
                .between(start, end)
                .ok_or(Error::NoSuchSpan { start, end })?,
            _ => Vec::new(),
        };
        let Self {
            format,
            frames,
            calls,
            brackets,
            spans,
            record,
        } = self;
        (record.row, record.seq) = (record.row + 1, event.seq);
        if let Some(flaw) = event.flaw(*format) {
            record.report(Fault::Flaw(flaw.clone()));
        }
        brackets.judge(event, frames, record);
        // A stray call or result is one fault, whichever step it names.
        if calls.judge(event, record) {
            frames.judge(event, *format, record);
        }
        spans.judge(event, &span, surface, *format, record);
        Ok(std::mem::take(&mut record.changed))
    }

    pub fn first_finding(&self) -> Option<Finding> {
        self.record.found.first().map(Found::finding)
    }

    /// Every fault so far.
    pub fn take_found(&mut self) -> Vec<Found> {
        std::mem::take(&mut self.record.found)
    }

    /// The row after which the surface may begin: the first system message, or in older formats the first step.
    pub fn head_row(&self) -> Option<usize> {
        self.spans.head_row
    }
}
