//! One request to the model: what is sent, and what must follow a refusal.

use ctxfold::text::Failure;
use ctxfold::{Command, Input, Reason, Reply, Route, Transaction};

use super::Agent;
use crate::script::Faults;
use crate::server::{Answer, Request};
use crate::trace::trace;
use crate::truncation::Watch;
use crate::world::{Event, Node, Role, Weight, World, waiting};

/// A resend, two rescues, and a free retry for each time that somebody else shrank the request.
const MOST_REFUSALS: usize = 5;
/// Guesses at a limit that is never stated may need more attempts than one turn has.
const MOST_TURNS: usize = 3;
/// A reply with less room than this is of no use.
const LEAST_REPLY: u64 = 100;

/// What the host remembers of its requests.
#[derive(Default)]
pub(super) struct Wire {
    /// The server's count of the request that the next reply answers.
    pub usage: Option<u64>,
    /// The reserve of the newest request in the log, if there is one.
    logged: Option<Option<u64>>,
    /// The tokens of the last request that was accepted.
    accepted: u64,
    /// The server refuses whatever it is sent.
    is_out: bool,
    watch: Watch,
}

impl Wire {
    pub fn is_new(&self) -> bool {
        self.logged.is_none()
    }
}

fn failure(status: u16, message: &str) -> Failure {
    Failure {
        message: message.into(),
        code: None,
        status: Some(status),
    }
}

impl<W: World> Agent<W> {
    /// Sends a request until the server takes it. A user whose turn has failed tries again.
    pub(super) fn request(&mut self, faults: Faults) -> bool {
        self.open_step(faults);
        let mut faults = faults;
        for turn in 1.. {
            let Err(failure) = self.send(faults) else {
                return true;
            };
            let is_excused =
                self.was_disturbed || !self.kept.is_empty() || !self.setup.can_be_cured();
            assert!(
                is_excused || !self.setup.server.states_figures(),
                "a stated limit is not met"
            );
            assert!(is_excused || turn < MOST_TURNS, "the session stays stuck");
            self.end_turn_with(Some(failure));
            if is_excused {
                break;
            }
            faults = Faults::default();
            self.say(&W::literal("Go on."), false, faults);
        }
        false
    }

    fn send(&mut self, faults: Faults) -> Result<(), Failure> {
        let mut has_lowered = false;
        for refusals in 0..=MOST_REFUSALS {
            let reserve = self.log_route();
            let Some(failure) = self.refusal(reserve) else {
                return Ok(());
            };
            // A reserve that the host clamps hides how much of a total is the prompt's, until it is lowered.
            let allowed = usize::from(has_lowered && self.setup.clamps);
            assert!(
                refusals <= allowed || self.was_disturbed || !self.setup.server.states_figures(),
                "one retry must cure a refusal that states its figures"
            );
            if !self.fail(failure.clone(), faults) {
                return Err(failure);
            }
            has_lowered |= self.log_route() != reserve;
        }
        panic!("retries never end")
    }

    /// Why the surface as it stands gets no useful answer.
    fn refusal(&mut self, reserve: Option<u64>) -> Option<Failure> {
        let request = self.weigh(self.world.surface(), reserve);
        let usage = match self.answer(request) {
            Answer::Refused(failure) => return Some(failure),
            Answer::Accepted(usage) => usage,
        };
        if self.setup.clamps && request.reserve < LEAST_REPLY {
            match self.exchange(Input::CutOff, Faults::default(), None) {
                Command::Fail { failure } => return Some(failure),
                _ => assert!(
                    self.was_disturbed || !self.kept.is_empty(),
                    "a reply is starved"
                ),
            }
        }
        trace(format_args!("  usage {usage:?}"));
        let is_watched = self.setup.preflights() && !self.was_disturbed && self.kept.is_empty();
        let is_watched = is_watched && !self.has_a_paste_out_of_reach();
        let is_truncated = !self.setup.server.takes(request);
        let kept = usage.filter(|_| is_watched && is_truncated);
        self.wire.watch.note(request.tokens, kept);
        (self.wire.usage, self.wire.accepted) = (usage, request.tokens);
        None
    }

