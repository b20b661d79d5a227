//! Why a request or a saved state cannot be taken.

use crate::model::MAX_ROW_BYTES;

/// Why a [`Conversation`](crate::Conversation) cannot take a text. The conversation stays as it was.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ConversationError {
    /// The text is not JSON.
    #[error("this is not valid JSON ({0}); give one whole request body, or one array of messages")]
    NotJson(String),
    /// The JSON holds no list of messages.
    #[error(
        "this JSON holds no messages; give a request body with `messages`, `input` or `contents`, or an array of messages"
    )]
    NoMessages,
    /// One message follows no rule of its API.
    #[error("message {index} (counted from 0) cannot be read: {cause}; correct it or leave it out")]
    Message {
        /// Its place in the list.
        index: usize,
        /// What is wrong with it.
        cause: String,
    },
    /// The system prompt is neither a string nor a list of blocks.
    #[error("the system prompt cannot be read: {0}; give a string or a list of text blocks")]
    System(String),
    /// The history is on the server, where nothing can be folded.
    #[error(
        "the request continues a history that the server stores (`{0}`); send the whole history instead"
    )]
    Stored(&'static str),
    /// The text is past [`MAX_ROW_BYTES`].
    #[error("the request is longer than the limit of {} MiB; leave out its largest attachments", MAX_ROW_BYTES >> 20)]
    TooLong,
    /// The text is nothing that [`save`](crate::Conversation::save) wrote.
    #[error("the saved state is corrupt ({0}); go on without it, and the history is folded anew")]
    CorruptState(String),
    /// A later release saved the state.
    #[error(
        "the saved state has version {0}, which is newer than this release reads; update ctxfold"
    )]
    NewerState(u64),
}

/// What is wrong with one message, as a clause.
pub(crate) type Unreadable = String;
