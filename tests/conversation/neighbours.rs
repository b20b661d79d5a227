//! What one conversation's trouble may do to others, and for how long to itself.

use ctxfold::text::Failure;
use ctxfold::{Api, Conversation, Relay, Setup};
use serde_json::json;

use crate::WINDOW;
use crate::world::{Caller, Server, Wording, forward, prose, send};

const DAY: u64 = 24 * 60 * 60 * 1000;

fn worded(wording: Wording) -> Server {
    Server {
        wording,
        ..Server::new(WINDOW)
    }
}

fn go_on(caller: &mut Caller) {
    caller.reply("Nothing.", &[], None);
    caller.say("Go on.");
}

#[test]
fn a_stated_window_serves_that_model_at_that_endpoint_for_a_week() {
    let (mut relay, server) = (
        Relay::new(Setup::default(), usize::MAX),
        Server::new(WINDOW),
    );
    let mut is_refused = |tag, endpoint: &str, model: &str, day| {
        let mut caller = Caller::working(Api::Chat, tag, 20);
        (caller.endpoint, caller.model) = (endpoint.into(), model.into());
        relay.set_time(day * DAY);
        forward(&mut relay, &caller, &server).refusals() > 0
    };
    assert!(is_refused("north", "first", "small", 1));
    assert!(!is_refused("south", "first", "small", 7));
    assert!(is_refused("east", "second", "small", 7));
    assert!(is_refused("west", "first", "large", 7));
    assert!(is_refused("yonder", "first", "small", 8));
}

#[test]
fn a_claim_or_a_guess_leaves_the_neighbour_whole() {
    for wording in [Wording::Plain, Wording::Unexplained] {
        let mut relay = Relay::new(Setup::default(), usize::MAX);
        let [troubled, other] = ["north", "south"].map(|tag| Caller::working(Api::Chat, tag, 20));
        assert!(forward(&mut relay, &troubled, &worded(wording)).has_folded());
        let exchange = forward(&mut relay, &other, &Server::new(10 * WINDOW));
        assert_eq!(exchange.sent, [other.body()]);
    }
}

#[test]
fn the_fold_of_a_guess_goes_once_the_whole_request_is_accepted() {
    let (mut conversation, mut caller) = (
        Conversation::default(),
        Caller::working(Api::Chat, "north", 20),
    );
    assert!(send(&mut conversation, &caller, &worded(Wording::Unexplained)).has_folded());
    let is_whole = [(); 4].map(|()| {
        go_on(&mut caller);
        send(&mut conversation, &caller, &Server::new(10 * WINDOW)).sent == [caller.body()]
    });
    assert_eq!(is_whole, [false, true, true, true]);
    assert_eq!(conversation.status().belief, None);
}

#[test]
fn a_guess_that_holds_is_tested_ever_more_rarely() {
    let (mut conversation, mut caller) = (
        Conversation::default(),
        Caller::working(Api::Chat, "north", 20),
    );
    let is_tested = |_: &usize| {
        go_on(&mut caller);
        let exchange = send(&mut conversation, &caller, &worded(Wording::Unexplained));
        assert!(exchange.answer.is_ok());
        exchange.refusals() > 0
    };
    assert_eq!(
        (0..20).filter(is_tested).collect::<Vec<_>>(),
        [0, 2, 5, 10, 19]
    );
}

#[test]
fn an_echo_of_a_pasted_overflow_changes_no_request() {
    let pasted =
        "maximum context length is 512 tokens. However, your messages resulted in 9000 tokens";
    let mut relay = Relay::new(Setup::default(), usize::MAX);
    let [mut asker, other] =
        [("north", 0), ("south", 3)].map(|(tag, turns)| Caller::working(Api::Chat, tag, turns));
    asker.say(&format!("Why do I get: {pasted}?"));
    let (id, _) = relay.begin("first", Api::Chat, asker.body()).unwrap();
    let failure = Failure {
        message: format!("Cannot process: {pasted}"),
        status: Some(400),
        code: None,
    };
    while relay.refused(id, failure.clone()).retry {}
    assert_eq!(relay.body(id), None);
    relay.end(id);
    assert_eq!(
        forward(&mut relay, &other, &Server::new(WINDOW)).sent,
        [other.body()]
    );
}

