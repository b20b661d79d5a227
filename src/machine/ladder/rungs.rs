//! Up the ladder: the reserve, T1 and T2 where the host has them, then one proved plan for T3 and T4.

use super::{Climb, Errand, Predicament, Rung};
use crate::budget::{Goal, Policy};
use crate::config::Mode;
use crate::machine::commit::Commit;
use crate::machine::reserve::{LEAST_WINDOW, Remedy};
use crate::machine::{Command, Job, Machine, Reason, Reply, Ticket, Tier, TierName};
use crate::model::Kind;
use crate::plan::{Plan, Planner, Refusal};
use crate::session::{Log, Size};

/// Enough of a shell's error to tell what went wrong, and too little to flood a tool's result.
pub(super) const LONGEST_ERROR: usize = 400;

impl Machine {
    /// Takes the next rung that is worth taking.
    pub(super) fn advance(&mut self, mut climb: Climb, log: &dyn Log) -> Command {
        let is_automatic = matches!(climb.errand, Errand::Failed | Errand::Preflight);
        if is_automatic && climb.culprit.is_none() {
            self.lift();
        }
        let (goal, size) = (self.goal_of(&climb), self.size_of(&climb));
        if let Some(culprit) = climb.culprit {
            // A second refusal shows that the server's words were misread.
            let is_second_try = self.memory.attempts > 1;
            let planner = self.planner(log, &[], &goal);
            let plan = planner.without(culprit, is_second_try);
            return self.propose(climb, plan, log);
        }
        if let Some((predicament, verdict)) = self.memory.hopeless.clone()
            && is_automatic
            && predicament == self.predicament(size, &goal)
        {
            return self.finish(climb, verdict, None);
        }
        if let Errand::Fold(span) = climb.errand {
            let planner = self.planner(log, &[], &goal);
            let plan = match span {
                Some((start, end)) => planner.fold_between(start, end),
                None => planner.fold_oldest(),
            };
            return self.propose(climb, plan, log);
        }

        if !climb.has_passed(TierName::LowerReserve) && climb.trial.is_none() {
            // A wish to save cost is no reason to shorten replies.
            let by_the_server = Policy {
                fold_at: None,
                ..self.policy_of(&climb)
            };
            let goal = self
                .budget
                .goal(&climb.route, &self.session, &by_the_server);
            match self.reserve_remedy(size, &goal) {
                Some(Remedy::Lower(max_tokens)) => return self.lower_reserve(climb, max_tokens),
                Some(Remedy::Refuse(verdict)) => return self.finish(climb, verdict, None),
                None => {}
            }
        }
        if is_automatic && self.refolds.is_some() {
            let steady = Policy {
                is_steady: true,
                ..self.policy_of(&climb)
            };
            let steady = self.budget.goal(&climb.route, &self.session, &steady);
            let plan = self.refold(&steady.for_a_step(), &goal.for_a_step(), log);
            return self.propose(climb, plan, log);
        }
        let planner = self.planner(log, &climb.incoming, &goal);
        for name in [TierName::Prune, TierName::HostCompaction] {
            if climb.has_passed(name) {
                continue;
            }
            let skipped = match name {
                TierName::Prune => self.why_not_prune(&climb, &planner),
                _ => self.why_not_compact(&climb, &planner, &goal),
            };
            let Some(why) = skipped else {
                let ticket = self.wait_on(climb, Rung::Host(name, size));
                return match name {
                    TierName::Prune => Command::Prune { ticket },
                    _ => Command::Compact { ticket },
                };
            };
            let tokens = goal.tokens(size);
            climb.tiers.push(Tier {
                skipped: Some(why.into()),
                ..Tier::new(name, false, tokens, tokens)
            });
        }
        let plan = planner.rescue();
        self.propose(climb, plan, log)
    }

