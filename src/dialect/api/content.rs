//! A message's `content`, which most APIs write alike: a string, or a list of typed blocks.

use super::error::Unreadable;
use super::gemini;
use super::json::{self, Object};
use crate::model::{Block, Kind};

/// One block of a list, and its `type`.
pub(crate) struct Typed<'a> {
    pub kind: String,
    pub object: Object<'a>,
}

/// The blocks of a list; `None` for a string.
pub(crate) fn typed(content: &str) -> Result<Option<Vec<Typed<'_>>>, Unreadable> {
    if content.starts_with('"') {
        return Ok(None);
    }
    let elements =
        json::elements(content).ok_or("its content is neither a string nor a list of blocks")?;
    let blocks = elements.into_iter().map(|element| {
        let object = Object::parse(element).ok_or("a block of its content is not an object")?;
        // ctxfold's own content may hold one of Gemini's files.
        let kind = object
            .required("type", "a block of its content")
            .or_else(|cause| {
                let kind = gemini::kind_of(&object).map(|(kind, _)| kind);
                kind.filter(|kind| kind.ends_with("Data")).ok_or(cause)
            })?;
        Ok(Typed { kind, object })
    });
    blocks.collect::<Result<_, _>>().map(Some)
}

/// Only Chat Completions lists calls beside the content. Anywhere else they would go unseen.
pub(crate) fn refuse_listed_calls(item: &Object) -> Result<(), Unreadable> {
    match item.get("tool_calls") {
        Some(_) => Err("this API has no `tool_calls`".into()),
        None => Ok(()),
    }
}

/// Who speaks in a message that is no tool result.
pub(crate) fn kind(role: &str, blocks: &[Block]) -> Result<Kind, Unreadable> {
    match role {
        "system" | "developer" => Ok(Kind::System),
        "assistant" => Ok(Kind::Assistant),
        "user" => Ok(user_kind(blocks)),
        _ => {
            let role: String = role.chars().take(40).collect();
            Err(format!("its role {role:?} is not one of this API"))
        }
    }
}

/// The user's role also carries what an earlier rescue left in the request, and what a harness injects.
fn user_kind(blocks: &[Block]) -> Kind {
    let is_injected = |block: &Block| {
        let Block::Text(text) = block else {
            return false;
        };
        let is_pointer = text.starts_with("[ctxfold") && text.ends_with(']');
        let is_record = text.starts_with("<ctxfold-excerpt ") && !text.contains("of=\"user's");
        let is_reminder = text.starts_with("<system-reminder>")
            && text.trim_end().ends_with("</system-reminder>");
        is_pointer || is_record || is_reminder
    };
    match blocks {
        [Block::Text(text)]
            if text.starts_with("<ctxfold-digest ") && text.ends_with("</ctxfold-digest>") =>
        {
            Kind::Summary
        }
        [_, ..] if blocks.iter().all(is_injected) => Kind::Notice,
        _ => Kind::User,
    }
}
