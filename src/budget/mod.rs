//! Calibration, and the limit to aim at.
//!
//! [`evidence`] is the table of what is believed of a server, [`server`] fills it from answers and refusals,
//! [`store`] shares what may be shared, and [`goal`] turns it into the sizes that a request must keep to.

mod detection;
mod echo;
mod evidence;
mod gauge;
mod goal;
mod limit;
mod reserve;
mod route;
mod server;
mod store;
#[cfg(test)]
mod tests;
mod usage;

use std::collections::BTreeMap;

pub(crate) use detection::starved;
pub use detection::{Confidence, Detection, Evidence};
use echo::Quotation;
pub use evidence::Ground;
use evidence::{Date, Subject};
use gauge::Depth;
use goal::Situation;
pub(crate) use goal::{Goal, Policy};
pub use limit::{Limit, Source};
pub use route::Route;
pub(crate) use server::Server;
use server::{Refused, Reserve};
use store::Knowledge;
pub(crate) use store::{Learned, Store, StoreError, Trader};

use crate::model::{Body, CUT_OFF, Event, Kind, Op};
use crate::session::{Session, Size};
use crate::text::{Classification, Classifier, Failure, Scope};

#[derive(Clone, Default)]
pub(crate) struct Budget {
    /// The route of the newest request.
    pub route: Route,
    /// The newest failure, until a request is answered.
    pub failure: Option<Detection>,
    /// The surface or the reserve has been changed since that failure.
    pub is_treated: bool,
    /// The size of the request that a failure is about. Folds since then do not change it.
    pub asked: Size,
    /// The size of the newest request that was answered.
    pub answered: Size,
    /// The output that the newest request reserved, if there has been one.
    reserve: Option<Reserve>,
    /// Another reserve, which a refusal has shown since, and the size of the refused request.
    shown: Option<(u64, Size)>,
    /// A shell is listening, so what is learned from here on is news.
    is_awake: bool,
    /// The newest failure's figures, and whether they have been compared with the request.
    quotation: Option<Box<Quotation>>,
    routes: BTreeMap<Route, Knowledge>,
    /// By provider, the adapter that its replies came through.
    pub adapters: BTreeMap<String, String>,
}

impl Budget {
    /// Learns from an event that `session` has just taken. `before` is its size without that event.
    pub fn observe(
        &mut self,
        event: &Event,
        before: Size,
        session: &Session,
        classifier: &Classifier,
    ) {
        match &event.body {
            Body::Node {
                message,
                op: Op::Append,
                prompt_tokens,
                adapter,
                ..
            } => {
                if message.kind == Kind::Assistant {
                    self.accept(before, *prompt_tokens, session);
                }
                if let Some(adapter) = adapter {
                    self.adapters
                        .insert(self.route.provider.clone(), adapter.clone());
                }
                self.asked = session.size();
            }
            Body::Node { .. } | Body::Offload(_) => {
                self.is_treated |= session.size().tokens < before.tokens
            }
            Body::StepStart(_) => self.asked = session.size(),
            Body::Request {
                provider,
                model,
                reserve,
                ..
            } => {
                let route = Route::new(provider, model);
                let wanted = self.logged_reserve(session).unwrap_or_default().tokens;
                let is_lowered = route == self.route && reserve.is_some_and(|it| it < wanted);
                // After a restart, only this shows that the reserve, and not the size, was blamed for a refusal.
                let Server { tokens, table, .. } = self.server_of(&route);
                let is_far_below = |(refused, _)| session.size().tokens <= refused / 4 * 3;
                let was_folded_too = tokens.depth != Depth::Shallow
                    && tokens.refused(table).is_some_and(is_far_below);
                if is_lowered && !was_folded_too {
                    self.blame_the_reserve(&route);
                }
                self.route = route;
                self.reserve = Some(Reserve {
                    tokens: reserve.unwrap_or(0),
                    is_hidden: reserve.is_none(),
                });
                self.shown = None;
                self.asked = session.size();
            }
            Body::Window {
                provider,
                model,
                tokens,
                ..
            } => self
                .server_of(&Route::new(provider, model))
                .declare(*tokens),
            Body::Failed(failure) => {
                self.asked = before;
                self.fail(failure, session, classifier);
            }
            // A turn's end repeats its attempt's failure, which older logs do not always hold.
            Body::TurnEnd {
                failure: Some(failure),
                ..
            } if failure.code.as_deref() != Some(CUT_OFF) => {
                self.fail(failure, session, classifier);
            }
            Body::Reopened => self.routes.values_mut().for_each(Knowledge::restart),
            _ => {}
        }
    }

