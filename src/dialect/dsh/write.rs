//! The events that ctxfold appends, in the log's own format.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::directive;
use super::facts::Bracket;
use super::header::Format;
use super::marker;
use super::price::Priced;
use super::tree::{Json, object};
use crate::dialect::{Transaction, Written};
use crate::model::{Content, Directive, Replaced, Seq};
use crate::session::Session;

pub(super) const PLUGIN: &str = "ctxfold";

fn blocks(content: &Content) -> Json<'_> {
    let text = object! { "type": "text", "text": content.text };
    let images = content
        .images
        .iter()
        .map(|image| Json::Leaf(image.json.as_str().into()));
    Json::Array([text].into_iter().chain(images).collect())
}

/// A message for the shell to inject.
pub(crate) fn notice(format: Format, time: u64, seq: Seq, text: &str) -> Value {
    let content = Content::from(text.to_owned());
    let id = format!("ctxfold-notice-{time:x}-{seq}");
    serde_json::json!(user_message(&id, &content, own_source(format)))
}

/// A message with its content replaced, and every other byte kept.
pub(crate) fn with_content(message: &RawValue, content: &Content) -> Option<Box<RawValue>> {
    splice(message, content_of(message)?, content)
}

fn content_of(holder: &RawValue) -> Option<&RawValue> {
    #[derive(Deserialize)]
    struct Holder<'a> {
        #[serde(borrow)]
        content: &'a RawValue,
    }
    serde_json::from_str::<Holder>(holder.get())
        .ok()
        .map(|holder| holder.content)
}

/// `whole` with `part`, a value borrowed from it, replaced.
fn splice(whole: &RawValue, part: &RawValue, content: &Content) -> Option<Box<RawValue>> {
    let (whole, part) = (whole.get(), part.get());
    let start = part.as_ptr().addr().checked_sub(whole.as_ptr().addr())?;
    let (before, after) = (whole.get(..start)?, whole.get(start + part.len()..)?);
    RawValue::from_string(format!("{before}{}{after}", blocks(content))).ok()
}

fn user_message(id: &str, content: &Content, source: Json) -> Json<'static> {
    object! { "id": id, "role": "user", "content": blocks(content), "source": source }
}

pub(super) fn own_source(format: Format) -> Json<'static> {
    match format.version() {
        ..4 => object! { "kind": "plugin", "plugin": PLUGIN },
        4.. => object! { "kind": format!("plugin:{PLUGIN}") },
    }
}

pub(super) fn offload_data(targets: &[(Seq, Vec<usize>)]) -> Json<'static> {
    let target = |(seq, indexes): &(_, _)| object! { "seq": seq, "imageIndexes": indexes };
    object! { "targets": targets.iter().map(target).collect::<Vec<_>>() }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Row<'a, D> {
    #[serde(rename = "type")]
    kind: &'a str,
    seq: Seq,
    time: u64,
    data: D,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    source_event_seqs: Vec<Seq>,
    #[serde(skip_serializing_if = "Option::is_none")]
    surface_op: Option<Json<'a>>,
}

/// Builds a [`Transaction`]. A method that returns `None` leaves a writer that must be dropped.
pub(crate) struct Writer {
    format: Format,
    time: u64,
    turn: Option<u64>,
    /// How many replacements have been written.
    replacements: usize,
    transaction: Transaction,
}

impl Writer {
    /// A writer for the events that come next in `session`.
    pub fn new(format: Format, session: &Session) -> Self {
        Self {
            format,
            time: session.time,
            turn: session.turn,
            replacements: 0,
            transaction: Transaction::new(session.next_seq),
        }
    }

    pub fn finish(self) -> Transaction {
        self.transaction
    }

    /// Ends a compaction that its writer left open.
    pub fn abandon(&mut self, bracket: &Bracket) -> Option<()> {
        let mut data = object! { "compactionId": bracket.compaction_id, "turn": bracket.turn, "error": "interrupted" };
        if let Some(command) = &bracket.source_command_id {
            data.set("sourceCommandId", command);
        }
        self.log("compaction/end", data).map(drop)
    }

