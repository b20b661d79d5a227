//! From edits to a transaction. A [`Plan`] exists only if it shrinks the request and fits.

use serde::Serialize;
use serde_json::value::RawValue;

use super::Planner;
use crate::session::{Node, Size, Span};
use crate::wire::{self, Content, Priced, Replaced, Seq, Transaction, Writer};

/// One change to what the model sees.
pub(crate) enum Edit<'a> {
    /// A span gives way to its digest, inside a bracket.
    Digest {
        span: Span<'a>,
        text: String,
        pin_dropped: bool,
    },
    /// A span gives way to the pointer to a digest further down, inside a bracket.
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
    OpenBracket,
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

/// The four events of a fold.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Written {
    /// The bracket's id.
    pub compaction_id: String,
    /// `compaction/start`.
    pub start_seq: Seq,
    /// `compaction/summary`.
    pub meta_seq: Seq,
    /// The message that holds the digest.
    pub replacement_seq: Seq,
    /// `compaction/end`.
    pub end_seq: Seq,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub(crate) struct Plan {
    pub transaction: Transaction,
    /// All the incoming messages, where any of them is cut.
    pub incoming: Option<Vec<Box<RawValue>>>,
    /// What those cuts save.
    pub incoming_saved: Size,
    /// The size that the plan was proved against, and the size that it leaves.
    pub fit: Size,
    pub after: Size,
    pub folded: Option<Folded>,
    pub written: Option<Written>,
    pub cuts: Vec<Cut>,
    pub images_dropped: usize,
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
        if self.cost(after) >= self.cost(before) {
            return Err(Refusal::NothingToFold);
        }
        self.write(self.writer()?, edits, fit, after)
            .ok_or(Refusal::Unreadable)
    }

    /// What an edit takes out of the request, and what it puts in.
    pub(super) fn exchange(&self, edit: &Edit) -> (Size, Size) {
        let meter = &self.session().meter;
        match edit {
            Edit::Digest { span, text, .. } | Edit::Pointer(span, text) => {
                (span.size(), meter.content(&text.clone().into()))
            }
            Edit::Replace(span, content, _) => (span.size(), meter.content(content)),
            Edit::Shorten(node, content) => (node.size, meter.content(content)),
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
                meter.content(content),
            ),
        }
    }

    /// A writer that first ends a bracket left open, which would make any other illegal.
    fn writer(&self) -> Result<Writer, Refusal> {
        let mut writer = self.session().writer();
        match &self.session().bracket {
            Some(open)
                if open.turn == self.session().turn
                    && (self.options.repair_transactions || open.is_own()) =>
            {
                writer
                    .abandon(open)
                    .map(|()| writer)
                    .ok_or(Refusal::OpenBracket)
            }
            Some(_) => Err(Refusal::OpenBracket),
            None => Ok(writer),
        }
    }

    fn write(&self, mut writer: Writer, edits: &[Edit], fit: Size, after: Size) -> Option<Plan> {
        let (mut written, mut incoming, mut incoming_saved, mut offloads) =
            (None, None, Size::default(), Vec::new());
        for edit in edits {
            match edit {
                Edit::Digest { span, text, .. } => {
                    let (compaction_id, [start_seq, meta_seq, replacement_seq, end_seq]) =
                        writer.fold(&span.priced(), &text.clone().into())?;
                    written = Some(Written {
                        compaction_id,
                        start_seq,
                        meta_seq,
                        replacement_seq,
                        end_seq,
                    });
                }
                Edit::Pointer(span, text) => {
                    drop(writer.fold(&span.priced(), &text.clone().into())?)
                }
                Edit::Replace(span, content, why) => {
                    writer.replace(&span.priced(), content, why)?
                }
                Edit::Shorten(node, content) => {
                    let priced = Priced {
                        seqs: vec![node.seq],
                        price: node.price,
                    };
                    writer.shorten_result(&priced, &self.history.log.event(node.seq)?, content)?;
                }
                Edit::Offload(node, images) => offloads.push((node.seq, images.clone())),
                Edit::Incoming(index, content) => {
                    let all = incoming.get_or_insert_with(|| {
                        self.incoming
                            .iter()
                            .map(|it| it.raw.clone())
                            .collect::<Vec<_>>()
                    });
                    let message = all.get_mut(*index)?;
                    *message = wire::with_content(message, content)?;
                    let (whole, kept) = self.exchange(edit);
                    incoming_saved = incoming_saved + (whole - kept);
                }
            }
        }
        if !offloads.is_empty() {
            writer.offload(&offloads)?;
        }
        Some(Plan {
            transaction: writer.finish(),
            incoming,
            incoming_saved,
            fit,
            after,
            folded: self.folded(edits),
            written,
            cuts: edits.iter().filter_map(|edit| self.cut_of(edit)).collect(),
            images_dropped: offloads.iter().map(|(_, images)| images.len()).sum(),
        })
    }

    fn folded(&self, edits: &[Edit]) -> Option<Folded> {
        let (digest, pin_dropped) = edits.iter().find_map(|edit| match edit {
            Edit::Digest {
                text, pin_dropped, ..
            } => Some((text.clone(), *pin_dropped)),
            _ => None,
        })?;
        let nodes = edits.iter().flat_map(|edit| match edit {
            Edit::Digest { span, .. } | Edit::Pointer(span, _) => span.nodes(),
            _ => &[],
        });
        let size = nodes.clone().map(|node| node.size).sum();
        Some(Folded {
            start: nodes.clone().min_by_key(|node| node.origin)?.seq,
            end: nodes.clone().max_by_key(|node| node.origin)?.seq,
            shadowed_nodes: nodes.count(),
            shadowed_tokens: self.goal.tokens(size),
            retained_tokens: self.goal.tokens(self.session().surface.size() - size),
            digest_chars: digest.chars().count(),
            pin_dropped,
            digest,
        })
    }

    fn cut_of(&self, edit: &Edit) -> Option<Cut> {
        let seqs = match edit {
            Edit::Replace(span, _, Replaced::Excerpt) => span.seqs(),
            Edit::Shorten(node, _) => vec![node.seq],
            Edit::Incoming(index, _) => vec![
                self.session()
                    .inbox_of(&self.incoming.get(*index)?.message)?,
            ],
            _ => return None,
        };
        let (whole, kept) = self.exchange(edit);
        let (tokens, kept_tokens) = (self.goal.tokens(whole), self.goal.tokens(kept));
        Some(Cut {
            start_seq: *seqs.first()?,
            end_seq: *seqs.last()?,
            tokens,
            kept_tokens,
            parts: seqs.len(),
        })
    }
}
