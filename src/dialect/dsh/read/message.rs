//! Rows that hold messages.

use serde::Deserialize;
use serde::de::{Error as _, IgnoredAny};
use serde_json::value::RawValue;

use super::compaction;
use super::row::{Row, SurfaceOp, at};
use crate::dialect::dsh::entry::Entry;
use crate::dialect::dsh::facts::{Fact, Flaw, Replacement, Suspicion};
use crate::dialect::dsh::json::{self, Hint, Ordinal, Text};
use crate::dialect::dsh::price::price;
use crate::dialect::dsh::profile;
use crate::dialect::dsh::tree::Json;
use crate::dialect::dsh::vocabulary::Formats;
use crate::model::{Block, Body, Error, Image, Kind, Message, Notice, Op, own_kind};

#[derive(Clone, Copy)]
pub(super) enum Role {
    System,
    Developer,
    User,
    Assistant,
    Tool,
}

/// A message, or event data that holds one under `message`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Data<B> {
    message: Option<Box<Data<B>>>,
    id: Option<Text>,
    source: Option<Source>,
    content: Option<Vec<B>>,
    #[serde(alias = "callId")]
    tool_call_id: Option<Text>,
    is_error: Option<bool>,
    #[serde(default)]
    usage: Hint<Usage>,
    #[serde(default)]
    turn: Ordinal,
    #[serde(default)]
    step: Ordinal,
    role: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Source {
    kind: Text,
    plugin: Hint<String>,
    name: Hint<String>,
    #[serde(rename = "senderSessionId")]
    sender: Hint<String>,
    changes: Hint<Vec<RulesFile>>,
    #[serde(rename = "replayState")]
    replay_state: Hint<ReplayState>,
}

/// What an adapter leaves on a reply, to send it again. Older hosts have `kind` at the top.
#[derive(Deserialize)]
struct ReplayState {
    kind: Option<String>,
    response: Option<Box<ReplayState>>,
}

#[derive(Deserialize)]
struct RulesFile {
    path: String,
}

impl Source {
    fn notice(&self) -> Option<Notice> {
        let meaning = profile::meaning(self.plugin.0.as_ref().unwrap_or(&self.kind.0))?;
        let files = self.changes.0.iter().flatten().map(|file| &file.path);
        let subjects = self.name.0.iter().chain(&self.sender.0).chain(files);
        let about = subjects.cloned().collect::<Vec<_>>().join(", ");
        Some(Notice { meaning, about })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Usage {
    input_tokens: u32,
    cache_read_tokens: u32,
    cache_write_tokens: u32,
}

/// The blocks that are priced by their text. `B` is what a tool result's wrapper holds.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TextBlock<B> {
    #[serde(rename = "type")]
    kind: TextKind,
    #[serde(default, alias = "arguments")]
    text: Text,
    #[serde(default, alias = "toolCallId")]
    id: Text,
    #[serde(default)]
    name: Text,
    is_error: Option<bool>,
    content: Option<Vec<B>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum TextKind {
    Text,
    Reasoning,
    ToolCall,
    ToolResult,
}

/// A message, and how many wrappers of tool results were opened for it.
struct Unwrapped {
    message: Message,
    wrappers: u64,
}

trait AddTo {
    fn add_to(self, into: &mut Unwrapped);
}

impl<B: AddTo> AddTo for TextBlock<B> {
    fn add_to(self, into: &mut Unwrapped) {
        let Self {
            text: Text(text),
            id: Text(id),
            name: Text(name),
            ..
        } = self;
        match self.kind {
            TextKind::Text => into.message.blocks.push(Block::Text(text)),
            TextKind::Reasoning => into.message.blocks.push(Block::Reasoning(text)),
            TextKind::ToolCall => into.message.blocks.push(Block::Call {
                id,
                name,
                arguments: text,
            }),
            TextKind::ToolResult => {
                into.wrappers += 1;
                into.message.answers.get_or_insert(id);
                into.message.failed |= self.is_error == Some(true);
                self.content
                    .into_iter()
                    .flatten()
                    .for_each(|block| block.add_to(into));
            }
        }
    }
}

/// No host wraps a wrapper.
impl AddTo for IgnoredAny {
    fn add_to(self, _: &mut Unwrapped) {}
}

/// A block of any type. Those without text are priced by their JSON, so it is kept.
#[derive(Deserialize)]
struct AnyBlock<'a, const OUTER: bool>(#[serde(borrow)] &'a RawValue);

impl AddTo for AnyBlock<'_, true> {
    fn add_to(self, into: &mut Unwrapped) {
        add_any::<AnyBlock<false>>(self.0, into);
    }
}

