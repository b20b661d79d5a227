//! The user's question says what a cut keeps.

use super::*;

const QUESTION: &str = "Was SO-14711 paid?";
const ANSWER: &str = "SO-14711,paid";

fn orders() -> String {
    let rows: String = (0..30_000).map(|n| format!("SO-{n},paid\n")).collect();
    format!("order,state\n{rows}")
}

fn keeps_the_answer(talk: impl FnOnce(&mut Rig) -> Seq) -> bool {
    let mut rig = Rig::new();
    talk(&mut rig);
    assert_eq!(rig.rescue(8000).cuts.len(), 1);
    rig.shows(ANSWER)
}

#[test]
fn the_request_says_what_matters_in_a_tool_s_result() {
    for (request, is_kept) in [(QUESTION, true), ("Open the orders.", false)] {
        let kept = keeps_the_answer(|rig| {
            rig.user(request);
            rig.call("read", json!({}), &orders())
        });
        assert_eq!(kept, is_kept);
    }
}

#[test]
fn a_question_within_a_paste_or_after_it_counts() {
    assert!(keeps_the_answer(
        |rig| rig.user(&format!("{}\n{QUESTION}", orders()))
    ));
    assert!(keeps_the_answer(|rig| {
        rig.user(&orders());
        rig.user(QUESTION)
    }));
}
