//! Chat Completions: one message to an item. A reply lists its `tool_calls`, and each gets a `tool` message.

use super::json::{self, Object};
use super::reading::{Draft, Reading};
use super::{Grammar, Rates, Unreadable, kinds, rates};
use crate::model::Block;

pub(super) static GRAMMAR: Grammar = Grammar {
    // LiteLLM's and OpenRouter's places for Claude's thinking.
    signed_types: &["thinking_blocks", "reasoning_details"],
    unsigned,
    ..Grammar::PLAIN
};

/// Whether only this API, or Ollama's, has such an item.
pub(super) fn is_own(item: &Object, block_types: &[String]) -> bool {
    let role = item.string("role");
    matches!(role.as_deref(), Some("tool" | "function"))
        || item.has("tool_calls")
        || block_types.iter().any(|kind| kind == "image_url")
}

pub(super) fn read(item: &Object, rates: Rates) -> Result<Vec<Reading>, Unreadable> {
    let required = |object: &Object, key: &str, owner: &str| object.required(key, owner);
    Ok(vec![message(item, rates, required)?])
}

/// Reads the id of a call from this field of an object, which a complaint names so.
pub(super) type IdReader = fn(&Object, &str, &str) -> Result<String, Unreadable>;

pub(super) fn message(item: &Object, rates: Rates, id: IdReader) -> Result<Reading, Unreadable> {
    let role = item.required("role", "it")?;
    let mut draft = Draft::new(item.json, rates);
    let reasoning = item
        .string("reasoning_content")
        .or_else(|| item.string("reasoning"));
    if let Some(text) = reasoning.filter(|text| role == "assistant" && !text.is_empty()) {
        draft.push(Block::Reasoning(text));
    }
    draft.content(item.get("content"))?;
    draft.obey(kinds::of_item("message"), item);
    match role.as_str() {
        "tool" => return Ok(draft.result(id(item, "tool_call_id", "it")?)),
        // Before `tool_calls`, a reply made one call, known by its function's name.
        "function" => return Ok(draft.result(item.required("name", "it")?)),
        "assistant" => reply(&mut draft, item, id)?,
        _ if !item.has("content") && !item.has("images") => {
            return Err("it has no `content`".into());
        }
        _ => {}
    }
    draft.reading.message.speaker = item.string("name");
    draft.spoken(&role)
}

fn reply(draft: &mut Draft, item: &Object, id: IdReader) -> Result<(), Unreadable> {
    if let Some(refusal) = item.string("refusal") {
        draft.push(Block::Text(refusal));
    }
    if let Some(calls) = item.get("tool_calls") {
        for call in json::elements(calls).ok_or("its `tool_calls` is not a list")? {
            let call = Object::parse(call).ok_or("a tool call is not an object")?;
            let tool = call.object("function").or_else(|| call.object("custom"));
            let tool = tool.ok_or("a tool call has no `function`")?;
            draft.push(call_of(id(&call, "id", "a tool call")?, &tool)?);
        }
    }
    if let Some(tool) = item.object("function_call") {
        draft.push(call_of(tool.required("name", "a tool call")?, &tool)?);
    }
    // A gateway's own list of the thinking counts where no text shows it. It is text or a seal, and mostly both.
    let lists = GRAMMAR.signed_types.iter().filter_map(|key| item.get(key));
    let chars: usize = lists.map(str::len).sum();
    let message = &mut draft.reading.message;
    message.terms.opaque_bytes += chars as u64;
    if !matches!(message.blocks.first(), Some(Block::Reasoning(_))) {
        message.terms.hidden_this_turn += rates::sealed(chars);
    }
    Ok(())
}

fn call_of(id: String, tool: &Object) -> Result<Block, Unreadable> {
    let arguments = tool.text("arguments").or_else(|| tool.text("input"));
    Ok(Block::Call {
        id,
        name: tool.required("name", "a tool call")?,
        arguments: arguments.unwrap_or_default(),
    })
}

/// Only Claude signs over the history. Gemini demands its signatures back, and OpenAI's hold anywhere.
fn unsigned(reply: &Object) -> Option<String> {
    let is_claudes = |entry: &str| {
        Object::parse(entry).is_some_and(|entry| match entry.string("format") {
            Some(format) if format != "unknown" => format.starts_with("anthropic"),
            _ => entry.has("signature") || entry.get("type") == Some("\"redacted_thinking\""),
        })
    };
    let is_signed = |key: &&str| {
        let entries = reply.get(key).and_then(json::elements);
        entries.into_iter().flatten().any(is_claudes)
    };
    let signed: Vec<&str> = GRAMMAR
        .signed_types
        .iter()
        .copied()
        .filter(is_signed)
        .collect();
    (!signed.is_empty()).then(|| reply.without(&signed))
}
