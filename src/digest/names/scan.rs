//! Finding names in a text, and never the value of a secret.

use std::borrow::Cow;
use std::collections::HashSet;
use std::hash::{BuildHasherDefault, DefaultHasher};
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::text::{pattern, redact};

/// A hasher with fixed keys: the engine has no randomness.
pub(in crate::digest) type Fixed = BuildHasherDefault<DefaultHasher>;

/// A shorter name is easy to guess, and a longer one is data.
const NAME_BYTES: std::ops::RangeInclusive<usize> = 5..=64;
/// A capital and so many digits at the end make an id, as do capitals, a dash and any number. Digits alone need more.
const ID_DIGITS: usize = 4;
const BARE_ID_DIGITS: usize = 8;
/// In the usual languages, these words stand before the name of what is defined.
pub(in crate::digest) const DEFINING: &[&str] = &[
    "fn",
    "func",
    "def",
    "function",
    "class",
    "struct",
    "enum",
    "trait",
    "interface",
    "type",
];

/// How a name is used where it stands.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::digest) enum Usage {
    Definition,
    Mention,
    /// The value of a variable in capitals, as in a `.env` file.
    Value,
}

/// Calls `found` with each `file.ext`, `snake_case`, `camelCase`, `kebab-case-1`, hash and id such as `SO-1042`.
pub(in crate::digest) fn each_name<'a>(text: &'a str, mut found: impl FnMut(&'a str, Usage)) {
    let bytes = text.as_bytes();
    let is_part =
        |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b'@');
    let mut end = 0;
    for run in bytes.split(|byte| !is_part(byte)) {
        let mut start = end;
        end += run.len() + 1;
        if run.len() < *NAME_BYTES.start() {
            continue;
        }
        let before = bytes.get(..start).unwrap_or_default();
        let after = bytes.get(end - 1..).unwrap_or_default();
        // In JSON, the letter of an escape sticks to the next name, and the keys are no names.
        start +=
            usize::from(before.ends_with(b"\\") && matches!(run.first(), Some(b'n' | b'r' | b't')));
        let is_key =
            after.starts_with(b"\":") && follows_a_comma(before) || after.starts_with(b"\\\":");
        // Nobody uses the tags around a written call, or the hashes in the header of a diff.
        let is_tag = after.starts_with(b">")
            && run.contains(&b'_')
            && (before.ends_with(b"<") || before.ends_with(b"</"));
        let is_noise = is_key || is_tag || before.ends_with(b"\nindex ");
        let Some(run) = text.get(start..end - 1).filter(|_| !is_noise) else {
            continue;
        };
        let run = run.trim_matches(['.', '-', '@']);
        if is_file(run) && !after.starts_with(b"(") {
            found(run, usage(before));
        } else {
            let words = run
                .split(['.', '@'])
                .filter(|word| is_coined(word.as_bytes()));
            words.for_each(|word| found(word, usage(before)));
        }
    }
}

/// A text without binary data, whose letters only look like names. A page that was fetched also loses its scripts.
pub(super) fn without_noise(text: Cow<'_, str>, may_be_fetched: bool) -> Cow<'_, str> {
    static BINARY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"(\\+x[0-9a-fA-F]{2}|\\+u00[01][0-9a-fA-F]|(?u:\x{FFFD})|;base64,)[!-~]*"#)
    });
    static SCRIPT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?s)<script\b.*?(<\\?/script>|\z)|<style\b.*?(<\\?/style>|\z)"));
    let is_page = may_be_fetched
        && ["<html", "<!DOCTYPE html", "<!doctype html"]
            .iter()
            .any(|it| text.contains(it));
    let patterns = [Some(&*BINARY), is_page.then(|| &*SCRIPT)];
    patterns.into_iter().flatten().fold(text, |text, noise| {
        match noise.replace_all(text.as_bytes(), b" ") {
            Cow::Borrowed(_) => text,
            Cow::Owned(bytes) => String::from_utf8_lossy(&bytes).into_owned().into(),
        }
    })
}

