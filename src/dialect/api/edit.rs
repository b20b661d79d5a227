//! What ctxfold changes in a caller's history.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::json::{self, Object};
use super::ollama;
use super::rates::Rates;
use super::reading::Draft;
use super::request::Request;
use crate::model::{Body, Content, Directive, Kind, Message, Op, Seq, Terms};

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
    pub fn is_result(&self) -> bool {
        matches!(self.what, What::Result { .. })
    }

    /// Whether its span starts or ends at this message, or its text cites it.
    pub fn draws_on(&self, seq: Seq) -> bool {
        let is_cited = || self.content.get().contains(&format!("[{seq}]"));
        self.start == seq || self.end == seq || is_cited()
    }

    /// The event that it is, at `seq`.
    pub fn event(&self, seq: Seq, request: &Request) -> Option<Body> {
        let (start, end) = (self.start, self.end);
        Some(Body::node(
            self.message(seq, request.rates)?,
            Op::Replace { start, end },
        ))
    }

    fn message(&self, seq: Seq, rates: Rates) -> Option<Message> {
        let mut draft = Draft::new(self.content.get(), rates);
        draft.content(Some(self.content.get())).ok()?;
        let (kind, id) = match self.what.clone() {
            What::Digest => (Kind::Digest, format!("ctxfold-digest-{seq}")),
            What::Excerpt => (Kind::Excerpt, format!("ctxfold-excerpt-{seq}")),
            What::Report(id) => (Kind::Report, id),
            What::Result { call, failed } => {
                let result = Message {
                    terms: Terms::default(),
                    ..draft.result(call).message
                };
                return Some(Message { failed, ..result });
            }
        };
        Some(Message {
            id: Some(id),
            terms: Terms::default(),
            ..draft.finish(kind).message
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
        let mut readings = self.all_readings();
        let block = readings.find_map(|(item, it)| it.file(self.layout.item(item)?, label))?;
        Some(Object::parse(block).map_or_else(|| ollama::image_block(block), |it| it.unmarked()))
    }
}
