//! Each rule and each mend, on logs that break it and nothing else.

mod reported;
pub(super) mod script;

use std::borrow::Cow;

use proptest::prelude::*;
use script::log;
use serde_json::{Value, json};

use super::{Effect, Unmendable, check, mend};
use crate::dialect::dsh::dialect::Dsh;
use crate::dialect::dsh::entry::Entry;
use crate::dialect::dsh::header::Header;
use crate::model::Error;
use crate::session::Meter;

fn bytes(rows: &[String]) -> Vec<&[u8]> {
    rows.iter().map(String::as_bytes).collect()
}

fn codes(rows: &[String]) -> String {
    check(&bytes(rows))
        .unwrap()
        .iter()
        .map(|finding| finding.code)
        .collect::<Vec<_>>()
        .join(" ")
}

/// The mended log, which is sound and says all that the damaged one did.
fn mended(rows: &[String]) -> Vec<String> {
    let mended =
        mend(&bytes(rows)).unwrap_or_else(|error| panic!("{error:?}\n{}", rows.join("\n")));
    assert_eq!(mended.findings, check(&bytes(rows)).unwrap());
    let after: Vec<_> = mended
        .rows
        .into_iter()
        .map(|row| String::from_utf8(row.into()).unwrap())
        .collect();
    assert_eq!(codes(&after), "");
    let (before, all) = (rows.concat(), after.concat());
    for words in (0..rows.len()).map(|seq| format!("event {seq}\"")) {
        assert!(
            !before.contains(&words) || all.contains(&words),
            "{words} is lost"
        );
    }
    after
}

fn event(rows: &[String], seq: usize) -> Value {
    serde_json::from_str(&rows[seq + 1]).unwrap()
}

fn hot_fault(rows: &[String]) -> Option<&'static str> {
    let mut dsh = Dsh::new(Header::parse(rows[0].as_bytes()).unwrap());
    let mut session = dsh.session(Meter::default());
    for row in &rows[1..] {
        dsh.take(&Entry::parse(row.as_bytes()).unwrap(), &mut session)
            .unwrap();
    }
    dsh.rules.first_finding().map(|finding| finding.code)
}

#[test]
fn a_sound_log_is_left_alone_wherever_it_ends() {
    let script = "TWO @1-4 open summary checkpoint close turn step user ask call result @6-6 prune shorten /step \
                  @2-3 prune replace open /turn resume turn step user";
    for version in 0..=4 {
        let rows = log(version, script);
        for end in 1..=rows.len() {
            // Until the resume, the compaction crosses the turn's end.
            let crossed =
                rows[end - 1].contains("turn/end") && rows[end - 2].contains("compaction/start");
            assert_eq!(
                codes(&rows[..end]),
                if crossed { "open-bracket" } else { "" },
                "{version} {end}"
            );
            assert_eq!(hot_fault(&rows[..end]), crossed.then_some("open-bracket"));
        }
        assert!(
            mend(&bytes(&rows))
                .unwrap()
                .rows
                .iter()
                .all(|row| matches!(row, Cow::Borrowed(_)))
        );
    }
}