    /// Goes on with a climb once the shell has carried out `rung`.
    pub(in crate::machine) fn climbed(
        &mut self,
        mut climb: Climb,
        rung: Rung,
        reply: Reply,
        log: &dyn Log,
    ) -> Command {
        if climb.errand == Errand::Failed {
            self.aim_at_logged_route();
        }
        let has_landed = matches!(&rung, Rung::Commit(commit, _) if self.has_landed(commit));
        if reply == Reply::Cancelled && !has_landed {
            let verdict = (Reason::Cancelled, "The rescue was cancelled.".into());
            return self.finish(climb, verdict, None);
        }
        let error: Option<String> = match &reply {
            Reply::Failed(error) => Some(error.chars().take(LONGEST_ERROR).collect()),
            _ => None,
        };
        let size = self.size_of(&climb);
        let (name, before, is_change) = match rung {
            Rung::Commit(commit, before) => {
                return self.committed(climb, *commit, before, error, log);
            }
            Rung::TryPlan(commit) => return self.tried_plan(climb, *commit, reply, log),
            Rung::TryReserve(tokens) => return self.tried_reserve(climb, tokens, reply, log),
            Rung::Host(name, before) => (name, before, size.tokens < before.tokens),
            Rung::Reserve(max_tokens) => {
                // Where the server has taken this very history, or it is tiny, a fold would be the wrong cure.
                let is_tiny =
                    climb.errand == Errand::Preflight && climb.before.tokens < LEAST_WINDOW;
                let is_no_cure = is_tiny || climb.has_passed(TierName::Trial);
                if let Some(cause) = error.as_ref().filter(|_| is_no_cure) {
                    let message = format!(
                        "The host did not lower the reserved output ({cause}). Set {} to at most {max_tokens}.",
                        self.reader().reserve()
                    );
                    return self.finish(climb, (Reason::Reserve, message), None);
                }
                if error.is_none() {
                    let goal = self.goal_of(&climb);
                    let ground = self.ground_for_a_reserve(&goal);
                    if self.reserve_beside_a_fold(&goal) != Some(max_tokens) {
                        self.budget.blame_the_reserve(&climb.route);
                    }
                    self.budget.lower_reserve(&climb.route, max_tokens, ground);
                    climb.max_tokens = Some(max_tokens);
                }
                (TierName::LowerReserve, size, error.is_none())
            }
        };

        let is_lane_refusal = |error: &String| self.config.classifier().is_lane_refusal(error);
        let lane_refusal =
            name == TierName::HostCompaction && error.as_ref().is_some_and(is_lane_refusal);
        self.memory.lane_refused |= lane_refusal;
        let goal = self.goal_of(&climb);
        let ok = is_change && size.is_within(goal.fit);
        climb.tiers.push(Tier {
            error,
            lane_refusal,
            ..Tier::new(name, ok, goal.tokens(before), goal.tokens(size))
        });
        let reason = match name {
            _ if !ok => return self.advance(climb, log),
            TierName::LowerReserve => Reason::ReserveLowered,
            _ => Reason::Rescued,
        };
        self.finish(climb, (reason, String::new()), None)
    }

    pub(super) fn wait_on(&mut self, climb: Climb, rung: Rung) -> Ticket {
        self.wait(Job::Ladder(Box::new(climb), rung))
    }

    pub(super) fn lower_reserve(&mut self, climb: Climb, max_tokens: u64) -> Command {
        Command::LowerReserve {
            route: climb.route.clone(),
            ticket: self.wait_on(climb, Rung::Reserve(max_tokens)),
            max_tokens,
        }
    }

    pub(super) fn commit(&mut self, mut climb: Climb, commit: Commit, log: &dyn Log) -> Command {
        debug_assert!(climb.trial.is_none(), "a plan in doubt is tried first");
        let size = self.size_of(&climb);
        if commit.transaction.is_empty() {
            return self.committed(climb, commit, size, None, log);
        }
        climb.commits += 1;
        Command::Commit {
            transaction: commit.transaction.clone(),
            ticket: self.wait_on(climb, Rung::Commit(Box::new(commit), size)),
        }
    }

    fn propose(&mut self, climb: Climb, plan: Result<Plan, Refusal>, log: &dyn Log) -> Command {
        match plan.and_then(|plan| self.prepare(plan, &climb.raw, log)) {
            Ok(commit) if climb.trial.is_some() => self.try_plan(climb, commit),
            Ok(commit) => self.commit(climb, commit, log),
            Err(_) if climb.fold_at.is_some() => self.without_the_wish(climb, log),
            Err(refusal) => self.without_a_plan(climb, &refusal),
        }
    }

    fn without_the_wish(&mut self, mut climb: Climb, log: &dyn Log) -> Command {
        climb.fold_at = None;
        if self
            .size_of(&climb)
            .is_within(self.goal_of(&climb).preflight)
        {
            let verdict = self.fits(&climb);
            return self.finish(climb, verdict, None);
        }
        self.advance(climb, log)
    }

