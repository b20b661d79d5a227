//! A plan's changes as one compaction: a boundary, then the whole new context.
//!
//! The host writes the same rows for a plugin. They only continue the chain, so a version that knows no lists of kept
//! rows resumes them too.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::row::{Mark, Row};
use super::said;
use super::state::{Part, State};
use crate::dialect::api::{self, Api, Object, Print};
use crate::dialect::{Transaction, json, time};
use crate::model::{Change, Content, Image, Replaced, Seq};
use crate::session::{History, Node};

/// What each row repeats of the session.
const ENVELOPE: [&str; 9] = [
    "isSidechain",
    "agentId",
    "userType",
    "entrypoint",
    "cwd",
    "sessionId",
    "version",
    "gitBranch",
    "slug",
];
/// The host reckons the context's size by its newest reply's usage.
const NO_USAGE: &str = r#"{"input_tokens":0,"output_tokens":0,"cache_creation_input_tokens":0,"cache_read_input_tokens":0}"#;

pub(super) struct Writer<'a> {
    state: &'a State,
    history: History<'a>,
    /// The fields of [`ENVELOPE`] in the newest row, with their JSON.
    envelope: Vec<(&'static str, String)>,
    transaction: Transaction,
    parent: Option<String>,
}

impl<'a> Writer<'a> {
    pub fn write(
        state: &'a State,
        changes: &[Change],
        history: History<'a>,
    ) -> Option<Transaction> {
        let mut writer = Self {
            state,
            history,
            envelope: Vec::new(),
            transaction: Transaction::new(history.session.next_seq),
            parent: None,
        };
        writer.envelope = writer.envelope()?;
        writer.boundary(changes)?;
        let by_start = changes.iter().map(|it| Some((*span(it)?.first()?, it)));
        let by_start: BTreeMap<Seq, &Change> = by_start.collect::<Option<_>>()?;
        let replaced: BTreeSet<&Seq> = changes.iter().filter_map(span).flatten().collect();
        for node in history.session.surface.iter() {
            if let Some(change) = by_start.get(&node.seq) {
                writer.replacement(change)?;
            } else if !replaced.contains(&node.seq) && node.is_sent {
                writer.copies(node)?;
            }
        }
        Some(writer.transaction)
    }

    fn row(&self, seq: Seq) -> Option<String> {
        Some(json::text(&self.history.log.event(seq)?).into_owned())
    }

    fn envelope(&self) -> Option<Vec<(&'static str, String)>> {
        let mut slots = self.state.slots.iter();
        let is_said = |part| matches!(part, Part::History | Part::Boundary);
        let row = self.row(slots.rfind(|slot| is_said(slot.part))?.row)?;
        let row = Object::parse(&row)?;
        let field = |key| Some((key, row.get(key)?.to_owned()));
        Some(ENVELOPE.into_iter().filter_map(field).collect())
    }

    /// Chains a row to the one before. Its time is the newest of the file, by which older versions find the leaf.
    fn push(&mut self, mut row: String) -> Option<()> {
        let uuid = self.next_uuid();
        let stamp = time::stamp(self.history.session.time.saturating_add(1));
        let own = [
            ("uuid", json!(uuid).to_string()),
            ("timestamp", json!(stamp).to_string()),
        ];
        for (key, json) in self.envelope.iter().chain(&own) {
            row = Object::parse(&row)?.with(key, json);
        }
        let parent = json!(self.parent.replace(uuid)).to_string();
        let row = Object::parse(&row)?.starting_with("parentUuid", &parent);
        self.transaction.push(RawValue::from_string(row).ok()?);
        Some(())
    }

    /// It has the form of a random one, and follows from the row's place in the session.
    fn next_uuid(&self) -> String {
        let (session, seq) = (self.history.session, self.transaction.end_seq().to_string());
        let leaf = self.state.leaf.as_deref().unwrap_or_default();
        let print = String::from(Print::of_texts([&session.id, leaf, &seq]));
        let mut digits = print.chars();
        let form = "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".chars();
        form.filter_map(|it| if it == 'x' { digits.next() } else { Some(it) })
            .collect()
    }

