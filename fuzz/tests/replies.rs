//! The target `replies` on stable Rust, without a fuzzer.

use ctxfold_fuzz::noise;
use ctxfold_fuzz::replies::play;

#[test]
fn seeded_replies_read_the_same_when_split_at_every_byte() {
    let retries = (0..120).filter(|seed| play(&noise(*seed, 80))).count();
    assert!((10..110).contains(&retries), "{retries}");
}
