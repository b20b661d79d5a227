//! Calibration, and the limit to aim at.
//!
//! Nearly everything here is learned from the log, route by route, so a replay learns it again. The rest comes
//! from trials and from other sessions, through the [`Store`].

mod detection;
mod gauge;
mod goal;
mod limit;
mod route;
mod server;
mod store;
#[cfg(test)]
mod tests;
mod usage;

use std::collections::BTreeMap;

pub(crate) use detection::starved;
pub use detection::{Confidence, Detection, Evidence};
use gauge::Depth;
use goal::Situation;
pub(crate) use goal::{Goal, Policy};
pub use limit::{Limit, Source};
pub use route::Route;
pub(crate) use server::Server;
use server::{Reserve, nine_tenths};
use store::{Knowledge, Lesson};
pub(crate) use store::{Store, StoreError};

use crate::model::{Body, CUT_OFF, Event, Kind, Op};
use crate::session::{Session, Size};
use crate::text::{Classification, Classifier, Failure};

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
    /// The time of the newest event, which dates what is learned.
    time: u64,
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
        self.time = event.time;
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
                if is_lowered {
                    self.learn(route.clone(), |server| server.tokens.forget_refusal());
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
            } => self.learn(Route::new(provider, model), |it| it.declare(*tokens)),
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
        self.learn(self.route.clone(), |it| it.accept(size, usage, reserve));
        (self.failure, self.answered) = (None, size);
    }

    /// Reads a failure of the newest request. Reading the same one again changes nothing.
    pub fn fail(
        &mut self,
        failure: &Failure,
        session: &Session,
        classifier: &Classifier,
    ) -> &Detection {
        let mut detection = Detection::of(failure, classifier);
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
            self.refuse(&detection.reading, self.asked, session);
        }
        self.is_treated = session.size().tokens < self.asked.tokens;
        self.failure.insert(detection)
    }

    /// The newest route's server has refused a request of `size`, or is supposed to have, for being too large.
    pub fn refuse(&mut self, reading: &Classification, size: Size, session: &Session) {
        let mut reserve = self.logged_reserve(session).unwrap_or_default();
        reserve.tokens = reserve.tokens.min(self.left_by_the_clamp(size, session));
        let overhead = overhead(session);
        let shown = self.learn(self.route.clone(), |server| {
            server.refuse(reading, size, reserve, overhead)
        });
        self.shown = shown.map(|tokens| (tokens, size)).or(self.shown);
        if reading.limit.is_some() {
            // The same figure again is news too: it has not expired.
            let known = self.routes.entry(self.route.clone()).or_default();
            known.stamp(self.time);
        }
    }

    /// The same for a trial. It reserved next to nothing, so its figures say nothing of the reserve.
    pub fn refuse_trial(&mut self, reading: &Classification, size: Size, session: &Session) {
        let known = (self.reserve.take(), self.shown.take());
        self.refuse(reading, size, session);
        (self.reserve, self.shown) = known;
    }

    /// Makes the next guess so small that any server should take it.
    pub fn guess_deepest(&mut self) {
        self.learn(self.route.clone(), |server| {
            (server.tokens.depth, server.bytes.depth) = (Depth::Deepest, Depth::Deepest);
        });
    }

    /// What the newest route's server has shown.
    pub fn server(&self) -> Server {
        self.knowledge(&self.route).server
    }

    /// Takes back what was only supposed since `server` was read.
    pub fn restore(&mut self, server: Server) {
        self.learn(self.route.clone(), |current| *current = server);
    }

    /// The output that the next request on `route` reserves; 0 if that is unknown.
    pub fn reserve(&self, route: &Route, session: &Session, policy: &Policy) -> u64 {
        let logged = self.logged_reserve(session).map(|reserve| reserve.tokens);
        let announced = policy.reserve.or(session.surface.adapter().hidden_reserve);
        let wanted = if *route == self.route {
            logged.or(announced)
        } else {
            announced.or(logged)
        };
        let cap = self.reserve_cap(route).unwrap_or(u64::MAX);
        wanted.unwrap_or(0).min(cap)
    }

    pub fn reserve_cap(&self, route: &Route) -> Option<u64> {
        self.knowledge(route).server.reserve_cap
    }

    /// Requests reserve less from now on, so a size that was refused may pass.
    pub fn lower_reserve(&mut self, route: &Route, tokens: u64) {
        if *route == self.route {
            self.reserve = Some(Reserve {
                tokens,
                is_hidden: false,
            });
            self.shown = None;
        }
        self.is_treated = true;
        self.learn(route.clone(), |server| {
            server.reserve_cap = Some(tokens);
            server.tokens.forget_refusal();
        });
    }

    /// The user names a route's window, or with `None` has it learned afresh.
    pub fn choose(&mut self, route: &Route, window: Option<u64>, now: u64) {
        let known = self.routes.entry(route.clone()).or_default();
        known.choose(window, now);
    }

    /// Trades with `store` what is known of every route, and says whether it has changed.
    /// `next` is the route of the next request, for which the host declares `declared`.
    pub fn share(
        &mut self,
        store: &mut Store,
        next: &Route,
        declared: Option<u64>,
        now: u64,
    ) -> bool {
        self.routes.entry(next.clone()).or_default();
        let mut has_changed = false;
        for (route, known) in &mut self.routes {
            let declared = declared.filter(|_| route == next).or(known.server.declared);
            has_changed |= store.exchange(route, known, declared, now);
        }
        has_changed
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

    /// What the newest request reserved: where neither a refusal nor the log shows that, the adapter's default.
    fn logged_reserve(&self, session: &Session) -> Option<Reserve> {
        let reserve = self.reserve.or(self.shown.map(|_| Reserve::default()))?;
        let default = session.surface.adapter().hidden_reserve;
        let wanted = default
            .filter(|_| reserve.is_hidden)
            .unwrap_or(reserve.tokens);
        // A reserve that the clamp has cut says nothing of what a smaller request will reserve. That is judged here,
        // because the adapter may become known only after the refusal.
        let shown = self.shown.filter(|(tokens, size)| {
            let by_the_clamp = nine_tenths(self.left_by_the_clamp(*size, session))..wanted;
            !by_the_clamp.contains(tokens)
        });
        let tokens = shown.map_or(wanted, |(tokens, _)| tokens);
        Some(Reserve { tokens, ..reserve })
    }

    /// The most output that the adapter lets a request of `size` reserve.
    fn left_by_the_clamp(&self, size: Size, session: &Session) -> u64 {
        let clamp = session.surface.adapter().clamp.zip(self.server().declared);
        clamp.map_or(u64::MAX, |(clamp, window)| clamp.output(window, size.units))
    }

    fn knowledge(&self, route: &Route) -> Knowledge {
        self.routes.get(route).copied().unwrap_or_default()
    }

    /// Changes what is known of a route's server, and dates it if other sessions should hear of it.
    fn learn<T>(&mut self, route: Route, change: impl FnOnce(&mut Server) -> T) -> T {
        let known = self.routes.entry(route).or_default();
        let before = Lesson::of(&known.server);
        let result = change(&mut known.server);
        if Lesson::of(&known.server) != before {
            known.stamp(self.time);
        }
        result
    }
}

/// The tool schemas and the system prompt.
fn overhead(session: &Session) -> Size {
    let head = session.surface.iter().next();
    let prompt = head.filter(|node| node.kind == Kind::System);
    session.fixed + prompt.map(|node| node.size).unwrap_or_default()
}
