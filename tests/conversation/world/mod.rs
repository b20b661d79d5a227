//! A caller, a server and a judge for the model APIs. The fuzzer uses them too.
//!
//! They share no code with the engine, and no way of counting.

mod caller;
mod fidelity;
mod rules;
mod server;

pub use caller::{Call, Caller, Style, prose};
use ctxfold::text::Failure;
use ctxfold::{Api, Conversation, Outcome, Relay};
pub use fidelity::assert_faithful;
pub use rules::{broken_rule, items};
pub use server::{Answer, Server, Thinking, Wording, count};

/// Those that write a plain message alike, and then all.
pub const APIS: [Api; 3] = [Api::Chat, Api::Messages, Api::Responses];
pub const ALL_APIS: [Api; 5] = [
    Api::Chat,
    Api::Messages,
    Api::Responses,
    Api::Gemini,
    Api::Ollama,
];

/// More than a resend, the trials, a turn of thinking and every attempt add up to.
const MOST_ROUNDS: usize = 24;

/// One request of the caller's, and all that was sent for it.
#[derive(Debug)]
pub struct Exchange {
    /// Every body but the last was refused.
    pub sent: Vec<String>,
    pub answer: Result<Answer, Failure>,
    pub outcomes: Vec<Outcome>,
}

impl Exchange {
    pub fn body(&self) -> &str {
        self.sent.last().expect("something was sent")
    }

    pub fn refusals(&self) -> usize {
        self.sent.len() - usize::from(self.answer.is_ok())
    }

    /// Whether the engine has folded or cut for this request.
    pub fn has_folded(&self) -> bool {
        let mut outcomes = self.outcomes.iter();
        outcomes.any(|it| it.ok && it.after.tokens < it.before.tokens)
    }

    /// Sends `first`, and then each body that `next` gives for a refusal. Every one is judged.
    fn run(
        (caller, server): (&Caller, &Server),
        first: String,
        mut next: impl FnMut(Failure, &mut Vec<Outcome>) -> Option<String>,
    ) -> Self {
        let (own, mut body) = (caller.body(), first);
        let (mut sent, mut outcomes) = (Vec::new(), Vec::new());
        loop {
            assert_faithful(caller.api, &own, &body);
            let answer = server.answer(caller.api, &body);
            sent.push(body);
            assert!(sent.len() < MOST_ROUNDS, "the retries do not end");
            let refusal = answer.clone().err();
            match refusal.and_then(|failure| next(failure, &mut outcomes)) {
                Some(again) => body = again,
                None => {
                    return Self {
                        sent,
                        answer,
                        outcomes,
                    };
                }
            }
        }
    }
}

/// Sends the caller's history through a conversation.
pub fn send(conversation: &mut Conversation, caller: &Caller, server: &Server) -> Exchange {
    let fitted = conversation.fit(caller.body()).expect("it is readable");
    let first = conversation.body().into_owned();
    let mut exchange = Exchange::run((caller, server), first, |failure, outcomes| {
        let verdict = conversation.refused(failure);
        outcomes.extend(verdict.outcome.map(|it| *it));
        verdict.retry.then(|| conversation.body().into_owned())
    });
    exchange.outcomes.splice(..0, fitted.outcome.map(|it| *it));
    if let Ok(answer) = &exchange.answer {
        let outcome = conversation.accepted(answer.usage);
        exchange.outcomes.extend(outcome.map(|it| *it));
    }
    exchange
}

/// Sends the caller's history through a relay.
pub fn forward(relay: &mut Relay, caller: &Caller, server: &Server) -> Exchange {
    let begun = relay.begin(&caller.endpoint, caller.api, caller.body());
    let (id, outcome) = begun.expect("it is readable");
    let body = |relay: &Relay| relay.body(id).unwrap_or_else(|| caller.body());
    let mut exchange = Exchange::run((caller, server), body(relay), |failure, outcomes| {
        let verdict = relay.refused(id, failure);
        outcomes.extend(verdict.outcome.map(|it| *it));
        verdict.retry.then(|| body(relay))
    });
    exchange.outcomes.splice(..0, outcome.map(|it| *it));
    if let Ok(answer) = &exchange.answer {
        exchange.outcomes.extend(relay.accepted(id).map(|it| *it));
        if let Some(usage) = answer.usage {
            exchange
                .outcomes
                .extend(relay.usage(id, usage).map(|it| *it));
        }
    }
    relay.end(id);
    exchange
}
