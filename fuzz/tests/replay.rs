//! The fuzz targets on stable Rust, without a fuzzer.

use ctxfold_fuzz::agent::{Agent, Tally};
use ctxfold_fuzz::dsh::Dsh;
use ctxfold_fuzz::script::Script;
use ctxfold_fuzz::sized::Sized;
use ctxfold_fuzz::world::World;
use ctxfold_fuzz::{noise, targets};

#[test]
fn the_corpus_keeps_every_promise() {
    for (name, target) in targets::ALL {
        let folder =
            std::fs::read_dir(format!("{}/corpus/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let inputs: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
        assert!(!inputs.is_empty(), "{name} has no corpus");
        for input in inputs {
            println!("{}", input.display());
            target(&std::fs::read(input).unwrap());
        }
    }
}

/// Promises that no script puts to the test would hold of any engine.
fn play_and_reach_everything<W: World>(scripts: usize) {
    let play = |(nth, bytes): (usize, Vec<u8>)| {
        println!("script {nth}");
        Agent::<W>::play(&Script::from_bytes(&bytes)).tally
    };
    // Uniform bytes reach every kind of deed, and seeded scripts the faults that need a deed to be repeated.
    let uniform = (0..scripts as u64).map(|seed| noise(seed, 600));
    let repeating = (0..scripts as u64 / 2).map(|seed| Script::seeded(seed).bytes());
    let tallies: Vec<Tally> = uniform.chain(repeating).enumerate().map(play).collect();
    let total = |count: fn(&Tally) -> usize| tallies.iter().map(count).sum::<usize>();
    let reached = [
        total(|it| it.rescues),
        total(|it| it.rewinds),
        total(|it| it.trials),
    ];
    let least = [scripts, scripts / 20, scripts / 2];
    assert!(
        reached
            .iter()
            .zip(least)
            .all(|(count, least)| *count > least),
        "{reached:?}"
    );
}

#[test]
fn seeded_scripts_keep_every_promise_in_dsh() {
    play_and_reach_everything::<Dsh>(300);
}

#[test]
fn seeded_scripts_keep_every_promise_in_a_host_of_sizes() {
    play_and_reach_everything::<Sized>(3000);
}

#[test]
fn seeded_damage_is_mended_or_refused() {
    for seed in 0..600 {
        println!("seed {seed}");
        targets::repair(&noise(seed, 300));
    }
}
