//! What the classifier reports.

use serde::{Deserialize, Serialize};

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

/// What a refusal's limit is on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Scope {
    /// The whole request. Only such a limit can be a window.
    #[default]
    Request,
    /// One message, or one string in it.
    Message,
    /// The number of messages. See [`Classification::most_messages`].
    MessageCount,
    /// Attached files. No figure is given.
    Attachments,
    /// A cache that the server shares among requests, and that may be free a moment later. No figure is given.
    SharedCache,
    /// A rate limit's whole allowance of tokens, which this one request is above. The cause is
    /// [`OtherCause::Rate`], but no wait helps, and a request within the limit would be taken.
    Allowance,
}

/// The reading of one [`Failure`](super::Failure).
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
    /// The failure's HTTP status or, where it has none, the one that its text states.
    #[serde(default)]
    pub effective_status: Option<u16>,
    /// `requested` is stated as a total: the prompt and the reserved output as one figure.
    #[serde(default)]
    pub includes_output: bool,
    /// What a refusal that is no overflow blames, if anything.
    #[serde(default)]
    #[cfg_attr(test, ts(inline))]
    pub other_cause: Option<OtherCause>,
    /// The complaint, where `other_cause` is [`OtherCause::Image`] and dropping images would answer it.
    #[serde(default)]
    #[cfg_attr(test, ts(inline))]
    pub image: Option<ImageFault>,
    /// What the limit is on.
    #[serde(default)]
    #[cfg_attr(test, ts(inline))]
    pub scope: Scope,
    /// The stated cap, where `scope` is [`Scope::MessageCount`].
    #[serde(default)]
    pub most_messages: Option<u64>,
}

impl Classification {
    /// Whether the refusal names neither an overflow nor any other cause.
    ///
    /// ```
    /// use ctxfold::text::{Classifier, Failure};
    ///
    /// let read = |text: &str| Classifier::default().classify(&Failure { message: text.into(), ..Failure::default() });
    /// assert!(read("400 rejected upstream").is_unexplained());
    /// assert!(!read("400 temperature must be at most 2").is_unexplained());
    /// ```
    pub fn is_unexplained(&self) -> bool {
        self.kind == Cause::Other && self.other_cause.is_none()
    }
}

/// A cause that folding history would not cure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum OtherCause {
    /// A rate limit, or a busy server.
    Rate,
    /// A quota, or the account's balance.
    Billing,
    /// The key, a permission, or a model that does not exist.
    Access,
    /// The request took too long.
    Timeout,
    /// A tool call or result has no partner.
    Pairing,
    /// One named field or setting, such as `temperature`, or `max_tokens` by itself.
    Parameter,
    /// An image, or the number of images.
    Image,
    /// A content filter.
    Filter,
    /// A fault inside the server.
    Server,
}

/// What a server holds against a request's images.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(
    tag = "fault",
    rename_all = "camelCase",
    rename_all_fields = "camelCase"
)]
#[non_exhaustive]
pub enum ImageFault {
    /// The request has more images than the server takes.
    #[non_exhaustive]
    TooMany {
        /// The most that it takes: 0 for a model that reads only text.
        cap: Option<u64>,
        /// How many it counted.
        sent: Option<u64>,
    },
    /// One image is too large or cannot be read.
    #[non_exhaustive]
    Rejected {
        /// Its message, as an index into the array that the server received.
        message: Option<u64>,
        /// Its index in that message's content.
        block: Option<u64>,
        /// Its number among the images, as the server states it. Some count from 0, some from 1.
        number: Option<u64>,
        /// The most bytes that an image may have.
        max_bytes: Option<u64>,
        /// The most pixels that a side may have.
        max_pixels: Option<u64>,
    },
}
