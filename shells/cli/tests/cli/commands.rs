//! What the commands print.

use std::process::Stdio;

use unicode_width::UnicodeWidthStr;

use super::*;

#[test]
fn list_puts_the_worst_first_lines_up_and_passes_no_control_code() {
    let home = Home::new();
    home.session("fine-1", &titled("修复发票的舍入问题"));
    home.session("fine-2", &titled("\u{1b}[2J\u{1b}]0;owned\u{7}\u{9b}1m"));
    home.session("stuck-1", &unpack(&stuck()));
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
        .filter_map(|line| Some(line.split_once('%')?.0.width()))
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
fn colour_needs_a_terminal_and_a_closed_pipe_is_quiet() {
    let home = Home::new();
    home.put("s", NAME, stuck());
    let is_coloured = |variables: &[&str]| {
        home.command(&["status", "s"])
            .envs(variables.iter().map(|name| (name, "1")))
            .output()
            .unwrap()
            .stdout
            .contains(&0x1B)
    };
    let settings = [
        &[][..],
        &["CLICOLOR_FORCE"],
        &["CLICOLOR_FORCE", "NO_COLOR"],
    ];
    assert_eq!(settings.map(is_coloured), [false, true, false]);
    let (_, closed) = std::io::pipe().unwrap();
    let output = home
        .command(&["rescue", "s"])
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

#[test]
fn among_sessions_in_one_state_the_fullest_comes_first() {
    let (home, text) = (Home::new(), unpack(&stuck()));
    let earlier: Vec<&str> = text.lines().take(60).collect();
    home.session("new-and-small", &titled("Newest"));
    home.session("old-and-large", &(earlier.join("\n") + "\n"));
    let listed = home.json(&["list"], 0);
    assert_eq!(column(&listed["sessions"], "state"), ["fine", "fine"]);
    assert_eq!(
        column(&listed["sessions"], "id"),
        ["old-and-large", "new-and-small"]
    );
}

#[test]
fn a_nested_setting_joins_its_group() {
    let home = Home::new();
    home.put("s", NAME, stuck());
    let settings = [
        "--set",
        "rewind.maxTokens=2k",
        "--set",
        "rewind.toolName=back",
    ];
    let rewind = &home.json(&[&["status", "s"], &settings[..]].concat(), 0)["config"]["rewind"];
    assert_eq!(
        (&rewind["maxTokens"], &rewind["toolName"]),
        (&json!(2000), &json!("back"))
    );
    let said = home.run(&["status", "s", "--set", "rewind.maxToken=5"], 0);
    assert!(said.contains("did you mean \"rewind.maxTokens\""), "{said}");
}

#[test]
fn a_value_is_read_as_people_type_it_and_never_guessed() {
    let home = Home::new();
    home.put("s", NAME, stuck());
    for window in ["131072", "131,072", "131_072", " 131.072 K"] {
        let status = home.json(&["status", "s", "--window", window], 0);
        assert_eq!(status["window"]["windowTokens"], 131_072);
    }
    for window in ["1,5k", "32.000", "0", "nan"] {
        home.run(&["status", "s", "--window", window], 2);
    }
    let settings = ["--set", "preflight=False", "--set", "reportLanguage = zh"];
    let config = home.json(&[&["status", "s"], &settings[..]].concat(), 0)["config"].take();
    assert_eq!(config["preflight"], false);
    assert_eq!(config["reportLanguage"], "zh");
}

#[test]
fn a_usage_error_echoes_no_control_code() {
    let (home, typed) = (Home::new(), "\u{1b}]0;title\u{7}\u{1b}[2J\u{9b}1m");
    let flag = format!("--{typed}");
    for arguments in [
        &[typed][..],
        &["list", &flag],
        &["status", "s", "--window", typed],
    ] {
        let output = home
            .command(arguments)
            .env("CLICOLOR_FORCE", "1")
            .output()
            .unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        let (_, message) = said.split_once(' ').unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(
            !message.contains(|c: char| c.is_control() && c != '\n'),
            "{said:?}"
        );
    }
}

#[test]
fn a_subagents_session_is_marked() {
    let home = Home::new();
    let child = r#""origin":"subagent","parentSession":"parent","delegationDepth":1"#;
    home.session(
        "child",
        &titled("Look").replacen(r#""delegationDepth":0"#, child, 1),
    );
    home.session("parent", &titled("Lead"));
    let listed = home.json(&["list"], 0);
    assert_eq!(column(&listed["sessions"], "subagent"), [true, false]);
    assert!(home.run(&["list"], 0).contains("(subagent) Look"));
}
