//! The rescue ladder. This file holds its policy: which failures, steps and requests start a climb.
//!
//! [`rungs`] climbs, [`trial`] asks the server first where the cause is in doubt, and [`report`] says how it ended.

mod report;
mod rungs;
mod trial;

use std::collections::VecDeque;

use serde_json::value::RawValue;

use super::commit::Commit;
use super::limits::sane;
use super::outcome::Verdict;
use super::reserve::Remedy;
use super::{Attempt, Command, Count, Machine, Reason, Tier, TierName};
use crate::budget::{Detection, Goal, Policy, Route, starved};
use crate::config::Mode;
use crate::model::Seq;
use crate::plan::{Culprit, Incoming};
use crate::session::{Log, Size};
use crate::text::numbers::counted;
use crate::text::{Failure, ImageFault, Scope};
use trial::{Doubts, Trial};

/// What the ladder remembers between rescues.
#[derive(Default)]
pub(super) struct Memory {
    /// Rescues of the current overflow.
    pub attempts: u64,
    /// The host's compaction said that it must not be used.
    pub lane_refused: bool,
    /// The newest rescues, oldest first.
    pub history: VecDeque<Attempt>,
    /// The reserve that the newest request asked for, and the lower one that it got.
    pub lowered: Option<(Option<u64>, u64)>,
    /// That nothing fits. It holds while the predicament stays the same.
    hopeless: Option<(Predicament, Verdict)>,
    doubts: Doubts,
}

impl Memory {
    pub fn start_turn(&mut self) {
        self.attempts = 0;
        self.doubts.start_turn();
    }

    /// A request was answered, so whatever was refused before is past.
    pub fn note_answer(&mut self) {
        (self.attempts, self.doubts) = (0, Doubts::default());
    }
}

/// All that decides whether anything can fit.
#[derive(Clone, PartialEq, Eq)]
struct Predicament {
    size: Size,
    fit: Size,
    kept: Vec<Seq>,
    /// A message that a host cannot cut on its way in can be cut once it is on the surface.
    nodes: usize,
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
    /// Nothing may be written until the server has accepted a plan.
    trial: Option<Trial>,
    /// The size that the user wishes for, until it proves out of reach.
    fold_at: Option<u64>,
    /// The server blames one part of the request, so only that goes.
    culprit: Option<Culprit>,
}

/// The command that a climb waits for.
pub(super) enum Rung {
    Reserve(u64),
    /// T1 or T2, and the size before it.
    Host(TierName, Size),
    /// A trial of the request as it is, with this smaller reserve.
    TryReserve(u64),
    TryPlan(Box<Commit>),
    Commit(Box<Commit>, Size),
}

impl Climb {
    fn has_passed(&self, name: TierName) -> bool {
        self.tiers.iter().any(|tier| tier.tier == name)
    }
}

impl Machine {
    pub(super) fn failed(&mut self, failure: &Failure, log: &dyn Log) -> Command {
        // A failure is about the request in the log, even if the user has picked another model since.
        self.aim_at_logged_route();
        if self.host.live {
            self.budget.resume();
        }
        self.memory.attempts = self.memory.attempts.max(self.host.rescues);
        let detection = self.read_failure(failure, log);
        let mut climb = self.climb(Errand::Failed, Vec::new());
        climb.culprit = self.culprit();

        let is_in_doubt = climb.culprit.is_none() && self.is_in_doubt(&detection);
        if !detection.overflow && !is_in_doubt && climb.culprit.is_none() {
            return self.finish(climb, self.not_an_overflow(&detection), None);
        }
        if let Some(verdict) = self.forbidden() {
            return self.finish(climb, verdict, None);
        }
        let size = self.session.size();
        let fits = detection.overflow
            && climb.culprit.is_none()
            && size.is_within(self.goal_of(&climb).quiet);
        if fits && size.tokens < self.budget.asked.tokens {
            // Somebody else has shrunk the request since. A request can shrink only so often, so that is free.
            let verdict = self.fits(&climb);
            return self.finish(climb, verdict, None);
        }
        if let Some(verdict) = self.attempts_spent() {
            return self.finish(climb, verdict, None);
        }
        self.overtake_jobs();
        if is_in_doubt {
            return self.start_trial(climb, &detection, log);
        }
        self.memory.attempts += 1;
        // The error that comes with a closed log may be about a request from before its last rescue.
        if fits && !self.host.live && self.memory.attempts == 1 {
            let verdict = self.fits(&climb);
            return self.finish(climb, verdict, None);
        }
        self.advance(climb, log)
    }

    fn read_failure(&mut self, failure: &Failure, log: &dyn Log) -> Detection {
        let classifier = self.config.classifier();
        let as_worded = self.budget.fail(failure, &self.session, classifier).clone();
        self.rule_out_an_echo(log);
        self.budget.failure.clone().unwrap_or(as_worded)
    }

    /// A reply that had no room to be whole is an overflow, if a rescue could give it that room.
    pub(super) fn cut_off(&mut self, log: &dyn Log) -> Command {
        self.aim_at_logged_route();
        let goal = self.goal(&self.budget.route);
        let size = self.session.size();
        // A reserve that fills the window leaves no plan any room, until it is lowered.
        let can_lower = || matches!(self.reserve_remedy(size, &goal), Some(Remedy::Lower(_)));
        let is_curable = !size.is_within(goal.whole_reply)
            && self.forbidden().or(self.attempts_spent()).is_none()
            && (can_lower() || self.planner(log, &[], &goal).rescue().is_ok());
        if is_curable {
            Command::Fail { failure: starved() }
        } else {
            Command::Pass { outcome: None }
        }
    }

