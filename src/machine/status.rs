//! A session, described: its size against the limit, what fills it, and what a rescue would do.

use std::collections::BTreeMap;

use serde::Serialize;

use super::outcome::Verdict;
use super::reserve::Remedy;
use super::{Action, Machine, Mark, Reason, Tier};
use crate::budget::{Detection, Goal, Limit};
use crate::config::Config;
use crate::model::{Kind, Seq};
use crate::plan::{Cut, Folded, Plan};
use crate::session::Log;

/// A session at a glance. The worst state comes first in the order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum State {
    /// The host would refuse the log, or the server its unpaired tool calls.
    Damaged,
    /// The next request would be refused as too large or for its images, or leave no room for a reply.
    Stuck,
    /// The last turn failed, and nothing has been done about it. No rescue is known to help.
    Failed,
    /// The next request is above the line for fitting.
    NearLimit,
    /// There is room.
    Fine,
}

/// A session, described.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Status {
    /// The session's id.
    pub session_id: String,
    /// Its title.
    pub title: Option<String>,
    /// The time of its newest event, in milliseconds since 1970.
    pub updated_at: u64,
    /// How it is doing.
    pub state: State,
    /// Why it is damaged.
    pub damage: Option<String>,
    /// Nodes on the surface.
    pub surface_nodes: usize,
    /// Events in the log.
    pub logged_events: u64,
    /// The surface alone, in calibrated tokens.
    pub measured_tokens: u64,
    /// `estimate`, or `counter` where the embedder counts.
    pub measurement_source: &'static str,
    /// The whole request, with the system prompt and tool schemas.
    pub derived_tokens: u64,
    /// The nodes that are sent.
    pub derived_messages: usize,
    /// The limit.
    pub window: Limit,
    /// On what evidence a learned limit is believed, and how to drop it.
    pub belief: Option<String>,
    /// The request and the counted reserve, as a share of the window.
    pub occupancy: f64,
    /// Whether a rescue would leave the session alone.
    pub fits: bool,
    /// What fills the surface, the largest first.
    pub fills: Vec<Fill>,
    /// The history that a rescue would fold.
    pub preview: Option<Folded>,
    /// The largest thing that a rescue would cut.
    pub preview_oversized: Option<Cut>,
    /// The request's tokens after a rescue.
    pub preview_tokens: Option<u64>,
    /// Why a rescue would not fold or cut, though the session does not fit.
    pub obstacle: Option<String>,
    /// `mounted` or `absent`.
    pub host_compaction: &'static str,
    /// `mounted` or `absent`.
    pub tool_result_pruner: &'static str,
    /// The host's compaction said that it must not be used.
    pub lane_refused: bool,
    /// The id of the compaction that is open, if any.
    pub open_transactions: Vec<String>,
    /// The settings in force.
    pub config: Config,
    /// The newest failure, unless a request has been answered since.
    pub detected: Option<Detection>,
    /// The newest rescue.
    pub last_attempt: Option<Attempt>,
    /// Rescues of the current overflow.
    pub attempts_this_turn: u64,
    /// The last ten rescues, oldest first.
    pub history: Vec<Attempt>,
    /// Says that the last turn failed, if nothing has been done about it.
    pub unresolved: Option<String>,
    /// The messages that the user keeps from folds.
    pub kept: Vec<Seq>,
    /// The marks that can still be rewound to, the innermost last.
    pub open_marks: Vec<Mark>,
    /// All that matters of the above, in plain sentences for a person.
    pub summary: Vec<String>,
}

impl Status {
    /// Adds damage that only the shell can see, such as that of the log's file.
    pub fn mark_damaged(&mut self, cause: impl Into<String>) {
        (self.state, self.damage) = (State::Damaged, Some(cause.into()));
        self.summary = self.sentences();
    }
}

/// The nodes of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Fill {
    /// Who speaks in them.
    pub kind: Kind,
    /// How many they are.
    pub nodes: usize,
    /// What they cost.
    pub tokens: u64,
}

/// One surface node and its two sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct NodeSize {
    /// Its event.
    pub seq: Seq,
    /// Who speaks in it.
    pub kind: Kind,
    /// The host's own price, which decides nothing.
    pub host_tokens: u64,
    /// The calibrated estimate.
    pub tokens: u64,
}

/// An earlier rescue.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Attempt {
    /// The time of the newest event then, in milliseconds since 1970.
    pub at: u64,
    /// What followed.
    pub action: Action,
    /// How it ended.
    pub reason: Reason,
    /// Each tier that ran or was skipped.
    pub tiers: Vec<Tier>,
    /// What happened, in a sentence.
    pub message: String,
}

impl Machine {
    /// The surface, in order.
    pub fn nodes(&self) -> impl Iterator<Item = NodeSize> {
        let goal = self.goal(self.route());
        self.session.surface.iter().map(move |node| NodeSize {
            seq: node.seq,
            kind: node.kind,
            host_tokens: node.price,
            tokens: goal.tokens(node.size),
        })
    }

