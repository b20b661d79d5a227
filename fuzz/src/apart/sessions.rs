//! DSH sessions, each with its own machine, that share a limit store.

use std::collections::BTreeMap;

use ctxfold::text::Failure;
use ctxfold::{Command, Config, Host, Input, Reply, Route};

use super::server::Request;
use super::wire::Wire;
use super::{Door, PROMPT};
use crate::dsh::Dsh;
use crate::trace::trace;
use crate::world::{At, Event, World};

const FORMAT: u8 = 4;
/// The host knows nothing of the server's true window.
const DECLARED_WINDOW: u64 = 1_000_000;

pub struct Sessions {
    sessions: BTreeMap<usize, Session>,
    store: String,
}

struct Session {
    dsh: Dsh,
    at: At,
    /// The reserve of the newest request in the log, if there is one.
    logged: Option<Option<u64>>,
}

/// One turn of one session.
struct Turn<'a, 'b> {
    session: &'a mut Session,
    store: &'a mut String,
    wire: &'a mut Wire<'b>,
}

impl Door for Sessions {
    fn new() -> Self {
        Self {
            sessions: BTreeMap::new(),
            store: String::new(),
        }
    }

    fn restart(&mut self) {
        for session in self.sessions.values_mut() {
            session.dsh.restart(&Config::default());
        }
    }

    fn talk(&mut self, words: &str, reply: &str, reserve: Option<u64>, wire: &mut Wire) {
        let id = wire.speaker.id;
        let session = self.sessions.entry(id).or_insert_with(|| Session {
            dsh: Dsh::new(&format!("s{id}"), FORMAT, &Config::default()),
            at: At::default(),
            logged: None,
        });
        let host = Host::live().with_trials().with_route(route());
        let account = format!("key-{}", wire.speaker.key);
        session.dsh.machine.set_host(host.with_account(account));
        let store = &mut self.store;
        let mut turn = Turn {
            session,
            store,
            wire,
        };
        turn.start(words, reserve);
        let answer = turn.request(reserve);
        turn.end(answer, reply);
    }
}

fn route() -> Route {
    Route::new("p", "m")
}

impl Turn<'_, '_> {
    fn start(&mut self, words: &str, reserve: Option<u64>) {
        let is_new = self.session.logged.is_none();
        let mut texts = self.session.dsh.texts(&[]);
        texts.extend(is_new.then(|| PROMPT.into()));
        texts.push(words.into());
        self.wire.whole = Request { texts, reserve };

        self.session.at = At {
            turn: self.session.at.turn + 1,
            step: 1,
        };
        self.log(Event::TurnStart);
        let message = self.session.dsh.queue(&words.into(), false);
        let incoming = vec![&*message];
        let Command::Enter { messages, .. } = self.exchange(Input::Step { incoming }) else {
            panic!("preflight must let the step start")
        };
        self.log(Event::StepStart);
        if is_new {
            self.log(Event::Prompt(PROMPT.into()));
        }
        let message = messages.as_ref().map_or(&message, |cut| &cut[0]);
        self.session.dsh.enter(message, None);
    }

    fn request(&mut self, max_tokens: Option<u64>) -> Result<Option<u64>, Failure> {
        loop {
            let route = route();
            let Command::Send {
                max_tokens: reserve,
            } = self.exchange(Input::Request { route, max_tokens })
            else {
                panic!("a request is not sent")
            };
            let before = self.session.logged.replace(reserve);
            if before != Some(reserve) {
                self.log(Event::Request(reserve));
            }
            if before.is_none() {
                self.log(Event::Window(DECLARED_WINDOW));
            }
            let texts = self.session.dsh.texts(&[]);
            let failure = match self.wire.send(Request { texts, reserve }) {
                Ok(usage) => return Ok(usage),
                Err(failure) => failure,
            };
            self.log(Event::Failed(failure.clone()));
            let command = self.exchange(Input::Failed(failure.clone()));
            if !matches!(command, Command::Retry { .. }) {
                return Err(failure);
            }
        }
    }

    fn end(&mut self, answer: Result<Option<u64>, Failure>, reply: &str) {
        if let Ok(usage) = answer {
            self.log(Event::Reply {
                words: reply.into(),
                calls: Vec::new(),
                usage,
            });
        }
        self.log(Event::StepEnd);
        self.log(Event::TurnEnd(answer.err()));
        self.trade_limits();
    }

    fn exchange(&mut self, mut input: Input) -> Command {
        self.trade_limits();
        loop {
            let dsh = &mut self.session.dsh;
            let command = dsh.step(input);
            trace(format_args!("  {command:?}"));
            let (ticket, reply) = match command {
                Command::Commit {
                    ticket,
                    transaction,
                } => {
                    transaction.events().iter().for_each(|row| dsh.write(row));
                    (ticket, Reply::Done)
                }
                Command::Try {
                    ticket,
                    transaction,
                    max_tokens,
                    ..
                } => {
                    let answer = self.wire.send(Request {
                        texts: dsh.texts(transaction.events()),
                        reserve: Some(max_tokens),
                    });
                    (ticket, answer.map_or_else(Reply::Refused, |_| Reply::Done))
                }
                Command::LowerReserve { ticket, .. } => (ticket, Reply::Done),
                last => return last,
            };
            input = Input::Reply { ticket, reply };
        }
    }

    fn trade_limits(&mut self) {
        let (store, now) = (self.store.clone(), self.wire.now);
        let command = self.session.dsh.step(Input::Limits { store, now });
        let Command::Limits {
            store,
            warning: None,
        } = command
        else {
            panic!("the store is not read back: {command:?}")
        };
        if let Some(store) = store {
            *self.store = store;
        }
    }

    fn log(&mut self, event: Event<String>) {
        self.session.dsh.log(event, self.session.at);
    }
}
