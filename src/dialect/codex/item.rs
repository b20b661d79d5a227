//! An item of the history: where it lies in the log, and what Codex sends of it.

use std::borrow::Cow;
use std::ops::Range;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::dialect::api::{Api, Object, Reading, elements, read_item};
use crate::model::{Content, Error, Message, Seq};
use crate::session::Log;

/// How much Codex sends of a result, in its own tokens, where the row does not say. That holds for all its models.
const RESULT_TOKENS: usize = 12_000;
const BYTES_PER_TOKEN: usize = 4;

#[derive(Clone)]
pub(super) struct Source {
    /// A seq of its row, and its bytes in that.
    row: Seq,
    item: Range<usize>,
    metadata: Option<Range<usize>>,
    /// Codex cuts a long result whenever it loads the item's own row, and never in a `compacted` one.
    is_cut: bool,
}

/// The JSON of an item as it is sent, and of what Codex knows of it.
#[derive(Clone)]
pub(super) struct Item {
    pub json: String,
    pub metadata: Option<String>,
}

impl Source {
    /// `item` and `metadata` are parts of `bytes`, the row that takes this seq.
    pub fn new(
        (row, bytes): (Seq, &[u8]),
        item: &RawValue,
        metadata: Option<&RawValue>,
        is_cut: bool,
    ) -> Self {
        let place = |part: &RawValue| {
            let start = part.get().as_ptr().addr() - bytes.as_ptr().addr();
            start..start + part.get().len()
        };
        Self {
            row,
            item: place(item),
            metadata: metadata.map(place),
            is_cut,
        }
    }

    /// The same item, where its row turns out to take this seq.
    pub fn in_row(self, row: Seq) -> Self {
        Self { row, ..self }
    }

    pub fn item(&self, log: &dyn Log) -> Option<Item> {
        let row = log.event(self.row)?;
        let text = |place: &Range<usize>| str::from_utf8(row.get(place.clone())?).ok();
        let (json, metadata) = (text(&self.item)?, self.metadata.as_ref().and_then(text));
        let json = if self.is_cut {
            as_sent(json, metadata)
        } else {
            json.into()
        };
        Some(Item {
            json: json.into_owned(),
            metadata: metadata.map(String::from),
        })
    }
}

/// The message that an item is, on its way to `model`.
pub(super) fn read(item: &str, model: &str) -> Result<Message, Error> {
    reading(item, model).map(|reading| reading.message)
}

fn reading(item: &str, model: &str) -> Result<Reading, Error> {
    let read = read_item(Api::Responses, model, item).map(|mut readings| readings.pop());
    read.map(Option::unwrap_or_default).map_err(|cause| {
        Error::Unsupported(format!(
            "an item of the history is not one that ctxfold knows ({cause}); update ctxfold"
        ))
    })
}

/// New content as a list of blocks. Its attachments are copied from the `holders`.
pub(super) fn blocks(content: &Content, holders: &[Item]) -> String {
    let readings = holders
        .iter()
        .filter_map(|it| Some((reading(&it.json, "").ok()?, &it.json)));
    let readings: Vec<_> = readings.collect();
    let attached = content.images.iter().filter_map(|image| {
        readings
            .iter()
            .find_map(|(reading, item)| reading.file(item, &image.json))
    });
    let text = Api::Responses.grammar().text_block(&quoted(&content.text));
    let blocks: Vec<&str> = [text.as_str()].into_iter().chain(attached).collect();
    format!("[{}]", blocks.join(","))
}

pub(super) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// The item of a `response_item` row, as Codex loads it.
pub(super) fn as_sent<'a>(item: &'a str, metadata: Option<&str>) -> Cow<'a, str> {
    #[derive(Deserialize)]
    struct Metadata {
        fallback_token_limit_override: usize,
    }
    let stated = metadata.and_then(|it| serde_json::from_str::<Metadata>(it).ok());
    let tokens = stated.map_or(RESULT_TOKENS, |it| it.fallback_token_limit_override);
    let is_long = item.len() / BYTES_PER_TOKEN > tokens;
    let cut = is_long.then(|| cut_result(item, tokens)).flatten();
    cut.map_or(item.into(), Cow::Owned)
}

fn cut_result(item: &str, mut tokens: usize) -> Option<String> {
    let item = Object::parse(item)?;
    matches!(
        &*item.string("type")?,
        "function_call_output" | "custom_tool_call_output"
    )
    .then_some(())?;
    if let Some(text) = item.string("output") {
        return Some(item.with("output", &quoted(&cut(&text, tokens)?)));
    }
    // The texts of a list share the room, in their order.
    let (mut blocks, mut omitted) = (Vec::new(), 0);
    for block in elements(item.get("output")?)? {
        let block = Object::parse(block)?;
        let text = block.string("text");
        if text.is_some() && tokens == 0 {
            omitted += 1;
            continue;
        }
        let text = text.unwrap_or_default();
        let shorter = cut(&text, tokens).map(|text| block.with("text", &quoted(&text)));
        blocks.push(shorter.unwrap_or_else(|| block.json.into()));
        tokens = tokens.saturating_sub(text.len().div_ceil(BYTES_PER_TOKEN));
    }
    if omitted > 0 {
        blocks.push(format!(
            r#"{{"type":"input_text","text":"[omitted {omitted} text items ...]"}}"#
        ));
    }
    Some(item.with("output", &format!("[{}]", blocks.join(","))))
}

/// A text without its middle, if it is too long.
fn cut(text: &str, tokens: usize) -> Option<String> {
    let room = tokens
        .checked_mul(BYTES_PER_TOKEN)
        .filter(|room| *room < text.len())?;
    let head = text.get(..text.floor_char_boundary(room / 2))?;
    let tail = text.get(text.ceil_char_boundary(text.len() - room / 2)..)?;
    let gone = (text.len() - room).div_ceil(BYTES_PER_TOKEN);
    Some(format!("{head}…{gone} tokens truncated…{tail}"))
}
