//! Trial before commit. Where a refusal may or may not be about size, the server settles it, and a wrong guess
//! costs no history.

use super::rungs::LONGEST_ERROR;
use super::{Climb, Rung};
use crate::budget::{Detection, Ground, Policy, Route, Server};
use crate::dialect::Transaction;
use crate::machine::commit::Commit;
use crate::machine::outcome::Verdict;
use crate::machine::{Command, Machine, Reason, Reply, Tier, TierName};
use crate::model::Seq;
use crate::session::Log;
use crate::text::{Cause, Classification};

/// The smallest output that every API takes: Responses refuses less.
const LEAST_OUTPUT: u64 = 16;
/// One plan, then a much deeper one.
const MOST_PLANS: u8 = 2;
/// Trials that cured nothing are made again so many turns later, and then ever more rarely.
const FIRST_PAUSE: u32 = 2;
/// A request is far below a limit that would hold so many of it. No estimate is off by that much.
const FAR_BELOW: u64 = 2;

/// What is remembered of doubtful refusals, until a request is answered.
#[derive(Default)]
pub(super) struct Doubts {
    /// This turn's request has been sent again unchanged.
    has_resent: bool,
    uncured: Option<Uncured>,
}

impl Doubts {
    pub fn start_turn(&mut self) {
        self.has_resent = false;
        if let Some(uncured) = &mut self.uncured {
            uncured.turns = uncured.turns.saturating_add(1);
        }
    }
}

/// An unexplained refusal that trials did not cure. They may have met a passing fault, or a very small window.
struct Uncured {
    complaint: Complaint,
    /// There was a smaller request to try.
    has_tried: bool,
    /// The turns since, and how many must pass before the next trials.
    turns: u32,
    pause: u32,
}

/// What tells one unexplained refusal from another.
#[derive(PartialEq, Eq)]
struct Complaint {
    route: Route,
    status: Option<u16>,
    /// Without those that hold a digit, such as a request's id.
    words: Vec<String>,
    /// What no trial could fold.
    kept: Vec<Seq>,
}

/// The trials of one climb.
pub(super) struct Trial {
    /// What was known before an unexplained refusal was supposed to be an overflow. A claim needs no supposing.
    before_supposing: Option<Box<Server>>,
    plans_refused: u8,
}

impl Trial {
    /// The refusal claims an overflow, and no trial has spoken against that.
    pub fn trusts_the_wording(&self) -> bool {
        self.before_supposing.is_none() && self.plans_refused == 0
    }
}

impl Machine {
    pub(super) fn has_trials(&self) -> bool {
        self.host.live && self.host.trials && !self.config.options.zero_model_only
    }

    /// Whether a trial must show that a smaller request cures this failure.
    pub(super) fn is_in_doubt(&self, detection: &Detection) -> bool {
        if !self.has_trials() || detection.is_starved() {
            return false;
        }
        if detection.may_pass() || !detection.overflow {
            return detection.may_pass();
        }
        let route = &self.budget.route;
        let policy = Policy {
            wants_proof: true,
            ..self.policy(route)
        };
        let known = self.budget.goal(route, &self.session, &policy).ceiling;
        let size = self.session.size();
        let is_far_below =
            size.tokens < known.tokens / FAR_BELOW && size.bytes < known.bytes / FAR_BELOW;
        is_far_below && !states_a_figure(&detection.reading)
    }

    pub(super) fn start_trial(
        &mut self,
        mut climb: Climb,
        detection: &Detection,
        log: &dyn Log,
    ) -> Command {
        let mut before_supposing = None;
        if detection.may_pass() {
            let uncured = self.uncured();
            if let Some(uncured) = uncured.filter(|it| it.turns < it.pause) {
                let verdict = self.verdict_on(uncured);
                return self.finish(climb, verdict, None);
            }
            let goes_deeper = uncured.is_some_and(|it| it.has_tried);
            if !std::mem::replace(&mut self.memory.doubts.has_resent, true) {
                let message = "The refusal names no cause, so the request is sent again as it is.";
                return self.finish(climb, (Reason::Resent, message.into()), None);
            }
            before_supposing = Some(Box::new(self.budget.server()));
            let size = self.session.size();
            self.budget.refuse(
                &Classification::default(),
                Ground::Guessed,
                size,
                &self.session,
            );
            if goes_deeper {
                self.budget.guess_deepest();
            }
        }
        self.memory.attempts += 1;
        climb.trial = Some(Trial {
            before_supposing,
            plans_refused: 0,
        });

        if detection.reading.kind == Cause::Payload {
            return self.advance(climb, log);
        }
        self.try_reserve_below(climb, self.reserve(), log)
    }

    /// A plan's trial reserves next to nothing. It would pass, and history go, where the reserve alone is at fault.
    fn try_reserve_below(&mut self, climb: Climb, refused: u64, log: &dyn Log) -> Command {
        let outweighs_prompt = refused > climb.before.tokens;
        match self
            .blind_reserve_below(refused)
            .filter(|_| outweighs_prompt)
        {
            Some(max_tokens) => Command::Try {
                route: climb.route.clone(),
                transaction: Transaction::new(self.session.next_seq),
                max_tokens,
                ticket: self.wait_on(climb, Rung::TryReserve(max_tokens)),
            },
            None => self.advance(climb, log),
        }
    }

