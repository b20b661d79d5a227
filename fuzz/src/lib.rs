//! Fuzz targets, and the simulated agent, server and hosts that they share. See `docs/fuzzing.md`.

pub mod agent;
pub mod arrays;
pub mod damage;
pub mod dsh;
pub mod script;
pub mod server;
mod setup;
pub mod sized;
pub mod targets;
mod trace;
pub mod world;

/// Bytes that stand in for a fuzzer's, the same for the same seed (SplitMix64).
pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    let word = |nth: u64| {
        let mut word = (seed << 32 | nth)
            .wrapping_add(1)
            .wrapping_mul(0x9E37_79B9_7F4A_7C15);
        word = (word ^ word >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        word = (word ^ word >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        word ^ word >> 31
    };
    (0..)
        .flat_map(|nth| word(nth).to_le_bytes())
        .take(length)
        .collect()
}
