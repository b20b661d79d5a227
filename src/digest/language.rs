//! The language of a digest's own words.

use serde::{Deserialize, Serialize};

use crate::session::Session;

/// How many of the user's newest messages decide. People switch for a sentence.
const DECIDING_MESSAGES: usize = 9;
/// A message in Chinese counts so many times more, since those who write it also send commands and logs in English.
const CHINESE_VOTES: i32 = 2;

/// The language of a digest's headings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Language {
    /// Chinese where the user writes Chinese, and otherwise English.
    #[default]
    Auto,
    /// English.
    En,
    /// Chinese.
    Zh,
}

impl Language {
    /// The language that this setting means in a session.
    pub(crate) fn of(self, session: &Session) -> Self {
        if self != Self::Auto {
            return self;
        }
        let speeches = session.journal.speeches.iter().rev();
        let votes = speeches.filter_map(|speech| speech.is_chinese);
        let lead: i32 = votes
            .take(DECIDING_MESSAGES)
            .map(|is_chinese| if is_chinese { CHINESE_VOTES } else { -1 })
            .sum();
        if lead > 0 { Self::Zh } else { Self::En }
    }

    pub(crate) fn pick<T>(self, english: T, chinese: T) -> T {
        match self {
            Self::Auto | Self::En => english,
            Self::Zh => chinese,
        }
    }
}