    pub(super) fn describe(&self, preview_from: Option<&dyn Log>) -> Status {
        let (session, goal) = (&self.session, self.goal(self.route()));
        let (size, damage) = (session.size(), self.damage());
        let has_a_culprit = self.culprit().is_some() && !self.budget.is_treated;
        let fits = size.is_within(goal.quiet) && !has_a_culprit;
        let failure = self.budget.failure.as_ref();
        let is_refused = has_a_culprit || !fits && failure.is_some_and(|it| it.overflow);
        let unresolved = self.unresolved();
        let state = match () {
            () if damage.is_some() => State::Damaged,
            () if is_refused || !size.is_within(goal.ceiling) => State::Stuck,
            () if unresolved.is_some() => State::Failed,
            () if !fits => State::NearLimit,
            () => State::Fine,
        };
        let preview = preview_from
            .filter(|_| !fits)
            .map(|log| self.preview(log, &goal));
        let plan = preview.as_ref().and_then(|preview| preview.as_ref().ok());
        let mounted = |has: bool| if has { "mounted" } else { "absent" };
        let taken = goal.tokens(size).saturating_add(goal.limit.reserve_tokens);
        let mut status = Status {
            session_id: session.id.clone(),
            title: session.title.clone(),
            updated_at: session.time,
            state,
            damage,
            surface_nodes: session.surface.len(),
            logged_events: session.next_seq.0,
            measured_tokens: goal.tokens(session.surface.size()),
            measurement_source: if session.meter.0.is_some() {
                "counter"
            } else {
                "estimate"
            },
            derived_tokens: goal.tokens(size),
            derived_messages: session.surface.iter().filter(|node| node.is_sent).count(),
            occupancy: (taken as f64 / goal.limit.window_tokens.max(1) as f64 * 1000.0).round()
                / 1000.0,
            fits,
            fills: self.fills(),
            preview: plan.and_then(|plan| plan.folded.clone()),
            preview_oversized: plan
                .and_then(|plan| plan.cuts.iter().max_by_key(|cut| cut.tokens).cloned()),
            preview_tokens: plan.map(|plan| goal.tokens(plan.after)),
            obstacle: preview.and_then(Result::err).map(|(_, message)| message),
            belief: goal.limit.ground.map(|ground| self.belief(ground)),
            window: goal.limit,
            host_compaction: mounted(self.host.compactor),
            tool_result_pruner: mounted(self.host.pruner),
            lane_refused: self.memory.lane_refused,
            open_transactions: self
                .dialect
                .unfinished()
                .map(String::from)
                .into_iter()
                .collect(),
            config: self.config.clone(),
            detected: self.budget.failure.clone(),
            last_attempt: self.memory.history.back().cloned(),
            attempts_this_turn: self.memory.attempts,
            history: self.memory.history.iter().cloned().collect(),
            unresolved,
            kept: self.kept().map(|node| node.seq).collect(),
            open_marks: self.open_marks(),
            summary: Vec::new(),
        };
        status.summary = status.sentences();
        status
    }

    fn damage(&self) -> Option<String> {
        let unpaired = self
            .budget
            .failure
            .as_ref()
            .filter(|failure| failure.reading.kind == crate::text::Cause::Pairing);
        let unpaired = unpaired.filter(|_| self.session.units().has_orphan());
        let fault = self.dialect.fault().map(String::from);
        fault
            .or(unpaired
                .map(|_| "the server refuses a tool call or result that has no partner".into()))
    }

    fn preview(&self, log: &dyn Log, goal: &Goal) -> Result<Plan, Verdict> {
        let planner = self.planner(log, &[], goal);
        let explain = |refusal| self.explain(&refusal, goal);
        if let Some(culprit) = self.culprit().filter(|_| !self.budget.is_treated) {
            return planner.without(culprit, false).map_err(explain);
        }
        match self.reserve_remedy(self.session.size(), goal) {
            Some(Remedy::Refuse(verdict)) => Err(verdict),
            Some(Remedy::Lower(to)) => Err((
                Reason::Reserve,
                format!("The output reserve would first be lowered to {to} tokens."),
            )),
            None => planner.rescue().map_err(explain),
        }
    }

    fn fills(&self) -> Vec<Fill> {
        let mut fills = BTreeMap::new();
        let holds_a_place = |node: &NodeSize| node.kind == Kind::Developer && node.tokens == 0;
        for node in self.nodes().filter(|node| !holds_a_place(node)) {
            let fill = fills.entry(node.kind).or_insert(Fill {
                kind: node.kind,
                nodes: 0,
                tokens: 0,
            });
            (fill.nodes, fill.tokens) = (fill.nodes + 1, fill.tokens + node.tokens);
        }
        let mut fills: Vec<Fill> = fills.into_values().collect();
        fills.sort_by_cached_key(|fill| std::cmp::Reverse(fill.tokens));
        fills
    }
}
