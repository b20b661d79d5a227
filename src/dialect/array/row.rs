//! The rows by which the engine reads a conversation: the caller's parts, and what ctxfold wrote.
//!
//! A caller has no log. A part's row is made from the newest request whenever it is asked for.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::content;
use super::grammar::Grammar;
use super::print::Print;
use super::request::Request;
use crate::model::{Block, Body, Directive, Kind, Message, Op, Seq};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Row<'a> {
    Part {
        print: Print,
        /// The ids of the calls that a stored reply's results answer.
        stored_calls: Vec<String>,
        #[serde(borrow)]
        system: Option<&'a RawValue>,
        items: Vec<&'a RawValue>,
    },
    Own(Record),
}

/// A row that ctxfold writes.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Record {
    Replacement(Replacement),
    /// A [`Directive`], as it is spelled.
    Directive(String),
}

/// A message that ctxfold wrote, and the span of the surface that gives way to it. It is saved.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Replacement {
    pub start: Seq,
    pub end: Seq,
    pub what: What,
    /// A string, or a list of blocks in the API's own form.
    pub content: Box<RawValue>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum What {
    /// A digest, or the pointer to one.
    Digest,
    Excerpt,
    /// A rewind's report, and its message id.
    Report(String),
    /// New content for a result, which keeps its place.
    Result {
        call: String,
        failed: bool,
    },
}

impl Record {
    pub fn row(self) -> Option<Box<RawValue>> {
        serde_json::value::to_raw_value(&Row::Own(self)).ok()
    }

    pub fn parse(row: &RawValue) -> Option<Self> {
        match serde_json::from_str(row.get()).ok()? {
            Row::Own(record) => Some(record),
            Row::Part { .. } => None,
        }
    }
}

impl Replacement {
    /// A new text for the result of `call`.
    pub fn of_result(seq: Seq, call: String, text: &str) -> Option<Self> {
        Some(Self {
            start: seq,
            end: seq,
            what: What::Result {
                call,
                failed: false,
            },
            content: serde_json::value::to_raw_value(text).ok()?,
        })
    }

    pub fn is_result(&self) -> bool {
        matches!(self.what, What::Result { .. })
    }

    /// Whether its span starts or ends at this message, or its text cites it.
    pub fn draws_on(&self, seq: Seq) -> bool {
        let is_cited = || self.content.get().contains(&format!("[{seq}]"));
        self.start == seq || self.end == seq || is_cited()
    }

    fn message(self, seq: Seq) -> Option<Message> {
        let blocks = content::blocks(Some(self.content.get())).ok()?;
        let (kind, id) = match self.what {
            What::Digest => (Kind::Digest, format!("ctxfold-digest-{seq}")),
            What::Excerpt => (Kind::Excerpt, format!("ctxfold-excerpt-{seq}")),
            What::Report(id) => (Kind::Report, id),
            What::Result { call, failed } => {
                let result = content::result(call, blocks);
                return Some(Message { failed, ..result });
            }
        };
        Some(Message {
            id: Some(id),
            ..content::message(kind, blocks)
        })
    }
}

impl Request {
    /// The row of a part.
    pub fn row(&self, index: usize) -> Option<String> {
        let part = self.parts.get(index)?;
        let system = self.system_json().filter(|_| index == 0).unwrap_or("null");
        let items = match self.blocks(part) {
            Some(blocks) => self.item_with(part.items.start, blocks)?,
            None => {
                let items: Vec<_> = part.items.clone().map(|item| self.item(item)).collect();
                items.join(",")
            }
        };
        let answered = self.stored_results(index).filter_map(|result| {
            let mut readings = self
                .grammar
                .read_item(&self.item(result.items.start))
                .ok()?;
            readings.pop()?.message.answers
        });
        let (print, calls) = (String::from(part.print), Value::from_iter(answered));
        Some(format!(
            r#"{{"part":{{"print":"{print}","stored_calls":{calls},"system":{system},"items":[{items}]}}}}"#
        ))
    }
}

impl<'a> Row<'a> {
    pub fn parse(row: &'a [u8]) -> Option<Self> {
        serde_json::from_str(simdutf8::basic::from_utf8(row).ok()?).ok()
    }

    pub fn body(self, seq: Seq, grammar: &Grammar) -> Option<Body> {
        let (message, op) = match self {
            Self::Own(Record::Directive(text)) => {
                return Directive::read(&text).map(Body::Directive);
            }
            Self::Own(Record::Replacement(replacement)) => {
                let (start, end) = (replacement.start, replacement.end);
                (replacement.message(seq)?, Op::Replace { start, end })
            }
            Self::Part {
                print,
                mut stored_calls,
                system,
                items,
            } => {
                let mut message = joined(system, &items, grammar)?;
                stored_calls.retain(|id| message.calls().all(|own| own != id));
                message
                    .blocks
                    .extend(stored_calls.into_iter().map(|id| Block::Call {
                        id,
                        name: "stored_call".into(),
                        arguments: String::new(),
                    }));
                // A mark is placed by the id of the message before it, and must go when that is edited.
                message.id = Some(format!("message-{seq}-{}", String::from(print)));
                (message, Op::Append)
            }
        };
        Some(Body::Node {
            message,
            op,
            prompt_tokens: None,
            price: 0,
            adapter: None,
        })
    }
}

/// The one message that a part's items add up to.
fn joined(system: Option<&RawValue>, items: &[&RawValue], grammar: &Grammar) -> Option<Message> {
    let mut messages = Vec::new();
    if let Some(system) = system {
        let blocks = content::blocks(Some(system.get())).ok()?;
        messages.push(content::message(Kind::System, blocks));
    }
    for item in items {
        let readings = grammar.read_item(item.get()).ok()?;
        messages.extend(readings.into_iter().map(|reading| reading.message));
    }
    messages.into_iter().reduce(|mut all, next| {
        all.blocks.extend(next.blocks);
        all
    })
}
