//! A fold is a function of the history and the limit, so processes that share nothing agree.

use ctxfold::{Api, Conversation, RECALL_PENDING, RECALL_TOOL, Recall, Seq};
use serde_json::json;

use crate::world::{APIS, Call, Caller, Server, Thinking, prose, send};
use crate::{TURNS, WINDOW, continues, folded, sized};

#[test]
fn a_new_process_sends_the_same_bytes_as_one_that_remembers() {
    for api in APIS {
        let server = Server {
            thinking: if api == Api::Messages {
                Thinking::Bound
            } else {
                Thinking::Free
            },
            reports_usage: false,
            ..Server::new(WINDOW + WINDOW / 10)
        };
        let (mut warm, mut caller) = (sized(), Caller::working(api, "north", 0));
        let (mut before, mut folds) = (caller.body(), 0);
        for step in 0..40 {
            let exchange = send(&mut warm, &caller, &server);
            assert_eq!(
                send(&mut sized(), &caller, &server).sent,
                exchange.sent,
                "{api:?} {step}"
            );
            assert_eq!(
                continues(&before, exchange.body()),
                !exchange.has_folded(),
                "{api:?} {step}"
            );
            (before, folds) = (
                exchange.body().into(),
                folds + usize::from(exchange.has_folded()),
            );

            let tokens = if step == 25 { 30_000 } else { 600 };
            let call = Call::read("ledger.csv", prose(&format!("row{step}"), tokens));
            caller.reply("", &[call], Some(&exchange.answer.unwrap().signature));
        }
        assert!((2..=8).contains(&folds), "{folds} folds");
    }
}

#[test]
fn a_process_that_must_first_be_refused_sends_the_same_bytes() {
    let server = Server::new(WINDOW);
    let (mut warm, mut caller) = (
        Conversation::default(),
        Caller::working(Api::Chat, "north", 24),
    );
    for _ in 0..6 {
        let [warm, cold] =
            [&mut warm, &mut Conversation::default()].map(|it| send(it, &caller, &server));
        assert_eq!((cold.refusals(), cold.body()), (1, warm.body()));
        caller.work("later", None);
        caller.say("Go on.");
    }
}

#[test]
fn a_seq_is_a_place_in_the_history_however_often_it_was_folded_or_recalled() {
    let mut caller = Caller::working(Api::Chat, "north", TURNS);
    caller.tools = vec![ctxfold::recall_tool(Api::Chat)];
    let (mut warm, _) = folded(&caller);
    for turn in 0..12 {
        let call = Call {
            name: RECALL_TOOL.into(),
            arguments: json!({ "seq": caller.items.len() - 1 }),
            ..Call::read("", RECALL_PENDING.into())
        };
        caller.reply("", &[call], None);
        caller.reply("Read.", &[], None);
        caller.say(&format!("This is turn {turn}."));
        send(&mut warm, &caller, &Server::new(WINDOW));
    }
    // The system prompt comes before the items.
    let newest = Recall::read(Seq(caller.items.len() as u64));
    assert_eq!(
        warm.recall(newest).page.unwrap().text.trim(),
        "This is turn 11."
    );
    let (_, cold) = folded(&caller);
    assert!(cold == warm.body() && !cold.contains(RECALL_PENDING));
}
