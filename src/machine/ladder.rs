//! The rescue ladder: the reserve, T1 and T2 where the host has them, then one proved plan for T3 and T4.

use std::collections::VecDeque;

use serde_json::value::RawValue;

use super::commit::Commit;
use super::outcome::{Verdict, describe, explain};
use super::reserve::Remedy;
use super::{
    Action, Attempt, Command, Count, Job, Machine, Outcome, Reason, Reply, Tier, TierName,
};
use crate::budget::{Goal, Route};
use crate::config::Mode;
use crate::model::{Kind, Seq};
use crate::plan::{Incoming, Planner, Refusal};
use crate::session::{Log, Size};
use crate::text::{Cause, Failure};

/// What the ladder remembers between rescues.
#[derive(Default)]
pub(super) struct Memory {
    /// Rescues of the current overflow.
    pub attempts: u64,
    /// The host's compaction said that it must not be used.
    pub lane_refused: bool,
    /// The newest rescues, oldest first.
    pub history: VecDeque<Attempt>,
    /// A verdict that holds while the request and the limit stay the same.
    hopeless: Option<((Size, Size), Verdict)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Errand {
    Failed,
    Preflight,
    Rescue { force: bool },
    Fold(Option<(Seq, Seq)>),
}

/// One way up the ladder.
pub(super) struct Climb {
    errand: Errand,
    route: Route,
    incoming: Vec<Incoming>,
    /// The same messages, as the host gave them.
    raw: Vec<Box<RawValue>>,
    before: Count,
    tiers: Vec<Tier>,
    max_tokens: Option<u64>,
    commits: u8,
}

/// The command that a climb waits for.
pub(super) enum Rung {
    Reserve(u64),
    /// T1 or T2, and the size before it.
    Host(TierName, Size),
    Commit(Box<Commit>, Size),
}

impl Climb {
    fn has_passed(&self, name: TierName) -> bool {
        self.tiers.iter().any(|tier| tier.tier == name)
    }
}

impl Machine {
    pub(super) fn failed(&mut self, failure: &Failure, log: &dyn Log) -> Command {
        let detection = self
            .budget
            .fail(failure, &self.session, self.config.classifier());
        let (is_overflow, cause) = (detection.overflow, detection.reading.kind);
        let climb = self.climb(Errand::Failed, Vec::new());
        let size = self.session.size();
        let verdict = if !is_overflow {
            let remedy = if cause == Cause::Pairing {
                " A tool call and its result are parted: run `ctxfold repair`."
            } else {
                ""
            };
            (
                Reason::NotOverflow,
                format!("The failure is not an overflow, so nothing was folded.{remedy}"),
            )
        } else if let Some(verdict) = self.forbidden() {
            verdict
        } else if (size != self.budget.asked || !self.host.live)
            && size.is_within(self.goal(&climb.route).quiet)
        {
            // Somebody else has shrunk the request since. That costs no attempt, and cannot repeat.
            self.fits(&climb)
        } else if self.memory.attempts >= self.config.options.max_attempts_per_turn {
            let attempts = self.memory.attempts;
            (
                Reason::AttemptsSpent,
                format!(
                    "The server still refuses after {attempts} rescues. Send the message again, or run /rescue."
                ),
            )
        } else {
            self.memory.attempts += 1;
            self.overtake_jobs();
            return self.advance(climb, log);
        };
        self.finish(climb, verdict, None)
    }

    /// A step that fits costs only its incoming messages, whatever the size of the session.
    pub(super) fn preflight(&mut self, raw: &[&RawValue], log: &dyn Log) -> Command {
        self.overtake_jobs();
        let enter = Command::Enter {
            messages: None,
            outcome: None,
        };
        if !self.config.options.preflight || !self.config.options.enabled {
            return enter;
        }
        let Ok(incoming) = raw
            .iter()
            .map(|raw| {
                self.dialect
                    .incoming(raw)
                    .map(|message| Incoming::new(message, &self.session))
            })
            .collect::<Result<Vec<_>, _>>()
        else {
            return enter;
        };
        if Incoming::request(&self.session, &incoming).is_within(self.goal(self.route()).ceiling) {
            return enter;
        }
        let mut climb = self.climb(Errand::Preflight, incoming);
        climb.raw = raw.iter().map(|raw| (*raw).to_owned()).collect();
        match self.forbidden() {
            Some(verdict) => self.finish(climb, verdict, None),
            None => self.advance(climb, log),
        }
    }

