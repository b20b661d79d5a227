//! A simulated host: an agent loop, a server with a window, and a shell that sometimes fails.

mod events;
mod exchange;
mod promises;

use ctxfold::text::{Failure, estimate};
use ctxfold::{Command, Config, Header, Input, Machine, Reason, Seq, Ticket};
use serde_json::value::to_raw_value;
use serde_json::{Value, json};

use crate::model::Model;
use crate::script::{Call, Deed, Faults, Request, Script, Setup};

pub struct Host {
    pub header: String,
    pub rows: Vec<String>,
    pub model: Model,
    pub machine: Machine,
    /// How many rescues and rewinds changed the log.
    pub rescues: usize,
    pub rewinds: usize,
    setup: Setup,
    config: Config,
    store: Option<String>,
    /// The newest unused mark: the seq that its exploration starts at, or after.
    mark: Option<usize>,
    answered: Option<Ticket>,
    /// Something has gone wrong in this turn, so a rescue may fail.
    was_disturbed: bool,
    turns: u64,
    steps: u64,
    in_step: bool,
}

impl Host {
    pub fn new(setup: Setup, config: Config) -> Self {
        let format = setup.format();
        let mut header = json!({ "type": "session", "version": format, "id": "s", "createdAt": 1, "cwd": "/p", "delegationDepth": 0 });
        if format >= 2 {
            header["isSeeded"] = false.into();
        }
        let header = header.to_string();
        let mut host = Self {
            machine: Machine::new(Header::parse(header.as_bytes()).unwrap(), config.clone()),
            model: Model {
                format,
                ..Model::default()
            },
            header,
            rows: Vec::new(),
            rescues: 0,
            rewinds: 0,
            setup,
            config,
            store: None,
            mark: None,
            answered: None,
            was_disturbed: false,
            turns: 0,
            steps: 0,
            in_step: false,
        };
        host.restart();
        host
    }

    /// Plays a script to its end, and panics if the engine breaks a promise on the way.
    pub fn play(script: &Script) -> Self {
        let mut host = Self::new(script.setup, Config::parse(&script.setup.settings()).0);
        script.deeds.iter().for_each(|deed| host.act(deed));
        host.end_turn();
        host.check_log();
        host
    }

    /// The header and the events.
    pub fn log(&self) -> Vec<&[u8]> {
        [&self.header]
            .into_iter()
            .chain(&self.rows)
            .map(String::as_bytes)
            .collect()
    }

