//! The request to send: the caller's own bytes, but for what was folded or cut.

use std::borrow::Cow;
use std::ops::Range;

use super::Api;
use super::grammar::{Grammar, user_item};
use super::json::{self, Object, slice};
use super::kinds::Carry;
use super::reading::Mark;
use super::request::{Part, Request};
use crate::model::Kind;

/// Templates that demand alternation also refuse a user's message straight after a tool's.
const BRIDGE: &str = r#"{"role":"assistant","content":"[ctxfold: a record follows.]"}"#;

/// One node of the surface.
pub(crate) enum Shown<'a> {
    Kept(&'a Part),
    /// A reply whose thinking was signed over other messages than now stand before it.
    Unsigned(&'a Part),
    /// A result, and the JSON of its new content.
    Shortened(&'a Part, &'a str),
    /// The JSON of the content of a message that ctxfold wrote.
    Own(&'a str),
}

impl Shown<'_> {
    fn part(&self) -> Option<&Part> {
        match self {
            Self::Kept(part) | Self::Unsigned(part) | Self::Shortened(part, _) => Some(part),
            Self::Own(_) => None,
        }
    }

    /// The item that it shares with other parts.
    fn shared_item(&self) -> Option<usize> {
        let part = self.part().filter(|part| part.blocks.is_some())?;
        Some(part.items.start)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    System,
    User,
    /// The user's role, with ctxfold's words in it.
    Own,
    Assistant,
    Tool,
}

struct Item<'a> {
    role: Role,
    json: Cow<'a, str>,
    /// It holds content that ctxfold wrote, as a string or a list of blocks.
    is_written: bool,
}

impl<'a> Item<'a> {
    fn new(role: Role, json: impl Into<Cow<'a, str>>) -> Self {
        Self {
            role,
            json: json.into(),
            is_written: role == Role::Own,
        }
    }
}

/// How the request differs from the caller's.
pub(crate) struct Changes<'a> {
    /// Every node, unless all are kept.
    pub surface: Option<Vec<Shown<'a>>>,
    /// The output to reserve, where that is less than the caller asked for.
    pub reserve: Option<u64>,
    /// No two messages of the user's role may come to stand together.
    pub alternating: bool,
}

impl Request {
    /// There is none only if a part is not what it was read as.
    pub fn render(&self, changes: &Changes) -> Option<String> {
        let mut places: Vec<(Range<usize>, Cow<str>)> = Vec::new();
        if let Some(surface) = &changes.surface {
            let mut items = self.items(surface)?;
            if self.grammar.system_precedes_reply {
                defer_system(&mut items);
            }
            // Gemini takes any order of turns, and no text in one that holds results.
            if changes.alternating && self.api != Some(Api::Gemini) {
                items = alternate(items, self.grammar)?;
            }
            for item in items.iter_mut().filter(|item| item.is_written) {
                let respelled = (self.grammar.respelled)(&Object::parse(&item.json)?);
                respelled
                    .into_iter()
                    .for_each(|json| item.json = json.into());
            }
            places.push((self.layout.list.clone(), self.list(&items).into()));
        }
        if let Some(reserve) = changes.reserve {
            places.extend(self.lowered(reserve));
        }
        places.sort_by_key(|(range, _)| range.start);
        Some(json::splice(&self.layout.text, places))
    }