    fn boundary(&mut self, changes: &[Change]) -> Option<()> {
        let headline = changes.iter().find_map(|change| match change {
            Change::Fold { headline, .. } => Some(headline.as_str()),
            _ => None,
        });
        let mut metadata = json!({
            "trigger": "manual",
            "preTokens": self.history.session.size().tokens,
        });
        let loaded = BTreeSet::from_iter(&self.state.loaded);
        if !loaded.is_empty() {
            let fields = metadata.as_object_mut()?;
            fields.insert("preCompactDiscoveredTools".into(), json!(loaded));
        }
        let row = json!({
            "type": "system",
            "subtype": "compact_boundary",
            "logicalParentUuid": self.state.leaf,
            "content": headline.unwrap_or("Shortened by ctxfold"),
            "level": "info",
            "compactMetadata": metadata,
            "ctxfold": Mark::new(),
        });
        self.push(row.to_string())
    }

    fn replacement(&mut self, change: &Change) -> Option<()> {
        let (span, uuid) = (span(change)?, self.next_uuid());
        let id = |kind: &str| Some(format!("ctxfold-{kind}-{uuid}"));
        let (id, content) = match change {
            Change::Fold { digest: text, .. } | Change::Point { pointer: text, .. } => {
                (id("digest"), &Content::from(text.clone()))
            }
            Change::Replace { content, why, .. } => match why {
                Replaced::Excerpt => (id("excerpt"), content),
                Replaced::Pointer => (id("digest"), content),
                Replaced::Report(id) => (Some(id.clone()), content),
            },
            Change::Shorten { content, .. } => (None, content),
            Change::DropImages { .. } => return None,
        };
        let mut content = self.content(content, span)?;
        if let Change::Shorten { result, .. } = change {
            let old = self.history.messages(*result).pop()?;
            let (call, failed) = (old.answers?, old.failed);
            content = json!([
                { "type": "tool_result", "tool_use_id": call, "content": content, "is_error": failed }
            ]);
        }
        let name = |seq: &Seq| Some(self.state.slot(*seq)?.id.clone());
        let mut mark = Mark::new();
        (mark.id, mark.replaces) = (id, Some((name(span.first()?)?, name(span.last()?)?)));
        let message = json!({ "role": "user", "content": content });
        let mut row = json!({ "type": "user", "message": message, "ctxfold": mark });
        // The host's screen then shows it as it does a summary of its own, and not as a prompt.
        let flags: &[&str] = match change {
            Change::Fold { .. } => &["isCompactSummary", "isVisibleInTranscriptOnly"],
            Change::Point { .. } => &["isVisibleInTranscriptOnly"],
            _ => &[],
        };
        let flags = flags.iter().map(|flag| ((*flag).into(), true.into()));
        row.as_object_mut()?.extend(flags);
        self.push(row.to_string())
    }

    /// A string, or blocks where images stay.
    fn content(&self, content: &Content, span: &[Seq]) -> Option<Value> {
        if content.images.is_empty() {
            return Some(json!(content.text));
        }
        let text = json!({ "type": "text", "text": content.text });
        let images = content.images.iter().map(|it| self.image(it, span));
        [Some(text)].into_iter().chain(images).collect()
    }

    fn image(&self, image: &Image, span: &[Seq]) -> Option<Value> {
        let surface = &self.history.session.surface;
        let nodes = span.iter().filter_map(|seq| surface.node(*seq));
        let rows = nodes.filter(|node| !node.images.is_empty());
        let rows = rows.filter_map(|node| self.row(node.seq));
        let mut items = rows.flat_map(|row| {
            Vec::from_iter(Row::parse(&row).ok().map(|it| said::items(&it))).concat()
        });
        items.find_map(|item| {
            let readings = said::readings(&item, &self.state.model).ok()?;
            let block = readings.iter().find_map(|it| it.file(&item, &image.json))?;
            serde_json::from_str(block).ok()
        })
    }