fn usage(before: &[u8]) -> Usage {
    /// These stand before a method's name.
    const MODIFIERS: &[&str] = &["private", "public", "async"];
    let Some(words) = before.strip_suffix(b" ") else {
        return if follows_a_variable(before) {
            Usage::Value
        } else {
            Usage::Mention
        };
    };
    let mut signs = DEFINING.iter().chain(MODIFIERS);
    if signs.any(|sign| words.ends_with(sign.as_bytes())) {
        Usage::Definition
    } else {
        Usage::Mention
    }
}

fn follows_a_comma(before: &[u8]) -> bool {
    matches!(before, [.., b'{' | b',' | b' ', b'"'])
}

fn follows_a_variable(before: &[u8]) -> bool {
    let quotes = before
        .iter()
        .rev()
        .take(3)
        .take_while(|it| matches!(it, b'"' | b'\'' | b'\\'));
    let unquoted = before
        .get(..before.len() - quotes.count())
        .unwrap_or_default();
    matches!(
        unquoted,
        [.., b'A'..=b'Z' | b'_', b'A'..=b'Z' | b'0'..=b'9', b'=']
    )
}

pub(in crate::digest) fn is_file(run: &str) -> bool {
    run.rsplit_once('.').is_some_and(|(stem, extension)| {
        (3..*NAME_BYTES.end()).contains(&stem.len())
            && !stem.ends_with('.')
            && (1..=4).contains(&extension.len())
            && extension.bytes().all(|it| it.is_ascii_lowercase())
    })
}

fn is_coined(word: &[u8]) -> bool {
    let is_joint = |[a, b]: &[u8; 2]| {
        a.is_ascii_lowercase() && b.is_ascii_uppercase() || a.is_ascii_alphabetic() && *b == b'_'
    };
    let has = |class: fn(&u8) -> bool| word.iter().any(class);
    let is_hash = || {
        let is_hex = word.iter().all(|it| it.is_ascii_hexdigit() || *it == b'-');
        is_hex && has(u8::is_ascii_digit) && has(u8::is_ascii_lowercase)
    };
    let is_slug =
        || word.iter().filter(|it| **it == b'-').count() >= 2 && has(u8::is_ascii_lowercase);
    let is_id = || {
        let digits = word
            .iter()
            .rev()
            .take_while(|it| it.is_ascii_digit())
            .count();
        match word.split_at(word.len() - digits).0 {
            [] => digits >= BARE_ID_DIGITS,
            [b'A'..=b'Z', .., b'A'..=b'Z', b'-'] => digits > 0,
            [first, ..] => first.is_ascii_uppercase() && digits >= ID_DIGITS,
        }
    };
    NAME_BYTES.contains(&word.len())
        && ((word.array_windows().any(is_joint) || is_id()) && !is_random(word)
            || is_hash()
            || is_slug())
}

/// Keys mix digits with letters of both cases all along, and words do not.
fn is_random(word: &[u8]) -> bool {
    const MOST_NUMBERS: usize = 2;
    let numbers = word
        .array_windows()
        .filter(|[a, b]| a.is_ascii_digit() && b.is_ascii_alphabetic());
    numbers.count() > MOST_NUMBERS && word.iter().any(u8::is_ascii_uppercase)
}

/// Adds the names that a plain text shows to be secrets, or parts of one. They may stand bare in another text.
pub(super) fn add_secrets<'a>(text: &'a str, secrets: &mut HashSet<&'a str, Fixed>) {
    let redacted = redact(text);
    if redacted == text {
        return;
    }
    // Redaction keeps the lines.
    for (line, redacted) in text.lines().zip(redacted.lines()).filter(|(a, b)| a != b) {
        let mut left = HashSet::<_, Fixed>::default();
        each_name(redacted, |name, _| _ = left.insert(name));
        each_name(line, |name, _| {
            secrets.extend((!left.contains(name)).then_some(name))
        });
    }
}
