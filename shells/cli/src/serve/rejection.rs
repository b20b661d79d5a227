//! The proxy's own errors. They are in the shape of the request's API, so that its clients show them.

use ctxfold::Api;
use ctxfold::http::error_body;
use hyper::header::{CONTENT_TYPE, HeaderValue, RETRY_AFTER};
use hyper::{Response, StatusCode};
use reqwest::Body;

use super::intake::{LONGEST_BODY, LONGEST_PAUSE};

pub enum Rejection {
    ForeignHost,
    ForeignOrigin,
    OtherServer,
    WebSocket,
    TooLarge,
    Unfinished,
    Full,
    /// With the cause, which holds nothing of the request.
    Unreachable(String),
}

impl Rejection {
    fn status(&self) -> StatusCode {
        match self {
            Self::ForeignHost | Self::ForeignOrigin | Self::OtherServer => StatusCode::FORBIDDEN,
            // On this one, Codex turns to HTTP at once.
            Self::WebSocket => StatusCode::UPGRADE_REQUIRED,
            Self::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Unfinished => StatusCode::REQUEST_TIMEOUT,
            Self::Full => StatusCode::SERVICE_UNAVAILABLE,
            Self::Unreachable(_) => StatusCode::BAD_GATEWAY,
        }
    }

    pub fn message(&self) -> String {
        let words = match self {
            Self::ForeignHost => {
                "does not know the name in Host. If it is yours, give it with --allow-host"
            }
            Self::ForeignOrigin => {
                "serves no web page of another origin. If it is yours, give it with --allow-origin"
            }
            Self::OtherServer => {
                "talks only to its upstream. Give its address as the base URL, not as an HTTP proxy"
            }
            Self::WebSocket => "carries no WebSocket. Use HTTP",
            Self::TooLarge => &format!(
                "takes a request body of at most {} MiB, unpacked. Compact the session, or send fewer attachments",
                LONGEST_BODY >> 20
            ),
            Self::Unfinished => &format!(
                "got only part of the request: it broke off, or paused for {} seconds. Send it again",
                LONGEST_PAUSE.as_secs()
            ),
            Self::Full => "has no memory free for another request. Try again in a moment",
            Self::Unreachable(cause) => &format!(
                "got no answer from its upstream ({cause}). Check --upstream and the network"
            ),
        };
        format!("ctxfold serve {words}.")
    }

    pub fn response(&self, api: Api) -> Response<Body> {
        let body = error_body(api, self.status().as_u16(), &self.message());
        let mut response = Response::new(body.into());
        *response.status_mut() = self.status();
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if matches!(self, Self::Full) {
            headers.insert(RETRY_AFTER, 1.into());
        }
        response
    }
}
