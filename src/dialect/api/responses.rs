//! Responses: reasoning, text and each call are items of their own, and a run of them is one reply.
//!
//! So a `reasoning` item is never parted from the item after it.

use super::json::{self, Object};
use super::reading::{self, Draft, Reading};
use super::{Grammar, Rates, Unreadable, content, kinds};
use crate::dialect::codex;
use crate::model::{Block, Image, Kind, Stay, Tie};

pub(super) static GRAMMAR: Grammar = Grammar {
    system_keys: &["instructions"],
    text_type: "input_text",
    read,
    shortened: |result, content| Some(result.with("output", content)),
    profile: codex::tools::profile,
    ..Grammar::PLAIN
};

/// Whether only this API has such an item.
pub(super) fn is_own(item: &Object, block_types: &[String]) -> bool {
    const OWN: [&str; 4] = ["input_text", "output_text", "input_image", "input_file"];
    item.has("type") && !(item.has("role") && item.has("content") || item.has("tool_calls"))
        || block_types.iter().any(|kind| OWN.contains(&kind.as_str()))
}

fn read(item: &Object, rates: Rates) -> Result<Vec<Reading>, Unreadable> {
    let is_bare_id = item.has("id") && !item.has("role") && !item.has("content");
    let implied = if is_bare_id {
        "item_reference"
    } else {
        "message"
    };
    let kind = item.string("type").unwrap_or_else(|| implied.into());
    let mut draft = Draft::new(item.json, rates);
    let answers = item.string("call_id").or_else(|| item.string("id"));
    let mut reading = match (kind.as_str(), answers) {
        ("message", _) => spoken(draft, item)?,
        ("function_call_output" | "custom_tool_call_output", _) => {
            draft.content(item.get("output"))?;
            draft.obey(kinds::of_item(&kind), item);
            draft.reading.message.answers = item.string("call_id");
            draft.finish(Kind::Result)
        }
        ("mcp_approval_response", _) => rigid_result(
            draft,
            item,
            &kind,
            item.required("approval_request_id", "it")?,
        ),
        (kind, Some(call)) if kind.ends_with("_output") => rigid_result(draft, item, kind, call),
        ("agent_message", _) => mail(draft, item),
        ("compaction", _) => compaction(draft, item),
        (kind, _) => return Ok(vec![of_a_run(draft, item, kind)?]),
    };
    reading.is_in_a_run = reading.message.kind == Kind::Assistant;
    Ok(vec![reading])
}

fn spoken<'a>(mut draft: Draft<'a>, item: &Object<'a>) -> Result<Reading, Unreadable> {
    let role = item.required("role", "it")?;
    content::refuse_listed_calls(item)?;
    draft.content(Some(item.get("content").ok_or("it has no `content`")?))?;
    let mut reading = draft.spoken(&role)?;
    // Codex is this API's commonest caller, and says much in the user's role.
    let labels = item.get("internal_chat_message_metadata_passthrough");
    codex::notices::recognise(&mut reading.message, labels);
    Ok(reading)
}

/// What another agent of the same team has sent. Part of it may be sealed.
fn mail<'a>(mut draft: Draft<'a>, item: &Object<'a>) -> Reading {
    let parts = item.get("content").and_then(json::elements);
    let parts = parts.into_iter().flatten().filter_map(Object::parse);
    for part in parts {
        match part.string("text") {
            None => draft.other(&part),
            text => draft.text(text),
        }
    }
    let mut reading = draft.finish(Kind::Notice);
    codex::notices::recognise_mail(
        &mut reading.message,
        &item.string("author").unwrap_or_default(),
    );
    reading
}

/// An item that is part of the reply beside it, if there is one.
fn of_a_run<'a>(
    mut draft: Draft<'a>,
    item: &Object<'a>,
    kind: &str,
) -> Result<Reading, Unreadable> {
    match kind {
        "reasoning" => reasoning(item).for_each(|block| draft.push(block)),
        "function_call" | "custom_tool_call" => {
            draft.push(call(item, kind, item.required("call_id", "it")?));
        }
        "mcp_approval_request" => draft.push(call(item, kind, item.required("id", "it")?)),
        "image_generation_call" => draft.file(kind, item),
        _ => match item.string("call_id").filter(|_| kind != "item_reference") {
            Some(id) => draft.push(call(item, kind, id)),
            None => draft.other(item),
        },
    }
    let rule = kinds::of_item(kind);
    draft.obey(rule, item);
    let mut reading = draft.finish(Kind::Assistant);
    (reading.is_in_a_run, reading.is_stored) = (true, kind == "item_reference");
    // What the caller adds is no reply. The model has not seen what came before it.
    let is_the_models = kind.ends_with("_call") || reading.message.calls().next().is_some();
    if !is_the_models && (rule.stay != Stay::No || kind == "current_time_reminder") {
        reading.message.kind = match rule.stay {
            Stay::Always => Kind::Developer,
            _ => Kind::Notice,
        };
    }
    Ok(reading)
}

fn reasoning(item: &Object) -> impl Iterator<Item = Block> {
    ["summary", "content"]
        .into_iter()
        .filter_map(|key| json::elements(item.get(key)?))
        .flatten()
        .filter_map(|part| Object::parse(part)?.string("text"))
        .map(Block::Reasoning)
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

/// The result of a built-in tool.
fn rigid_result<'a>(mut draft: Draft<'a>, item: &Object<'a>, kind: &str, call: String) -> Reading {
    let is_screenshot = |output: &Object| output.has("image_url") || output.has("file_id");
    if let Some(output) = item.object("output").filter(is_screenshot) {
        draft.file("computer_screenshot", &output);
    } else if let Some(text) = item.text("output") {
        let is_json = item.object("output").is_some();
        match is_json.then(|| draft.without_base64(&text)).flatten() {
            Some(seen) => draft.push_as(Block::Text(text), Block::Text(seen)),
            None => draft.push(Block::Text(text)),
        }
    } else {
        draft.other(item);
    }
    draft.obey(kinds::of_item(kind), item);
    let mut reading = draft.result(call);
    let message = &mut reading.message;
    message.terms.is_rigid = true;
    // Only a local shell's output names its call by `id`. That of a server's own tool just follows the call.
    if kind.ends_with("_output") && kind != "local_shell_call_output" && !item.has("call_id") {
        message.answers = None;
        message.terms.ties.push(Tie::Follows);
    }
    reading
}

/// The server's own summary. It is sealed, and all that is left of what it stands for.
fn compaction<'a>(mut draft: Draft<'a>, item: &Object<'a>) -> Reading {
    let whole = item.unmarked();
    let label = Image {
        bytes: 0,
        sides: None,
        tokens: None,
        offloaded: false,
        json: reading::label("compaction", &whole),
    };
    let json = draft.without_base64(&whole).unwrap_or(whole);
    draft.push_as(Block::Image(label), Block::Other { json });
    draft.obey(kinds::of_item("compaction"), item);
    draft.finish(Kind::Context)
}
