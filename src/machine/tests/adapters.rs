//! Routes behind pi-ai, and servers whose usage is not the whole prompt.

use super::*;
use crate::{Host, Route, Source, State};

const WINDOW: u64 = 32_768;

fn behind_pi_ai(model: &str, window: u64) -> Host {
    Host::live()
        .with_adapter("pi-ai")
        .with_route(Route::new("p", model))
        .with_declared_window(window)
}

/// A running session on a custom route, whose log shows no reserve.
fn custom(window: u64) -> Rig {
    let mut rig = Rig::new();
    rig.adapter = Some("pi-ai");
    rig.machine.set_host(behind_pi_ai("flash", window));
    rig.user("Hello.");
    let config = json!({ "provider": "p", "model": "flash" });
    let header = json!({ "header": { "config": config }, "reason": "change" });
    rig.log("request/header", header);
    let context = json!({ "provider": "p", "model": "flash", "contextWindow": window });
    rig.log("request/context", context);
    rig
}

impl Rig {
    /// The output that pi-ai would allow the next request, by its own rule.
    fn clamped_output(&self) -> u64 {
        let units: usize = self.visible().iter().map(String::len).sum();
        WINDOW.saturating_sub((units as f64 / 3.5) as u64 + 4096)
    }

    fn chat(&mut self, tokens: u64) {
        self.user(&prose("a topic", tokens));
        self.reply("Noted.", &[]);
    }

    /// Grows by turns whose usage `count` gives from the true size, and the size of the request before.
    fn grow(&mut self, turns: usize, count: impl Fn(u64, u64) -> u64) {
        let mut before = 0;
        for _ in 0..turns {
            self.user(&prose("a topic", 2000));
            let size = self.visible().iter().map(crate::text::estimate).sum();
            self.usage = Some(count(size, before));
            self.reply("Noted.", &[]);
            before = size;
        }
    }
}

/// A session that the clamp leaves one token for a reply.
fn starved() -> Rig {
    let mut rig = custom(WINDOW);
    while rig.clamped_output() > 0 {
        rig.chat(1000);
    }
    rig.user("Go on.");
    rig
}

#[test]
fn preflight_always_leaves_the_clamp_room_for_a_whole_reply() {
    let mut rig = custom(WINDOW);
    let mut folds = 0;
    for _ in 0..30 {
        rig.user(&prose("a topic", 1500));
        folds += u32::from(rig.preflight_acts());
        assert!(rig.clamped_output() >= WINDOW / 8);
        rig.reply("Noted.", &[]);
    }
    assert!((1..=8).contains(&folds), "{folds}");
}

#[test]
fn inside_pi_the_clamp_goes_by_the_count_of_the_server() {
    let mut rig = custom(WINDOW);
    rig.machine
        .set_host(behind_pi_ai("flash", WINDOW).with_adapter("pi"));
    for _ in 0..30 {
        rig.user(&prose("a topic", 700));
        rig.preflight_acts();
        let estimate: u64 = rig.visible().iter().map(crate::text::estimate).sum();
        let counted = 2 * estimate;
        assert!(counted + 4096 + WINDOW / 10 <= WINDOW, "{counted}");
        rig.usage = Some(counted);
        rig.reply("Noted.", &[]);
    }
}

#[test]
fn a_reply_that_had_no_room_is_an_overflow_and_a_merely_long_one_is_not() {
    let mut rig = starved();
    let Command::Fail { failure } = rig.ask(Input::CutOff) else {
        panic!("the reply stands")
    };
    assert!(rig.outcome(Input::Failed(failure)).ok);
    assert!(rig.clamped_output() >= WINDOW / 8);
    assert!(matches!(rig.ask(Input::CutOff), Command::Pass { .. }));
}

#[test]
fn a_closed_log_that_ended_so_is_stuck_until_it_is_rescued() {
    let mut rig = starved();
    rig.reply("T", &[]);
    rig.end_turn_with(json!({ "kind": "max-tokens" }));
    rig.restart();
    let status = rig.status();
    assert_eq!(status.state, State::Stuck);
    assert!(status.unresolved.unwrap().contains("cut short"));
    assert!(rig.outcome(Input::Rescue { force: false }).ok);
    assert!(rig.clamped_output() >= WINDOW / 8);
    rig.restart();
    assert_eq!(rig.status().state, State::Fine);
}

#[test]
fn a_closed_log_whose_last_reply_was_merely_long_is_fine() {
    let mut rig = custom(WINDOW);
    rig.reply(&prose("an essay", 3000), &[]);
    rig.end_turn_with(json!({ "kind": "max-tokens" }));
    rig.restart();
    assert_eq!(rig.status().state, State::Fine);
}

#[test]
fn the_status_is_read_from_the_text() {
    for (message, reason) in [
        ("413 status code (no body)", Reason::Rescued),
        ("429 token limit exceeded", Reason::NotOverflow),
    ] {
        let failure = Failure {
            message: message.into(),
            code: Some("CONTEXT_WINDOW_EXCEEDED".into()),
            status: None,
        };
        let mut rig = Rig::overgrown(json!({}));
        assert_eq!(rig.outcome(Input::Failed(failure)).reason, reason);
    }
}