    fn items<'a>(&'a self, surface: &[Shown<'a>]) -> Option<Vec<Item<'a>>> {
        let (mut items, mut last_items) = (Vec::with_capacity(surface.len()), Vec::new());
        let go_together = |a: &Shown, b: &Shown| match (a, b) {
            (Shown::Own(_), Shown::Own(_)) => true,
            _ => a.shared_item().is_some() && a.shared_item() == b.shared_item(),
        };
        let (mut runs, mut next_part) = (surface.chunk_by(go_together).peekable(), 0);
        while let Some(run) = runs.next() {
            let Some(part) = run.last()?.part() else {
                let after = runs.peek().and_then(|run| run.first()?.part());
                let end = after.map_or(self.parts.len(), |part| part.index);
                let replaced = self.parts.get(next_part..end).unwrap_or_default();
                items.extend(self.carried(replaced, Carry::InPlace));
                items.extend(self.own(run, replaced));
                last_items.extend(
                    self.carried(replaced, Carry::Last)
                        .filter(|_| after.is_none()),
                );
                continue;
            };
            next_part = part.index + 1;
            let first_item = part.items.start;
            match (run.first()?, &part.blocks) {
                (_, Some(_)) => {
                    items.push(Item::new(Role::User, self.shared_item(first_item, run)?))
                }
                (Shown::Shortened(_, content), _) => {
                    let result = self.shortened(part, &self.item(first_item), content)?;
                    items.push(Item::new(Role::Tool, result));
                }
                (Shown::Unsigned(_), _) => {
                    items.push(Item::new(Role::Assistant, self.unsigned(part)?))
                }
                _ => {
                    let kept = part.items.clone().map(|index| self.item(index));
                    items.extend(kept.map(|json| Item::new(role_of(part), json)));
                }
            }
        }
        items.append(&mut last_items);
        Some(items)
    }

    /// ctxfold's messages in place of some parts. The last one takes over their last cache mark.
    fn own(&self, run: &[Shown], replaced: &[Part]) -> Vec<Item<'static>> {
        let mut mark = replaced.iter().rev().find_map(|part| self.mark(part));
        let items = run.iter().rev().filter_map(|shown| match shown {
            Shown::Own(content) => Some(user_item(&self.marked(content, mark.take()))),
            _ => None,
        });
        let mut items: Vec<Item> = items.map(|json| Item::new(Role::Own, json)).collect();
        items.reverse();
        items
    }

    /// What must be sent although its part is replaced. A block becomes a reply of its own.
    fn carried<'a>(
        &'a self,
        replaced: &'a [Part],
        wanted: Carry,
    ) -> impl Iterator<Item = Item<'a>> {
        let readings = replaced.iter().flat_map(|part| self.items_of(part));
        let places = readings.flat_map(|(index, it)| it.carried.iter().map(move |it| (index, it)));
        places.filter_map(move |(index, (carry, place))| {
            let item = self.layout.item(index).filter(|_| *carry == wanted)?;
            Some(match slice(item, place.clone()) {
                block if block.len() < item.len() => Item::new(
                    Role::Assistant,
                    format!(r#"{{"role":"assistant","content":[{block}]}}"#),
                ),
                _ => Item::new(Role::System, item),
            })
        })
    }

    fn mark(&self, part: &Part) -> Option<&Mark> {
        self.readings_of(part)
            .filter_map(|it| it.mark.as_ref())
            .last()
    }

    /// Content with a cache mark on its last block.
    fn marked<'a>(&self, content: &'a str, mark: Option<&Mark>) -> Cow<'a, str> {
        let marked = mark.and_then(|(key, json)| {
            let mut blocks = blocks_of(content, self.grammar);
            let last = Object::parse(&blocks.pop()?)?.with(key, json);
            blocks.push(last);
            Some(format!("[{}]", blocks.join(",")))
        });
        marked.map_or(content.into(), Cow::Owned)
    }

    /// What is left of an item that holds several parts.
    fn shared_item(&self, index: usize, run: &[Shown]) -> Option<Cow<'_, str>> {
        let is_kept = |shown: &Shown| matches!(shown, Shown::Kept(_));
        if run.len() == self.parts_in(index) && run.iter().all(is_kept) {
            return Some(self.item(index));
        }
        let blocks = run.iter().map(|shown| {
            let blocks = self.blocks(shown.part()?)?;
            match shown {
                Shown::Shortened(part, content) => self.shortened(part, blocks, content),
                _ => Some(blocks.to_owned()),
            }
        });
        let blocks: Vec<String> = blocks.collect::<Option<_>>()?;
        self.item_with(index, &blocks.join(",")).map(Cow::Owned)
    }

    /// A cache mark within the old content moves to the new.
    fn shortened(&self, part: &Part, result: &str, content: &str) -> Option<String> {
        let result = Object::parse(result)?;
        let mark = self.mark(part).filter(|(key, _)| !result.has(key));
        (self.grammar.shortened)(&result, &self.marked(content, mark))
    }

    /// The list, with the caller's own indentation and line ends.
    fn list(&self, items: &[Item]) -> String {
        let (text, list) = (&self.layout.text, &self.layout.list);
        let (open, separator, close) = match self.layout.items.as_slice() {
            [first, second, ..] => {
                let last = self.layout.items.last().unwrap_or(second);
                (
                    slice(text, list.start..first.range.start),
                    slice(text, first.range.end..second.range.start),
                    slice(text, last.range.end..list.end),
                )
            }
            _ => ("[", ",", "]"),
        };
        let items: Vec<&str> = items.iter().map(|item| item.json.as_ref()).collect();
        [open, &items.join(separator), close].concat()
    }

    /// Whether a reply holds signed thinking.
    pub fn is_signed(&self, part: &Part) -> bool {
        let item = self.layout.item(part.items.start).unwrap_or_default();
        let mut types = self.grammar.signed_types.iter();
        // Most replies have none, and need no parsing.
        types.any(|kind| item.contains(kind)) && self.unsigned(part).is_some()
    }

    fn unsigned(&self, reply: &Part) -> Option<String> {
        (self.grammar.unsigned)(&Object::parse(self.layout.item(reply.items.start)?)?)
    }
}

