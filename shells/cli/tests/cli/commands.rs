//! What the commands print.

use std::process::Stdio;

use serde_json::json;
use unicode_width::UnicodeWidthStr;

use super::*;

/// The fixture's first turn, under another title.
fn titled(title: &str) -> Vec<u8> {
    let text = unpack(&stuck());
    let turn: Vec<&str> = text
        .lines()
        .take_while(|line| !line.contains(r#""type":"turn/end""#))
        .collect();
    let data = json!({ "title": title, "messageSeqs": [], "source": { "kind": "user" } });
    let event = json!({ "type": "session/title", "seq": turn.len() - 1, "time": 1_800_000_000_000_u64, "data": data });
    framed(&format!("{}\n{event}\n", turn.join("\n")))
}

#[test]
fn list_puts_the_worst_first_lines_up_and_passes_no_control_code() {
    let home = Home::new();
    home.put("fine-1", NAME, titled("修复发票的舍入问题"));
    home.put(
        "fine-2",
        NAME,
        titled("\u{1b}[2J\u{1b}]0;owned\u{7}\u{9b}1m"),
    );
    home.put("stuck-1", NAME, stuck());
    home.put("stuck-1", "session.v3.jsonl.zstd", "a dead copy");
    home.put("broken", NAME, "not a log");
    let sessions = home.json(&["list"], 0)["sessions"].take();
    let states: Vec<_> = sessions
        .as_array()
        .unwrap()
        .iter()
        .map(|session| &session["state"])
        .collect();
    assert_eq!(states, ["damaged", "stuck", "fine", "fine"]);
    let table = home.run(&["list"], 0);
    assert!(table.ends_with("ctxfold check broken\n"), "{table}");
    let ends: Vec<usize> = table
        .lines()
        .filter(|line| line.ends_with('%'))
        .map(UnicodeWidthStr::width)
        .collect();
    assert_eq!(ends, [ends[0]; 3], "{table}");
    for said in [
        table,
        home.run(&["status", "fine-2"], 0),
        home.run(&["status", "fine-2", "--json"], 0),
    ] {
        assert!(
            !said.contains(|c: char| c.is_control() && c != '\n'),
            "{said:?}"
        );
    }
}

#[test]
fn a_session_is_found_by_its_folder_its_id_or_the_start_of_that() {
    let home = Home::new();
    let log = home.put("7f3a-1", NAME, stuck());
    home.put("7f4b-2", NAME, stuck());
    for name in [log.parent().unwrap().to_str().unwrap(), "7f3a-1", "7F3"] {
        assert_eq!(
            home.json(&["status", name], 0)["path"],
            log.to_str().unwrap()
        );
    }
    assert!(
        home.run(&["status", "7f"], 2)
            .contains("2 sessions start with 7f")
    );
    assert!(home.run(&["status", "99"], 2).contains("ctxfold list"));
}

#[test]
fn what_is_folded_is_recalled() {
    let home = Home::new();
    home.put("s", NAME, stuck());
    home.run(&["fold", "s", "--in-place"], 0);
    let hit = home.json(&["recall", "s", "order_total"], 0)["hits"][0].take();
    let (seq, line) = (hit["seq"].to_string(), hit["line"].to_string());
    assert!(
        home.run(&["recall", "s", "--seq", &seq, "--lines", &line], 0)
            .contains("order_total")
    );
    assert_eq!(
        home.json(&["recall", "s", "--seq", "99999"], 1)["ok"],
        false
    );
}

#[test]
fn a_rescue_that_cannot_fit_writes_nothing_and_says_what_would() {
    let home = Home::new();
    let log = home.put("s", NAME, stuck());
    let outcome = home.json(&["rescue", "s", "--window", "4.5k", "--in-place"], 1);
    assert_eq!(
        (&outcome["reason"], &outcome["events"]),
        (&json!("overhead"), &json!([]))
    );
    assert_eq!(read(log), stuck());
    assert_eq!(
        home.json(&["rescue", "s", "--window", "wide"], 2)["reason"],
        "usage"
    );
}

#[test]
fn the_text_commands_take_plain_and_compressed_files() {
    let home = Home::new();
    let noise = "Compiling one more crate\n".repeat(9000);
    let text = format!("{noise}error: linker `cc` not found\n{noise}");
    let files = [
        ("plain", text.clone().into()),
        ("packed", pack(&text)),
        ("marked", format!("\u{FEFF}{text}").into()),
    ];
    let said = files.map(|(name, bytes)| {
        let path = home.put("texts", name, bytes).display().to_string();
        (
            home.run(&["estimate", &path], 0),
            home.run(&["excerpt", &path, "--tokens", "200"], 0),
        )
    });
    assert!(
        said[0].1.contains("linker `cc` not found") && said[0] == said[1] && said[0] == said[2],
        "{said:?}"
    );
    let reading = home.json(
        &[
            "classify",
            "--status",
            "400",
            "140,213 tokens exceed the 128k context",
        ],
        0,
    );
    assert_eq!(
        (&reading["kind"], &reading["limit"]),
        (&json!("context"), &json!(128_000))
    );
}

#[test]
fn colour_needs_a_terminal_and_a_closed_pipe_is_quiet() {
    let home = Home::new();
    home.put("s", NAME, stuck());
    let is_coloured = |limits| {
        home.limited(limits, &["status", "s"])
            .output()
            .unwrap()
            .stdout
            .contains(&0x1B)
    };
    let settings = [
        "",
        "export CLICOLOR_FORCE=1",
        "export CLICOLOR_FORCE=1 NO_COLOR=1",
    ];
    assert_eq!(settings.map(is_coloured), [false, true, false]);
    let (_, closed) = std::io::pipe().unwrap();
    let output = home
        .limited("", &["rescue", "s"])
        .stdout(closed)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
    assert!(home.run(&["completions", "zsh"], 0).contains("--in-place"));
}
