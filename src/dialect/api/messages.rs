//! Anthropic Messages: calls and results are blocks, so one item of the user's role may hold several messages.

use super::content::{self, Typed};
use super::json::Object;
use super::reading::{self, Draft, Reading};
use super::{Grammar, Rates, Unreadable, kinds};
use crate::dialect::claude;
use crate::model::Block;

pub(super) static GRAMMAR: Grammar = Grammar {
    system_keys: &["system"],
    signed_types: &["thinking", "redacted_thinking"],
    system_precedes_reply: true,
    read,
    unsigned,
    profile: claude::notices::profile,
    ..Grammar::PLAIN
};

const RESULT: &str = "tool_result";
/// The content of a reply that had only thinking. An empty one is refused, and without any the roles would collide.
pub(crate) const UNTHOUGHT: &str = r#"{"type":"text","text":"[ctxfold: thinking left out.]"}"#;

/// Whether only this API has an item with such blocks.
pub(super) fn is_own(block_types: &[String]) -> bool {
    const OWN: [&str; 9] = [
        "tool_use",
        "tool_result",
        "thinking",
        "redacted_thinking",
        "image",
        "document",
        "server_tool_use",
        "compaction",
        "tool_addition",
    ];
    block_types.iter().any(|kind| OWN.contains(&kind.as_str()))
}

/// Claude Code is this API's commonest caller, and says much in the user's role.
fn read(item: &Object, rates: Rates) -> Result<Vec<Reading>, Unreadable> {
    let mut readings = by_role(item, rates)?;
    claude::notices::interpret(readings.iter_mut().map(|it| &mut it.message));
    Ok(readings)
}

fn by_role(item: &Object, rates: Rates) -> Result<Vec<Reading>, Unreadable> {
    let role = item.required("role", "it")?;
    content::refuse_listed_calls(item)?;
    let is_system = role == "system";
    let options_only = (is_system && item.has("output_config")).then_some("[]");
    let content = item
        .get("content")
        .or(options_only)
        .ok_or("it has no `content`")?;
    let mut draft = Draft::new(item.json, rates);
    match content::typed(content)? {
        Some(list) if role == "user" && list.iter().any(|block| block.kind == RESULT) => {
            return reading::split(item, &list, RESULT, |run, is_result| {
                let mut draft = Draft::new(item.json, rates);
                if let ([block], true) = (run, is_result) {
                    return result(draft, &block.object);
                }
                run.iter().try_for_each(|it| block(&mut draft, it))?;
                draft.spoken("user")
            });
        }
        Some(list) => list.iter().try_for_each(|it| block(&mut draft, it))?,
        None => draft.content(Some(content))?,
    }
    // An empty system message sets options. It counts as sent, so that the newest is never folded.
    if is_system && draft.reading.message.blocks.is_empty() {
        draft.other(item);
    }
    let is_cleared = item
        .string("clear_at")
        .is_some_and(|it| it == "next_user_message");
    draft.reading.message.terms.is_cleared = is_system && is_cleared;
    Ok(vec![draft.spoken(&role)?])
}

fn result<'a>(mut draft: Draft<'a>, block: &Object<'a>) -> Result<Reading, Unreadable> {
    let call = block.required("tool_use_id", "a `tool_result`")?;
    draft.content(block.get("content"))?;
    draft.obey(kinds::of_block(RESULT), block);
    draft.reading.message.failed = block.get("is_error") == Some("true");
    draft.reading.message.succeeded = block.get("is_error") == Some("false");
    let mut reading = draft.result(call);
    reading.message.failed |= block.get("status") == Some("\"failed\"");
    Ok(reading)
}

fn block<'a>(draft: &mut Draft<'a>, block: &Typed<'a>) -> Result<(), Unreadable> {
    let object = &block.object;
    match block.kind.as_str() {
        "tool_use" => draft.push(Block::Call {
            id: object.required("id", "a `tool_use`")?,
            name: object.required("name", "a `tool_use`")?,
            arguments: object.text("input").unwrap_or_default(),
        }),
        RESULT => return Err("a `tool_result` stands outside a user's message".into()),
        "thinking" | "redacted_thinking" => {
            let thinking = object.string("thinking").map(Block::Reasoning);
            draft.reading.message.blocks.extend(thinking);
        }
        _ => return draft.block(block),
    }
    draft.obey(kinds::of_block(&block.kind), object);
    Ok(())
}

fn unsigned(reply: &Object) -> Option<String> {
    let blocks = content::typed(reply.get("content")?).ok()??;
    let unsigned = blocks
        .iter()
        .filter(|block| !GRAMMAR.signed_types.contains(&block.kind.as_str()));
    let mut unsigned: Vec<&str> = unsigned.map(|block| block.object.json).collect();
    if unsigned.len() == blocks.len() {
        return None;
    }
    if unsigned.is_empty() {
        unsigned.push(UNTHOUGHT);
    }
    Some(reply.with("content", &format!("[{}]", unsigned.join(","))))
}
