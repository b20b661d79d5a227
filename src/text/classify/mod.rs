//! What a server's error means.
//!
//! `echo` takes out what a validator quotes, and `wrapper` what clients add. `lexer` turns the rest into sentences
//! of senses and figures. `claim`, `figures`, `images`, `other_cause` and `scope` each read one thing, and `judge`
//! weighs them.

mod claim;
mod echo;
mod figures;
mod images;
mod judge;
mod lexer;
#[cfg(feature = "simulation")]
mod memo;
mod other_cause;
mod reading;
mod roles;
mod scope;
mod vocabulary;
mod wrapper;

use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

#[cfg(not(feature = "simulation"))]
use self::judge::judge;
#[cfg(feature = "simulation")]
use self::memo::judge;
pub use reading::{Cause, Classification, ImageFault, OtherCause, Scope, Unit};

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
    /// The host's or the server's error code. For an error inside a reply that has none, give `UNTYPED`.
    pub code: Option<String>,
    /// The HTTP status.
    pub status: Option<u16>,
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
        let text = echo::strip(&failure.message);
        let text = text
            .get(..text.floor_char_boundary(MAX_TEXT_BYTES))
            .unwrap_or_default();
        let matches = |pattern: &Regex| {
            pattern.is_match(text)
                || failure
                    .code
                    .as_deref()
                    .is_some_and(|code| pattern.is_match(code))
        };
        let custom = self.extra.iter().find(|(_, pattern)| matches(pattern));
        let code = failure.code.as_deref().unwrap_or_default();
        judge(text, code, failure.status, custom.map(|(index, _)| *index))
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
