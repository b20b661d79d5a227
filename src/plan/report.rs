//! What a plan folds and cuts, as callers are told.

use serde::Serialize;

use super::{Edit, Planner};
use crate::model::{Replaced, Seq};
use crate::session::Node;

/// The history that a fold replaces.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Folded {
    /// The first folded node.
    pub start: Seq,
    /// The last folded node.
    pub end: Seq,
    /// How many nodes are folded.
    pub shadowed_nodes: usize,
    /// What they cost.
    pub shadowed_tokens: u64,
    /// What the nodes that stay cost.
    pub retained_tokens: u64,
    /// The digest's length.
    pub digest_chars: usize,
    /// Whether the first user message is folded too.
    pub pin_dropped: bool,
    /// The digest. It is left out of JSON, where it would reach the model twice.
    #[serde(skip)]
    pub digest: String,
}

/// Something too large that an excerpt replaces.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Cut {
    /// Its first node, or the inbox event of an incoming message.
    pub start_seq: Seq,
    /// Its last node.
    pub end_seq: Seq,
    /// What it costs whole.
    pub tokens: u64,
    /// What its excerpt costs.
    pub kept_tokens: u64,
    /// How many messages it holds.
    pub parts: usize,
}

impl Planner<'_> {
    pub(super) fn folded(&self, edits: &[Edit]) -> Option<Folded> {
        let (mut digests, mut nodes, mut is_pin_dropped) = (Vec::new(), Vec::<&Node>::new(), false);
        for edit in edits {
            match edit {
                Edit::Digest {
                    span,
                    text,
                    pin_dropped,
                } => {
                    digests.push(text.as_str());
                    nodes.extend(span.nodes());
                    is_pin_dropped |= pin_dropped;
                }
                Edit::Pointer(span, _) => nodes.extend(span.nodes()),
                _ => {}
            }
        }
        let digest = digests.join("\n");
        let size = nodes.iter().map(|node| node.size).sum();
        Some(Folded {
            start: nodes.iter().min_by_key(|node| node.origin)?.seq,
            end: nodes.iter().max_by_key(|node| node.origin)?.seq,
            shadowed_nodes: nodes.len(),
            shadowed_tokens: self.goal.tokens(size),
            retained_tokens: self.goal.tokens(self.session().surface.size() - size),
            digest_chars: digest.chars().count(),
            pin_dropped: is_pin_dropped,
            digest,
        })
    }

    pub(super) fn cut_of(&self, edit: &Edit) -> Option<Cut> {
        let seqs = match edit {
            Edit::Replace(span, _, Replaced::Excerpt) => span.seqs(),
            Edit::Shorten(node, _) => vec![node.seq],
            Edit::Incoming(index, _) => vec![self.incoming.get(*index)?.stored_in?],
            _ => return None,
        };
        let (whole, kept) = self.exchange(edit);
        Some(Cut {
            start_seq: *seqs.first()?,
            end_seq: *seqs.last()?,
            tokens: self.goal.tokens(whole),
            kept_tokens: self.goal.tokens(kept),
            parts: seqs.len(),
        })
    }
}
