//! The limit that a session is held to, as callers are told.

use std::fmt;

use serde::Serialize;

use super::Ground;
use crate::text::numbers::counted;

/// Where a limit comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Source {
    /// The user gave it: for this run, in the settings, or for the route.
    Given,
    /// The host declares it for the model.
    ModelInfo,
    /// The log declares it.
    Session,
    /// `windowFallback`: nothing else is known.
    Config,
    /// A refusal stated it.
    ObservedOverride,
    /// A request of this size was refused without a figure, so the limit is lower.
    Refused,
    /// The server's usage stayed at this figure while requests grew, so it drops what lies beyond.
    Truncated,
}

/// The limit that a session is held to, in the server's count. It displays as a noun phrase.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Limit {
    /// The smallest window known.
    pub window_tokens: u64,
    /// Where that comes from.
    pub source: Source,
    /// Why the window, or else the limit on the body, is believed, where it was learned from the server.
    pub ground: Option<Ground>,
    /// The window that the host or the log declares.
    pub declared: Option<u64>,
    /// The window that a refusal stated.
    pub observed: Option<u64>,
    /// The reserved output, where the server counts it against the window; otherwise 0.
    pub reserve_tokens: u64,
    /// The most that a request may hold and still count as fitting.
    pub fit_tokens: u64,
    /// The limit on a request's body, where a refusal showed one.
    pub bytes: Option<u64>,
    /// The route's provider.
    pub provider: Option<String>,
    /// The route's model.
    pub model: Option<String>,
    /// The longest reply that the host's adapter allows at the session's present size, where it sets such a cap.
    pub reply_tokens: Option<u64>,
}

impl Limit {
    /// Where the window comes from, in a few words to put beside the figure.
    pub fn origin(&self) -> &'static str {
        match self.source {
            Source::Given => "as given",
            Source::ModelInfo | Source::Session => "as declared",
            Source::Config => "assumed, since none is known",
            Source::ObservedOverride => "as the server stated",
            Source::Refused => "a size that the server refused; the limit is lower",
            Source::Truncated => "where the server silently cuts requests short",
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let name = match self.source {
            Source::Given => "the given window of",
            Source::ModelInfo | Source::Session => "the declared window of",
            Source::Config => "an assumed window of",
            Source::ObservedOverride => "the server's window of",
            Source::Refused => "an unstated limit below",
            Source::Truncated => "the server's silent cut-off at",
        };
        write!(formatter, "{name} {}", counted(self.window_tokens, "token"))?;
        match self.bytes {
            Some(bytes) => write!(formatter, " and a body of {}", counted(bytes, "byte")),
            None => Ok(()),
        }
    }
}
