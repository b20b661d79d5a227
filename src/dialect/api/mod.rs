//! The model APIs. Their host is a caller that sends its whole history, as an array of messages, with each request.
//!
//! [`layout`] finds the items in the text, and [`request`] reads each once, by its API's [`grammar`].
//! [`kinds`] says on which terms each block is in the history, and [`rates`] what it costs.
//! [`dialect`] turns a plan's changes into [`edit`]s, and [`render`] writes the request to send.

mod chat;
mod content;
mod dialect;
mod edit;
mod error;
mod file;
mod gemini;
mod grammar;
mod json;
mod kinds;
mod layout;
mod messages;
mod ollama;
mod output;
mod print;
mod rates;
mod reading;
mod render;
mod request;
mod responses;
mod tools;

pub(crate) use dialect::ApiDialect;
pub(crate) use edit::{Edit, Replacement, What};
pub use error::ConversationError;
use error::Unreadable;
use grammar::Grammar;
pub(crate) use grammar::user_item;
pub(crate) use json::{Object, elements};
use layout::Layout;
pub(crate) use layout::is_request;
pub(crate) use messages::UNTHOUGHT;
pub(crate) use print::Print;
use rates::Rates;
pub(crate) use reading::Reading;
pub(crate) use render::{Changes, Shown};
pub(crate) use request::Request;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// A model API whose requests carry the whole history.
///
/// ```
/// use ctxfold::Api;
///
/// assert_eq!(Api::of_path("/v1/messages?beta=true"), Some(Api::Messages));
/// assert_eq!(Api::of_path("/v1beta/models/m:streamGenerateContent?alt=sse"), Some(Api::Gemini));
/// assert_eq!(Api::of_path("/v1/messages/count_tokens"), None);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Api {
    /// Chat Completions, as OpenAI and most other servers speak it.
    #[default]
    Chat,
    /// Anthropic Messages, also on Vertex AI.
    Messages,
    /// OpenAI Responses.
    Responses,
    /// Gemini's own `generateContent`, also on Vertex AI.
    Gemini,
    /// Ollama's own `/api/chat`.
    Ollama,
}

/// The messages in one item, for a host that keeps an API's items in its files.
pub(crate) fn read_item(api: Api, model: &str, item: &str) -> Result<Vec<Reading>, Unreadable> {
    let rates = Rates::of(api, model, &Layout::default());
    api.grammar().read_item(item, rates)
}

impl Api {
    /// The API that answers at a path or URL.
    pub fn of_path(path: &str) -> Option<Self> {
        let path = path.split(['?', '#']).next()?.trim_end_matches('/');
        // Vertex AI serves other makers' bodies, and the counting of tokens, by the same method.
        let is_claude = path.contains("/publishers/anthropic/") && !path.contains("/count-tokens:");
        if is_claude && (path.ends_with(":rawPredict") || path.ends_with(":streamRawPredict")) {
            return Some(Self::Messages);
        }
        let endings = [
            ("/chat/completions", Self::Chat),
            ("/messages", Self::Messages),
            ("/responses", Self::Responses),
            (":generateContent", Self::Gemini),
            (":streamGenerateContent", Self::Gemini),
            ("/api/chat", Self::Ollama),
        ];
        let (_, api) = endings.into_iter().find(|(end, _)| path.ends_with(end))?;
        Some(api)
    }

    /// The API that a request's fields or new items give away. Plain texts read the same in most.
    ///
    /// `earlier` is what the known items gave away. Chat Completions outweighs the others, since many of its
    /// servers also take their blocks. Only Ollama's form of it outweighs that.
    fn of_shape(layout: &Layout, earlier: Option<Self>) -> Option<Self> {
        match layout.list_key {
            Some("input") => return Some(Self::Responses),
            Some("contents") => return Some(Self::Gemini),
            _ if ollama::is_own_body(layout) => return Some(Self::Ollama),
            _ => {}
        }
        let by_field = || {
            let has = |key| layout.field(key).is_some();
            (has("system") || has("anthropic_version")).then_some(Self::Messages)
        };
        let earlier = earlier.filter(|_| layout.items.iter().any(|it| it.known_from.is_some()));
        let signs = earlier
            .into_iter()
            .chain(layout.new_items().filter_map(Self::of_item));
        signs
            .min_by_key(|api| (*api != Self::Ollama, *api != Self::Chat))
            .or_else(by_field)
    }

    fn of_item(item: &str) -> Option<Self> {
        let item = Object::parse(item)?;
        let blocks = item.get("content").and_then(|it| content::typed(it).ok()?);
        let types: Vec<String> = blocks.into_iter().flatten().map(|it| it.kind).collect();
        if item.has("parts") && !item.has("content") {
            Some(Self::Gemini)
        } else if ollama::is_own(&item) {
            Some(Self::Ollama)
        } else if chat::is_own(&item, &types) {
            Some(Self::Chat)
        } else if messages::is_own(&types) {
            Some(Self::Messages)
        } else {
            responses::is_own(&item, &types).then_some(Self::Responses)
        }
    }

    pub(crate) fn grammar(self) -> &'static Grammar {
        match self {
            Self::Chat => &chat::GRAMMAR,
            Self::Messages => &messages::GRAMMAR,
            Self::Responses => &responses::GRAMMAR,
            Self::Gemini => &gemini::GRAMMAR,
            Self::Ollama => &ollama::GRAMMAR,
        }
    }

    /// An entry for a request's `tools`.
    pub(crate) fn tool(self, name: &str, description: &str, schema: Value) -> Value {
        match self {
            Self::Chat | Self::Ollama => json!({
                "type": "function",
                "function": { "name": name, "description": description, "parameters": schema },
            }),
            Self::Messages => {
                json!({ "name": name, "description": description, "input_schema": schema })
            }
            Self::Gemini => json!({
                "functionDeclarations": [{ "name": name, "description": description, "parametersJsonSchema": schema }],
            }),
            // Strict mode, the default here, would demand every parameter.
            Self::Responses => json!({
                "type": "function",
                "name": name,
                "description": description,
                "parameters": schema,
                "strict": false,
            }),
        }
    }
}
