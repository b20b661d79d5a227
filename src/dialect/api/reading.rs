//! From the blocks of an item to one message, on the terms that their [`kinds`](super::kinds) set.

use std::ops::Range;

use super::content::{self, Typed};
use super::error::Unreadable;
use super::file::{self, File};
use super::json::{self, Object};
use super::kinds::{self, Bond, Carry, Rule, Weight};
use super::print::Print;
use super::rates::{self, Rates};
use super::tools;
use crate::model::{Block, Image, Kind, Message, Seq, Stay, Tie};
use crate::text::framed_seqs;

/// The fields that mark the end of a prefix for the provider's cache.
const MARKS: [&str; 2] = ["cache_control", "prompt_cache_breakpoint"];
/// How far from a file's data the field that names its media type may end.
const TYPE_REACH: usize = 60;
/// The files that a print knows by their label. It knows any other by its JSON.
const LABELLED: [&str; 12] = [
    "image",
    "image_url",
    "input_image",
    "computer_screenshot",
    "input_audio",
    "video_url",
    "file",
    "input_file",
    "document",
    "image_generation_call",
    "inlineData",
    "fileData",
];

/// A cache mark's field and JSON.
pub(super) type Mark = (&'static str, String);

/// One message within an item.
#[derive(Default)]
pub(crate) struct Reading {
    pub message: Message,
    /// What it says, as saved states know it. This never changes, whatever the engine learns to see in it.
    pub print: Print,
    /// The bytes of the item that hold its blocks, where an item may hold several messages.
    pub blocks: Option<Range<usize>>,
    /// It is one part with its like beside it.
    pub is_in_a_run: bool,
    /// Part of a reply that the server has stored. It may be a call, whose id only its result shows.
    pub is_stored: bool,
    /// The tool that a result names, where an id need not tell its call.
    pub tool: Option<String>,
    /// The deferred tools that it loads, and the tools that it declares.
    pub loads: Vec<String>,
    pub offers: Vec<String>,
    /// The last cache mark on it.
    pub(super) mark: Option<Mark>,
    /// Where in the item each of its attachments lies.
    pub(super) files: Vec<Range<usize>>,
    /// Where in the item lies what must outlast it.
    pub(super) carried: Vec<(Carry, Range<usize>)>,
}

impl Reading {
    /// The block of `item` that an attachment's label stands for.
    pub fn file<'a>(&self, item: &'a str, label: &str) -> Option<&'a str> {
        let mut files = self.message.images().zip(&self.files);
        let (_, place) = files.find(|(image, _)| image.json == label)?;
        item.get(place.clone())
    }
}

/// A reading that is under way. Its message first holds the blocks as they are printed.
pub(super) struct Draft<'a> {
    item: &'a str,
    rates: Rates,
    pub reading: Reading,
    /// The blocks, by their index, that the engine sees otherwise than they are printed.
    seen: Vec<(usize, Block)>,
}

impl<'a> Draft<'a> {
    pub fn new(item: &'a str, rates: Rates) -> Self {
        Self {
            item,
            rates,
            reading: Reading::default(),
            seen: Vec::new(),
        }
    }

    pub fn push(&mut self, block: Block) {
        self.reading.message.blocks.push(block);
    }

    /// Adds `printed`, which the engine sees as `seen`.
    pub fn push_as(&mut self, printed: Block, seen: Block) {
        self.seen.push((self.reading.message.blocks.len(), seen));
        self.push(printed);
    }

    /// An empty text is none.
    pub fn text(&mut self, text: Option<String>) {
        let text = text.filter(|text| !text.is_empty());
        self.reading.message.blocks.extend(text.map(Block::Text));
    }

    /// Adds content that holds no tool call or result.
    pub fn content(&mut self, content: Option<&'a str>) -> Result<(), Unreadable> {
        let Some(content) = content else {
            return Ok(());
        };
        match content::typed(content)? {
            Some(list) => list.iter().try_for_each(|block| self.block(block))?,
            None => self.text(json::string(content)),
        }
        Ok(())
    }

