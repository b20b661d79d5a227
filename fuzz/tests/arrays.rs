//! The target `arrays` on stable Rust, without a fuzzer.

use ctxfold_fuzz::arrays::{Tally, play};
use ctxfold_fuzz::noise;

#[test]
fn seeded_scripts_keep_every_promise_and_reach_folds_and_refusals() {
    let tallies = Vec::from_iter((0..200).map(|seed| {
        println!("seed {seed}");
        play(&noise(seed, 300))
    }));
    let sum = |count: fn(&Tally) -> usize| tallies.iter().map(count).sum::<usize>();
    let (folds, refusals) = (sum(|it| it.folds), sum(|it| it.refusals));
    assert!(folds > 200 && refusals > 100, "{folds}, {refusals}");
}
