//! `ctxfold serve`, between a real client and a scripted server.

#![cfg(test)]

mod folding;
mod passing;
mod rig;
mod safety;
#[cfg(target_os = "linux")]
mod tls;

use std::sync::{Arc, Mutex};

use hyper::body::Bytes;
use hyper::{Request, Response};
use reqwest::{Body, RequestBuilder};

const DONE: &str = r#"{"choices":[{"message":{"content":"Done."}}]}"#;

/// A model with a window of 16,000 tokens, which keeps what it is sent.
struct Model {
    url: String,
    requests: Arc<Mutex<Vec<Request<Bytes>>>>,
}

impl Model {
    async fn start() -> Self {
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let seen = Arc::clone(&requests);
        let url = rig::upstream(move |request| {
            let tokens = match request.headers().get("content-encoding") {
                Some(_) => 32_000,
                None => request.body().len() / 4,
            };
            seen.lock().unwrap().push(request);
            match tokens {
                ..=16_000 => reply(200, DONE),
                _ => reply(
                    400,
                    format!("prompt is too long: {tokens} tokens > 16000 maximum"),
                ),
            }
        });
        Self {
            url: url.await,
            requests,
        }
    }

    /// The requests since the last call.
    fn seen(&self) -> Vec<Request<Bytes>> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

fn reply(status: u16, body: impl Into<Body>) -> Response<Body> {
    Response::builder()
        .status(status)
        .body(body.into())
        .unwrap()
}

async fn ask(request: RequestBuilder) -> (u16, String) {
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}
