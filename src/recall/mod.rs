//! Search and read-back of folded text.

mod page;
mod search;

use std::fmt;

pub use page::Page;
pub use search::Hit;
use serde::{Deserialize, Serialize};

use crate::model::Seq;
use crate::session::History;

/// What to recall: words to search the folded text for, or one event to read.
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
    /// Words to search for, in any letter case. With `seq`, only that event is searched.
    pub query: Option<String>,
    /// The event to read or search.
    pub seq: Option<Seq>,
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

impl Recall {
    /// Searches everything that is folded.
    pub fn search(query: impl Into<String>) -> Self {
        Self {
            query: Some(query.into()),
            ..Self::default()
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
        for Hit {
            seq,
            kind,
            line,
            snippet,
            ..
        } in &self.hits
        {
            write!(formatter, "\n- seq {seq}, line {line} ({kind}): {snippet}")?;
        }
        self.page
            .iter()
            .try_for_each(|page| write!(formatter, "\n\n{}", page.text))
    }
}

pub(crate) fn recall(history: History, request: &Recall) -> Recalled {
    let answer = match (
        request
            .query
            .as_deref()
            .map(str::trim)
            .filter(|query| !query.is_empty()),
        request.seq,
    ) {
        (Some(query), only) => search::search(history, query, only, request.hits.unwrap_or(8)),
        (None, Some(seq)) => text_of(history, seq).and_then(|text| page::page(seq, &text, request)),
        (None, None) => Err("Give a query to search for, or a seq to read.".into()),
    };
    answer.unwrap_or_else(|message| Recalled {
        message,
        ..Recalled::default()
    })
}

/// The exact text of a message event. An inbox event's messages follow each other.
fn text_of(history: History, seq: Seq) -> Result<String, String> {
    let messages = history.messages(seq);
    if messages.is_empty() {
        return Err(format!(
            "Event {seq} holds no message. Use a seq that a digest, an excerpt or a search gave."
        ));
    }
    Ok(messages
        .iter()
        .map(|message| message.text())
        .collect::<Vec<_>>()
        .join("\n"))
}

#[cfg(test)]
mod tests;