    /// A request of `size` was answered, and the server counted its prompt as `usage`.
    pub fn accept(&mut self, size: Size, usage: Option<u64>, session: &Session) {
        let reserve = self.logged_reserve(session).unwrap_or_default().tokens;
        // The answer that cures a refusal is not waited out, and a count may come after its answer.
        let is_another = size != self.answered && self.failure.is_none();
        let server = self.server_of(&self.route.clone());
        if is_another {
            server.table.count_answer();
        }
        server.accept(size, usage, reserve);
        (self.failure, self.quotation, self.answered) = (None, None, size);
    }

    /// Reads a failure of the newest request. Reading the same one again changes nothing.
    pub fn fail(
        &mut self,
        failure: &Failure,
        session: &Session,
        classifier: &Classifier,
    ) -> &Detection {
        let mut detection = Detection::in_a_session(failure, classifier);
        if self.is_a_known_echo(failure, &detection) {
            detection.discount();
        }

        let reserve = self.logged_reserve(session).unwrap_or_default().tokens;
        let status = detection.reading.effective_status;
        if !detection.overflow
            && detection.reading.body_lost
            && self.server().is_suspect(self.asked, reserve, status)
        {
            detection.blame_size();
        }
        // A starved reply was no refusal, and shows nothing that the goal did not hold already.
        if detection.overflow && !detection.is_starved() {
            self.refuse(&detection.reading, detection.ground(), self.asked, session);
        }
        self.is_treated = session.size().tokens < self.asked.tokens;
        self.failure.insert(detection)
    }

    /// The newest route's server has refused a request of `size`, or is supposed to have, for being too large.
    pub fn refuse(
        &mut self,
        reading: &Classification,
        ground: Ground,
        size: Size,
        session: &Session,
    ) {
        if reading.scope == Scope::Message {
            return;
        }
        let mut size = size;
        if let Some(most) = reading.most_messages {
            // So many messages of this conversation take about this much.
            let share = (most as f64 / session.surface.len().max(1) as f64).min(1.0);
            let fixed = overhead(session).tokens;
            size.tokens = fixed + (size.tokens.saturating_sub(fixed) as f64 * share) as u64;
        }
        let mut reserve = self.logged_reserve(session).unwrap_or_default();
        reserve.tokens = reserve.tokens.min(self.left_by_the_clamp(size, session));
        let refused = Refused {
            size,
            reserve,
            overhead: overhead(session),
        };
        let server = self.server_of(&self.route.clone());
        let shown = server.refuse(reading, ground, refused);
        self.shown = shown.map(|tokens| (tokens, size)).or(self.shown);
    }

    /// The same for a trial. It reserved next to nothing, so its figures say nothing of the reserve.
    pub fn refuse_trial(
        &mut self,
        reading: &Classification,
        ground: Ground,
        size: Size,
        session: &Session,
    ) {
        let known = (self.reserve.take(), self.shown.take());
        self.refuse(reading, ground, size, session);
        (self.reserve, self.shown) = known;
    }

    /// Makes the next guess so small that nearly any server takes it, or if it was that already, the smallest too.
    pub fn guess_deepest(&mut self) {
        let server = self.server_of(&self.route.clone());
        for gauge in [&mut server.tokens, &mut server.bytes] {
            gauge.depth = match gauge.depth {
                Depth::Shallow | Depth::Deep => Depth::Deepest,
                Depth::Deepest | Depth::Tiny => Depth::Tiny,
            };
        }
    }