    /// The rows of a node that stays, and the host's records that follow them.
    fn copies(&mut self, node: &Node) -> Option<()> {
        let slot = self.state.slot(node.seq)?;
        // The host joins all rows with one id, and might fetch those of the original back.
        let reply = format!("msg_{}", self.next_uuid().replace('-', ""));
        let start = self.transaction.end_seq();
        for seq in (slot.first.0..=slot.row.0).map(Seq) {
            let row = self.row(seq)?;
            let parsed = Object::parse(&row)?;
            let message = match parsed.object("message") {
                Some(message) if message.string("role")? == "assistant" => {
                    let is_all_of_it = seq == slot.row && self.transaction.end_seq() == start;
                    unsigned(&message, &reply, is_all_of_it)
                }
                Some(message) => self.own_blocks(&message, node.seq.0 - slot.row.0),
                None => return self.copy(&row, seq).and_then(|()| self.riders(node)),
            };
            if let Some(message) = message {
                self.copy(&parsed.with("message", &message), seq)?;
            }
        }
        self.riders(node)
    }

    /// Where a row holds several messages, a copy holds one.
    fn own_blocks(&self, message: &Object, nth: u64) -> Option<String> {
        let readings = said::readings(message.json, &self.state.model).ok()?;
        let Some(blocks) = readings.get(usize::try_from(nth).ok()?)?.blocks.clone() else {
            return Some(message.json.into());
        };
        Some(message.with("content", &format!("[{}]", message.json.get(blocks)?)))
    }

    fn riders(&mut self, node: &Node) -> Option<()> {
        let later = self
            .state
            .slots
            .iter()
            .skip(usize::try_from(node.seq.0).ok()? + 1);
        let later = later.take_while(|slot| matches!(slot.part, Part::Rider | Part::Unsent));
        for rider in later.filter(|slot| slot.part == Part::Rider) {
            self.copy(&self.row(rider.row)?, rider.row)?;
        }
        Some(())
    }

    fn copy(&mut self, row: &str, original: Seq) -> Option<()> {
        let slot = self.state.slot(original)?;
        let uuid = json!(slot.copy.as_ref().unwrap_or(&slot.id)).to_string();
        let row = Object::parse(row)?.without(&["sourceToolAssistantUUID"]);
        self.push(Object::parse(&row)?.with("copyOf", &uuid))
    }
}

fn span(change: &Change) -> Option<&[Seq]> {
    match change {
        Change::Fold { span, .. } | Change::Point { span, .. } | Change::Replace { span, .. } => {
            Some(span)
        }
        Change::Shorten { result, .. } => Some(std::slice::from_ref(result)),
        Change::DropImages { .. } => None,
    }
}

/// A part of a reply without its usage, and without thinking, whose signature covers the history that was.
/// There is none if it was only that, unless it is all that is left of its reply.
fn unsigned(message: &Object, id: &str, is_all_of_it: bool) -> Option<String> {
    let mut content = message.get("content")?.to_owned();
    if let Some(blocks) = api::elements(&content) {
        let is_unsigned = |block: &&str| {
            let kind = Object::parse(block).and_then(|block| block.string("type"));
            let signed = Api::Messages.grammar().signed_types;
            !signed.contains(&kind.unwrap_or_default().as_str())
        };
        let mut blocks: Vec<&str> = blocks.into_iter().filter(is_unsigned).collect();
        if blocks.is_empty() && is_all_of_it {
            blocks.push(api::UNTHOUGHT);
        }
        content = (!blocks.is_empty()).then(|| format!("[{}]", blocks.join(",")))?;
    }
    let message = message.with("content", &content);
    let message = Object::parse(&message)?.with("usage", NO_USAGE);
    Some(Object::parse(&message)?.with("id", &json!(id).to_string()))
}
