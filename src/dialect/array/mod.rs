//! What the dialects of the model APIs share. Their host is a caller that sends its whole history, as an
//! array of messages, with each request.
//!
//! [`layout`] finds the items in the text, [`request`] reads them by an API's [`grammar`], [`row`] and
//! [`dialect`] show them to the machine, and [`render`] writes the request to send.

pub(crate) mod content;
mod dialect;
mod error;
mod grammar;
pub(crate) mod json;
mod layout;
mod print;
mod render;
mod request;
mod row;

pub(crate) use dialect::ArrayDialect;
pub use error::ConversationError;
pub(crate) use error::Unreadable;
pub(crate) use grammar::{Grammar, Reading};
pub(crate) use layout::{Layout, is_request};
pub(crate) use print::Print;
pub(crate) use render::{Changes, Shown};
pub(crate) use request::Request;
pub(crate) use row::{Record, Replacement};
