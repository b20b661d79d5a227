//! One entry of a session, and the message that it holds.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::object::Object;
use crate::dialect::json::{self, Hint, Text};
use crate::model::{Block, Error, Image, Kind, Message, Seq};

/// The fields of every type of entry that matter here.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Entry<'a> {
    #[serde(rename = "type")]
    pub kind: Text,
    pub id: Text,
    #[serde(default)]
    pub timestamp: Hint<String>,
    #[serde(borrow)]
    pub message: Option<Said<'a>>,
    #[serde(borrow)]
    pub content: Option<&'a RawValue>,
    pub summary: Option<Text>,
    pub first_kept_entry_id: Option<Text>,
    #[serde(default)]
    pub details: Hint<Details>,
    pub target_id: Option<Text>,
    #[serde(borrow)]
    pub replacement: Option<Replacement<'a>>,
    pub custom_type: Option<Text>,
    #[serde(borrow)]
    pub data: Option<&'a RawValue>,
    pub provider: Option<Text>,
    pub model_id: Option<Text>,
    pub name: Option<Text>,
}

/// The details of a compaction that ctxfold rendered.
#[derive(Deserialize, Serialize)]
pub(super) struct Details {
    pub ctxfold: u64,
}

#[derive(Deserialize)]
pub(super) struct Replacement<'a> {
    #[serde(borrow)]
    pub content: &'a RawValue,
}

/// A message of any role.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Said<'a> {
    pub role: Text,
    #[serde(borrow)]
    pub content: Option<&'a RawValue>,
    pub timestamp: Hint<u64>,
    pub provider: Text,
    pub model: Text,
    pub usage: Hint<Usage>,
    pub stop_reason: Text,
    pub error_message: Option<Text>,
    tool_call_id: Option<Text>,
    is_error: bool,
    nested_calls: Hint<NestedCalls>,
    command: Text,
    output: Text,
    exit_code: Hint<i64>,
    exclude_from_context: bool,
    pub sections: Object<Option<Text>>,
    #[serde(borrow)]
    pub tools_added: Vec<&'a RawValue>,
    #[serde(borrow)]
    pub tools_removed: Vec<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Usage {
    input: u32,
    cache_read: u32,
    cache_write: u32,
}

/// The calls that a tool made through pi, as in code mode. pi keeps no output of theirs but an error.
#[derive(Deserialize)]
struct NestedCalls {
    calls: Vec<NestedCall>,
}

#[derive(Deserialize)]
struct NestedCall {
    id: Text,
    name: Text,
    arguments: Option<Box<RawValue>>,
    status: Text,
    error: Option<Text>,
}

impl Usage {
    pub fn prompt_tokens(&self) -> u64 {
        u64::from(self.input) + u64::from(self.cache_read) + u64::from(self.cache_write)
    }
}

/// What an edit can make of an entry. It changes the content, and never the role.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It is sent as a user message.
    User,
    Assistant,
    Result,
    /// It is sent as a user message, and pi refuses to edit it.
    Fixed,
}

impl<'a> Entry<'a> {
    pub fn parse(row: &'a str) -> Result<Self, Error> {
        serde_json::from_str(row).map_err(|error| Error::Corrupt(json::describe(&error)))
    }

    pub fn content(&self) -> Option<&'a RawValue> {
        match (&self.message, &self.replacement) {
            (Some(said), _) => said.content,
            (_, Some(replacement)) => Some(replacement.content),
            _ => self.content,
        }
    }

    /// The message that the entry at `seq` adds to the context, if any.
    pub fn spoken(&self, seq: Seq) -> Option<(Role, Message)> {
        let content = || blocks(self.content(), seq);
        let summary = || Some(vec![Block::Text(self.summary.as_ref()?.0.clone())]);
        let said = self.message.as_ref();
        let (role, kind, blocks) = match (self.kind.0.as_str(), said) {
            ("custom_message", _) => (Role::User, Kind::Notice, content()),
            ("branch_summary" | "compaction", _) => (Role::Fixed, Kind::Summary, summary()?),
            ("message", Some(said)) => match said.role.0.as_str() {
                "user" => (Role::User, Kind::User, content()),
                "assistant" if !said.is_broken_off() => {
                    (Role::Assistant, Kind::Assistant, content())
                }
                "toolResult" => (Role::Result, Kind::Result, content()),
                "custom" | "hookMessage" => (Role::Fixed, Kind::Notice, content()),
                "bashExecution" if !said.exclude_from_context => {
                    (Role::Fixed, Kind::Notice, vec![said.command_run()])
                }
                _ => return None,
            },
            _ => return None,
        };
        let mut message = message(kind, &self.id.0, blocks);
        if let Some(said) = said {
            message.answers = said.tool_call_id.as_ref().map(|id| id.0.clone());
            message.failed = said.is_error;
        }
        Some((role, message))
    }
}

