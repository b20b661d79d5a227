//! The model APIs. Their host is a caller that sends its whole history, as an array of messages, with each request.
//!
//! [`layout`] finds the items in the text, and [`request`] reads each once, by its API's [`grammar`].
//! [`dialect`] turns a plan's changes into [`edit`]s, and [`render`] writes the request to send.

mod chat;
mod content;
mod dialect;
mod edit;
mod error;
mod grammar;
mod json;
mod layout;
mod messages;
mod print;
mod render;
mod request;
mod responses;

pub(crate) use dialect::ApiDialect;
pub(crate) use edit::{Edit, Replacement};
pub use error::ConversationError;
use error::Unreadable;
use grammar::{Grammar, Reading};
use json::Object;
use layout::Layout;
pub(crate) use layout::is_request;
pub(crate) use print::Print;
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
    /// Anthropic Messages.
    Messages,
    /// OpenAI Responses.
    Responses,
}

impl Api {
    /// The API that answers at a path or URL.
    pub fn of_path(path: &str) -> Option<Self> {
        let path = path.split(['?', '#']).next()?.trim_end_matches('/');
        let endings = [
            ("/chat/completions", Self::Chat),
            ("/messages", Self::Messages),
            ("/responses", Self::Responses),
        ];
        let (_, api) = endings.into_iter().find(|(end, _)| path.ends_with(end))?;
        Some(api)
    }

    /// The API that a request's fields or new items give away. Plain texts read the same in all three.
    ///
    /// `earlier` is what the known items gave away. Chat Completions outweighs the others, since many of its
    /// servers also take their blocks.
    fn of_shape(layout: &Layout, earlier: Option<Self>) -> Option<Self> {
        if layout.list_key == Some("input") {
            return Some(Self::Responses);
        }
        let by_field = || {
            let has = |key| layout.field(key).is_some();
            (has("system") || has("anthropic_version")).then_some(Self::Messages)
        };
        let earlier = earlier.filter(|_| layout.items.iter().any(|it| it.known_from.is_some()));
        let signs = earlier
            .into_iter()
            .chain(layout.new_items().filter_map(Self::of_item));
        signs.min_by_key(|api| *api != Self::Chat).or_else(by_field)
    }

    fn of_item(item: &str) -> Option<Self> {
        let item = Object::parse(item)?;
        let blocks = item.get("content").and_then(|it| content::typed(it).ok()?);
        let types: Vec<String> = blocks.into_iter().flatten().map(|it| it.kind).collect();
        if chat::is_own(&item, &types) {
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
        }
    }

    /// An entry for a request's `tools`.
    pub(crate) fn tool(self, name: &str, description: &str, schema: Value) -> Value {
        match self {
            Self::Chat => json!({
                "type": "function",
                "function": { "name": name, "description": description, "parameters": schema },
            }),
            Self::Messages => {
                json!({ "name": name, "description": description, "input_schema": schema })
            }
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
