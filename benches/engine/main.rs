//! The engine's speed at several sizes. Each bench asserts that its result is right.

#![allow(clippy::expect_used, reason = "a bench with a wrong result must stop")]

mod session;

use std::cell::LazyCell;
use std::hint::black_box;
use std::time::Duration;

use criterion::{
    BatchSize, BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main,
};
use ctxfold::text::{Cause, Classifier, ExcerptOptions, Failure, estimate, excerpt};
use ctxfold::{Command, Input, Reason, Recall};
use serde_json::json;
use serde_json::value::to_raw_value;
use session::{FAILURE, Session, build_log, chinese, code, feed};

const NODES: [usize; 3] = [2000, 20_000, 200_000];
const WINDOW: u64 = 131_072;
const ROOMY: u64 = u32::MAX as u64;

fn sessions(criterion: &mut Criterion) {
    for nodes in NODES {
        let base = Session::with_nodes(nodes);
        let mut bench = |name: &str, run: &mut dyn FnMut(&mut criterion::Bencher)| {
            let mut group = criterion.benchmark_group(name);
            group.sampling_mode(SamplingMode::Flat);
            if name == "read" {
                group.throughput(Throughput::Bytes(base.bytes()));
            }
            group.bench_function(BenchmarkId::from_parameter(nodes), run);
        };
        bench("read", &mut |bencher| {
            bencher.iter(|| assert_eq!(base.read(WINDOW).next_seq().0, base.rows.len() as u64))
        });

        let mut session = base.clone();
        bench("rescue", &mut |bencher| {
            bencher.iter(|| {
                let done = session.run(&mut session.read(WINDOW), Input::Rescue { force: false }, false);
                assert!(matches!(done, Command::Done { outcome } if outcome.reason == Reason::Rescued && outcome.after.tokens < WINDOW));
            });
        });

        let mut machine = base.read(ROOMY);
        let message = json!({ "id": "next", "role": "user", "source": { "kind": "user" }, "content": [{ "type": "text", "text": code(0, 2) }] });
        let message = to_raw_value(&message).expect("JSON");
        bench("preflight", &mut |bencher| {
            bencher.iter(|| {
                let command = machine.step(
                    Input::Step {
                        incoming: vec![&message],
                    },
                    &base.rows,
                );
                assert!(matches!(command, Command::Enter { outcome: None, .. }));
            });
        });

        bench("rewind", &mut |bencher| {
            let mut explored = base.clone();
            (0..50).for_each(|_| explored.turn());
            let exploration = explored.rows.split_at(base.rows.len()).1.to_vec();
            let setup = || {
                let mut machine = base.read(ROOMY);
                machine.step(Input::Mark { objective: None }, &base.rows);
                feed(&mut machine, &exploration);
                machine
            };
            let rewind = |machine: &mut _| {
                let done = explored.run(machine, Input::Rewind, false);
                // Each turn's call and result go. Its request and answer stay.
                assert!(
                    matches!(done, Command::Rewound { rewound } if rewound.folded_nodes == 100)
                );
            };
            bencher.iter_batched_ref(setup, rewind, BatchSize::PerIteration);
        });

        let (mut folded, mut machine) = (base.clone(), base.read(WINDOW));
        folded.run(&mut machine, Input::Rescue { force: false }, true);
        bench("recall", &mut |bencher| {
            bencher.iter(|| {
                let found = machine.step(Input::Recall(Recall::search("ledger 96 a cent short")), &folded.rows);
                assert!(matches!(found, Command::Recalled { recalled } if recalled.hits.first().is_some_and(|hit| hit.snippet.contains("ledger 96 "))));
            });
        });

        let mut replaced = base.clone();
        replaced.replace_results();
        bench("foreign-replacements", &mut |bencher| {
            bencher.iter(|| assert_eq!(replaced.read(WINDOW).nodes().count(), nodes / 4 * 3))
        });
    }
}

fn texts(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("estimate");
    for (name, text) in [("ascii", code(0, 8000)), ("chinese", chinese(10_000))] {
        let plausible = text.len() as u64 / 6..text.len() as u64 / 2;
        group.throughput(Throughput::Bytes(text.len() as u64));
        group.bench_function(name, |bencher| {
            bencher.iter(|| assert!(plausible.contains(&estimate(black_box(&text)))))
        });
    }
    group.finish();

    // Each text is new, because a build with the fuzzer remembers those that it has read.
    let failure = |tokens: u64| Failure {
        message: format!(
            r#"400 {{"error":{{"message":"The input has {tokens} tokens, which exceeds the model's context window of 131,072 tokens."}}}}"#
        ),
        code: None,
        status: Some(400),
    };
    let (classifier, mut tokens) = (Classifier::default(), 140_000);
    criterion.bench_function("classify", |bencher| {
        bencher.iter(|| {
            tokens += 1;
            let reading = classifier.classify(&failure(tokens));
            assert_eq!(
                (reading.kind, reading.limit),
                (Cause::Context, Some(131_072))
            );
        });
    });

    for (name, word, separator) in [
        ("excerpt", "Compiling", "\n"),
        ("excerpt-one-line", "Compiling", " "),
        ("excerpt-all-errors", "error: cannot find", "\n"),
    ] {
        let mut group = criterion.benchmark_group(name);
        group.sampling_mode(SamplingMode::Flat);
        for megabytes in [1, 10, 100] {
            let log = LazyCell::new(|| build_log(megabytes * 1_000_000, word, separator));
            group.throughput(Throughput::Bytes(megabytes as u64 * 1_000_000));
            group.bench_function(
                BenchmarkId::from_parameter(format!("{megabytes}MB")),
                |bencher| {
                    let log = &*log;
                    bencher.iter(|| {
                        let short = excerpt(log, &ExcerptOptions::new(2000));
                        assert!(
                            estimate(&short) <= 2000
                                && short.contains(if word == "Compiling" { FAILURE } else { word })
                        );
                    });
                },
            );
        }
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_secs(1));
    targets = sessions, texts
}
criterion_main!(benches);
