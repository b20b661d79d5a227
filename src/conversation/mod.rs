//! The front door for an array of messages.
//!
//! A [`Conversation`] is a shell of the machine that needs no IO: its log is a [`journal`] over the caller's
//! newest request. [`history`] takes requests in, [`exchange`] carries out the machine's commands, [`actions`]
//! offers them by name, and [`state`] saves it all. A [`Relay`] tells many conversations apart.

mod actions;
mod demands;
mod exchange;
mod history;
mod journal;
mod recall_tool;
mod relay;
mod replay;
mod setup;
mod state;

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

pub use exchange::{Fitted, Verdict};
pub use history::Update;
use journal::Journal;
pub use recall_tool::{RECALL_PENDING, RECALL_TOOL, recall_tool};
pub use relay::{Relay, RequestId};
pub use setup::Setup;

use crate::budget::Route;
use crate::dialect::Api;
use crate::dialect::api::{Changes, Request};
use crate::machine::Machine;
use crate::model::Seq;

/// Keeps one conversation within its model's window, for any [`Api`].
///
/// The caller keeps its whole history, and hands it over before each request: as a request body, or as a bare
/// array of messages. What comes back has the same shape and, but for what was folded or cut, the same bytes.
///
/// ```
/// use ctxfold::{Conversation, Setup};
/// use serde_json::json;
///
/// let mut messages = Vec::new();
/// for part in 1..=60 {
///     messages.push(json!({ "role": "user", "content": format!("Check part {part} of the ledger.") }));
///     messages.push(json!({ "role": "assistant", "content": "The sums agree. ".repeat(200) }));
/// }
/// messages.push(json!({ "role": "user", "content": "What is left?" }));
/// let request = json!({ "model": "any", "messages": messages }).to_string();
///
/// let mut conversation = Conversation::new(Setup::default().window(16_000));
/// let fitted = conversation.fit(&request)?;
/// assert!(fitted.outcome.is_some_and(|outcome| outcome.after.tokens < 16_000));
/// assert!(conversation.body().contains("What is left?"));
/// # Ok::<(), ctxfold::ConversationError>(())
/// ```
pub struct Conversation {
    setup: Setup,
    /// Where its requests go. Limits are learned for each endpoint and model.
    endpoint: String,
    /// The caller's newest request.
    request: Arc<Request>,
    journal: Journal,
    /// A journal that was loaded before any request came, and waits for its history.
    loaded: Option<Journal>,
    machine: Machine,
    /// The machine's mark store, once it has one.
    marks: Option<String>,
    /// The end of the newest request that this process has sent, and so the seq of its reply.
    sent: Seq,
    demands: demands::Demands,
    flight: exchange::Flight,
    reply: exchange::Awaited,
}

impl Conversation {
    /// Starts a conversation with no messages.
    pub fn new(setup: Setup) -> Self {
        let request = Request::empty(setup.api);
        Self {
            machine: replay::start(&setup, &request),
            setup,
            endpoint: String::new(),
            request: Arc::new(request),
            journal: Journal::default(),
            loaded: None,
            marks: None,
            sent: Seq(0),
            demands: demands::Demands::default(),
            flight: exchange::Flight::default(),
            reply: exchange::Awaited::No,
        }
    }

    /// Whether a file that starts with these bytes is a request body or a bare array, and no host's log.
    ///
    /// ```
    /// use ctxfold::Conversation;
    ///
    /// assert!(Conversation::recognises(b"{\r\n  \"model\": \"any\","));
    /// assert!(!Conversation::recognises(br#"{"type":"session","version":4,"id":"demo"}"#));
    /// ```
    pub fn recognises(start: &[u8]) -> bool {
        crate::dialect::api::is_request(start)
    }

    /// The API of the newest request.
    pub fn api(&self) -> Api {
        self.request.api.unwrap_or_default()
    }

    /// The request to send, in the shape of the newest one given.
    pub fn body(&self) -> Cow<'_, str> {
        self.changed_body()
            .map_or(Cow::Borrowed(&self.request.layout.text), Cow::Owned)
    }

    /// Whether [`body`](Self::body) differs from the newest request given.
    pub fn is_changed(&self) -> bool {
        self.changes().is_some()
    }

    fn changed_body(&self) -> Option<String> {
        let body = self.request.render(&self.changes()?);
        debug_assert!(body.is_some(), "a part is not what it was read as");
        body
    }

    fn changes(&self) -> Option<Changes<'_>> {
        let journal = self.flight.journal_on_trial().unwrap_or(&self.journal);
        let changes = Changes {
            surface: journal.shown(&self.request, self.unsigns()),
            reserve: self.lowered_reserve(),
            alternating: self.setup.alternating || self.demands.takes_turns,
        };
        (changes.surface.is_some() || changes.reserve.is_some()).then_some(changes)
    }

    /// Whether thinking is left out where its signature is void.
    fn unsigns(&self) -> bool {
        let is_signed = !self.request.grammar.signed_types.is_empty();
        is_signed && !self.demands.keeps_thinking && !self.request.server_drops_thinking()
    }

    fn route(&self) -> Route {
        Route {
            provider: self.endpoint.clone(),
            model: self.request.model().unwrap_or_default(),
        }
    }
}

impl Default for Conversation {
    fn default() -> Self {
        Self::new(Setup::default())
    }
}

/// It shows no text of the conversation.
impl fmt::Debug for Conversation {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_struct("Conversation")
            .field("api", &self.request.api)
            .field("setup", &self.setup)
            .field("machine", &self.machine)
            .finish_non_exhaustive()
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/guides/rust.md")]
struct Guide;
