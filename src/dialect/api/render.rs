//! The request to send: the caller's own bytes, but for what was folded or cut.

use std::borrow::Cow;
use std::ops::Range;

use super::content;
use super::grammar::{Grammar, user_item};
use super::json::{self, Object, slice};
use super::request::{Part, RESERVE_KEYS, Request};
use crate::model::Kind;

/// Templates that demand alternation also refuse a user's message straight after a tool's.
const BRIDGE: &str = r#"{"role":"assistant","content":"[ctxfold: a record follows.]"}"#;
/// The content of a reply that had only thinking. An empty one is refused, and without any the roles would collide.
const UNTHOUGHT: &str = r#"{"type":"text","text":"[ctxfold: thinking left out.]"}"#;
/// The least thinking budget that Anthropic takes. It must also stay below `max_tokens`.
const LEAST_THINKING: u64 = 1024;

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
            if changes.alternating {
                items = alternate(items, self.grammar)?;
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
        let mut items = Vec::with_capacity(surface.len());
        let share_an_item =
            |a: &Shown, b: &Shown| a.shared_item().is_some() && a.shared_item() == b.shared_item();
        for run in surface.chunk_by(share_an_item) {
            let first = run.first()?;
            let mut push = |role, json| items.push(Item { role, json });
            match (first, first.shared_item()) {
                (_, Some(index)) => push(Role::User, self.shared_item(index, run)?),
                (Shown::Own(content), _) => push(Role::Own, user_item(content).into()),
                (Shown::Shortened(part, content), _) => {
                    let result = self.shortened(&self.item(part.items.start), content)?;
                    push(Role::Tool, result.into());
                }
                (Shown::Unsigned(part), _) => {
                    let item = self.layout.item(part.items.start)?;
                    push(Role::Assistant, without_signed(item, self.grammar)?.into());
                }
                (Shown::Kept(part), _) => {
                    for index in part.items.clone() {
                        push(role_of(part.kind), self.item(index));
                    }
                }
            }
        }
        Some(items)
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
                Shown::Shortened(_, content) => self.shortened(blocks, content),
                _ => Some(blocks.to_owned()),
            }
        });
        let blocks: Vec<String> = blocks.collect::<Option<_>>()?;
        self.item_with(index, &blocks.join(",")).map(Cow::Owned)
    }

    fn shortened(&self, result: &str, content: &str) -> Option<String> {
        Some(Object::parse(result)?.with(self.grammar.result_key, content))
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

    /// The fields that a lower reserve changes.
    fn lowered(&self, reserve: u64) -> Vec<(Range<usize>, Cow<'static, str>)> {
        let mut places = Vec::new();
        let mut reserve = reserve;
        let thinking = self.layout.field("thinking").and_then(Object::parse);
        let budget = thinking.as_ref().and_then(|it| it.get("budget_tokens"));
        if let Some(budget) = budget.filter(|it| it.parse().is_ok_and(|it: u64| it >= reserve)) {
            let lowered = (reserve / 2).max(LEAST_THINKING);
            reserve = reserve.max(lowered + 1);
            let place = json::place(&self.layout.text, budget);
            places.push((place, lowered.to_string().into()));
        }
        let keys = RESERVE_KEYS.into_iter();
        let set = keys.filter(|key| self.number(key).is_some_and(|own| own > reserve));
        let set = set.filter_map(|key| self.layout.place(key));
        places.extend(set.map(|place| (place, reserve.to_string().into())));
        places
    }

    /// Whether a reply holds signed thinking.
    pub fn is_signed(&self, part: &Part) -> bool {
        let item = self.layout.item(part.items.start).unwrap_or_default();
        let mut types = self.grammar.signed_types.iter();
        // Most replies have none, and need no parsing.
        types.any(|kind| item.contains(kind)) && without_signed(item, self.grammar).is_some()
    }
}

fn role_of(kind: Kind) -> Role {
    match kind {
        Kind::System | Kind::Context => Role::System,
        Kind::Assistant => Role::Assistant,
        Kind::Result => Role::Tool,
        _ => Role::User,
    }
}

/// A reply without its signed blocks, if it has any.
fn without_signed(item: &str, grammar: &Grammar) -> Option<String> {
    let object = Object::parse(item)?;
    let blocks = content::typed(object.get("content")?).ok()??;
    let unsigned = blocks
        .iter()
        .filter(|block| !grammar.signed_types.contains(&block.kind.as_str()));
    let mut unsigned: Vec<&str> = unsigned.map(|block| block.object.json).collect();
    if unsigned.len() == blocks.len() {
        return None;
    }
    if unsigned.is_empty() {
        unsigned.push(UNTHOUGHT);
    }
    Some(object.with("content", &format!("[{}]", unsigned.join(","))))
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
                last.role = item.role;
            }
            (Some(Role::Tool), Role::Own) => {
                let (role, json) = (Role::Assistant, BRIDGE.into());
                merged.extend([Item { role, json }, item]);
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
    let (a, b) = (a?, b?);
    let blocks = |content: &str| match json::elements(content) {
        Some(blocks) => blocks.into_iter().map(String::from).collect(),
        None => vec![grammar.text_block(content)],
    };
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
