//! Plays seeded scripts with no fuzzer: `soak TARGET SCRIPTS [FIRST-SEED]`.
//!
//! Of each broken promise it counts the scripts, and saves the first few, shrunk, in `target/fuzz/findings/`.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::process::ExitCode;
use std::time::Instant;

use ctxfold_fuzz::targets::{self, Target};

const FINDINGS: &str = "target/fuzz/findings";
/// One promise may be broken for several causes.
const SAVED_OF_EACH: usize = 4;

thread_local! {
    static PANIC: RefCell<String> = RefCell::default();
}

/// The place and the first words of the panic that `bytes` end in.
fn broken_promise(target: Target, bytes: &[u8]) -> Option<String> {
    let played = std::panic::catch_unwind(|| target(bytes));
    played.err().map(|_| PANIC.take())
}

fn main() -> ExitCode {
    let mut arguments = std::env::args().skip(1);
    let name = arguments.next().expect("a target");
    let mut numbers = arguments.map(|it| it.parse::<u64>().expect("a number"));
    let scripts = numbers.next().expect("how many scripts");
    let first = numbers.next().unwrap_or(0);
    let target = targets::named(&name);
    let seeded = targets::seeded(&name);

    std::fs::create_dir_all(FINDINGS).unwrap();
    std::panic::set_hook(Box::new(|panic| {
        let message = panic.payload_as_str().unwrap_or_default();
        let words = message.split([':', '{', '\n']).next().unwrap_or_default();
        PANIC.set(format!("{} {words:.80}", panic.location().unwrap()));
    }));
    let (start, mut broken) = (Instant::now(), BTreeMap::<String, usize>::new());
    for seed in first..first + scripts {
        let script = seeded(seed);
        let Some(promise) = broken_promise(target, &script.bytes()) else {
            continue;
        };
        let count = broken.entry(promise.clone()).or_default();
        *count += 1;
        if *count <= SAVED_OF_EACH {
            let breaks_it = |bytes: &[u8]| broken_promise(target, bytes).as_ref() == Some(&promise);
            let file = format!("{FINDINGS}/{name}-seed-{seed}");
            std::fs::write(&file, script.shrunk(breaks_it).bytes()).unwrap();
            println!("{file}: {promise}");
        }
    }
    let speed = scripts as f64 / start.elapsed().as_secs_f64();
    println!("{name}: {scripts} scripts, {speed:.0} a second");
    for (promise, count) in &broken {
        println!("{count:>8} {promise}");
    }
    ExitCode::from(u8::from(!broken.is_empty()))
}
