//! The messages that one row sends to the model.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::notices;
use super::row::{Flag, Origin, Row, Word, unreadable};
use crate::dialect::api::{self, Api, Reading};
use crate::dialect::json::Hint;
use crate::model::{Block, Error, Kind, Meaning, Message, Notice, Stay, Terms};
use crate::session::journal::typed;

/// The fields of an attachment that say what it is about.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Attachment<'a> {
    #[serde(rename = "type")]
    pub kind: Word,
    /// What was queued while the model worked.
    #[serde(borrow)]
    prompt: Option<&'a RawValue>,
    command_mode: Word,
    is_meta: Flag,
    origin: Hint<Origin>,
}

impl<'a> Attachment<'a> {
    pub fn of(row: &Row<'a>) -> Option<Self> {
        serde_json::from_str(row.attachment?.get()).ok()
    }

    /// What the user typed while the model worked.
    fn typed(&self) -> Option<&'a RawValue> {
        let is_anothers = |origin: &Origin| !origin.kind.is("human");
        let is_the_users = self.kind.is("queued_command")
            && self.command_mode.get().is_none_or(|mode| mode == "prompt")
            && !self.is_meta.is_set()
            && !self.origin.0.as_ref().is_some_and(is_anothers);
        self.prompt.filter(|_| is_the_users)
    }
}

/// The row's blocks as the API's own items. Each attachment and each text of a message is in one of them.
pub(super) fn items(row: &Row) -> Vec<String> {
    let user = |content: &RawValue| api::user_item(content.get());
    if let Some(message) = row.message {
        return vec![message.get().into()];
    }
    match Attachment::of(row).and_then(|it| it.typed()) {
        Some(prompt) => vec![user(prompt)],
        None => (row.rendered.0.iter().flatten())
            .map(|it| user(&it.content))
            .collect(),
    }
}

pub(super) fn readings(item: &str, model: &str) -> Result<Vec<Reading>, Error> {
    api::read_item(Api::Messages, model, item).map_err(|cause| unreadable(&cause))
}

/// Most rows are one message, or none. Each tool result is one of its own.
pub(super) fn messages(row: &Row, model: &str) -> Result<Vec<Message>, Error> {
    let read = |item: &str| -> Result<Vec<Message>, Error> {
        Ok(readings(item, model)?.into_iter().map(plain).collect())
    };
    match (row.kind.get(), row.message) {
        (Some("user" | "assistant"), None) => Err(unreadable("it has no message")),
        (Some("assistant"), Some(message)) => {
            let mut messages = read(message.get())?;
            // Such a reply does not show that the server took a request.
            if row.head().is_the_hosts() {
                messages.iter_mut().for_each(|it| it.kind = Kind::Notice);
            }
            Ok(messages)
        }
        (Some("user"), Some(message)) => {
            let mut messages = read(message.get())?;
            messages.iter_mut().for_each(|it| attribute(it, row));
            Ok(messages)
        }
        (Some("attachment"), _) => {
            let mut parts = Vec::new();
            for item in items(row) {
                parts.extend(read(&item)?);
            }
            Ok(Vec::from_iter(joined(parts).map(|it| attached(it, row))))
        }
        (Some("system"), _) if row.subtype.is("local_command") && !row.is_display_only.is_set() => {
            let text = row.content.get().map(|text| Block::Text(text.into()));
            Ok(vec![Message::new(Kind::Notice, Vec::from_iter(text))])
        }
        _ => Ok(Vec::new()),
    }
}

/// An attachment of a version that did not store what it sent. That was about the same words.
pub(super) fn unrendered(row: &Row) -> Option<Message> {
    let text = Block::Text(row.attachment?.get().into());
    Some(attached(Message::new(Kind::Notice, vec![text]), row))
}

/// One message of the parts of a reply or an attachment.
pub(super) fn joined(parts: Vec<Message>) -> Option<Message> {
    parts.into_iter().reduce(|mut whole, part| {
        whole.blocks.extend(part.blocks);
        whole.terms.extend(&part.terms);
        whole
    })
}

/// What a message is, if its frame says that ctxfold wrote it.
pub(super) fn own_kind(message: &Message) -> Option<Kind> {
    let words = message.words();
    match message.kind {
        Kind::Result => None,
        _ if words.starts_with("<ctxfold-excerpt ") => Some(Kind::Excerpt),
        _ if words.starts_with("<ctxfold-digest ") || words.starts_with("[ctxfold") => {
            Some(Kind::Digest)
        }
        _ => None,
    }
}

/// A file holds the originals of what is folded, and a host that is told can load a tool again.
fn plain(reading: Reading) -> Message {
    let mut message = reading.message;
    message.terms.stands_for = None;
    if !reading.loads.is_empty() && message.kind == Kind::Result {
        message.terms.stay = Stay::No;
        message.notice = Some(Notice {
            meaning: Meaning::Catalog,
            about: reading.loads.join(" "),
        });
    }
    message
}

/// The user's role also carries what the host, a plugin or another agent says.
fn attribute(message: &mut Message, row: &Row) {
    if message.kind != Kind::User {
        return;
    }
    let is_mail = |origin: &&Origin| notices::SENDERS.iter().any(|it| origin.kind.is(it));
    if let Some(origin) = row.origin.0.as_ref().filter(is_mail) {
        message.kind = Kind::Notice;
        message.notice = Some(Notice {
            meaning: Meaning::Mail,
            about: (origin.from.get().or(origin.kind.get()).unwrap_or_default()).into(),
        });
        return;
    }
    let is_wordless = message.images().next().is_none() && typed(&message.words()).is_empty();
    let is_for_us = message.words().starts_with("<command-name>/rescue<");
    if row.is_compact_summary.is_set() {
        message.kind = Kind::Summary;
    } else if row.is_meta.is_set() || row.plugin_prompt.is_some() || is_wordless || is_for_us {
        message.kind = Kind::Notice;
    }
}

fn attached(message: Message, row: &Row) -> Message {
    let attachment = Attachment::of(row).unwrap_or_default();
    if attachment.typed().is_some() && message.kind == Kind::User {
        return message;
    }
    let standing = || notices::standing(attachment.kind.get()?, &message.words());
    Message {
        kind: Kind::Notice,
        notice: message.notice.clone().or_else(standing),
        terms: Terms {
            stay: notices::stay(attachment.kind.get().unwrap_or_default()),
            ..message.terms
        },
        ..message
    }
}
