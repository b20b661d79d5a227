//! What the proxy costs: `cargo bench -p ctxfold-cli --bench proxy`. `docs/internals/performance.md` has the figures.

#![expect(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::indexing_slicing,
    reason = "a benchmark that goes wrong should stop"
)]

#[path = "../tests/serve/rig.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod rig;

use std::process::Stdio;
use std::time::{Duration, Instant};

use hyper::Response;
use hyper::body::Bytes;
use serde_json::Value;

use self::rig::{CHAT, Proxy, event, history};

/// The proxy passes this path through unread: it is a plain forwarder on the same stack.
const PLAIN: &str = "/v1/other";
const TURNS_IN_A_MEGABYTE: usize = 303;
const ROUNDS: usize = 200;

#[tokio::main]
async fn main() {
    for is_parsed in [false, true] {
        for (options, is_new) in [(&[][..], false), (&["--window", "1m"], false), (&[], true)] {
            time_a_megabyte(options, is_new, is_parsed).await;
        }
    }
    rig::streams_at_once(200, 500, 30, &["--window", "16k"]).await;
    println!("200 folded streams at once, of 500 events each: every byte is in its place");
    if cfg!(target_os = "linux") {
        watch_memory().await;
    }
}

/// `is_parsed`: the server parses the request, as any real one must, before it answers at once.
async fn start(options: &[&str], is_parsed: bool) -> Proxy {
    let server = rig::upstream(move |request| {
        assert!(!is_parsed || serde_json::from_slice::<Value>(request.body()).is_ok());
        Response::new(event("Done.").into())
    });
    Proxy::of(rig::command(&server.await, options).stderr(Stdio::null()))
}

async fn time(proxy: &Proxy, path: &str, body: Bytes) -> Duration {
    let started = Instant::now();
    let response = proxy.post(path, body).send().await.unwrap();
    assert_eq!(response.text().await.unwrap(), event("Done."));
    started.elapsed()
}

async fn time_a_megabyte(options: &[&str], is_new: bool, is_parsed: bool) {
    let proxy = start(options, is_parsed).await;
    let mut times = [Vec::new(), Vec::new()];
    for round in 0..ROUNDS {
        // A conversation goes on for ten turns, so that it stays near a megabyte.
        let (who, more) = if is_new {
            (round, 0)
        } else {
            (round / 10, round % 10)
        };
        let body = Bytes::from(history(&format!("user{who}"), TURNS_IN_A_MEGABYTE + more));
        for (path, times) in [PLAIN, CHAT].into_iter().zip(&mut times) {
            times.push(time(&proxy, path, body.clone()).await);
        }
    }
    // Other work on the machine only ever adds time, so the lower quartile is steadier than the median.
    let [plain, served] = times.map(|mut times| {
        times.sort();
        times[ROUNDS / 4].as_secs_f64() * 1e3
    });
    println!(
        "1 MB, {} {options:?}, to a server that {}: {served:.2} ms, {:.2} times a plain forwarder ({plain:.2} ms)",
        if is_new { "never seen" } else { "a next turn" },
        if is_parsed { "parses it" } else { "drops it" },
        served / plain,
    );
}

async fn watch_memory() {
    let proxy = start(&["--window", "16k"], false).await;
    for count in 1..=10_000 {
        time(&proxy, CHAT, history(&format!("user{count}"), 30).into()).await;
        if count % 2000 == 0 {
            let status =
                std::fs::read_to_string(format!("/proc/{}/status", proxy.process.id())).unwrap();
            let resident = status.lines().find_map(|it| it.strip_prefix("VmRSS:"));
            println!(
                "{count} folded conversations of 100 KB: {} resident",
                resident.unwrap().trim()
            );
        }
    }
}
