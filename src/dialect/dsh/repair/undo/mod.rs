//! Takes back the newest fold, cut or rewind of ctxfold's.

mod plans;
#[cfg(test)]
mod tests;

use plans::Plan;

use super::cure;
use super::draft::Draft;
use super::inspect;
use super::replay::Scope;
use crate::dialect::dsh::edit::Edit;
pub use crate::dialect::undo::{UndoError, Undone, UndoneKind};
use crate::model::Seq;

/// Takes back the newest fold, cut or rewind of ctxfold's, whole, and keeps every later turn.
///
/// `rows[0]` is the header, and no row is blank. Undoing the result goes further back.
///
/// ```
/// use ctxfold::repair::{UndoError, undo};
///
/// let header = br#"{"type":"session","version":4,"id":"s","createdAt":1,"isSeeded":false,"delegationDepth":0}"#;
/// assert_eq!(undo(&[header]).err(), Some(UndoError::NothingToUndo));
/// ```
pub fn undo<'a>(rows: &[&'a [u8]]) -> Result<Undone<'a>, UndoError> {
    undo_from(rows, None)
}

/// The same, or else every change `from` a seq on, whoever made it.
pub(in crate::dialect::dsh) fn undo_from<'a>(
    rows: &[&'a [u8]],
    from: Option<Seq>,
) -> Result<Undone<'a>, UndoError> {
    let (mut draft, findings) = cure::mend(rows, Scope::Loading)?;
    if let Some(finding) = findings.into_iter().next() {
        return Err(UndoError::Damaged(finding.message));
    }
    let inspection = inspect::inspect(&draft, Scope::Loading)?;
    let (mut ours, others) = plans::find(&draft, &inspection.session)?;
    let mut plans = match from {
        Some(from) => {
            let later = ours.split_off(ours.partition_point(|plan| !plan.reaches(from)));
            let from = later.first().map_or(from, |plan| plan.seq.min(from));
            let others = others.into_iter().filter(|plan| plan.reaches(from));
            later.into_iter().chain(others).collect()
        }
        None => Vec::from_iter(ours.pop()),
    };
    plans.sort_by_key(|plan| plan.first_line);
    let oldest = plans.first().ok_or(UndoError::NothingToUndo)?;
    let (kind, seq) = (oldest.kind, oldest.seq);
    if let (Some(by), None) = (oldest.built_on_by, from) {
        return Err(UndoError::BuiltOn { kind, seq, by });
    }
    plans.iter().for_each(|plan| take_back(plan, &mut draft));
    // These figures count the smaller request, and would make the restored one seem to fit.
    for line in oldest.first_line..draft.lines.len() {
        draft.edit(line, &Edit::ForgetUsage);
    }
    draft.settle();

    // Another writer's attempt that came to nothing may still price what is gone now.
    let findings = cure::cure(&mut draft, Scope::Loading)?.finish();
    if let Some(finding) = findings.into_iter().find(|finding| !finding.mendable) {
        return Err(UndoError::WouldDamage(finding.message));
    }
    let written = plans.iter().flat_map(|plan| &plan.written);
    let folded_again = written.filter(|seq| !inspection.session.surface.is_visible(**seq));
    let restored: usize = plans.iter().map(|plan| plan.restored).sum();
    let is_later = |start: &&usize| **start > oldest.first_line;
    let undone = Undone {
        rows: draft.into_rows(),
        kind,
        seq,
        later_changes: plans.len() - 1,
        restored: restored.saturating_sub(folded_again.count()),
        images: plans.iter().map(|plan| plan.images).sum(),
        later_turns: inspection.turns.iter().filter(is_later).count(),
        remaining: ours.len(),
        message: String::new(),
    };
    Ok(undone.described())
}

fn take_back(plan: &Plan, draft: &mut Draft) {
    for line in &plan.lines {
        draft.remove(*line);
    }
    for (line, inbox) in &plan.incoming {
        let queued = draft.bytes(*inbox).unwrap_or_default().to_vec();
        draft.edit(*line, &Edit::AsQueued(&queued));
    }
}
