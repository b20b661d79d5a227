//! From edits to changes. A [`Plan`] exists only if it shrinks the request and fits.

use super::{Cut, Folded, Planner};
use crate::model::{Change, Content, Replaced, Seq};
use crate::session::{Node, Size, Span};

/// One change to what the model sees.
pub(crate) enum Edit<'a> {
    /// A span gives way to its digest.
    Digest {
        span: Span<'a>,
        text: String,
        pin_dropped: bool,
    },
    /// A span gives way to the pointer to a digest further down.
    Pointer(Span<'a>, String),
    Replace(Span<'a>, Content, Replaced),
    /// A tool result keeps its place and gets new content.
    Shorten(&'a Node, Content),
    Offload(&'a Node, Vec<usize>),
    /// The incoming message with this index gets new content.
    Incoming(usize, Content),
}

/// Why there is no plan. Sizes are uncalibrated.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Refusal {
    /// What no plan may touch is too large by itself.
    Overhead(Size),
    /// The smallest request that could be made is still too large.
    TooLarge(Size),
    NothingToFold,
    /// Another writer has begun a change, and has not ended it.
    Unfinished,
    NotOnSurface(Seq),
    Reversed,
    /// The span would be balanced from `start` to `end`.
    SplitsPair {
        start: Seq,
        end: Seq,
    },
    /// The shell's log did not give back an event.
    Unreadable,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub(crate) struct Plan {
    /// What happens to the surface, in the order in which to write it.
    pub changes: Vec<Change>,
    /// New content for incoming messages, by their index.
    pub incoming: Vec<(usize, Content)>,
    /// What those cuts save.
    pub incoming_saved: Size,
    /// The size that the plan was proved against, and the size that it leaves.
    pub fit: Size,
    pub after: Size,
    pub folded: Option<Folded>,
    pub cuts: Vec<Cut>,
    pub images_dropped: usize,
    /// For a fold that is only laid over a caller's history: the end of the request that it was planned for.
    pub since: Option<Seq>,
}

impl Planner<'_> {
    pub(super) fn prove(&self, edits: &[Edit], fit: Size) -> Result<Plan, Refusal> {
        let before = self.size();
        let (removed, added) = edits
            .iter()
            .map(|edit| self.exchange(edit))
            .unzip::<_, _, Vec<_>, Vec<_>>();
        let after = before + added.into_iter().sum() - removed.into_iter().sum();
        if !after.is_within(fit) {
            return Err(Refusal::TooLarge(after));
        }
        // Saving bytes is worth more tokens only where the request would not fit otherwise.
        let is_dearer = after.tokens >= before.tokens && before.is_within(self.goal.fit);
        if is_dearer || self.cost(after) >= self.cost(before) {
            return Err(Refusal::NothingToFold);
        }
        if !self.abilities.is_writable {
            return Err(Refusal::Unfinished);
        }
        let mut plan = Plan {
            changes: Vec::new(),
            incoming: Vec::new(),
            incoming_saved: Size::default(),
            fit,
            after,
            folded: self.folded(edits),
            cuts: edits.iter().filter_map(|edit| self.cut_of(edit)).collect(),
            images_dropped: 0,
            since: None,
        };
        for edit in edits {
            self.add(edit, &mut plan);
        }
        Ok(plan)
    }

    fn add(&self, edit: &Edit, plan: &mut Plan) {
        let change = match edit {
            Edit::Digest { span, text, .. } => Change::Fold {
                span: span.seqs(),
                digest: text.clone(),
                headline: self.headline(plan.folded.as_ref().map_or(0, |it| it.shadowed_nodes)),
            },
            Edit::Pointer(span, text) => Change::Point {
                span: span.seqs(),
                pointer: text.clone(),
            },
            Edit::Replace(span, content, why) => Change::Replace {
                span: span.seqs(),
                content: content.clone(),
                why: why.clone(),
            },
            Edit::Shorten(node, content) => Change::Shorten {
                result: node.seq,
                content: content.clone(),
            },
            Edit::Offload(node, images) => {
                plan.images_dropped += images.len();
                Change::DropImages {
                    node: node.seq,
                    images: images.clone(),
                }
            }
            Edit::Incoming(index, content) => {
                let (whole, kept) = self.exchange(edit);
                plan.incoming_saved = plan.incoming_saved + (whole - kept);
                plan.incoming.push((*index, content.clone()));
                return;
            }
        };
        plan.changes.push(change);
    }

    /// What an edit takes out of the request, and what it puts in.
    pub(super) fn exchange(&self, edit: &Edit) -> (Size, Size) {
        let session = self.session();
        let size_of = |content: &Content| session.meter.content(content, session.surface.adapter());
        match edit {
            Edit::Digest { span, text, .. } | Edit::Pointer(span, text) => {
                (span.size(), size_of(&text.clone().into()))
            }
            Edit::Replace(span, content, _) => (span.size(), size_of(content)),
            Edit::Shorten(node, content) => (node.size, size_of(content)),
            Edit::Offload(node, images) => (
                images
                    .iter()
                    .filter_map(|at| node.images.get(*at))
                    .copied()
                    .sum(),
                Size::default(),
            ),
            Edit::Incoming(index, content) => (
                self.incoming
                    .get(*index)
                    .map(|it| it.size)
                    .unwrap_or_default(),
                size_of(content),
            ),
        }
    }
}
