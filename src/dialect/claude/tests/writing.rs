use super::*;
use crate::Steer;

pub(super) const PIXEL: &str =
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==";

fn grown() -> File {
    let mut file = File::default();
    file.user("Mend the ledger.");
    file.attach(json!({ "type": "environment" }), "The folder is /p.");
    file.reads(12);
    file.answer("Read.");
    file
}

#[test]
fn a_fold_is_a_boundary_and_one_chain_of_the_new_context() {
    let mut file = grown();
    file.rows
        .push(json!({ "type": "novel", "uuid": "n", "message": [1] }));
    file.block(
        "m",
        json!({ "type": "thinking", "thinking": "Hm.", "signature": "sealed" }),
    );
    file.block("m", json!({ "type": "text", "text": "Last words." }));
    file.rows.last_mut().unwrap()["message"]["usage"] = json!({ "input_tokens": 25_000 });
    let rider = file.add(json!({ "type": "attachment", "attachment": { "type": "record" } }));
    let added = file.rescue();

    assert_eq!(added[0]["logicalParentUuid"], rider);
    assert_eq!(added[0]["parentUuid"], Value::Null);
    for pair in added.windows(2) {
        assert_eq!(pair[1]["parentUuid"], pair[0]["uuid"]);
        assert_eq!(pair[1]["sessionId"], "s");
        assert_eq!(pair[1]["timestamp"], "2026-03-01T10:00:00.001Z");
    }
    assert_eq!(
        [&added[1]["copyOf"], &added[2]["copyOf"]],
        ["row-0", "row-1"]
    );
    assert_eq!(added[3]["isCompactSummary"], true);
    let [.., reply, last] = added.as_slice() else {
        panic!()
    };
    assert_eq!(last["copyOf"], rider);
    assert_eq!(reply["message"]["usage"]["input_tokens"], 0);
    assert_ne!(reply["message"]["id"], "m");
    assert!(!json!(added).to_string().contains("sealed"));
    assert!(file.digest().contains("`ctxfold recall s`"));
}

#[test]
fn a_huge_paste_keeps_its_image_and_a_huge_result_its_place() {
    let source = json!({ "type": "base64", "media_type": "image/png", "data": PIXEL });
    let image = json!({ "type": "image", "source": source });
    let mut file = File::default();
    file.user(json!([{ "type": "text", "text": prose("paste", 30_000) }, image]));
    let added = file.rescue();
    assert_eq!(added[1]["message"]["content"][1], image);

    // One row may hold the results of several calls.
    file.block("m", call("a", "Bash", json!({ "command": "ls" })));
    file.block("m", call("b", "Bash", json!({ "command": "make" })));
    file.user(json!([
        result("a", "Short."),
        result("b", prose("log", 30_000))
    ]));
    let added = file.rescue();
    let [.., whole, cut] = added.as_slice() else {
        panic!()
    };
    assert_eq!(whole["message"]["content"], json!([result("a", "Short.")]));
    let cut = &cut["message"]["content"][0];
    assert_eq!(cut["tool_use_id"], "b");
    assert!(
        cut["content"]
            .as_str()
            .unwrap()
            .starts_with("<ctxfold-excerpt")
    );
}

#[test]
fn a_second_fold_draws_on_the_originals_and_each_undo_keeps_the_turns_since() {
    let mut file = File::default();
    file.turn("Mend the ledger.");
    file.turn("Never touch the zebra table.");
    file.reads(12);
    let (rows, mut whole) = (file.rows.clone(), file.texts());
    let mut at_once = file.clone();
    at_once.rescue();
    at_once.undo(None).unwrap();
    assert_eq!(at_once.rows, rows);

    file.rescue();
    let folded = file.texts().len();
    file.turn("Go on.");
    file.reads(12);
    let between = file.texts();
    file.rescue();
    assert!(file.digest().contains("Never touch the zebra table."));
    file.turn("Thanks.");
    let since = ["Thanks.".to_owned(), "Re: Thanks.".to_owned()];

    let message = file.undo(None).unwrap();
    assert!(
        message.contains("keeps the 1 turn since. Undo again"),
        "{message}"
    );
    assert_eq!(file.texts(), [&between[..], &since].concat());
    file.undo(None).unwrap();
    whole.extend_from_slice(&between[folded..]);
    assert_eq!(file.texts(), [&whole[..], &since].concat());
    assert_eq!(file.undo(None), Err(UndoError::NothingToUndo));
}

