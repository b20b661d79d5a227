use serde_json::{Value, json};

use super::{UndoError, UndoneKind, undo};
use crate::dialect::dsh::repair::check;
use crate::dialect::dsh::repair::tests::script::log;
use crate::testing::{Rig, prose};

fn undone(rows: &[String]) -> Result<(UndoneKind, Vec<String>), UndoError> {
    let undone = undo(&rows.iter().map(String::as_bytes).collect::<Vec<_>>())?;
    let rows: Vec<&[u8]> = undone.rows.iter().map(|row| &**row).collect();
    assert_eq!(check(&rows).unwrap(), []);
    let text = |row: &&[u8]| String::from_utf8(row.to_vec()).unwrap();
    Ok((undone.kind, rows.iter().map(text).collect()))
}

fn rows(rig: &Rig) -> Vec<String> {
    [vec![rig.header.clone()], rig.rows.clone()].concat()
}

fn types(rows: &[String]) -> Vec<Value> {
    let kind = |row: &String| serde_json::from_str::<Value>(row).unwrap()["type"].clone();
    rows.iter().map(kind).collect()
}

fn own(kind: &str, id: &str, text: &str) -> String {
    let content = json!([{ "type": "text", "text": text }]);
    json!({ "data": { "id": format!("ctxfold-{kind}-{id}"), "content": content } }).to_string()
}

#[test]
fn each_undo_goes_one_rescue_further_back() {
    for version in 0..=4 {
        let mut rig = Rig::with(version, json!({}));
        let whole = rows(rig.work(20, 2000));
        assert!(rig.rescue(24_000).ok);
        let once = rows(rig.work(20, 2000));
        assert!(rig.rescue(24_000).ok);

        assert_eq!(undone(&rows(&rig)), Ok((UndoneKind::Fold, once.clone())));
        let (_, none) = undone(&once).unwrap();
        assert_eq!(none[..whole.len()], whole);
        assert!(!none.concat().contains("ctxfold"));
        let turns = |rows: &[String]| types(rows).iter().filter(|it| *it == "turn/end").count();
        assert_eq!(turns(&none), 40);
        assert_eq!(undone(&none), Err(UndoError::NothingToUndo));
    }
}

#[test]
fn a_fold_and_the_cuts_of_the_same_rescue_go_together() {
    for version in 0..=4 {
        let mut rig = Rig::with(version, json!({}));
        rig.work(20, 2000).user("Read the report.");
        rig.call("read", json!({ "file_path": "r" }), &prose("it", 60_000));
        let whole = rows(&rig);
        let outcome = rig.rescue(24_000);
        assert!(outcome.folded.is_some() && rig.shows("<ctxfold-excerpt"));
        assert_eq!(undone(&rows(&rig)), Ok((UndoneKind::Fold, whole)));
    }
}

#[test]
fn adjacent_changes_are_told_apart_by_their_ids() {
    let digest = |id| own("digest", id, "<ctxfold-digest>");
    let pointer = own("digest", "a-21", "[ctxfold:below]");
    let report = own("report", "b-1", "Found.");
    for (first, second, kind, is_one_plan) in [
        (digest("a-19"), pointer.clone(), UndoneKind::Fold, true),
        (report.clone(), pointer, UndoneKind::Rewind, true),
        (digest("a-19"), digest("a-21"), UndoneKind::Fold, false),
        (digest("a-19"), report, UndoneKind::Rewind, false),
        (digest("a-19-0"), digest("a-21-1"), UndoneKind::Fold, true),
        (
            digest("a-19"),
            own("excerpt", "a-21", "x"),
            UndoneKind::Fold,
            true,
        ),
        (
            digest("a-19"),
            own("excerpt", "c-21", "x"),
            UndoneKind::Cut,
            false,
        ),
        (
            digest("a-19-0"),
            own("excerpt", "a-21-0", "x"),
            UndoneKind::Cut,
            false,
        ),
    ] {
        let one = format!("TWO @1-4 prune replace{first}");
        let both = log(4, &format!("{one} @2-3 prune replace{second}"));
        let left = log(4, if is_one_plan { "TWO" } else { &one });
        assert_eq!(undone(&both), Ok((kind, left)), "{first} {second}");
    }
}

#[test]
fn a_message_cut_on_its_way_in_comes_back_from_the_inbox() {
    let content = |text| json!([{ "type": "text", "text": text }]);
    let whole = json!({ "id": "q", "role": "user", "content": content("all-of-it"), "source": { "kind": "user" } });
    let splice = |data: Value| format!("agent/inbox/spliced{}", json!({ "data": data }));
    let queue = splice(json!({ "target": "next-turn", "start": 0, "inserted": [whole] }));
    let claim =
        splice(json!({ "target": "next-turn", "start": 0, "removedCount": 1, "inserted": [] }));
    let cut = json!({ "data": { "id": "q", "content": content("<ctxfold-excerpt>") } });
    let fold = format!("@1-4 prune replace{}", own("digest", "a-22", "d"));
    for version in 0..=4 {
        for (before, kind) in [("", UndoneKind::Cut), (&*fold, UndoneKind::Fold)] {
            let script = format!("TWO {queue} turn {claim} {before} step user{cut} say");
            let (undone_kind, rows) = undone(&log(version, &script)).unwrap();
            let message: Value = serde_json::from_str(&rows[24]).unwrap();
            assert_eq!((undone_kind, &message["data"]), (kind, &whole));
            assert_eq!(undone(&rows), Err(UndoError::NothingToUndo));
        }
    }
}

