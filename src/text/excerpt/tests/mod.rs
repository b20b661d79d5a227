mod documents;
mod logs;
mod parts;
mod records;
mod truth;

use proptest::prelude::*;

use super::{ExcerptOptions, excerpt};
use crate::testing::seeded;
use crate::text::estimate;

fn short(text: &str, tokens: u64) -> String {
    let short = excerpt(text, &ExcerptOptions::new(tokens));
    assert!(estimate(&short) <= tokens);
    short
}

const NOUNS: [&str; 24] = [
    "ledger",
    "coupon",
    "invoice",
    "refund",
    "basket",
    "tariff",
    "parcel",
    "voucher",
    "tenant",
    "wallet",
    "catalog",
    "depot",
    "courier",
    "receipt",
    "rebate",
    "margin",
    "pallet",
    "broker",
    "quota",
    "surcharge",
    "deposit",
    "bundle",
    "carton",
    "docket",
];

fn noun(n: usize) -> &'static str {
    NOUNS[n % NOUNS.len()]
}

fn joined(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect()
}

#[track_caller]
fn assert_has(short: &str, wanted: &[&str]) {
    for words in wanted {
        assert!(short.contains(words), "no {words:?} in:\n{short}");
    }
}

/// The excerpt of `text`, having checked that `wanted` is kept in each form in which a text arrives.
#[track_caller]
fn keeping(text: &str, tokens: u64, wanted: &[&str]) -> String {
    let (before, after) = ("Something is off since Monday:", "Any idea?");
    let asked = short(&format!("{before}\n```\n{text}\n```\n{after}"), tokens);
    assert_has(&asked, &[before, after]);
    let number = |(line, n): (&str, usize)| format!("{n}: {line}\n");
    let numbered: String = text.lines().zip(1..).map(number).collect();
    let windows = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
    let plain = short(text, tokens);
    for short in [
        &plain,
        &asked,
        &short(&numbered, tokens),
        &short(&windows, tokens),
    ] {
        assert_has(short, wanted);
    }
    plain
}

fn about(text: &str, question: &str) -> String {
    let mut options = ExcerptOptions::new(600);
    options.about = Some(question.into());
    excerpt(text, &options)
}

/// A CI log with `failure` in the middle, between passing tests whose names sound like failures.
fn ci_log(failure: &str) -> String {
    let words = [
        "error_path",
        "fails_closed",
        "panics_on_empty",
        "assert_order",
        "timeout",
        "denied_login",
    ];
    let passing = |from: usize| {
        (from..from + 3000)
            .map(|n| format!("test cart::{}_{n} ... ok\n", words[n % 6]))
            .collect::<String>()
    };
    let log = format!(
        "##[group]Run make check\n\x1b[36;1mmake check || echo \"error: see above\"\x1b[0m\n##[endgroup]\n{}{failure}\n{}##[error]Process completed with exit code 2.\nPost job cleanup.\n{}",
        passing(0),
        passing(3000),
        "Removing a temporary folder\n".repeat(300)
    );
    log.lines()
        .map(|line| format!("2026-03-01T10:00:00.1234567Z {line}\r\n"))
        .collect()
}

#[test]
fn failures_of_many_tools_survive_with_their_context() {
    for failure in [
        "error[E0425]: cannot find value `cents` in this scope\n  --> src/cart.rs:41:9\n41 |     cents + 1",
        "____ test_refund_rounds ____\n>       assert refund(10) == 9\nE       assert 10 == 9\ntests/test_refund.py:12: AssertionError",
        "cart/models.py:88: error: Incompatible return value type (got \"str\")  [return-value]\nFound 1 error in 1 file (checked 40 source files)",
        "    cart_test.go:31: total was 11, wanted 10\n--- FAIL: TestTotal (0.02s)",
        "  ● basket › adds a coupon\n    Expected: 90\n    Received: 100",
        "/srv/shop/src/pay.js\n  14:7  error  'tip' is assigned a value but never used  no-unused-vars",
        "[ERROR] CartTest.total:22 expected: <10> but was: <11>",
        "* What went wrong:\nExecution of task ':shop:compileKotlin' broke off.",
        "/usr/bin/ld: cart.o: undefined reference to `round_half'",
        "CMake Error at CMakeLists.txt:30 (find_package):\n  No package configuration file for Ledger",
        "No matching package to install: 'ledger-devel >= 3'",
        "npm ERR! code ERESOLVE",
        "编译失败：找不到符号 orderTotal",
    ] {
        let short = short(&ci_log(failure), 600);
        assert!(
            failure.lines().all(|line| short.contains(line)),
            "{failure}\n\n{short}"
        );
    }
}

