//! Which faults the user hears of: causes, at their place in the original log, and not what follows from them.

use std::collections::{BTreeMap, BTreeSet};

use super::draft::Draft;
use super::inspect::{Inspection, RowFault};
use crate::dialect::dsh::rules::{Effect, Fault, Finding};
use crate::model::Seq;

pub(super) struct Report {
    /// The seq of each original row.
    seqs: Vec<Option<Seq>>,
    /// By row and code.
    findings: BTreeMap<(usize, &'static str), Vec<Finding>>,
    /// The rows at which events are missing, by the code that says so.
    holes: BTreeMap<usize, &'static str>,
    repeats: BTreeSet<usize>,
}

impl Report {
    pub fn new(draft: &Draft, faults: Vec<RowFault>) -> Self {
        let seqs = draft.lines.iter().map(|line| line.seq).collect();
        let mut report = Self {
            seqs,
            findings: BTreeMap::new(),
            holes: BTreeMap::new(),
            repeats: BTreeSet::new(),
        };
        for RowFault {
            row,
            seq,
            fault,
            cured,
        } in faults
        {
            let finding = Finding {
                mendable: cured,
                ..fault.finding(row, seq)
            };
            match fault {
                Fault::Unreadable(_) | Fault::OutOfSequence { .. } => {
                    _ = report.holes.insert(row, finding.code)
                }
                Fault::RepeatedRow => drop(report.repeats.insert(row)),
                _ => {}
            }
            report
                .findings
                .entry((row, finding.code))
                .or_default()
                .push(finding);
        }
        report
    }

    /// Takes the flaws of rows that have changed. They matter only if they stay.
    pub fn note_rows(&mut self, faults: Vec<RowFault>, is_last: bool) {
        for RowFault { row, fault, .. } in
            faults.into_iter().filter(|fault| is_last || !fault.cured)
        {
            self.stays(self.finding(row, &fault));
        }
    }

    /// What the first inspection finds was in the log. What the last one finds has stayed.
    pub fn note(&mut self, draft: &Draft, inspection: &Inspection, is_first: bool, is_last: bool) {
        let row_of = |line: usize| draft.lines.get(line).map_or(0, |line| line.row);
        let turns: Vec<usize> = inspection.turns.iter().map(|line| row_of(*line)).collect();
        let (mut lost_surface, mut previous) = (None, None);
        for found in &inspection.found {
            let finding = self.finding(row_of(found.row), &found.fault);
            let turn = turns
                .partition_point(|start| *start < finding.row)
                .checked_sub(1)
                .and_then(|nth| turns.get(nth));
            // A hole explains whatever goes wrong in its turn, and on the surface from then on.
            let hole = self
                .holes
                .range(..=finding.row)
                .next_back()
                .map(|(row, code)| (*row, *code));
            let cause = hole.filter(|(row, _)| {
                found.fault.rests_on_surface() || turn.is_none_or(|turn| row > turn)
            });
            let cause = cause.or(lost_surface.filter(|_| found.fault.rests_on_surface()));
            if matches!(found.fault, Fault::NoSuchSpan) && cause.is_none() {
                lost_surface = Some((finding.row, finding.code));
            }
            // A price that names no span is wrong in every other way as well.
            let is_price = finding.effect == Effect::BreaksMeter;
            let is_twice = is_price && previous == Some(found.row);
            previous = matches!(found.fault, Fault::WrongSpan(_)).then_some(found.row);
            let is_news = is_first || finding.effect == Effect::RefusesRequests;
            match cause {
                Some(cause) if is_last => self.refuse(cause, &finding),
                None if is_last => self.stays(finding),
                None if is_news && (!found.echo || self.findings.is_empty()) && !is_twice => {
                    self.findings
                        .entry((finding.row, finding.code))
                        .or_insert_with(|| vec![finding]);
                }
                _ => {}
            }
        }
    }

    pub fn note_lost(&mut self, rows: &[usize]) {
        let fault = Fault::Reference {
            code: "holds-text",
            cause: "mending the row would lose text that it holds",
        };
        rows.iter()
            .for_each(|row| self.stays(self.finding(*row, &fault)));
    }

    /// Something was wrong, and all of it is cured.
    pub fn is_mended(&self) -> bool {
        !self.findings.is_empty()
            && self
                .findings
                .values()
                .flatten()
                .all(|finding| finding.mendable)
    }

    pub fn is_repeat(&self, row: usize) -> bool {
        self.repeats.contains(&row)
    }

    pub fn finish(self) -> Vec<Finding> {
        self.findings.into_values().flatten().collect()
    }

    fn finding(&self, row: usize, fault: &Fault) -> Finding {
        fault.finding(row, self.seqs.get(row).copied().flatten())
    }

    fn stays(&mut self, finding: Finding) {
        let known = self
            .findings
            .entry((finding.row, finding.code))
            .or_default();
        known.retain(|known| known.message != finding.message);
        known.push(Finding {
            mendable: false,
            ..finding
        });
    }

    /// A cause cannot be mended if what follows from it cannot.
    fn refuse(&mut self, cause: (usize, &'static str), because: &Finding) {
        for finding in self
            .findings
            .get_mut(&cause)
            .into_iter()
            .flatten()
            .filter(|finding| finding.mendable)
        {
            finding.mendable = false;
            finding.message += &format!("; row {} depends on what was here", because.row);
        }
    }
}
