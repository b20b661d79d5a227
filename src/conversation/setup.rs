//! What the caller says once.

use std::collections::BTreeMap;
use std::fmt;

use crate::config::Config;
use crate::dialect::Api;
use crate::dialect::api::Request;
use crate::machine::Host;
use crate::session::Counter;

/// How a [`Conversation`](super::Conversation) or a [`Relay`](super::Relay) works. Everything is optional.
///
/// ```
/// use ctxfold::{Api, Conversation, Setup};
///
/// let conversation = Conversation::new(Setup::default().window(32_768).api(Api::Chat).alternating(true));
/// ```
#[derive(Clone, Default)]
pub struct Setup {
    pub(super) config: Config,
    window: Option<u64>,
    windows: BTreeMap<String, u64>,
    fold_at: Option<u64>,
    pub(super) api: Option<Api>,
    pub(super) alternating: bool,
    pub(super) is_closed: bool,
    pub(super) counter: Option<Counter>,
}

impl Setup {
    /// The settings.
    #[must_use]
    pub fn config(self, config: Config) -> Self {
        Self { config, ..self }
    }

    /// The model's window, in tokens. Without it, the first refusal teaches the limit.
    #[must_use]
    pub fn window(self, tokens: impl Into<Option<u64>>) -> Self {
        let window = tokens.into();
        Self { window, ..self }
    }

    /// The window of one model, by the name that requests give it. It outranks [`window`](Self::window).
    #[must_use]
    pub fn window_of(mut self, model: impl Into<String>, tokens: u64) -> Self {
        self.windows.insert(model.into(), tokens);
        self
    }

    /// Folds a request of more than so many tokens, though it would fit, to save cost. One that cannot be made so
    /// small is held only to the window.
    #[must_use]
    pub fn fold_at(self, tokens: impl Into<Option<u64>>) -> Self {
        let fold_at = tokens.into();
        Self { fold_at, ..self }
    }

    /// The API. Without it, each request's shape tells.
    #[must_use]
    pub fn api(self, api: Api) -> Self {
        let api = Some(api);
        Self { api, ..self }
    }

    /// Whether the model's chat template demands that the user and the assistant take turns. A digest then
    /// joins the user's messages beside it. Without it, one refusal shows that.
    #[must_use]
    pub fn alternating(self, alternating: bool) -> Self {
        Self {
            alternating,
            ..self
        }
    }

    /// The request is a file that nobody is about to send. There are no trials, its output limit stays, and the
    /// window counts as certain.
    #[must_use]
    pub fn closed(self) -> Self {
        Self {
            is_closed: true,
            ..self
        }
    }

    /// An exact tokenizer, in place of the built-in estimate.
    #[must_use]
    pub fn counter(self, counter: Counter) -> Self {
        let counter = Some(counter);
        Self { counter, ..self }
    }

    /// A window in a live setup is what the caller believes, and a server may still state a smaller one.
    pub(super) fn host(&self, request: &Request) -> Host {
        let is_live = !self.is_closed;
        let of_model = self.windows.get(&request.model().unwrap_or_default());
        let windows = [of_model.copied().or(self.window), request.window()];
        let window = windows.into_iter().flatten().min();
        Host {
            live: is_live,
            trials: is_live,
            declared_window: window.filter(|_| is_live),
            given_window: window.filter(|_| !is_live),
            fold_at: self.fold_at,
            ..Host::default()
        }
    }
}

impl fmt::Debug for Setup {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_struct("Setup")
            .field("window", &self.window)
            .field("windows", &self.windows)
            .field("fold_at", &self.fold_at)
            .field("api", &self.api)
            .field("alternating", &self.alternating)
            .field("is_closed", &self.is_closed)
            .finish_non_exhaustive()
    }
}
