//! The inbox, calls that cannot be told apart, and fields that the host fails on.

use serde_json::{Value, json};

use super::script::log;
use super::{bytes, codes, event, mended};
use crate::dialect::dsh::repair::{Checker, Effect};

/// One word of a script, with these fields in its data.
fn with(word: &str, data: Value) -> String {
    format!("{word}{}", json!({ "data": data }))
}

fn queue(target: &str, start: u64, id: &str) -> String {
    let content = json!([{ "type": "text", "text": "Go." }]);
    let message =
        json!({ "id": id, "role": "user", "content": content, "source": { "kind": "user" } });
    with(
        "agent/inbox/spliced",
        json!({ "target": target, "start": start, "inserted": [message] }),
    )
}

fn claim(target: &str) -> String {
    with(
        "agent/inbox/spliced",
        json!({ "target": target, "start": 0, "removedCount": 1, "inserted": [] }),
    )
}

fn of_type(rows: &[String], kind: &str) -> Vec<Value> {
    let events = (0..rows.len() - 1).map(|seq| event(rows, seq));
    events
        .filter(|event| event["type"] == kind)
        .map(|event| event["data"].clone())
        .collect()
}

/// The ids that wait at the end of a log. Like the host, it fails on a splice that does not fit.
fn waiting(rows: &[String]) -> Vec<Value> {
    let mut lists = [Vec::new(), Vec::new()];
    for splice in of_type(rows, "agent/inbox/spliced") {
        let [start, removed] =
            ["start", "removedCount"].map(|key| splice[key].as_u64().unwrap_or(0) as usize);
        let ids = splice["inserted"]
            .as_array()
            .unwrap()
            .iter()
            .map(|message| message["id"].clone());
        lists[usize::from(splice["target"] == "next-step")].splice(start..start + removed, ids);
    }
    lists.concat()
}

#[test]
fn the_inbox_is_replayed() {
    let [a, b, c] = [(0, "a"), (1, "b"), (2, "c")].map(|(start, id)| queue("next-turn", start, id));
    let (take, steer) = (claim("next-turn"), queue("next-step", 0, "a"));
    let [says_a, says_b] = ["a", "b"].map(|id| with("user", json!({ "id": id })));
    for (script, code, left) in [
        (format!("{a} {b} {take} {says_a}"), "", &["b"][..]),
        (take.clone(), "bad-splice", &[]),
        (b.clone(), "bad-splice", &["b"]),
        (format!("{a} {steer}"), "still-queued", &["a"]),
        (format!("{a} {b} {a}"), "still-queued", &["a", "b"]),
        (format!("{a} {says_a}"), "still-queued", &[]),
        (format!("{a} {says_a} {take}"), "", &[]),
        (
            format!("{a} {b} {c} {says_a} {says_b}"),
            "still-queued still-queued",
            &["c"],
        ),
    ] {
        for version in 0..=4 {
            let rows = log(version, &format!("TWO {script}"));
            assert_eq!(codes(&rows), code, "{version} {script}");
            assert_eq!(waiting(&mended(&rows)), left, "{version} {script}");
        }
    }
}