    pub(super) fn requested(&mut self, errand: Errand, log: &dyn Log) -> Command {
        let climb = self.climb(errand, Vec::new());
        let busy = || {
            (
                Reason::Busy,
                "Another rescue or a rewind is running. Try again when it has ended.".into(),
            )
        };
        let fits = errand == Errand::Rescue { force: false }
            && self.session.size().is_within(self.goal(&climb.route).quiet);
        match self
            .forbidden()
            .or(self.is_busy().then(busy))
            .or(fits.then(|| self.fits(&climb)))
        {
            Some(verdict) => self.finish(climb, verdict, None),
            None => self.advance(climb, log),
        }
    }

    fn climb(&self, errand: Errand, incoming: Vec<Incoming>) -> Climb {
        // A failure is about the request in the log, even if the user has picked another model since.
        let route = if errand == Errand::Failed {
            &self.budget.route
        } else {
            self.route()
        }
        .clone();
        let before = self.count(
            Incoming::request(&self.session, &incoming),
            &self.goal(&route),
        );
        Climb {
            errand,
            route,
            incoming,
            raw: Vec::new(),
            before,
            tiers: Vec::new(),
            max_tokens: None,
            commits: 0,
        }
    }

    fn count(&self, size: Size, goal: &Goal) -> Count {
        Count {
            nodes: self.session.surface.len(),
            tokens: goal.tokens(size),
        }
    }

    fn fits(&self, climb: &Climb) -> Verdict {
        let limit = describe(&self.goal(&climb.route).limit);
        (
            Reason::Fits,
            format!(
                "The request has {} tokens and fits {limit}.",
                climb.before.tokens
            ),
        )
    }

    /// Why nothing may be written at all.
    pub(super) fn forbidden(&self) -> Option<Verdict> {
        let options = &self.config.options;
        if !options.enabled {
            Some((
                Reason::Disabled,
                "ctxfold is switched off. Set enabled to true.".into(),
            ))
        } else if options.mode == Mode::Diagnose {
            Some((
                Reason::Diagnose,
                "The mode is diagnose, so nothing was written. Set mode to auto.".into(),
            ))
        } else {
            // A running host has already loaded the log, and the session is worth more alive.
            let fault = self.dialect.fault().filter(|_| !self.host.live)?;
            Some((
                Reason::Damaged,
                format!("The host would refuse this log ({fault}). Run `ctxfold repair` first."),
            ))
        }
    }

    fn advance(&mut self, mut climb: Climb, log: &dyn Log) -> Command {
        let (goal, size) = (
            self.goal(&climb.route),
            Incoming::request(&self.session, &climb.incoming),
        );
        let is_automatic = matches!(climb.errand, Errand::Failed | Errand::Preflight);
        if let Some((_, verdict)) = self
            .memory
            .hopeless
            .clone()
            .filter(|(state, _)| is_automatic && *state == (size, goal.fit))
        {
            return self.finish(climb, verdict, None);
        }
        let is_ladder = !matches!(climb.errand, Errand::Fold(_));
        match self
            .reserve_remedy(size, &goal)
            .filter(|_| is_ladder && !climb.has_passed(TierName::LowerReserve))
        {
            Some(Remedy::Lower(max_tokens)) => return self.lower_reserve(climb, max_tokens),
            Some(Remedy::Refuse(verdict)) => return self.finish(climb, verdict, None),
            None => {}
        }
        let planner = self.planner(log, &climb.incoming, &goal);
        for name in [TierName::Prune, TierName::HostCompaction] {
            if !is_ladder || climb.has_passed(name) {
                continue;
            }
            let Some(why) = self.why_skip(name, climb.errand, &planner, &goal) else {
                let ticket = self.wait(Job::Ladder(Box::new(climb), Rung::Host(name, size)));
                return if name == TierName::Prune {
                    Command::Prune { ticket }
                } else {
                    Command::Compact { ticket }
                };
            };
            let tokens = goal.tokens(size);
            climb.tiers.push(Tier {
                skipped: Some(why.into()),
                ..Tier::new(name, false, tokens, tokens)
            });
        }
        let plan = match climb.errand {
            Errand::Fold(Some((start, end))) => planner.fold_between(start, end),
            Errand::Fold(None) => planner.fold_oldest(),
            _ => planner.rescue(),
        };
        match plan.and_then(|plan| self.prepare(plan, &climb.raw, log)) {
            Ok(commit) if commit.transaction.events().is_empty() => {
                self.committed(climb, commit, size, None, log)
            }
            Ok(commit) => {
                let transaction = commit.transaction.clone();
                climb.commits += 1;
                let ticket = self.wait(Job::Ladder(
                    Box::new(climb),
                    Rung::Commit(Box::new(commit), size),
                ));
                Command::Commit {
                    ticket,
                    transaction,
                }
            }
            Err(refusal) => self.refused(climb, &refusal, size, &goal),
        }
    }

