//! The sizes that a request must keep to.

use serde::Serialize;

use super::Route;
use super::gauge::Gauge;
use super::server::Server;
use crate::session::Size;

/// Where a limit comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Source {
    /// The user gave it for this run.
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
}

/// The limit that a session is held to, in the server's count.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Limit {
    /// The smallest window known.
    pub window_tokens: u64,
    /// Where that comes from.
    pub source: Source,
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
}

/// What the user and the shell say about limits.
pub(crate) struct Policy {
    pub fit_ratio: f64,
    pub target_ratio: f64,
    pub fallback: u64,
    pub declared: Option<u64>,
    pub given: Option<u64>,
}

/// Uncalibrated sizes, each at most the one before.
#[derive(Clone, Debug)]
pub(crate) struct Goal {
    /// Above this a request is known to fail. Only declared, stated and refused sizes set it.
    pub ceiling: Size,
    /// Up to this a session is left alone.
    pub quiet: Size,
    /// A plan must end at or below this.
    pub fit: Size,
    /// A plan aims at this.
    pub target: Size,
    /// `fit` and `target` are guessed from a refusal without figures.
    pub is_guess: bool,
    pub limit: Limit,
    gauge: Gauge,
}

#[derive(Clone, Copy)]
struct Lines {
    ceiling: u64,
    quiet: u64,
    fit: u64,
    target: u64,
    is_guess: bool,
}

impl Lines {
    fn new(gauge: &Gauge, room: Option<u64>, overhead: u64, policy: &Policy) -> Self {
        let line = |ratio: f64| room.map_or(u64::MAX, |room| gauge.unscaled(room as f64 * ratio));
        let (ceiling, fit) = (line(1.0), line(policy.fit_ratio));
        let known = Self {
            ceiling,
            quiet: fit,
            fit,
            target: line(policy.target_ratio).min(fit),
            is_guess: false,
        };
        let Some((refused, guess)) = gauge.refused.zip(gauge.guess(overhead)) else {
            return known;
        };
        let below_refused = (refused / 10 * 9).min(known.fit);
        let fit = (guess + guess / 5).min(below_refused);
        Self {
            ceiling: ceiling.min(refused.saturating_sub(1)),
            quiet: if gauge.refusing { fit } else { below_refused },
            fit,
            target: guess.min(known.target),
            is_guess: fit < known.fit,
        }
    }
}

impl Goal {
    pub(super) fn new(
        server: &Server,
        route: &Route,
        reserve: u64,
        overhead: Size,
        policy: &Policy,
    ) -> Self {
        let mut gauge = server.tokens;
        let declared = policy.declared.map(|window| (window, Source::ModelInfo));
        let declared = declared.or(server.declared.map(|window| (window, Source::Session)));
        let observed = gauge
            .stated
            .map(|window| (window, Source::ObservedOverride));
        let smallest = [declared, observed]
            .into_iter()
            .flatten()
            .min_by_key(|(window, _)| *window);
        let known = policy
            .given
            .map(|window| (window, Source::Given))
            .or(smallest);
        if policy.given.is_some() {
            gauge.forget_refusal();
        }
        let reserve_tokens = server.counted(reserve);
        let (window, source) = known.unwrap_or((policy.fallback, Source::Config));
        let mut tokens = Lines::new(
            &gauge,
            Some(window.saturating_sub(reserve_tokens)),
            overhead.tokens,
            policy,
        );
        if known.is_none() {
            tokens.ceiling = gauge
                .refused
                .map_or(u64::MAX, |refused| refused.saturating_sub(1));
        }
        let bytes = Lines::new(&server.bytes, server.bytes.stated, overhead.bytes, policy);
        let refused = |gauge: &Gauge| gauge.refused.map(|refused| gauge.scaled(refused));
        let bound = refused(&gauge)
            .map(|refused| refused.saturating_add(reserve_tokens))
            .filter(|bound| *bound < window);
        let (window_tokens, source) =
            bound.map_or((window, source), |bound| (bound, Source::Refused));
        let named = |name: &String| Some(name.clone()).filter(|name| !name.is_empty());
        let size = |line: fn(Lines) -> u64| Size {
            tokens: line(tokens),
            bytes: line(bytes),
        };
        Self {
            ceiling: size(|lines| lines.ceiling),
            quiet: size(|lines| lines.quiet),
            fit: size(|lines| lines.fit),
            target: size(|lines| lines.target),
            is_guess: tokens.is_guess || bytes.is_guess,
            limit: Limit {
                window_tokens,
                source,
                declared: declared.map(|(window, _)| window),
                observed: gauge.stated,
                reserve_tokens,
                fit_tokens: gauge.scaled(tokens.quiet),
                bytes: [server.bytes.stated, refused(&server.bytes)]
                    .into_iter()
                    .flatten()
                    .min(),
                provider: named(&route.provider),
                model: named(&route.model),
            },
            gauge,
        }
    }

    /// The server's count of `size`.
    pub fn tokens(&self, size: Size) -> u64 {
        self.gauge.scaled(size.tokens)
    }

    /// The engine's count of what the server would count as `tokens`.
    pub fn unscaled(&self, tokens: u64) -> u64 {
        self.gauge.unscaled(tokens as f64)
    }

    /// A guess that cannot be met gives way to anything clearly below the refused size.
    pub fn relaxed(&self, size: Size) -> Option<Self> {
        let fit = Size {
            tokens: self.ceiling.tokens / 20 * 19,
            bytes: self.ceiling.bytes / 20 * 19,
        };
        (self.is_guess && !size.is_within(fit)).then(|| Self {
            fit,
            ..self.clone()
        })
    }
}
