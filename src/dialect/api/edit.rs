//! What ctxfold changes in a caller's history.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::content::{self, Typed};
use super::json::{self, Object};
use super::request::Request;
use crate::model::{Block, Body, Content, Directive, Kind, Message, Op, Seq};

/// One event of a transaction. A caller has no log, so it is never a row.
#[derive(Clone, Debug)]
pub(crate) enum Edit {
    /// A span gives way to new content. [`Request::content`] spells that in the API's own form.
    Replace {
        start: Seq,
        end: Seq,
        what: What,
        content: Content,
    },
    Direct(Directive),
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

    /// The event that it is, at `seq`.
    pub fn event(&self, seq: Seq) -> Option<Body> {
        let (start, end) = (self.start, self.end);
        Some(content::node(
            self.message(seq)?,
            Op::Replace { start, end },
        ))
    }

    fn message(&self, seq: Seq) -> Option<Message> {
        let blocks = content::blocks(Some(self.content.get())).ok()?;
        let (kind, id) = match self.what.clone() {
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
            ..Message::new(kind, blocks)
        })
    }
}

impl Request {
    /// A string, or blocks where attachments stay. Those are copied from the caller's messages.
    pub fn content(&self, content: &Content) -> Option<Box<RawValue>> {
        let text = json::quoted(&content.text);
        if content.images.is_empty() {
            return RawValue::from_string(text).ok();
        }
        let mut blocks = vec![self.grammar.text_block(&text)];
        let attachments = content.images.iter();
        blocks.extend(attachments.filter_map(|image| self.attachment(&image.json)));
        RawValue::from_string(format!("[{}]", blocks.join(","))).ok()
    }

    /// The block that a label stands for.
    fn attachment(&self, label: &str) -> Option<String> {
        let item = self.item_where(|message| message.images().any(|it| it.json == label))?;
        let blocks = self.blocks_within(&Object::parse(self.layout.item(item)?)?);
        let is_it = |block: &&Typed| matches!(content::block(block), Ok(Some(Block::Image(image))) if image.json == label);
        Some(blocks.iter().find(is_it)?.object.unmarked())
    }

    /// The blocks of an item, with those of each result in place of it.
    fn blocks_within<'a>(&self, item: &Object<'a>) -> Vec<Typed<'a>> {
        let inner = |object: &Object<'a>| {
            let list = object.get(self.grammar.result_key);
            content::typed(list.or_else(|| object.get("content"))?).ok()?
        };
        let blocks = inner(item).into_iter().flatten();
        blocks
            .flat_map(|block| inner(&block.object).unwrap_or_else(|| vec![block]))
            .collect()
    }
}
