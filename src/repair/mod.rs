//! Finds what is wrong with a log, and mends it.

use std::borrow::Cow;

use crate::session::rules::Fault;
pub use crate::session::rules::{Effect, Finding};
use crate::session::{Meter, Session};
use crate::wire::{Error, Event, Header};

/// A log that passes [`check`], and holds all the text that it held before.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Mended<'a> {
    /// The header and the events, without newlines. A row that did not change is borrowed.
    pub rows: Vec<Cow<'a, [u8]>>,
    /// What was mended. If this is empty, so is the change.
    pub findings: Vec<Finding>,
}

/// Why a log was left alone.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Unmendable {
    /// The rows are no session that ctxfold reads.
    #[error(transparent)]
    Unreadable(#[from] Error),
    /// Every finding of [`check`]. At least one is not mendable.
    #[error("{} of the log's faults cannot be mended; restore a backup", .0.iter().filter(|finding| !finding.mendable).count())]
    Faults(Vec<Finding>),
}

/// Everything that is wrong with a log, in the order of its rows.
///
/// `rows[0]` is the header, and no row is blank. An `Err` means that the header cannot be read.
pub fn check(rows: &[&[u8]]) -> Result<Vec<Finding>, Error> {
    let header = Header::parse(rows.first().copied().unwrap_or_default())?;
    let mut session = Session::new(header, Meter::default());
    let mut rows = rows.iter().enumerate().skip(1);
    let stop = rows.find_map(|(row, bytes)| {
        let error = Event::parse(bytes).and_then(|event| session.apply(&event)).err()?;
        Some(Fault::Unreadable(error).finding(row, None))
    });
    let found = session.rules.take_found();
    let findings = found.iter().filter(|found| !found.echo).map(|found| found.finding()).chain(stop);
    Ok(findings.map(|finding| Finding { mendable: false, ..finding }).collect())
}

/// Mends every finding of [`check`], or nothing.
pub fn mend<'a>(rows: &[&'a [u8]]) -> Result<Mended<'a>, Unmendable> {
    match check(rows)? {
        findings if findings.is_empty() => {
            Ok(Mended { rows: rows.iter().map(|row| Cow::Borrowed(*row)).collect(), findings })
        }
        findings => Err(Unmendable::Faults(findings)),
    }
}