#[test]
fn a_hidden_reserve_is_inferred_from_a_total_and_lowered_on_that_route_only() {
    for hidden in [32_768, 100_000] {
        let mut rig = custom(262_144);
        let total = rig.tokens() + hidden;
        let text = format!(
            "400 The maximum context length is {WINDOW} tokens. You requested a total of {total} tokens."
        );
        let outcome = rig.outcome(Input::Failed(failure(400, &text)));
        assert_eq!(outcome.reason, Reason::ReserveLowered, "{hidden}");
        let mut sent = |model, max_tokens| {
            let route = Route::new("p", model);
            match rig.ask(Input::Request { route, max_tokens }) {
                Command::Send { max_tokens } => max_tokens,
                command => panic!("{command:?}"),
            }
        };
        assert_eq!(sent("flash", None), Some(WINDOW / 4));
        assert_eq!(sent("pro", Some(WINDOW / 4)), None);
    }
}

#[test]
fn a_reserve_that_the_clamp_had_cut_comes_back_after_the_fold() {
    let mut rig = starved();
    let prompt = rig.tokens();
    let text = format!(
        "400 The maximum context length is 16000 tokens. You requested {} tokens ({prompt} in the messages, 1 in the completion).",
        prompt + 1
    );
    let outcome = rig.outcome(Input::Failed(failure(400, &text)));
    assert!(outcome.after.tokens + outcome.max_tokens.unwrap() <= 16_000);
}

#[test]
fn another_models_reasoning_counts_for_the_clamp_and_not_for_the_server() {
    let mut rig = custom(1_000_000);
    let content = json!([{ "type": "reasoning", "text": prose("a thought", 10_000) }]);
    let source = json!({ "kind": "model", "provider": "p", "model": "flash" });
    let message = json!({ "id": "r", "role": "assistant", "content": content, "source": source });
    let data = json!({ "turn": 1, "step": 1, "message": message, "stream": [] });
    rig.event("assistant/message", data, json!({ "surfaceOp": "append" }));
    let mut seen_by = |host| {
        rig.machine.set_host(host);
        let status = rig.status();
        (status.derived_tokens, status.window.reply_tokens)
    };
    let (own, room) = seen_by(behind_pi_ai("flash", WINDOW));
    let (foreign, same_room) = seen_by(behind_pi_ai("pro", WINDOW));
    assert!(own > 10_000 && foreign < 100 && room == same_room);
    let direct = Host::live().with_route(Route::new("deepseek-official", "pro"));
    assert_eq!(seen_by(direct), (own, None));
}

#[test]
fn usage_that_stays_at_its_maximum_is_a_limit() {
    let exactly = |size: u64, _| size.min(16_384);
    let by_whole_messages = |size: u64, _| size.min(16_384 - size % 1500);
    for count in [exactly as fn(u64, u64) -> u64, by_whole_messages] {
        let mut rig = Rig::new();
        rig.host(|host| host.live = true).grow(14, count);
        let window = rig.status().window;
        assert_eq!(window.source, Source::Truncated);
        assert!((14_800..=16_384).contains(&window.window_tokens));
        assert!(rig.preflight_acts());
        let size: u64 = rig.visible().iter().map(crate::text::estimate).sum();
        assert!(size < 16_384, "{size}");
    }
}

#[test]
fn a_session_that_is_being_truncated_still_knows_it_when_it_is_reopened() {
    let mut rig = Rig::new();
    rig.host(|host| host.live = true)
        .grow(14, |size, _| size.min(16_384));
    rig.log("session/end-seed", json!({}));
    assert_eq!(rig.status().window.source, Source::Truncated);
}

#[test]
fn one_figure_for_steps_of_very_different_sizes_is_a_limit_and_not_a_cache() {
    let mut rig = Rig::new();
    rig.host(|host| host.live = true).grow(1, |size, _| size);
    for tokens in [14_000, 6000] {
        rig.user(&prose("a topic", tokens));
        rig.usage = Some(8192);
        rig.reply("Noted.", &[]);
    }
    assert_eq!(rig.status().window.source, Source::Truncated);
}

#[test]
fn usage_without_the_cached_part_is_neither_limit_nor_calibration() {
    let mut rig = Rig::new();
    rig.host(|host| host.live = true)
        .grow(14, |size, before| size - before);
    assert_eq!(rig.status().window.source, Source::Session);
    assert!(rig.tokens() > 27_000 && !rig.preflight_acts());
}

#[test]
fn a_failed_turn_is_reported_until_something_is_done() {
    let mut rig = Rig::overgrown(json!({}));
    let error = failure(402, "Insufficient\nbalance\u{1b}");
    rig.end_turn_with(json!({ "kind": "error", "error": error }));
    rig.restart();
    let sentence = "The last turn failed (\"Insufficient balance\")";
    let status = rig.status();
    assert!(status.state == State::Failed && status.summary.concat().contains(sentence));
    let outcome = rig.outcome(Input::Rescue { force: false });
    assert!(outcome.message.contains(sentence), "{}", outcome.message);
    rig.chat(10);
    assert_eq!(rig.status().state, State::Fine);
}
