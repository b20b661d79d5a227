//! The saved form of a conversation.

use serde::{Deserialize, Serialize};

use super::Conversation;
use super::exchange::Awaited;
use super::journal::Journal;
use crate::budget::Store;
use crate::dialect::api::ConversationError;

const VERSION: u64 = 1;
/// A conversation has no clock, so its limits never expire. The store takes 0 for "never".
const ANY_TIME: u64 = 1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct State {
    version: u64,
    journal: Journal,
    marks: Option<String>,
    limits: Store,
    keeps_thinking: bool,
    reply: Awaited,
}

impl Conversation {
    /// The folds, checkpoints, notes and learned limits, as versioned JSON. Of the history it holds only what
    /// digests and excerpts quote.
    pub fn save(&mut self) -> String {
        self.trade_saved_limits();
        let state = State {
            version: VERSION,
            journal: self.loaded.as_ref().unwrap_or(&self.journal).clone(),
            marks: self.marks.clone(),
            limits: self.limits.clone(),
            keeps_thinking: self.keeps_thinking,
            reply: self.reply,
        };
        let text = serde_json::to_string(&state);
        debug_assert!(text.is_ok());
        text.unwrap_or_default()
    }

    /// Takes what [`save`](Self::save) gave, before or after the history. The same history then gives the same body.
    pub fn load(&mut self, saved: &str) -> Result<(), ConversationError> {
        let state = State::parse(saved)?;
        let mut loaded = Self::new(self.setup.clone());
        (loaded.loaded, loaded.reply) = (Some(state.journal), state.reply);
        (loaded.marks, loaded.keeps_thinking) = (state.marks, state.keeps_thinking);
        loaded.limits = state.limits;
        if let Some(marks) = &loaded.marks {
            loaded.machine.load_marks(marks).map_err(corrupt)?;
        }
        if !self.request.parts.is_empty() {
            loaded.take(self.request.clone())?;
            loaded.trade_saved_limits();
        }
        *self = loaded;
        Ok(())
    }

    pub(super) fn trade_saved_limits(&mut self) {
        self.machine.trade_limits(&mut self.limits, ANY_TIME);
    }
}

impl State {
    fn parse(saved: &str) -> Result<Self, ConversationError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        let saved = saved.trim_start_matches('\u{FEFF}');
        let Versioned { version } = serde_json::from_str(saved).map_err(corrupt)?;
        if version > VERSION {
            return Err(ConversationError::NewerState(version));
        }
        let state: Self = serde_json::from_str(saved).map_err(corrupt)?;
        match state.journal.surface() {
            Some(_) => Ok(state),
            None => Err(corrupt("a fold names messages that are not there")),
        }
    }
}

fn corrupt(cause: impl ToString) -> ConversationError {
    ConversationError::CorruptState(cause.to_string())
}
