//! Estimates each text of a JSON array on standard input, and prints the counts and the seconds that took.
//! `scripts/compare_estimate.py` sets them against an exact tokenizer's.

use std::io;
use std::time::Instant;

use ctxfold::text::estimate;

fn main() -> io::Result<()> {
    let texts: Vec<String> = serde_json::from_str(&io::read_to_string(io::stdin())?)?;
    let start = Instant::now();
    let counts: Vec<u64> = texts.iter().map(estimate).collect();
    let seconds = start.elapsed().as_secs_f64();
    println!(
        "{}",
        serde_json::json!({ "seconds": seconds, "counts": counts })
    );
    Ok(())
}
