//! The one server that the proxy talks to.

use std::error::Error as _;
use std::iter::successors;
use std::time::Duration;

use hyper::header::{CONNECTION, HOST, HeaderName};
use hyper::{HeaderMap, Method, Response, Uri};
use reqwest::{Body, Client, Url, redirect};

use super::guard::is_loopback;
use super::rejection::Rejection;
use crate::error::{Error, Result};

/// An answer may take minutes, and the client decides how long it waits. A connection does not.
const LONGEST_CONNECT: Duration = Duration::from_secs(30);
/// The start of the paths that OpenAI's and Anthropic's clients use.
const VERSION: &str = "/v1";
/// Headers that concern one connection, and are not passed on.
const HOP_BY_HOP: [&str; 10] = [
    "connection",
    "expect",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];

pub struct Upstream {
    url: Url,
    client: Client,
}

impl Upstream {
    /// No error repeats the address, which may hold a key.
    pub fn new(address: &str) -> Result<Self> {
        let is_web = |url: &Url| matches!(url.scheme(), "http" | "https");
        let Some(url) = Url::parse(address).ok().filter(is_web) else {
            return Err(Error::usage(
                "give --upstream as an http or https address, such as https://api.anthropic.com",
            ));
        };
        let has_user = !url.username().is_empty() || url.password().is_some();
        if has_user || url.query().is_some() || url.fragment().is_some() {
            return Err(Error::usage(
                "give --upstream without a user, a password or a query: the proxy holds no key, and each client sends its own",
            ));
        }
        let client = client_for(&url).map_err(|error| {
            let message = format!(
                "cannot set up TLS: {}. Install the system's root certificates, or name a file of them in SSL_CERT_FILE",
                causes(error)
            );
            Error::could_not("tls-failed", message)
        })?;
        Ok(Self { url, client })
    }

    pub fn base(&self) -> &str {
        self.url.as_str().trim_end_matches('/')
    }

    /// What a client of OpenAI's API adds to the proxy's address.
    pub fn version_path(&self) -> &'static str {
        let is_versioned = self.path().is_empty() || self.path().ends_with(VERSION);
        if is_versioned { VERSION } else { "" }
    }

    fn path(&self) -> &str {
        self.url.path().trim_end_matches('/')
    }

    /// A request's path goes after the upstream's. Servers document their address with or without `/v1`, so one
    /// that both have stands once.
    pub fn url_for(&self, uri: &Uri) -> std::result::Result<Url, Rejection> {
        let path = uri.path().strip_prefix(VERSION);
        let path = path.filter(|rest| rest.starts_with('/') && self.path().ends_with(VERSION));
        let mut url = self.url.clone();
        url.set_path(&[self.path(), path.unwrap_or(uri.path())].concat());
        url.set_query(uri.query());
        // `..` has been resolved by now.
        let rest = url.path().strip_prefix(self.path());
        let is_below = rest.is_some_and(|rest| rest.starts_with('/'));
        is_below.then_some(url).ok_or(Rejection::OtherServer)
    }

    /// Dropping the future, or the reply's body, ends the request.
    pub async fn send(
        &self,
        method: Method,
        url: Url,
        mut headers: HeaderMap,
        body: Body,
    ) -> std::result::Result<Response<Body>, Rejection> {
        drop_hop_by_hop(&mut headers);
        headers.remove(HOST);
        let request = self.client.request(method, url).headers(headers).body(body);
        let sent = request.send().await;
        let mut response = Response::from(sent.map_err(|it| Rejection::Unreachable(causes(it)))?);
        drop_hop_by_hop(response.headers_mut());
        // The client's connection has a version of its own.
        *response.version_mut() = hyper::Version::default();
        Ok(response)
    }
}

fn client_for(url: &Url) -> reqwest::Result<Client> {
    // It fails only where a provider is installed already.
    #[expect(
        deprecated,
        reason = "it lacks post-quantum key exchange, and the provider that has it is a large C build"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = Client::builder()
        .redirect(redirect::Policy::none())
        .connect_timeout(LONGEST_CONNECT);
    if url.host_str().is_some_and(is_loopback) {
        // Another machine's loopback is not this one's.
        builder = builder.no_proxy();
    }
    if url.scheme() == "http" {
        // A bare container has no root certificates, and needs none for this.
        builder = builder.tls_certs_only([]);
    }
    builder.build()
}

/// The error itself names the address, whose query may hold a key.
fn causes(error: reqwest::Error) -> String {
    let deepest = successors(error.source(), |it| (*it).source()).last();
    deepest
        .map(ToString::to_string)
        .unwrap_or_else(|| error.without_url().to_string())
}

fn drop_hop_by_hop(headers: &mut HeaderMap) {
    let lists = headers.get_all(CONNECTION).iter();
    let named = lists.flat_map(|list| list.to_str().unwrap_or_default().split(','));
    let names: Vec<HeaderName> = named
        .chain(HOP_BY_HOP)
        .filter_map(|name| name.trim().parse().ok())
        .collect();
    for name in names {
        headers.remove(name);
    }
}
