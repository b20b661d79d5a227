//! Calibration, and the limit to aim at.
//!
//! Everything here is learned from the log, route by route, so a replay learns it again.

mod detection;
mod gauge;
mod goal;
mod server;

use std::collections::BTreeMap;

pub use detection::{Confidence, Detection, Evidence};
pub(crate) use goal::{Goal, Policy};
pub use goal::{Limit, Source};
use serde::{Deserialize, Serialize};
use server::Server;

use crate::model::{Body, Event, Kind, Op};
use crate::session::{Session, Size};
use crate::text::{Classifier, Failure};

/// A provider and one of its models.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Route {
    /// The provider's id in the host.
    pub provider: String,
    /// The model's id.
    pub model: String,
}

#[derive(Default)]
pub(crate) struct Budget {
    /// The route of the newest request.
    pub route: Route,
    /// The output that requests reserve.
    pub reserve: u64,
    /// The newest failure, until a request is answered.
    pub failure: Option<Detection>,
    /// The size of the request that a failure is about. Folds since then do not change it.
    pub asked: Size,
    servers: BTreeMap<Route, Server>,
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
                ..
            } => {
                if message.kind == Kind::Assistant {
                    let reserve = self.reserve;
                    self.server().accept(before, *prompt_tokens, reserve);
                    self.failure = None;
                }
                self.asked = session.size();
            }
            Body::StepStart(_) => self.asked = session.size(),
            Body::Request {
                provider,
                model,
                reserve,
                ..
            } => {
                self.route = Route {
                    provider: provider.clone(),
                    model: model.clone(),
                };
                (self.reserve, self.asked) = (reserve.unwrap_or(0), session.size());
            }
            Body::Window {
                provider,
                model,
                tokens,
                ..
            } => {
                let route = Route {
                    provider: provider.clone(),
                    model: model.clone(),
                };
                self.servers.entry(route).or_default().declare(*tokens);
            }
            Body::Failed(failure) => {
                self.asked = before;
                self.fail(failure, session, classifier);
            }
            // A turn's end repeats its attempt's failure, which older logs do not always hold.
            Body::TurnEnd {
                failure: Some(failure),
                ..
            } => drop(self.fail(failure, session, classifier)),
            Body::Reopened => self.servers.values_mut().for_each(Server::restart),
            _ => {}
        }
    }

    /// Reads a failure of the newest request. Reading the same one again changes nothing.
    pub fn fail(
        &mut self,
        failure: &Failure,
        session: &Session,
        classifier: &Classifier,
    ) -> &Detection {
        let mut detection = Detection::of(failure, classifier);
        let (asked, reserve) = (self.asked, self.reserve);
        if !detection.overflow
            && detection.reading.body_lost
            && self.server().is_suspect(asked, reserve, failure.status)
        {
            detection.blame_size();
        }
        if detection.overflow {
            self.reserve = detection
                .reading
                .completion
                .filter(|stated| *stated > 0)
                .unwrap_or(reserve);
            let reserve = self.reserve;
            self.server()
                .refuse(&detection.reading, asked, reserve, overhead(session));
        }
        self.failure.insert(detection)
    }

    /// Requests reserve less from now on, so a size that was refused may pass.
    pub fn lower_reserve(&mut self, route: &Route, reserve: u64) {
        self.reserve = reserve;
        self.servers
            .entry(route.clone())
            .or_default()
            .tokens
            .forget_refusal();
    }

    pub fn goal(&self, route: &Route, session: &Session, policy: &Policy) -> Goal {
        let server = self.servers.get(route).copied().unwrap_or_default();
        Goal::new(&server, route, self.reserve, overhead(session), policy)
    }

    fn server(&mut self) -> &mut Server {
        self.servers.entry(self.route.clone()).or_default()
    }
}

/// The tool schemas and the system prompt.
fn overhead(session: &Session) -> Size {
    session.fixed
        + session
            .surface
            .iter()
            .take(1)
            .filter(|node| node.kind == Kind::System)
            .map(|node| node.size)
            .sum()
}
