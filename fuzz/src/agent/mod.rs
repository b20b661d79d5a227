//! A simulated agent: its loop, a server with limits of its own, and a shell that sometimes fails.

mod exchange;
mod promises;
mod request;

use ctxfold::text::Failure;
use ctxfold::{Command, Config, Input, Seq, Steer, Ticket};

use crate::script::{Call, Deed, Faults, Request, Script, Setup};
use crate::trace::trace;
use crate::world::{At, CallId, Event, Role, World, units};

pub struct Agent<W> {
    pub world: W,
    pub tally: Tally,
    setup: Setup,
    config: Config,
    store: Option<String>,
    /// The open marks, the innermost last: each one's id, and the seq that its exploration starts at, or after.
    marks: Vec<(u64, usize)>,
    /// The messages that the user has asked to keep, or what the host has put in their place.
    kept: Vec<usize>,
    has_noted: bool,
    answered: Option<Ticket>,
    /// Something has gone wrong in this turn, so a rescue may fail.
    was_disturbed: bool,
    wire: request::Wire,
    at: At,
    in_turn: bool,
    in_step: bool,
    /// The calls that have no result yet.
    running: usize,
}

/// What a script has reached.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// Every event that the machine took, and every input that it answered.
    pub operations: usize,
    pub rescues: usize,
    pub rewinds: usize,
    pub trials: usize,
}

impl<W: World> Agent<W> {
    pub fn new(setup: Setup, config: Config) -> Self {
        let mut agent = Self {
            world: W::open(setup, &config),
            tally: Tally::default(),
            setup,
            config,
            store: None,
            marks: Vec::new(),
            kept: Vec::new(),
            has_noted: false,
            answered: None,
            was_disturbed: false,
            wire: request::Wire::default(),
            at: At::default(),
            in_turn: false,
            in_step: false,
            running: 0,
        };
        agent.introduce();
        agent
    }

    /// Plays a script to its end, and panics if the engine breaks a promise on the way.
    pub fn play(script: &Script) -> Self {
        trace(format_args!("{:?}", script.setup));
        let mut agent = Self::new(script.setup, script.setup.config());
        script.deeds.iter().for_each(|deed| agent.act(deed));
        agent.end_turn();
        agent.tally.operations += agent.world.next_seq();
        agent
    }

    fn act(&mut self, deed: &Deed) {
        trace(format_args!("{deed:?}"));
        let nth = self.world.next_seq();
        match *deed {
            Deed::Say {
                text,
                steers,
                image,
                faults,
            } => {
                if !steers {
                    self.end_turn();
                }
                self.say(&W::words(text, nth), image, faults);
            }
            Deed::Answer(text, faults) => {
                if self.request(faults) {
                    self.reply(W::words(text, nth), Vec::new());
                    self.end_step();
                }
            }
            Deed::Work(first, second, third, faults) => {
                self.work([Some(first), second, third], faults)
            }
            Deed::Read(first, second, faults) => self.work(
                [Some(Call::Read(first)), second.map(Call::Read), None],
                faults,
            ),
            Deed::UpdatePrompt => self.update_prompt(),
            Deed::EndTurn => {
                self.exchange(Input::TurnStopping, Faults::default(), None);
                self.end_turn();
            }
            Deed::ForeignFold { first, count } => self.summarise(first.into(), count.into()),
            Deed::ForeignPrune(nth) => self.prune(nth.into()),
            Deed::RateLimit => self.meet_rate_limit(),
            Deed::Outage => self.meet_outage(),
            Deed::Command(request, faults) => {
                self.end_turn();
                self.ask(request, faults);
            }
            Deed::Restart => {
                self.end_turn();
                self.world.restart(&self.config);
                self.introduce();
            }
        }
    }

    pub fn say(&mut self, words: &W::Words, has_image: bool, faults: Faults) {
        self.open_turn();
        self.end_step();
        let message = self.world.queue(words, has_image);
        let step = Input::Step {
            incoming: vec![&message],
        };
        let Command::Enter { messages, .. } = self.exchange(step, faults, None) else {
            panic!("preflight must let the step start")
        };
        self.start_step();
        match messages {
            Some(cut) => self.world.enter(&cut[0], Some(words)),
            None => self.world.enter(&message, None),
        }
    }

    fn update_prompt(&mut self) {
        self.open_step(Faults::default());
        let last = self.world.surface().last();
        let lacks_input = last.is_some_and(|node| node.role == Role::Assistant);
        let prompt = format!(
            "You keep the books, by the rules of revision {}.",
            self.world.next_seq()
        );
        self.log(Event::Prompt(W::literal(&prompt)));
        // The real host updates the prompt only beside new input: it cannot send one between two replies.
        if lacks_input {
            self.say(&W::literal("Go on."), false, Faults::default());
        }
    }

