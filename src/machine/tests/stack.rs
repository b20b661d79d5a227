//! Checkpoints nest, and a rewind leaves the dialogue alone.

use super::rewind::{code, explored, rewound};
use super::*;
use crate::RewindError;

fn open(rig: &Rig) -> Vec<u64> {
    rig.machine
        .open_marks()
        .iter()
        .map(|mark| mark.id)
        .collect()
}

#[test]
fn a_second_rewind_folds_the_outer_exploration_also_after_a_restart() {
    let (mut rig, [alpha, _]) = explored(json!({}), false);
    rig.checkpoint(0);
    let inner = rig.explore("charlie");
    assert_eq!(open(&rig), [1, 2]);
    assert_eq!(rewound(rig.call_rewind()).mark_id, 2);
    assert!(rig.is_visible(alpha) && !rig.is_visible(inner));
    rig.explore("delta");
    rig.restart();
    assert_eq!(rewound(rig.call_rewind()).mark_id, 1);
    assert!(!rig.is_visible(alpha) && rig.shows("charlie.txt") && open(&rig).is_empty());
    assert_eq!(
        rig.kinds()
            .iter()
            .filter(|kind| **kind == Kind::Report)
            .count(),
        1
    );
    assert_eq!(code(rig.call_rewind()), RewindError::EmptyRegion);
    rig.assert_sound();
}

#[test]
fn a_dropped_mark_folds_nothing_and_uncovers_the_outer_one() {
    let (mut rig, _) = explored(json!({}), false);
    rig.checkpoint(0);
    let rows = rig.rows.len();
    for expected in [Some(2), Some(1), None] {
        let Command::MarkDropped { mark, message } = rig.run(Input::DropMark) else {
            panic!()
        };
        assert_eq!(mark.map(|mark| mark.id), expected);
        assert_eq!(
            message.contains("Checkpoint 1 is still open"),
            expected == Some(2)
        );
        rig.restart();
    }
    assert_eq!(rig.rows.len(), rows);
}

#[test]
fn an_inner_exploration_too_small_to_fold_does_not_hide_the_outer_one() {
    let (mut rig, [alpha, _]) = explored(json!({}), false);
    rig.checkpoint(0);
    rig.call("read", json!({ "file_path": "tiny.txt" }), "7");
    assert_eq!(code(rig.call_rewind()), RewindError::Shrink);
    assert_eq!(rewound(rig.call_rewind()).mark_id, 1);
    assert!(!rig.is_visible(alpha) && open(&rig).is_empty());
}

#[test]
fn an_outer_mark_outlasts_any_number_of_inner_ones() {
    let (mut rig, _) = explored(json!({}), false);
    for _ in 0..40 {
        rig.checkpoint(0);
        rig.run(Input::DropMark);
    }
    rig.restart();
    assert_eq!(open(&rig), [1]);
}

#[test]
fn an_answer_that_the_user_has_read_stays_in_its_place() {
    let (mut rig, [alpha, _]) = explored(json!({}), false);
    let answer = rig.reply("Two ways: 1) cache it, 2) drop it.", &[]);
    let Command::Inject { message } = rig.ask(Input::TurnStopping) else {
        panic!()
    };
    rig.say(message);
    rewound(rig.call_rewind());
    assert!(rig.is_visible(answer) && !rig.is_visible(alpha));
    let place = |text: &str| rig.visible().iter().position(|node| node.contains(text));
    assert!(place("alpha.txt") < place("Two ways"));
    rig.assert_sound();
}

#[test]
fn the_users_rewind_between_turns_folds_to_the_end() {
    let (mut rig, [_, bravo]) = explored(json!({}), false);
    rig.end_turn();
    assert_eq!(rewound(rig.run(Input::Rewind)).end, bravo);
    rig.assert_sound();
}

#[test]
fn only_the_newest_mark_of_a_released_store_is_open() {
    let mut rig = Rig::new();
    rig.machine
        .load_marks(include_str!("../../../fixtures/released/marks.json"))
        .unwrap();
    assert_eq!(open(&rig), [3]);
    rig.user("Find the limit.");
    rig.explore("alpha");
    assert_eq!(rewound(rig.call_rewind()).mark_id, 3);
    assert!(open(&rig).is_empty());
}
