//! A row of a rollout. Only the fields that are used are read, and any other may be anything.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::dialect::json::Hint;
use crate::text::Failure;

#[derive(Deserialize)]
pub(super) struct Row<'a> {
    pub timestamp: Option<&'a str>,
    pub ordinal: Option<u64>,
    #[serde(rename = "type")]
    pub kind: &'a str,
    #[serde(borrow)]
    pub payload: &'a RawValue,
    /// What Codex knows of an item, and does not send.
    #[serde(borrow)]
    pub metadata: Option<&'a RawValue>,
    #[serde(borrow)]
    pub ctxfold: Option<&'a RawValue>,
}

impl<'a> Row<'a> {
    /// Codex passes over a row that it cannot read.
    pub fn parse(row: &'a [u8]) -> Option<Self> {
        serde_json::from_str(simdutf8::basic::from_utf8(row).ok()?).ok()
    }

    pub fn payload<T: Deserialize<'a>>(&self) -> Option<T> {
        serde_json::from_str(self.payload.get()).ok()
    }

    pub fn event(&self) -> Option<EventMessage<'a>> {
        (self.kind == "event_msg").then(|| self.payload())?
    }
}

/// The payload of the first row.
#[derive(Deserialize)]
pub(super) struct Header {
    pub id: String,
    pub cwd: Option<String>,
    #[serde(default)]
    pub model_provider: Hint<String>,
    #[serde(default)]
    pub base_instructions: Hint<Instructions>,
    #[serde(default)]
    pub source: Hint<Origin>,
    /// A subagent's name, such as `/root/review`.
    #[serde(default)]
    pub agent_path: Hint<String>,
    /// Without one, rows have no ordinals.
    pub history_mode: Option<String>,
    pub history_base: Option<HistoryBase>,
}

impl Header {
    pub fn parse(row: &[u8]) -> Option<Self> {
        Row::parse(row)
            .filter(|row| row.kind == "session_meta")?
            .payload()
    }

    pub fn has_ordinals(&self) -> bool {
        self.history_mode.as_deref() == Some("paginated")
    }
}

#[derive(Deserialize)]
pub(super) struct Instructions {
    pub text: String,
}

#[derive(Deserialize)]
pub(super) struct Origin {
    pub subagent: Option<serde::de::IgnoredAny>,
}

/// The start of another rollout, with which a fork or a reverted thread begins.
#[derive(Deserialize)]
pub(super) struct HistoryBase {
    /// The id at the end of that file's name.
    pub thread_id: String,
    pub end_ordinal_exclusive: u64,
    pub end_byte_offset: u64,
}

#[derive(Deserialize)]
pub(super) struct TurnContext {
    pub model: Option<String>,
    pub cwd: Option<String>,
}

/// The payload of an `event_msg` row, of any type.
#[derive(Deserialize)]
pub(super) struct EventMessage<'a> {
    #[serde(rename = "type")]
    pub kind: &'a str,
    #[serde(default)]
    pub model_context_window: Hint<u64>,
    #[serde(default)]
    pub info: Hint<TokenCount>,
    #[serde(default)]
    pub error: Hint<TurnError>,
    #[serde(default)]
    pub num_turns: Hint<usize>,
}

#[derive(Deserialize)]
pub(super) struct TokenCount {
    pub total_token_usage: Box<RawValue>,
    pub last_token_usage: Usage,
}

/// The payload of a `token_usage_record` row.
#[derive(Deserialize)]
pub(super) struct UsageRecord {
    pub usage: Usage,
}

#[derive(Deserialize)]
pub(super) struct Usage {
    pub input_tokens: u64,
}

#[derive(Deserialize)]
pub(super) struct TurnError {
    message: String,
    #[serde(default)]
    codex_error_info: Hint<String>,
}

impl From<TurnError> for Failure {
    /// For the one code that it knows, Codex stores a sentence of its own in place of the server's.
    fn from(error: TurnError) -> Self {
        let is_overflow = error.codex_error_info.0.as_deref() == Some("context_window_exceeded");
        Self {
            message: error.message,
            code: is_overflow.then(|| "context_length_exceeded".into()),
            status: None,
        }
    }
}

/// The payload of a `compacted` row.
#[derive(Deserialize)]
pub(super) struct Compacted<'a> {
    #[serde(borrow)]
    pub replacement_history: Vec<&'a RawValue>,
    #[serde(borrow)]
    pub replacement_history_metadata: Option<Vec<&'a RawValue>>,
}
