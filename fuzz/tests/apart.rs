//! The target `apart` on stable Rust, without a fuzzer.

use ctxfold_fuzz::apart::{Tally, play, seeded};

#[test]
fn seeded_scripts_keep_conversations_apart_and_reach_both_kinds_of_turn() {
    let tallies = Vec::from_iter((0..60).map(|seed| {
        println!("seed {seed}");
        play(&seeded(seed).bytes())
    }));
    let sum = |count: fn(&Tally) -> usize| tallies.iter().map(count).sum::<usize>();
    let (cured, spared) = (sum(|it| it.cured), sum(|it| it.spared));
    assert!(cured > 100 && spared > 100, "{cured}, {spared}");
}
