//! The promises that hold in every host, judged by the host's own surface and the server's own count.

use ctxfold::{Command, Outcome, Reason, RewindError};

use super::Agent;
use super::exchange::Exchange;
use crate::trace::trace;
use crate::world::{Node, Role, World, units};

impl<W: World> Agent<W> {
    /// After the engine's events, or some of them, have been written.
    pub(super) fn check_commit(
        &mut self,
        before: &[Node],
        is_whole: bool,
        exchange: &mut Exchange,
    ) {
        let surface = self.world.surface();
        let only_in = |nodes: &[Node], others: &[Node]| -> Vec<Node> {
            let is_alone = |node: &&Node| others.iter().all(|other| other.seq != node.seq);
            nodes.iter().filter(is_alone).cloned().collect()
        };
        let (gone, added) = (only_in(before, surface), only_in(surface, before));
        let is_gone = |seq: usize| gone.iter().any(|node| node.seq == seq);

        let (was, is) = (self.weigh(before, None), self.weigh(surface, None));
        trace(format_args!("  {was:?} becomes {is:?}"));
        if exchange.is_step && is.tokens > was.tokens && self.is_owed_text(&gone) {
            // It is no rescue, so the exchange need not report it.
            exchange.commits -= 1;
            return self.check_restoration(&gone, &added);
        }
        if is_whole && !gone.is_empty() {
            assert!(
                is.tokens < was.tokens || is.bytes < was.bytes,
                "the request does not shrink"
            );
        }
        if exchange.is_preflight && exchange.commits == 1 && was != is {
            assert!(
                !self.setup.is_at_ease(was),
                "a request that fits with ease is shrunk"
            );
        }
        let prompt = before.iter().rfind(|node| node.role == Role::System);
        assert!(
            prompt.is_none_or(|node| !is_gone(node.seq)),
            "the system prompt is folded"
        );
        for unit in units(before) {
            let is_kept = unit.iter().any(|node| self.kept.contains(&node.seq));
            assert!(
                !is_kept || !unit.iter().any(|node| is_gone(node.seq)),
                "a kept message is folded"
            );
        }
        if exchange.is_rewind {
            let was_read = |node: &Node| {
                node.role == Role::User || node.role == Role::Assistant && node.calls.is_empty()
            };
            assert!(
                !gone.iter().any(was_read),
                "the dialogue with the user is folded"
            );
            assert!(
                gone.is_empty() || !self.marks.is_empty(),
                "a rewind without an open mark"
            );
        }
        exchange.oldest_gone = gone
            .iter()
            .map(|node| node.origin)
            .chain(exchange.oldest_gone)
            .min();
        self.world.check_commit(&gone, &added);
    }

    /// Whether these are all summaries of the host's that may have taken a note or a kept message out of view.
    fn is_owed_text(&self, nodes: &[Node]) -> bool {
        let is_owed = |node: &Node| {
            node.role == Role::Summary && (self.has_noted || self.kept.contains(&node.seq))
        };
        !nodes.is_empty() && nodes.iter().all(is_owed)
    }

    /// The one commit that may grow a request: each summary gets back what it took.
    fn check_restoration(&mut self, summaries: &[Node], restored: &[Node]) {
        assert_eq!(summaries.len(), restored.len(), "a summary is lost");
        for (summary, restored) in summaries.iter().zip(restored) {
            for seq in self.kept.iter_mut().filter(|seq| **seq == summary.seq) {
                *seq = restored.seq;
            }
            self.world.note_restoration(restored.seq);
        }
        self.world.check_commit(summaries, &[]);
    }

    /// When an exchange is over.
    pub(super) fn check_ending(&mut self, command: &Command, exchange: &Exchange) {
        assert!(!self.world.is_mid_change(), "a change is left unfinished");
        self.world.check_ending();
        let wrote = match command {
            Command::Retry { outcome } => {
                assert!(outcome.ok, "a retry without a success");
                self.check_outcome(outcome)
            }
            Command::Done { outcome }
            | Command::Pass {
                outcome: Some(outcome),
            }
            | Command::Enter {
                outcome: Some(outcome),
                ..
            } => self.check_outcome(outcome),
            Command::Rewound { rewound } => {
                let start = self.close_mark(rewound.mark_id);
                assert!(
                    exchange.oldest_gone.is_some_and(|seq| seq >= start),
                    "history from before the mark is folded"
                );
                self.tally.rewinds += 1;
                true
            }
            Command::RewindFailed { code, .. } => {
                let is_missing = *code == RewindError::NoCheckpoint;
                assert_eq!(
                    is_missing,
                    self.store.is_none(),
                    "a mark is lost or made up"
                );
                let is_too_small = matches!(code, RewindError::EmptyRegion | RewindError::Shrink);
                assert!(
                    !exchange.is_clean || is_too_small || is_missing,
                    "{command:?}"
                );
                false
            }
            Command::MarkDropped { mark, .. } => {
                if let Some(mark) = mark {
                    self.close_mark(mark.id);
                }
                false
            }
            Command::Inject { .. } => {
                assert!(!self.marks.is_empty(), "a reminder without an open mark");
                false
            }
            Command::Steered { .. } => true,
            _ => false,
        };
        assert!(
            wrote || exchange.commits == 0 || !exchange.is_clean,
            "{command:?} has written something"
        );
    }

    /// Whether it says that the log was changed.
    fn check_outcome(&mut self, outcome: &Outcome) -> bool {
        let is_rescued = outcome.reason == Reason::Rescued;
        self.tally.rescues += usize::from(is_rescued);
        is_rescued
    }

    /// Gives the seq that its exploration starts at.
    fn close_mark(&mut self, id: u64) -> usize {
        let place = self.marks.iter().position(|(open, _)| *open == id);
        let (_, start) = self
            .marks
            .remove(place.unwrap_or_else(|| panic!("mark {id} is used twice")));
        start
    }
}