    fn why_skip(
        &self,
        name: TierName,
        errand: Errand,
        planner: &Planner,
        goal: &Goal,
    ) -> Option<&'static str> {
        let (options, is_prune) = (&self.config.options, name == TierName::Prune);
        let allows_model = options.mode == Mode::Auto
            && options.allow_model_compaction
            && !options.zero_model_only;
        let summary_fits = || {
            let reserve = goal.limit.reserve_tokens;
            let extra = if reserve > 0 {
                self.abilities().summary_reserve.saturating_sub(reserve)
            } else {
                0
            };
            let request = planner.host_summary_request()
                + Size {
                    tokens: goal.unscaled(extra),
                    bytes: 0,
                };
            request.is_within(goal.fit)
        };
        Some(match () {
            () if !(if is_prune {
                self.host.pruner
            } else {
                self.host.compactor
            }) =>
            {
                "the host has none"
            }
            () if !is_prune && errand == Errand::Preflight => "preflight makes no model call",
            () if !is_prune && !allows_model => "the settings allow no model call",
            () if !is_prune && self.memory.lane_refused => {
                "the host's compaction has refused before"
            }
            () if self.session.turn.is_none() => "it is legal only inside a turn",
            () if !is_prune && self.dialect.unfinished().is_some() => "a compaction is still open",
            () if !is_prune && self.session.units().has_running_calls() => {
                "tool calls are still running"
            }
            () if is_prune
                && !self
                    .session
                    .surface
                    .iter()
                    .any(|node| node.kind == Kind::Result) =>
            {
                "there is no tool result"
            }
            () if planner.has_room().is_err() => "nothing can fit",
            () if planner.without_oldest_images().is_some() => "dropping images is enough",
            () if planner.must_cut_a_message() => "a new message must be cut anyway",
            () if !is_prune && !summary_fits() => "its own request would not fit",
            () => return None,
        })
    }

    fn lower_reserve(&mut self, climb: Climb, max_tokens: u64) -> Command {
        let route = climb.route.clone();
        Command::LowerReserve {
            ticket: self.wait(Job::Ladder(Box::new(climb), Rung::Reserve(max_tokens))),
            route,
            max_tokens,
        }
    }

    fn refused(&mut self, climb: Climb, refusal: &Refusal, size: Size, goal: &Goal) -> Command {
        let verdict = explain(refusal, goal);
        let may_lower = verdict.0 == Reason::NoRoom && !climb.has_passed(TierName::LowerReserve);
        if let Some(max_tokens) = self.blind_reserve().filter(|_| may_lower) {
            return self.lower_reserve(climb, max_tokens);
        }
        if matches!(verdict.0, Reason::Hopeless | Reason::Overhead)
            && !matches!(climb.errand, Errand::Fold(_))
        {
            self.memory.hopeless = Some(((size, goal.fit), verdict.clone()));
        }
        self.finish(climb, verdict, None)
    }

