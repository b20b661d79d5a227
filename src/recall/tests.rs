use proptest::prelude::*;
use serde_json::json;

use crate::testing::{Rig, prose, seeded};
use crate::{Command, Input, Recall, Recalled, Seq};

fn recall(rig: &mut Rig, request: Recall) -> Recalled {
    match rig.ask(Input::Recall(request)) {
        Command::Recalled { recalled } => recalled,
        command => panic!("{command:?}"),
    }
}

/// A folded session whose first results are `texts`.
fn folded(texts: &[&str]) -> (Rig, Vec<Seq>) {
    let mut rig = Rig::new();
    rig.user("Look around.");
    let seqs = texts
        .iter()
        .map(|text| rig.call("bash", json!({ "command": "look" }), text))
        .collect();
    assert!(rig.work(20, 2000).rescue(32_000).ok);
    (rig, seqs)
}

#[test]
fn words_that_stand_together_rank_first() {
    let apart = format!("a granite step\n{}an otter", prose("rivers", 300));
    let (mut rig, seqs) = folded(&[
        "first\nsecond\nthe Granite Otter sleeps\nlast",
        &apart,
        "granite only",
    ]);
    let hits = recall(&mut rig, Recall::search("granite otter")).hits;
    assert_eq!(hits.iter().map(|hit| hit.seq).collect::<Vec<_>>(), seqs);
    assert_eq!(
        (hits[0].line, hits[0].snippet.as_str()),
        (3, "the Granite Otter sleeps")
    );
}

#[test]
fn chinese_needs_no_spaces_and_other_scripts_no_case() {
    let (mut rig, seqs) = folded(&["连接池的重试上限设为五次", "Ошибка сборки"]);
    assert_eq!(
        recall(&mut rig, Recall::search("重试次数上限")).hits[0].seq,
        seqs[0]
    );
    assert_eq!(
        recall(&mut rig, Recall::search("ошибка")).hits[0].seq,
        seqs[1]
    );
}

#[test]
fn what_is_still_visible_is_not_searched() {
    let (mut rig, _) = folded(&[]);
    rig.user("a visible zeppelin");
    let recalled = recall(&mut rig, Recall::search("zeppelin"));
    assert!(recalled.ok && recalled.hits.is_empty(), "{recalled}");
}

#[test]
fn a_line_range_is_read_and_a_bad_request_is_explained() {
    let (mut rig, seqs) = folded(&["one\r\ntwo\r\nthree\r\nfour"]);
    let lines = |start, end| Recall {
        start_line: Some(start),
        end_line: Some(end),
        ..Recall::read(seqs[0])
    };
    assert_eq!(
        recall(&mut rig, lines(2, 3)).page.unwrap().text,
        "two\r\nthree\r\n"
    );
    for (request, cause) in [
        (lines(9, 12), "lines 1 to 4"),
        (Recall::read(Seq(0)), "no message"),
        (Recall::search(" "), "Give a query"),
    ] {
        let recalled = recall(&mut rig, request);
        assert!(
            !recalled.ok && recalled.message.contains(cause),
            "{recalled}"
        );
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn pages_add_up_to_the_shadowed_text(text in "[a-c\n\r \u{1b}é汉😀]{0,300}", page_bytes in 0_usize..60) {
        let (mut rig, seqs) = folded(&[&text]);
        prop_assert!(rig.machine.nodes().all(|node| node.seq != seqs[0]));
        let (mut read, mut next) = (String::new(), Some(Recall { page_bytes: Some(page_bytes), ..Recall::read(seqs[0]) }));
        while let Some(request) = next {
            let page = recall(&mut rig, request).page.unwrap();
            prop_assert!(page.text.len() <= page_bytes.max(4));
            read += &page.text;
            next = page.next;
        }
        prop_assert_eq!(read, text);
    }
}
