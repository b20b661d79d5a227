//! The saved form of a conversation.

use serde::{Deserialize, Serialize};

use super::Conversation;
use super::demands::Demands;
use super::exchange::Awaited;
use super::journal::Journal;
use crate::budget::{Learned, Store};
use crate::dialect::api::ConversationError;

const VERSION: u64 = 2;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct State {
    version: u64,
    journal: Journal,
    marks: Option<String>,
    #[serde(default)]
    learned: Learned,
    /// In version 1, in place of `learned`. Its folds are all lasting ones, so every seq stays as it was.
    #[serde(default, skip_serializing)]
    limits: Option<Store>,
    keeps_thinking: bool,
    #[serde(default)]
    takes_turns: bool,
    reply: Awaited,
}

impl Conversation {
    /// The folds, checkpoints, notes and learned limits, as versioned JSON. Of the history it holds only what
    /// digests and excerpts quote.
    pub fn save(&mut self) -> String {
        let state = State {
            version: VERSION,
            journal: self.loaded.as_ref().unwrap_or(&self.journal).clone(),
            marks: self.marks.clone(),
            learned: self.machine.budget().learned(),
            limits: None,
            keeps_thinking: self.demands.keeps_thinking,
            takes_turns: self.demands.takes_turns,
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
        loaded.marks = state.marks;
        loaded.demands = Demands {
            keeps_thinking: state.keeps_thinking,
            takes_turns: state.takes_turns,
        };
        let learned = state.limits.map_or(state.learned, Learned::from);
        loaded.machine.budget().load(learned);
        if let Some(marks) = &loaded.marks {
            loaded.machine.load_marks(marks).map_err(corrupt)?;
        }
        if !self.request.parts.is_empty() {
            loaded.take(self.request.clone())?;
        }
        *self = loaded;
        Ok(())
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
        if !state.journal.is_sound() {
            return Err(corrupt("a fold names messages that are not there"));
        }
        Ok(state)
    }
}

fn corrupt(cause: impl ToString) -> ConversationError {
    ConversationError::CorruptState(cause.to_string())
}
