//! Refusals that name no cause, and the limits that are learned.

use ctxfold::text::Failure;
use ctxfold::{Api, Config, Conversation, Reason, Setup};
use serde_json::json;

use crate::world::{APIS, Caller, Server, Thinking, Wording, send};
use crate::{TURNS, WINDOW, continues, items};

fn silent() -> Server {
    Server {
        wording: Wording::Unexplained,
        ..Server::new(WINDOW)
    }
}

fn refusal(status: u16, message: &str) -> Failure {
    Failure {
        message: message.into(),
        status: Some(status),
        code: None,
    }
}

fn unexplained() -> Failure {
    refusal(400, "The upstream said no (E17).")
}

/// A conversation whose body is its first trial.
fn on_trial(caller: &Caller) -> Conversation {
    let mut conversation = Conversation::default();
    conversation.fit(caller.body()).unwrap();
    assert!(conversation.refused(unexplained()).retry && !conversation.is_changed());
    assert!(conversation.refused(unexplained()).retry && conversation.is_changed());
    conversation
}

#[test]
fn an_accepted_trial_is_the_answer_and_its_fold_stays() {
    for api in APIS {
        let mut caller = Caller::working(api, "north", TURNS);
        let mut conversation = Conversation::default();
        let first = send(&mut conversation, &caller, &silent());
        assert!(first.answer.is_ok() && first.has_folded());
        assert_eq!(first.sent[..2], [caller.body(), caller.body()]);
        assert!(first.sent.len() <= 4 && first.body().contains("tokens\":1000"));

        caller.reply("Nothing.", &[], None);
        caller.say("Go on.");
        let second = send(&mut conversation, &caller, &silent());
        assert!(second.refusals() == 0 && continues(first.body(), second.body()));
    }
}

#[test]
fn refused_trials_leave_no_fold_and_are_not_made_again_at_once() {
    let caller = Caller::working(Api::Chat, "north", TURNS);
    let mut conversation = on_trial(&caller);
    let first = conversation.body().len();
    assert!(conversation.refused(unexplained()).retry && conversation.body().len() < first);
    for _ in 0..2 {
        let verdict = conversation.refused(unexplained());
        assert!(!verdict.retry && !conversation.is_changed());
        assert_eq!(verdict.outcome.unwrap().reason, Reason::TrialsRefused);
        assert!(conversation.fit(caller.body()).unwrap().outcome.is_none());
    }
}

#[test]
fn later_trials_reach_a_small_window_that_counts_the_reserve() {
    let server = Server {
        window: 2048,
        counts_reserve: true,
        ..silent()
    };
    let (caller, mut conversation) = (
        Caller::working(Api::Chat, "north", TURNS),
        Conversation::default(),
    );
    let answers = [(); 3].map(|()| send(&mut conversation, &caller, &server).answer.is_ok());
    assert_eq!(answers, [false, false, true]);
}

#[test]
fn a_trial_without_a_verdict_leaves_no_fold() {
    let caller = Caller::working(Api::Chat, "north", TURNS);
    let mut limited = on_trial(&caller);
    let verdict = limited.refused(refusal(429, "Too many requests a minute."));
    assert!(!verdict.retry && !limited.is_changed());

    let mut abandoned = on_trial(&caller);
    assert!(abandoned.fit(caller.body()).unwrap().outcome.is_none());
    assert!(!abandoned.is_changed());
}

#[test]
fn a_reply_in_the_history_shows_that_the_trial_was_accepted() {
    let mut caller = Caller::working(Api::Chat, "north", TURNS);
    let mut conversation = on_trial(&caller);
    let tried = conversation.body().into_owned();
    caller.reply("Nothing.", &[], None);
    caller.say("Go on.");
    conversation.fit(caller.body()).unwrap();
    assert!(continues(&tried, &conversation.body()));
}

#[test]
fn a_note_during_a_trial_is_not_lost() {
    let mut conversation = on_trial(&Caller::working(Api::Chat, "north", TURNS));
    assert!(conversation.note("March is short.").ok);
    assert!(conversation.accepted(None).unwrap().ok);
    assert!(conversation.body().contains("March is short."));
}

#[test]
fn a_smaller_reserve_is_tried_before_any_fold() {
    let server = Server {
        window: 32_000,
        counts_reserve: true,
        ..silent()
    };
    let mut caller = Caller::working(Api::Chat, "north", 4);
    caller.reserve = 30_000;
    let mut conversation = Conversation::default();
    let exchange = send(&mut conversation, &caller, &server);
    assert!(exchange.answer.is_ok());
    assert_eq!(items(exchange.body()), items(&caller.body()));
    caller.reply("Nothing.", &[], None);
    caller.say("Good.");
    assert_eq!(send(&mut conversation, &caller, &server).refusals(), 0);
}

#[test]
fn a_huge_reserve_does_not_fail_every_trial_of_a_long_history() {
    let server = Server {
        window: 32_000,
        counts_reserve: true,
        ..silent()
    };
    let mut caller = Caller::working(Api::Chat, "north", TURNS);
    caller.reserve = 30_000;
    let mut conversation = Conversation::default();
    let refusals = [(); 4].map(|()| {
        let exchange = send(&mut conversation, &caller, &server);
        assert!(exchange.answer.is_ok());
        caller.reply("Nothing.", &[], None);
        caller.say("Go on.");
        exchange.refusals()
    });
    // The third request tests the guess.
    assert_eq!([refusals[1], refusals[3]], [0, 0]);
}

#[test]
fn thinking_that_was_signed_over_a_trial_stays() {
    let server = Server {
        thinking: Thinking::Bound,
        ..silent()
    };
    let mut caller = Caller::working(Api::Messages, "north", TURNS);
    let mut conversation = Conversation::default();
    let signature = send(&mut conversation, &caller, &server)
        .answer
        .unwrap()
        .signature;
    caller.reply("Nothing.", &[], Some(&signature));
    caller.say("Go on.");
    let exchange = send(&mut conversation, &caller, &server);
    assert!(exchange.refusals() == 0 && exchange.body().contains(&signature));
}

#[test]
fn zero_model_only_makes_no_trial() {
    let (config, _) = Config::parse(&json!({ "zeroModelOnly": true }));
    let mut conversation = Conversation::new(Setup::default().config(config));
    let caller = Caller::working(Api::Chat, "north", TURNS);
    assert_eq!(send(&mut conversation, &caller, &silent()).sent.len(), 1);
}

#[test]
fn a_limit_is_saved() {
    let (server, mut old) = (Server::new(WINDOW), Conversation::default());
    let mut caller = Caller::working(Api::Chat, "north", TURNS);
    assert_eq!(send(&mut old, &caller, &server).refusals(), 1);
    let mut new = Conversation::default();
    new.load(&old.save()).unwrap();
    for _ in 0..20 {
        caller.work("later", None);
        caller.say("Go on.");
    }
    let exchange = send(&mut new, &caller, &server);
    assert!(exchange.has_folded() && exchange.refusals() == 0);
}
