//! Where a value ends, and what it looks like: a reference, a path, words, or chance.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::pattern;

/// No value is read further: the longest keys are shorter.
const LONGEST_BYTES: usize = 4096;
/// A longer run of letters of one case is no word.
const WORD_LETTERS: usize = 15;
/// A longer number is no date, issue or version.
const NUMBER_DIGITS: usize = 8;

/// A word of a command, or the right side of an assignment.
#[derive(Default)]
pub(super) struct Value<'a> {
    /// Without its quotes.
    pub text: &'a str,
    pub range: Range<usize>,
    pub is_quoted: bool,
    /// Its quotes are as often those of prose: backticks, or a docstring's.
    pub may_be_prose: bool,
    /// Where it ends, with its closing quote.
    pub end: usize,
    /// No space stands before it.
    pub follows_sign: bool,
    /// Only a comment, an end tag or nothing follows on its line.
    pub ends_line: bool,
    /// That, or punctuation.
    pub ends_clause: bool,
}

impl<'a> Value<'a> {
    /// Reads the value that starts at `at`. The text may be a JSON string's inside, with its escapes.
    pub fn read(whole: &'a str, at: usize) -> Option<Self> {
        let rest = whole.get(at..whole.floor_char_boundary(at + LONGEST_BYTES))?;
        let (range, quote) = quoted(rest).unwrap_or_else(|| (bare(rest), ""));
        let end = at + range.end + quote.len();
        let after = whole.get(end..)?.trim_start_matches([' ', '\t', '\r']);
        let line_ends = ["\n", "\\n", "\\r", "#", "</"];
        let ends_line = after.is_empty() || line_ends.iter().any(|it| after.starts_with(it));
        Some(Self {
            text: rest.get(range.clone()).filter(|text| !text.is_empty())?,
            range: at + range.start..at + range.end,
            is_quoted: !quote.is_empty(),
            may_be_prose: matches!(quote, "`" | "\"\"\""),
            end,
            follows_sign: !whole.get(..at)?.ends_with([' ', '\t']),
            ends_line,
            ends_clause: ends_line || after.starts_with([',', '.', ';', ')']),
        })
    }

    /// Whether it only says where the secret is, or that there is none.
    pub fn is_stand_in(&self) -> bool {
        static STAND_IN: LazyLock<Regex> = LazyLock::new(|| {
            pattern(concat!(
                // Variables and templates.
                r"^(?:\$[({]|\$(?:[A-Z_][A-Z\d_]*|[a-zA-Z_:.]+|\d)$|\$[a-z_]+(?:->|\[)|[#%]?\{|%\w+%$|%\(|%[sv]\b|<.*>$|<[a-z%]+$",
                // Blanks, marks, and the rest of a string that the name stood in.
                r"|\[.*\]$|\W+$|[xX]+$|[ ),;]|\\[nr]|(?i:your)[-_ ]|--[a-z-]+$",
                // The name of a variable that holds it, and a pattern that finds it.
                r"|[A-Z_]+_(?:TOKEN|KEY|SECRET|PASSWORD)$|/?\^",
                // Paths and addresses. The password in an address is found by its place.
                r"|(?:~|\.\.?)?/[a-z._][\w.-]*(?:/[\w.-]*)*$|(?:~|\.\.?)/|[A-Z]:\\|[a-z][a-z\d+]*://",
                r"|[\w./-]+\.(?:pem|key|crt|p12|pfx|jks|json|txt|ya?ml|env|pub)$",
                r"|(?i:true|false|yes|no|on|off|null|nil|none|undefined|empty|unset|required|optional|missing|invalid|incorrect",
                r"|expired|hidden|redacted|enabled|disabled|include|inherit|omit|same-origin|write|read",
                r"|str|string|text|bytes|bool|boolean|number|integer|object|unknown|any|varchar|uint8array|(?:hmac|pbkdf2with)\w+",
                r"|(?:sha|md|base|utf|aes|rsa|hs|rs|es|ed|x|oauth|argon|pbkdf|u?int|float)-?\d{1,5}(?:id|url)?)$)",
            ))
        });
        STAND_IN.is_match(self.text.as_bytes()) && !is_random_path(self.text)
    }
}