/// A step with two calls, whose results come in the other order.
fn parallel(version: u8, ids: [&str; 2]) -> Vec<String> {
    let block =
        |id, path| json!({ "type": "tool-call", "id": id, "name": "read", "arguments": path });
    let ask = with(
        "ask",
        json!({ "message": { "content": [block("one", "1"), block("two", "2")] } }),
    );
    let call = |id, path| with("call", json!({ "callId": id, "arguments": path }));
    let (first, second) = (call("one", "1"), call("two", "2"));
    let script = format!(
        r#"TWO turn step {ask} {first} {second} result{{"sourceEventSeqs":[23]}} result{{"sourceEventSeqs":[22]}} /step"#
    );
    let mut rows = log(version, &script);
    rows[25] = rows[25].replace("c21", "two");
    rows[26] = rows[26].replace("c21", "one");
    let renamed = |row: &String| row.replace(r#""one""#, ids[0]).replace(r#""two""#, ids[1]);
    rows.iter().map(renamed).collect()
}

#[test]
fn calls_without_ids_of_their_own_keep_their_results() {
    for version in 0..=4 {
        assert_eq!(codes(&parallel(version, [r#""x""#, r#""y""#])), "");
        for ids in [
            [r#""""#; 2],
            [r#""x""#; 2],
            ["null", "7"],
            [r#""x""#, r#""""#],
        ] {
            let rows = parallel(version, ids);
            let code = if ids == [r#""x""#; 2] {
                "repeated-call-id"
            } else {
                "no-call-id"
            };
            assert!(
                codes(&rows).split(' ').any(|found| found == code),
                "{}",
                codes(&rows)
            );
            let after = mended(&rows);
            let answers = |seq| event(&after, seq)["data"]["message"]["source"]["callId"].clone();
            let logged = |seq| event(&after, seq)["data"]["callId"].clone();
            assert_eq!(after.len(), rows.len());
            assert_eq!(
                [answers(24), answers(25)],
                [logged(23), logged(22)],
                "{version} {ids:?}"
            );
        }
    }
}

#[test]
fn two_replies_of_one_step_may_not_share_a_call_id() {
    let call = json!({ "type": "tool-call", "id": "c21", "name": "read", "arguments": "{}" });
    let again = with("say", json!({ "message": { "content": [call] } }));
    let rows = log(4, &format!("TWO turn step ask {again}"));
    assert!(codes(&rows).contains("repeated-call-id"));
    assert_ne!(
        event(&mended(&rows), 22)["data"]["message"]["content"][0]["id"],
        "c21"
    );
}

#[test]
fn what_one_event_of_a_call_lacks_comes_from_another() {
    for version in 0..=4 {
        let sound = log(version, "TWO turn @3-3 prune shorten");
        for (row, whole, damaged) in [
            (6, r#""id":"c5""#, r#""id":null"#),
            (6, r#""name":"read""#, r#""name":"""#),
            (6, r#""arguments":"{}""#, r#""arguments":7"#),
            (7, r#""callId":"c5""#, r#""callId":"""#),
            (7, r#""name":"read""#, r#""name":[]"#),
            (8, r#""c5""#, r#""""#),
            (22, r#""c5""#, r#""""#),
        ] {
            let mut rows = sound.clone();
            rows[row] = rows[row].replace(whole, damaged);
            assert_ne!(rows, sound);
            assert_eq!(mended(&rows), sound, "{version} {damaged}");
        }
        let nameless: Vec<_> = sound
            .iter()
            .map(|row| row.replace(r#""read""#, r#""""#))
            .collect();
        assert_eq!(event(&mended(&nameless), 6)["data"]["name"], "unknown_tool");
    }
}

#[test]
fn an_empty_message_gives_way_only_while_it_is_sent() {
    for content in [json!([]), json!([{ "type": "text", "text": "\n" }])] {
        let empty = with("user", json!({ "content": content }));
        let rows = log(4, &format!("TWO {empty}"));
        assert_eq!(codes(&rows), "empty-message");
        let after = mended(&rows);
        assert_eq!(
            (
                &after[..rows.len()],
                &event(&after, 20 + 1)["surfaceOp"]["startSeq"]
            ),
            (&*rows, &json!(19))
        );
        assert_eq!(codes(&log(4, &format!("TWO {empty} @6-7 replace"))), "");
    }
}

#[test]
fn a_message_id_that_is_used_again_is_changed_also_in_its_replacement() {
    let again = with("result", json!({ "message": { "id": "m7" } }));
    let rows = log(
        4,
        &format!("TWO turn step ask call {again} @8-8 prune shorten"),
    );
    assert_eq!(codes(&rows), "repeated-message-id");
    let results = of_type(&mended(&rows), "tool/result");
    let ids: Vec<_> = results.iter().map(|data| &data["message"]["id"]).collect();
    assert_eq!(ids, ["m7", "m7-23", "m7-23"]);
}

#[test]
fn an_old_descriptor_is_brought_up_to_date_and_a_damaged_one_is_not_trimmed() {
    let descriptors = |data| {
        let rows = log(0, &format!("{} TWO", with("subagent/descriptor", data)));
        (codes(&rows), of_type(&mended(&rows), "subagent/descriptor"))
    };
    let due = json!({ "version": 3, "mode": "continuable", "provider": "p", "label": "subagent" });
    let second =
        json!({ "version": 2, "mode": "continuable", "provider": "p", "label": "subagent" });
    for old in [json!({ "version": 1, "provider": "p" }), second] {
        assert_eq!(
            descriptors(old),
            ("old-descriptor".into(), vec![due.clone()])
        );
    }
    let mut damaged = due;
    damaged["toolFilter"] = json!({ "deny": "bash" });
    assert_eq!(descriptors(damaged), ("bad-payload".into(), vec![]));
}

#[test]
fn a_bad_field_is_dropped_or_supplied_or_else_its_event_is_retired() {
    let route = json!({ "provider": "p", "model": "m" });
    for (kind, damaged, due) in [
        (
            "sandbox/mode",
            json!({ "mode": 7 }),
            Some(json!({ "mode": "read-only" })),
        ),
        (
            "request/context",
            json!({ "provider": "p", "model": "m", "contextWindow": "9" }),
            Some(route),
        ),
        (
            "todo/write",
            json!({ "todos": [null] }),
            Some(json!({ "todos": [] })),
        ),
        ("plan/mode", json!({ "active": "yes" }), None),
        (
            "session/title",
            json!({ "title": "", "messageSeqs": [], "source": { "kind": "user" } }),
            None,
        ),
    ] {
        for (version, code) in [
            (0, "bad-payload"),
            (2, "bad-payload"),
            (3, "bad-field"),
            (4, "bad-field"),
        ] {
            let rows = log(
                version,
                &format!("TWO turn {}", with(kind, damaged.clone())),
            );
            assert_eq!(codes(&rows), code, "{version} {kind}");
            let after = mended(&rows);
            let last = event(&after, after.len() - 2);
            assert_eq!(
                (last["type"] == kind).then(|| last["data"].clone()),
                due,
                "{version} {kind}"
            );
        }
    }
}

#[test]
fn a_chunk_refuses_the_log_only_where_migration_reads_it() {
    for (chunk, code) in [
        (json!({ "type": "finish" }), "bad-field"),
        (json!({ "type": "usage" }), "bad-field"),
        (json!({ "type": "text-delta", "index": 0 }), "bad-payload"),
    ] {
        let data = json!({ "turn": 3, "step": 1, "chunk": chunk });
        let script = format!("TWO turn step {}", with("assistant/chunk", data));
        for version in 0..=1 {
            let rows = log(version, &script);
            assert_eq!(codes(&rows), code, "{version} {chunk}");
            mended(&rows);
        }
    }
}

#[test]
fn an_open_format_may_gain_keys() {
    let context = with(
        "request/context",
        json!({ "provider": "p", "model": "m", "new": 1 }),
    );
    let script = format!("TWO turn {context}");
    assert_eq!(
        [2, 3].map(|version| codes(&log(version, &script))),
        ["bad-payload", ""]
    );
}

#[test]
fn a_fold_that_has_lost_an_end_takes_what_it_cites() {
    let mut rows = log(4, "TWO @1-4 prune replace");
    rows.remove(5);
    let after = mended(&rows);
    assert_eq!(
        event(&after, 19)["surfaceOp"],
        json!({ "op": "replace", "startSeq": 4, "endSeq": 9 })
    );
}

#[test]
fn a_checker_gives_the_gravest_fault() {
    let rows = log(
        4,
        r#"TWO plan/mode @1-4 prune{"data":{"shadowedTokenCount":1}} replace /turn"#,
    );
    for (end, effect) in [
        (21, Effect::BreaksSession),
        (23, Effect::BreaksMeter),
        (24, Effect::RefusesLog),
    ] {
        let mut checker = Checker::new(rows[0].as_bytes()).unwrap();
        bytes(&rows[1..end])
            .into_iter()
            .for_each(|row| checker.take(row));
        assert_eq!(checker.finish().unwrap().effect, effect);
    }
}
