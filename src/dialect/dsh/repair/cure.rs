//! A draft is inspected and cured until nothing is found.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::draft::Draft;
use super::replay::Scope;
use super::report::Report;
use super::{calls, inspect, remedy};
use crate::dialect::dsh::edit::conversation;
use crate::dialect::dsh::header::Header;
use crate::dialect::dsh::rules::{Fault, Finding};
use crate::model::Error;

/// One cure can call for another: a new row changes a span, and so its price. Such chains are short.
const ROUNDS: usize = 12;

/// The log with every fault cured that can be, and all of them as findings.
pub(super) fn mend<'a>(
    rows: &[&'a [u8]],
    scope: Scope,
) -> Result<(Draft<'a>, Vec<Finding>), Error> {
    let header = Header::parse(rows.first().copied().unwrap_or_default())?;
    let mut draft = Draft::new(rows, header.format);
    let mut report = cure(&mut draft, scope)?;
    if report.is_mended() {
        report.note_lost(&lost_text(rows, &draft, &report));
    }
    Ok((draft, report.finish()))
}

pub(super) fn cure(draft: &mut Draft, scope: Scope) -> Result<Report, Error> {
    let mut flaws = inspect::examine(draft);
    flaws.extend(inspect::sequence(draft));
    let mut report = Report::new(draft, flaws);
    draft.settle();
    for round in 1..=ROUNDS {
        let flaws = inspect::examine(draft);
        let are_rows_settled = flaws.iter().all(|flaw| !flaw.cured);
        let has_bad_calls = flaws
            .iter()
            .any(|flaw| matches!(&flaw.fault, Fault::Flaw(flaw) if flaw.is_of_a_call()));
        report.note_rows(flaws, round == ROUNDS);
        draft.settle();
        if has_bad_calls {
            calls::identify(draft);
        }
        let inspection = inspect::inspect(draft, scope)?;
        let mut faults = inspection.found.iter().map(|found| &found.fault);
        let is_settled = are_rows_settled && !faults.any(|fault| fault.is_mendable());
        let is_last = is_settled || round == ROUNDS;
        report.note(draft, &inspection, round == 1, is_last);
        if is_last {
            break;
        }
        remedy::apply(draft, &inspection);
        draft.settle();
    }
    Ok(report)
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
            let mut after = conversation(after).into_iter();
            conversation(before)
                .iter()
                .all(|text| after.any(|kept| kept == *text))
        }
        None => report.is_repeat(row) || conversation(before).is_empty(),
    };
    rows.iter()
        .enumerate()
        .filter(|(row, before)| !is_whole(*row, before))
        .map(|(row, _)| row)
        .collect()
}