    pub(super) fn climbed(
        &mut self,
        mut climb: Climb,
        rung: Rung,
        reply: Reply,
        log: &dyn Log,
    ) -> Command {
        let error = if let Reply::Failed(error) = &reply {
            Some(error.chars().take(400).collect::<String>())
        } else {
            None
        };
        let size = Incoming::request(&self.session, &climb.incoming);
        let (name, before, is_change, reason) = match rung {
            Rung::Commit(commit, before)
                if reply != Reply::Cancelled || self.has_landed(&commit) =>
            {
                return self.committed(climb, *commit, before, error, log);
            }
            _ if reply == Reply::Cancelled => {
                return self.finish(
                    climb,
                    (Reason::Cancelled, "The rescue was cancelled.".into()),
                    None,
                );
            }
            Rung::Commit(_, before) => (TierName::MechanicalFold, before, false, Reason::Rescued),
            Rung::Host(name, before) => {
                (name, before, size.tokens < before.tokens, Reason::Rescued)
            }
            Rung::Reserve(max_tokens) => {
                if error.is_none() {
                    self.budget.lower_reserve(&climb.route, max_tokens);
                    climb.max_tokens = Some(max_tokens);
                }
                (
                    TierName::LowerReserve,
                    size,
                    error.is_none(),
                    Reason::ReserveLowered,
                )
            }
        };
        let goal = self.goal(&climb.route);
        let lane_refusal = name == TierName::HostCompaction
            && error
                .as_ref()
                .is_some_and(|it| self.config.classifier().is_lane_refusal(it));
        self.memory.lane_refused |= lane_refusal;
        let ok = is_change && size.is_within(goal.fit);
        climb.tiers.push(Tier {
            error,
            lane_refusal,
            ..Tier::new(name, ok, goal.tokens(before), goal.tokens(size))
        });
        if ok {
            self.finish(climb, (reason, String::new()), None)
        } else {
            self.advance(climb, log)
        }
    }

    fn committed(
        &mut self,
        mut climb: Climb,
        commit: Commit,
        before: Size,
        error: Option<String>,
        log: &dyn Log,
    ) -> Command {
        let goal = self.goal(&climb.route);
        let plan = &commit.plan;
        let size = Incoming::request(&self.session, &climb.incoming) - plan.incoming_saved;
        if error.is_some()
            || !self.has_landed(&commit)
            || !size.is_within(plan.fit)
            || size == before
        {
            // The log may only have moved on, so one fresh plan is worth trying.
            if climb.commits == 1 {
                return self.advance(climb, log);
            }
            let cause = error.unwrap_or_else(|| "the log does not show them".into());
            let message = format!("The host did not take the events ({cause}). Try again.");
            return self.finish(climb, (Reason::WriteFailed, message), None);
        }
        let tier = |name| Tier::new(name, true, goal.tokens(before), goal.tokens(size));
        climb
            .tiers
            .extend((plan.images_dropped > 0).then(|| tier(TierName::ImageOffload)));
        climb.tiers.extend(plan.folded.as_ref().map(|folded| Tier {
            digest_chars: Some(folded.digest_chars),
            shadowed_tokens: Some(folded.shadowed_tokens),
            ..tier(TierName::MechanicalFold)
        }));
        let shadowed_tokens = plan
            .cuts
            .iter()
            .map(|cut| cut.tokens)
            .reduce(u64::saturating_add);
        climb.tiers.extend(shadowed_tokens.map(|_| Tier {
            shadowed_tokens,
            ..tier(TierName::OversizedMessage)
        }));
        self.finish(climb, (Reason::Rescued, String::new()), Some(commit))
    }

    /// Ends a climb, after ending what its half-written fold left unfinished.
    fn finish(&mut self, climb: Climb, verdict: Verdict, commit: Option<Commit>) -> Command {
        let has_written = climb.commits > 0;
        let last = self.conclude(climb, verdict, commit);
        match self.dialect.recover(&self.session).filter(|_| has_written) {
            Some(transaction) => Command::Commit {
                ticket: self.wait(Job::Then(last)),
                transaction,
            },
            None => last,
        }
    }

    fn conclude(
        &mut self,
        climb: Climb,
        (reason, message): Verdict,
        commit: Option<Commit>,
    ) -> Command {
        let goal = self.goal(&climb.route);
        let saved = commit
            .as_ref()
            .map(|commit| commit.plan.incoming_saved)
            .unwrap_or_default();
        let is_change = matches!(reason, Reason::Rescued | Reason::ReserveLowered);
        let ok = is_change || reason == Reason::Fits;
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
            skipped: (!is_change).then(|| message.clone()),
            message,
            before: climb.before,
            after: self.count(
                Incoming::request(&self.session, &climb.incoming) - saved,
                &goal,
            ),
            window: goal.limit,
            tiers: climb.tiers,
            digest_chars: folded.as_ref().map_or(0, |folded| folded.digest_chars),
            folded,
            written,
            cuts,
            max_tokens: climb.max_tokens,
        });
        if is_change {
            outcome.message = outcome.deeds();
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
}