    /// The host has let in a large message that it cannot cut, and no step has begun since.
    fn has_a_paste_out_of_reach(&self) -> bool {
        let surface = self.world.surface();
        let newest = surface.iter().rfind(|node| node.role != Role::System);
        let paste = newest.filter(|node| node.role == Role::User && !self.world.cuts_incoming());
        paste.is_some_and(|node| node.weight.tokens > self.setup.server.window() / 4)
    }

    fn answer(&self, request: Request) -> Answer {
        trace(format_args!(
            "  {request:?}, window {}",
            self.setup.server.window()
        ));
        if self.wire.is_out {
            return Answer::Refused(failure(400, "Upstream said no."));
        }
        self.setup.server.answer(request, self.wire.accepted)
    }

    /// What the server makes of these nodes.
    pub(super) fn weigh(&self, surface: &[Node], reserve: Option<u64>) -> Request {
        let open_calls = waiting(surface).expect("unpaired").pop().unwrap_or(0);
        assert_eq!(open_calls, self.running, "a running call is folded");
        let weight = surface
            .iter()
            .fold(Weight::default(), |sum, node| sum + node.weight);
        self.setup
            .server
            .weigh(weight, surface.len(), self.setup.output(reserve, weight))
    }

    /// The server's verdict on a plan that is not written.
    pub(super) fn try_out(&mut self, transaction: &Transaction, max_tokens: u64) -> Reply {
        self.tally.trials += 1;
        if transaction.first_seq().0 != self.world.next_seq() as u64 {
            return Reply::Failed("the log has moved on".into());
        }
        let surface = self.world.surface_after(transaction);
        match self.answer(self.weigh(&surface, Some(max_tokens))) {
            Answer::Accepted(_) => Reply::Done,
            Answer::Refused(failure) => Reply::Refused(failure),
        }
    }

    /// Asks the engine what to reserve, and logs that if it is news.
    pub(super) fn log_route(&mut self) -> Option<u64> {
        let input = Input::Request {
            route: Route::new("p", "m"),
            max_tokens: self.setup.reserve(),
        };
        let Command::Send { max_tokens } = self.exchange(input, Faults::default(), None) else {
            panic!("a request is not sent")
        };
        let before = self.wire.logged.replace(max_tokens);
        if before != Some(max_tokens) {
            self.log(Event::Request(max_tokens));
        }
        if before.is_none() {
            self.log(Event::Window(self.setup.declared_window()));
        }
        max_tokens
    }

    /// Whether the engine wants the request sent again.
    pub fn fail(&mut self, failure: Failure, faults: Faults) -> bool {
        self.open_step(Faults::default());
        self.log(Event::Failed(failure.clone()));
        let before = self.world.next_seq();
        match self.exchange(Input::Failed(failure), faults, None) {
            Command::Retry { .. } => true,
            Command::Pass {
                outcome: Some(outcome),
            } => {
                assert!(
                    outcome.reason != Reason::NotOverflow || self.world.next_seq() == before,
                    "not quiet"
                );
                false
            }
            other => panic!("a failure ends in {other:?}"),
        }
    }

    pub(super) fn meet_rate_limit(&mut self) {
        let failure = failure(
            429,
            "Rate limit reached: 30000 tokens per minute, used 29000, requested 2000",
        );
        assert!(!self.fail(failure.clone(), Faults::default()));
        self.end_turn_with(Some(failure));
    }

    /// For one turn the server refuses everything, and does not say why. A wrong guess must cost no history.
    pub(super) fn meet_outage(&mut self) {
        self.open_step(Faults::default());
        let seqs = |agent: &Self| {
            agent
                .world
                .surface()
                .iter()
                .map(|node| (node.seq, node.weight))
                .collect::<Vec<_>>()
        };
        let before = seqs(self);
        (self.wire.is_out, self.was_disturbed) = (true, true);
        let failure = self.send(Faults::default()).expect_err("the server is out");
        self.wire.is_out = false;
        assert_eq!(seqs(self), before, "history is folded for nothing");
        self.end_turn_with(Some(failure));
    }
}