fn role_of(part: &Part) -> Role {
    match part.kind {
        Kind::Assistant => Role::Assistant,
        Kind::System | Kind::Context => Role::System,
        // An item that is no message.
        _ if part.is_a_run => Role::System,
        Kind::Result => Role::Tool,
        _ => Role::User,
    }
}

/// The JSON of each block of a content. A string is one.
fn blocks_of(content: &str, grammar: &Grammar) -> Vec<String> {
    match json::elements(content) {
        Some(blocks) => blocks.into_iter().map(String::from).collect(),
        None => vec![grammar.text_block(content)],
    }
}

/// Moves a system item whose reply was folded down to the next reply, or to the end.
fn defer_system(items: &mut [Item]) {
    let start = items.iter().take_while(|it| it.role == Role::System);
    let start = start.count();
    let rest = items.get_mut(start..).unwrap_or_default();
    for between_replies in rest.split_mut(|item| item.role == Role::Assistant) {
        if between_replies.iter().any(|item| item.role == Role::Own) {
            between_replies.sort_by_key(|item| item.role == Role::System);
        }
    }
}

/// Merges each of ctxfold's messages with the user's messages beside it.
fn alternate<'a>(items: Vec<Item<'a>>, grammar: &Grammar) -> Option<Vec<Item<'a>>> {
    let mut merged: Vec<Item> = Vec::with_capacity(items.len());
    for item in items {
        let last = merged.last_mut();
        match (last.as_ref().map(|last| last.role), item.role) {
            (Some(Role::Own), Role::Own | Role::User) | (Some(Role::User), Role::Own) => {
                let last = last?;
                last.json = merge(last, &item, grammar)?.into();
                (last.role, last.is_written) = (item.role, true);
            }
            (Some(Role::Tool), Role::Own) => {
                merged.extend([Item::new(Role::Assistant, BRIDGE), item]);
            }
            _ => merged.push(item),
        }
    }
    Some(merged)
}

/// One item with the content of both, and the other fields of the caller's.
fn merge(first: &Item, second: &Item, grammar: &Grammar) -> Option<String> {
    let objects = [Object::parse(&first.json)?, Object::parse(&second.json)?];
    let [a, b] = objects.each_ref().map(|object| object.get("content"));
    // Ollama's message may be only images.
    let (a, b) = (a.unwrap_or("\"\""), b.unwrap_or("\"\""));
    let blocks = |content| blocks_of(content, grammar);
    let content =
        joined(a, b).unwrap_or_else(|| format!("[{}]", [blocks(a), blocks(b)].concat().join(",")));
    let [first_object, second_object] = &objects;
    let base = match second.role {
        Role::User => second_object,
        _ => first_object,
    };
    Some(base.with("content", &content))
}

/// Two contents as one text, if each is one. A caller turns a string into a text block just to put its cache mark
/// there, so both spellings must give the same text.
fn joined(first: &str, second: &str) -> Option<String> {
    let ((a, first_block), (b, second_block)) = (only_text(first)?, only_text(second)?);
    let text = format!(r"{}\n\n{}", a.strip_suffix('"')?, b.strip_prefix('"')?);
    Some(match second_block.or(first_block) {
        Some(block) => format!("[{}]", block.with("text", &text)),
        None => text,
    })
}

/// The JSON of a content's only text, and the block that holds it unless the content is a string.
fn only_text(content: &str) -> Option<(&str, Option<Object<'_>>)> {
    let Some(blocks) = json::elements(content) else {
        return Some((content, None));
    };
    let [block] = blocks.as_slice() else {
        return None;
    };
    let block = Object::parse(block)?;
    Some((block.get("text")?, Some(block)))
}