    /// The same for a turn that has ended so, in the log.
    pub(super) fn note_cut_off_turn(&mut self) {
        self.aim_at_logged_route();
        let goal = self.goal(&self.budget.route);
        if !self.budget.answered.is_within(goal.whole_reply) {
            self.budget
                .fail(&starved(), &self.session, self.config.classifier());
        }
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
        let read = |raw: &&RawValue| {
            let message = self.dialect.incoming(raw).ok()?;
            Some(Incoming::new(message, &self.session))
        };
        let Some(incoming) = raw.iter().map(read).collect() else {
            return enter;
        };
        if self.stays_with_a_guess() {
            return enter;
        }
        if self.refolds.is_some() {
            self.lift();
            self.budget.forget_a_derived_reserve();
        }
        let mut climb = self.climb(Errand::Preflight, incoming);
        if self
            .size_of(&climb)
            .is_within(self.goal_of(&climb).preflight)
        {
            return enter;
        }
        climb.raw = raw.iter().map(|raw| (*raw).to_owned()).collect();
        match self.forbidden() {
            Some(verdict) => self.finish(climb, verdict, None),
            None => self.advance(climb, log),
        }
    }

    /// A guess is the conversation's own and moves with each answer, so its fold stays for as long as it fits.
    fn stays_with_a_guess(&self) -> bool {
        self.is_laid() && {
            let goal = self.goal_of(&self.climb(Errand::Preflight, Vec::new()));
            goal.is_guess
                && self.session.size().is_within(goal.preflight)
                && !self.session.units().has_orphan()
        }
    }

    pub(super) fn requested(&mut self, errand: Errand, log: &dyn Log) -> Command {
        let mut climb = self.climb(errand, Vec::new());
        if matches!(errand, Errand::Rescue { .. }) {
            climb.culprit = self.culprit().filter(|_| !self.budget.is_treated);
        }
        let is_unneeded = errand == Errand::Rescue { force: false }
            && climb.culprit.is_none()
            && self.session.size().is_within(self.goal_of(&climb).quiet);
        let verdict = if let Some(verdict) = self.forbidden() {
            verdict
        } else if self.is_busy() {
            let message = "Another rescue or a rewind is running. Try again when it has ended.";
            (Reason::Busy, message.into())
        } else if is_unneeded {
            self.fits(&climb)
        } else {
            return self.advance(climb, log);
        };
        self.finish(climb, verdict, None)
    }

    /// Why nothing may be written at all.
    pub(super) fn forbidden(&self) -> Option<Verdict> {
        let options = &self.config.options;
        if !options.enabled {
            let message = "ctxfold is switched off. Set enabled to true.";
            return Some((Reason::Disabled, message.into()));
        }
        if options.mode == Mode::Diagnose {
            let message = "The mode is diagnose, so nothing was written. Set mode to auto.";
            return Some((Reason::Diagnose, message.into()));
        }
        // A running host has already loaded the log, and the session is worth more alive.
        let fault = self.dialect.fault().filter(|_| !self.host.live)?;
        let message =
            format!("The host would refuse this log ({fault}). Run `ctxfold repair` first.");
        Some((Reason::Damaged, message))
    }

    /// The part of the request that the newest failure blames, if the surface has such a part.
    pub(super) fn culprit(&self) -> Option<Culprit> {
        let reading = &self.budget.failure.as_ref()?.reading;
        let fault = match reading.scope {
            Scope::Message => return Some(Culprit::Message(reading.unit.zip(reading.limit))),
            Scope::Attachments => ImageFault::TooMany {
                cap: None,
                sent: None,
            },
            _ => reading.image?,
        };
        let mut images = self.session.surface.iter().flat_map(|node| &node.images);
        images
            .any(|saving| saving.bytes > 0)
            .then_some(Culprit::Images(fault))
    }

    fn attempts_spent(&self) -> Option<Verdict> {
        let attempts = self.memory.attempts;
        (attempts >= self.config.options.max_attempts_per_turn).then(|| {
            let message = format!(
                "The server still refuses after {}. {}",
                counted(attempts, "rescue"),
                self.reader().try_again()
            );
            (Reason::AttemptsSpent, message)
        })
    }

    fn not_an_overflow(&self, detection: &Detection) -> Verdict {
        let advice = self.advice(detection);
        let message = format!("The failure is not an overflow, so nothing was folded.{advice}");
        (Reason::NotOverflow, message)
    }

    fn climb(&self, errand: Errand, incoming: Vec<Incoming>) -> Climb {
        let route = match errand {
            Errand::Failed => &self.budget.route,
            _ => self.route(),
        };
        let size = Incoming::request(&self.session, &incoming);
        Climb {
            errand,
            route: route.clone(),
            incoming,
            raw: Vec::new(),
            before: self.count(size, &self.goal(route)),
            tiers: Vec::new(),
            max_tokens: None,
            commits: 0,
            trial: None,
            fold_at: sane(self.host.fold_at).filter(|_| errand == Errand::Preflight),
            culprit: None,
        }
    }

    fn size_of(&self, climb: &Climb) -> Size {
        Incoming::request(&self.session, &climb.incoming)
    }

    fn goal_of(&self, climb: &Climb) -> Goal {
        self.budget
            .goal(&climb.route, &self.session, &self.policy_of(climb))
    }

    fn policy_of(&self, climb: &Climb) -> Policy {
        Policy {
            // Preflight must not fold on a refusal that no answer has borne out.
            wants_proof: climb.errand == Errand::Preflight,
            fold_at: climb.fold_at,
            ..self.policy(&climb.route)
        }
    }
}
