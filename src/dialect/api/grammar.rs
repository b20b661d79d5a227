//! How one API differs from the others, as data.

use std::ops::Range;

use super::error::Unreadable;
use super::json::Object;
use crate::model::Message;

/// The rules of one API. An *item* is one element of its list of messages.
#[derive(Debug)]
pub(crate) struct Grammar {
    /// The field of the body that holds the system prompt, where that is no item.
    pub system_key: Option<&'static str>,
    /// The field of a tool result that holds its content.
    pub result_key: &'static str,
    /// The `type` of a text block in a user's message or a result.
    pub text_type: &'static str,
    /// A reply is a run of items, which stay or go together.
    pub reply_is_a_run: bool,
    /// The types of blocks whose signature covers every earlier message.
    pub signed_types: &'static [&'static str],
    /// A system item must stand straight before a reply, or last.
    pub system_precedes_reply: bool,
    /// Reads one item as the messages that it holds, in order.
    pub read: fn(&Object) -> Result<Vec<Reading>, Unreadable>,
}

/// One message within an item.
pub(crate) struct Reading {
    pub message: Message,
    /// The bytes of the item that hold its blocks, where an item may hold several messages.
    pub blocks: Option<Range<usize>>,
    /// A result whose content has a fixed form, so that no excerpt can stand in it.
    pub is_rigid: bool,
    /// Part of a reply that the server has stored. It may be a call, whose id only its result shows.
    pub is_stored: bool,
}

impl From<Message> for Reading {
    fn from(message: Message) -> Self {
        Self {
            message,
            blocks: None,
            is_rigid: false,
            is_stored: false,
        }
    }
}

impl Grammar {
    pub fn read_item(&self, item: &str) -> Result<Vec<Reading>, Unreadable> {
        (self.read)(&Object::parse(item).ok_or("it is not an object")?)
    }

    /// The block for a text that is already a JSON string.
    pub fn text_block(&self, string: &str) -> String {
        format!(r#"{{"type":"{}","text":{string}}}"#, self.text_type)
    }
}

/// The item for content of the user's role, which every API takes in this form.
pub(crate) fn user_item(content: &str) -> String {
    format!(r#"{{"role":"user","content":{content}}}"#)
}
