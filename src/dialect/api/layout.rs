//! Where a request's fields and items lie in its text.
//!
//! A caller resends its whole history with each request. So a value is first compared with the one at its
//! place in a known request, and parsed only if it differs.

use std::ops::Range;

use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::error::ConversationError;
use super::json::{self, Object, slice};
use crate::model::MAX_ROW_BYTES;

/// A request body or a bare array, whose JSON is valid.
#[derive(Debug, Default)]
pub(crate) struct Layout {
    pub text: String,
    /// The field that holds the list; none for a bare array.
    pub list_key: Option<&'static str>,
    /// The whole list, or the one string that Responses takes in its place.
    pub list: Range<usize>,
    pub items: Vec<Item>,
    fields: Vec<(String, Range<usize>)>,
}

#[derive(Debug)]
pub(crate) struct Item {
    pub range: Range<usize>,
    /// Which known request has the same bytes at the same index.
    pub known_from: Option<usize>,
}

impl Layout {
    pub fn scan(mut text: String, known: &[&Self]) -> Result<Self, ConversationError> {
        if text.len() > MAX_ROW_BYTES {
            return Err(ConversationError::TooLong);
        }
        if text.starts_with('\u{FEFF}') {
            text.remove(0);
        }
        let mut scanner = Scanner::new(&text, known);
        if scanner.request().is_none() {
            // The scanner only knows that it stopped. The parser says where and why.
            return Err(match serde_json::from_str::<IgnoredAny>(&text) {
                Ok(_) => ConversationError::NoMessages,
                Err(error) => ConversationError::NotJson(error.to_string()),
            });
        }
        let found = scanner.found;
        Ok(Self { text, ..found })
    }

    /// Where a field of the body lies. Of two with one key, the last counts.
    fn place(&self, key: &str) -> Option<Range<usize>> {
        let (_, range) = self.fields.iter().rfind(|(name, _)| name == key)?;
        Some(range.clone())
    }

    /// The JSON of a field of the body, unless it is `null`.
    pub fn field(&self, key: &str) -> Option<&str> {
        Some(slice(&self.text, self.place(key)?)).filter(|json| *json != "null")
    }

    /// The JSON of a field of the body, or of a field within that.
    pub fn at(&self, path: &[&str]) -> Option<&str> {
        let (key, inner) = path.split_first()?;
        inner
            .iter()
            .try_fold(self.field(key)?, |json, key| Object::parse(json)?.get(key))
    }

    pub fn string(&self, path: &[&str]) -> Option<String> {
        json::string(self.at(path)?)
    }

    pub fn item(&self, index: usize) -> Option<&str> {
        Some(slice(&self.text, self.items.get(index)?.range.clone()))
    }

    /// The items that no known request has.
    pub fn new_items(&self) -> impl Iterator<Item = &str> {
        let new = self.items.iter().filter(|item| item.known_from.is_none());
        new.map(|item| slice(&self.text, item.range.clone()))
    }
}

/// Whether a text with this start is a list, or an object that lacks the `type` of a log's rows.
pub(crate) fn is_request(start: &[u8]) -> bool {
    let text = String::from_utf8_lossy(start);
    let mut scanner = Scanner::new(text.trim_start_matches('\u{FEFF}'), &[]);
    match scanner.peek() {
        Some(b'[') => true,
        Some(b'{') => {
            // The start may end anywhere, so the fields count as far as they go.
            scanner.request();
            let is_row = scanner.found.fields.iter().any(|(key, _)| key == "type");
            scanner.found.list_key.is_some() || !is_row
        }
        _ => false,
    }
}

struct Scanner<'a> {
    text: &'a str,
    at: usize,
    known: &'a [&'a Layout],
    /// The known request that had the last value.
    likeliest: usize,
    found: Layout,
}

impl<'a> Scanner<'a> {
    fn new(text: &'a str, known: &'a [&'a Layout]) -> Self {
        Self {
            text,
            at: 0,
            known,
            likeliest: 0,
            found: Layout::default(),
        }
    }

    fn request(&mut self) -> Option<()> {
        if self.eat(b'{') {
            self.separated(b'}', Self::field)?;
            self.found.list_key?;
        } else {
            self.list()?;
        }
        self.peek().is_none().then_some(())
    }

    fn field(&mut self) -> Option<()> {
        let key = json::string(slice(self.text, self.parsed()?))?;
        self.eat(b':').then_some(())?;
        let may_be_input = key == "input" && self.found.list_key != Some("messages");
        match self.peek()? {
            b'[' if key == "messages" => {
                self.found.list_key = Some("messages");
                self.list()
            }
            b'[' if key == "contents" && self.found.list_key.is_none() => {
                self.found.list_key = Some("contents");
                self.list()
            }
            b'[' if may_be_input => {
                self.found.list_key = Some("input");
                self.list()
            }
            b'"' if may_be_input => {
                let range = self.parsed()?;
                (self.found.list_key, self.found.list) = (Some("input"), range.clone());
                let known_from = None;
                self.found.items = vec![Item { range, known_from }];
                Some(())
            }
            _ => {
                let (range, _) = self.value(|known| known.field(&key))?;
                self.found.fields.push((key, range));
                Some(())
            }
        }
    }

    fn list(&mut self) -> Option<()> {
        self.eat(b'[').then_some(())?;
        let start = self.at - 1;
        self.found.items.clear();
        self.separated(b']', |scanner| {
            let index = scanner.found.items.len();
            let is_object = |item: &&str| item.starts_with('{');
            let (range, known_from) = scanner.value(|known| known.item(index).filter(is_object))?;
            scanner.found.items.push(Item { range, known_from });
            Some(())
        })?;
        self.found.list = start..self.at;
        Some(())
    }

    /// Elements with commas between them, up to and including `close`.
    fn separated(&mut self, close: u8, element: impl Fn(&mut Self) -> Option<()>) -> Option<()> {
        if self.eat(close) {
            return Some(());
        }
        loop {
            element(self)?;
            if !self.eat(b',') {
                return self.eat(close).then_some(());
            }
        }
    }

    /// The next value, and the known request in which `twin` finds the same bytes.
    fn value(
        &mut self,
        twin: impl Fn(&Layout) -> Option<&str>,
    ) -> Option<(Range<usize>, Option<usize>)> {
        self.peek()?;
        let rest = self.text.get(self.at..)?;
        for index in std::iter::once(self.likeliest).chain(0..self.known.len()) {
            let old = self.known.get(index).and_then(|known| twin(known));
            // A number may be the start of a longer one. Other values mark their own end.
            let old = old.filter(|old| old.ends_with(['}', ']', '"']));
            if let Some(old) = old.filter(|old| json::starts_with(rest, old)) {
                let start = self.at;
                (self.at, self.likeliest) = (start + old.len(), index);
                return Some((start..self.at, Some(index)));
            }
        }
        Some((self.parsed()?, None))
    }

    fn parsed(&mut self) -> Option<Range<usize>> {
        let rest = self.text.get(self.at..)?;
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<&RawValue>();
        let range = json::place(self.text, values.next()?.ok()?.get());
        self.at = range.end;
        Some(range)
    }

    /// Goes to the next byte that is no white space.
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                b' ' | b'\t' | b'\r' | b'\n' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    fn eat(&mut self, byte: u8) -> bool {
        let is_next = self.peek() == Some(byte);
        self.at += usize::from(is_next);
        is_next
    }
}
