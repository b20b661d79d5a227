//! Keeps web pages out. A page can send to a loopback port, and can even have its own name resolve to one.

use std::net::IpAddr;

use hyper::Method;
use hyper::header::{HOST, ORIGIN, UPGRADE};
use hyper::http::request::Parts;
use hyper::http::uri::Authority;

use super::rejection::Rejection;
use crate::args::Serve;

pub struct Guard {
    /// Other machines can connect, so any of this one's addresses may stand in `Host`.
    is_public: bool,
    hosts: Vec<String>,
    origins: Vec<String>,
}

impl Guard {
    pub fn new(options: &Serve) -> Self {
        let without_port = |host: &String| match host.parse::<Authority>() {
            Ok(authority) => authority.host().into(),
            Err(_) => host.clone(),
        };
        let origins = options.allow_origin.iter();
        Self {
            is_public: !options.listen.ip().is_loopback(),
            hosts: options.allow_host.iter().map(without_port).collect(),
            origins: origins.map(|it| it.trim_end_matches('/').into()).collect(),
        }
    }

    pub fn check(&self, head: &Parts) -> Result<(), Rejection> {
        let header = |name: &str| {
            head.headers
                .get(name)
                .map(|it| it.to_str().unwrap_or_default())
        };
        if head.method == Method::CONNECT || head.uri.authority().is_some() {
            return Err(Rejection::OtherServer);
        }
        let host = header(HOST.as_str()).and_then(|host| host.parse::<Authority>().ok());
        let Some(host) = host.filter(|host| self.is_own(host.host())) else {
            return Err(Rejection::ForeignHost);
        };
        let is_welcome = match header(ORIGIN.as_str()) {
            // A page that the upstream serves through the proxy has the proxy's own origin.
            Some(origin) => {
                is_among(origin, &self.origins)
                    || origin.strip_prefix("http://") == Some(host.as_str())
            }
            // A browser names no origin when a page loads an image or a script.
            None => !matches!(header("sec-fetch-site"), Some("cross-site" | "same-site")),
        };
        if !is_welcome {
            return Err(Rejection::ForeignOrigin);
        }
        match header(UPGRADE.as_str()) {
            Some(protocol) if protocol.eq_ignore_ascii_case("websocket") => {
                Err(Rejection::WebSocket)
            }
            _ => Ok(()),
        }
    }

    fn is_own(&self, host: &str) -> bool {
        is_loopback(host) || self.is_public && ip_of(host).is_some() || is_among(host, &self.hosts)
    }
}

pub fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || ip_of(host).is_some_and(|ip| ip.is_loopback())
}

fn ip_of(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

fn is_among(name: &str, names: &[String]) -> bool {
    names.iter().any(|it| it.eq_ignore_ascii_case(name))
}
