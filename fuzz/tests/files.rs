//! The targets for hosts' files on stable Rust, without a fuzzer.

use ctxfold_fuzz::shell::Tally;
use ctxfold_fuzz::{claude, codex, noise};

fn play_and_reach_both(play: fn(&[u8]) -> Tally) {
    let (mut rescues, mut undos) = (0, 0);
    for seed in 0..24 {
        println!("seed {seed}");
        let tally = play(&noise(seed, 160));
        (rescues, undos) = (rescues + tally.rescues, undos + tally.undos);
    }
    assert!(rescues > 20 && undos > 6, "{rescues} {undos}");
}

#[test]
fn seeded_sessions_of_codex_resume_as_the_engine_sees_them() {
    play_and_reach_both(codex::play);
}

#[test]
fn seeded_sessions_of_claude_code_resume_as_the_engine_sees_them() {
    play_and_reach_both(claude::play);
}
