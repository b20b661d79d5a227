//! The tokens of JSON, with their places.
//!
//! A strict parser gives neither places nor anything of a text that breaks off. This also passes Python's spelling.

use std::ops::Range;

use crate::text::excerpt::pieces::slice;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Object,
    Array,
    Close,
    /// A value that a colon follows. The colon is no part of its range.
    Key,
    Scalar,
}

#[derive(Clone)]
pub(super) struct Token {
    pub kind: Kind,
    pub range: Range<usize>,
}

pub(super) struct Tokens<'a> {
    text: &'a [u8],
    pub at: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a [u8], range: Range<usize>) -> Self {
        let mark = "\u{FEFF}".as_bytes();
        let is_marked = slice(text, range.clone()).starts_with(mark);
        Self {
            text: slice(text, 0..range.end),
            at: range.start + if is_marked { mark.len() } else { 0 },
        }
    }

    fn rest(&self) -> &'a [u8] {
        self.text.get(self.at..).unwrap_or_default()
    }

    fn pass(&mut self, is_passed: impl Fn(u8) -> bool) {
        self.at += self.rest().iter().take_while(|it| is_passed(**it)).count();
    }

    /// Passes a string, up to its closing quote or, if it has lost that, the end of its line.
    fn pass_string(&mut self, quote: u8) {
        while let Some(found) = memchr::memchr3(quote, b'\\', b'\n', self.rest()) {
            self.at += found;
            match self.rest().first() {
                Some(b'\\') => self.at = self.text.len().min(self.at + 2),
                Some(b'\n') => return,
                _ => return self.at += 1,
            }
        }
        self.at = self.text.len();
    }

    /// Passes the rest of the object or array that was just opened.
    pub fn pass_container(&mut self) {
        let mut depth = 1_usize;
        while let Some(byte) = self.text.get(self.at).filter(|_| depth > 0) {
            self.at += 1;
            match byte {
                b'{' | b'[' => depth += 1,
                b'}' | b']' => depth -= 1,
                b'"' | b'\'' => self.pass_string(*byte),
                _ => {}
            }
        }
    }

    /// The end of the last token, or of the comma right after it.
    pub fn end_with_comma(&self) -> usize {
        self.at + usize::from(self.rest().starts_with(b","))
    }
}

impl Iterator for Tokens<'_> {
    type Item = Token;

    fn next(&mut self) -> Option<Token> {
        self.pass(|byte| byte.is_ascii_whitespace() || byte == b',' || byte == b':');
        let (start, first) = (self.at, *self.rest().first()?);
        self.at += 1;
        let kind = match first {
            b'{' => Kind::Object,
            b'[' => Kind::Array,
            b'}' | b']' => Kind::Close,
            _ => {
                match first {
                    b'"' | b'\'' => self.pass_string(first),
                    _ => self.pass(|byte| {
                        !matches!(
                            byte,
                            0..=b' ' | b',' | b':' | b'{' | b'}' | b'[' | b']' | b'"'
                        )
                    }),
                }
                match self.rest() {
                    [b':', ..] | [b' ', b':', ..] => Kind::Key,
                    _ => Kind::Scalar,
                }
            }
        };
        Some(Token {
            kind,
            range: start..self.at,
        })
    }
}
