//! The state machine: rescue ladder, preflight, marks and rewind. Every decision is made here or below.

mod array;
mod commit;
mod host;
mod ladder;
mod limits;
mod marks;
mod outcome;
mod protocol;
mod questions;
mod refold;
mod reserve;
mod restore;
mod rewind;
mod rows;
mod show;
mod status;
mod steer;
mod summary;

use std::collections::BTreeMap;
use std::fmt;

use serde_json::value::RawValue;

pub use host::Host;
pub use marks::{Mark, MarksError};
pub use outcome::{Action, Count, Outcome, Reason, Tier, TierName};
pub use protocol::{Command, Input, Reply, Ticket};
pub use rewind::{RewindError, Rewound};
pub use show::{PastFold, Seen, Shown, View};
pub use status::{Attempt, Fill, NodeSize, State, Status};
pub use steer::{Note, Steer, Steered};

use crate::budget::{Budget, Goal};
use crate::config::Config;
use crate::dialect::Dialect;
use crate::model::{Abilities, Body, CUT_OFF, Error, Event, Kind, Op, Seq};
use crate::plan::{Incoming, Planner};
use crate::session::{History, Log, Session};

/// One session's engine. Facts go in through [`append`](Self::append), [`set_host`](Self::set_host) and
/// [`load_marks`](Self::load_marks); [`step`](Self::step) decides. The crate's page shows the loop.
pub struct Machine {
    config: Config,
    host: Host,
    dialect: Box<dyn Dialect>,
    session: Session,
    budget: Budget,
    memory: ladder::Memory,
    marks: marks::Marks,
    /// Only for a caller that sends its whole history with each request.
    refolds: Option<refold::Refolds>,
    /// Summaries and shortened results that [`restore`] has not looked at yet.
    replacements: Vec<Seq>,
    /// Commands that the shell is carrying out.
    waiting: BTreeMap<Ticket, Job>,
    last_ticket: Ticket,
}

impl fmt::Debug for Machine {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_struct("Machine")
            .field("session", &self.session.id)
            .field("next_seq", &self.session.next_seq)
            .field("surface_nodes", &self.session.surface.len())
            .field("host", &self.host)
            .field("waiting", &self.waiting.keys())
            .finish_non_exhaustive()
    }
}

/// What goes on when a reply comes.
enum Job {
    Ladder(Box<ladder::Climb>, ladder::Rung),
    Rewind(rewind::Rewinding),
    Steer(steer::Recording),
    /// The incoming messages of the step that follows a restoration.
    Restore(Vec<Box<RawValue>>),
    /// The command that ends the exchange once no change is unfinished, and how many tries are left.
    Recover(Box<Command>, u8),
    /// Whatever the reply, this ends the exchange.
    Then(Box<Command>),
}

impl Machine {
    /// Starts `session`, which has no events yet, for any host.
    pub(crate) fn speaking(dialect: Box<dyn Dialect>, session: Session, config: Config) -> Self {
        let mut machine = Self {
            config,
            host: Host::default(),
            dialect,
            session,
            budget: Budget::default(),
            memory: ladder::Memory::default(),
            marks: marks::Marks::default(),
            refolds: None,
            replacements: Vec::new(),
            waiting: BTreeMap::new(),
            last_ticket: Ticket::default(),
        };
        machine.set_profile();
        machine
    }

    /// The dialect's profile, as the settings change it.
    fn set_profile(&mut self) {
        let options = &self.config.options;
        let mut profile = self.dialect.profile(self.host.live);
        profile.own_tools = vec![
            options.checkpoint.tool_name.clone(),
            options.rewind.tool_name.clone(),
        ];
        profile.look_ups.clone_from(&options.look_up_tools);
        profile.recalls.tool &= options.register_tools;
        self.session.profile = profile;
    }

    /// Takes the session's next event. An `Err` leaves the machine as it was.
    pub(crate) fn apply(&mut self, event: &Event) -> Result<(), Error> {
        self.aim_at_logged_route();
        let before = self.session.size();
        self.session.apply(event)?;
        self.budget
            .observe(event, before, &self.session, self.config.classifier());
        match &event.body {
            Body::TurnStart(_) => self.memory.start_turn(),
            Body::Node {
                message,
                op: Op::Append,
                ..
            } if message.kind == Kind::Assistant => self.memory.note_answer(),
            Body::Node {
                message,
                op: Op::Replace { .. },
                ..
            } if matches!(message.kind, Kind::Summary | Kind::Result) => {
                self.replacements.push(event.seq);
            }
            Body::TurnEnd {
                failure: Some(failure),
                ..
            } if failure.code.as_deref() == Some(CUT_OFF) => self.note_cut_off_turn(),
            Body::Request { .. } => {
                self.aim_at_logged_route();
                self.budget.asked = self.session.size();
            }
            _ => {}
        }
        Ok(())
    }

