//! The machine's door for a host with no log of its requests, whose caller says how each one went.

use super::Machine;
use super::refold::Refolds;
use crate::budget::{Budget, Route};
use crate::model::{At, Body, Error, Event, Kind, Op, Seq};
use crate::session::{Session, Size};

/// Gives a session its next event. Each message of the user's opens a turn, and each reply a step, in which its
/// calls are running. Those events take no seq, so that a seq is a place in the caller's history.
pub(super) fn hear(session: &mut Session, body: Body) -> Result<(), Error> {
    let seq = session.next_seq;
    let step = Body::StepStart(At::default());
    let openings = match &body {
        Body::Node { op, .. } if *op != Op::Append => vec![],
        Body::Node { message, .. } if message.kind == Kind::User => {
            vec![Body::TurnStart(seq.0), step]
        }
        Body::Node { message, .. } if message.kind == Kind::Assistant => vec![step],
        _ => vec![],
    };
    for opening in openings {
        session.apply(&event(seq, 0, opening))?;
    }
    session.apply(&event(seq, 1, body))
}

fn event(seq: Seq, count: u64, body: Body) -> Event {
    Event {
        seq,
        count,
        time: 0,
        body,
    }
}

impl Machine {
    /// The caller sends its whole history with each request, so folds are [laid](super::refold) and not written.
    pub(crate) fn refold_each_request(&mut self) {
        self.refolds = Some(Refolds::default());
        self.budget.resume();
    }

    /// Takes a message of the caller's history, or a lasting change. A reply there may come from any model, and
    /// from before any fold, so it proves nothing about today's limit.
    pub(crate) fn hear(&mut self, body: Body) -> Result<(), Error> {
        debug_assert!(!self.is_laid(), "a laid fold is the log's end");
        let is_history = matches!(body, Body::Node { op: Op::Append, .. });
        let is_change = !is_history && !matches!(body, Body::Other);
        self.aim_at_logged_route();
        let before = self.session.size();
        hear(&mut self.session, body)?;
        self.budget.is_treated |= self.session.size().tokens < before.tokens;
        if is_history {
            self.budget.asked = self.session.size();
        }
        if let Some(refolds) = self.refolds.as_mut().filter(|_| is_change) {
            refolds.settle(self.session.next_seq);
        }
        Ok(())
    }

    /// Takes an event of a fold that the next request will lift.
    pub(crate) fn lay(&mut self, body: Body) -> Result<(), Error> {
        let seq = self.session.next_seq;
        self.session.lay(&event(seq, 1, body))?;
        self.refolds.get_or_insert_default().laid.get_or_insert(seq);
        self.budget.is_treated = true;
        Ok(())
    }

    /// Says where requests go, and what they carry besides their messages.
    pub(crate) fn announce(&mut self, route: Route, reserve: Option<u64>, fixed: Vec<String>) {
        let body = Body::Request {
            provider: route.provider,
            model: route.model,
            reserve,
            fixed,
        };
        let applied = self.apply(&event(self.session.next_seq, 0, body));
        debug_assert!(applied.is_ok());
    }

    /// The next request reserves so much output, unless the table holds it lower.
    pub(crate) fn reserve_output(&mut self, tokens: Option<u64>) {
        self.budget.expect_reserve(tokens);
    }

    /// The most output that the next request may reserve.
    pub(crate) fn reserve_cap(&self) -> Option<u64> {
        self.budget.reserve_cap(&self.budget.route)
    }

    /// A new request is about to be sent, so earlier attempts were not about it.
    pub(crate) fn begin_request(&mut self) {
        self.memory.start_turn();
        self.budget.asked = self.session.size();
    }

    /// The request as it stands was answered.
    pub(crate) fn answered(&mut self, prompt_tokens: Option<u64>) {
        let size = self.session.size();
        self.budget.accept(size, prompt_tokens, &self.session);
        self.memory.note_answer();
    }

    /// The tokens of the caller's whole request, and of what is left of it.
    pub(crate) fn whole_and_sent(&self) -> (u64, u64) {
        let originals = self
            .session
            .surface
            .all()
            .filter(|it| it.shadowed.is_empty());
        let whole = self.session.fixed + originals.map(|node| node.size).sum::<Size>();
        let goal = self.goal(self.route());
        (goal.tokens(whole), goal.tokens(self.session.size()))
    }

    /// Whether a tool call or a result has no partner. In a live session, the newest calls may still get theirs.
    pub(crate) fn is_unpaired(&self) -> bool {
        let units = self.session.units();
        units.has_orphan() || units.has_running_calls() && !self.host.live
    }

    /// What has been learned of servers. It outlasts an edit of the history.
    pub(crate) fn budget(&mut self) -> &mut Budget {
        &mut self.budget
    }
}
