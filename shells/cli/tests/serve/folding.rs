use std::io::Write;

use crate::rig::{CHAT, Proxy, history};
use crate::{DONE, Model, ask};

#[tokio::test]
async fn an_overflow_is_answered_counted_and_logged_without_a_word_of_the_request() {
    let model = Model::start().await;
    let proxy = Proxy::start(&model.url, &[]);
    let send = |key: &str, who| {
        let request = proxy.post(&format!("{CHAT}?key=hush"), history(who, 40));
        request
            .bearer_auth(key)
            .header("idempotency-key", "one")
            .send()
    };
    let response = send("hush", "ada").await.unwrap();
    let figure = |name| {
        response.headers()[name]
            .to_str()
            .unwrap()
            .parse::<usize>()
            .unwrap()
    };
    let [first, second] = &model.seen()[..] else {
        panic!()
    };
    assert_eq!(first.body(), &history("ada", 40));
    assert_eq!(second.headers()["authorization"], "Bearer hush");
    assert_ne!(second.headers()["idempotency-key"], "one");
    assert_eq!(figure("ctxfold-sent-bytes"), second.body().len());
    let saved = figure("ctxfold-original-tokens") - figure("ctxfold-sent-tokens");
    assert_eq!(response.text().await.unwrap(), DONE);

    let (_, metrics) = ask(proxy.get("/ctxfold/metrics")).await;
    for (name, count) in [
        ("requests", 1),
        ("folds", 1),
        ("refusals", 1),
        ("saved_tokens", saved),
    ] {
        assert!(
            metrics.contains(&format!("\nctxfold_{name}_total {count}\n")),
            "{metrics}"
        );
    }
    for (key, attempts) in [("hush", 1), ("other", 2)] {
        send(key, "bob").await.unwrap();
        assert_eq!(model.seen().len(), attempts);
    }
    let log = proxy.log();
    assert_eq!(log.matches("Folded a request").count(), 3);
    assert!(log.contains("the server's window of 16,000 tokens"));
    assert!(log.contains("/compact") && !["hush", "ada", "sums"].iter().any(|it| log.contains(it)));
}

#[tokio::test]
async fn a_packed_body_goes_as_it_came_and_is_folded_unpacked() {
    let (model, body) = (Model::start().await, history("ada", 40));
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    gzip.write_all(body.as_bytes()).unwrap();
    let zstd = zstd::encode_all(body.as_bytes(), 3).unwrap();
    for (coding, packed) in [("gzip", gzip.finish().unwrap()), ("zstd", zstd)] {
        let proxy = Proxy::start(&model.url, &[]);
        let request = proxy
            .post(CHAT, packed.clone())
            .header("content-encoding", coding);
        assert_eq!(ask(request).await, (200, DONE.into()));
        let [first, second] = &model.seen()[..] else {
            panic!()
        };
        assert!(first.body() == &packed && second.body().starts_with(b"{"));
    }
}

#[tokio::test]
async fn a_window_holds_for_its_model_and_a_fold_may_be_asked_for_below_it() {
    let model = Model::start().await;
    for (options, is_folded) in [
        (["--window", "m=8k"], true),
        (["--window", "other=8k"], false),
        (["--fold-at", "8k"], true),
    ] {
        let proxy = Proxy::start(&model.url, &options);
        let response = proxy.post(CHAT, history("ada", 15)).send().await.unwrap();
        assert_eq!(
            response.headers().contains_key("ctxfold-sent-tokens"),
            is_folded
        );
        assert_eq!(model.seen().len(), 1);
    }
}

#[tokio::test]
async fn two_copies_behind_round_robin_send_the_same_bytes_as_one() {
    let model = Model::start().await;
    let [alone, pair @ ..] = [(); 3].map(|()| Proxy::start(&model.url, &["--window", "8k"]));
    for (turns, copy) in (16..40).zip(pair.iter().cycle()) {
        for proxy in [&alone, copy] {
            ask(proxy.post(CHAT, history("ada", turns))).await;
        }
        let [first, second] = &model.seen()[..] else {
            panic!()
        };
        assert!(first.body() == second.body(), "at {turns} turns");
    }
}
