//! Exact counts are those of DeepSeek's tokenizer. The weights were not fitted on `counted.jsonl`.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde::Deserialize;

use super::estimate;

#[derive(Deserialize)]
struct Sample {
    class: String,
    source: String,
    text: String,
    deepseek: u64,
}

fn samples(class: &str) -> Vec<Sample> {
    let all = include_str!("counted.jsonl")
        .lines()
        .map(|line| serde_json::from_str::<Sample>(line).unwrap());
    let chosen: Vec<_> = all.filter(|sample| sample.class == class).collect();
    assert!(!chosen.is_empty());
    chosen
}

#[track_caller]
fn assert_near(name: &str, estimated: u64, exact: u64, percent: u64) {
    assert!(
        estimated.abs_diff(exact) * 100 <= exact * percent,
        "{name}: {estimated} for {exact}"
    );
}

#[test]
fn usual_texts_are_close_each_and_closer_together() {
    let samples = samples("usual");
    for sample in &samples {
        assert_near(&sample.source, estimate(&sample.text), sample.deepseek, 15);
    }
    let estimated = samples.iter().map(|sample| estimate(&sample.text)).sum();
    assert_near(
        "sum",
        estimated,
        samples.iter().map(|sample| sample.deepseek).sum(),
        4,
    );
}

#[test]
fn odd_texts_are_never_far_off() {
    for sample in samples("odd") {
        assert_near(&sample.source, estimate(&sample.text), sample.deepseek, 25);
    }
}

#[test]
fn rows_of_dots_and_padded_tables_are_close() {
    for sample in samples("tricky") {
        assert_near(&sample.source, estimate(&sample.text), sample.deepseek, 5);
    }
}

#[test]
fn a_run_costs_the_same_wherever_a_block_ends() {
    let text = |shift: usize| format!("{}x..x  {}", "7".repeat(shift), "7".repeat(200 - shift));
    assert!((1..200).all(|shift| estimate(text(shift)) == estimate(text(1))));
}

#[test]
fn long_runs_cost_what_their_character_does() {
    let runs = [
        ("a", 625),
        ("z", 2500),
        ("A", 625),
        ("7", 1667),
        ("\n", 313),
        ("\t", 625),
        (" ", 40),
        ("=", 78),
        ("-", 78),
        ("\0", 5000),
        ("─", 313),
        ("中", 5000),
        ("😀", 10000),
    ];
    for (unit, exact) in runs {
        assert_near(unit, estimate(unit.repeat(5000)), exact, 25);
    }
}

#[test]
fn a_stutter_of_cheap_pairs_is_not_nearly_free() {
    // Each repetition is exactly one token.
    for unit in ["的", "я", "th", "the", "tion"] {
        assert_near(unit, estimate(unit.repeat(1000)), 1000, 35);
    }
}

#[test]
fn lines_add_up_to_the_whole() {
    let text = samples("usual")
        .iter()
        .map(|sample| sample.text.trim_end().to_owned() + "\n")
        .collect::<String>();
    assert_near(
        "lines",
        text.split_inclusive('\n').map(estimate).sum(),
        estimate(&text),
        2,
    );
}

#[test]
fn only_the_empty_text_is_free() {
    assert_eq!(estimate(""), 0);
    assert!((0..=u8::MAX).all(|byte| estimate([byte]) >= 1));
}

#[test]
fn bytes_that_are_not_utf8_cost_at_least_a_token_a_character() {
    let lone_surrogate = b"\xED\xA0\xBD";
    assert!(estimate(lone_surrogate.repeat(100)) >= 100);
    assert!(estimate([0xFF; 100]) >= 100);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn appending_never_lowers_the_estimate(start: Vec<u8>, unit in "[a-z的. ]{1,3}", end: Vec<u8>) {
        let text = [start, unit.repeat(70).into_bytes(), end].concat();
        let sizes: Vec<_> = (0..=text.len()).map(|end| estimate(&text[..end])).collect();
        prop_assert!(sizes.is_sorted());
    }
}
