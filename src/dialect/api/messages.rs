//! Anthropic Messages: calls and results are blocks, so one item of the user's role may hold several messages.

use super::content::{self, Typed};
use super::json::{self, Object};
use super::{Grammar, Reading, Unreadable};
use crate::model::{Block, Message};

pub(super) static GRAMMAR: Grammar = Grammar {
    system_key: Some("system"),
    result_key: "content",
    text_type: "text",
    reply_is_a_run: false,
    signed_types: &["thinking", "redacted_thinking"],
    system_precedes_reply: true,
    read,
};

/// Whether only this API has an item with such blocks.
pub(super) fn is_own(block_types: &[String]) -> bool {
    const OWN: [&str; 6] = [
        "tool_use",
        "tool_result",
        "thinking",
        "redacted_thinking",
        "image",
        "document",
    ];
    block_types.iter().any(|kind| OWN.contains(&kind.as_str()))
}

fn read(item: &Object) -> Result<Vec<Reading>, Unreadable> {
    let role = item.required("role", "it")?;
    content::refuse_listed_calls(item)?;
    let content = item.get("content").ok_or("it has no `content`")?;
    let mut blocks = match content::typed(content)? {
        Some(list) if role == "user" && list.iter().any(is_result) => return split(item, &list),
        Some(list) => blocks(&list)?,
        None => content::blocks(Some(content))?,
    };
    // An empty system message sets options. It counts as sent, so that the newest is never folded.
    if role == "system" && blocks.is_empty() {
        let json = item.unmarked();
        blocks.push(Block::Other { json });
    }
    Ok(vec![content::spoken(&role, blocks)?.into()])
}

fn is_result(block: &Typed) -> bool {
    block.kind == "tool_result"
}

/// Each result is a message, and so is each run of other blocks.
fn split(item: &Object, list: &[Typed]) -> Result<Vec<Reading>, Unreadable> {
    let place = |block: &Typed| json::place(item.json, block.object.json);
    let runs = list.chunk_by(|a, b| !is_result(a) && !is_result(b));
    runs.map(|run| {
        let message = match run {
            [block] if is_result(block) => result(&block.object)?,
            _ => content::spoken("user", blocks(run)?)?,
        };
        let ends = run.first().zip(run.last());
        Ok(Reading {
            blocks: ends.map(|(first, last)| place(first).start..place(last).end),
            ..message.into()
        })
    })
    .collect()
}

fn result(block: &Object) -> Result<Message, Unreadable> {
    let call = block.required("tool_use_id", "a `tool_result`")?;
    Ok(Message {
        failed: block.get("is_error") == Some("true"),
        ..content::result(call, content::blocks(block.get("content"))?)
    })
}

fn blocks(list: &[Typed]) -> Result<Vec<Block>, Unreadable> {
    list.iter().filter_map(|it| block(it).transpose()).collect()
}

fn block(block: &Typed) -> Result<Option<Block>, Unreadable> {
    let object = &block.object;
    Ok(match block.kind.as_str() {
        "tool_use" => Some(Block::Call {
            id: object.required("id", "a `tool_use`")?,
            name: object.required("name", "a `tool_use`")?,
            arguments: object.text("input").unwrap_or_default(),
        }),
        "tool_result" => return Err("a `tool_result` stands outside a user's message".into()),
        "thinking" | "redacted_thinking" => object.string("thinking").map(Block::Reasoning),
        _ => content::block(block)?,
    })
}
