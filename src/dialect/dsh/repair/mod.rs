//! Finds what is wrong with a log, and mends it.
//!
//! Both do the same work: a draft of the log is inspected and cured until nothing is found. So a finding is
//! mendable exactly when it was mended.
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

mod draft;
mod inspect;
mod remedy;
mod report;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::BTreeMap;

use draft::Draft;
use report::Report;

pub use crate::dialect::dsh::rules::{Effect, Finding};
use crate::dialect::dsh::{self, Header};
use crate::model::Error;

/// One cure can call for another: a new row changes a span, and so its price. Such chains are short.
const ROUNDS: usize = 12;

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
    Ok(work(rows)?.1)
}

/// Mends every finding of [`check`], or nothing.
pub fn mend<'a>(rows: &[&'a [u8]]) -> Result<Mended<'a>, Unmendable> {
    let (draft, findings) = work(rows)?;
    if findings.iter().any(|finding| !finding.mendable) {
        return Err(Unmendable::Faults(findings));
    }
    Ok(Mended {
        rows: draft.lines.into_iter().map(|line| line.bytes).collect(),
        findings,
    })
}

fn work<'a>(rows: &[&'a [u8]]) -> Result<(Draft<'a>, Vec<Finding>), Error> {
    let header = Header::parse(rows.first().copied().unwrap_or_default())?;
    let mut draft = Draft::new(rows, header.format);
    let mut flaws = inspect::examine(&mut draft);
    flaws.extend(inspect::sequence(&mut draft));
    let mut report = Report::new(&draft, flaws);
    draft.settle();
    let mut is_first = true;
    for round in (0..ROUNDS).rev() {
        let flaws = inspect::examine(&mut draft);
        let is_cured = flaws.iter().all(|flaw| !flaw.cured);
        report.note_rows(flaws, round == 0);
        draft.settle();
        let inspection = inspect::inspect(&draft)?;
        let is_last = round == 0
            || is_cured
                && inspection
                    .found
                    .iter()
                    .all(|found| !found.fault.is_mendable());
        report.note(&draft, &inspection, std::mem::take(&mut is_first), is_last);
        if is_last {
            break;
        }
        remedy::apply(&mut draft, &inspection);
        draft.settle();
    }
    if report.is_mended() {
        report.note_lost(&lost_text(rows, &draft, &report));
    }
    Ok((draft, report.finish()))
}

/// The rows whose conversation text the draft does not hold in full.
fn lost_text(rows: &[&[u8]], draft: &Draft, report: &Report) -> Vec<usize> {
    let kept: BTreeMap<_, _> = draft
        .lines
        .iter()
        .filter(|line| !line.is_new)
        .map(|line| (line.row, &line.bytes))
        .collect();
    let is_whole = |row: usize, before: &[u8]| match kept.get(&row) {
        Some(Cow::Borrowed(_)) => true,
        Some(after) => {
            let mut after = dsh::conversation(after).into_iter();
            dsh::conversation(before)
                .iter()
                .all(|text| after.any(|kept| kept == *text))
        }
        None => report.is_repeat(row) || dsh::conversation(before).is_empty(),
    };
    rows.iter()
        .enumerate()
        .filter(|(row, before)| !is_whole(*row, before))
        .map(|(row, _)| row)
        .collect()
}
