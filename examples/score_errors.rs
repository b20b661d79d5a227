//! Scores the classifier on labelled errors: `cargo run --example score_errors ERRORS.jsonl`.
//!
//! Each line has `text`, `status`, `code`, `kind` and `limit`.

use std::error::Error;

use ctxfold::text::{Cause, Classifier, Failure};

#[derive(serde::Deserialize)]
struct Labelled {
    text: String,
    status: Option<u16>,
    code: Option<String>,
    kind: Cause,
    limit: Option<u64>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let file = std::fs::read_to_string(
        std::env::args()
            .nth(1)
            .ok_or("give a file of labelled errors")?,
    )?;
    let (mut overflows, mut alarms, mut limits) = (Vec::new(), Vec::new(), Vec::new());
    for row in serde_json::Deserializer::from_str(&file).into_iter() {
        let Labelled {
            text,
            status,
            code,
            kind,
            limit,
        } = row?;
        let reading = Classifier::default().classify(&Failure {
            message: text,
            code,
            status,
        });
        if kind.is_overflow() {
            &mut overflows
        } else {
            &mut alarms
        }
        .push(reading.kind.is_overflow());
        limits.extend(limit.map(|limit| reading.limit == Some(limit)));
    }
    for (name, results) in [
        ("overflows found", overflows),
        ("false alarms", alarms),
        ("limits read", limits),
    ] {
        println!(
            "{name}: {} of {}",
            results.iter().filter(|result| **result).count(),
            results.len()
        );
    }
    Ok(())
}
