//! Finds what is wrong with a log, mends it, and takes back folds.
//!
//! [`check`] and [`mend`] do the same work: a draft of the log is inspected and cured until nothing is found.
//! So a finding is mendable exactly when it was mended.
//!
//! ```
//! let rows: [&[u8]; 2] = [
//!     br#"{"type":"session","version":4,"id":"s","createdAt":1,"isSeeded":false,"delegationDepth":0}"#,
//!     br#"{"type":"notes/added","seq":0,"time":2,"data":{}}"#,
//! ];
//! assert_eq!(ctxfold::repair::check(&rows)?[0].code, "unknown-type");
//! assert!(ctxfold::repair::mend(&rows)?.rows[1].ends_with(br#""ignorable":true}"#));
//! # Ok::<(), ctxfold::repair::Unmendable>(())
//! ```

mod calls;
mod checker;
mod cure;
mod draft;
mod inspect;
mod remedy;
mod replay;
mod report;
#[cfg(test)]
mod tests;
mod undo;

use std::borrow::Cow;

pub use checker::Checker;
use replay::Scope;
pub(super) use undo::undo_from;
pub use undo::{UndoError, Undone, UndoneKind, undo};

pub use crate::dialect::dsh::rules::{Effect, Finding};
use crate::model::Error;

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
    let mut checker = Checker::new(rows.first().copied().unwrap_or_default())?;
    rows.iter().skip(1).for_each(|row| checker.take(row));
    match checker.finish() {
        None => Ok(Vec::new()),
        Some(_) => Ok(cure::mend(rows, Scope::All)?.1),
    }
}

/// Mends every finding of [`check`], or nothing.
pub fn mend<'a>(rows: &[&'a [u8]]) -> Result<Mended<'a>, Unmendable> {
    let (draft, findings) = cure::mend(rows, Scope::All)?;
    if findings.iter().any(|finding| !finding.mendable) {
        return Err(Unmendable::Faults(findings));
    }
    Ok(Mended {
        rows: draft.into_rows(),
        findings,
    })
}
