//! The target `claude` on stable Rust, without a fuzzer.

use ctxfold_fuzz::claude::play;
use ctxfold_fuzz::noise;

#[test]
fn seeded_sessions_of_claude_code_resume_as_the_engine_sees_them() {
    let (mut rescues, mut undos) = (0, 0);
    for seed in 0..30 {
        println!("seed {seed}");
        let tally = play(&noise(seed, 160));
        (rescues, undos) = (rescues + tally.rescues, undos + tally.undos);
    }
    assert!(rescues > 30 && undos > 10, "{rescues} {undos}");
}
