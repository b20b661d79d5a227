//! Anthropic's thinking, whose signature covers all that stood before it.

use ctxfold::{Api, Conversation};
use serde_json::json;

use crate::world::{Call, Caller, Exchange, Server, Thinking, prose, send};
use crate::{WINDOW, continues, sized};

struct Agent {
    conversation: Conversation,
    caller: Caller,
    server: Server,
}

impl Agent {
    fn new(thinking: Thinking) -> Self {
        let server = Server {
            thinking,
            ..Server::new(WINDOW)
        };
        Self {
            conversation: sized(),
            caller: Caller::working(Api::Messages, "north", 0),
            server,
        }
    }

    /// One step of a tool loop.
    fn step(&mut self) -> Exchange {
        let exchange = send(&mut self.conversation, &self.caller, &self.server);
        let signature = &exchange.answer.as_ref().unwrap().signature;
        let call = Call::read("ledger.csv", prose("row", 1000));
        self.caller.reply("", &[call], Some(signature));
        exchange
    }

    fn step_until_a_fold(&mut self) -> Exchange {
        (0..40)
            .map(|_| self.step())
            .find(Exchange::has_folded)
            .unwrap()
    }
}

fn signatures(exchange: &Exchange) -> usize {
    exchange.body().matches("\"signature\"").count()
}

#[test]
fn voided_thinking_goes_the_same_way_in_every_request_and_new_thinking_stays() {
    let mut agent = Agent::new(Thinking::Bound);
    let mut before = agent.step_until_a_fold();
    assert_eq!((before.refusals(), signatures(&before)), (0, 0));
    let mut most = 0;
    for _ in 0..10 {
        let after = agent.step();
        let due = if after.has_folded() {
            0
        } else {
            signatures(&before) + 1
        };
        assert_eq!((after.refusals(), signatures(&after)), (0, due));
        assert_eq!(continues(before.body(), after.body()), due > 0);
        assert!(after.body().contains("tool_use"));
        (before, most) = (after, most.max(due));
    }
    assert!((3..10).contains(&most));
}

#[test]
fn thinking_before_a_cut_stays() {
    let mut agent = Agent::new(Thinking::Bound);
    let signature = agent.step().answer.unwrap().signature;
    agent.caller.items.truncate(1);
    let call = Call::read("huge.log", prose("row", 40_000));
    agent.caller.reply("", &[call], Some(&signature));
    let exchange = agent.step();
    assert_eq!((exchange.refusals(), signatures(&exchange)), (0, 1));
}

#[test]
fn a_model_that_demands_its_thinking_refuses_once() {
    let mut agent = Agent::new(Thinking::Demanded);
    assert_eq!(agent.step_until_a_fold().refusals(), 1);
    assert_eq!(agent.step_until_a_fold().refusals(), 0);
}

#[test]
fn a_server_that_is_asked_to_drop_thinking_gets_it_all() {
    let mut agent = Agent::new(Thinking::Free);
    let binding = json!({ "prefix_mismatch_behavior": "drop_block" });
    agent.caller.fields = vec![(
        "thinking",
        json!({ "type": "adaptive", "block_binding": binding }),
    )];
    assert!(signatures(&agent.step_until_a_fold()) > 0);
}

#[test]
fn a_fold_or_an_undo_voids_a_reply_that_the_caller_has_not_handed_over_yet() {
    let mut agent = Agent::new(Thinking::Bound);
    for _ in 0..12 {
        agent.step();
    }
    let outcome = agent.conversation.fold(None);
    assert!(outcome.ok, "{}", outcome.message);
    assert_eq!(agent.step().refusals(), 0);
    assert!(agent.conversation.undo());
    let exchange = agent.step();
    // The replies that were handed over before the fold have their thinking back.
    assert_eq!((exchange.refusals(), signatures(&exchange)), (0, 11));
}

#[test]
fn thinking_that_was_signed_elsewhere_goes_after_one_refusal() {
    let mut agent = Agent::new(Thinking::Bound);
    agent.step_until_a_fold();
    agent
        .caller
        .reply("Done.", &[], Some("made without the fold"));
    agent.caller.say("Go on.");
    assert_eq!(agent.step().refusals(), 1);
    assert_eq!(agent.step().refusals(), 0);
}

#[test]
fn a_reply_of_thinking_alone_keeps_its_place() {
    let mut agent = Agent::new(Thinking::Bound);
    agent.caller = Caller::working(Api::Messages, "north", 30);
    agent.caller.instruct("Think hard.");
    agent.caller.reply("", &[], Some("cut off"));
    agent.caller.say("Go on.");
    // The one refusal states the window, and shows that no reply was made under the fold.
    agent.conversation = Conversation::default();
    assert_eq!(agent.step().refusals(), 1);
}

#[test]
fn a_lowered_reserve_stays_above_the_thinking_budget() {
    let mut caller = Caller::working(Api::Messages, "north", 4);
    caller.reserve = 15_000;
    caller.fields = vec![(
        "thinking",
        json!({ "type": "enabled", "budget_tokens": 12_000 }),
    )];
    let server = Server {
        counts_reserve: true,
        ..Server::new(WINDOW)
    };
    let mut conversation = sized();
    conversation.fit(caller.body()).unwrap();
    let failure = server.answer(Api::Messages, &caller.body()).unwrap_err();
    assert!(conversation.refused(failure).retry);
    let body: serde_json::Value = serde_json::from_str(&conversation.body()).unwrap();
    let budget = body["thinking"]["budget_tokens"].as_u64().unwrap();
    assert!((1024..body["max_tokens"].as_u64().unwrap()).contains(&budget));
}

#[test]
fn thinking_that_a_fold_had_voided_comes_back_with_the_history() {
    let mut caller = Caller::working(Api::Messages, "north", 30);
    caller.reply("Done.", &[], Some("made without the fold"));
    caller.say("Go on.");
    let mut conversation = Conversation::default();
    assert_eq!(
        signatures(&send(&mut conversation, &caller, &Server::new(WINDOW))),
        0
    );
    assert!(conversation.undo());
    assert_eq!(conversation.body(), caller.body());
}
