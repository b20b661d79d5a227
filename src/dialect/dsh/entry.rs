//! One row of a log: the event that the engine takes, and what the load rules need besides.

use std::ops::Deref;

use super::facts::{Fact, Flaw, Suspicion};
use super::header::Format;
use crate::model::{Body, Event, Seq};

#[derive(Debug)]
pub(crate) struct Entry {
    pub event: Event,
    pub fact: Fact,
    pub(super) suspicion: Suspicion,
}

impl Entry {
    pub(super) fn new(seq: Seq, time: f64, (body, fact): (Body, Fact)) -> Self {
        Self {
            event: Event {
                seq,
                count: 1,
                time: time as u64,
                body,
            },
            fact,
            suspicion: Suspicion::default(),
        }
    }

    /// A flaw that reading has already shown. [`examine`](super::shape::examine) finds them all.
    pub fn flaw(&self, format: Format) -> Option<&Flaw> {
        let (flaw, admitted) = self.suspicion.0.as_deref()?;
        let is_admitted = admitted.by.hold(format) || admitted.ignorable && format.is_open();
        (!is_admitted).then_some(flaw)
    }
}

impl Deref for Entry {
    type Target = Event;

    fn deref(&self) -> &Event {
        &self.event
    }
}
