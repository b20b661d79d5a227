//! Search and read-back of a session's text, folded or not.

mod page;
mod range;
mod search;
mod terms;

use std::fmt;

pub use page::Page;
pub use search::Hit;
use serde::{Deserialize, Serialize};

use crate::model::{Kind, Message, Seq};
use crate::session::{History, Node};

/// What to recall: words to search for, or events to read.
///
/// ```
/// use ctxfold::{Recall, Seq};
///
/// let search = Recall::search("retry limit");
/// let mut read = Recall::read(Seq(42));
/// (read.start_line, read.end_line) = (Some(100), Some(140));
/// assert_ne!(search, read);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct Recall {
    /// Words to search for, in any letter case. What stands in double quotes must be found as it is. With `seq`,
    /// only that event is searched.
    pub query: Option<String>,
    /// Searches only what this side said.
    pub role: Option<Role>,
    /// The event to read or search.
    pub seq: Option<Seq>,
    /// The last event to read, where `seq` is the first of a range.
    pub end_seq: Option<Seq>,
    /// The first line to read, from 1.
    pub start_line: Option<usize>,
    /// The last line to read.
    pub end_line: Option<usize>,
    /// The first character to read in `start_line`, from 1, for a line that is longer than a page.
    pub start_column: Option<usize>,
    /// The size of a page, in bytes: 16,000 unless set.
    pub page_bytes: Option<usize>,
    /// The most hits: 8 unless set.
    pub hits: Option<usize>,
}

/// Whose words to search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// The user's, also those that came through a tool.
    User,
    /// The model's, with its calls.
    Assistant,
    /// The results of calls.
    Tool,
}

impl Recall {
    /// Searches the whole session.
    pub fn search(query: impl Into<String>) -> Self {
        Self {
            query: Some(query.into()),
            ..Self::default()
        }
    }

    /// Reads the messages from `first` to `last`, as they were before any fold.
    pub fn range(first: Seq, last: Seq) -> Self {
        Self {
            end_seq: Some(last),
            ..Self::read(first)
        }
    }

    /// Reads an event from its start.
    pub fn read(seq: Seq) -> Self {
        Self {
            seq: Some(seq),
            ..Self::default()
        }
    }
}

/// What was recalled. It displays as text for a model.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Recalled {
    /// Whether the request could be answered. A search without hits is answered.
    pub ok: bool,
    /// What was found, or what is wrong with the request.
    pub message: String,
    /// The best hits, the best first.
    pub hits: Vec<Hit>,
    /// The text that was read.
    pub page: Option<Page>,
}

impl fmt::Display for Recalled {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)?;
        for hit in &self.hits {
            let seen = if hit.folded { "" } else { ", in view" };
            write!(
                formatter,
                "\n- seq {}, line {} ({}{seen}): {}",
                hit.seq, hit.line, hit.kind, hit.snippet
            )?;
        }
        match &self.page {
            Some(page) => write!(formatter, "\n\n{}", page.text),
            None => Ok(()),
        }
    }
}

pub(crate) fn recall(history: History, request: &Recall) -> Recalled {
    let query = request
        .query
        .as_deref()
        .map(str::trim)
        .filter(|query| !query.is_empty());
    let answer = match (query, request.seq, request.end_seq) {
        (Some(_), _, Some(_)) => {
            Err("A range is read, not searched. Leave out the query, or the last seq.".into())
        }
        (Some(query), _, None) => search::search(history, query, request),
        (None, Some(first), Some(last)) => range::range(history, first, last, request),
        (None, Some(seq), None) => {
            Text::of(history, seq).and_then(|text| page::read(seq, text, request))
        }
        (None, None, _) => Err("Give a query to search for, or a seq to read.".into()),
    };
    answer.unwrap_or_else(|message| Recalled {
        message,
        ..Recalled::default()
    })
}

/// Whether a node has words of its own. A digest, an excerpt or a shortened result only repeats others'.
fn is_original(node: &Node) -> bool {
    node.shadowed.is_empty() || matches!(node.kind, Kind::Summary | Kind::Report)
}

fn why_missing(history: History, seq: Seq) -> String {
    let mut earlier = history
        .session
        .surface
        .all()
        .filter_map(|it| it.terms().stands_for);
    if earlier.any(|(first, last)| (first..=last).contains(&seq)) {
        format!(
            "Message {seq} was folded before this history was saved. Only the first file still holds it."
        )
    } else {
        format!(
            "Event {seq} holds no message. Use a seq that a digest, an excerpt or a search gave."
        )
    }
}

/// What a message event holds. An inbox event's messages follow each other.
struct Text {
    text: String,
    images: Vec<serde_json::Value>,
}

impl Text {
    fn of(history: History, seq: Seq) -> Result<Self, String> {
        let messages = history.messages(seq);
        if messages.is_empty() {
            let note = history.note(seq).ok_or_else(|| why_missing(history, seq))?;
            return Ok(Self {
                text: note,
                images: Vec::new(),
            });
        }
        let images = messages.iter().flat_map(Message::images);
        Ok(Self {
            text: Self::joined(&messages),
            images: images
                .filter_map(|image| serde_json::from_str(&image.json).ok())
                .collect(),
        })
    }

    fn joined(messages: &[Message]) -> String {
        let texts: Vec<_> = messages.iter().map(Message::text).collect();
        texts.join("\n")
    }
}

#[cfg(test)]
mod tests;