/// The one finding of each script, which a session sees as it reads.
const SEEN_AT_ONCE: &[(&str, &str)] = &[
    ("unknown-type", "TWO notes/added @1-4 prune replace"),
    ("no-message-id", r#"TWO user{"data":{"id":"-"}}"#),
    (
        "misnumbered",
        r#"TWO turn{"data":{"turn":2}} step user say /step /turn turn /turn"#,
    ),
    (
        "misnumbered",
        r#"TWO turn step{"data":{"step":4}} user say /step step /step"#,
    ),
    (
        "unopened",
        r#"TWO turn step{"type":"plan/mode","data":{"turn":"-","step":"-","active":true}} say /step"#,
    ),
    (
        "unopened",
        r#"TWO turn{"type":"plan/mode","data":{"turn":"-","active":true}} step say /step /turn"#,
    ),
    ("unclosed", "TWO turn step user say /step turn step say"),
    ("unclosed", "TWO turn step user ask call /turn"),
    ("stray-end", "TWO /turn"),
    ("stray-end", "TWO turn step /step /step"),
    ("stray-end", "TWO close"),
    ("wrong-turn", r#"TWO turn /turn{"data":{"turn":9}}"#),
    (
        "wrong-step",
        r#"TWO turn step say{"data":{"step":9}} /step"#,
    ),
    ("outside-turn", "TWO request"),
    (
        "result-outside-turn",
        "TWO @3-3 prune shorten turn step user say",
    ),
    (
        "result-outside-turn",
        "TWO open @3-3 prune shorten @1-4 summary checkpoint close",
    ),
    ("stray-call", "TWO turn step call /step"),
    (
        "stray-result",
        "TWO turn step result /step @7-7 prune replace",
    ),
    ("unlogged-call", "TWO turn step ask result /step"),
    (
        "unanswered-call",
        "TWO turn step ask call /step step say /step @5-8 prune replace",
    ),
    ("unanswered-call", "TWO turn step ask /step"),
    ("open-bracket", "TWO open turn step user say /step /turn"),
    (
        "open-bracket",
        "TWO open open @1-4 summary checkpoint close",
    ),
    (
        "bracket-turn",
        r#"TWO turn open{"data":{"turn":null}} @1-4 summary checkpoint close{"data":{"turn":null}}"#,
    ),
    (
        "bracket-turn",
        r#"TWO open @1-4 summary checkpoint close{"data":{"turn":2}}"#,
    ),
    (
        "bracket-id",
        r#"TWO open{"data":{"compactionId":"other"}} @1-4 summary checkpoint close"#,
    ),
    ("stray-summary", "TWO @1-4 summary checkpoint close"),
    (
        "second-summary",
        "TWO open @1-4 summary checkpoint @2-3 summary checkpoint close",
    ),
    ("stray-checkpoint", "TWO @1-4 prune checkpoint"),
    ("no-summary", "TWO open @1-4 prune checkpoint close"),
    ("no-summary", "TWO open close"),
    (
        "wrong-span",
        r#"TWO @1-4 prune{"data":{"shadowedSeqs":[4,10]}} replace"#,
    ),
    (
        "wrong-span",
        r#"TWO @1-4 prune{"data":{"shadowedRange":{"start":0}}}"#,
    ),
    (
        "incomplete-sources",
        r#"TWO @1-4 prune replace{"sourceEventSeqs":[[4,5]]}"#,
    ),
    ("before-head", "user TWO"),
    ("replaces-no-result", "TWO turn @1-3 prune shorten"),
];

#[test]
fn each_structural_fault_is_one_finding_and_is_mended() {
    for (code, script) in SEEN_AT_ONCE {
        for version in 0..=4 {
            let rows = log(version, script);
            assert_eq!(
                (codes(&rows).as_str(), hot_fault(&rows)),
                (*code, Some(*code)),
                "{version} {script}"
            );
            mended(&rows);
        }
    }
}

#[test]
fn each_fault_that_takes_a_second_look_is_one_finding_and_is_mended() {
    let (all, closed, open) = (0..=4, 0..=2, 3..=4);
    for (code, versions, script) in [
        (
            "call-differs",
            &all,
            r#"TWO turn step ask call{"data":{"arguments":"[]"}} result /step"#,
        ),
        (
            "result-differs",
            &all,
            r#"TWO turn @3-3 prune shorten{"data":{"turn":3}}"#,
        ),
        (
            "wrong-price",
            &all,
            r#"TWO @1-4 prune{"data":{"shadowedTokenCount":99999}} replace"#,
        ),
        ("wrong-price", &all, "TWO @1-4 prune @5-6 replace"),
        ("orphan-result", &all, "TWO @1-2 prune replace"),
        ("orphan-call", &all, "TWO @3-4 prune replace"),
        ("bad-header", &all, r#"header{"title":"x"} TWO"#),
        ("bad-envelope", &all, r#"TWO user{"by":"x"}"#),
        ("bad-envelope", &all, r#"TWO user{"surfaceOp":"-"}"#),
        (
            "bad-envelope",
            &all,
            r#"TWO user{"sourceEventSeqs":[4,4,99]}"#,
        ),
        (
            "bad-payload",
            &all,
            r#"TWO user{"data":{"content":"hello"}}"#,
        ),
        ("bad-payload", &all, r#"TWO user{"data":{"role":"system"}}"#),
        (
            "bad-payload",
            &closed,
            r#"TWO @1-4 prune{"data":{"why":"x"}} replace"#,
        ),
        (
            "bad-payload",
            &closed,
            r#"TWO user{"data":{"content":[{"type":"chart","rows":[1]}]}}"#,
        ),
        (
            "bad-payload",
            &closed,
            r#"TWO turn /turn{"data":{"reason":{"kind":null}}}"#,
        ),
        (
            "bad-payload",
            &closed,
            r#"TWO turn /turn{"data":{"reason":{"kind":"completed","why":"x"}}}"#,
        ),
        (
            "bad-source",
            &closed,
            r#"TWO user{"data":{"source":{"kind":"mine"}}}"#,
        ),
        (
            "bad-source",
            &(4..=4),
            r#"TWO user{"data":{"source":{"kind":"plugin","plugin":"x"}}}"#,
        ),
        (
            "bad-command",
            &all,
            r#"TWO command/done{"data":{"commandId":"c","kind":"success"}}"#,
        ),
        (
            "bad-title",
            &all,
            r#"TWO session/title{"data":{"title":"t","messageSeqs":[5],"source":{"kind":"fallback"}}}"#,
        ),
        (
            "bad-retry",
            &all,
            r#"TWO llm/retry-started{"data":{"retryId":"r","retry":1,"turn":2,"step":1}}"#,
        ),
        (
            "unopened",
            &closed,
            r#"TWO turn request{"data":{"header":{"system":"Rules."}}}"#,
        ),
        ("bad-dispatch", &open, "TWO turn tool/ptc-dispatch"),
        ("bad-catalog", &open, "TWO subagent/catalog"),
        (
            "bad-seed",
            &open,
            r#"TWO resume{"data":{"inherited":true}}"#,
        ),
        (
            "bad-offload",
            &open,
            r#"TWO image/offload{"data":{"targets":[{"seq":4,"imageIndexes":[0]}]}}"#,
        ),
        (
            "bad-delivery",
            &(0..=0),
            r#"TWO session-log-deepseek/delivery-accepted{"data":{"sessionId":"o","throughSeq":1}}"#,
        ),
        (
            "wrong-chunks",
            &(0..=1),
            r#"TWO turn step assistant/chunk{"data":{"turn":3,"step":1,"chunk":{"type":"text-delta","index":0,"text":"a"}}} say"#,
        ),
        ("wrong-span", &open, "TWO @0-4 prune replace"),
        ("shadows-head", &open, "TWO @0-4 replace"),
    ] {
        for version in versions.clone() {
            let rows = log(version, script);
            assert_eq!(codes(&rows), code, "{version} {script}");
            mended(&rows);
        }
    }
}

#[test]
fn what_cannot_be_mended_is_named_once() {
    let mut cut = log(4, "TWO @1-4 prune replace");
    cut[6].truncate(60);
    for (code, rows) in [
        ("unreadable-row", cut),
        (
            "no-such-span",
            log(
                4,
                r#"TWO @1-4 replace{"surfaceOp":{"startSeq":3},"sourceEventSeqs":[3]} @1-2 prune replace"#,
            ),
        ),
        ("shadows-head", log(4, "TWO @0-0 replace")),
        ("unknown-type", log(4, r#"TWO user{"type":"notes/said"}"#)),
        ("bad-seed", log(4, r#"header{"isSeeded":true} TWO"#)),
        (
            "bad-tool-change",
            log(
                4,
                r#"TWO turn step say{"type":"developer/message","data":{"headerSeq":3,"message":{"role":"developer"}}}"#,
            ),
        ),
    ] {
        let Err(Unmendable::Faults(findings)) = mend(&bytes(&rows)) else {
            panic!("{code} was mended")
        };
        let refused: Vec<_> = findings
            .iter()
            .filter(|finding| finding.effect == Effect::RefusesLog)
            .collect();
        assert!(
            matches!(refused[..], [only] if only.code == code && !only.mendable),
            "{code}: {findings:?}"
        );
    }
    assert!(matches!(check(&[]), Err(Error::NotASession(_))));
}

#[test]
fn rows_that_are_missing_or_repeated_are_renumbered() {
    let sound = log(4, "TWO lost @1-4 prune replace");
    let (mut twice, mut gap) = (sound.clone(), sound.clone());
    twice.insert(6, sound[5].clone());
    assert_eq!(
        (codes(&twice).as_str(), &mended(&twice)),
        ("repeated-row", &sound)
    );
    gap.remove(20);
    assert_eq!(
        (
            codes(&gap).as_str(),
            event(&mended(&gap), 20)["seq"].clone()
        ),
        ("seq-gap", json!(20))
    );
    let shared = log(4, r#"TWO user user{"seq":19}"#);
    assert_eq!(
        (codes(&shared).as_str(), &mended(&shared)),
        ("repeated-seq", &log(4, "TWO user user"))
    );
}

#[test]
fn a_mend_changes_only_the_rows_that_it_must() {
    let changed = |script| {
        let rows = log(4, script);
        (0..rows.len() - 1)
            .filter(|seq| rows[seq + 1] != mended(&rows)[seq + 1])
            .collect::<Vec<_>>()
    };
    assert_eq!(
        changed("TWO open @1-4 prune checkpoint close turn step user"),
        [20]
    );
    assert_eq!(changed("TWO notes/added turn step user"), [19]);
    assert_eq!(
        changed("TWO @3-3 prune shorten turn step user say"),
        [18, 19, 20]
    );
}

#[test]
fn references_follow_their_events() {
    let script = r#"header{"parentSession":"p","seedLength":21} notes/added TWO user resume @5-7 prune replace
        session/title{"data":{"title":"t","messageSeqs":[20],"source":{"kind":"fallback"}}}"#;
    let rows = mended(&log(1, script));
    assert!(rows[0].contains(r#""seedLength":20"#));
    assert_eq!(
        event(&rows, 21)["data"]["shadowedSeqs"],
        json!([15, 16, 19])
    );
    assert_eq!(
        event(&rows, 22)["surfaceOp"],
        json!({ "op": "replace", "start": 15, "end": 19 })
    );
    assert_eq!(event(&rows, 23)["data"]["messageSeqs"], json!([19]));
}

#[test]
fn untouched_values_keep_their_bytes() {
    let mut rows = log(4, r#"TWO user{"data":{"id":"-","extra":1}}"#);
    let odd = r#""extra":[1.50,1e400,"\ud83d"]"#;
    rows[20] = rows[20]
        .replace(r#""extra":1"#, odd)
        .replace("the words", r"\udc00");
    let row = &mended(&rows)[20];
    assert!(
        row.contains(odd) && row.contains(r"\udc00 of event 19"),
        "{row}"
    );
}

#[test]
fn a_price_from_before_a_migration_is_right() {
    let price = event(&log(3, "TWO @1-4 prune"), 19)["data"]["shadowedTokenCount"].clone();
    let script = format!(r#"TWO @1-4 prune{{"data":{{"shadowedTokenCount":{price}}}}} replace"#);
    assert_ne!(log(4, &script), log(4, "TWO @1-4 prune replace"));
    assert_eq!(codes(&log(4, &script)), "");
}

#[test]
fn a_finding_quotes_no_control_characters() {
    let findings = check(&bytes(&log(4, r#"TWO lost{"type":"\u001b[2J"}"#))).unwrap();
    assert!(
        findings[0].message.ends_with(r#""\u{1b}[2J""#),
        "{findings:?}"
    );
}

proptest! {
    #![proptest_config(crate::testing::seeded(400))]

    #[test]
    fn shuffled_rows_are_mended_whole_or_refused(
        version in 0..5_u8,
        damage in prop::collection::vec((0..3, 1..34_usize, 1..34_usize), 1..4),
    ) {
        let script = "TWO @1-4 open summary checkpoint close turn step user ask call result @6-6 prune shorten \
                      /step /turn turn step user say /step /turn";
        let mut rows = log(version, script);
        for (kind, from, to) in damage {
            match kind {
                0 => drop(rows.remove(from)),
                1 => rows.insert(to, rows[from].clone()),
                _ => rows.swap(from, to),
            }
        }
        let thorough = super::cure::mend(&bytes(&rows), super::Scope::All).unwrap().1;
        prop_assert_eq!(check(&bytes(&rows)).unwrap(), thorough);
        if check(&bytes(&rows)).unwrap().iter().all(|finding| finding.mendable) {
            mended(&rows);
        } else {
            prop_assert!(mend(&bytes(&rows)).is_err());
        }
    }
}
