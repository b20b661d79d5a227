use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use crate::rig::{self, CHAT, Proxy, history};
use crate::{Model, ask, reply};

/// The status of the answer to a head that no library would send.
fn status_of(proxy: &Proxy, line: &str, more: &str) -> String {
    let mut stream = TcpStream::connect(proxy.url.trim_start_matches("http://")).unwrap();
    write!(stream, "{line} HTTP/1.1\r\nhost: localhost\r\n{more}\r\n").unwrap();
    let mut start = [0; 12];
    stream.read_exact(&mut start).unwrap();
    String::from_utf8_lossy(&start[9..]).into()
}

#[tokio::test]
async fn only_its_own_clients_reach_only_its_upstream() {
    let model = Model::start().await;
    let options = [
        "--allow-host",
        "fold.test",
        "--allow-origin",
        "http://app.test/",
    ];
    let proxy = Proxy::start(&format!("{}/base", model.url), &options);
    for (name, value, status) in [
        ("host", "rebound.test", 403),
        ("host", "localhost.rebound.test", 403),
        ("host", "localhost:1", 200),
        ("host", "[::1]:1", 200),
        ("host", "FOLD.test:1", 200),
        ("origin", "http://page.test", 403),
        ("origin", "http://localhost:5173", 403),
        ("origin", "null", 403),
        ("origin", "http://app.test", 200),
        ("origin", &proxy.url, 200),
        ("sec-fetch-site", "cross-site", 403),
        ("upgrade", "websocket", 426),
    ] {
        let request = proxy.post(CHAT, history("ada", 1)).header(name, value);
        assert_eq!(ask(request).await.0, status, "{name}: {value}");
        assert_eq!(model.seen().len(), usize::from(status == 200));
    }
    let other = Model::start().await;
    let authority = other.url.trim_start_matches("http://");
    for line in [
        &format!("GET {}/", other.url),
        &format!("CONNECT {authority}"),
        "GET /../admin",
        "GET /%2e%2e/basement",
    ] {
        assert_eq!(status_of(&proxy, line, ""), "403", "{line}");
    }
    ask(proxy.get(&format!("//{authority}/"))).await;
    assert_eq!((model.seen().len(), other.seen().len()), (1, 0));
}

#[tokio::test]
async fn a_body_past_the_limit_is_refused_in_its_apis_shape() {
    let model = Model::start().await;
    let proxy = Proxy::start(&model.url, &[]);
    let line = format!("POST {CHAT}");
    assert_eq!(
        status_of(&proxy, &line, "content-length: 200000000\r\n"),
        "413"
    );

    let megabyte = zstd::encode_all(&vec![b' '; 1 << 20][..], 1).unwrap();
    let request = proxy.post("/v1/messages", megabyte.repeat(4000));
    let (status, text) = ask(request.header("content-encoding", "zstd")).await;
    let error: Value = serde_json::from_str(&text).unwrap();
    assert_eq!((status, &error["type"]), (413, &"error".into()));
    assert!(
        error["error"]["message"]
            .as_str()
            .unwrap()
            .contains("128 MiB")
    );
    assert!(model.seen().is_empty());
}

#[tokio::test]
async fn an_upstream_that_gives_no_answer_is_named_without_the_key() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let proxy = Proxy::start(&format!("http://{}", listener.local_addr().unwrap()), &[]);
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    let (status, text) = ask(proxy.post(&format!("{CHAT}?key=hush"), history("ada", 1))).await;
    assert!(status == 502 && text.contains("--upstream"));
    assert!(!(text + &proxy.log()).contains("hush"));
}

#[tokio::test]
async fn the_proxy_variables_hold_for_any_upstream_but_the_loopback() {
    let between = rig::upstream(|request| reply(200, request.uri().to_string())).await;
    let direct = rig::upstream(|_| reply(200, "direct")).await;
    for (upstream, text) in [
        ("http://model.invalid", "http://model.invalid/v1/models"),
        (&direct, "direct"),
    ] {
        let mut command = rig::command(upstream, &[]);
        command.env_remove("NO_PROXY").env_remove("no_proxy");
        let proxy = Proxy::of(
            command
                .env("HTTP_PROXY", &between)
                .env("http_proxy", &between),
        );
        assert_eq!(ask(proxy.get("/v1/models")).await.1, text);
    }
}

#[test]
fn an_upstream_with_a_key_or_without_a_scheme_is_wrong_usage() {
    for upstream in [
        "localhost:1",
        "http://me:hush@localhost:1",
        "http://localhost:1?key=hush",
    ] {
        let output = rig::command(upstream, &[]).output().unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        assert!(
            output.status.code() == Some(2)
                && text.contains("--upstream")
                && !text.contains("hush")
        );
    }
}