    pub fn reply(&mut self, words: W::Words, calls: Vec<(&'static str, W::Words)>) -> Vec<CallId> {
        self.open_step(Faults::default());
        self.log(Event::Streamed);
        let (seq, usage) = (self.world.next_seq(), self.wire.usage.take());
        self.running = calls.len();
        self.log(Event::Reply {
            words,
            calls,
            usage,
        });
        (0..self.running).map(|nth| (seq, nth)).collect()
    }

    pub fn result(&mut self, call: CallId, words: W::Words, failed: bool) {
        self.running -= 1;
        self.log(Event::Result {
            call,
            words,
            failed,
        });
    }

    fn work(&mut self, calls: [Option<Call>; 3], faults: Faults) {
        if !self.request(faults) {
            return;
        }
        let calls: Vec<Call> = calls.into_iter().flatten().collect();
        let nth = self.world.next_seq();
        let described = calls
            .iter()
            .map(|call| (call.tool(), W::arguments(call, nth)));
        let ids = self.reply(W::literal(""), described.collect());
        for (call, id) in calls.iter().zip(ids) {
            let output = match *call {
                Call::Read(text) | Call::Fail(text) => W::words(text, self.world.next_seq()),
                Call::Write(_) => W::literal("Written."),
                Call::Checkpoint => {
                    self.mark(nth);
                    W::literal("Marked.")
                }
                Call::Ask(request) => {
                    self.ask(request, faults);
                    W::literal("Done.")
                }
            };
            self.result(id, output, matches!(call, Call::Fail(_)));
        }
        self.end_step();
    }

    fn mark(&mut self, start: usize) {
        let objective = Some(format!("Aim {start}"));
        let Command::Marks {
            latest: Some(mark),
            active: true,
        } = self.exchange(Input::Mark { objective }, Faults::default(), None)
        else {
            panic!("a new mark is not open")
        };
        self.marks.push((mark.id, start));
    }

    pub fn ask(&mut self, request: Request, faults: Faults) -> Command {
        let surface = self.world.surface();
        let node = |at: u8| {
            let node = surface.get(usize::from(at) % surface.len().max(1));
            Seq(node.map_or(0, |node| node.seq as u64))
        };
        let (input, report) = match request {
            Request::Rewind(report) => (Input::Rewind, Some(report)),
            Request::RewindByDigest => (Input::Rewind, None),
            Request::DropMark => (Input::DropMark, None),
            Request::Rescue => (Input::Rescue { force: true }, None),
            Request::Fold => (Input::Fold { span: None }, None),
            Request::FoldSpan(start, end) => (
                Input::Fold {
                    span: Some((node(start), node(end))),
                },
                None,
            ),
            Request::Keep(at) => return self.steer(Steer::Keep(node(at))),
            Request::UnkeepAll => return self.steer(Steer::UnkeepAll),
            Request::Note => {
                return self.steer(Steer::Note(format!("Mind note {}.", self.world.next_seq())));
            }
        };
        self.exchange(input, faults, report)
    }

    fn steer(&mut self, steer: Steer) -> Command {
        let command = self.exchange(Input::Steer(steer.clone()), Faults::default(), None);
        let Command::Steered { steered } = &command else {
            panic!("steering ends in {command:?}")
        };
        match steer {
            Steer::Keep(seq) if steered.ok => self.kept.push(seq.0 as usize),
            Steer::UnkeepAll => self.kept.clear(),
            Steer::Note(_) => self.has_noted = true,
            _ => {}
        }
        command
    }

    /// The host's own compaction of some units.
    fn summarise(&mut self, first: usize, count: usize) {
        let units = units(self.world.surface());
        let chosen = units.iter().skip(first % units.len().max(1)).take(count);
        let nodes = chosen
            .copied()
            .flatten()
            .take_while(|node| node.role != Role::System);
        let span: Vec<usize> = nodes.map(|node| node.seq).collect();
        if !span.is_empty() && !self.world.is_mid_change() {
            self.log(Event::Summary(span.clone()));
            self.pass_on_keeping(&span);
        }
    }

    /// The newest node stands for `gone`, and so is kept if one of those was.
    fn pass_on_keeping(&mut self, gone: &[usize]) {
        let newest = self.world.surface().iter().map(|node| node.seq).max();
        for seq in self.kept.iter_mut().filter(|seq| gone.contains(seq)) {
            *seq = newest.unwrap();
        }
    }

    /// The host's own pruning of one tool result.
    fn prune(&mut self, nth: usize) {
        let results = self
            .world
            .surface()
            .iter()
            .filter(|node| node.role == Role::Result);
        let results: Vec<usize> = results.map(|node| node.seq).collect();
        if let Some(&seq) = results
            .get(nth % results.len().max(1))
            .filter(|_| self.in_turn)
        {
            self.log(Event::Pruned(seq));
            self.pass_on_keeping(&[seq]);
        }
    }

    fn log(&mut self, event: Event<W::Words>) {
        self.world.log(event, self.at);
    }

    fn open_turn(&mut self) {
        if !std::mem::replace(&mut self.in_turn, true) {
            self.at = At {
                turn: self.at.turn + 1,
                step: 0,
            };
            self.was_disturbed = false;
            self.log(Event::TurnStart);
        }
    }

    /// Starts a step that brings no message, unless one is open.
    fn open_step(&mut self, faults: Faults) {
        self.open_turn();
        if !self.in_step {
            self.exchange(
                Input::Step {
                    incoming: Vec::new(),
                },
                faults,
                None,
            );
            self.start_step();
        }
    }

    fn start_step(&mut self) {
        (self.in_step, self.at.step) = (true, self.at.step + 1);
        self.log(Event::StepStart);
        if self.wire.is_new() {
            self.log(Event::Prompt(W::literal("You keep the books.")));
            self.log_route();
        }
    }

    fn end_step(&mut self) {
        if std::mem::take(&mut self.in_step) {
            self.log(Event::StepEnd);
        }
    }

    pub fn end_turn(&mut self) {
        self.end_turn_with(None);
    }

    fn end_turn_with(&mut self, failure: Option<Failure>) {
        self.end_step();
        if std::mem::take(&mut self.in_turn) {
            self.log(Event::TurnEnd(failure));
        }
    }

    /// Tells a new machine what the log does not.
    fn introduce(&mut self) {
        let machine = self.world.machine();
        if let Some(store) = &self.store {
            machine.load_marks(store).unwrap();
        }
        machine.set_host(self.setup.host());
        self.answered = None;
    }
}
