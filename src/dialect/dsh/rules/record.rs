//! What the rules have found.

use super::fault::{Fault, Found};
use crate::model::Seq;

/// The faults so far, and the place of the event that is being judged.
#[derive(Default)]
pub(super) struct Record {
    pub row: usize,
    pub seq: Seq,
    pub found: Vec<Found>,
    pub changed: bool,
}

impl Record {
    /// Notes a fault of the current event, and returns its index.
    pub fn report(&mut self, fault: Fault) -> usize {
        self.report_at((self.row, self.seq), fault, false)
    }

    /// `echo` says that the fault only follows from an earlier one.
    pub fn report_or_echo(&mut self, fault: Fault, echo: bool) {
        self.report_at((self.row, self.seq), fault, echo);
    }

    pub fn report_at(&mut self, (row, seq): (usize, Seq), fault: Fault, echo: bool) -> usize {
        self.changed |= self.found.is_empty();
        self.found.push(Found {
            row,
            seq,
            fault,
            echo,
        });
        self.found.len() - 1
    }

    pub fn fault(&mut self, index: usize) -> Option<&mut Fault> {
        self.found.get_mut(index).map(|found| &mut found.fault)
    }

    /// Takes back a fault. The indices of later ones are void afterwards.
    pub fn withdraw(&mut self, index: usize) {
        self.changed = true;
        self.found.drain(index..=index).for_each(drop);
    }
}