#[test]
fn findings_that_name_no_error_are_kept_before_the_end_of_the_step() {
    let log = ci_log("").replace(
        "##[error]",
        "shop/tax.py:3:1: F401 `os` imported but unused\n##[error]",
    );
    assert!(short(&log, 600).contains("F401 `os` imported but unused"));
}

#[test]
fn a_flood_of_one_failure_leaves_room_for_another() {
    let flood: String = (0..5000)
        .map(|n| format!("error: shard {n} is offline\n"))
        .collect();
    let short = short(
        &ci_log(&format!(
            "{flood}ValueError: the tariff table is empty\n{flood}"
        )),
        500,
    );
    assert!(
        short.contains("the tariff table is empty") && short.contains("10000 such lines"),
        "{short}"
    );
}

#[test]
fn one_failing_tally_is_found_among_many_clean_ones() {
    let clean: String = (1..300)
        .map(|n| format!("suite result: {n} passed; 0 failed\n"))
        .collect();
    let log = format!("{clean}suite result: 7 passed; 2 failed\n{clean}");
    assert!(short(&log, 300).contains("7 passed; 2 failed"));
}

#[test]
fn a_build_log_reads_well() {
    insta::assert_snapshot!(short(
        &ci_log(
            "\x1b[31merror\x1b[0m: the ledger is locked\n  by process 4411\nloading 10%\rloading 100%"
        ),
        260
    ));
}

#[test]
fn a_question_on_the_same_giant_line_survives_at_either_end() {
    for filler in [
        "QmFzZTY0IGlzIGR1bGw9",
        "账本里的金额都以分为单位。",
        r#"{"id":7,"tags":["a","b"]},"#,
    ] {
        let short = short(
            &format!("What is this? {} Is it valid?", filler.repeat(20_000)),
            200,
        );
        assert!(
            short.contains("What is this?")
                && short.ends_with("Is it valid?")
                && short.contains("characters of line 1]"),
            "{short}"
        );
    }
}

#[test]
fn the_room_is_used_and_gaps_name_their_lines() {
    let text: String = (1..=20_000)
        .map(|n| format!("{n} {}\n", n * 7919 % 1000))
        .collect();
    let short = short(&text, 8000);
    assert!(estimate(&short) > 7500);
    let mut next = 1;
    for line in short.lines().skip(1) {
        let figures: Vec<usize> = line
            .split(|c: char| !c.is_ascii_digit())
            .filter_map(|part| part.parse().ok())
            .collect();
        assert_eq!(figures[0], next, "{line}");
        next = if line.starts_with("[… ") {
            figures[figures.len() - 1]
        } else {
            next
        } + 1;
    }
    assert_eq!(next, 20_001);
}

#[test]
fn a_question_picks_lines_of_a_build_log() {
    let log = ci_log("linking libtariff against the vendored sqlite");
    assert!(!short(&log, 600).contains("vendored sqlite"));
    assert_has(&about(&log, "Which SQLite is used?"), &["vendored sqlite"]);
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn a_shape_that_is_cut_or_spliced_anywhere_keeps_to_its_budget(
        shapes in (0..13_usize, 0..13_usize), cuts in (0..20_000_usize, 0..20_000_usize), tokens in 180..900_u64,
    ) {
        let texts = [
            documents::diff(20), documents::page(), documents::manual(), documents::module(),
            logs::service_log(), logs::requests(&[(9, "/pay", 500)]), records::orders(), records::feed(),
            parts::dump(), parts::manifests(), parts::notebook(), parts::plan(), parts::npm_lock(),
        ];
        let (one, other) = (texts[shapes.0].as_bytes(), texts[shapes.1].as_bytes());
        let text = [&one[cuts.0 % one.len()..], &other[..cuts.1 % other.len()]].concat();
        prop_assert!(estimate(excerpt(text, &ExcerptOptions::new(tokens))) <= tokens);
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn any_text_keeps_to_any_budget_and_cannot_pose_as_a_marker(
        unit in "([a-z ]{1,9}|error: |\n|\r|\u{1b}\\[1m|\u{7}|汉|😀|\\[… lines 9-3\\]){1,40}", times in 1..200_usize, tokens in 0..600_u64,
    ) {
        let text = unit.repeat(times);
        let short = short(&text, tokens);
        if estimate(&text) <= tokens {
            prop_assert_eq!(short, text);
        } else {
            let is_clean = !short.contains(|c: char| c.is_control() && c != '\n' || c == char::REPLACEMENT_CHARACTER);
            prop_assert!(is_clean && !short.contains("[… lines 9-3]"), "{:?}", short);
        }
    }
}
