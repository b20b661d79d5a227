//! Ollama's own API: Chat Completions, with content that is only a string, `images` beside it, and calls without ids.

use super::json::{self, Object};
use super::layout::Layout;
use super::reading::{self, Reading};
use super::{Grammar, Rates, Unreadable, chat, content};
use crate::model::Block;

pub(super) static GRAMMAR: Grammar = Grammar {
    pairs_in_order: true,
    read,
    shortened: |result, content| {
        let result = Object::parse(&result.without(&["images"]))?.with("content", content);
        Some(respelled(&Object::parse(&result)?).unwrap_or(result))
    },
    respelled,
    ..Grammar::PLAIN
};

/// Whether only this API has such an item.
pub(super) fn is_own(item: &Object) -> bool {
    let is_bare = |call: Object| {
        let arguments = call.object("function").and_then(|it| it.get("arguments"));
        !call.has("id") && arguments.is_some_and(|it| it.starts_with('{'))
    };
    let calls = item.get("tool_calls").and_then(json::elements);
    item.has("tool_name") && !item.has("tool_call_id")
        || images(item).next().is_some()
        || calls
            .into_iter()
            .flatten()
            .filter_map(Object::parse)
            .any(is_bare)
}

/// Whether only this API has such a body.
pub(super) fn is_own_body(layout: &Layout) -> bool {
    let paths: [&[&str]; 3] = [
        &["options", "num_ctx"],
        &["options", "num_predict"],
        &["keep_alive"],
    ];
    paths.into_iter().any(|path| layout.at(path).is_some())
}

fn read(item: &Object, rates: Rates) -> Result<Vec<Reading>, Unreadable> {
    let mut reading = chat::message(item, rates, |object, key, _| {
        Ok(object.string(key).unwrap_or_default())
    })?;
    reading.tool = item.string("tool_name");
    let blocks = &mut reading.message.blocks;
    if let Some(thinking) = item.string("thinking").filter(|text| !text.is_empty()) {
        blocks.insert(0, Block::Reasoning(thinking));
    }
    for data in images(item) {
        blocks.push(Block::Image(reading::attachment(
            "image",
            &image_block(data),
            "",
            rates,
        )));
        reading.files.push(json::place(item.json, data));
    }
    Ok(vec![reading])
}

/// The JSON of each image's string.
fn images<'a>(item: &Object<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let images = item.get("images").and_then(json::elements);
    images
        .into_iter()
        .flatten()
        .filter(|it| it.starts_with('"'))
}

/// An image as a block of ctxfold's own content.
pub(super) fn image_block(data: &str) -> String {
    format!(r#"{{"data":{},"type":"image"}}"#, json::compact(data))
}

/// Blocks become one string, and images beside it.
fn respelled(item: &Object) -> Option<String> {
    let (mut texts, mut added) = (Vec::new(), Vec::new());
    for block in content::typed(item.get("content")?).ok()?? {
        match block.object.string("text") {
            Some(text) => texts.push(text),
            None => added.push(block.object.get("data")?),
        }
    }
    let images: Vec<&str> = added.into_iter().chain(images(item)).collect();
    let item = item.with("content", &json::quoted(&texts.join("\n\n")));
    Some(Object::parse(&item)?.with("images", &format!("[{}]", images.join(","))))
}
