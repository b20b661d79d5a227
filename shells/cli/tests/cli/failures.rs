//! Sessions whose last turn went wrong, or whose limit or damage does not show at first sight.

use std::time::{SystemTime, UNIX_EPOCH};

use super::*;

const DAY_MS: u64 = 24 * 60 * 60 * 1000;

/// The fixture's first five turns, which have about 26,000 tokens. The last ends for this reason.
fn ending(reason: Value) -> String {
    let text = unpack(&stuck());
    let (before, rest) = text.split_at(text.find(r#"{"type":"turn/end","seq":171"#).unwrap());
    let mut end: Value = serde_json::from_str(rest.lines().next().unwrap()).unwrap();
    end["data"]["reason"] = reason;
    format!("{before}{end}\n")
}

fn completed() -> String {
    ending(json!({ "kind": "completed" }))
}

fn listed(home: &Home) -> Value {
    home.json(&["list"], 0)["sessions"][0].take()
}

#[test]
fn a_failure_that_no_rescue_cures_is_named_by_every_command() {
    let home = Home::new();
    let error = json!({ "message": "Rate limit reached", "status": 429 });
    let log = home.session("s", &ending(json!({ "kind": "error", "error": error })));
    let before = read(&log);
    assert_eq!(listed(&home)["state"], "failed");
    assert!(home.run(&["list"], 0).contains("last turn failed"));
    for arguments in [
        &["status", "s"][..],
        &["list", "--json"],
        &["rescue", "s", "--in-place"],
        &["rescue", "--all", "--in-place"],
    ] {
        let said = home.run(arguments, 0);
        assert!(said.contains("The last turn failed"), "{said}");
        assert!(said.contains("Rate limit reached"), "{said}");
    }
    assert_eq!(read(&log), before);
}

#[test]
fn a_reply_that_the_adapter_left_no_room_is_an_overflow() {
    let home = Home::new();
    let clamped = ending(json!({ "kind": "max-tokens" }))
        .replace("deepseek-messages", "pi-ai")
        .replace(r#""contextWindow":1000000"#, r#""contextWindow":28000"#);
    home.session("s", &clamped);
    assert_eq!(listed(&home)["state"], "stuck");
    assert!(home.run(&["status", "s"], 0).contains("cut short"));
    let batch = home.json(&["rescue", "--all", "--in-place"], 0);
    assert_eq!(column(&batch["sessions"], "reason"), ["rescued"]);
    assert_eq!(listed(&home)["state"], "fine");
}

#[test]
fn a_limit_that_the_plugin_has_learned_counts_for_a_week() {
    let home = Home::new();
    home.session("s", &completed());
    std::fs::create_dir(home.0.path().join("storages")).unwrap();
    let store = |text: &str| home.write("storages/ctxfold-limits.json", text);
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
    for (days, window, state) in [(1, 20_000, "stuck"), (8, 1_000_000, "fine")] {
        let route = json!({ "provider": "deepseek-official", "model": "deepseek-flash",
            "window": 20_000, "learnedAt": now.as_millis() as u64 - days * DAY_MS });
        let text = json!({ "version": 1, "routes": [route] }).to_string();
        let file = store(&text);
        let session = listed(&home);
        assert_eq!(session["windowTokens"], window);
        assert_eq!(session["state"], state);
        let rescued = home.json(&["rescue", "s"], 0);
        assert_eq!(rescued["window"]["windowTokens"], window);
        assert_eq!(read(file), text.as_bytes());
    }
    store("{ broken");
    assert!(home.run(&["list"], 0).contains("limits cannot be read"));
}

/// The fixture with a title that cites no message, which only `check` notices.
fn miscited(text: &str) -> String {
    text.replacen(r#""messageSeqs":[8]"#, r#""messageSeqs":[9000]"#, 1)
}

#[test]
fn nothing_that_check_refuses_is_called_fine_or_rescued() {
    for text in [completed(), unpack(&stuck())] {
        let home = Home::new();
        let log = home.session("s", &miscited(&text));
        let before = read(&log);
        home.run(&["check", "s"], 1);
        assert_eq!(listed(&home)["state"], "damaged");
        assert_eq!(home.json(&["status", "s"], 0)["state"], "damaged");
        for flags in [&[][..], &["--in-place"], &["-o", "new.jsonl"]] {
            let refused = home.json(&[&["rescue", "s"], flags].concat(), 1);
            assert_eq!(refused["reason"], "damaged");
        }
        assert_eq!(read(&log), before);
        home.run(&["repair", "s", "--in-place"], 0);
        home.run(&["rescue", "s", "--in-place"], 0);
    }
}

#[test]
fn a_large_log_is_checked_before_it_is_written_and_a_dry_run_says_so() {
    let home = Home::new();
    let padding = " ".repeat(17 << 20);
    let padded =
        miscited(&unpack(&stuck())).replacen(r#""seq":0"#, &format!(r#"{padding}"seq":0"#), 1);
    home.session("s", &padded);
    assert_eq!(home.json(&["rescue", "s"], 0)["checked"], false);
    assert_eq!(
        home.json(&["rescue", "s", "--in-place"], 1)["reason"],
        "damaged"
    );
}
