//! What the first release wrote is known for ctxfold's own, and rebuilt from its events.

use super::*;

fn opened(log: &[u8]) -> Rig {
    let text = String::from_utf8(zstd::decode_all(log).unwrap()).unwrap();
    let mut rows = text.lines().map(str::to_owned);
    let mut rig = Rig::new();
    (rig.header, rig.rows) = (rows.next().unwrap(), rows.collect());
    rig.restart();
    rig
}

#[test]
fn a_released_digest_gives_way_to_one_of_its_events() {
    let original = opened(include_bytes!(
        "../../../fixtures/stuck/session.v4.jsonl.zstd"
    ));
    let folded = opened(include_bytes!(
        "../../../fixtures/released/folded.v4.jsonl.zstd"
    ));
    assert!(folded.shows("## What the user said"));
    assert_eq!(ROOMY.of(&folded), ROOMY.of(&original));
}

#[test]
fn a_released_report_keeps_its_own_words_alone() {
    let report = include_str!("../../../fixtures/released/report.txt").replace("\r\n", "\n");
    let digest = ROOMY.of(&after_a_rewind(&report));
    assert!(
        digest.contains("> Find the lost cent\n> ## Findings\n"),
        "{digest}"
    );
    assert!(!digest.contains("export.sh"), "{digest}");
}
