//! Search and read-back of folded text.

use serde::{Deserialize, Serialize};

use crate::session::History;
use crate::wire::Seq;

/// What to recall: words to search for, or one event to read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Recall {
    /// Words to search the folded text for.
    pub query: Option<String>,
    /// The event to read.
    pub seq: Option<Seq>,
}

/// What was recalled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Recalled {
    /// Whether the request could be answered.
    pub ok: bool,
    /// The event's text.
    pub text: Option<String>,
}

pub(crate) fn recall(history: History, request: &Recall) -> Recalled {
    let text = request.seq.and_then(|seq| Some(history.messages(seq).pop()?.text().into_owned()));
    Recalled { ok: text.is_some(), text }
}
