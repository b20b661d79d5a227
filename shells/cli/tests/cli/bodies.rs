//! Request bodies and bare arrays of the three model APIs.

use super::*;

const TASK: &str = "Reconcile the ledger, and never touch the audit table.";
const QUESTION: &str = "Which part is still open?";

/// One call and its result, as each API spells them.
fn round(api: &str, part: usize) -> [Value; 2] {
    let (id, input) = (
        format!("call_{part}"),
        json!({ "path": format!("part{part}.csv") }),
    );
    let output = format!(
        "{}\nreceipt zq{part}x",
        "Every row of it adds up.\n".repeat(150)
    );
    let arguments = input.to_string();
    match api {
        "chat" => [
            json!({ "role": "assistant", "content": null, "tool_calls": [
                { "id": id, "type": "function", "function": { "name": "read", "arguments": arguments } }] }),
            json!({ "role": "tool", "tool_call_id": id, "content": output }),
        ],
        "messages" => [
            json!({ "role": "assistant", "content": [{ "type": "tool_use", "id": id, "name": "read", "input": input }] }),
            json!({ "role": "user", "content": [{ "type": "tool_result", "tool_use_id": id, "content": output }] }),
        ],
        _ => [
            json!({ "type": "function_call", "call_id": id, "name": "read", "arguments": arguments }),
            json!({ "type": "function_call_output", "call_id": id, "output": output }),
        ],
    }
}

fn messages(api: &str) -> Value {
    let said = |role, text| json!({ "role": role, "content": text });
    let mut messages = vec![said("user", TASK)];
    messages.extend((0..30).flat_map(|part| round(api, part)));
    messages.extend([said("assistant", "All are read."), said("user", QUESTION)]);
    messages.into()
}

fn body(api: &str) -> Value {
    let list = if api == "responses" {
        "input"
    } else {
        "messages"
    };
    json!({ "model": "any", list: messages(api), "x_vendor": { "tier": 2 } })
}

#[test]
fn each_shape_is_rescued_into_the_same_shape() {
    for api in ["chat", "messages", "responses"] {
        for request in [body(api), messages(api)] {
            let home = Home::new();
            home.write("in.json", request.to_string());
            let status = |file| home.json(&["status", file, "--window", "16k"], 0);
            assert_eq!(status("in.json")["state"], "stuck");
            assert_eq!(status("in.json")["format"], api);

            home.run(
                &["rescue", "in.json", "--window", "16k", "-o", "out.json"],
                0,
            );
            let fitted: Value =
                serde_json::from_slice(&read(home.0.path().join("out.json"))).unwrap();
            assert_eq!(fitted.is_array(), request.is_array());
            assert_eq!(fitted.get("x_vendor"), request.get("x_vendor"));
            assert_eq!(status("out.json")["state"], "fine");
            let shown = home.run(&["show", "out.json"], 0);
            assert!(shown.contains(TASK) && shown.contains(QUESTION), "{shown}");

            let hits = home.json(&["recall", "in.json", "zq3x"], 0)["hits"].take();
            let seq = hits[0]["seq"].to_string();
            assert!(
                home.run(&["recall", "in.json", "--seq", &seq], 0)
                    .ends_with("zq3x\n")
            );
        }
    }
}

#[test]
fn a_refusal_gives_the_limit_and_a_change_in_place_keeps_the_old_file() {
    let home = Home::new();
    let original = body("chat").to_string();
    let file = home.write("in.json", &original);
    assert_eq!(
        home.json(&["rescue", "in.json", "--window", "1m", "--in-place"], 0)["savedTo"],
        Value::Null
    );
    let refusal = "This model's maximum context length is 16384 tokens.";
    let report = home.json(&["rescue", "in.json", "--error", refusal, "--in-place"], 0);
    assert_eq!(report["window"]["windowTokens"], 16_384);
    assert!(read(&file).len() < original.len() / 2);
    assert_eq!(read(file.with_added_extension("bak")), original.as_bytes());
}

#[test]
fn a_body_reads_the_same_however_it_is_saved() {
    let home = Home::new();
    let clean = body("messages").to_string();
    let pretty = format!("{:#}\n", body("messages"));
    let utf16 = format!("\u{FEFF}{pretty}");
    let savings = [
        clean.clone().into_bytes(),
        format!("\u{FEFF}\r\n{}", pretty.replace('\n', "\r\n")).into_bytes(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        pack(&clean),
    ];
    let digests = savings.map(|bytes| {
        home.write("in.json", bytes);
        home.json(&["fold", "in.json", "--window", "16k"], 0)["digest"].take()
    });
    assert!(
        digests
            .iter()
            .all(|digest| digest.is_string() && *digest == digests[0])
    );
}

#[test]
fn what_a_body_does_not_record_is_said() {
    let home = Home::new();
    home.write("in.json", body("chat").to_string());
    assert!(home.run(&["status", "in.json"], 0).starts_with("in.json\n"));
    for command in ["status", "rescue"] {
        assert!(home.run(&[command, "in.json"], 0).contains("with --window"));
    }
    let kept = home.run(&["rescue", "in.json", "--window", "16k", "--keep", "4"], 0);
    assert!(kept.contains("this run only"), "{kept}");
    let said = home.run(
        &[
            "fold",
            "in.json",
            "--window",
            "16k",
            "-o",
            "missing/out.json",
        ],
        1,
    );
    assert!(said.contains("its folder does not exist"), "{said}");
}

#[test]
#[cfg(unix)]
fn a_body_may_come_through_a_pipe() {
    let home = Home::new();
    home.write("in.json", body("responses").to_string());
    let mut shell = Command::new("sh");
    shell.args([
        "-c",
        r#"cat in.json | "$0" status /dev/stdin "$@""#,
        PROGRAM,
    ]);
    assert_eq!(json_of(home.set_up(shell, &[]))["format"], "responses");
}

#[test]
fn what_cannot_be_done_with_a_body_is_named() {
    let home = Home::new();
    let text = body("chat").to_string();
    home.write("in.json", &text);
    for command in ["check", "repair", "undo"] {
        assert!(
            home.run(&[command, "in.json"], 2)
                .contains("this is a request body")
        );
    }
    let rows = unpack(&stuck());
    home.write("rows.json", format!("[{}]", rows.trim().replace('\n', ",")));
    assert!(home.run(&["status", "rows.json"], 2).contains("no request"));
    home.write("fenced.json", format!("```json\n{text}\n```"));
    assert!(
        home.run(&["status", "fenced.json"], 2)
            .contains("request body")
    );
    home.write("cut.json", text.split_at(text.len() / 2).0);
    assert_eq!(
        home.json(&["status", "cut.json"], 2)["reason"],
        "unreadable"
    );
    home.write(
        "latin.json",
        b"[{\"role\":\"user\",\"content\":\"caf\xE9\"}]",
    );
    assert!(home.run(&["show", "latin.json"], 2).contains("not UTF-8"));
}
