//! The calls that a script surely makes: those with plain arguments, before anything that could branch or loop.
//!
//! This is no parser of JavaScript. It stops at the first thing that it is not sure of.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::order::{self, is_in_a_word};

/// Deeper arguments are not read.
const MOST_NESTING: usize = 32;
/// Constants may be copied into arguments up to so many times the script's size, since each could double the last.
const MOST_COPIES: usize = 4;
/// What follows one of these may run any number of times.
const BRANCHES: [&str; 12] = [
    "if", "for", "while", "do", "switch", "try", "function", "class", "async", "return", "throw",
    "exit",
];
/// A `/` may start a regular expression, in which quotes mean nothing.
const BRANCHING_SIGNS: [&str; 5] = ["=>", "&&", "||", "?", "/"];

#[derive(Debug, Default)]
pub(super) struct Script {
    /// Each tool, and what it is given.
    pub calls: Vec<(String, Value)>,
    /// It may call tools beyond those.
    pub may_do_more: bool,
    /// It prints each result once and at once, and nothing else.
    pub prints_each: bool,
    /// What it prints is in the order of its calls.
    pub keeps_order: bool,
}

pub(super) fn read(source: &str) -> Script {
    let mut reader = Reader {
        rest: source,
        constants: BTreeMap::new(),
        copies: source.len() * MOST_COPIES,
    };
    let (mut calls, mut printed_at_once) = (Vec::new(), 0);
    let (mut words, mut prints) = (["", ""], 0);
    let mut tokens = Vec::new();
    let unread = loop {
        reader.skip_space();
        let here = reader.rest;
        match reader.word() {
            Some("tools") => match reader.call() {
                Some(call) => {
                    printed_at_once += usize::from(words == ["text", "await"]);
                    calls.push(call);
                }
                None => break here,
            },
            Some("const") => tokens.extend(reader.constant().is_none().then_some("const")),
            Some(word) if BRANCHES.contains(&word) => break here,
            Some(word) => {
                prints += usize::from(word == "text");
                words = [words[1], word];
                tokens.push(word);
            }
            None if reader.pass().is_none() => break here,
            None => tokens.extend(here.get(..1)),
        }
    };
    let may_do_more = unread.contains("tools");
    reader.rest = unread;
    tokens.extend(std::iter::from_fn(|| reader.token()));
    Script {
        keeps_order: order::is_kept(&tokens),
        prints_each: unread.is_empty() && [prints, printed_at_once] == [calls.len(); 2],
        may_do_more,
        calls,
    }
}

struct Reader<'a> {
    rest: &'a str,
    /// Each with about its size in bytes.
    constants: BTreeMap<&'a str, (Value, usize)>,
    /// How many bytes may still be copied from them.
    copies: usize,
}

impl<'a> Reader<'a> {
    fn skip_space(&mut self) {
        loop {
            self.rest = self.rest.trim_start();
            let end = match self.rest.get(..2) {
                Some("//") => "\n",
                Some("/*") => "*/",
                _ => return,
            };
            self.rest = self.rest.split_once(end).map_or("", |(_, rest)| rest);
        }
    }

    fn take(&mut self, sign: &str) -> Option<()> {
        self.skip_space();
        self.rest = self.rest.strip_prefix(sign)?;
        Some(())
    }

    fn run_of(&mut self, is_part: impl Fn(char) -> bool) -> Option<&'a str> {
        self.skip_space();
        let end = self.rest.find(|it| !is_part(it));
        let (run, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        Some(run).filter(|run| !run.is_empty())
    }

