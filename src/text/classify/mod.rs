//! What a server's error means.

mod figures;
mod judge;
mod lexer;
mod vocabulary;

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

/// How much of a failure's text is read. Servers that echo the prompt do so after their complaint.
const MAX_TEXT_BYTES: usize = 16 << 10;
/// The largest compiled user pattern.
const MAX_PATTERN_BYTES: usize = 1 << 20;

/// A failed request, as the host reports it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Failure {
    /// Every text that came with the failure.
    pub message: String,
    /// The host's or the server's error code.
    pub code: Option<String>,
    /// The HTTP status.
    pub status: Option<u16>,
}

/// Why a request was refused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Cause {
    /// The prompt exceeds the window.
    Context,
    /// The body is too large in bytes or characters.
    Payload,
    /// The prompt fits, but not together with the reserved output.
    Reserve,
    /// A tool call or result is orphaned or duplicated.
    Pairing,
    /// Anything else.
    #[default]
    Other,
}

impl Cause {
    /// Whether a smaller request would be accepted.
    pub fn is_overflow(self) -> bool {
        matches!(self, Self::Context | Self::Payload | Self::Reserve)
    }
}

/// What a refusal's figures count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Unit {
    /// Tokens.
    Tokens,
    /// Bytes.
    Bytes,
    /// Characters.
    Chars,
}

/// The reading of one [`Failure`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Classification {
    /// The cause.
    pub kind: Cause,
    /// The stated limit.
    pub limit: Option<u64>,
    /// The prompt's stated size, or the total where the text gives no split.
    pub requested: Option<u64>,
    /// `requested` is only a lower bound ("at least N"), not a measurement.
    pub at_least: bool,
    /// The reserved output, where the server counted it against the limit.
    pub completion: Option<u64>,
    /// What the figures count.
    pub unit: Option<Unit>,
    /// Only a status came through, and it is one that servers give to overflows.
    pub body_lost: bool,
    /// The weight of the evidence for an overflow: 3 or more decides, 5 or more is certain.
    pub score: u32,
    /// Stable names of the signals that decided.
    pub matched: Vec<String>,
}

/// Reads failures.
///
/// ```
/// use ctxfold::text::{Cause, Classifier, Failure};
///
/// let message = "Your conversation has 140,213 tokens, more than the 128k context allows.".into();
/// let reading = Classifier::default().classify(&Failure { message, code: None, status: Some(400) });
/// assert_eq!((reading.kind, reading.limit, reading.requested), (Cause::Context, Some(128_000), Some(140_213)));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Classifier {
    /// Each with its index in the user's list.
    extra: Vec<(usize, Regex)>,
    lane_refusals: Vec<String>,
}

impl Classifier {
    /// Adds a user's patterns. Each one that does not compile yields a `config:` warning.
    pub fn new(extra_patterns: &[String], lane_refusal_patterns: &[String]) -> (Self, Vec<String>) {
        let (mut extra, mut warnings) = (Vec::new(), Vec::new());
        for (index, pattern) in extra_patterns.iter().enumerate() {
            let fault = match RegexBuilder::new(pattern)
                .case_insensitive(true)
                .size_limit(MAX_PATTERN_BYTES)
                .build()
            {
                Ok(regex) if regex.is_match("") => "matches every failure; make it narrower",
                Ok(regex) => {
                    extra.push((index, regex));
                    continue;
                }
                Err(_) => "does not compile; write it without look-around or back-references",
            };
            warnings.push(format!(
                "config: extraPatterns[{index}] is ignored: {pattern:?} {fault}"
            ));
        }
        let lane_refusals = lane_refusal_patterns
            .iter()
            .filter(|pattern| !pattern.trim().is_empty());
        (
            Self {
                extra,
                lane_refusals: lane_refusals
                    .map(|pattern| pattern.to_lowercase())
                    .collect(),
            },
            warnings,
        )
    }

    /// Names the cause of a failure, and reads its figures.
    pub fn classify(&self, failure: &Failure) -> Classification {
        let text = failure
            .message
            .get(..failure.message.floor_char_boundary(MAX_TEXT_BYTES))
            .unwrap_or_default();
        let matches = |pattern: &Regex| {
            pattern.is_match(text)
                || failure
                    .code
                    .as_deref()
                    .is_some_and(|code| pattern.is_match(code))
        };
        judge::judge(
            failure,
            text,
            self.extra
                .iter()
                .find(|(_, pattern)| matches(pattern))
                .map(|(index, _)| *index),
        )
    }

    /// Whether an error of the host's compaction says that another party owns compaction.
    pub fn is_lane_refusal(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        self.lane_refusals
            .iter()
            .any(|pattern| text.contains(pattern))
    }
}

#[cfg(test)]
mod tests;