/// What stands between the quotes that `rest` starts with, on one line, and the closing quote.
fn quoted(rest: &str) -> Option<(Range<usize>, &'static str)> {
    // Python, SQL and shells put a prefix before some strings.
    let opened = rest.strip_prefix(['b', 'f', 'r', 'N', '$']).unwrap_or(rest);
    let mut quotes = ["\"\"\"", "\"", "'", "`", "\\\"", "**"].into_iter();
    let quote = quotes.find(|quote| opened.starts_with(quote))?;
    let start = rest.len() - opened.len() + quote.len();
    let mut at = start;
    loop {
        at += match rest.as_bytes().get(at..)? {
            inside if inside.starts_with(quote.as_bytes()) => return Some((start..at, quote)),
            [] | [b'\n', ..] => return None,
            [b'\\', b'n', ..] if quote == "\\\"" => return None,
            [b'\\', ..] if quote != "`" => 2,
            _ => 1,
        };
    }
}

/// A value without quotes. Punctuation belongs to it, unless it ends it or starts the next `name=`.
fn bare(rest: &str) -> Range<usize> {
    static END: LazyLock<Regex> = LazyLock::new(|| {
        // From 0xE2 on, a byte starts punctuation or a script that is written without spaces.
        pattern(
            r#"[\s\x00-\x1f\xE2-\xFF]|\\[nrt"]|["'`]+(?:[\s,;:)\]}>]|$)|[;&,][\w .]+=[^=\s]|&&|</"#,
        )
    });
    /// Mail providers issue passwords as four groups of four letters.
    static GROUPS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)\A(?:[a-z]{4} ){3}[a-z]{4}\r?$"));
    if GROUPS.is_match(rest.as_bytes()) {
        return 0.."abcd efgh ijkl mnop".len();
    }
    let end = END
        .find(rest.as_bytes())
        .map_or(rest.len(), |end| end.start());
    let word = rest.get(..end).unwrap_or_default();
    let closes_nothing = |letter| match letter {
        ')' => !word.contains('('),
        ']' => !word.contains('['),
        '}' => !word.contains('{'),
        _ => matches!(letter, ',' | ';' | '.' | ':'),
    };
    let start = usize::from(word.starts_with(['"', '\'']));
    start..word.trim_end_matches(closes_nothing).len().max(start)
}

/// One Base64 key in 64 starts with a slash.
fn is_random_path(text: &str) -> bool {
    text.starts_with('/')
        && text.contains(char::is_uppercase)
        && !text.contains('.')
        && !is_words(text)
}

/// Whether a person would write it as a name: `fix-login-2024`, `oauth2_client`, `nextPageToken`.
pub(super) fn is_words(text: &str) -> bool {
    text.split(['-', '_', '.', '/', ':']).all(|part| {
        let numbers = part.split(|it: char| !it.is_ascii_digit());
        let numbers = numbers.filter(|number| !number.is_empty());
        let words: Vec<_> = words(part).collect();
        // Chance changes case every second letter or so.
        let has_long_words = words.len() <= 2 || part.len() >= 4 * words.len();
        part.chars().all(char::is_alphanumeric)
            && numbers.clone().count() <= 1
            && numbers.clone().all(|number| number.len() <= NUMBER_DIGITS)
            && words.iter().all(|word| word.len() <= WORD_LETTERS)
            && has_long_words
    })
}

/// The runs of letters in a name, parted also where a capital follows a small letter.
pub(super) fn words(name: &str) -> impl Iterator<Item = &[u8]> {
    name.as_bytes()
        .split(|byte| !byte.is_ascii_alphabetic())
        .flat_map(|run| run.chunk_by(|a, b| !(a.is_ascii_lowercase() && b.is_ascii_uppercase())))
}
