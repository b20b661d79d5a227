//! A compaction as replacements on the surface.
//!
//! The host's rows say what stays and what is new, but not which new row stands for what. That is worked out at the
//! boundary, and so is what goes without a successor, as when the user has gone back to the middle of the copies.

use super::row::Row;
use super::said;
use crate::model::{Kind, Seq};
use crate::session::{Id, Node};
use crate::text::framed_seqs;

#[derive(Default)]
pub(super) struct Compaction {
    /// The earlier rows that stay, themselves or as copies.
    pub kept: Vec<Id>,
    /// The ends of the spans that ctxfold's own rows say they replace.
    pub named: Vec<(String, String)>,
    /// The other new rows, in order.
    pub written: Vec<(Id, Claim)>,
}

/// What a new row stands for.
#[derive(Clone, Copy)]
pub(super) enum Claim {
    /// The result of this call.
    Result(Id),
    /// What its frame names.
    Seqs(Seq, Seq),
    /// The most that goes in one piece.
    Summary,
}

/// The first and the last node of a span.
pub(super) type Ends = (Seq, Seq);

/// The spans that go.
#[derive(Default)]
pub(super) struct Gone {
    /// Each with the row that takes its place.
    pub replaced: Vec<(Id, Ends)>,
    pub dropped: Vec<Ends>,
}

impl Claim {
    pub fn of(row: &Row) -> Self {
        let message = said::messages(row, "").ok().and_then(|mut all| all.pop());
        let message = message.unwrap_or_default();
        match (&message.answers, framed_seqs(&message.words())) {
            (Some(call), _) => Self::Result(Id::of(call)),
            (None, Some((first, last))) if said::own_kind(&message).is_some() => {
                Self::Seqs(Seq(first), Seq(last))
            }
            _ => Self::Summary,
        }
    }

    fn covers(self, node: &Node) -> bool {
        match self {
            Self::Result(call) => node.kind == Kind::Result && node.calls.contains(&call),
            Self::Seqs(first, last) => node.origin.0 <= last && first <= node.origin.1,
            Self::Summary => true,
        }
    }
}

impl Compaction {
    /// `surface` has each visible node, or nothing in the place of one that stays.
    pub fn gone(&self, mut surface: Vec<Option<&Node>>) -> Gone {
        let mut gone = Gone::default();
        for &(row, claim) in &self.written {
            let is_other = |node: &Option<&Node>| !node.is_some_and(|node| claim.covers(node));
            let runs = surface.split_mut(is_other).filter(|run| !run.is_empty());
            // A digest names the spans of its pointers too, and stands in the last.
            let run = match claim {
                Claim::Summary => runs.max_by_key(|run| tokens(run)),
                _ => runs.last(),
            };
            if let Some(run) = run {
                gone.replaced.extend(ends(run).map(|ends| (row, ends)));
                run.fill(None);
            }
        }
        let runs = surface.split(Option::is_none);
        let sent = runs.filter(|run| run.iter().flatten().any(|node| node.is_sent));
        gone.dropped = sent.filter_map(ends).collect();
        gone
    }
}

fn tokens(run: &[Option<&Node>]) -> u64 {
    run.iter().flatten().map(|node| node.size.tokens).sum()
}

fn ends(run: &[Option<&Node>]) -> Option<Ends> {
    Some(((*run.first()?)?.seq, (*run.last()?)?.seq))
}
