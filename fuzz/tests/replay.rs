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
    let play = |seed| {
        println!("seed {seed}");
        Agent::<W>::play(&Script::from_bytes(&Script::seeded(seed as u64).bytes())).tally
    };
    let tallies: Vec<Tally> = (0..scripts).map(play).collect();
    let total = |count: fn(&Tally) -> usize| tallies.iter().map(count).sum::<usize>();
    assert!(total(|it| it.rescues) > scripts);
    assert!(total(|it| it.rewinds) > scripts / 20);
    assert!(total(|it| it.trials) > scripts / 2);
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