#[test]
fn two_who_send_the_same_paste_each_get_the_row_that_they_ask_about() {
    let rows: Vec<String> = (0..6000)
        .map(|nth| format!("PO-{},paid,{}", 20_000 + nth, nth % 50))
        .collect();
    let table = format!("id,status,amount\n{}", rows.join("\n"));
    let mut relay = Relay::new(Setup::default().window(8000), usize::MAX);
    for (own, other) in [("PO-22345", "PO-24321"), ("PO-24321", "PO-22345")] {
        let mut caller = Caller::new(Api::Chat);
        caller.say(&table);
        caller.say(&format!("Was {own} paid?"));
        let exchange = forward(&mut relay, &caller, &Server::new(WINDOW));
        assert!(
            exchange.body().contains(&format!("{own},paid")) && !exchange.body().contains(other)
        );
    }
}

#[test]
fn a_plain_chat_goes_on_in_the_smallest_windows() {
    let (mut conversation, mut caller) = (Conversation::default(), Caller::new(Api::Chat));
    caller.reserve = 256;
    for turn in 0..30 {
        caller.say(&format!("Tell me of part {turn}."));
        let exchange = send(&mut conversation, &caller, &Server::new(2048));
        assert!(exchange.answer.is_ok(), "{turn}: {:?}", exchange.outcomes);
        caller.reply(&prose(&format!("part{turn}"), 200), &[], None);
    }
}

#[test]
fn each_model_may_have_a_window_of_its_own() {
    let mut conversation = Conversation::new(
        Setup::default()
            .window(WINDOW)
            .window_of("large", 10 * WINDOW),
    );
    let mut caller = Caller::working(Api::Chat, "north", 20);
    for (model, is_folded) in [("small", true), ("large", false), ("small", true)] {
        caller.model = model.into();
        conversation.fit(caller.body()).unwrap();
        assert_eq!(conversation.is_changed(), is_folded, "{model}");
    }
}

#[test]
fn a_wish_to_save_cost_folds_early_and_is_dropped_where_it_cannot_be_met() {
    let mut conversation = Conversation::new(Setup::default().window(WINDOW).fold_at(6000));
    let mut caller = Caller::working(Api::Chat, "north", 10);
    let outcome = conversation.fit(caller.body()).unwrap().outcome.unwrap();
    assert!(outcome.before.tokens < WINDOW && outcome.after.tokens <= 6000);

    let mut caller_with_tools = |turns| {
        caller = Caller::working(Api::Chat, "south", turns);
        caller.tools =
            vec![json!({ "function": { "name": "f", "description": prose("tool", 7000) } })];
        send(&mut conversation, &caller, &Server::new(WINDOW))
    };
    assert!(!caller_with_tools(2).has_folded());
    let exchange = caller_with_tools(20);
    assert!(exchange.has_folded() && exchange.refusals() == 0);
}

#[test]
fn a_pasted_overflow_of_about_the_requests_own_size_is_an_echo_too() {
    let [mut asker, other] = ["north", "south"].map(|tag| Caller::working(Api::Chat, tag, 8));
    let mut measured = ctxfold::Conversation::default();
    measured.fit(asker.body()).unwrap();
    let tokens = measured.status().derived_tokens;
    let pasted = format!(
        "maximum context length is 4096 tokens. However, your messages resulted in {tokens} tokens"
    );
    asker.say(&format!("Why do I get: {pasted}?"));
    let mut relay = Relay::new(Setup::default(), usize::MAX);
    let (id, _) = relay.begin("first", Api::Chat, asker.body()).unwrap();
    let failure = Failure {
        message: format!("Cannot process: {pasted}"),
        status: Some(400),
        code: None,
    };
    while relay.refused(id, failure.clone()).retry {}
    relay.end(id);
    let (id, _) = relay.begin("first", Api::Chat, other.body()).unwrap();
    assert_eq!(relay.body(id), None);
}
