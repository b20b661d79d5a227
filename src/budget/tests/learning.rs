//! What the budget takes from a log, and for which route.

use std::sync::Arc;

use super::tokens;
use crate::budget::evidence::Subject;
use crate::budget::{Budget, Ground, Policy, Route, overhead};
use crate::model::{Block, Body, Event, Kind, Op};
use crate::session::{Meter, Session};
use crate::testing::refusal;
use crate::text::{Classification, Classifier};

/// A session in which a token is one byte.
struct Watched {
    budget: Budget,
    session: Session,
}

impl Watched {
    /// Its request to the model `m` reserves 8,000 tokens, and has 100 of tool schemas.
    fn new() -> Self {
        let meter = Meter(Some(Arc::new(|text: &str| text.len() as u64)));
        let mut watched = Self {
            budget: Budget::default(),
            session: Session::new("s".into(), None, meter),
        };
        watched.request("m", 8000);
        watched
    }

    fn log(&mut self, body: Body) {
        let event = Event {
            seq: self.session.next_seq,
            count: 1,
            time: 1,
            body,
        };
        let before = self.session.size();
        self.session.apply(&event).unwrap();
        self.budget
            .observe(&event, before, &self.session, &Classifier::default());
    }

    fn request(&mut self, model: &str, reserve: u64) {
        self.log(Body::Request {
            provider: "p".into(),
            model: model.into(),
            reserve: Some(reserve),
            fixed: vec!["t".repeat(100)],
        });
    }

    fn say(&mut self, kind: Kind, tokens: usize) {
        let blocks = vec![Block::Text("w".repeat(tokens))];
        self.log(Body::Node {
            message: crate::model::Message::new(kind, blocks),
            op: Op::Append,
            prompt_tokens: None,
            price: 0,
            adapter: None,
        });
    }

    /// The reserve of a request to `model`, where the host announces 500 tokens.
    fn reserve(&self, model: &str) -> u64 {
        let policy = Policy {
            reserve: Some(500),
            ..super::policy()
        };
        self.budget
            .reserve(&Route::new("p", model), &self.session, &policy)
    }
}

#[test]
fn the_overhead_is_the_schemas_and_a_leading_system_prompt() {
    for (kind, due) in [(Kind::System, 1104), (Kind::User, 100)] {
        let mut watched = Watched::new();
        watched.say(kind, 1000);
        assert_eq!(overhead(&watched.session).tokens, due);
    }
}

#[test]
fn the_logged_reserve_holds_for_its_route_and_the_announced_one_for_others() {
    let mut watched = Watched::new();
    watched
        .budget
        .lower_reserve(&Route::new("p", "third"), 200, Ground::Claimed);
    assert_eq!(
        ["m", "other", "third"].map(|model| watched.reserve(model)),
        [8000, 500, 200]
    );
}

#[test]
fn only_a_lower_reserve_on_the_same_route_takes_a_refusal_back() {
    for (model, reserve, stands) in [("m", 7999, false), ("m", 8000, true), ("other", 100, true)] {
        let mut watched = Watched::new();
        for model in ["other", "m"] {
            watched.request(model, 8000);
            watched.budget.refuse(
                &Classification::default(),
                Ground::Claimed,
                tokens(9000),
                &watched.session,
            );
        }
        watched.request(model, reserve);
        assert_eq!(
            watched.budget.server().tokens.suspected.is_some(),
            stands,
            "{model} {reserve}"
        );
    }
}

#[test]
fn a_refused_trial_teaches_the_limit_and_not_the_reserve() {
    let mut watched = Watched::new();
    let mut reading = Classifier::default().classify(&refusal(8000, 9000));
    reading.completion = Some(1);
    watched
        .budget
        .refuse_trial(&reading, Ground::Claimed, tokens(9000), &watched.session);
    assert_eq!(
        (
            watched.budget.server().table.figure(Subject::Window),
            watched.reserve("m")
        ),
        (Some(8000), 8000)
    );
}

#[test]
fn a_failure_is_treated_once_the_session_is_smaller_than_its_request() {
    for (asked, is_treated) in [(100, false), (101, true)] {
        let Watched {
            mut budget,
            session,
        } = Watched::new();
        budget.asked = tokens(asked);
        budget.fail(&refusal(50, 100), &session, &Classifier::default());
        assert_eq!(budget.is_treated, is_treated);
    }
}
