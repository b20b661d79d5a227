//! What Codex sends again after every compaction: its prompt, its tools, the project's rules and its settings.
//!
//! None of that is history. It counts as the fixed part of a request, and no row that ctxfold writes holds it.

use std::collections::BTreeMap;

use crate::model::{Block, Kind, Meaning, Message, Stay};

/// So much of a text's start tells which instruction it is.
const KEY_BYTES: usize = 24;

/// The longest text of each kind. Between compactions, Codex may send only what has changed.
#[derive(Default)]
pub(super) struct Context(BTreeMap<String, String>);

impl Context {
    /// Whether that has made it larger.
    pub fn add(&mut self, text: &str) -> bool {
        let start = text.get(..text.floor_char_boundary(KEY_BYTES));
        let key = start.and_then(|it| it.split(['>', '\n']).next());
        let known = self.0.entry(key.unwrap_or_default().into()).or_default();
        let is_longer = text.len() > known.len();
        if is_longer {
            *known = text.into();
        }
        is_longer
    }

    pub fn texts(&self) -> Vec<String> {
        self.0.values().cloned().collect()
    }
}

/// Whether Codex may have injected the message as context. The row that follows it tells.
pub(super) fn may_be(message: &Message) -> bool {
    let is_text = |block: &Block| matches!(block, Block::Text(_));
    let meaning = message.notice.as_ref().map(|notice| notice.meaning);
    match message.kind {
        Kind::System => true,
        Kind::Notice => {
            message.blocks.iter().all(is_text) && meaning.is_none_or(|it| it == Meaning::Rules)
        }
        _ => is_surely(message),
    }
}

/// The tools, the rules and the settings are context, and so is all that was injected with them.
pub(super) fn is_surely(message: &Message) -> bool {
    match (message.kind, message.blocks.first()) {
        (Kind::Developer, Some(Block::Other { json })) => {
            json.starts_with(r#"{"type":"additional_tools""#)
        }
        (Kind::Notice, Some(Block::Text(_))) => message.terms.stay != Stay::No,
        _ => false,
    }
}
