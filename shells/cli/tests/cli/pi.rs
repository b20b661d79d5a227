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

#[test]
fn a_change_is_left_to_the_extension() {
    let home = Home::new();
    home.write("pi.jsonl", session());
    let status = home.run(&["status", "pi.jsonl", "--window", "8k"], 0);
    assert!(status.contains("Next: /rescue in pi"), "{status}");
    for command in ["rescue", "fold", "undo", "check", "repair"] {
        assert!(home.run(&[command, "pi.jsonl"], 2).contains("pi-ctxfold"));
    }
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
