//! The built proxy, a scripted server behind it, and a client. The benchmark uses them too.

use std::convert::Infallible;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use http_body_util::BodyExt;
use http_body_util::channel::{Channel, Sender};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use reqwest::{Body, Client, RequestBuilder};
use serde_json::{Value, json};
use tokio::net::TcpListener;

pub const CHAT: &str = "/v1/chat/completions";

pub struct Proxy {
    pub url: String,
    pub process: Child,
    pub client: Client,
}

/// A client needs it even where it speaks no TLS.
pub fn crypto() -> Arc<rustls::crypto::CryptoProvider> {
    #[expect(deprecated, reason = "the proxy has no other")]
    let provider = rustls::crypto::ring::default_provider();
    let _ = provider.clone().install_default();
    Arc::new(provider)
}

pub fn command(upstream: &str, options: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ctxfold"));
    command.args([
        "serve",
        "--json",
        "--listen",
        "127.0.0.1:0",
        "--upstream",
        upstream,
    ]);
    command
        .args(options)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

impl Proxy {
    pub fn start(upstream: &str, options: &[&str]) -> Self {
        Self::of(&mut command(upstream, options))
    }

    pub fn of(command: &mut Command) -> Self {
        let mut process = command.spawn().unwrap();
        let mut line = String::new();
        BufReader::new(process.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        let ready: Value = serde_json::from_str(&line).unwrap();
        crypto();
        let client = Client::builder().no_proxy().tls_certs_only([]);
        Self {
            url: ready["url"].as_str().expect(&line).into(),
            process,
            client: client
                .redirect(reqwest::redirect::Policy::none())
                .build()
                .unwrap(),
        }
    }

    pub fn get(&self, path: &str) -> RequestBuilder {
        self.client.get(self.url.clone() + path)
    }

    pub fn post(&self, path: &str, body: impl Into<Body>) -> RequestBuilder {
        self.client.post(self.url.clone() + path).body(body)
    }

    /// Ends the process, and gives all else that it printed.
    pub fn log(mut self) -> String {
        self.process.kill().unwrap();
        let (out, err) = (self.process.stdout.take(), self.process.stderr.take());
        std::io::read_to_string(out.unwrap().chain(err.unwrap())).unwrap()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Starts a server on the loopback interface, and gives its address.
pub async fn upstream(
    answer: impl Fn(Request<Bytes>) -> Response<Body> + Send + Sync + 'static,
) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let answer = Arc::new(answer);
    tokio::spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            stream.set_nodelay(true).unwrap();
            let answer = Arc::clone(&answer);
            let service = service_fn(move |request: Request<Incoming>| {
                let answer = Arc::clone(&answer);
                async move {
                    let (head, body) = request.into_parts();
                    let body = body.collect().await?.to_bytes();
                    Ok::<_, hyper::Error>(answer(Request::from_parts(head, body)))
                }
            });
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        }
    });
    url
}

/// A reply whose chunks come through the sender, until that is dropped.
pub fn stream() -> (Sender<Bytes, Infallible>, Response<Body>) {
    let (sender, body) = Channel::new(1);
    (sender, Response::new(Body::wrap(body)))
}

pub fn event(text: &str) -> String {
    format!(
        "data: {}\n\n",
        json!({ "choices": [{ "delta": { "content": text } }] })
    )
}

/// A request of about 3,300 bytes and 800 tokens a turn.
pub fn history(who: &str, turns: usize) -> String {
    let turn = |nth| {
        [
            json!({ "role": "user", "content": format!("Check part {nth} for {who}.") }),
            json!({ "role": "assistant", "content": "The sums agree.\n".repeat(190) }),
        ]
    };
    let last = json!({ "role": "user", "content": format!("What is left for {who}?") });
    let messages: Value = (0..turns).flat_map(turn).chain([last]).collect();
    json!({ "model": "m", "messages": messages }).to_string()
}

/// Runs streams that are all open at once, and checks every byte of each. Each repeats its request's last words.
pub async fn streams_at_once(count: usize, events: usize, turns: usize, options: &[&str]) {
    let expected =
        move |words: String| (0..events).map(move |nth| event(&format!("{nth} {words}")));
    let all_open = Arc::new(tokio::sync::Barrier::new(count));
    let server = upstream(move |request| {
        let body: Value = serde_json::from_slice(request.body()).unwrap();
        let words = body["messages"].as_array().unwrap().last().unwrap()["content"].clone();
        let ((mut sender, response), all_open) = (stream(), Arc::clone(&all_open));
        tokio::spawn(async move {
            for (nth, event) in expected(words.as_str().unwrap().into()).enumerate() {
                sender.send_data(event.into()).await.unwrap();
                if nth == 0 {
                    all_open.wait().await;
                }
            }
        });
        response
    });
    let proxy = Proxy::of(command(&server.await, options).stderr(Stdio::null()));
    let mut replies = tokio::task::JoinSet::new();
    for who in 0..count {
        let request = proxy.post(CHAT, history(&format!("user{who}"), turns));
        replies.spawn(async move {
            let text = request.send().await.unwrap().text().await.unwrap();
            assert!(text == expected(format!("What is left for user{who}?")).collect::<String>());
        });
    }
    replies.join_all().await;
}