    /// The seq that the next row must have.
    pub fn next_seq(&self) -> Seq {
        self.session.next_seq
    }

    /// Says what the host has and knows, from now on.
    pub fn set_host(&mut self, host: Host) {
        self.dialect.expect_reserve(host.reserve);
        self.host = host;
        self.aim_at_next_route();
        self.set_profile();
    }

    /// Decides what the shell does next. `log` must hold every event that was appended.
    pub fn step(&mut self, input: Input, log: &dyn Log) -> Command {
        self.rule_out_an_echo(log);
        self.aim_at_next_route();
        match input {
            Input::Failed(failure) => self.failed(&failure, log),
            Input::Step { incoming } => self.before_step(&incoming, log),
            Input::Rescue { force } => self.requested(ladder::Errand::Rescue { force }, log),
            Input::Fold { span } => self.requested(ladder::Errand::Fold(span), log),
            Input::Status { preview } => Command::Status {
                status: Box::new(self.status(preview.then_some(log))),
            },
            Input::Recall(request) => Command::Recalled {
                recalled: self.recall(&request, log),
            },
            Input::Mark { objective } => self.mark(objective, log),
            Input::LatestMark => self.marks_answer(),
            Input::CompleteFold { id } => self.complete_fold(id),
            Input::Rewind => self.rewind(log),
            Input::Show(view) => Command::Shown {
                shown: self.show(view, log),
            },
            Input::Steer(steer) => self.steer(steer, log),
            Input::DropMark => self.drop_mark(),
            Input::Limits { store, now } => self.share_limits(&store, now),
            Input::SetLimit { window, now } => self.set_limit(window, now, log),
            Input::Request { route, max_tokens } => self.request(&route, max_tokens),
            Input::CutOff => self.cut_off(log),
            Input::TurnStopping => self.guard_turn(),
            Input::Reply { ticket, reply } => match self.waiting.remove(&ticket) {
                Some(Job::Ladder(climb, rung)) => self.climbed(*climb, rung, reply, log),
                Some(Job::Rewind(rewinding)) => self.resume_rewind(rewinding, reply, log),
                Some(Job::Steer(recording)) => self.recorded(recording, reply == Reply::Done, log),
                Some(Job::Restore(incoming)) => self.restored(&incoming, log),
                Some(Job::Recover(last, tries)) => self.recover(*last, tries),
                Some(Job::Then(command)) => *command,
                None => Command::Pass { outcome: None },
            },
        }
    }

    fn wait(&mut self, job: Job) -> Ticket {
        self.last_ticket = Ticket(self.last_ticket.0.wrapping_add(1));
        self.waiting.insert(self.last_ticket, job);
        self.last_ticket
    }

    /// The loop has moved on, so no rescue still waits. A service's call may, and must get an answer.
    fn overtake_jobs(&mut self) {
        self.waiting
            .retain(|_, job| !matches!(job, Job::Ladder(..) | Job::Restore(_)));
        for job in self.waiting.values_mut() {
            if matches!(job, Job::Rewind(rewind::Rewinding::Reporting { .. })) {
                *job = Job::Then(Box::new(RewindError::Changed.into()));
            }
        }
    }

    /// Whether a rescue or a rewind is waiting for the shell.
    fn is_busy(&self) -> bool {
        self.waiting
            .values()
            .any(|job| !matches!(job, Job::Then(_) | Job::Recover(..)))
    }

    fn history<'a>(&'a self, log: &'a dyn Log) -> History<'a> {
        History {
            session: &self.session,
            log,
            reader: self.dialect.as_ref(),
        }
    }

    fn planner<'a>(
        &'a self,
        log: &'a dyn Log,
        incoming: &'a [Incoming],
        goal: &Goal,
    ) -> Planner<'a> {
        Planner::new(
            self.history(log),
            incoming,
            &self.config.options,
            self.abilities(),
            self.dialect.author(),
            goal.clone(),
        )
    }

    fn abilities(&self) -> Abilities {
        self.dialect
            .abilities(&self.session, self.config.options.repair_transactions)
    }
}

#[cfg(test)]
mod tests;