#[test]
fn another_writers_fold_blocks_only_where_it_rests_on_ours() {
    let ours = format!("TWO @1-4 prune replace{}", own("digest", "a-19", "d"));
    let priced = |script: String| {
        let rows = log(4, &script);
        let rows: Vec<_> = rows.iter().map(String::as_bytes).collect();
        let mended = crate::repair::mend(&rows).unwrap().rows;
        let text = |row: &[u8]| String::from_utf8(row.to_vec()).unwrap();
        mended.iter().map(|row| text(row)).collect::<Vec<_>>()
    };
    let over = priced(format!("{ours} @1-2 open summary checkpoint close"));
    assert!(matches!(undone(&over), Err(UndoError::BuiltOn { by, .. }) if by.0 == 23));

    let beside = priced(format!("{ours} @2-3 open summary checkpoint close"));
    let alone = log(4, "TWO @5-6 open summary checkpoint close");
    assert_eq!(types(&undone(&beside).unwrap().1), types(&alone));

    let abandoned = priced(format!(
        r#"{ours} @1-2 open summary close{{"data":{{"error":"x"}}}}"#
    ));
    assert!(
        !undone(&abandoned)
            .unwrap()
            .1
            .concat()
            .contains("ctxfold-digest")
    );
}

#[test]
fn only_our_own_offload_is_taken_back() {
    let image = r#"user{"data":{"content":[{"type":"image","attachment":{"attachmentId":"a","mediaType":"image/png","bytes":9,"width":9,"height":9}}]}}"#;
    let offload = r#"image/offload{"data":{"targets":[{"seq":21,"imageIndexes":[0]}]}}"#;
    for (code, is_ours) in [("INVALID_REQUEST", true), ("IMAGE_OFFLOAD_REQUIRED", false)] {
        let reason = json!({ "kind": "error", "failure": { "message": "m", "code": code } });
        let stream = json!([{ "type": "chunk", "time": 1, "chunk": { "type": "finish", "reason": reason } }]);
        let attempt = json!({ "data": { "turn": 3, "step": 1, "stream": stream } });
        let before = format!("TWO turn step {image} assistant/attempt{attempt}");
        let expected = is_ours.then(|| (UndoneKind::Cut, log(4, &before)));
        assert_eq!(
            undone(&log(4, &format!("{before} {offload}"))).ok(),
            expected
        );
    }
}

#[test]
fn a_forks_seed_and_a_commands_citation_follow() {
    let run = r#"command/run{"data":{"commandId":"c","name":"rescue","source":{"kind":"user"}}}"#;
    let done = r#"command/done{"data":{"commandId":"c","kind":"success","sourceEventSeq":20}}"#;
    let ours = format!("@1-4 prune replace{}", own("digest", "a-20", "d"));
    let script =
        format!(r#"header{{"parentSession":"p","seedLength":23}} TWO {run} {ours} {done} resume"#);
    let (_, rows) = undone(&log(1, &script)).unwrap();
    assert!(rows[0].contains(r#""seedLength":21"#));
    assert!(rows[21].contains("command/done") && !rows[21].contains("sourceEventSeq"));
}

#[test]
fn later_replies_forget_the_size_of_the_folded_request() {
    let say =
        r#"turn step user say{"data":{"usage":{"inputTokens":5,"outputTokens":1}}} /step /turn"#;
    let ours = format!("@1-4 prune replace{}", own("digest", "a-25", "d"));
    let (_, rows) = undone(&log(4, &format!("TWO {say} {ours} {say}"))).unwrap();
    assert_eq!(rows.concat().matches("inputTokens").count(), 1);
    assert!(rows[23].contains("inputTokens"));
}

#[test]
fn damage_is_refused_and_a_repair_is_not_taken_back() {
    assert!(matches!(
        undone(&log(4, "TWO /turn")),
        Err(UndoError::Damaged(_))
    ));
    let parted = log(4, "TWO @1-2 prune replace");
    let rows: Vec<_> = parted.iter().map(String::as_bytes).collect();
    let mended = crate::repair::mend(&rows).unwrap().rows;
    let rows: Vec<&[u8]> = mended.iter().map(|row| &**row).collect();
    assert_eq!(undo(&rows).err(), Some(UndoError::NothingToUndo));
}
