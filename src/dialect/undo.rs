//! What taking a change back comes to, for every host.

use std::borrow::Cow;

use serde::Serialize;

use crate::model::{Error, Seq};

/// A log from which a fold, cut or rewind has been taken back.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Undone<'a> {
    /// Every row of the file, without newlines. A row that did not change is borrowed.
    #[serde(skip)]
    pub rows: Vec<Cow<'a, [u8]>>,
    /// What was taken back: the oldest, if there were several.
    pub kind: UndoneKind,
    /// Its first message or offload in the old log, such as a fold's digest. Later seqs have moved.
    pub seq: Seq,
    /// How many later ones went with it.
    pub later_changes: usize,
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

/// What was taken back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum UndoneKind {
    /// A rewind, with its report.
    Rewind,
    /// A fold, with the cuts that were made with it.
    Fold,
    /// Messages that were cut to excerpts, or lost their images.
    Cut,
    /// What the host or another plugin has summarised or pruned.
    Summary,
}

impl UndoneKind {
    fn noun(self) -> &'static str {
        match self {
            Self::Rewind => "rewind",
            Self::Fold => "fold",
            Self::Cut => "cut",
            Self::Summary => "host's own compaction",
        }
    }
}

/// Why nothing was taken back.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum UndoError {
    /// The rows are no session that ctxfold reads.
    #[error(transparent)]
    Unreadable(#[from] Error),
    /// The log's first fault.
    #[error("The log is damaged ({0}). Run `ctxfold repair` first.")]
    Damaged(String),
    /// The log holds nothing of ctxfold's.
    #[error("The log holds no fold, cut or rewind of ctxfold's, so there is nothing to undo.")]
    NothingToUndo,
    /// Another writer has since folded or changed what ctxfold left.
    #[error(
        "The {} at seq {seq} cannot be undone alone: at seq {by}, the host or another plugin has changed what it left. \
         Undo to seq {seq}, which takes back both.",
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
    #[error("Undoing would leave a log that the host refuses ({0}), so the log is left alone.")]
    WouldDamage(String),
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

impl Undone<'_> {
    /// Fills in the message.
    pub(super) fn described(mut self) -> Self {
        let counted = |count: usize, noun: &str| match count {
            1 => format!("1 {noun}"),
            _ => format!("{count} {noun}s"),
        };
        let back = [(self.restored, "message"), (self.images, "image")];
        let back = back.iter().filter(|(count, _)| *count > 0);
        let back: Vec<_> = back.map(|(count, noun)| counted(*count, noun)).collect();
        let mut text = format!("Undoing the {} at seq {}", self.kind.noun(), self.seq);
        if self.later_changes > 0 {
            text += &format!(" and {}", counted(self.later_changes, "later change"));
        }
        text += &match back.is_empty() {
            true => " brings back the longer digest before it".into(),
            false => format!(" brings back {}", back.join(" and ")),
        };
        if self.later_turns > 0 {
            let turns = counted(self.later_turns, "turn");
            text += &format!(", and keeps the {turns} since");
        }
        text.push('.');
        if self.remaining > 0 {
            text += &format!(" Undo again to go further back: {} more.", self.remaining);
        }
        self.message = text;
        self
    }
}

/// The changes that stay and those that go, by [`Program::undo`](super::hosts::Program::undo)'s rule.
/// They are in the log's order, and `about` gives the seq and the kind of each.
pub(super) fn split<Change>(
    changes: &[Change],
    from: Option<Seq>,
    about: impl Fn(&Change) -> (Seq, UndoneKind),
) -> Result<(&[Change], &[Change]), UndoError> {
    if let Some(from) = from {
        return Ok(changes.split_at(changes.partition_point(|it| about(it).0 < from)));
    }
    let newest = changes
        .iter()
        .rposition(|it| about(it).1 != UndoneKind::Summary);
    match changes.split_at(newest.ok_or(UndoError::NothingToUndo)?) {
        (_, [ours, theirs, ..]) => {
            let ((seq, kind), (by, _)) = (about(ours), about(theirs));
            Err(UndoError::BuiltOn { kind, seq, by })
        }
        parts => Ok(parts),
    }
}
