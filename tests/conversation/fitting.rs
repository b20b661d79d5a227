//! Preflight, refusals and usage.

use ctxfold::text::Failure;
use ctxfold::{Api, Conversation, Reason};
use serde_json::json;

use crate::world::{APIS, Call, Caller, Server, Style, Wording, prose, send};
use crate::{TURNS, WINDOW, folded, items, sized};

#[test]
fn a_request_that_fits_comes_back_as_it_is() {
    for api in APIS {
        let caller = Caller::working(api, "north", 3);
        let mut conversation = sized();
        assert!(conversation.fit(caller.body()).unwrap().outcome.is_none());
        assert!(!conversation.is_changed());
        assert_eq!(conversation.body(), caller.body());
        assert_eq!(conversation.api(), api);
    }
}

#[test]
fn a_long_history_is_folded_before_it_is_sent_in_any_style() {
    for api in APIS {
        for style in [Style::Compact, Style::Indented, Style::Bare] {
            let mut caller = Caller::working(api, "north", TURNS);
            caller.style = style;
            let exchange = send(&mut sized(), &caller, &Server::new(WINDOW));
            assert_eq!(exchange.refusals(), 0);
            let (own, body) = (caller.body(), exchange.body());
            for text in [
                "<ctxfold-digest",
                "Check part 0 of",
                "What is left of north?",
            ] {
                assert!(body.contains(text), "{api:?} lost {text}");
            }
            assert_eq!(items(body).last(), items(&own).last());
            assert_eq!(body.as_bytes()[..20], own.as_bytes()[..20]);
            assert!(!body.replace("\r\n", "").contains('\n'));
        }
    }
}

#[test]
fn preflight_catches_one_message_of_180_kb() {
    for api in APIS {
        let mut caller = Caller::new(api);
        caller.say(&format!(
            "Find the error.\n{}Be brief.",
            prose("paste", 48_000)
        ));
        assert!(caller.body().len() > 180_000);
        let exchange = send(&mut sized(), &caller, &Server::new(WINDOW));
        assert_eq!(exchange.refusals(), 0);
        assert!(
            exchange.body().contains("Find the error.") && exchange.body().contains("Be brief.")
        );
    }
}

#[test]
fn a_string_in_place_of_the_list_is_cut_too() {
    let body = json!({ "model": "small", "input": prose("paste", 48_000) }).to_string();
    let mut conversation = sized();
    conversation.fit(body).unwrap();
    let answer = Server::new(WINDOW).answer(Api::Responses, &conversation.body());
    assert!(answer.is_ok());
}

#[test]
fn a_refusal_without_figures_is_cured_too() {
    for api in APIS {
        let server = Server {
            wording: Wording::Plain,
            ..Server::new(WINDOW)
        };
        let caller = Caller::working(api, "north", TURNS);
        let exchange = send(&mut Conversation::default(), &caller, &server);
        assert!(exchange.answer.is_ok() && exchange.refusals() <= 2);
    }
}

#[test]
fn a_failure_with_another_cause_changes_nothing() {
    let mut conversation = Conversation::default();
    let caller = Caller::working(Api::Chat, "north", TURNS);
    conversation.fit(caller.body()).unwrap();
    let verdict = conversation.refused(Failure {
        message: "Rate limit reached: 30000 tokens per minute. Try again in 2s.".into(),
        status: Some(429),
        code: None,
    });
    assert!(!verdict.retry && !conversation.is_changed());
    assert_eq!(verdict.outcome.unwrap().reason, Reason::NotOverflow);
}

#[test]
fn a_system_prompt_that_leaves_no_room_is_named_and_left_alone() {
    for api in APIS {
        let mut caller = Caller::working(api, "north", 3);
        caller.system = prose("rule", 30_000);
        let exchange = send(&mut sized(), &caller, &Server::new(WINDOW));
        assert_eq!(exchange.sent, [caller.body()]);
        assert_eq!(exchange.outcomes[0].reason, Reason::Overhead);
    }
}

#[test]
fn tool_schemas_count() {
    let mut caller = Caller::working(Api::Chat, "north", 10);
    assert!(sized().fit(caller.body()).unwrap().outcome.is_none());
    caller.tools = vec![json!({ "function": { "name": "f", "description": prose("tool", 8000) } })];
    folded(&caller);
}

#[test]
fn usage_corrects_the_estimate_before_a_dense_server_refuses() {
    let refusals = |reports_usage| {
        let server = Server {
            density: 180,
            reports_usage,
            ..Server::new(WINDOW)
        };
        let (mut conversation, mut caller) = (sized(), Caller::working(Api::Chat, "north", 4));
        let turn = |_| {
            caller.work("later", None);
            caller.say("Go on.");
            send(&mut conversation, &caller, &server).refusals()
        };
        (0..10).map(turn).sum::<usize>()
    };
    assert_eq!((refusals(true), refusals(false)), (0, 1));
}

#[test]
fn a_reserve_that_is_the_cause_is_lowered_and_nothing_is_folded() {
    for api in APIS {
        let server = Server {
            counts_reserve: true,
            ..Server::new(WINDOW)
        };
        let (mut conversation, mut caller) = (sized(), Caller::working(api, "north", 4));
        caller.reserve = 15_000;
        let exchange = send(&mut conversation, &caller, &server);
        assert!(exchange.answer.is_ok());
        assert_eq!(items(exchange.body()), items(&caller.body()));
        caller.reply("Nothing.", &[], None);
        caller.say("Good.");
        assert_eq!(send(&mut conversation, &caller, &server).refusals(), 0);
    }
}

#[test]
fn a_limit_in_bytes_costs_the_oldest_images_and_no_words() {
    for api in APIS {
        let server = Server {
            most_bytes: 500_000,
            ..Server::new(200_000)
        };
        let mut caller = Caller::new(api);
        for nth in 0..8 {
            caller.reply("Next.", &[], None);
            caller.show(&format!("Here is page {nth}."), 100_000);
        }
        caller.items.remove(0);
        let exchange = send(&mut Conversation::default(), &caller, &server);
        assert!(exchange.answer.is_ok());
        assert!((0..8).all(|nth| exchange.body().contains(&format!("Here is page {nth}."))));
        assert_eq!(items(exchange.body()).last(), items(&caller.body()).last());
    }
}

#[test]
fn of_several_results_only_the_large_one_is_cut_and_keeps_its_image() {
    for api in APIS {
        let mut caller = Caller::working(api, "north", 1);
        let mut calls =
            [200, 40_000, 200].map(|size| Call::read("log", prose(&format!("size{size}"), size)));
        calls[1].has_image = true;
        caller.reply("Reading.", &calls, None);
        caller.say("And be brief.");
        let (_, body) = folded(&caller);
        assert_eq!(items(&body).len(), items(&caller.body()).len());
        let small = json!(calls[0].result).to_string();
        assert_eq!(body.matches(&small).count(), 2);
        assert_eq!(body.contains("QUJD"), api != Api::Chat);
    }
}

#[test]
fn a_call_too_large_to_send_goes_with_its_results_and_the_words_after_them_stay() {
    for api in APIS {
        let mut caller = Caller::working(api, "north", 1);
        let mut call = Call::read("ledger.csv", "Written.".into());
        call.arguments["content"] = json!(prose("row", 40_000));
        caller.reply("Writing.", &[call], Some("signed"));
        caller.say("And be brief.");
        let (_, body) = folded(&caller);
        assert!(!body.contains("call_2") && body.contains("And be brief."));
    }
}
