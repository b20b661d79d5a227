//! The three model APIs, and how a request's shape tells them apart.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::array::json::Object;
use super::array::{Grammar, Layout, content};
use super::{chat, messages, responses};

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
    pub(crate) fn of_shape(layout: &Layout, earlier: Option<Self>) -> Option<Self> {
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
