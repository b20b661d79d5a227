//! The parts of a log's line: its time, its level, and its template, which is what stays the same each time.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::text::excerpt::pieces::slice;
use crate::text::pattern;

/// A time or a level stands this near the start of a line, unless the line is JSON.
const PREFIX_BYTES: usize = 120;
/// Lines that agree in this many words are of one template.
const MOST_WORDS: usize = 24;
/// A place holds a name, and is no part of the template, once this many different words were seen in it.
const VARIANTS: usize = 4;
/// In a line of so few words any one may be its meaning, so it takes many more.
const FEW_WORDS: usize = 3;
const VARIANTS_IN_FEW_WORDS: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Routine,
    Warning,
    Failure,
}

fn prefix(line: &[u8]) -> &[u8] {
    slice(
        line,
        0..if line.starts_with(b"{") {
            1000
        } else {
            PREFIX_BYTES
        },
    )
}

/// A line's time, with its date if it has one.
pub(super) fn time(line: &[u8]) -> Option<&[u8]> {
    static TIME: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?:[0-9]{2,4}[-/.][0-9A-Za-z]{2,3}[-/.][0-9]{2,4}[T :_-]|[A-Z][a-z]{2} +[0-9]{1,2},? (?:[0-9]{4} )?|[0-9][0-9.-]{3,7}[ -])?",
            r"[0-9]{1,2}(?::[0-9]{1,2}:[0-9]{1,2})",
            // The kernel's seconds, a date and time without marks, and seconds since 1970.
            r#"|^\[ *[0-9]+\.[0-9]{6}\]|^[0-9]{6} [0-9]{6}|\b1[0-9]{9}(?:[0-9]{3}|\.[0-9]+)?\b"#
        ))
    });
    TIME.find(prefix(line)).map(|time| time.as_bytes())
}

/// The level that a line states.
pub(super) fn level(line: &[u8]) -> Option<Level> {
    static LEVEL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"\b(?:TRACE|DEBUG|DBG|INFO?|NOTICE|LOG|WARN(?:ING)?|WRN|ERR(?:OR)?|SEVERE|FATAL|CRIT(?:ICAL)?|PANIC|EMERG)\b",
            r#"|(?i:(?:[\[:<\t]|(?:level|levelname|severity|lvl)"?[=:] ?"?)(?:trace|debug|info(?:rmation)?|note|notice|warn(?:ing)?|error|crit(?:ical)?|alert|emerg|fatal|panic)[\]>" \t])"#,
            r#"|"level": ?[1-6]0|^[IWEF][0-9]{4} |[0-9] [VDIWEF] |"s":"[IWEF]""#
        ))
    });
    let found = LEVEL.find(prefix(line))?.as_bytes();
    let mut words = found.rsplit(|byte| !byte.is_ascii_alphanumeric());
    let word = words.find(|word| !word.is_empty())?;
    Some(match word.first()?.to_ascii_uppercase() {
        b'E' | b'F' | b'S' | b'C' | b'P' | b'A' | b'5' | b'6' => Level::Failure,
        b'W' | b'4' => Level::Warning,
        _ => Level::Routine,
    })
}

/// A hash of each word of a line, but for figures, ids, addresses and the names of months and days.
pub(super) fn words(line: &[u8]) -> impl Iterator<Item = u64> {
    const DATES: &[u8] = b"JanFebMarAprMayJunJulAugSepOctNovDecMonTueWedThuFriSatSun";
    let is_in_word = |byte: &u8| {
        byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_' | b'/' | b'-' | 0x80..)
    };
    let words = line
        .split(move |byte| !is_in_word(byte))
        .filter(|word| !word.is_empty());
    let mut previous: &[u8] = b"";
    let stable = words.filter_map(move |word| {
        let is_status = matches!(std::mem::replace(&mut previous, word), b"status" | b"code");
        let is_date = word.len() == 3 && DATES.chunks(3).any(|date| date == word);
        if !word.is_ascii() {
            // Chinese puts no space around a figure.
            return Some(crate::text::excerpt::pieces::template(word));
        }
        let varies = is_date
            || word
                .iter()
                .any(|byte| byte.is_ascii_digit() || *byte == b'/');
        (is_status || !varies).then(|| mix(0, word))
    });
    stable.take(if line.starts_with(b"{") {
        2 * MOST_WORDS
    } else {
        MOST_WORDS
    })
}

/// FNV-1a, going on from `hash`.
pub(super) fn mix(hash: u64, bytes: &[u8]) -> u64 {
    let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x0100_0000_01B3);
    bytes.iter().fold(hash ^ 0xCBF2_9CE4_8422_2325, step)
}

/// One word's part in the hash of a template, which is the sum of them. So a word can be taken out again.
fn term((place, word): (usize, u64)) -> u64 {
    word.rotate_left(place as u32)
        .wrapping_mul(2 * place as u64 + 1)
}

pub(super) fn hash(words: impl Iterator<Item = u64>) -> u64 {
    words.enumerate().map(term).fold(0, u64::wrapping_add)
}

/// The template of each of these different lines. It is the same for those that differ only in a name.
pub(super) fn without_names(lines: &[&[u8]]) -> Vec<u64> {
    let blanked = |line: &&[u8]| -> Vec<u64> {
        let words: Vec<u64> = words(line).collect();
        let whole = hash(words.iter().copied());
        let blank = |(place, word): (usize, u64)| {
            let without = whole.wrapping_sub(term((place, word)));
            without.wrapping_add(term((place, u64::MAX)))
        };
        let places = if words.len() > 1 { words.len() } else { 0 };
        let blanked = words.into_iter().enumerate().take(places).map(blank);
        std::iter::once(whole).chain(blanked).collect()
    };
    let lines: Vec<Vec<u64>> = lines.iter().map(blanked).collect();
    let mut variants: BTreeMap<u64, usize> = BTreeMap::new();
    for template in lines.iter().flat_map(|line| line.iter().skip(1)) {
        *variants.entry(*template).or_default() += 1;
    }
    let variants = |template: &&u64| variants.get(*template).copied().unwrap_or(0);
    let widest = |line: &Vec<u64>| {
        let widest = line.iter().max_by_key(variants);
        let least = match line.len() - 1 {
            ..=FEW_WORDS => VARIANTS_IN_FEW_WORDS,
            _ => VARIANTS,
        };
        let widest = widest.filter(|template| variants(template) >= least);
        widest.or(line.first()).copied().unwrap_or(0)
    };
    lines.iter().map(widest).collect()
}
