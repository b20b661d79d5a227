//! The rules that run on every event, as a session takes it.

use super::fault::{Fault, Finding, Found};
use super::record::Record;
use super::{brackets, calls, frames, spans};
use crate::dialect::dsh::entry::Entry;
use crate::dialect::dsh::header::Format;
use crate::model::{Body, Error, Op};
use crate::session::Surface;

pub(crate) struct Rules {
    format: Format,
    pub(super) frames: frames::Frames,
    pub(super) calls: calls::Calls,
    brackets: brackets::Brackets,
    spans: spans::Spans,
    record: Record,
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
