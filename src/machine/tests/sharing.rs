//! Limits that sessions share through the store, and that the user gives.

use super::*;
use crate::{Host, Route, Source};

const DAY: u64 = 24 * 60 * 60 * 1000;

impl Rig {
    /// Trades with `store`, and gives the warning.
    fn share(&mut self, store: &mut String, now: u64) -> Option<String> {
        let input = Input::Limits {
            store: store.clone(),
            now,
        };
        let Command::Limits {
            store: changed,
            warning,
        } = self.ask(input)
        else {
            panic!("no limits")
        };
        changed.into_iter().for_each(|text| *store = text);
        warning
    }

    fn window(&mut self) -> (u64, Source) {
        let window = self.status().window;
        (window.window_tokens, window.source)
    }
}

/// The store of a session that was told its limit.
fn taught() -> String {
    let (mut rig, mut store) = (Rig::overgrown(json!({})), String::new());
    rig.refuse(32_000);
    assert_eq!(rig.share(&mut store, DAY), None);
    store
}

#[test]
fn status_says_that_a_limit_is_shared_only_if_it_is() {
    let belief = |rig: &mut Rig| rig.status().belief.unwrap();
    let mut told = Rig::overgrown(json!({}));
    told.share(&mut taught(), DAY);
    assert!(belief(&mut told).contains("for every conversation"));
    let mut old = Rig::overgrown(json!({}));
    let refusal = refusal(32_000, old.tokens());
    old.log_failure(&refusal);
    assert!(belief(&mut old).contains("this session's log"));
}

#[test]
fn a_stated_limit_spares_another_session_the_refusal_for_a_week() {
    let (mut rig, mut store) = (Rig::overgrown(json!({})), taught());
    rig.share(&mut store, 6 * DAY);
    assert_eq!(rig.window(), (32_000, Source::ObservedOverride));
    assert!(rig.preflight_acts());
    for mut rig in [rig, Rig::overgrown(json!({}))] {
        rig.share(&mut store, 8 * DAY);
        assert_eq!(rig.window(), (1_000_000, Source::Session));
    }
}

#[test]
fn it_holds_neither_for_another_model_nor_under_a_newly_declared_window() {
    for (model, window) in [("pro", 1_000_000), ("flash", 500_000)] {
        let mut rig = Rig::overgrown(json!({}));
        let host = Host::live().with_route(Route::new("p", model));
        rig.machine.set_host(host.with_declared_window(window));
        rig.share(&mut taught(), DAY);
        assert_eq!(rig.window(), (window, Source::ModelInfo));
    }
}

#[test]
fn a_larger_answered_request_takes_it_out_of_the_store() {
    let (mut rig, mut store) = (Rig::overgrown(json!({})), taught());
    rig.share(&mut store, DAY);
    rig.reply("That fitted.", &[]);
    rig.share(&mut store, DAY);
    assert!(!store.contains("32000"), "{store}");
}

#[test]
fn a_refusal_without_figures_binds_its_own_session_alone() {
    let (mut rig, mut store) = (Rig::overgrown(json!({})), String::new());
    rig.outcome(Input::Failed(bare_413()));
    rig.reply("That fitted.", &[]);
    rig.share(&mut store, DAY);
    assert_eq!((store.as_str(), rig.window().1), ("", Source::Refused));
    let summary = rig.status().summary.join(" ");
    assert!(summary.contains("this conversation alone") && summary.contains("/rescue limit auto"));
    rig.share(&mut store, 8 * DAY);
    assert_eq!(rig.window().1, Source::Session);
}

#[test]
fn a_refusal_in_an_old_log_teaches_no_other_session() {
    let (mut rig, mut store) = (Rig::overgrown(json!({})), String::new());
    let refusal = refusal(32_000, rig.tokens());
    rig.log_failure(&refusal);
    rig.share(&mut store, DAY);
    assert_eq!((store.as_str(), rig.window().0), ("", 32_000));
}

#[test]
fn figures_that_the_request_itself_holds_are_no_limit() {
    let pasted =
        "maximum context length is 512 tokens. However, your messages resulted in 7000 tokens";
    let refusal = failure(400, &format!("Cannot take this: {pasted}."));
    for (question, window) in [(pasted, 1_000_000), ("Is 512 less than 7000?", 512)] {
        let (mut rig, mut store) = (Rig::overgrown(json!({})), String::new());
        rig.share(&mut store, DAY);
        rig.user(&format!("Help: {question}"));
        rig.log_failure(&refusal);
        rig.share(&mut store, DAY);
        rig.outcome(Input::Failed(refusal.clone()));
        assert_eq!(rig.window().0, window);
        assert_eq!(store.is_empty(), window > 512);
    }
}

#[test]
fn the_users_limit_never_expires_and_auto_forgets_everything() {
    let (mut rig, mut store) = (Rig::overgrown(json!({})), taught());
    for (window, now, expected) in [
        (Some(64_000), DAY, (64_000, Source::Given)),
        (None, 99 * DAY, (1_000_000, Source::Session)),
    ] {
        rig.ask(Input::SetLimit { window, now });
        rig.share(&mut store, now);
        for later in [now, now + 30 * DAY] {
            let mut other = Rig::overgrown(json!({}));
            other.share(&mut store, later);
            assert_eq!(other.window(), expected);
        }
    }
}

#[test]
fn below_the_declared_window_preflight_keeps_its_own_margin() {
    let mut rig = Rig::overgrown(json!({ "window": 44_000 }));
    assert!(rig.tokens() < 44_000 && rig.window() == (44_000, Source::Given));
    assert!(rig.preflight_acts());
    rig.work(4, 2000).user("Go on.");
    rig.refuse(20_000);
    assert_eq!(rig.window(), (20_000, Source::ObservedOverride));
}

#[test]
fn a_corrupt_store_is_replaced_and_a_newer_one_is_left_alone() {
    let with_bom = format!("\u{feff}{}", taught().replace('\n', "\r\n"));
    for (text, warning, is_written) in [
        ("{", Some("learned afresh"), true),
        (r#"{"version":2}"#, Some("update ctxfold"), false),
        (&with_bom, None, true),
    ] {
        let (mut rig, mut store) = (Rig::overgrown(json!({})), text.to_owned());
        rig.user("Later.");
        rig.refuse(20_000);
        let said = rig.share(&mut store, DAY);
        assert_eq!(said.is_some(), warning.is_some());
        assert!(
            said.iter()
                .zip(warning)
                .all(|(it, words)| it.contains(words))
        );
        assert_eq!(store.contains("20000"), is_written);
    }
}