    fn without_a_plan(&mut self, climb: Climb, refusal: &Refusal) -> Command {
        let goal = self.goal_of(&climb);
        let verdict = self.explain(refusal, &goal);
        if climb
            .trial
            .as_ref()
            .is_some_and(|it| !it.trusts_the_wording())
        {
            return self.give_up_trials(climb);
        }
        if verdict.0 == Reason::NoRoom && climb.max_tokens.is_some() {
            return self.finish(climb, (Reason::ReserveLowered, String::new()), None);
        }
        let may_lower = verdict.0 == Reason::NoRoom && !climb.has_passed(TierName::LowerReserve);
        if let Some(max_tokens) = self.blind_reserve().filter(|_| may_lower) {
            return self.lower_reserve(climb, max_tokens);
        }
        // A reserve that the shell failed to lower may be lowered next time.
        let has_failed = |tier: &Tier| tier.tier == TierName::LowerReserve && tier.error.is_some();
        if matches!(verdict.0, Reason::Hopeless | Reason::Overhead)
            && !climb.tiers.iter().any(has_failed)
            && !matches!(climb.errand, Errand::Fold(_))
        {
            let predicament = self.predicament(self.size_of(&climb), &goal);
            self.memory.hopeless = Some((predicament, verdict.clone()));
        }
        self.finish(climb, verdict, None)
    }

    fn committed(
        &mut self,
        mut climb: Climb,
        commit: Commit,
        before: Size,
        error: Option<String>,
        log: &dyn Log,
    ) -> Command {
        let size = self.size_of(&climb) - commit.plan.incoming_saved;
        let has_worked = error.is_none()
            && self.has_landed(&commit)
            && size.is_within(commit.plan.fit)
            && size != before;
        if has_worked {
            let goal = self.goal_of(&climb);
            let (before, after) = (goal.tokens(before), goal.tokens(size));
            climb
                .tiers
                .extend(Tier::of_plan(&commit.plan, before, after));
            return self.finish(climb, (Reason::Rescued, String::new()), Some(commit));
        }
        // The log may only have moved on, so one fresh plan is worth trying.
        if climb.commits == 1 {
            return self.advance(climb, log);
        }
        let cause = error.unwrap_or_else(|| "the log does not show them".into());
        let message = format!("The host did not take the events ({cause}). Try again.");
        self.finish(climb, (Reason::WriteFailed, message), None)
    }

    fn predicament(&self, size: Size, goal: &Goal) -> Predicament {
        Predicament {
            size,
            fit: goal.fit,
            kept: self.kept().map(|node| node.seq).collect(),
            nodes: self.session.surface.len(),
        }
    }

    fn why_not_prune(&self, climb: &Climb, planner: &Planner) -> Option<&'static str> {
        let mut nodes = self.session.surface.iter();
        if !self.host.pruner {
            Some("the host has none")
        } else if !nodes.any(|node| node.kind == Kind::Result) {
            Some("there is no tool result")
        } else {
            self.why_not_the_host(climb, planner)
        }
    }

    fn why_not_compact(
        &self,
        climb: &Climb,
        planner: &Planner,
        goal: &Goal,
    ) -> Option<&'static str> {
        let options = &self.config.options;
        let allows_model = options.mode == Mode::Auto
            && options.allow_model_compaction
            && !options.zero_model_only;
        if !self.host.compactor {
            Some("the host has none")
        } else if climb.errand == Errand::Preflight {
            Some("preflight makes no model call")
        } else if !allows_model {
            Some("the settings allow no model call")
        } else if options.digest_compaction {
            Some("its compaction writes the digest too")
        } else if self.has_notes() {
            Some("its summary would leave notes out")
        } else if self.memory.lane_refused {
            Some("the host's compaction has refused before")
        } else if self.dialect.unfinished().is_some() {
            Some("a compaction is still open")
        } else if self.session.units().has_running_calls() {
            Some("tool calls are still running")
        } else if let Some(why) = self.why_not_the_host(climb, planner) {
            Some(why)
        } else if !self.summary_request(planner, goal).is_within(goal.fit) {
            Some("its own request would not fit")
        } else {
            None
        }
    }

    /// Why neither the host's pruner nor its compaction should run.
    fn why_not_the_host(&self, climb: &Climb, planner: &Planner) -> Option<&'static str> {
        if climb.trial.is_some() {
            Some("nothing is written before a trial")
        } else if self.session.turn.is_none() {
            Some("it is legal only inside a turn")
        } else if self.kept().next().is_some() {
            Some("it would take kept messages")
        } else if self.host.pruner && self.has_long_unseen_result() {
            Some("it would cut a result that the model has not seen")
        } else if planner.has_room().is_err() {
            Some("nothing can fit")
        } else if planner.without_oldest_images().is_some() {
            Some("dropping images is enough")
        } else if planner.must_cut_a_message() {
            Some("a new message must be cut anyway")
        } else {
            None
        }
    }

    /// The host's request for a summary, with what it reserves beyond the session's own requests.
    fn summary_request(&self, planner: &Planner, goal: &Goal) -> Size {
        let extra = match goal.limit.reserve_tokens {
            0 => 0,
            reserve => self.abilities().summary_reserve.saturating_sub(reserve),
        };
        let extra = Size {
            tokens: goal.unscaled(extra),
            ..Size::default()
        };
        planner.host_summary_request() + extra
    }
}