    /// Adds a block that means the same in every API.
    pub fn block(&mut self, Typed { kind, object }: &Typed<'a>) -> Result<(), Unreadable> {
        let is_plain_document = || {
            let source = object.object("source").and_then(|it| it.string("type"));
            matches!(source.as_deref(), Some("text" | "content"))
        };
        let rule = kinds::of_block(kind);
        match kind.as_str() {
            "text" | "input_text" | "output_text" => {
                self.text(Some(object.required("text", "a text block")?));
            }
            // Taken as any other block, a call could be parted from its result.
            "tool_use" | "tool_result" => {
                return Err(format!("this API has no `{kind}` block there"));
            }
            "refusal" => self.text(object.string("refusal")),
            _ if rule.weight == Weight::File && !is_plain_document() => self.file(kind, object),
            _ => self.other(object),
        }
        self.obey(rule, object);
        Ok(())
    }

    /// Adds an attachment. Its data is no text: it is neither estimated nor quoted.
    pub fn file(&mut self, kind: &str, block: &Object<'a>) {
        let json = block.unmarked();
        let detail = [
            block.string("detail"),
            block.object("image_url").and_then(|it| it.string("detail")),
            block
                .object("mediaResolution")
                .and_then(|it| it.string("level")),
        ];
        let detail = detail.into_iter().flatten().next().unwrap_or_default();
        let image = Block::Image(attachment(kind, &json, &detail, self.rates));
        self.reading.files.push(json::place(self.item, block.json));
        if LABELLED.contains(&kind) {
            self.push(image);
        } else {
            self.push_as(Block::Other { json }, image);
        }
    }

    /// Adds an item or a block whose fields the engine does not read.
    pub fn other(&mut self, object: &Object<'a>) {
        let json = object.unmarked();
        let loaded = tools::without_deferred(object).unwrap_or_else(|| json.clone());
        let mut seen = self.without_base64(&loaded).unwrap_or(loaded);
        // The start of it then says what it is.
        if let (Some(kind), Some(fields)) = (object.get("type"), Object::parse(&seen)) {
            seen = fields.starting_with("type", kind);
        }
        self.push_as(Block::Other { json }, Block::Other { json: seen });
    }

    /// Compact JSON without its files and sealed texts, if it has any. They are weighed.
    pub fn without_base64(&mut self, json: &str) -> Option<String> {
        let mut places = Vec::new();
        for (colon, _) in json.match_indices("\":\"") {
            let (before, after) = (json.get(..colon)?, json.get(colon + 3..)?);
            let (key, value) = (before.rsplit('"').next()?, after.split('"').next()?);
            let is_sealed = key.starts_with("encrypted") || key.ends_with("ignature");
            let is_file = matches!(key, "data" | "blob") || value.starts_with("data:");
            if !(is_sealed || is_file) || file::base64_in(value).is_none() {
                continue;
            }
            let terms = &mut self.reading.message.terms;
            terms.opaque_bytes += value.len() as u64;
            if key.starts_with("encrypted") {
                terms.hidden += rates::sealed(value.len());
            } else if is_file {
                let place = json::place(json, value);
                let start = json.floor_char_boundary(place.start.saturating_sub(TYPE_REACH));
                let end = json.floor_char_boundary(place.end + TYPE_REACH);
                let file = File::in_block("", json.get(start..end)?);
                terms.hidden += self.rates.file(file, "");
            }
            places.push((json::place(json, value), "[base64]".into()));
        }
        (!places.is_empty()).then(|| json::splice(json, places))
    }

    /// Takes on the terms of the item or block that was added last.
    pub fn obey(&mut self, rule: Rule, object: &Object<'a>) {
        let mark = MARKS
            .into_iter()
            .find_map(|key| Some((key, object.get(key)?.to_owned())));
        self.reading.mark = mark.or(self.reading.mark.take());
        // A compaction that failed is empty, and means nothing.
        if rule.weight == Weight::Summary && !object.has("content") {
            return;
        }
        self.tie(rule.bond, object);
        self.weigh(rule.weight, object);
        let terms = &mut self.reading.message.terms;
        terms.stay = terms.stay.max(rule.stay);
        if rule.stay == Stay::Always {
            self.reading.loads.extend(tools::references(object));
            self.reading.offers.extend(tools::names(object));
        }
        if let Some(carry) = rule.carry {
            let place = json::place(self.item, object.json);
            self.reading.carried.push((carry, place));
            let blocks = &self.reading.message.blocks;
            let seen = self.seen.last().filter(|(at, _)| at + 1 == blocks.len());
            let last = seen.map(|(_, block)| block).or(blocks.last());
            terms
                .carried
                .extend(last.map(|block| block.text().into_owned()));
        }
    }

