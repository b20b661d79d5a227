//! Fingerprints, by which a message is known again in a later request.

use std::hash::Hasher;

use serde::{Deserialize, Serialize};
use siphasher::sip128::{Hasher128, SipHasher13};

use super::reading::Reading;
use crate::model::{Block, Message};

/// A 128-bit hash of what a message says. It is saved, so it is the same on every platform and in every release.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct Print(u128);

impl Print {
    pub fn of_texts<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut hasher = SipHasher13::new();
        for text in texts {
            hasher.write(&(text.len() as u64).to_le_bytes());
            hasher.write(text.as_bytes());
        }
        Self(hasher.finish128().into())
    }

    /// The neutral message holds no cache mark, and does not tell a string from one text block.
    pub fn of(message: &Message) -> Self {
        let kind = message.kind.to_string();
        let mut texts = vec![
            kind.as_str(),
            message.answers.as_deref().unwrap_or_default(),
            if message.failed { "failed" } else { "" },
        ];
        for block in &message.blocks {
            match block {
                Block::Text(text) => texts.extend(["text", text]),
                Block::Reasoning(text) => texts.extend(["reasoning", text]),
                Block::Call {
                    id,
                    name,
                    arguments,
                } => texts.extend(["call", id, name, arguments]),
                Block::Image(image) => texts.extend(["image", &image.json]),
                Block::Other { json } => texts.extend(["other", json]),
            }
        }
        Self::of_texts(texts)
    }

    /// What the engine sees in a message beyond its print. It is not saved.
    pub(super) fn of_rest(Reading { message, tool, .. }: &Reading) -> Self {
        // Weights depend on the model, and a change of that is no edit.
        let terms = (
            message.terms.stay,
            &message.terms.ties,
            message.terms.is_cleared,
        );
        let facts = format!("{:?}", (&message.speaker, message.failed, tool, terms));
        let beside = message.blocks.iter().filter_map(|block| match block {
            Block::Reasoning(text) => Some(text.as_str()),
            Block::Image(image) => Some(image.json.as_str()),
            _ => None,
        });
        Self::of_texts(beside.chain([facts.as_str()]))
    }

    /// The print of this followed by `next`.
    pub fn then(self, next: Self) -> Self {
        let mut hasher = SipHasher13::new();
        hasher.write(&self.0.to_le_bytes());
        hasher.write(&next.0.to_le_bytes());
        Self(hasher.finish128().into())
    }
}

impl From<Print> for String {
    fn from(print: Print) -> Self {
        format!("{:032x}", print.0)
    }
}

impl TryFrom<String> for Print {
    type Error = std::num::ParseIntError;

    fn try_from(hex: String) -> Result<Self, Self::Error> {
        u128::from_str_radix(&hex, 16).map(Self)
    }
}
