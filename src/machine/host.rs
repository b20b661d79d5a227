//! What a shell says about its host.

use serde::{Deserialize, Serialize};

use crate::budget::Route;

/// What the shell's host has and knows. The default is a closed log: no pruner, no compactor, no model.
///
/// ```
/// use ctxfold::{Host, Route};
///
/// let host = Host::live().with_trials().with_route(Route::new("local", "qwen")).with_declared_window(32_768);
/// assert!(host.live && host.trials && !host.pruner);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Host {
    /// The session is running, so its output reserve can be lowered.
    pub live: bool,
    /// The shell can carry out [`Command::Prune`](super::Command::Prune).
    pub pruner: bool,
    /// The shell can carry out [`Command::Compact`](super::Command::Compact).
    pub compactor: bool,
    /// The shell can carry out [`Command::WriteReport`](super::Command::WriteReport).
    pub model: bool,
    /// The route of the next request, where it may differ from the log's.
    pub route: Option<Route>,
    /// The window that the host declares for that route.
    pub declared_window: Option<u64>,
    /// The window as the user gave it. It outranks every other.
    pub given_window: Option<u64>,
    /// Requests above this many tokens are folded before they are sent, to save cost. One that cannot be made so
    /// small is held only to the window.
    #[cfg_attr(test, ts(optional = nullable))]
    pub fold_at: Option<u64>,
    /// The shell can carry out [`Command::Try`](super::Command::Try).
    #[cfg_attr(test, ts(as = "Option<_>", optional))]
    pub trials: bool,
    /// The output that the next request will reserve, where the shell knows that before the log does.
    #[cfg_attr(test, ts(optional = nullable))]
    pub reserve: Option<u64>,
    /// The adapter that serves the route, where the engine knows its habits: `pi-ai`, or `pi` inside that agent.
    #[cfg_attr(test, ts(optional = nullable))]
    pub adapter: Option<String>,
    /// A hash of the address and the credential behind the route. A limit that was stated to another does not bind it.
    #[cfg_attr(test, ts(optional = nullable))]
    pub account: Option<String>,
    /// The rescues that the current request has had, for a shell that starts a new machine after each.
    #[cfg_attr(test, ts(as = "Option<_>", optional))]
    pub rescues: u64,
}

impl Host {
    /// A running session, whose shell can do nothing optional yet.
    pub fn live() -> Self {
        Self {
            live: true,
            ..Self::default()
        }
    }

    /// Sets [`pruner`](Self::pruner).
    #[must_use]
    pub fn with_pruner(self) -> Self {
        Self {
            pruner: true,
            ..self
        }
    }

    /// Sets [`compactor`](Self::compactor).
    #[must_use]
    pub fn with_compactor(self) -> Self {
        Self {
            compactor: true,
            ..self
        }
    }

    /// Sets [`model`](Self::model).
    #[must_use]
    pub fn with_model(self) -> Self {
        Self {
            model: true,
            ..self
        }
    }

    /// Sets [`trials`](Self::trials).
    #[must_use]
    pub fn with_trials(self) -> Self {
        Self {
            trials: true,
            ..self
        }
    }

    /// Sets [`route`](Self::route).
    #[must_use]
    pub fn with_route(self, route: Route) -> Self {
        Self {
            route: Some(route),
            ..self
        }
    }

    /// Sets [`declared_window`](Self::declared_window).
    #[must_use]
    pub fn with_declared_window(self, tokens: u64) -> Self {
        Self {
            declared_window: Some(tokens),
            ..self
        }
    }

    /// Sets [`given_window`](Self::given_window).
    #[must_use]
    pub fn with_given_window(self, tokens: u64) -> Self {
        Self {
            given_window: Some(tokens),
            ..self
        }
    }

    /// Sets [`reserve`](Self::reserve).
    #[must_use]
    pub fn with_reserve(self, tokens: u64) -> Self {
        Self {
            reserve: Some(tokens),
            ..self
        }
    }

    /// Sets [`account`](Self::account).
    #[must_use]
    pub fn with_account(self, hash: impl Into<String>) -> Self {
        Self {
            account: Some(hash.into()),
            ..self
        }
    }

    /// Sets [`adapter`](Self::adapter).
    #[must_use]
    pub fn with_adapter(self, name: impl Into<String>) -> Self {
        Self {
            adapter: Some(name.into()),
            ..self
        }
    }
}