    fn tie(&mut self, bond: Bond, object: &Object) {
        let caller = object.object("caller");
        let script = caller.and_then(|it| it.string("tool_id").or_else(|| it.string("caller_id")));
        let own = match bond {
            Bond::Opens(key) => object.string(key).map(Tie::Opens),
            Bond::Closes(key) => object.string(key).map(Tie::Closes),
            Bond::None if object.get("async") == Some("true") => {
                object.string("call_id").map(Tie::Opens)
            }
            Bond::None if object.get("status") == Some("\"running\"") => {
                object.string("tool_use_id").map(Tie::Opens)
            }
            Bond::None => None,
        };
        let ties = &mut self.reading.message.terms.ties;
        ties.extend(script.map(Tie::Needs).into_iter().chain(own));
    }

    fn weigh(&mut self, weight: Weight, object: &Object) {
        let terms = &mut self.reading.message.terms;
        match weight {
            Weight::Shown | Weight::File => {}
            Weight::Stored => terms.hidden += rates::STORED_TOKENS,
            Weight::Summary => terms.supersedes = true,
            Weight::Sealed(key) => {
                let seal = object.get(key).map(str::len);
                let has = |key| {
                    object
                        .get(key)
                        .is_some_and(|json| !matches!(json, "\"\"" | "[]"))
                };
                let tokens = match seal {
                    _ if has("thinking") || has("content") => 0,
                    Some(chars) => rates::sealed(chars),
                    None if object.has("id") => rates::STORED_TOKENS,
                    None => 0,
                };
                terms.opaque_bytes += seal.unwrap_or(0) as u64;
                if self.rates.keeps_reasoning {
                    terms.hidden += tokens;
                } else {
                    terms.hidden_this_turn += tokens;
                }
            }
        }
    }

    /// Ends a message that is no tool result, by its role.
    pub fn spoken(mut self, role: &str) -> Result<Reading, Unreadable> {
        let message = &mut self.reading.message;
        let kind = content::kind(role, &message.blocks)?;
        if kind == Kind::System && !message.terms.is_cleared {
            message.terms.stay = message.terms.stay.max(Stay::WhileItFits);
        }
        Ok(self.finish(kind))
    }

    pub fn result(mut self, call: String) -> Reading {
        self.reading.message.answers = Some(call);
        self.finish(Kind::Result)
    }

    pub fn finish(self, kind: Kind) -> Reading {
        let mut reading = self.reading;
        reading.message.kind = kind;
        reading.print = Print::of(&reading.message);
        let message = &mut reading.message;
        if !matches!(kind, Kind::System | Kind::Assistant) {
            let words = message.words();
            // A tool may well return a text that quotes a frame.
            let is_ours = kind != Kind::Result || words.starts_with("<ctxfold-excerpt ");
            let seqs = (is_ours && words.contains("ctxfold")).then(|| framed_seqs(&words));
            message.terms.stands_for = seqs.flatten().map(|(first, last)| (Seq(first), Seq(last)));
        }
        for (index, seen) in self.seen {
            if let Some(block) = reading.message.blocks.get_mut(index) {
                *block = seen;
            }
        }
        reading
    }
}

/// Reads the blocks of an item that holds results. Each result is a message, and so is each run of other blocks.
pub(super) fn split<'a>(
    item: &Object<'a>,
    list: &[Typed<'a>],
    result: &str,
    read: impl Fn(&[Typed<'a>], bool) -> Result<Reading, Unreadable>,
) -> Result<Vec<Reading>, Unreadable> {
    let place = |block: &Typed| json::place(item.json, block.object.json);
    let runs = list.chunk_by(|a, b| a.kind != result && b.kind != result);
    runs.map(|run| {
        let ends = run.first().zip(run.last());
        Ok(Reading {
            blocks: ends.map(|(first, last)| place(first).start..place(last).end),
            ..read(run, run.iter().any(|block| block.kind == result))?
        })
    })
    .collect()
}

/// What stands for a block that is no text, and by which it can be found again.
pub(super) fn label(kind: &str, block: &str) -> String {
    format!("[{kind} {}]", String::from(Print::of_texts([block])))
}

pub(super) fn attachment(kind: &str, block: &str, detail: &str, rates: Rates) -> Image {
    let file = File::in_block(kind, block);
    Image {
        // The data is base64, four characters to three bytes.
        bytes: u32::try_from(block.len() / 4 * 3).unwrap_or(u32::MAX),
        sides: match file {
            File::Image(sides) => sides,
            _ => None,
        },
        tokens: Some(rates.file(file, detail)),
        offloaded: false,
        json: label(kind, block),
    }
}
