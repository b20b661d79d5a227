use std::sync::Arc;

use proptest::prelude::*;

use super::*;
use crate::testing::seeded;
use crate::{Config, Header, Machine, Source};

fn counting_reserve(window: u64, prompt: u64, reserve: u64) -> Failure {
    let total = prompt + reserve;
    failure(
        400,
        &format!(
            "The maximum context length is {window} tokens, but you requested {total} tokens ({prompt} in the messages, {reserve} in the completion)"
        ),
    )
}

#[test]
fn the_smallest_known_window_wins_and_belongs_to_its_route() {
    let mut rig = Rig::overgrown(json!({}));
    assert_eq!(rig.status().window.source, Source::Session);
    let window = rig.refuse(32_000).window;
    assert_eq!(
        (window.window_tokens, window.declared, window.source),
        (32_000, Some(1_000_000), Source::ObservedOverride)
    );
    assert_eq!(window.model.as_deref(), Some("flash"));
    rig.route("pro", 500_000, 2048);
    assert_eq!(rig.status().window.window_tokens, 500_000);
    rig.route("flash", 1_000_000, 2048);
    assert_eq!(rig.status().window.window_tokens, 32_000);
}

#[test]
fn the_fallback_serves_where_nothing_is_declared() {
    let window = Rig::with(4, json!({ "windowFallback": 5000 }))
        .status()
        .window;
    assert_eq!(
        (window.window_tokens, window.source),
        (5000, Source::Config)
    );
}

#[test]
fn a_larger_accepted_request_or_a_restart_clears_what_was_learned() {
    for by_restart in [false, true] {
        let mut rig = Rig::overgrown(json!({}));
        let refusal = refusal(32_000, rig.tokens());
        rig.log_failure(&refusal);
        rig.outcome(Input::Failed(refusal));
        rig.reply("Fine.", &[]);
        assert_eq!(rig.status().window.observed, Some(32_000));
        if by_restart {
            rig.end_turn();
            rig.log("session/end-seed", json!({}));
            rig.restart();
        } else {
            rig.work(15, 2000);
        }
        assert_eq!(rig.status().window.observed, None);
    }
}

#[test]
fn a_closed_log_is_rescued_by_its_last_failure_once() {
    for failure in [refusal(32_000, 43_000), bare_413()] {
        let mut rig = Rig::overgrown(json!({}));
        rig.log_failure(&failure);
        rig.end_turn();
        rig.log("session/end-seed", json!({}));
        for reason in [Reason::Rescued, Reason::Fits] {
            rig.restart();
            assert_eq!(rig.outcome(Input::Rescue { force: false }).reason, reason);
        }
        rig.restart();
        assert_eq!(
            rig.outcome(Input::Failed(failure)).reason,
            Reason::Fits,
            "the same error again is about the old request"
        );
    }
}

#[test]
fn usage_calibrates_unless_it_is_absurd_and_is_not_carried_over_a_fold() {
    for (times, expected) in [(1.5, 1.5), (40.0, 1.0), (0.01, 1.0)] {
        let mut rig = Rig::overgrown(json!({}));
        let plain = rig.tokens() as f64;
        rig.usage = Some((plain * times) as u64);
        rig.reply("Fine.", &[]);
        assert!(
            (rig.tokens() as f64 / plain - expected).abs() < 0.02,
            "{times}"
        );
        assert!(rig.rescue(32_000).ok && rig.tokens() <= 24_000);
    }
}

#[test]
fn a_reserve_that_is_the_cause_is_lowered_and_nothing_is_folded() {
    let mut rig = Rig::overgrown(json!({}));
    rig.route("flash", 1_000_000, 256_000);
    let (rows, failure) = (
        rig.rows.len(),
        counting_reserve(131_072, rig.tokens(), 256_000),
    );
    let outcome = rig.outcome(Input::Failed(failure));
    assert_eq!(
        (outcome.reason, rig.max_tokens, rig.rows.len()),
        (Reason::ReserveLowered, Some(32_768), rows)
    );
}

#[test]
fn a_reserve_is_lowered_and_history_folded_when_both_are_too_large() {
    let mut rig = Rig::overgrown(json!({}));
    let failure = counting_reserve(32_000, rig.tokens(), 256_000);
    let outcome = rig.outcome(Input::Failed(failure));
    assert!(
        outcome.ok && outcome.after.tokens + rig.max_tokens.unwrap() < 32_000,
        "{}",
        outcome.message
    );
}

#[test]
fn a_closed_log_is_told_which_reserve_would_fit() {
    let mut rig = Rig::overgrown(json!({}));
    let failure = counting_reserve(131_072, rig.tokens(), 256_000);
    let outcome = rig.host(|_| ()).outcome(Input::Failed(failure));
    assert!(
        outcome.reason == Reason::Reserve && outcome.message.contains("at most 32768"),
        "{}",
        outcome.message
    );
}

