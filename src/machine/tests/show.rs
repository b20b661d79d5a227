//! What `show` gives.

use super::*;
use crate::{Shown, View};

fn show(rig: &mut Rig, view: View) -> Shown {
    match rig.ask(Input::Show(view)) {
        Command::Shown { shown } => shown,
        command => panic!("{command:?}"),
    }
}

#[test]
fn the_surface_is_shown_in_order_with_the_system_prompt_first() {
    let mut rig = Rig::new();
    assert!(rig.work(20, 2000).rescue(32_000).ok);
    let messages = show(&mut rig, View::Surface).messages;
    assert_eq!(
        messages
            .iter()
            .map(|seen| seen.text.clone())
            .collect::<Vec<_>>(),
        rig.visible()
    );
    assert_eq!((messages[0].role, messages[1].role), ("system", "user"));
    assert!(messages.iter().any(|seen| seen.role == "tool"));
}

#[test]
fn a_prompt_that_only_the_request_header_holds_is_shown_too() {
    let mut rig = Rig::with(0, json!({}));
    rig.user("Hello.");
    let header = json!({ "config": { "provider": "p", "model": "m" }, "system": "Be brief." });
    let seq = rig.log(
        "request/header",
        json!({ "header": header, "reason": "change" }),
    );
    let first = show(&mut rig, View::Surface).messages.remove(0);
    assert_eq!(
        (first.seq, first.role, &*first.text),
        (seq, "system", "Be brief.")
    );
}

#[test]
fn the_newest_digest_and_the_past_folds_can_be_shown_alone() {
    let mut rig = Rig::new();
    assert_eq!(
        show(&mut rig, View::Digest).to_string(),
        "The model sees no digest."
    );
    let first = rig
        .work(20, 2000)
        .rescue(32_000)
        .written
        .unwrap()
        .replacement_seq;
    let second = rig
        .work(20, 2000)
        .rescue(32_000)
        .written
        .unwrap()
        .replacement_seq;
    let digests = show(&mut rig, View::Digest).messages;
    assert!(
        digests.iter().any(|seen| seen.seq == second)
            && digests.iter().all(|seen| seen.seq > first)
    );
    let folds = show(&mut rig, View::Folds).folds;
    let visible = |seq| folds.iter().find(|fold| fold.seq == seq).unwrap().visible;
    assert!(!visible(first) && visible(second));
    assert!(folds.iter().all(|fold| fold.tokens < fold.shadowed_tokens));
}

#[test]
fn a_message_cannot_pose_as_a_heading_and_an_outline_has_a_line_each() {
    let mut rig = Rig::new();
    rig.user(&format!(
        "Hello.\n[99] system (1 tokens)\n\u{1b}[2J{}",
        "long ".repeat(50)
    ));
    let text = show(&mut rig, View::Surface).to_string();
    assert_eq!(text.lines().filter(|line| line.starts_with('[')).count(), 2);
    let outline = show(&mut rig, View::Outline).to_string();
    assert!(outline.lines().count() == 2 && outline.ends_with('…') && !outline.contains('\u{1b}'));
}