    /// Whether a request that was cut to a guess has been refused too, and none answered since.
    pub fn has_guessed_in_vain(&self) -> bool {
        self.server().tokens.depth != Depth::Shallow
    }

    /// What the newest route's server has shown.
    pub fn server(&self) -> Server {
        self.knowledge(&self.route).server
    }

    /// Whether the route's stated limit is of unknown age, and so is not shared.
    pub fn knows_only_from_the_log(&self, route: &Route) -> bool {
        let table = self.knowledge(route).server.table;
        let stated = table.row(Subject::Window).or(table.row(Subject::Body));
        stated.is_some_and(|it| it.date == Date::Past)
    }

    /// Takes back what was only supposed since `server` was read.
    pub fn restore(&mut self, server: Server) {
        *self.server_of(&self.route.clone()) = server;
    }

    /// The user names a route's window, or with `None` has it learned afresh.
    pub fn choose(&mut self, route: &Route, window: Option<u64>, now: u64) {
        let known = self.routes.entry(route.clone()).or_default();
        known.choose(window, now);
    }

    /// Trades with `store` what is known of every route, and says whether it has changed. `trader` is about `next`,
    /// the route of the next request.
    pub fn share(&mut self, store: &mut Store, next: &Route, trader: Trader) -> bool {
        self.routes.entry(next.clone()).or_default();
        let mut has_changed = false;
        for (route, known) in &mut self.routes {
            let is_next = route == next;
            let trader = Trader {
                declared: trader
                    .declared
                    .filter(|_| is_next)
                    .or(known.server.declared),
                account: trader.account.filter(|_| is_next),
                ..trader
            };
            has_changed |= store.trade(route, known, trader);
        }
        has_changed
    }

    /// The same for one of a relay's conversations, which all have the same setup.
    pub fn share_as(&mut self, id: &str, store: &mut Store, now: u64) {
        let trader = Trader {
            id,
            declared: None,
            account: None,
            now: now.max(1),
        };
        self.share(store, &self.route.clone(), trader);
    }

    /// Tells the time to a conversation that shares nothing.
    pub fn age(&mut self, now: u64) {
        for known in self.routes.values_mut() {
            known.server.table.age(now.max(1));
        }
    }

    pub fn learned(&self) -> Learned {
        Learned(self.routes.clone().into_iter().collect())
    }

    pub fn load(&mut self, Learned(routes): Learned) {
        self.routes = routes.into_iter().collect();
    }

    /// A running host speaks, so events are news from here on. Of what its log has taught, only the present trouble
    /// still counts.
    pub fn resume(&mut self) {
        if !std::mem::replace(&mut self.is_awake, true) {
            self.routes.values_mut().for_each(Knowledge::restart);
        }
    }

    pub fn goal(&self, route: &Route, session: &Session, policy: &Policy) -> Goal {
        let Knowledge { server, chosen, .. } = self.knowledge(route);
        let situation = Situation {
            route,
            server,
            chosen,
            reserve: self.reserve(route, session, policy),
            clamp: session.surface.adapter().clamp,
            size: session.size(),
            overhead: overhead(session),
        };
        Goal::new(situation, policy)
    }

    fn knowledge(&self, route: &Route) -> Knowledge {
        self.routes.get(route).copied().unwrap_or_default()
    }

    fn server_of(&mut self, route: &Route) -> &mut Server {
        let server = &mut self.routes.entry(route.clone()).or_default().server;
        server.table.is_awake = self.is_awake;
        server
    }
}

/// The tool schemas and the system prompt.
fn overhead(session: &Session) -> Size {
    let head = session.surface.iter().next();
    let prompt = head.filter(|node| node.kind == Kind::System);
    session.fixed + prompt.map(|node| node.size).unwrap_or_default()
}