    fn word(&mut self) -> Option<&'a str> {
        self.run_of(is_in_a_word)
    }

    /// A word or a sign. Those in a string count too, since it may hold code.
    fn token(&mut self) -> Option<&'a str> {
        self.rest = self.rest.trim_start();
        let word = self.rest.find(|it| !is_in_a_word(it));
        let first = self.rest.chars().next()?.len_utf8();
        let end = word.unwrap_or(self.rest.len()).max(first);
        let (token, rest) = self.rest.split_at_checked(end)?;
        self.rest = rest;
        Some(token)
    }

    fn next(&mut self) -> Option<char> {
        let mut letters = self.rest.chars();
        let letter = letters.next()?;
        self.rest = letters.as_str();
        Some(letter)
    }

    /// Passes over a string or a sign, unless it could branch.
    fn pass(&mut self) -> Option<()> {
        if BRANCHING_SIGNS.iter().any(|it| self.rest.starts_with(it)) {
            return None;
        }
        match self.next()? {
            quote @ ('"' | '\'' | '`') => self.string(quote, false).map(drop),
            _ => Some(()),
        }
    }

    /// What follows `tools`.
    fn call(&mut self) -> Option<(String, Value)> {
        self.take(".")?;
        let name = self.word()?.to_owned();
        self.take("(")?;
        let mut given = self.list(")", |reader| reader.value(0))?.into_iter();
        Some((name, given.next().unwrap_or(Map::new().into())))
    }

    /// What follows `const`. Where that is no plain value, it is read on like any other code.
    fn constant(&mut self) -> Option<()> {
        let (start, copies) = (self.rest, self.copies);
        let mut read = || {
            let name = self.word()?;
            self.constants.remove(name);
            self.take("=")?;
            let value = self.value(0)?;
            let goes_on = self.rest.starts_with(|it: char| it.is_ascii_punctuation());
            (self.rest.starts_with(';') || !goes_on).then_some((name, value))
        };
        let Some((name, value)) = read() else {
            self.rest = start;
            return None;
        };
        let size = start.len() - self.rest.len() + copies - self.copies;
        self.constants.insert(name, (value, size));
        Some(())
    }

    fn named(&mut self, name: &str) -> Option<Value> {
        let (value, size) = self.constants.get(name)?;
        self.copies = self.copies.checked_sub(*size)?;
        Some(value.clone())
    }

    fn list<T>(&mut self, end: &str, each: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut list = Vec::new();
        while self.take(end).is_none() {
            list.push(each(self)?);
            if self.take(",").is_none() {
                return self.take(end).map(|()| list);
            }
        }
        Some(list)
    }

    /// A literal or a constant, or texts that are added up. It ends at the next token.
    fn value(&mut self, depth: usize) -> Option<Value> {
        (depth < MOST_NESTING).then_some(())?;
        let mut value = self.term(depth)?;
        while self.take("+").is_some() {
            let Value::String(text) = &mut value else {
                return None;
            };
            text.push_str(self.term(depth)?.as_str()?);
        }
        Some(value)
    }

    fn term(&mut self, depth: usize) -> Option<Value> {
        if let Some(text) = self.text() {
            return text.map(Value::String);
        }
        if self.take("{").is_some() {
            let fields = self.list("}", |reader| reader.field(depth))?;
            return Some(Value::Object(fields.into_iter().collect()));
        }
        if self.take("[").is_some() {
            let list = self.list("]", |reader| reader.value(depth + 1))?;
            if self.take(".join(").is_none() {
                return Some(list.into());
            }
            let glue = self.text()?.filter(|glue| glue.len() <= 2)?;
            let texts: Option<Vec<&str>> = list.iter().map(Value::as_str).collect();
            return self.take(")").and(Some(texts?.join(&glue).into()));
        }
        let word = self.run_of(|it| it.is_alphanumeric() || "_$.-".contains(it))?;
        let literal = serde_json::from_str(&word.replace('_', "")).ok();
        self.named(word).or(literal)
    }

    fn field(&mut self, depth: usize) -> Option<(String, Value)> {
        let key = match self.text() {
            Some(text) => text?,
            None => self.word()?.into(),
        };
        let value = match self.take(":") {
            Some(()) => self.value(depth + 1)?,
            None => self.named(&key)?,
        };
        Some((key, value))
    }

    /// If a string starts here: its text, where that can be told.
    fn text(&mut self) -> Option<Option<String>> {
        let is_raw = self.take("String.raw").is_some();
        let quote = ['"', '\'', '`']
            .into_iter()
            .find(|quote| self.rest.starts_with(*quote))?;
        self.next();
        Some(self.string(quote, is_raw))
    }

    /// What follows an opening quote.
    fn string(&mut self, quote: char, is_raw: bool) -> Option<String> {
        let mut text = String::new();
        loop {
            let (plain, rest) = self.rest.split_at(self.rest.find([quote, '\\', '$'])?);
            text.push_str(plain);
            self.rest = rest;
            match self.next()? {
                '\\' if is_raw => text.extend(['\\', self.next()?]),
                '\\' => text.extend(self.escaped()?),
                '$' if quote == '`' && self.rest.starts_with('{') => {
                    self.next();
                    let name = self.word()?;
                    text.push_str(self.named(name)?.as_str()?);
                    self.take("}")?;
                }
                '$' => text.push('$'),
                _ => return Some(text),
            }
        }
    }

    /// What follows a backslash. The end of a line stands for nothing.
    fn escaped(&mut self) -> Option<Option<char>> {
        let digits = match self.next()? {
            '\n' => return Some(None),
            'n' => return Some(Some('\n')),
            'r' => return Some(Some('\r')),
            't' => return Some(Some('\t')),
            'x' => 2,
            'u' => 4,
            letter => return Some(Some(letter)),
        };
        let (digits, rest) = self.rest.split_at_checked(digits)?;
        self.rest = rest;
        let letter = char::from_u32(u32::from_str_radix(digits, 16).ok()?);
        Some(letter.or(Some(char::REPLACEMENT_CHARACTER)))
    }
}
