//! What the command line itself knows of Claude Code's home. `tests/agents` has the real program.

use serde_json::json;

use crate::{Home, arg};

const SESSION: &str = "0190aaaa-0000-4000-8000-000000000001";

fn prompt(text: &str) -> serde_json::Value {
    let message = json!({ "role": "user", "content": text });
    json!({ "type": "user", "parentUuid": null, "uuid": "a", "sessionId": SESSION, "message": message })
}

fn put(home: &Home, name: &str, text: impl AsRef<[u8]>) -> std::path::PathBuf {
    let name = format!(".claude/{name}");
    std::fs::create_dir_all(home.0.path().join(&name).parent().unwrap()).unwrap();
    home.write(&name, text)
}

#[test]
#[cfg(unix)]
fn a_subagent_of_a_running_session_is_not_written_whatever_home_the_variable_names() {
    let (home, elsewhere) = (Home::new(), Home::new());
    let row = prompt(&"Search. ".repeat(5000));
    let name = format!("projects/p/{SESSION}/subagents/agent-a.jsonl");
    let log = put(&home, &name, format!("{row}\n"));
    let running = json!({ "sessionId": SESSION, "pid": std::process::id() });
    put(&home, "sessions/1.json", running.to_string());
    let said = elsewhere.run(&["fold", arg(&log), "--in-place"], 1);
    assert!(said.contains("is open in Claude Code"), "{said}");
}

#[test]
fn a_file_without_a_conversation_is_no_trouble_and_a_title_shows_no_key() {
    let home = Home::new();
    let key = format!("sk-ant-api03-{}", "x7Q".repeat(12));
    let summary = json!({ "type": "summary", "summary": "Tidy up", "leafUuid": "a" });
    let texts = [
        String::new(),
        format!("{summary}\n"),
        format!("{}\n", prompt(&key)),
    ];
    let mut last = None;
    for (nth, text) in texts.iter().enumerate() {
        let id = SESSION.replace("0001", &format!("000{nth}"));
        last = Some(put(&home, &format!("projects/p/{id}.jsonl"), text));
    }
    assert!(!home.run(&["list"], 0).contains("cannot be read"));
    home.run(&["rescue", "--all"], 0);
    let status = home.run(&["status", arg(&last.unwrap())], 0);
    assert!(status.starts_with("[redacted]"), "{status}");
}
