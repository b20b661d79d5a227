//! How a climb ended: its outcome, and the command that ends the exchange.

use super::{Climb, Errand};
use crate::budget::Goal;
use crate::machine::commit::Commit;
use crate::machine::outcome::Verdict;
use crate::machine::{Action, Attempt, Command, Count, Job, Machine, Outcome, Reason};
use crate::session::Size;
use crate::text::numbers::grouped;

/// A few turns' worth of rescues, which is all that a status needs to explain the present.
const REMEMBERED_RESCUES: usize = 10;
/// A turn that starts in an unfinished change spoils the log, so a shell that fails at ending it is asked again.
const RECOVERIES: u8 = 3;

impl Machine {
    /// Ends a climb, after ending what its half-written fold left unfinished.
    pub(super) fn finish(
        &mut self,
        mut climb: Climb,
        verdict: Verdict,
        commit: Option<Commit>,
    ) -> Command {
        self.end_trial(&mut climb);
        let has_written = climb.commits > 0;
        let last = self.conclude(climb, verdict, commit);
        self.recover(last, if has_written { RECOVERIES } else { 0 })
    }

    /// Asks, up to `tries` times, for the rows that end an unfinished change. Then gives `last`.
    pub(in crate::machine) fn recover(&mut self, last: Command, tries: u8) -> Command {
        match self.dialect.recover(&self.session).filter(|_| tries > 0) {
            Some(transaction) => Command::Commit {
                ticket: self.wait(Job::Recover(Box::new(last), tries - 1)),
                transaction,
            },
            None => last,
        }
    }

    pub(super) fn count(&self, size: Size, goal: &Goal) -> Count {
        Count {
            nodes: self.session.surface.len(),
            tokens: goal.tokens(size),
        }
    }

    pub(super) fn fits(&self, climb: &Climb) -> Verdict {
        let (tokens, limit) = (grouped(climb.before.tokens), self.goal_of(climb).limit);
        let fits = format!("The request has {tokens} tokens and fits {limit}.");
        let unresolved = self.unresolved().filter(|_| climb.errand != Errand::Failed);
        match unresolved {
            Some(unresolved) => (Reason::Fits, format!("{fits} {unresolved}")),
            None => (Reason::Fits, fits),
        }
    }

    fn conclude(
        &mut self,
        climb: Climb,
        (reason, message): Verdict,
        commit: Option<Commit>,
    ) -> Command {
        let goal = self.goal_of(&climb);
        let saved = commit.as_ref().map(|commit| commit.plan.incoming_saved);
        let size = self.size_of(&climb) - saved.unwrap_or_default();
        let is_change = matches!(reason, Reason::Rescued | Reason::ReserveLowered);
        debug_assert!(is_change || commit.is_none());
        let ok = is_change || matches!(reason, Reason::Fits | Reason::Resent);
        let action = match climb.errand {
            Errand::Preflight if commit.is_some() => Action::Fold,
            Errand::Preflight if reason == Reason::Rescued => Action::Prune,
            Errand::Failed if ok => Action::Retry,
            Errand::Rescue { .. } | Errand::Fold(_) if is_change => Action::Retry,
            _ => Action::Pass,
        };
        let (folded, written, cuts, messages) = commit
            .map(|it| (it.plan.folded, it.written, it.plan.cuts, it.messages))
            .unwrap_or_default();
        let mut outcome = Box::new(Outcome {
            ok,
            attempted: is_change || !climb.tiers.is_empty(),
            action,
            reason,
            message,
            before: climb.before,
            after: self.count(size, &goal),
            window: goal.limit,
            tiers: climb.tiers,
            digest_chars: folded.as_ref().map_or(0, |folded| folded.digest_chars),
            folded,
            written,
            cuts,
            max_tokens: climb.max_tokens,
        });
        if is_change {
            outcome.message = outcome.deeds(climb.culprit.is_some());
        }
        self.remember(&outcome);
        match climb.errand {
            Errand::Failed if ok => {
                self.budget.asked = self.session.size();
                Command::Retry { outcome }
            }
            Errand::Failed => Command::Pass {
                outcome: Some(outcome),
            },
            Errand::Preflight => Command::Enter {
                messages,
                outcome: Some(outcome),
            },
            Errand::Rescue { .. } | Errand::Fold(_) => Command::Done { outcome },
        }
    }

    fn remember(&mut self, outcome: &Outcome) {
        let history = &mut self.memory.history;
        if history.len() == REMEMBERED_RESCUES {
            history.pop_front();
        }
        history.push_back(Attempt {
            at: self.session.time,
            action: outcome.action,
            reason: outcome.reason,
            tiers: outcome.tiers.clone(),
            message: outcome.message.clone(),
        });
    }
}