    pub(super) fn tried_reserve(
        &mut self,
        mut climb: Climb,
        max_tokens: u64,
        reply: Reply,
        log: &dyn Log,
    ) -> Command {
        let tokens = climb.before.tokens;
        climb.tiers.push(tier(&reply, tokens, tokens));
        match reply {
            Reply::Done => {
                self.end_trial(&mut climb);
                self.lower_reserve(climb, max_tokens)
            }
            Reply::Refused(_) => self.try_reserve_below(climb, max_tokens, log),
            _ if climb.trial.as_ref().is_some_and(Trial::trusts_the_wording) => {
                self.advance(climb, log)
            }
            _ => self.without_a_verdict(climb),
        }
    }

    pub(super) fn try_plan(&mut self, climb: Climb, commit: Commit) -> Command {
        debug_assert!(commit.messages.is_none(), "preflight has no trials");
        Command::Try {
            route: climb.route.clone(),
            transaction: commit.transaction.clone(),
            max_tokens: LEAST_OUTPUT,
            ticket: self.wait_on(climb, Rung::TryPlan(Box::new(commit))),
        }
    }

    pub(super) fn tried_plan(
        &mut self,
        mut climb: Climb,
        commit: Commit,
        reply: Reply,
        log: &dyn Log,
    ) -> Command {
        let after = self.goal_of(&climb).tokens(commit.plan.after);
        climb.tiers.push(tier(&reply, climb.before.tokens, after));
        let Some(mut trial) = climb.trial.take() else {
            debug_assert!(false, "only a trial tries a plan");
            return self.give_up_trials(climb);
        };
        let refusal = match &reply {
            Reply::Done => return self.commit(climb, commit, log),
            Reply::Refused(failure) => Some(Detection::of_a_trial(
                failure,
                &commit.plan.changes,
                self.history(log),
                self.config.classifier(),
            )),
            _ => None,
        };
        // A rate limit or a lost connection says nothing of size.
        let Some(refusal) = refusal.filter(|it| it.overflow || it.is_unexplained_refusal()) else {
            if trial.trusts_the_wording() {
                return self.commit(climb, commit, log);
            }
            climb.trial = Some(trial);
            return self.without_a_verdict(climb);
        };

        // A claim that a trial repeats is still a claim. After a refusal that explained nothing, all is a guess.
        let ground = match trial.before_supposing {
            Some(_) => Ground::Guessed,
            None => refusal.ground(),
        };
        let reading = Some(refusal.reading).filter(|it| it.kind.is_overflow());
        let reading = reading.unwrap_or_default();
        self.budget
            .refuse_trial(&reading, ground, commit.plan.after, &self.session);
        if states_a_figure(&reading) {
            // Nothing is in doubt any more.
            return self.advance(climb, log);
        }
        trial.plans_refused += 1;
        let is_last = trial.plans_refused >= MOST_PLANS;
        // The verdict will stand, so it must not rest on a cut that a small window could still refuse.
        self.budget.guess_deepest();
        climb.trial = Some(trial);
        if is_last {
            self.give_up_trials(climb)
        } else {
            self.advance(climb, log)
        }
    }

    fn without_a_verdict(&mut self, climb: Climb) -> Command {
        let message = "The server gave no verdict on a smaller request, so nothing was folded. Send the message again.";
        self.finish(climb, (Reason::TrialsRefused, message.into()), None)
    }

    pub(super) fn give_up_trials(&mut self, climb: Climb) -> Command {
        let pause = self.uncured().map(|it| it.pause.saturating_mul(2));
        let uncured = Uncured {
            complaint: self.newest_refusal(),
            has_tried: climb.trial.as_ref().is_none_or(|it| it.plans_refused > 0),
            turns: 0,
            pause: pause.unwrap_or(FIRST_PAUSE),
        };
        let verdict = self.verdict_on(&uncured);
        self.memory.doubts.uncured = Some(uncured);
        self.finish(climb, verdict, None)
    }

    fn verdict_on(&self, uncured: &Uncured) -> Verdict {
        let message = if uncured.has_tried {
            format!(
                "A much smaller request is not accepted either, so size does not seem to be the cause, and nothing was folded. If you know the model's limit, give it {}.",
                self.reader().give_limit()
            )
        } else {
            "The refusal names no cause, and too little of the request can be folded.".into()
        };
        (Reason::TrialsRefused, message)
    }

    /// What earlier trials made of a refusal like the newest.
    fn uncured(&self) -> Option<&Uncured> {
        let uncured = self.memory.doubts.uncured.as_ref();
        uncured.filter(|it| it.complaint == self.newest_refusal())
    }

    /// Takes back what a climb supposed and no trial bore out.
    pub(super) fn end_trial(&mut self, climb: &mut Climb) {
        if let Some(server) = climb.trial.take().and_then(|it| it.before_supposing) {
            self.budget.restore(*server);
        }
    }

    fn newest_refusal(&self) -> Complaint {
        let failure = self.budget.failure.as_ref();
        let words = failure.iter().flat_map(|it| it.message.split_whitespace());
        let words = words.filter(|word| !word.contains(char::is_numeric));
        Complaint {
            route: self.budget.route.clone(),
            status: failure.and_then(|failure| failure.reading.effective_status),
            words: words.map(str::to_owned).collect(),
            kept: self.kept().map(|node| node.seq).collect(),
        }
    }
}

fn states_a_figure(reading: &Classification) -> bool {
    reading.limit.is_some() || reading.requested.is_some()
}

fn tier(reply: &Reply, before: u64, after: u64) -> Tier {
    let error = match reply {
        Reply::Refused(failure) => Some(&failure.message),
        Reply::Failed(error) => Some(error),
        _ => None,
    };
    Tier {
        error: error.map(|error| error.chars().take(LONGEST_ERROR).collect()),
        ..Tier::new(TierName::Trial, *reply == Reply::Done, before, after)
    }
}
