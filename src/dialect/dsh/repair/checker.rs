//! Whether anything is wrong with a log, found in one pass.

use std::fmt;

use super::replay::{Replay, Scope};
use crate::dialect::dsh::link::Link;
use crate::dialect::dsh::rules::{Effect, Fault, Finding, Found};
use crate::dialect::dsh::shape;
use crate::model::{Error, Seq};

/// Says whether [`check`](super::check) would find anything, without keeping the rows or trying to mend them.
///
/// ```
/// let header = br#"{"type":"session","version":4,"id":"s","createdAt":1,"isSeeded":false,"delegationDepth":0}"#;
/// let mut checker = ctxfold::repair::Checker::new(header)?;
/// checker.take(br#"{"type":"plan/mode","seq":0,"time":2,"data":{"active":"yes"}}"#);
/// assert_eq!(checker.finish().map(|finding| finding.code), Some("bad-field"));
/// # Ok::<(), ctxfold::Error>(())
/// ```
pub struct Checker {
    replay: Replay,
    /// The gravest fault that a row has had by itself.
    gravest: Option<Finding>,
}

impl Checker {
    /// Starts with a log's first row. An `Err` means that it is no header which ctxfold reads.
    pub fn new(header: &[u8]) -> Result<Self, Error> {
        let replay = Replay::new(header)?;
        let flaws = shape::examine_header(header, replay.dsh.header.format)?.flaws;
        let first = flaws.into_iter().next();
        let gravest = first.map(|(flaw, _)| Fault::Flaw(flaw).finding(0, None));
        Ok(Self { replay, gravest })
    }

    /// Takes the next row, which is not blank.
    pub fn take(&mut self, row: &[u8]) {
        if self.is_refused() {
            return;
        }
        let (index, due) = (self.replay.next_row(), self.replay.session.next_seq);
        match self.replay_row(row, index, due) {
            Ok(()) => {}
            Err(Error::SeqGap { found: said, .. }) => {
                self.note(Fault::OutOfSequence { due, said }.finding(index, Some(said)));
            }
            Err(error) => self.note(Fault::Unreadable(error).finding(index, None)),
        }
    }

    /// A fault with the gravest [`Effect`], or `None` for a sound log.
    pub fn finish(self) -> Option<Finding> {
        if self.is_refused() {
            return self.gravest;
        }
        let found = self.replay.finish(Scope::All).found;
        let findings = self
            .gravest
            .into_iter()
            .chain(found.iter().map(Found::finding));
        findings.min_by_key(|finding| finding.effect)
    }

    fn replay_row(&mut self, row: &[u8], index: usize, due: Seq) -> Result<(), Error> {
        let format = self.replay.dsh.header.format;
        let mut event = shape::open(row)?;
        let (examined, entry) = shape::examine(row, &mut event, format, due);
        let seq = entry.as_ref().ok().map(|entry| entry.seq);
        for (flaw, _) in examined.flaws {
            self.note(Fault::Flaw(flaw).finding(index, seq));
        }
        self.replay.take(entry?, Link::of(&event, format))
    }

    fn note(&mut self, finding: Finding) {
        if self
            .gravest
            .as_ref()
            .is_none_or(|known| finding.effect < known.effect)
        {
            self.gravest = Some(finding);
        }
    }

    /// Nothing is graver, and the rows that follow may make no sense.
    fn is_refused(&self) -> bool {
        self.gravest
            .as_ref()
            .is_some_and(|finding| finding.effect == Effect::RefusesLog)
    }
}

impl fmt::Debug for Checker {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let mut fields = formatter.debug_struct("Checker");
        fields
            .field("gravest", &self.gravest)
            .finish_non_exhaustive()
    }
}
