//! How one API differs from the others, as data.

use super::error::Unreadable;
use super::json::Object;
use super::rates::Rates;
use super::reading::{Draft, Reading};
use crate::model::Profile;

/// The rules of one API. An *item* is one element of its list of messages.
///
/// ctxfold writes content as a string, or as a list of a text block and the caller's attachments.
#[derive(Debug)]
pub(crate) struct Grammar {
    /// The fields of the body that may hold the system prompt, where that is no item.
    pub(super) system_keys: &'static [&'static str],
    /// The `type` of a text block in a user's message or a result.
    pub(super) text_type: &'static str,
    /// Calls need no ids. A result then answers the first open call of its tool.
    pub(super) pairs_in_order: bool,
    /// The types of blocks, or the fields of a reply, whose signature covers every earlier message.
    pub signed_types: &'static [&'static str],
    /// A system item must stand straight before a reply, or last.
    pub(super) system_precedes_reply: bool,
    /// Reads one item as the messages that it holds, in order.
    pub(super) read: fn(&Object, Rates) -> Result<Vec<Reading>, Unreadable>,
    /// Reads the system prompt's field.
    pub(super) read_system: for<'a> fn(&mut Draft<'a>, &'a str) -> Result<(), Unreadable>,
    /// A result with new content.
    pub(super) shortened: fn(&Object, &str) -> Option<String>,
    /// A reply without what is signed in it, if anything is.
    pub(super) unsigned: fn(&Object) -> Option<String>,
    /// A message with a `role` and a `content` that ctxfold wrote, where the API spells that otherwise.
    pub(super) respelled: fn(&Object) -> Option<String>,
    /// What the tools of its usual callers mean.
    pub(super) profile: fn() -> Profile,
}

impl Grammar {
    /// What most APIs do.
    pub(super) const PLAIN: Self = Self {
        system_keys: &[],
        text_type: "text",
        pairs_in_order: false,
        signed_types: &[],
        system_precedes_reply: false,
        read: super::chat::read,
        read_system: |draft, prompt| draft.content(Some(prompt)),
        shortened: |result, content| Some(result.with("content", content)),
        unsigned: |_| None,
        respelled: |_| None,
        profile: Profile::default,
    };

    pub fn read_item(&self, item: &str, rates: Rates) -> Result<Vec<Reading>, Unreadable> {
        (self.read)(&Object::parse(item).ok_or("it is not an object")?, rates)
    }

    /// The block for a text that is already a JSON string.
    pub fn text_block(&self, string: &str) -> String {
        format!(r#"{{"type":"{}","text":{string}}}"#, self.text_type)
    }
}

/// The item for content of the user's role.
pub(crate) fn user_item(content: &str) -> String {
    format!(r#"{{"role":"user","content":{content}}}"#)
}
