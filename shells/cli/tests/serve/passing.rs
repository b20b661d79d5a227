use std::convert::Infallible;

use http_body_util::channel::Sender;
use hyper::body::Bytes;
use tokio::sync::mpsc;

use crate::rig::{self, CHAT, Proxy, event, history};
use crate::{DONE, Model, ask, reply};

/// A request whose reply has begun with `start`, the sender of the rest, and the client that awaits it.
async fn begun(
    start: &str,
) -> (
    Proxy,
    Sender<Bytes, Infallible>,
    tokio::task::JoinHandle<reqwest::Response>,
) {
    let (senders, mut opened) = mpsc::unbounded_channel();
    let server = rig::upstream(move |_| {
        let (sender, response) = rig::stream();
        senders.send(sender).unwrap();
        response
    });
    let proxy = Proxy::start(&server.await, &[]);
    let request = proxy.post(CHAT, history("ada", 1));
    let client = tokio::spawn(async { request.send().await.unwrap() });
    let mut sender = opened.recv().await.unwrap();
    sender.send_data(start.to_owned().into()).await.unwrap();
    (proxy, sender, client)
}

#[tokio::test]
async fn other_requests_pass_as_they_are_below_the_upstreams_path() {
    let model = Model::start().await;
    let proxy = Proxy::start(&format!("{}/api/v1/", model.url), &["--window", "4k"]);
    let body = history("ada", 10);
    ask(proxy
        .get("/v1/models?limit=2")
        .header("connection", "x-hop")
        .header("x-hop", "1"))
    .await;
    ask(proxy.post("/messages/count_tokens", body.clone())).await;
    ask(proxy.post(CHAT, body.clone()).header("content-md5", "0")).await;
    ask(proxy.post(CHAT, "no JSON")).await;
    let [models, count, signed, text] = &model.seen()[..] else {
        panic!()
    };
    assert_eq!(models.uri(), "/api/v1/models?limit=2");
    assert!(
        !["x-hop", "transfer-encoding"]
            .iter()
            .any(|it| models.headers().contains_key(*it))
    );
    assert!(
        model
            .url
            .ends_with(models.headers()["host"].to_str().unwrap())
    );
    assert_eq!(count.uri(), "/api/v1/messages/count_tokens");
    assert!(count.body() == &body && signed.body() == &body && text.body() == "no JSON");
    assert_eq!(
        ask(proxy.get("/ctxfold/health")).await,
        (200, "ok\n".into())
    );
    assert_eq!(ask(proxy.post(CHAT, history("ada", 1))).await.1, DONE);
}

#[tokio::test]
async fn a_redirect_is_the_clients() {
    let elsewhere = Model::start().await;
    let location = elsewhere.url.clone();
    let server = rig::upstream(move |_| {
        let mut response = reply(307, "");
        response
            .headers_mut()
            .insert("location", location.parse().unwrap());
        response
    });
    let proxy = Proxy::start(&server.await, &[]);
    assert_eq!(ask(proxy.post(CHAT, history("ada", 1))).await.0, 307);
    assert!(elsewhere.seen().is_empty());
}

#[tokio::test]
async fn a_disconnect_ends_the_upstream_request_whether_the_reply_is_held_or_flows() {
    for (start, flows) in [(": waiting\n\n".into(), false), (event("Hi"), true)] {
        let (_proxy, mut sender, client) = begun(&start).await;
        if flows {
            drop(client.await.unwrap());
        } else {
            client.abort();
        }
        // Too little and too slowly to end the hold.
        let mut pause = tokio::time::interval(std::time::Duration::from_millis(20));
        let mut pings = 0;
        while sender.send_data(":\n".into()).await.is_ok() {
            pause.tick().await;
            pings += 1;
            assert!(pings < 1000, "the upstream request is still open");
        }
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_stream_passes_chunk_by_chunk_and_a_signal_lets_it_finish() {
    use std::io::{BufRead, BufReader};

    let (mut proxy, mut sender, client) = begun(&event("one")).await;
    let mut response = client.await.unwrap();
    assert_eq!(response.chunk().await.unwrap().unwrap(), event("one"));
    let kill = format!("kill -TERM {}", proxy.process.id());
    std::process::Command::new("sh")
        .args(["-c", &kill])
        .status()
        .unwrap();
    let mut log = BufReader::new(proxy.process.stderr.as_mut().unwrap()).lines();
    assert!(log.any(|line| line.unwrap().starts_with("Stopping")));

    sender.send_data(event("two").into()).await.unwrap();
    drop(sender);
    assert_eq!(response.text().await.unwrap(), event("two"));
    assert!(proxy.process.wait().unwrap().success());
}

#[tokio::test]
async fn many_streams_at_once_lose_no_byte_and_mix_no_text() {
    rig::streams_at_once(50, 10, 1, &[]).await;
}

#[tokio::test]
async fn what_came_before_the_upstream_broke_off_reaches_the_client() {
    use std::io::{Read, Write};
    const REQUEST: &str = r#"{"model":"m","messages":[{"role":"user","content":"Hi."}]}"#;
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy = Proxy::start(&format!("http://{}", listener.local_addr().unwrap()), &[]);
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let (mut read, mut byte) = (Vec::new(), [0]);
            while !read.ends_with(REQUEST.as_bytes()) && stream.read_exact(&mut byte).is_ok() {
                read.extend(byte);
            }
            let (head, sent) = (
                "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked",
                event("Half"),
            );
            let reply = format!("{head}\r\n\r\n{:x}\r\n{sent}\r\n", sent.len());
            stream.write_all(reply.as_bytes()).unwrap();
        }
    });
    for path in [CHAT, "/v1/other"].repeat(10) {
        let mut response = proxy.post(path, REQUEST).send().await.unwrap();
        assert_eq!(response.chunk().await.unwrap().unwrap(), event("Half"));
        assert!(response.chunk().await.is_err());
    }
}
