//! Plays seeded scripts with no fuzzer: `soak OPERATIONS [FIRST-SEED]`.
//!
//! `planner` runs until it has made that many operations. Then `machine` plays the first of the same scripts, so
//! that their speeds can be compared.

use std::time::Instant;

use ctxfold_fuzz::{noise, targets};

/// Enough for every script to have its most deeds.
const SCRIPT_BYTES: usize = 602;
const COMPARED: u64 = 1000;

fn main() {
    let mut numbers = std::env::args()
        .skip(1)
        .map(|it| it.parse::<u64>().expect("a number"));
    let (wanted, first) = (
        numbers.next().expect("how many operations"),
        numbers.next().unwrap_or(0),
    );

    let (start, mut seed, mut operations) = (Instant::now(), first, 0);
    while operations < wanted {
        let played =
            std::panic::catch_unwind(|| targets::play_sized(&noise(seed, SCRIPT_BYTES)).tally);
        operations += played
            .unwrap_or_else(|_| panic!("seed {seed} fails"))
            .operations as u64;
        seed += 1;
    }
    let planner = (seed - first) as f64 / start.elapsed().as_secs_f64();
    println!(
        "planner: {operations} operations in {} scripts, {planner:.0} scripts a second",
        seed - first
    );

    let start = Instant::now();
    (first..first + COMPARED).for_each(|seed| targets::machine(&noise(seed, SCRIPT_BYTES)));
    let machine = COMPARED as f64 / start.elapsed().as_secs_f64();
    println!(
        "machine: {machine:.0} scripts a second; planner is {:.0} times as fast",
        planner / machine
    );
}