#[test]
fn the_reserve_is_subtracted_only_where_it_is_counted() {
    let mut rig = Rig::overgrown(json!({}));
    assert_eq!(rig.refuse(32_000).window.fit_tokens, 28_800);
    let mut rig = Rig::overgrown(json!({}));
    let failure = counting_reserve(32_000, rig.tokens(), 2000);
    assert_eq!(
        (
            rig.outcome(Input::Failed(failure)).window.fit_tokens,
            rig.max_tokens
        ),
        (27_000, None)
    );
}

#[test]
fn an_unspoken_reserve_is_found_from_the_figures() {
    let mut rig = Rig::overgrown(json!({}));
    rig.route("flash", 1_000_000, 256_000);
    let total = rig.tokens() + 256_000;
    assert_eq!(
        rig.outcome(Input::Failed(refusal(131_072, total))).reason,
        Reason::ReserveLowered
    );
}

#[test]
fn without_figures_the_aim_is_three_quarters_and_then_much_deeper() {
    let mut rig = Rig::new();
    rig.work(100, 2000)
        .host(|host| host.live = true)
        .user("Go on.");
    let size = rig.tokens();
    let first = rig.outcome(Input::Failed(bare_413()));
    assert!(
        first.ok && first.after.tokens <= size / 4 * 3 && first.window.source == Source::Refused
    );
    let second = rig.outcome(Input::Failed(bare_413()));
    assert!(
        second.ok && second.after.tokens <= first.after.tokens / 2,
        "{}",
        second.message
    );
}

#[test]
fn once_a_guess_has_failed_a_small_one_lowers_the_reserve_with_its_fold() {
    let mut rig = Rig::new();
    rig.work(8, 1000)
        .host(|host| host.live = true)
        .user("Go on.");
    let vague = || Input::Failed(failure(400, "The input exceeds the context window."));
    assert!(rig.outcome(vague()).ok && rig.max_tokens.is_none());
    rig.route("flash", 1_000_000, 4096);
    let outcome = rig.outcome(vague());
    assert!(outcome.folded.is_some(), "{}", outcome.message);
    assert!(
        matches!(outcome.max_tokens, Some(512..2048)),
        "{}",
        outcome.message
    );
}

#[test]
fn without_figures_a_paste_is_cut_and_the_history_kept() {
    let mut rig = Rig::new();
    rig.work(5, 2000)
        .host(|host| host.live = true)
        .user(&prose("a paste", 200_000));
    let outcome = rig.outcome(Input::Failed(bare_413()));
    assert_eq!(worked(&outcome), [TierName::OversizedMessage]);
    assert!(
        (12_000..=16_100).contains(&outcome.after.tokens),
        "{}",
        outcome.message
    );
}

#[test]
fn a_guess_is_never_hopeless_and_tries_the_reserve_last() {
    let mut rig = Rig::new();
    rig.host(|host| host.live = true).user("Hello.");
    assert_eq!(
        rig.outcome(Input::Failed(bare_413())).reason,
        Reason::NoRoom
    );
    rig.route("flash", 1_000_000, 256_000);
    assert_eq!(
        (
            rig.outcome(Input::Failed(bare_413())).reason,
            rig.max_tokens
        ),
        (Reason::ReserveLowered, Some(8192))
    );
}

#[test]
fn where_the_text_was_lost_the_size_decides() {
    let lost = || failure(400, "");
    let mut rig = Rig::overgrown(json!({}));
    assert_eq!(
        rig.outcome(Input::Failed(lost())).reason,
        Reason::NotOverflow
    );
    rig.route("flash", 44_000, 2048);
    assert_eq!(
        rig.outcome(Input::Failed(lost())).reason,
        Reason::Rescued,
        "at the declared window"
    );
    let mut rig = Rig::overgrown(json!({}));
    rig.say(rig.typed(&prose("a paste", 30_000)));
    assert_eq!(
        rig.outcome(Input::Failed(lost())).reason,
        Reason::Rescued,
        "just past a common window"
    );
}

