//! A message's `content`, which the three APIs write alike: a string, or a list of typed blocks.

use super::error::Unreadable;
use super::json::{self, Object};
use super::print::Print;
use crate::model::{Block, Body, Image, Kind, Message, Op};

/// Blocks that carry a file, whose data is no text: it is neither estimated nor quoted.
const ATTACHMENTS: [&str; 9] = [
    "image",
    "image_url",
    "input_image",
    "computer_screenshot",
    "input_audio",
    "video_url",
    "file",
    "input_file",
    "document",
];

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
        let kind = object.required("type", "a block of its content")?;
        Ok(Typed { kind, object })
    });
    blocks.collect::<Result<_, _>>().map(Some)
}

/// Reads content that holds no tool call or result.
pub(crate) fn blocks(content: Option<&str>) -> Result<Vec<Block>, Unreadable> {
    let Some(content) = content else {
        return Ok(Vec::new());
    };
    match typed(content)? {
        Some(list) => list.iter().filter_map(|it| block(it).transpose()).collect(),
        None => Ok(json::string(content).and_then(text).into_iter().collect()),
    }
}

/// Reads a block that means the same in every API. An empty text is none.
pub(crate) fn block(Typed { kind, object }: &Typed) -> Result<Option<Block>, Unreadable> {
    let is_plain_document = || {
        let source = object.object("source").and_then(|it| it.string("type"));
        matches!(source.as_deref(), Some("text" | "content"))
    };
    Ok(match kind.as_str() {
        "text" | "input_text" | "output_text" => text(object.required("text", "a text block")?),
        // Taken as any other block, a call could be parted from its result.
        "tool_use" | "tool_result" => return Err(format!("this API has no `{kind}` block there")),
        "refusal" => object.string("refusal").and_then(text),
        kind if ATTACHMENTS.contains(&kind) && !is_plain_document() => {
            Some(Block::Image(attachment(kind, &object.unmarked())))
        }
        _ => Some(Block::Other {
            json: object.unmarked(),
        }),
    })
}

fn text(text: String) -> Option<Block> {
    (!text.is_empty()).then_some(Block::Text(text))
}

/// An attachment stands in the engine as a short label, by which its block can be found again.
pub(crate) fn attachment(kind: &str, block: &str) -> Image {
    let print = String::from(Print::of_texts([block]));
    Image {
        // The data is base64, four characters to three bytes.
        bytes: u32::try_from(block.len() / 4 * 3).unwrap_or(u32::MAX),
        sides: None,
        offloaded: false,
        tokens: None,
        json: format!("[{kind} {print}]"),
    }
}

pub(crate) fn node(message: Message, op: Op) -> Body {
    Body::Node {
        message,
        op,
        prompt_tokens: None,
        price: 0,
        adapter: None,
    }
}

pub(crate) fn result(call: String, blocks: Vec<Block>) -> Message {
    Message {
        answers: Some(call),
        ..Message::new(Kind::Result, blocks)
    }
}

/// Only Chat Completions lists calls beside the content. Anywhere else they would go unseen.
pub(crate) fn refuse_listed_calls(item: &Object) -> Result<(), Unreadable> {
    match item.get("tool_calls") {
        Some(_) => Err("this API has no `tool_calls`".into()),
        None => Ok(()),
    }
}

/// A message that is no tool result, by its role.
pub(crate) fn spoken(role: &str, blocks: Vec<Block>) -> Result<Message, Unreadable> {
    let kind = match role {
        "system" | "developer" => Kind::System,
        "assistant" => Kind::Assistant,
        "user" => user_kind(&blocks),
        _ => {
            let role: String = role.chars().take(40).collect();
            return Err(format!("its role {role:?} is not one of this API"));
        }
    };
    Ok(Message::new(kind, blocks))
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
