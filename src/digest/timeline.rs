//! The original events behind a span, read newest first and only as far as they can reach the digest.

use std::collections::BTreeMap;

use super::call::Deed;
use super::outcome::Outcome;
use super::sieve::Sieve;
use super::{Brief, Occasion};
use crate::model::{Block, Kind, Message, Seq};
use crate::session::{History, Node};

/// How many bytes of the newest folded nodes are read in full, and as many of the kept ones.
const RECENT_BYTES: u64 = 1_200_000;
/// What a node counts for at least and at most, so that neither crumbs nor one giant use up the reading.
const NODE_BYTES: (u64, u64) = (800, 100_000);

pub(super) struct Timeline<'a> {
    pub history: History<'a>,
    /// All that the folded nodes stand for, oldest first.
    pub originals: Vec<&'a Node>,
    /// The recent messages, folded or kept, newest first.
    pub recent: Vec<Said<'a>>,
    /// The recent calls, and older ones of lasting effect, newest first.
    pub steps: Vec<Step>,
    /// The folded nodes were an exploration, so what they read is to be forgotten.
    pub is_rewind: bool,
}

pub(super) struct Said<'a> {
    pub node: &'a Node,
    pub message: Message,
    pub is_kept: bool,
}

/// A call and its result.
pub(super) struct Step {
    pub tool: String,
    pub deed: Deed,
    pub outcome: Outcome,
    pub called: Seq,
    /// The result's seq, or the call's if there is none.
    pub answered: Seq,
    /// Empty unless the step is recent.
    pub output: String,
    pub is_recent: bool,
    pub is_kept: bool,
}

impl<'a> Timeline<'a> {
    pub fn read(history: History<'a>, brief: &Brief<'a>) -> Self {
        let originals = history.originals(brief.folded);
        let mut nodes: Vec<_> = originals.iter().map(|node| (*node, false)).collect();
        nodes.extend(brief.kept.iter().map(|node| (*node, true)));
        nodes.sort_by_cached_key(|(node, _)| node.origin.1);

        let is_rewind = matches!(brief.occasion, Occasion::Rewind { .. });
        let mut timeline = Self {
            history,
            originals,
            recent: Vec::new(),
            steps: Vec::new(),
            is_rewind,
        };
        let (mut folded_left, mut kept_left) = (RECENT_BYTES, RECENT_BYTES);
        let (mut results, mut sieve) = (BTreeMap::new(), Sieve::new());
        for (node, is_kept) in nodes.into_iter().rev() {
            let left = if is_kept {
                &mut kept_left
            } else {
                &mut folded_left
            };
            let is_recent = *left > 0;
            *left = left.saturating_sub(node.size.bytes.clamp(NODE_BYTES.0, NODE_BYTES.1));
            let makes_calls = node.kind == Kind::Assistant && !node.calls.is_empty();
            let may_last = || sieve.passes(node.seq, history);
            let message = (is_recent || makes_calls && may_last())
                .then(|| history.message(node))
                .flatten();
            if node.kind == Kind::Result {
                let place = (is_recent && message.is_some()).then_some(timeline.recent.len());
                results.extend(node.calls.first().map(|call| (*call, (node, place))));
            } else if makes_calls {
                let mut answers = node.calls.iter().rev().map(|call| results.remove(call));
                for block in message
                    .iter()
                    .flat_map(|message| message.blocks.iter().rev())
                {
                    if let Block::Call {
                        name, arguments, ..
                    } = block
                    {
                        let step = timeline.step(node, name, arguments, answers.next().flatten());
                        let step = Step {
                            is_recent,
                            is_kept,
                            ..step
                        };
                        sieve.note(&step);
                        timeline.steps.push(step);
                    }
                }
                answers.for_each(drop);
            }
            timeline
                .recent
                .extend(message.filter(|_| is_recent).map(|message| Said {
                    node,
                    message,
                    is_kept,
                }));
        }
        timeline
    }

    /// `result` comes with its place among the recent messages, if it has one.
    fn step(
        &self,
        call: &Node,
        tool: &str,
        arguments: &str,
        result: Option<(&Node, Option<usize>)>,
    ) -> Step {
        let deed = Deed::of(tool, arguments, self.history.session.cwd.as_deref());
        let output = match result {
            Some((node, _)) if matches!(deed, Deed::Ask(_) | Deed::Plan(_)) => {
                self.history.message(node).as_ref().map(words)
            }
            _ => result.and_then(|(_, place)| Some(words(&self.recent.get(place?)?.message))),
        };
        let output = output.unwrap_or_default();
        Step {
            outcome: result.map_or(Outcome::Unknown, |(node, _)| {
                Outcome::of(tool, &deed, node.failed, &output)
            }),
            tool: tool.to_owned(),
            deed,
            called: call.seq,
            answered: result.map_or(call.seq, |(node, _)| node.seq),
            output,
            is_recent: false,
            is_kept: false,
        }
    }

    /// The folded steps, newest first.
    pub fn folded_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps
            .iter()
            .filter(|step| !step.is_kept && !matches!(step.deed, Deed::Own))
    }
}

/// A message's text blocks, without its reasoning, calls and images.
pub(super) fn words(message: &Message) -> String {
    let texts = message.blocks.iter().filter_map(|block| {
        if let Block::Text(text) = block {
            Some(&**text)
        } else {
            None
        }
    });
    texts.collect::<Vec<_>>().join("\n")
}
