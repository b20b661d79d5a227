//! One request of a client: it is answered here, passed through, or taken through the engine's steps.

use std::num::NonZeroUsize;
use std::sync::Arc;

use ctxfold::Api;
use ctxfold::http::{
    CREDENTIAL_HEADERS, CREDENTIAL_PARAMETERS, Changed, Gateway, Head, Step, Target,
};
use hyper::body::{Bytes, Incoming};
use hyper::header::{
    ACCEPT_ENCODING, AUTHORIZATION, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, HeaderValue,
};
use hyper::{HeaderMap, Method, Request, Response};
use reqwest::{Body, Url};
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;
use tokio::task::block_in_place;

use super::flush::Flushed;
use super::guard::Guard;
use super::intake::{self, Coding, MOST_BYTES_UNDER_WAY, Share};
use super::metrics::{Metrics, log};
use super::rejection::Rejection;
use super::reply::{self, Counted};
use super::upstream::Upstream;
use crate::clock;

const IDEMPOTENCY_KEY: &str = "idempotency-key";

type Answer = Result<Response<Body>, Rejection>;

pub struct Proxy {
    gateway: Gateway,
    upstream: Upstream,
    guard: Guard,
    metrics: Arc<Metrics>,
    memory: Arc<Semaphore>,
    /// Unpacking and reading a body takes a core, and memory that is charged only afterwards.
    cores: Semaphore,
}

/// A client's request, as it would go to the upstream.
struct Outgoing {
    method: Method,
    url: Url,
    headers: HeaderMap,
}

impl Proxy {
    pub fn new(gateway: Gateway, upstream: Upstream, guard: Guard) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        Self {
            gateway,
            upstream,
            guard,
            metrics: Arc::default(),
            memory: Arc::new(Semaphore::new(MOST_BYTES_UNDER_WAY)),
            cores: Semaphore::new(cores),
        }
    }

    pub async fn answer(&self, request: Request<Incoming>) -> Response<Body> {
        let api = Api::of_path(request.uri().path()).unwrap_or_default();
        let answer = self.route(request).await.map(|it| it.map(Flushed::wrap));
        answer.unwrap_or_else(|rejection| {
            self.metrics.errors.add(1);
            if matches!(rejection, Rejection::Unreachable(_)) {
                log(&rejection.message());
            }
            rejection.response(api)
        })
    }

    async fn route(&self, request: Request<Incoming>) -> Answer {
        let (head, body) = request.into_parts();
        let url = self
            .guard
            .check(&head)
            .and_then(|()| self.upstream.url_for(&head.uri));
        match (&url, head.uri.path()) {
            (Ok(_), "/ctxfold/health") => return Ok(text("ok\n".into())),
            (Ok(_), "/ctxfold/metrics") => return Ok(text(self.metrics.exposition())),
            _ => self.metrics.requests.add(1),
        }
        let url = match url {
            Ok(url) => url,
            Err(rejection) => {
                intake::drain(body);
                return Err(rejection);
            }
        };
        let request = Outgoing {
            method: head.method,
            url,
            headers: head.headers,
        };
        match Target::of(&request.head()).zip(Coding::of(&request.headers)) {
            Some((target, coding)) => self.serve(request, target, coding, body).await,
            None => {
                self.send(&request, request.headers.clone(), Body::wrap(body))
                    .await
            }
        }
    }

    async fn serve(
        &self,
        mut request: Outgoing,
        target: Target,
        coding: Coding,
        body: Incoming,
    ) -> Answer {
        let mut share = Share::of(&self.memory);
        let body = intake::read(body, &mut share).await?;
        let core = self.cores.acquire().await;
        let exchange = block_in_place(|| {
            let (text, hash) = (coding.text(&body, &mut share)?, request.credential_hash());
            Ok(text.and_then(|text| self.gateway.begin(target, &hash, text, clock::now())))
        })?;
        drop(core);
        let Some(exchange) = exchange else {
            return self
                .send(&request, request.headers.clone(), body.into())
                .await;
        };
        // The engine must be able to read the reply.
        let identity = HeaderValue::from_static("identity");
        request.headers.insert(ACCEPT_ENCODING, identity);
        self.exchange(&request, body, Counted::new(exchange, &self.metrics))
            .await
    }

    async fn exchange(&self, request: &Outgoing, body: Bytes, mut counted: Counted) -> Answer {
        let mut replies = Vec::new();
        loop {
            let (headers, body) = match block_in_place(|| counted.exchange.request()) {
                Some(changed) => (request.headers_for(&changed), changed.body.into()),
                None => (request.headers.clone(), body.clone().into()),
            };
            let response = self.send(request, headers, body).await?;
            let (reply, step) = reply::hold(response, &mut counted, Share::of(&self.memory)).await;
            replies.push(reply);
            if let Step::Deliver { nth } = step {
                return Ok(reply::deliver(replies.swap_remove(nth), counted));
            }
        }
    }

    async fn send(&self, request: &Outgoing, headers: HeaderMap, body: Body) -> Answer {
        let (method, url) = (request.method.clone(), request.url.clone());
        self.upstream.send(method, url, headers, body).await
    }
}

impl Outgoing {
    /// It holds no secret, and no coding: the engine gets the body unpacked or not at all.
    fn head(&self) -> Head {
        let value = |name: &str| self.headers.get(name)?.to_str().ok();
        let address = self.url.origin().ascii_serialization() + self.url.path();
        let names = self.headers.keys().filter(|name| *name != CONTENT_ENCODING);
        let scheme = value(AUTHORIZATION.as_str()).and_then(|it| it.split_once(' '));
        let mut head = Head::new(self.method.as_str(), address);
        head.header_names = names.map(ToString::to_string).collect();
        head.auth_scheme = scheme.map(|(scheme, _)| scheme.into());
        head.idempotency_key = value(IDEMPOTENCY_KEY).map(Into::into);
        head
    }

    fn credential_hash(&self) -> String {
        let mut hasher = Sha256::new();
        let mut add = |name: &str, value: &[u8]| {
            hasher.update(format!("{name} {} ", value.len()));
            hasher.update(value);
        };
        for name in CREDENTIAL_HEADERS {
            let values = self.headers.get_all(*name).iter();
            values.for_each(|value| add(name, value.as_bytes()));
        }
        for (name, value) in self.url.query_pairs() {
            if CREDENTIAL_PARAMETERS.contains(&&*name) {
                add(&name, value.as_bytes());
            }
        }
        format!("{:x}", hasher.finalize())
    }

    /// A changed body goes unpacked.
    fn headers_for(&self, changed: &Changed) -> HeaderMap {
        let mut headers = self.headers.clone();
        headers.remove(CONTENT_LENGTH);
        headers.remove(CONTENT_ENCODING);
        if let Some(Ok(key)) = changed
            .idempotency_key
            .as_deref()
            .map(HeaderValue::from_str)
        {
            headers.insert(IDEMPOTENCY_KEY, key);
        }
        headers
    }
}

fn text(body: String) -> Response<Body> {
    let mut response = Response::new(body.into());
    let kind = HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8");
    response.headers_mut().insert(CONTENT_TYPE, kind);
    response
}