impl Said<'_> {
    /// pi keeps such a reply in the file, and never sends it.
    pub fn is_broken_off(&self) -> bool {
        matches!(self.stop_reason.0.as_str(), "error" | "aborted")
    }

    /// Each finished call that the tool of this result made: the call, then its error if it had one.
    pub fn inner_calls(&self) -> impl Iterator<Item = Message> {
        let calls = self.nested_calls.0.iter().flat_map(|nested| &nested.calls);
        calls
            .filter(|call| call.status.0 != "unfinished")
            .map(|call| {
                let arguments = call.arguments.as_deref().map_or("{}", RawValue::get).into();
                let made = Block::Call {
                    id: call.id.0.clone(),
                    name: call.name.0.clone(),
                    arguments,
                };
                let error = call
                    .error
                    .as_ref()
                    .map(|error| Block::Text(error.0.clone()));
                let blocks = [made].into_iter().chain(error).collect();
                Message {
                    failed: call.status.0 != "ok",
                    ..message(Kind::Result, &call.id.0, blocks)
                }
            })
    }

    /// A command that the user ran with `!`.
    fn command_run(&self) -> Block {
        let mut text = format!("Ran `{}`\n{}", self.command.0, self.output.0);
        if let Some(code) = self.exit_code.0.filter(|code| *code != 0) {
            text += &format!("\nCommand exited with code {code}");
        }
        Block::Text(text)
    }
}

pub(super) fn message(kind: Kind, id: &str, blocks: Vec<Block>) -> Message {
    Message {
        kind,
        id: Some(id.to_owned()),
        blocks,
        answers: None,
        failed: false,
        ..Message::default()
    }
}

/// Where an image's block is. It stands for the image in the engine, which has no use for megabytes of base64.
#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(tag = "type", rename = "image")]
pub(super) struct ImagePlace {
    pub seq: Seq,
    pub block: usize,
}

#[derive(Deserialize)]
struct AnyBlock<'a> {
    #[serde(rename = "type")]
    kind: Text,
    #[serde(default, alias = "thinking")]
    text: Text,
    #[serde(default)]
    id: Text,
    #[serde(default)]
    name: Text,
    #[serde(borrow, alias = "data")]
    arguments: Option<&'a RawValue>,
}

/// The blocks of the content of the entry at `seq`, which is one text or a list.
pub(super) fn blocks(content: Option<&RawValue>, seq: Seq) -> Vec<Block> {
    let Some(content) = content else {
        return Vec::new();
    };
    if let Ok(Text(text)) = serde_json::from_str(content.get())
        && content.get().starts_with('"')
    {
        return vec![Block::Text(text)];
    }
    let listed: Vec<&RawValue> =
        serde_json::from_str(content.get()).unwrap_or_else(|_| vec![content]);
    let read = |(block, raw): (usize, &RawValue)| {
        known_block(raw, ImagePlace { seq, block }).unwrap_or_else(|| Block::Other {
            json: raw.get().into(),
        })
    };
    listed.into_iter().enumerate().map(read).collect()
}

fn known_block(raw: &RawValue, place: ImagePlace) -> Option<Block> {
    let block: AnyBlock = serde_json::from_str(raw.get()).ok()?;
    let payload = block.arguments.map_or("{}", RawValue::get);
    match block.kind.0.as_str() {
        "text" => Some(Block::Text(block.text.0)),
        "thinking" => Some(Block::Reasoning(block.text.0)),
        "toolCall" => Some(Block::Call {
            id: block.id.0,
            name: block.name.0,
            arguments: payload.into(),
        }),
        // Base64 has four characters for three bytes.
        "image" => image(
            place,
            u32::try_from(payload.len() / 4 * 3).unwrap_or(u32::MAX),
        )
        .map(Block::Image),
        _ => None,
    }
}

pub(super) fn image(place: ImagePlace, bytes: u32) -> Option<Image> {
    Some(Image {
        bytes,
        sides: None,
        offloaded: false,
        tokens: None,
        json: serde_json::to_string(&place).ok()?,
    })
}
