//! One pass over a draft: each row by itself, then the events together.

use std::collections::BTreeMap;

use super::draft::Draft;
use super::replay::{Replay, Replayed, Scope};
use crate::dialect::dsh::dialect::Dsh;
use crate::dialect::dsh::entry::Entry;
use crate::dialect::dsh::link::Link;
use crate::dialect::dsh::rules::{Fault, Found};
use crate::dialect::dsh::shape::{self, Cure, Examined};
use crate::model::{Body, Error, Seq};
use crate::session::Session;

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
    let mut next = Seq(0);
    for (index, line) in draft.lines.iter_mut().enumerate() {
        let due = next;
        next = line.next_seq().unwrap_or(due);
        if std::mem::replace(&mut line.examined, true) {
            continue;
        }
        let examined = match index {
            0 => shape::examine_header(&line.bytes, format).map(|examined| (examined, None)),
            _ => shape::open(&line.bytes).map(|mut event| {
                let (examined, entry) = shape::examine(&line.bytes, &mut event, format, due);
                (examined, Some(entry))
            }),
        };
        let (Examined { flaws, cure }, entry) =
            examined.unwrap_or_else(|error| (Examined::default(), Some(Err(error))));
        match cure {
            Some(Cure::Rewrite(bytes)) => line.rewrite(bytes),
            Some(Cure::Remove) => removals.push(index),
            None => {}
        }
        if let Some(Ok(event)) = &entry {
            (line.seq, line.count, line.time) = (Some(event.seq), event.count, event.time);
            next = line.next_seq().unwrap_or(due);
        }
        let error = entry.and_then(Result::err);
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
    let mut replay = Replay::new(draft.bytes(0).unwrap_or_default())?;
    let (mut turns, mut steps) = (Vec::new(), Vec::new());
    for (index, line) in draft.lines.iter().enumerate().skip(1) {
        let event = Entry::parse(&line.bytes)?;
        turns.extend(matches!(event.body, Body::TurnStart(_)).then_some(index));
        steps
            .extend(matches!(event.body, Body::TurnStart(_) | Body::StepStart(_)).then_some(index));
        replay.take(event, Link::of(&shape::open(&line.bytes)?, draft.format))?;
    }
    let Replayed {
        dsh,
        session,
        found,
    } = replay.finish(scope);
    Ok(Inspection {
        session,
        dsh,
        found,
        turns,
        steps,
    })
}