#[test]
fn a_byte_limit_drops_the_oldest_images_before_any_text() {
    for (version, between_turns) in [(4, false), (3, false), (3, true), (0, false)] {
        let mut rig = Rig::with(version, json!({}));
        rig.user("Look at these.");
        for n in 0..6 {
            rig.reply("", &[("read_image", json!({}))]);
            rig.result_of(
                json!([{ "type": "text", "text": format!("shot {n}") }, image(1_500_000 + n)]),
                false,
            );
        }
        between_turns.then(|| rig.end_turn());
        rig.host(|host| (host.pruner, host.compactor) = (true, true));
        let rows = rig.rows.len();
        let outcome = rig.outcome(Input::Failed(failure(
            413,
            "The request body is too large: it exceeds the limit of 10000000 bytes",
        )));
        assert!(
            outcome.ok && outcome.folded.is_none(),
            "{version}: {}",
            outcome.message
        );
        assert!((0..6).all(|n| rig.shows(&format!("shot {n}"))) && rig.shows("1500005"));
        if version == 4 {
            let targets = rig.events_from(rows)[0]["data"]["targets"].clone();
            assert_eq!(
                targets,
                json!(
                    rig.results()[..3]
                        .iter()
                        .map(|seq| json!({ "seq": seq, "imageIndexes": [0] }))
                        .collect::<Vec<_>>()
                )
            );
        } else {
            assert!(
                !rig.shows("1500002")
                    && rig.shows("1500003")
                    && rig.shows("Images left out: 1.")
                    && !rig.types_from(rows).contains(&"image/offload".into())
            );
        }
        rig.assert_sound();
    }
}

#[test]
fn a_byte_limit_on_text_is_met_by_folding() {
    let mut rig = Rig::overgrown(json!({}));
    assert!(
        rig.outcome(Input::Failed(failure(
            413,
            "The request body is too large: it exceeds the limit of 150000 bytes"
        )))
        .ok
    );
    assert!(rig.visible().concat().len() < 110_000);
}

#[test]
fn an_exact_counter_decides_in_place_of_the_estimate() {
    let mut rig = Rig::new();
    let counter = Arc::new(|text: &str| text.len() as u64 / 2);
    rig.machine = Machine::with_counter(
        Header::parse(rig.header.as_bytes()).unwrap(),
        Config::default(),
        counter,
    );
    rig.work(20, 2000).user(&prose("a paste", 50_000));
    assert!(rig.rescue(32_000).ok && rig.visible().concat().len() / 2 <= 28_800);
    assert_eq!(rig.status().measurement_source, "counter");
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn one_retry_cures_a_refusal_that_states_its_figures(
        truth in 0.7..1.6_f64, over in 1.01..4.0_f64, turns in 10..40_usize, paste in 0..60_000_u64, counts_reserve: bool,
    ) {
        let mut rig = Rig::new();
        rig.work(turns, 2000).host(|host| host.live = true).user(&prose("a paste", paste));
        let count = |rig: &Rig| (rig.visible().iter().map(|text| crate::text::estimate(text) + 4).sum::<u64>() as f64 * truth) as u64;
        let reserve = if counts_reserve { 2048 } else { 0 };
        let window = (count(&rig) as f64 / over) as u64 + reserve;
        let failure = if counts_reserve { counting_reserve(window, count(&rig), reserve) } else { refusal(window, count(&rig)) };
        let outcome = rig.outcome(Input::Failed(failure));
        prop_assert!(outcome.ok, "{}", outcome.message);
        prop_assert!(count(&rig) + rig.max_tokens.unwrap_or(reserve) <= window);
    }
}

#[test]
fn a_limit_on_one_message_cuts_that_message_and_is_no_window() {
    let mut rig = Rig::overgrown(json!({}));
    rig.user(&prose("paste", 9000));
    let text = "Invalid 'messages[41].content': string too long. Expected a string with maximum length 20000, but got a string with length 41000 instead.";
    let outcome = rig.outcome(Input::Failed(failure(400, text)));
    assert_eq!(worked(&outcome), [TierName::OversizedMessage]);
    assert!(rig.visible().iter().all(|text| text.len() < 20_000));
    rig.reply("Read.", &[]);
    assert_eq!(rig.status().window.ground, None);
}

#[test]
fn a_cap_on_messages_is_met_and_binds_only_as_a_guess() {
    let mut rig = Rig::overgrown(json!({}));
    let outcome = rig.outcome(Input::Failed(failure(
        400,
        "Too many messages: the maximum is 40.",
    )));
    assert!(outcome.before.nodes > 40 && outcome.after.nodes <= 40);
    assert_eq!(outcome.window.ground, Some(crate::Ground::Guessed));
}

#[test]
fn a_request_above_a_whole_minutes_allowance_is_made_to_fit_it() {
    let mut rig = Rig::overgrown(json!({}));
    let text = format!(
        "Too large on tokens per minute (TPM): Limit 20000, Requested {}.",
        rig.tokens()
    );
    let outcome = rig.outcome(Input::Failed(failure(429, &text)));
    assert!(outcome.ok && outcome.after.tokens < 20_000);
}
