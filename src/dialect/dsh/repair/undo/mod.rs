//! Takes back the newest fold, cut or rewind of ctxfold's.

mod plans;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use plans::Plan;
pub use plans::UndoneKind;
use serde::Serialize;

use super::cure;
use super::draft::Draft;
use super::inspect;
use super::replay::Scope;
use crate::dialect::dsh::edit::Edit;
use crate::dialect::dsh::rules::Finding;
use crate::model::{Error, Seq};

/// A log from which one fold, cut or rewind has been taken back.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Undone<'a> {
    /// The header and the events, without newlines. A row that did not change is borrowed.
    #[serde(skip)]
    pub rows: Vec<Cow<'a, [u8]>>,
    /// What was taken back.
    pub kind: UndoneKind,
    /// Its first message or offload in the old log, such as a fold's digest. Later seqs have moved.
    pub seq: Seq,
    /// The messages that the model sees again, or sees whole again.
    pub restored: usize,
    /// The images that are sent again.
    pub images: usize,
    /// The turns that began after it, all of which are kept.
    pub later_turns: usize,
    /// How many earlier ones the log still holds.
    pub remaining: usize,
    /// All of that in plain sentences.
    pub message: String,
}

/// Why nothing was taken back.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum UndoError {
    /// The rows are no session that ctxfold reads.
    #[error(transparent)]
    Unreadable(#[from] Error),
    /// The first finding of [`check`](super::check).
    #[error("The log is damaged ({}). Run `ctxfold repair` first.", .0.message)]
    Damaged(Finding),
    /// The log holds nothing of ctxfold's.
    #[error("The log holds no fold, cut or rewind of ctxfold's, so there is nothing to undo.")]
    NothingToUndo,
    /// Another writer has since folded or changed what ctxfold left.
    #[error(
        "The {} at seq {seq} cannot be undone: at seq {by}, the host or another plugin has changed what it left, \
         and that change rests on it. `ctxfold recall` still reads the originals.",
        .kind.noun()
    )]
    BuiltOn {
        /// What ctxfold had done.
        kind: UndoneKind,
        /// Its first message or offload.
        seq: Seq,
        /// The other writer's event.
        by: Seq,
    },
    /// The first fault that the log would have afterwards.
    #[error("Undoing would leave a log that the host refuses ({}), so the log is left alone.", .0.message)]
    WouldDamage(Finding),
}

impl UndoError {
    /// A stable name for the cause, such as `nothing-to-undo`.
    pub fn code(&self) -> &'static str {
        match self {
            Self::Unreadable(_) => "unreadable",
            Self::Damaged(_) | Self::WouldDamage(_) => "damaged",
            Self::NothingToUndo => "nothing-to-undo",
            Self::BuiltOn { .. } => "built-on",
        }
    }
}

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
    let (mut draft, findings) = cure::mend(rows, Scope::Loading)?;
    if let Some(finding) = findings.into_iter().next() {
        return Err(UndoError::Damaged(finding));
    }
    let inspection = inspect::inspect(&draft, Scope::Loading)?;
    let mut plans = plans::find(&draft, &inspection.session)?;
    let plan = plans.pop().ok_or(UndoError::NothingToUndo)?;
    if let Some(by) = plan.built_on_by {
        let (kind, seq) = (plan.kind, plan.seq);
        return Err(UndoError::BuiltOn { kind, seq, by });
    }
    take_back(&plan, &mut draft);

    // Another writer's attempt that came to nothing may still price what is gone now.
    let findings = cure::cure(&mut draft, Scope::Loading)?.finish();
    if let Some(finding) = findings.into_iter().find(|finding| !finding.mendable) {
        return Err(UndoError::WouldDamage(finding));
    }
    let is_later = |start: &&usize| **start > plan.first_line;
    let later_turns = inspection.turns.iter().filter(is_later).count();
    Ok(Undone {
        rows: draft.into_rows(),
        kind: plan.kind,
        seq: plan.seq,
        restored: plan.restored,
        images: plan.images,
        later_turns,
        remaining: plans.len(),
        message: describe(&plan, later_turns, plans.len()),
    })
}

fn take_back(plan: &Plan, draft: &mut Draft) {
    for line in &plan.lines {
        draft.remove(*line);
    }
    for (line, inbox) in &plan.incoming {
        let queued = draft.bytes(*inbox).unwrap_or_default().to_vec();
        draft.edit(*line, &Edit::AsQueued(&queued));
    }
    // These figures count the smaller request, and would make the restored one seem to fit.
    for line in plan.first_line..draft.lines.len() {
        draft.edit(line, &Edit::ForgetUsage);
    }
    draft.settle();
}

fn describe(plan: &Plan, later_turns: usize, remaining: usize) -> String {
    let counted = |count: usize, noun: &str| match count {
        1 => format!("1 {noun}"),
        _ => format!("{count} {noun}s"),
    };
    let back = [(plan.restored, "message"), (plan.images, "image")];
    let back = back.iter().filter(|(count, _)| *count > 0);
    let back: Vec<_> = back.map(|(count, noun)| counted(*count, noun)).collect();
    let mut text = format!(
        "Undoing the {} at seq {} brings back {}",
        plan.kind.noun(),
        plan.seq,
        back.join(" and ")
    );
    if later_turns > 0 {
        text += &format!(", and keeps the {} since", counted(later_turns, "turn"));
    }
    text.push('.');
    if remaining > 0 {
        text += &format!(" Undo again to go further back: {remaining} more.");
    }
    text
}
