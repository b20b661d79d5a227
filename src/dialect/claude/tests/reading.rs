use std::path::Path;

use super::*;
use crate::hosts::{self, Sign};
use crate::{Recall, State};

#[test]
fn a_file_is_known_by_any_row_even_one_that_is_cut_short() {
    let host = |start: &str| hosts::of(Path::new("a.jsonl"), start.as_bytes()).map(|it| it.name());
    for start in [
        r#"{"type":"queue-operation","sessionId":"s","content":"a paste that goes on"#,
        "\u{FEFF}{\"type\": \"novel\"}\r\n{\"parentUuid\": null, \"message\": {",
        r#"{"type":"file-history-snapshot","messageId":"m"}"#,
    ] {
        assert_eq!(host(start), Some("Claude Code"), "{start}");
    }
    assert_eq!(host(r#"{"messages":[{"type":"x","sessionId":"s"}]}"#), None);

    let id = "0a1b2c3d-0000-4000-8000-123456789abc";
    let named = |name: &str| ClaudeCode.session_id(Path::new(name));
    assert_eq!(named(&format!("p/{id}.jsonl")).as_deref(), Some(id));
    assert_eq!(named("p/history.jsonl"), None);
}

#[test]
fn a_reply_is_whole_before_its_results_in_whatever_order_they_were_written() {
    let mut file = File::default();
    file.user("Look.");
    file.block("m", json!({ "type": "text", "text": "Looking." }));
    let first = file.block("m", call("a", "Read", json!({})));
    let early = file.user(json!([result("a", "A")]));
    file.leaf = first;
    file.block("m", call("b", "Read", json!({})));
    file.user(json!([result("b", "B")]));
    file.leaf = early;
    file.answer("Seen.");
    let reply = "Looking.\n[call Read] {}\n[call Read] {}";
    assert_eq!(file.texts(), ["Look.", reply, "A", "B", "Seen."]);
}

#[test]
fn the_branch_is_the_one_that_the_host_resumes() {
    let mut file = File::default();
    let [_, fork] = file.turn("One.");
    let [_, old] = file.turn("Two.");
    file.leaf = fork.clone();
    file.turn("Three.");
    let last_prompt = |leaf: &Value, is_explicit| {
        let mut file = file.clone();
        file.point_at(leaf, is_explicit);
        file.texts().into_iter().rev().nth(1)
    };
    assert_eq!(file.texts().len(), 4);
    assert_eq!(last_prompt(&fork, false).unwrap(), "Three.");
    assert_eq!(last_prompt(&fork, true).unwrap(), "One.");
    assert_eq!(last_prompt(&old, false).unwrap(), "Two.");
    assert_eq!(last_prompt(&Value::Null, true), None);
}

#[test]
fn a_subagents_rows_are_its_own_session_and_no_part_of_another() {
    let mut file = File::default();
    file.user("Search.");
    file.with("isSidechain", true);
    file.with("agentId", "a1");
    let about = |file: &File| {
        let lines = file.lines();
        let rows: Vec<&[u8]> = lines.iter().map(String::as_bytes).collect();
        ClaudeCode.open(&rows).unwrap().about
    };
    // The process that runs it names the session's id.
    assert_eq!((about(&file).is_subagent, &*about(&file).id), (true, "s"));
    assert_eq!(file.texts(), ["Search."]);

    file.leaf = Value::Null;
    file.turn("Main.");
    file.rows.rotate_left(1);
    assert!(!about(&file).is_subagent);
    assert_eq!(file.texts(), ["Main.", "Re: Main."]);
}

#[test]
fn the_hosts_compactions_keep_what_they_list_and_the_rest_can_be_recalled() {
    let mut file = File::default();
    file.turn("Use the zebra table.");
    let kept = file.turn("Two.");
    file.attach(json!({ "type": "novel" }), "Not kept.");
    file.compact("First summary.", &kept);
    let later = file.turn("Three.");
    let all = ["Two.", "Re: Two.", "Three.", "Re: Three."];
    assert_eq!(file.texts(), [&["First summary."], &all[..]].concat());

    file.compact("Second summary.", &[kept.clone(), later].concat());
    file.point_at(&file.leaf.clone(), false);
    assert_eq!(file.texts(), [&["Second summary."], &all[..]].concat());

    file.point_at(&kept[1], true);
    assert_eq!(file.texts(), ["Second summary.", "Two.", "Re: Two."]);
    let open = file.open();
    let hits = |query: &str| {
        let query = Some(query.into());
        let recall = Recall {
            query,
            ..Recall::default()
        };
        open.machine.recall(&recall, &open.log).hits.len()
    };
    assert_eq!((hits("zebra"), hits("Three")), (2, 0));
}

#[test]
fn an_older_compaction_names_only_the_ends_of_what_it_keeps() {
    let mut file = File::default();
    file.turn("One.");
    let [head, tail] = file.turn("Two.");
    let segment = json!({ "headUuid": head, "tailUuid": tail, "anchorUuid": "row-5" });
    file.boundary(json!({ "preservedSegment": segment }));
    file.user("Summary.");
    file.with("isCompactSummary", true);
    file.user("Three.");
    assert_eq!(file.texts(), ["Summary.", "Two.", "Re: Two.", "Three."]);
}

#[test]
fn a_fold_that_the_host_wrote_for_the_plugin_is_ours() {
    let mut file = File::default();
    file.user("Start.");
    file.reads(12);
    file.call("Read", json!({}), prose("huge", 30_000));
    file.call("Read", json!({}), "Short.");
    file.user(prose("paste", 30_000));
    let (mut ours, whole) = (file.clone(), file.texts());
    let mut added = ours.rescue();
    for row in &mut added {
        let fields = row.as_object_mut().unwrap();
        fields.remove("isCompactSummary");
        // The host's copy of a result names the original of its call.
        let is_it = |old: &&Value| fields.get("copyOf") == Some(&old["uuid"]);
        let is_result = |old: &&Value| old["message"]["content"][0]["type"] == "tool_result";
        if let Some(original) = file.rows.iter().filter(is_result).find(is_it) {
            fields.insert("parentUuid".into(), original["parentUuid"].clone());
        }
        if fields.remove("ctxfold").is_some() {
            fields.insert("rowSource".into(), "hook".into());
        }
    }
    file.rows.extend(added);
    assert_eq!(file.seen(), ours.seen());

    file.leaf = ours.leaf;
    file.user("Well?");
    file.undo(None).unwrap();
    assert_eq!(file.texts(), [whole, vec!["Well?".into()]].concat());
}

#[test]
fn a_refusal_states_the_window_in_its_details_or_its_text() {
    let mut file = File::default();
    file.turn("One.");
    file.user(prose("paste", 30_000));
    let mut detailed = file.clone();
    detailed.refusal("Prompt is too long");
    detailed.with(
        "errorDetails",
        "400 prompt is too long: 30500 tokens > 20000 maximum",
    );
    file.refusal("API Error: 400 It holds 30500 tokens, and the context window is 20000 tokens.");
    for mut file in [file, detailed] {
        // What the host says for the model when it resumes is no answer of the server's.
        file.answer("No response requested.");
        file.rows.last_mut().unwrap()["message"]["model"] = "<synthetic>".into();
        let status = file.open().machine.status(None);
        assert_eq!(
            (status.state, status.window.window_tokens),
            (State::Stuck, 20_000)
        );
        assert_eq!(status.updated_at, 1_772_359_200_000);
    }
}

#[test]
fn the_system_prompt_and_the_tools_count_whether_or_not_a_row_holds_them() {
    let tokens = |file: &File| file.open().machine.status(None).derived_tokens;
    let mut file = File::default();
    file.turn("One.");
    let mut logged = file.clone();
    file.rows[1]["message"]["usage"] =
        json!({ "input_tokens": 1000, "cache_read_input_tokens": 8000 });
    file.compact("Summary.", &[]);
    assert!((8500..9500).contains(&tokens(&file)), "{}", tokens(&file));

    let deferred = json!({ "description": prose("later", 9000), "defer_loading": true });
    let tools = json!([{ "description": prose("tool", 2000) }, deferred]);
    let shape = json!({ "system": [{ "text": prose("prompt", 1000) }], "tools": tools });
    logged.with("requestRef", "r");
    logged.rows.extend([
        json!({ "type": "api-request-shape", "shapeHash": "h", "shape": shape }),
        json!({ "type": "api-request", "id": "r", "shapeHash": "h" }),
    ]);
    assert!(
        (2900..3400).contains(&tokens(&logged)),
        "{}",
        tokens(&logged)
    );
}

#[test]
fn a_format_that_may_have_changed_is_refused() {
    let mut file = File::default();
    file.turn("One.");
    for (key, value) in [
        ("version", json!("3.0.1")),
        ("ctxfold", json!({ "version": 2 })),
        ("message", json!({ "role": "assistant", "parts": [] })),
    ] {
        let mut file = file.clone();
        file.with(key, value);
        let error = file.try_open().err().unwrap().to_string();
        assert!(error.contains("update ctxfold"), "{error}");
    }
}

#[test]
fn a_running_host_is_known_by_its_file() {
    let Sign::Presence { folder, read } = ClaudeCode.sign("s") else {
        panic!()
    };
    let running = read(br#"{"pid":41,"sessionId":"s","procStart":"977"}"#).unwrap();
    assert_eq!(
        (folder, running.pid, running.started),
        ("sessions", 41, Some(977))
    );
}

#[test]
fn a_session_without_a_title_goes_by_its_first_request() {
    let mut file = File::default();
    file.turn("Count the kettles.\nAll of them.");
    file.turn("And the lamps.");
    let title = file.open().machine.status(None).title;
    assert_eq!(title.as_deref(), Some("Count the kettles."));
}