impl AddTo for AnyBlock<'_, false> {
    fn add_to(self, into: &mut Unwrapped) {
        add_any::<IgnoredAny>(self.0, into);
    }
}

fn add_any<'a, B: AddTo + Deserialize<'a>>(raw: &'a RawValue, into: &mut Unwrapped) {
    match serde_json::from_str::<TextBlock<B>>(raw.get()) {
        Ok(block) => block.add_to(into),
        Err(_) => into.message.blocks.push(image(raw).map_or_else(
            || Block::Other {
                json: json::compact(raw.get()),
            },
            Block::Image,
        )),
    }
}

fn image(raw: &RawValue) -> Option<Image> {
    let mut block = Json::parse(raw.get().as_bytes()).ok()?;
    (block.get("type").text() == "image").then_some(())?;
    let offloaded = block.get("offloaded").is_true();
    block.remove("offloaded");
    let attachment = block.get("attachment").opened().unwrap_or(Json::ABSENT);
    let figure = |key| attachment.get(key).read::<u32>();
    Some(Image {
        bytes: figure("bytes").unwrap_or(0),
        sides: figure("width").zip(figure("height")),
        offloaded,
        tokens: None,
        json: json::compact(&block.to_string()),
    })
}

impl<B: AddTo> Data<B> {
    fn adapter(&self) -> Option<String> {
        let message = self.message.as_deref().unwrap_or(self);
        let state = message.source.as_ref()?.replay_state.0.as_ref()?;
        state.response.as_deref().unwrap_or(state).kind.clone()
    }

    fn suspicion(&self) -> Suspicion {
        let message = self.message.as_deref().unwrap_or(self);
        match (
            &message.id,
            message.source.as_ref().map(|source| source.kind.0.as_str()),
        ) {
            // The oldest messages have neither, and the host supplies both.
            (None, _) if message.role.is_none() => Suspicion::unless(Formats(0, 0), Flaw::NoId),
            (id, _) if id.as_ref().is_none_or(|id| id.0.is_empty()) => {
                Suspicion::unless(Formats::NONE, Flaw::NoId)
            }
            (_, Some("plugin")) => Suspicion::unless(
                Formats(0, 3),
                Flaw::Source("has the retired kind \"plugin\"".into()),
            ),
            _ => Suspicion::default(),
        }
    }

    fn unwrapped(self, role: Role, op: Op) -> serde_json::Result<Unwrapped> {
        let data = match self.message {
            Some(message) => *message,
            None => self,
        };
        let id = data.id.map(|id| id.0);
        let notice = data.source.as_ref().and_then(Source::notice);
        let kind = match role {
            Role::System => Kind::System,
            Role::Developer => Kind::Developer,
            Role::Assistant => Kind::Assistant,
            Role::Tool => Kind::Result,
            Role::User => id
                .as_deref()
                .and_then(own_kind)
                .unwrap_or_else(|| speaker(data.source, op)),
        };
        let (answers, failed) = (
            data.tool_call_id.map(|id| id.0),
            data.is_error == Some(true),
        );
        let content = data
            .content
            .ok_or_else(|| serde_json::Error::missing_field("content"))?;
        let message = Message {
            kind,
            id,
            blocks: Vec::with_capacity(content.len()),
            answers,
            failed,
            notice,
            ..Message::default()
        };
        let mut into = Unwrapped {
            message,
            wrappers: 0,
        };
        for block in content {
            block.add_to(&mut into);
        }
        Ok(into)
    }
}

fn speaker(source: Option<Source>, op: Op) -> Kind {
    let Source { kind, plugin, .. } = source.unwrap_or_default();
    match (kind.0.as_str(), plugin.0.as_deref()) {
        ("user", _) => Kind::User,
        ("runtime-context", _) | ("plugin", Some("@deepseek-ai/dsh-system-prompt")) => {
            Kind::Context
        }
        _ if op == Op::Append => Kind::Notice,
        _ => Kind::Summary,
    }
}

