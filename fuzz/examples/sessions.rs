//! Prints logs for the real host to judge, one JSON object a line: `sessions COUNT`.
//!
//! Each has been through a rescue or a rewind, and comes with a damaged copy.

use arbitrary::Unstructured;
use ctxfold_fuzz::agent::Agent;
use ctxfold_fuzz::damage::Damage;
use ctxfold_fuzz::dsh::Dsh;
use ctxfold_fuzz::noise;
use ctxfold_fuzz::script::Script;

fn main() {
    let count = std::env::args()
        .nth(1)
        .and_then(|count| count.parse().ok())
        .expect("a count");
    let played = (0..).map(|seed| {
        (
            seed,
            Agent::<Dsh>::play(&Script::from_bytes(&noise(seed, 250))),
        )
    });
    for (seed, host) in played
        .filter(|(_, host)| host.tally.rescues + host.tally.rewinds > 0)
        .take(count)
    {
        let rows = host.world.into_rows();
        let mut damaged = rows.clone();
        Unstructured::new(&noise(!seed, 16))
            .arbitrary::<Damage>()
            .unwrap()
            .apply(&mut damaged);
        let (rescues, rewinds) = (host.tally.rescues, host.tally.rewinds);
        println!(
            "{}",
            serde_json::json!({ "seed": seed, "rescues": rescues, "rewinds": rewinds, "rows": rows, "damaged": damaged })
        );
    }
}