    pub fn act(&mut self, deed: &Deed) {
        let nth = self.rows.len();
        // Where a failure is not logged, nothing says whether a fold in its step came before it or after.
        let is_foreign = matches!(deed, Deed::ForeignFold { .. } | Deed::ForeignPrune(_));
        self.was_disturbed |= is_foreign && self.in_step && self.model.format < 2;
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
                self.say(&text.write(nth), image, faults);
            }
            Deed::Answer(text, faults) if self.request(faults) => {
                self.reply(&text.write(nth), &[]);
                self.end_step();
            }
            Deed::Work(first, second, third, faults) => {
                self.work([Some(first), second, third], faults)
            }
            Deed::Read(first, second, faults) => self.work(
                [Some(Call::Read(first)), second.map(Call::Read), None],
                faults,
            ),
            Deed::UpdatePrompt if self.model.format >= 3 => {
                self.open_step();
                let lacks_input = self
                    .model
                    .surface
                    .last()
                    .is_some_and(|seq| self.model.is(*seq, "assistant/message"));
                self.system(&format!(
                    "You keep the books, by the rules of revision {nth}."
                ));
                // The real host updates the prompt only beside new input: it cannot send one between two replies.
                if lacks_input {
                    self.say("Go on.", false, Faults::default());
                }
            }
            Deed::EndTurn => {
                self.exchange(Input::TurnStopping, Faults::default(), None);
                self.end_turn();
            }
            Deed::ForeignFold { first, count } => self.summarise(first.into(), count.into()),
            Deed::ForeignPrune(nth) => self.prune(nth.into()),
            Deed::RateLimit => {
                let message =
                    "Rate limit reached: 30000 tokens per minute, used 29000, requested 2000"
                        .into();
                assert!(!self.fail(
                    Failure {
                        message,
                        code: None,
                        status: Some(429)
                    },
                    Faults::default()
                ));
                self.end_turn();
            }
            Deed::Command(request, faults) => {
                self.end_turn();
                self.ask(request, faults);
            }
            Deed::Restart => {
                self.end_turn();
                self.restart();
            }
            Deed::Answer(..) | Deed::UpdatePrompt => {}
        }
    }

    pub fn say(&mut self, text: &str, has_image: bool, faults: Faults) {
        self.open_turn();
        self.end_step();
        let message = self.queue(text, has_image);
        let incoming = to_raw_value(&message).unwrap();
        let Command::Enter { messages, .. } = self.exchange(
            Input::Step {
                incoming: vec![&incoming],
            },
            faults,
            None,
        ) else {
            panic!("preflight must let the step start")
        };
        self.open_step();
        let cut = messages.map(|cut| serde_json::from_str::<Value>(cut[0].get()).unwrap());
        if let Some(cut) = &cut {
            self.check_cut_on_its_way_in(cut, text);
        }
        self.append("user/message", cut.unwrap_or(message), None);
    }

    /// The server's count of a request with these nodes.
    fn tokens(&self, surface: &[usize]) -> u64 {
        let texts = surface.iter().flat_map(|seq| self.model.texts(*seq));
        texts.map(estimate).sum::<u64>() + 4 * surface.len() as u64
    }

    /// Sends a request until the server takes it. If it never does, the turn ends.
    fn request(&mut self, faults: Faults) -> bool {
        self.open_step();
        let window = self.setup.window();
        for refusals in 0.. {
            assert!(
                self.model
                    .waiting()
                    .is_some_and(|it| it.last().is_none_or(|calls| *calls == 0)),
                "unpaired"
            );
            let tokens = self.tokens(&self.model.surface);
            if tokens <= window {
                return true;
            }
            assert!(refusals <= 4, "retries never end");
            let is_sure = self.setup.states_figures && !self.was_disturbed;
            assert!(
                refusals == 0 || !is_sure,
                "one retry must cure a refusal that states its figures"
            );
            let message = match self.setup.states_figures {
                true => format!("prompt is too long: {tokens} tokens > {window} maximum"),
                false => "Request Entity Too Large".into(),
            };
            if !self.fail(
                Failure {
                    message,
                    code: None,
                    status: Some(413),
                },
                faults,
            ) {
                assert!(!is_sure || self.was_disturbed, "the session stays stuck");
                break;
            }
        }
        self.end_turn();
        false
    }

    /// Whether the engine wants the request sent again.
    pub fn fail(&mut self, failure: Failure, faults: Faults) -> bool {
        self.open_step();
        self.log_failure(&failure);
        let before = self.rows.len();
        match self.exchange(Input::Failed(failure), faults, None) {
            Command::Retry { .. } => true,
            Command::Pass {
                outcome: Some(outcome),
            } => {
                assert!(
                    outcome.reason != Reason::NotOverflow || self.rows.len() == before,
                    "not quiet"
                );
                false
            }
            other => panic!("a failure ends in {other:?}"),
        }
    }

    fn work(&mut self, calls: [Option<Call>; 3], faults: Faults) {
        if !self.request(faults) {
            return;
        }
        let (calls, nth): (Vec<Call>, _) = (calls.into_iter().flatten().collect(), self.rows.len());
        let path = format!("src/part_{}.rs", nth % 7);
        let describe = |call: &Call| match call {
            Call::Read(_) => ("read", json!({ "file_path": path })),
            Call::Write(text) => (
                "write",
                json!({ "file_path": path, "content": text.write(nth) }),
            ),
            Call::Fail(_) => ("bash", json!({ "command": "cargo test" })),
            Call::Checkpoint => ("checkpoint", json!({})),
            Call::Ask(_) => ("rewind", json!({})),
        };
        let ids = self.reply("", &calls.iter().map(describe).collect::<Vec<_>>());
        // A mark that this reply sets waits until a rewind beside it has had the earlier one.
        let mut own_mark = None;
        for (call, id) in calls.iter().zip(ids) {
            let output = match *call {
                Call::Read(text) | Call::Fail(text) => text.write(self.rows.len()),
                Call::Write(_) => "Written.".into(),
                Call::Checkpoint => {
                    self.exchange(
                        Input::Mark {
                            objective: Some(format!("Aim {nth}")),
                        },
                        Faults::default(),
                        None,
                    );
                    own_mark = Some(nth);
                    "Marked.".into()
                }
                Call::Ask(request) => {
                    self.ask(request, faults);
                    "Done.".into()
                }
            };
            self.result(&id, &output, matches!(call, Call::Fail(_)));
        }
        self.mark = own_mark.or(self.mark);
        self.end_step();
    }

    pub fn ask(&mut self, request: Request, faults: Faults) -> Command {
        let surface = &self.model.surface;
        let node = |at: u8| {
            Seq(*surface
                .get(usize::from(at) % surface.len().max(1))
                .unwrap_or(&0) as u64)
        };
        let (input, report) = match request {
            Request::Rewind(report) => (Input::Rewind, Some(report)),
            Request::RewindByDigest => (Input::Rewind, None),
            Request::Rescue => (Input::Rescue { force: true }, None),
            Request::Fold => (Input::Fold { span: None }, None),
            Request::FoldSpan(start, end) => (
                Input::Fold {
                    span: Some((node(start), node(end))),
                },
                None,
            ),
        };
        self.exchange(input, faults, report)
    }

    /// A new machine, which has only the log and the mark store.
    fn restart(&mut self) {
        self.machine = Machine::new(
            Header::parse(self.header.as_bytes()).unwrap(),
            self.config.clone(),
        );
        self.rows
            .iter()
            .for_each(|row| self.machine.append(row.as_bytes()).unwrap());
        self.store
            .iter()
            .for_each(|store| self.machine.load_marks(store).unwrap());
        let mut host = ctxfold::Host::default();
        let Setup {
            pruner,
            compactor,
            model,
            ..
        } = self.setup;
        (host.live, host.pruner, host.compactor, host.model) = (true, pruner, compactor, model);
        self.machine.set_host(host);
        self.answered = None;
    }
}
