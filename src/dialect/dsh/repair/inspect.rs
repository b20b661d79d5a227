//! One pass over a draft: each row by itself, then the events together.

use std::collections::BTreeMap;

use super::draft::Draft;
use crate::dialect::dsh::rules::{self, Audit, Fault, Found};
use crate::dialect::dsh::{self, Cure, Dsh, Entry, Examined, Fact, Header, Lineage};
use crate::model::{Body, Error, Seq};
use crate::session::{Meter, Session};

/// A fault of one row, by its row in the original log.
pub(super) struct RowFault {
    pub row: usize,
    pub seq: Option<Seq>,
    pub fault: Fault,
    pub cured: bool,
}

/// Examines every line that is new or has changed, cures what it can, and sets aside those that cannot be read.
pub(super) fn examine(draft: &mut Draft) -> Vec<RowFault> {
    let (mut faults, mut removals, format) = (Vec::new(), Vec::new(), draft.format);
    for (index, line) in draft
        .lines
        .iter_mut()
        .enumerate()
        .filter(|(_, line)| !line.examined)
    {
        let examine = if index == 0 {
            dsh::examine_header
        } else {
            dsh::examine
        };
        let (Examined { flaws, cure }, mut error) = match examine(&line.bytes, format) {
            Ok(examined) => (examined, None),
            Err(error) => (Examined::default(), Some(error)),
        };
        line.examined = true;
        match cure {
            Some(Cure::Rewrite(bytes)) => line.rewrite(bytes),
            Some(Cure::Remove) => removals.push(index),
            None => {}
        }
        if index > 0 && error.is_none() {
            match Entry::parse(&line.bytes) {
                Ok(event) => {
                    (line.seq, line.count, line.time) = (Some(event.seq), event.count, event.time)
                }
                Err(unreadable) => error = Some(unreadable),
            }
        }
        let (row, seq) = (line.row, line.seq);
        faults.extend(flaws.into_iter().map(|(flaw, cured)| RowFault {
            row,
            seq,
            fault: Fault::Flaw(flaw),
            cured,
        }));
        if let Some(error) = error {
            faults.push(RowFault {
                row,
                seq,
                fault: Fault::Unreadable(error),
                cured: false,
            });
            removals.extend((index > 0).then_some(index));
        }
    }
    removals.into_iter().for_each(|index| draft.remove(index));
    faults
}

/// Finds rows that are missing or repeated. Settling the draft then cures them.
pub(super) fn sequence(draft: &mut Draft) -> Vec<RowFault> {
    let (mut faults, mut repeats, mut due) = (Vec::new(), Vec::new(), Some(Seq(0)));
    let mut seen = BTreeMap::new();
    // The seq that would be due had the previous row's been right, in case it alone was not.
    let mut or_due = None;
    for (index, line) in draft.lines.iter().enumerate().skip(1) {
        let Some(said) = line.seq else {
            due = None;
            continue;
        };
        let mut note = |fault| {
            faults.push(RowFault {
                row: line.row,
                seq: line.seq,
                fault,
                cured: true,
            })
        };
        if seen.insert(said, &line.bytes) == Some(&line.bytes) {
            note(Fault::RepeatedRow);
            repeats.push(index);
            continue;
        }
        let wrong = due.filter(|due| *due != said && or_due != Some(said));
        wrong
            .into_iter()
            .for_each(|due| note(Fault::OutOfSequence { due, said }));
        let after = |seq: Seq| Seq(seq.0.saturating_add(line.count));
        (due, or_due) = (Some(after(said)), wrong.map(after));
    }
    repeats.into_iter().for_each(|index| draft.remove(index));
    faults
}

/// Which faults to look for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    All,
    /// Not those of the surface for which a server refuses requests. Their cures change what the model sees.
    Loading,
}

/// A settled draft, replayed under every rule.
pub(super) struct Inspection {
    pub session: Session,
    pub dsh: Dsh,
    /// In the order of their lines.
    pub found: Vec<Found>,
    /// The lines that start a turn, and those that start a turn or a step.
    pub turns: Vec<usize>,
    pub steps: Vec<usize>,
}

pub(super) fn inspect(draft: &Draft, scope: Scope) -> Result<Inspection, Error> {
    let header = draft.bytes(0).unwrap_or_default();
    // No rule asks for a token estimate.
    let mut dsh = Dsh::new(Header::parse(header)?);
    let mut session = dsh.session(Meter(Some(std::sync::Arc::new(|_| 0))));
    let mut audit = Audit::new(draft.format, Lineage::of(header));
    let (mut found, mut turns, mut steps) = (Vec::new(), Vec::new(), Vec::new());
    for (index, line) in draft.lines.iter().enumerate().skip(1) {
        let mut event = Entry::parse(&line.bytes)?;
        turns.extend(matches!(event.body, Body::TurnStart(_)).then_some(index));
        steps
            .extend(matches!(event.body, Body::TurnStart(_) | Body::StepStart(_)).then_some(index));
        audit.judge(index, &line.bytes, &event, &session, &dsh.rules);
        if let Err(Error::NoSuchSpan { .. }) = dsh.take(&event, &mut session) {
            found.push(Found::new(index, event.seq, Fault::NoSuchSpan));
            (event.event.body, event.fact) = (Body::Other, Fact::None);
            dsh.take(&event, &mut session)?;
        }
    }
    // Flaws are the business of `examine`.
    found.extend(
        dsh.rules
            .take_found()
            .into_iter()
            .filter(|found| !matches!(found.fault, Fault::Flaw(_))),
    );
    found.extend(audit.finish());
    // Any other mend may change the surface, so its pairing is judged last.
    if scope == Scope::All && found.iter().all(|found| !found.fault.is_mendable()) {
        let place = |(seq, fault)| Some(Found::new(draft.find(seq)?, seq, fault));
        found.extend(
            rules::orphans(&session, &dsh.rules)
                .into_iter()
                .filter_map(place),
        );
    }
    found.sort_by_key(|found| found.row);
    Ok(Inspection {
        session,
        dsh,
        found,
        turns,
        steps,
    })
}
