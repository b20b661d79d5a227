//! Responses: reasoning, text and each call are items of their own, and a run of them is one reply.
//!
//! So a `reasoning` item is never parted from the item after it.

use super::json::{self, Object};
use super::{Grammar, Reading, Unreadable, content};
use crate::model::{Block, Kind, Message};

pub(super) static GRAMMAR: Grammar = Grammar {
    system_key: Some("instructions"),
    result_key: "output",
    text_type: "input_text",
    reply_is_a_run: true,
    signed_types: &[],
    system_precedes_reply: false,
    read,
};

/// Whether only this API has such an item.
pub(super) fn is_own(item: &Object, block_types: &[String]) -> bool {
    const OWN: [&str; 4] = ["input_text", "output_text", "input_image", "input_file"];
    item.has("type") && !item.has("role")
        || block_types.iter().any(|kind| OWN.contains(&kind.as_str()))
}

fn read(item: &Object) -> Result<Vec<Reading>, Unreadable> {
    let reply = |blocks| Reading::from(Message::new(Kind::Assistant, blocks));
    let is_bare_id = item.has("id") && !item.has("role") && !item.has("content");
    let implied = if is_bare_id {
        "item_reference"
    } else {
        "message"
    };
    let kind = item.string("type").unwrap_or_else(|| implied.into());
    Ok(vec![match kind.as_str() {
        "message" => spoken(item)?.into(),
        "reasoning" => reply(reasoning(item)),
        "item_reference" => Reading {
            is_stored: true,
            ..reply(vec![other(item)])
        },
        "function_call_output" | "custom_tool_call_output" => {
            let call = item.required("call_id", "it")?;
            content::result(call, content::blocks(item.get("output"))?).into()
        }
        "mcp_approval_response" => rigid_result(item, item.required("approval_request_id", "it")?),
        kind if kind.ends_with("_output") => match call_id(item) {
            Some(call) => rigid_result(item, call),
            None => reply(vec![other(item)]),
        },
        "function_call" | "custom_tool_call" => {
            reply(vec![call(item, &kind, item.required("call_id", "it")?)])
        }
        "mcp_approval_request" => reply(vec![call(item, &kind, item.required("id", "it")?)]),
        // The server's own summary. It is opaque, and all that is left of what it stands for.
        "compaction" => Message::new(Kind::Context, vec![opaque(item, &kind)]).into(),
        "image_generation_call" => reply(vec![opaque(item, &kind)]),
        _ => match item.string("call_id") {
            Some(id) => reply(vec![call(item, &kind, id)]),
            None => reply(vec![other(item)]),
        },
    }])
}

fn spoken(item: &Object) -> Result<Message, Unreadable> {
    let role = item.required("role", "it")?;
    content::refuse_listed_calls(item)?;
    let content = item.get("content").ok_or("it has no `content`")?;
    content::spoken(&role, content::blocks(Some(content))?)
}

/// `encrypted_content` is opaque, and its length says nothing of its tokens.
fn reasoning(item: &Object) -> Vec<Block> {
    ["summary", "content"]
        .into_iter()
        .filter_map(|key| json::elements(item.get(key)?))
        .flatten()
        .filter_map(|part| Object::parse(part)?.string("text"))
        .map(Block::Reasoning)
        .collect()
}

/// A built-in tool has no `name`, and its own word for its arguments.
fn call(item: &Object, kind: &str, id: String) -> Block {
    let arguments = ["arguments", "input", "action", "operation"]
        .into_iter()
        .find_map(|key| item.text(key));
    let built_in = || kind.trim_end_matches("_call").to_owned();
    Block::Call {
        id,
        name: item.string("name").unwrap_or_else(built_in),
        arguments: arguments.unwrap_or_default(),
    }
}

/// The output of a local shell names its call by `id`.
fn call_id(item: &Object) -> Option<String> {
    item.string("call_id").or_else(|| item.string("id"))
}

/// The result of a built-in tool.
fn rigid_result(item: &Object, call: String) -> Reading {
    let is_screenshot = |output: &Object| output.has("image_url") || output.has("file_id");
    let block = match item.object("output").filter(is_screenshot) {
        Some(output) => opaque(&output, "computer_screenshot"),
        None => item.text("output").map_or_else(|| other(item), Block::Text),
    };
    Reading {
        is_rigid: true,
        ..content::result(call, vec![block]).into()
    }
}

fn opaque(object: &Object, kind: &str) -> Block {
    Block::Image(content::attachment(kind, &object.unmarked()))
}

fn other(item: &Object) -> Block {
    let json = item.unmarked();
    Block::Other { json }
}
