//! The fuzz targets on stable Rust, without a fuzzer.

use ctxfold_fuzz::host::Host;
use ctxfold_fuzz::script::Script;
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

#[test]
fn seeded_scripts_keep_every_promise_and_reach_rescues_and_rewinds() {
    let (mut rescues, mut rewinds) = (0, 0);
    for seed in 0..300 {
        println!("seed {seed}");
        let host = Host::play(&Script::from_bytes(&noise(seed, 600)));
        (rescues, rewinds) = (rescues + host.rescues, rewinds + host.rewinds);
    }
    assert!(
        rescues > 300 && rewinds > 30,
        "{rescues} rescues, {rewinds} rewinds"
    );
}

#[test]
fn seeded_damage_is_mended_or_refused() {
    for seed in 0..600 {
        println!("seed {seed}");
        targets::repair(&noise(seed, 300));
    }
}
