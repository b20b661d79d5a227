//! A failed request, and how it was read.

use serde::Serialize;

use super::Ground;
use super::echo::is_echo;
use crate::model::Change;
use crate::session::History;
use crate::text::{Cause, Classification, Classifier, Failure, Scope, Unit};

/// The code of a reply that ended because the request had left it no room.
const STARVED: &str = "NO_ROOM_FOR_REPLY";
/// How the codes begin that blame the request. The last is a shell's word for an error that has no code.
const REFUSAL_CODES: [&str; 3] = ["invalid_request", "invalid_prompt", "untyped"];
/// Servers complain first, and echo the prompt afterwards.
const KEPT_CHARS: usize = 400;

/// The failure that such a reply stands for.
pub(crate) fn starved() -> Failure {
    Failure {
        message: "The reply was cut short, because the request left it too little room.".into(),
        code: Some(STARVED.into()),
        status: None,
    }
}

/// A failed request, and how it was read.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Detection {
    /// Whether a smaller request would be accepted. The session's size decides where the text was lost.
    pub overflow: bool,
    /// How sure an overflow is.
    pub confidence: Confidence,
    /// The start of the failure's text.
    pub message: String,
    /// The failure's code.
    pub code: Option<String>,
    /// The HTTP status.
    pub status: Option<u16>,
    /// The stated figures, by their unit.
    pub evidence: Evidence,
    /// What the classifier found.
    #[serde(flatten)]
    pub reading: Classification,
}

/// A [`Classification::score`] in a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Confidence {
    /// Nothing points to an overflow.
    None,
    /// The text alone does not decide.
    Low,
    /// One signal decides.
    Medium,
    /// Several do.
    High,
}

/// A refusal's figures, under the names that `dsh-context-rescue` gave them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Evidence {
    /// The request's stated tokens.
    pub request_tokens: Option<u64>,
    /// The stated window.
    pub window_tokens: Option<u64>,
    /// The request's stated bytes.
    pub payload_bytes: Option<u64>,
    /// `request_tokens` as a list.
    pub all_request_tokens: Vec<u64>,
    /// `window_tokens` as a list.
    pub all_window_tokens: Vec<u64>,
}

impl Detection {
    /// Reads a failure by its text alone.
    pub fn of(failure: &Failure, classifier: &Classifier) -> Self {
        let reading = classifier.classify(failure);
        let counted_in = |unit, figure: Option<u64>| figure.filter(|_| reading.unit == Some(unit));
        let (request_tokens, window_tokens) = (
            counted_in(Unit::Tokens, reading.requested),
            counted_in(Unit::Tokens, reading.limit),
        );
        let mut detection = Self {
            overflow: reading.kind.is_overflow(),
            confidence: match reading.score {
                ..2 => Confidence::None,
                2 => Confidence::Low,
                3..5 => Confidence::Medium,
                5.. => Confidence::High,
            },
            message: failure.message.chars().take(KEPT_CHARS).collect(),
            code: failure.code.clone(),
            status: failure.status,
            evidence: Evidence {
                request_tokens,
                window_tokens,
                payload_bytes: counted_in(Unit::Bytes, reading.requested),
                all_request_tokens: request_tokens.into_iter().collect(),
                all_window_tokens: window_tokens.into_iter().collect(),
            },
            reading,
        };
        if detection.is_starved() {
            detection.blame("no-room-for-reply", Confidence::High);
        }
        detection
    }

    /// Reads a failure for a session, whose request can be made smaller.
    pub(crate) fn in_a_session(failure: &Failure, classifier: &Classifier) -> Self {
        let mut detection = Self::of(failure, classifier);
        if detection.reading.scope == Scope::Allowance {
            detection.blame("above-allowance", Confidence::High);
        }
        detection
    }

    /// Whether the same request may well be taken a moment later.
    pub(crate) fn may_pass(&self) -> bool {
        self.reading.scope == Scope::SharedCache || !self.overflow && self.is_unexplained_refusal()
    }

    /// Reads the refusal of a trial, whose request was `history` with these `changes`.
    pub(crate) fn of_a_trial(
        failure: &Failure,
        changes: &[Change],
        history: History,
        classifier: &Classifier,
    ) -> Self {
        let mut detection = Self::in_a_session(failure, classifier);
        if detection.overflow
            && is_echo(&failure.message, &detection.reading, history, changes) == Some(true)
        {
            detection.discount();
        }
        detection
    }

    pub(crate) fn is_starved(&self) -> bool {
        self.code.as_deref() == Some(STARVED)
    }

    /// Whether the server found fault with the request, and named neither its size nor anything else.
    pub(crate) fn is_unexplained_refusal(&self) -> bool {
        let is_refusal = match self.reading.effective_status {
            Some(status) => matches!(status, 400 | 422),
            // A refusal inside a stream has no status of its own.
            None => self.code.as_ref().is_some_and(|code| {
                let code = code.to_lowercase();
                REFUSAL_CODES.iter().any(|start| code.starts_with(start))
            }),
        };
        is_refusal && self.reading.is_unexplained()
    }

    /// What it is worth as a limit, where no figure explains it.
    pub(crate) fn ground(&self) -> Ground {
        let is_about_the_size = self.overflow && self.reading.scope == Scope::Request;
        if is_about_the_size && self.confidence != Confidence::Low {
            Ground::Claimed
        } else {
            Ground::Guessed
        }
    }

    /// The text only quotes the request, so it says nothing.
    pub(super) fn discount(&mut self) {
        (self.overflow, self.confidence) = (false, Confidence::None);
        self.reading = Classification {
            effective_status: self.reading.effective_status,
            matched: vec!["echo".into()],
            ..Classification::default()
        };
    }

    /// The text was lost, and the session's size marks an overflow.
    pub(super) fn blame_size(&mut self) {
        self.blame("session-size", Confidence::Low);
    }

    fn blame(&mut self, signal: &str, confidence: Confidence) {
        (self.overflow, self.confidence) = (true, confidence);
        (self.reading.kind, self.reading.other_cause) = (Cause::Context, None);
        self.reading.matched.push(signal.into());
    }
}
