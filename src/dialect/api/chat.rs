//! Chat Completions: one message to an item. A reply lists its `tool_calls`, and each gets a `tool` message.

use super::json::{self, Object};
use super::{Grammar, Reading, Unreadable, content};
use crate::model::Block;

pub(super) static GRAMMAR: Grammar = Grammar {
    system_key: None,
    result_key: "content",
    text_type: "text",
    reply_is_a_run: false,
    signed_types: &[],
    system_precedes_reply: false,
    read,
};

/// Whether only this API has such an item.
pub(super) fn is_own(item: &Object, block_types: &[String]) -> bool {
    let role = item.string("role");
    matches!(role.as_deref(), Some("tool" | "function"))
        || item.has("tool_calls")
        || block_types.iter().any(|kind| kind == "image_url")
}

fn read(item: &Object) -> Result<Vec<Reading>, Unreadable> {
    let role = item.required("role", "it")?;
    let blocks = content::blocks(item.get("content"))?;
    let mut message = match role.as_str() {
        "tool" => content::result(item.required("tool_call_id", "it")?, blocks),
        // Before `tool_calls`, a reply made one call, known by its function's name.
        "function" => content::result(item.required("name", "it")?, blocks),
        "assistant" => content::spoken(&role, reply(item, blocks)?)?,
        _ if !item.has("content") => return Err("it has no `content`".into()),
        _ => content::spoken(&role, blocks)?,
    };
    if message.answers.is_none() {
        message.speaker = item.string("name");
    }
    Ok(vec![message.into()])
}

fn reply(item: &Object, said: Vec<Block>) -> Result<Vec<Block>, Unreadable> {
    let reasoning = item
        .string("reasoning_content")
        .or_else(|| item.string("reasoning"))
        .filter(|text| !text.is_empty());
    let mut blocks: Vec<Block> = reasoning.map(Block::Reasoning).into_iter().collect();
    blocks.extend(said);
    blocks.extend(item.string("refusal").map(Block::Text));
    if let Some(calls) = item.get("tool_calls") {
        for call in json::elements(calls).ok_or("its `tool_calls` is not a list")? {
            let call = Object::parse(call).ok_or("a tool call is not an object")?;
            let tool = call.object("function").or_else(|| call.object("custom"));
            let tool = tool.ok_or("a tool call has no `function`")?;
            blocks.push(call_of(call.required("id", "a tool call")?, &tool)?);
        }
    }
    if let Some(tool) = item.object("function_call") {
        blocks.push(call_of(tool.required("name", "a tool call")?, &tool)?);
    }
    Ok(blocks)
}

fn call_of(id: String, tool: &Object) -> Result<Block, Unreadable> {
    let arguments = tool.text("arguments").or_else(|| tool.text("input"));
    Ok(Block::Call {
        id,
        name: tool.required("name", "a tool call")?,
        arguments: arguments.unwrap_or_default(),
    })
}