pub(super) fn node(row: &str, role: Role) -> serde_json::Result<Entry> {
    // Nearly every message is text alone, and is read in one pass.
    node_of::<TextBlock<TextBlock<IgnoredAny>>>(row, role)
        .or_else(|_| node_of::<AnyBlock<true>>(row, role))
}

fn node_of<'a, B: AddTo + Deserialize<'a>>(row: &'a str, role: Role) -> serde_json::Result<Entry> {
    let Row::<Data<B>> {
        seq,
        time,
        data,
        surface_op,
        source_event_seqs,
    } = serde_json::from_str(row)?;
    let op = match surface_op.ok_or_else(|| serde_json::Error::missing_field("surfaceOp"))? {
        SurfaceOp::Append(_) => Op::Append,
        SurfaceOp::Replace { start, end } => Op::Replace { start, end },
    };
    let prompt_tokens = data.usage.0.as_ref().map(|usage| {
        [
            usage.input_tokens,
            usage.cache_read_tokens,
            usage.cache_write_tokens,
        ]
        .map(u64::from)
        .iter()
        .sum()
    });
    let (at, suspicion) = (at(data.turn, data.step), data.suspicion());
    let adapter = data.adapter();
    let Unwrapped { message, wrappers } = data.unwrapped(role, op)?;
    let price = price(&message, wrappers);
    let fact = match op {
        Op::Append => {
            let not_started = source_event_seqs.is_none() && is_not_started(&message, row);
            Fact::Appended { at, not_started }
        }
        Op::Replace { .. } => Fact::Replacement(Box::new(Replacement {
            at,
            cites: source_event_seqs
                .and_then(|raw| serde_json::from_str(raw.get()).ok())
                .unwrap_or_default(),
            checkpoint: matches!(role, Role::User)
                .then(|| compaction::checkpoint(row))
                .flatten(),
        })),
    };
    Ok(Entry {
        suspicion,
        ..Entry::new(
            seq,
            time,
            (
                Body::Node {
                    message,
                    op,
                    prompt_tokens,
                    price,
                    adapter,
                },
                fact,
            ),
        )
    })
}

/// The loader knows its own result for a call that never started by the id, the error and the exact text.
fn is_not_started(message: &Message, row: &str) -> bool {
    const TEXT: &str = "The tool call was interrupted before the Harness recorded it as started. \
                        Retry it if it is still needed.";
    #[derive(Deserialize)]
    struct Failed {
        error: Cause,
    }
    #[derive(Deserialize)]
    struct Cause {
        name: String,
        code: String,
    }
    let is_by = |cause: &str| {
        let rest = message
            .id
            .as_ref()?
            .strip_prefix(cause)?
            .strip_prefix("-tool-result-")?;
        rest.strip_prefix(message.answers.as_ref()?)?
            .strip_prefix('-')?
            .parse::<u64>()
            .ok()
    };
    message.failed
        && (is_by("forked").is_some()
            || is_by("interrupted").is_some()
                && matches!(&*message.blocks, [Block::Text(text)] if text == TEXT))
        && serde_json::from_str::<Row<Failed>>(row).is_ok_and(
            |Row {
                 data: Failed { error },
                 ..
             }| {
                error.name == "ToolNotStartedError" && error.code == "TOOL_NOT_STARTED"
            },
        )
}

/// Reads a user-role message that is not on the surface yet.
pub(in crate::dialect::dsh) fn incoming(raw: &RawValue) -> Result<Message, Error> {
    serde_json::from_str::<Data<AnyBlock<true>>>(raw.get())
        .and_then(|data| data.unwrapped(Role::User, Op::Append))
        .map(|unwrapped| unwrapped.message)
        .map_err(|error| Error::Corrupt(json::describe(&error)))
}

#[derive(Deserialize)]
pub(super) struct Splice<'a> {
    #[serde(borrow, default)]
    inserted: Vec<&'a RawValue>,
    #[serde(borrow)]
    target: Option<&'a RawValue>,
}

pub(super) fn inbox(splice: Splice) -> (Body, Fact) {
    let is_next_turn = splice
        .target
        .is_some_and(|target| target.get() == r#""next-turn""#);
    let fact = if is_next_turn && !splice.inserted.is_empty() {
        Fact::NextTurnQueued
    } else {
        Fact::None
    };
    (
        Body::Inbox(
            splice
                .inserted
                .into_iter()
                .filter_map(|raw| incoming(raw).ok())
                .collect(),
        ),
        fact,
    )
}
