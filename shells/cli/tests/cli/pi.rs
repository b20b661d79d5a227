//! Session files of the pi coding agent.

use super::*;

/// Twenty turns, then a question that the user took back by going to another branch.
fn session() -> String {
    let time = "2026-01-01T00:00:00.000Z";
    let header = json!({ "type": "session", "version": 3, "id": "01a2", "timestamp": time, "cwd": "/srv/demo" });
    let entry = |id: usize, parent: Option<usize>, role: &str, text: String| {
        let message = json!({ "role": role, "content": [{ "type": "text", "text": text }] });
        let (id, parent) = (id.to_string(), parent.map(|id| id.to_string()));
        json!({ "type": "message", "id": id, "parentId": parent, "timestamp": time, "message": message })
    };
    let mut rows = vec![header];
    for part in 0..20_usize {
        let (id, answer) = (2 * part, "Every row of it adds up. ".repeat(150));
        rows.push(entry(
            id,
            id.checked_sub(1),
            "user",
            format!("Check zq{part}x."),
        ));
        rows.push(entry(id + 1, Some(id), "assistant", answer));
    }
    rows.push(entry(40, Some(39), "user", "Abandoned?".into()));
    rows.push(entry(41, Some(39), "user", "What is open?".into()));
    rows.iter().map(|row| format!("{row}\n")).collect()
}

#[test]
fn the_current_branch_is_read_however_the_file_is_saved() {
    let (home, text) = (Home::new(), session());
    let resaved = format!("\u{FEFF}{}", text.replace('\n', "\r\n\r\n"));
    let utf16 = resaved.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [pack(&text), utf16, resaved.into_bytes(), text.into_bytes()] {
        home.write("pi.jsonl", bytes);
        let status = home.json(&["status", "pi.jsonl", "--window", "8k"], 0);
        assert_eq!(status["format"], "pi");
        assert_eq!(status["state"], "stuck");
        let shown = home.run(&["show", "pi.jsonl"], 0);
        assert!(shown.ends_with("What is open?\n") && !shown.contains("Abandoned"));
        let found = home.json(&["recall", "pi.jsonl", "zq3x"], 0);
        assert_eq!(column(&found["hits"], "seq"), [6]);
    }
}

/// The session, in a home of pi's below the scratch user's folder.
fn in_its_home(home: &Home) -> PathBuf {
    let project = ".pi/agent/sessions/--srv-demo--";
    std::fs::create_dir_all(home.0.path().join(project)).unwrap();
    home.write(
        &format!("{project}/2026-01-01T00-00-00-000Z_01a2.jsonl"),
        session(),
    )
}

#[test]
fn its_sessions_are_listed_and_none_is_a_stray() {
    let home = Home::new();
    in_its_home(&home);
    for folder in [
        ".pi/agent",
        ".pi/agent/sessions",
        ".pi/agent/sessions/--srv-demo--",
    ] {
        let listed = home.json(&["list", folder], 0);
        assert_eq!(column(&listed["sessions"], "id"), ["01a2"], "{folder}");
        assert_eq!(listed["strays"], json!([]), "{folder}");
    }
    home.put("s", NAME, stuck());
    assert_eq!(
        column(&home.json(&["list"], 0)["sessions"], "host"),
        ["DSH", "pi"]
    );
}

#[test]
fn a_rescue_only_appends_and_undo_takes_each_fold_back() {
    let home = Home::new();
    let log = in_its_home(&home);
    let shown = || home.run(&["show", "01a"], 0);
    let whole = shown();
    home.run(&["rescue", "01a", "--window", "16k"], 0);
    assert_eq!(read(&log), session().as_bytes());

    let mut folded = Vec::new();
    for window in ["16k", "6k"] {
        home.run(&["rescue", "01a", "--window", window, "--in-place"], 0);
        assert_eq!(
            home.json(&["status", "01a", "--window", window], 0)["fits"],
            true
        );
        folded.push(shown());
    }
    let text = String::from_utf8(read(&log)).unwrap();
    assert!(text.starts_with(&session()) && text.contains(r#"{"type":"compaction""#));
    assert_eq!(read(log.with_extension("jsonl.bak")), session().as_bytes());

    home.run(&["undo", "01a", "--all", "--output", "all.jsonl"], 0);
    assert_eq!(home.run(&["show", "all.jsonl"], 0), whole);
    home.run(&["undo", "01a", "--in-place"], 0);
    assert_eq!(shown(), folded[0]);
    home.run(&["undo", "01a", "--in-place"], 0);
    assert_eq!(read(&log), session().as_bytes());
    assert_eq!(home.json(&["undo", "01a"], 1)["reason"], "nothing-to-undo");
    assert!(home.run(&["check", "01a"], 2).contains("only DSH's"));
}

#[test]
fn a_session_that_a_running_process_has_open_is_not_written() {
    let home = Home::new();
    let log = in_its_home(&home);
    std::fs::create_dir(home.0.path().join(".pi/agent/ctxfold-open")).unwrap();
    let claim = |pid: u32| {
        let open = json!({ "session": "01a2", "pid": pid });
        home.write(".pi/agent/ctxfold-open/1.json", open.to_string());
    };
    let rescue = ["rescue", "01a2", "--window", "8k", "--in-place"];
    claim(std::process::id());
    let said = home.run(&rescue, 1);
    assert!(
        said.contains(&format!("in pi (process {})", std::process::id())),
        "{said}"
    );
    assert_eq!(read(&log), session().as_bytes());

    claim(i32::MAX as u32);
    assert!(home.run(&rescue, 0).contains("Close pi first"));
}

#[test]
fn a_torn_line_is_passed_over_and_a_newer_version_is_refused() {
    let home = Home::new();
    home.write("torn.jsonl", session() + r#"{"type":"mess"#);
    let said = home.run(&["status", "torn.jsonl"], 0);
    assert!(said.contains("1 unreadable line"), "{said}");
    home.write(
        "new.jsonl",
        session().replace(r#""version":3"#, r#""version":9"#),
    );
    assert!(
        home.run(&["show", "new.jsonl"], 2)
            .contains("update ctxfold")
    );
}