#[test]
fn a_fold_that_the_host_has_summarised_is_undone_only_with_that_summary() {
    let mut file = grown();
    let mut whole = file.texts();
    file.rescue();
    let kept = file.turn("Go on.");
    file.compact("Summary.", &kept);
    file.user("Well?");
    let Err(UndoError::BuiltOn { seq, .. }) = file.undo(None) else {
        panic!()
    };
    file.undo(Some(seq)).unwrap();
    whole.extend(["Go on.", "Re: Go on.", "Well?"].map(String::from));
    assert_eq!(file.texts(), whole);
}

#[test]
fn a_fold_behind_the_hosts_summary_tells_what_that_left_out() {
    let mut file = File::default();
    file.turn("Never touch the zebra table.");
    file.compact("Nothing to report.", &[]);
    file.reads(12);
    file.rescue();
    assert!(file.digest().contains("Never touch the zebra table."));
}

#[test]
fn a_message_that_the_user_keeps_outlasts_folds_and_restarts() {
    let mut file = grown();
    let kept = file.seen().swap_remove(5);
    file.run(Input::Steer(Steer::Keep(kept.seq)));
    for _ in 0..2 {
        file.reads(8);
        file.rescue();
        assert!(file.texts().contains(&kept.text));
    }
}

#[test]
fn a_fork_without_the_originals_has_the_same_context() {
    let mut file = grown();
    let rows = file.rescue();
    let leaf = file.leaf.clone();
    assert_eq!(File { rows, leaf }.texts(), file.texts());
}

#[test]
fn a_forks_digest_says_whose_seqs_it_quotes() {
    let mut file = grown();
    let rows = file.rescue();
    let leaf = file.leaf.clone();
    let mut fork = File { rows, leaf };
    fork.reads(6);
    fork.rescue();
    let digest = fork.digest();
    assert!(digest.contains("those of another session (s)"), "{digest}");
}

#[test]
fn answers_to_a_fold_that_is_undone_do_not_disprove_the_window() {
    let mut file = grown();
    file.user("Well?");
    file.refusal("API Error: 400 prompt is too long: 24500 tokens > 16000 maximum");
    file.rescue();
    file.turn("Go on.");
    file.undo(None).unwrap();
    let status = file.open().machine.status(None);
    assert_eq!((status.fits, status.window.window_tokens), (false, WINDOW));
}

#[test]
fn what_the_host_would_send_again_is_not_folded() {
    let mut file = grown();
    let skills = prose("skills", 5000);
    file.attach(json!({ "type": "skill_listing" }), &skills);
    file.reads(6);
    file.rescue();
    assert!(file.texts().contains(&reminder(&skills)));
}

#[test]
fn the_user_can_go_back_to_a_copy() {
    let mut file = grown();
    file.turn("Drop the table.");
    let added = file.rescue();
    file.point_at(&added[added.len() - 3]["uuid"], true);
    assert_eq!(file.texts().last().unwrap(), "Read.");
}

#[test]
fn turns_that_the_user_rewinds_after_a_fold_reach_no_later_digest() {
    let mut file = File::default();
    file.user("Start.");
    file.reads(12);
    file.turn("Keep the kettle.");
    let [dropped, _] = file.turn("Sell the zebra.");
    file.rescue();
    let copy = file.rows.iter().find(|row| row["copyOf"] == dropped);
    let before = copy.unwrap()["parentUuid"].clone();
    file.below(&before, user("Paint the fence."));
    file.reads(12);
    file.rescue();
    let seen = file.texts().concat();
    for words in ["Start.", "Keep the kettle.", "Paint the fence."] {
        assert!(seen.contains(words), "{words}\n{seen}");
    }
    assert!(!seen.contains("zebra"), "{seen}");
}
