//! One row of a session. Any field may be missing or of another shape, as in a row of an unknown type.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::dialect::json::{self, Hint, Text};
use crate::model::Error;
use crate::session::Id;

/// Of [`Mark`].
const VERSION: u64 = 1;
/// The model that the host names in a reply of its own making.
const NO_MODEL: &str = "<synthetic>";
/// The name under which the host stores a [`Mark`] for the plugin.
const RECORD: &str = "ctxfold.record";
/// How the last line of a message starts that the plugin says again. This is a stored format.
const RESTATED: &str = "[ctxfold kept ";

/// A field that should be a string.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub(super) struct Word(Hint<Text>);

impl Word {
    pub fn get(&self) -> Option<&str> {
        self.0.0.as_ref().map(|text| text.0.as_str())
    }

    pub fn is(&self, text: &str) -> bool {
        self.get() == Some(text)
    }

    pub fn id(&self) -> Option<Id> {
        self.get().map(Id::of)
    }
}

/// A field that should be a boolean.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub(super) struct Flag(Hint<bool>);

impl Flag {
    pub fn is_set(&self) -> bool {
        self.0.0 == Some(true)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Row<'a> {
    #[serde(rename = "type")]
    pub kind: Word,
    pub subtype: Word,
    pub uuid: Word,
    pub parent_uuid: Word,
    pub logical_parent_uuid: Word,
    pub copy_of: Word,
    pub leaf_uuid: Word,
    /// The user chose this leaf, though rows follow it.
    pub explicit: Flag,
    pub session_id: Word,
    pub agent_id: Word,
    pub is_sidechain: Flag,
    pub version: Word,
    pub cwd: Word,
    pub timestamp: Word,
    pub custom_title: Word,
    pub ai_title: Word,

    #[serde(borrow)]
    pub message: Option<&'a RawValue>,
    pub content: Word,
    #[serde(borrow)]
    pub attachment: Option<&'a RawValue>,
    pub rendered: Hint<Vec<Rendered>>,
    pub is_meta: Flag,
    /// A command's output that only the user sees.
    pub is_display_only: Flag,
    pub is_compact_summary: Flag,
    pub row_source: Word,
    pub origin: Hint<Origin>,
    #[serde(borrow)]
    pub plugin_prompt: Option<&'a RawValue>,
    pub compact_metadata: Hint<Compacted>,

    pub is_api_error_message: Flag,
    pub error_details: Word,
    pub api_error_status: Hint<u16>,

    /// A reply names its request, and that the row with its system prompt and tools.
    pub request_ref: Word,
    pub id: Word,
    pub shape_hash: Word,
    #[serde(borrow)]
    pub shape: Option<&'a RawValue>,

    pub ctxfold: Hint<Mark>,
    plugin_row: Hint<PluginRow>,
}

/// What the host has stored for a plugin.
#[derive(Deserialize)]
struct PluginRow {
    name: Word,
    data: Mark,
}

/// One message that an attachment is sent as.
#[derive(Deserialize)]
pub(super) struct Rendered {
    pub content: Box<RawValue>,
}

/// Who sent a message of the user's role.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Origin {
    pub kind: Word,
    pub from: Word,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Compacted {
    pub preserved_messages: Option<Listed>,
    pub preserved_segment: Option<Segment>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Listed {
    pub anchor_uuid: Word,
    pub uuids: Vec<Word>,
}

/// What older versions write in place of a list.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Segment {
    pub anchor_uuid: Word,
    pub head_uuid: Word,
    pub tail_uuid: Word,
}

/// The fields of a row's message, but for its content.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Head {
    pub id: Word,
    model: Word,
    usage: Hint<Usage>,
}

#[derive(Deserialize)]
struct Usage {
    input_tokens: u32,
    cache_read_input_tokens: Option<u32>,
    cache_creation_input_tokens: Option<u32>,
}

/// The field that ctxfold puts on its rows. This is a stored format.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct Mark {
    version: u64,
    /// The first and the last message that this row takes the place of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaces: Option<(String, String)>,
    /// Its message id, which says what it is. A shortened result has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub directive: Option<String>,
    /// This reply answered a fold that has been undone, so its usage is not that of the history before it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub uncounted: bool,
}

impl Mark {
    pub fn new() -> Self {
        Self {
            version: VERSION,
            ..Self::default()
        }
    }

    pub fn is_newer(&self) -> bool {
        self.version > VERSION
    }
}

impl<'a> Row<'a> {
    pub fn parse(row: &'a str) -> Result<Self, Error> {
        serde_json::from_str(row).map_err(|error| unreadable(&json::describe(&error)))
    }

    pub fn is_boundary(&self) -> bool {
        self.kind.is("system") && self.subtype.is("compact_boundary")
    }

    /// Whether the host has made it for a compaction, should it follow one's boundary.
    pub fn is_written(&self) -> bool {
        let is_made = self.is_compact_summary.is_set() || self.row_source.is("hook");
        is_made && self.message.is_some()
    }

    /// Within a string the key's quotes would be escaped, so the content needs no parsing.
    pub fn is_result(&self) -> bool {
        let has_key = |message: &RawValue| message.get().contains("\"tool_use_id\"");
        self.kind.is("user") && self.message.is_some_and(has_key)
    }

    pub fn mark(&self) -> Option<&Mark> {
        let record = self.plugin_row.0.as_ref().filter(|it| it.name.is(RECORD));
        self.ctxfold.0.as_ref().or(record.map(|it| &it.data))
    }

    /// A copy follows the row `before` it in the file: the host's copy of a result still names the original call.
    pub fn parent<'r>(&'r self, before: Option<&'r str>) -> Option<&'r str> {
        let named = self.parent_uuid.get().or(self.logical_parent_uuid.get());
        self.copy_of.get().and(before).or(named)
    }

    /// The uuid of the row that this one is a copy of, or [says again](restated).
    pub fn original(&self) -> Option<&str> {
        let said_again = || {
            let message = self.message.filter(|_| self.row_source.is("hook"))?;
            let (_, rest) = message.get().rsplit_once(RESTATED)?;
            // A quote that is not escaped ends the text.
            let (uuid, after) = rest.split_once(']')?;
            after.starts_with('"').then_some(uuid)
        };
        self.copy_of.get().or_else(said_again)
    }

    pub fn head(&self) -> Head {
        let head = self.message.map(|it| serde_json::from_str(it.get()));
        head.and_then(Result::ok).unwrap_or_default()
    }
}

impl Head {
    /// There is none for what the host says in the model's name.
    pub fn model(&self) -> Option<&str> {
        self.model.get().filter(|model| *model != NO_MODEL)
    }

    pub fn is_the_hosts(&self) -> bool {
        self.model.is(NO_MODEL)
    }

    pub fn prompt_tokens(&self) -> Option<u64> {
        let usage = self.usage.0.as_ref()?;
        let counts = [
            Some(usage.input_tokens),
            usage.cache_read_input_tokens,
            usage.cache_creation_input_tokens,
        ];
        Some(counts.into_iter().flatten().map(u64::from).sum()).filter(|tokens| *tokens > 0)
    }
}

/// The text of a new message that stands for the row with this uuid. A plugin can give a message no field of its own.
pub(super) fn restated(words: &str, uuid: &str) -> String {
    format!("{words}\n{RESTATED}{uuid}]")
}

pub(super) fn unreadable(cause: &str) -> Error {
    Error::Unsupported(format!(
        "a row is not as Claude Code is known to write it ({cause}); update ctxfold, or restore a backup"
    ))
}