    /// Start, summary, checkpoint message and end. The person reads the summary, and the model the message.
    pub fn fold(&mut self, span: &Priced, digest: &str, headline: &str) -> Option<Written> {
        let content = &Content::from(digest.to_owned());
        let told = Content::from(marker::markdown(headline, digest));
        let id = self.id("digest");
        let bracket = object! { "compactionId": id, "turn": self.turn };
        let source = match self.format.version() {
            ..4 => object! { "kind": "plugin", "plugin": "compact", "compactionId": id },
            4.. => object! { "kind": "compact-checkpoint", "compactionId": id },
        };
        let summary = object! { "compactionId": id, "summary": blocks(&told), "provider": PLUGIN, "model": PLUGIN };
        let (start, summary) = (
            self.log("compaction/start", &bracket)?,
            self.price("compaction/summary", summary, span)?,
        );
        let message = self.shadow(
            "user/message",
            user_message(&id, content, source),
            span,
            &[start, summary],
        )?;
        Some(Written {
            end_seq: self.log("compaction/end", bracket)?,
            compaction_id: id,
            start_seq: start,
            meta_seq: summary,
            replacement_seq: message,
        })
    }

    /// A price and a user-role replacement, which are legal in a turn and between turns.
    pub fn replace(&mut self, span: &Priced, content: &Content, why: &Replaced) -> Option<()> {
        let id = match why {
            Replaced::Excerpt => self.id("excerpt"),
            Replaced::Pointer => self.id("digest"),
            Replaced::Report(id) => id.clone(),
        };
        self.price("compaction/prune", object! {}, span)?;
        self.shadow(
            "user/message",
            user_message(&id, content, own_source(self.format)),
            span,
            &[],
        )
        .map(drop)
    }

    /// A price and the tool result in `row` with new content, which is legal in a turn only.
    pub fn shorten_result(&mut self, span: &Priced, row: &[u8], content: &Content) -> Option<()> {
        #[derive(Deserialize)]
        struct Nested<'a> {
            #[serde(borrow, alias = "message")]
            data: &'a RawValue,
        }
        self.turn?;
        let row = super::json::text(row);
        let data = serde_json::from_str::<Nested>(&row).ok()?.data;
        let mut held = content_of(serde_json::from_str::<Nested>(data.get()).ok()?.data)?;
        if self.format.version() < 4 {
            let [wrapper]: [&RawValue; 1] = serde_json::from_str(held.get()).ok()?;
            held = content_of(wrapper)?;
        }
        self.price("compaction/prune", object! {}, span)?;
        self.shadow("tool/result", splice(data, held, content)?, span, &[])
            .map(drop)
    }

    pub fn offload(&mut self, targets: &[(Seq, Vec<usize>)]) -> Option<()> {
        self.log("image/offload", offload_data(targets)).map(drop)
    }

    /// A slash command's two rows, which are legal anywhere.
    pub fn record(&mut self, directive: &Directive) -> Option<()> {
        let id = format!(
            "{}{:x}-{}",
            directive::ID_PREFIX,
            self.time,
            self.transaction.end_seq()
        );
        let (run, done) = directive::rows(&id, directive);
        self.log("command/run", run)?;
        self.log("command/done", done).map(drop)
    }

    /// The time keeps ids apart after a migration has renumbered the seqs. The count tells undo where a plan begins.
    fn id(&self, kind: &str) -> String {
        format!(
            "ctxfold-{kind}-{:x}-{}-{}",
            self.time,
            self.transaction.end_seq(),
            self.replacements
        )
    }

    fn price(&mut self, kind: &str, mut data: Json, span: &Priced) -> Option<Seq> {
        span.state(&mut data)?;
        self.log(kind, data)
    }

    fn shadow(
        &mut self,
        kind: &str,
        data: impl Serialize,
        span: &Priced,
        cited: &[Seq],
    ) -> Option<Seq> {
        let (start, end) = (span.seqs.first()?, span.seqs.last()?);
        let op = match self.format.version() {
            ..3 => object! { "op": "replace", "start": start, "end": end },
            3.. => object! { "op": "replace", "startSeq": start, "endSeq": end },
        };
        self.replacements += 1;
        self.push(kind, data, [cited, &span.seqs].concat(), Some(op))
    }

    fn log(&mut self, kind: &str, data: impl Serialize) -> Option<Seq> {
        self.push(kind, data, Vec::new(), None)
    }

    fn push(
        &mut self,
        kind: &str,
        data: impl Serialize,
        cited: Vec<Seq>,
        surface_op: Option<Json>,
    ) -> Option<Seq> {
        let seq = self.transaction.end_seq();
        let row = Row {
            kind,
            seq,
            time: self.time,
            data,
            source_event_seqs: cited,
            surface_op,
        };
        self.transaction.push(to_raw_value(&row).ok()?);
        Some(seq)
    }
}
