//! From an error's text, in whatever wrapper, to the words that mean something and the figures.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use regex::{Captures, Regex};

use super::Unit;
use super::vocabulary::{Sense, VOCABULARY};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Word {
    Sense(Sense),
    Figure(Figure),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Figure {
    pub value: u64,
    pub is_negative: bool,
    /// The unit that a suffix such as `MB` gives.
    pub unit: Option<Unit>,
}

struct Lexer {
    escape: Regex,
    wrapper: Regex,
    camel: Regex,
    piece: Regex,
    figure: Regex,
    phrases: AhoCorasick,
    senses: Vec<Sense>,
}

/// `None` only if a pattern below were wrong, which every test would show.
static LEXER: LazyLock<Option<Lexer>> = LazyLock::new(|| {
    let entries = || {
        VOCABULARY
            .iter()
            .flat_map(|(sense, phrases)| phrases.split('|').map(|phrase| (*sense, phrase)))
    };
    // Every word stands between spaces of its own, so neighbouring matches do not overlap.
    let spaced = |phrase: &str| match phrase.strip_suffix('*') {
        _ if phrase.starts_with(|c: char| c > '\u{3000}') => phrase.to_owned(),
        Some(stem) => format!(" {}", stem.replace(' ', "  ")),
        None => format!(" {} ", phrase.replace(' ', "  ")),
    };
    Some(Lexer {
        escape: Regex::new(r"\\+(?:u([0-9a-fA-F]{4})|([nrt]))?|&(gt|lt|quot|#39);|(<[a-zA-Z!][^<>]{0,200}>)").ok()?,
        wrapper: Regex::new(concat!(
            r#"https?://[^ \n"']+|</[a-zA-Z0-9]+>|(?-u:\b)(?:[a-zA-Z_]*(?:[mM]essage|msg)|detail|error|type|raw|body|text)["'] *:"#,
            r#"|param["'] *: *["'][^"']*["']|["'] *, *["']|[{}。！]|[.!?]?\r?\n|[.!?](?: |$)"#
        ))
        .ok()?,
        camel: Regex::new("([a-z]{2})([A-Z])").ok()?,
        piece: Regex::new(r"(?:^| )-[0-9]+|[0-9]+(?:\.[0-9]+)? ?[万萬]|[0-9]{1,3}(?:,[0-9]{3})+|[a-z0-9]+(?:[._/-][a-z0-9]+)*(?:\[[0-9]+\])?(?: [kmg]i?b(?-u:\b))?|>=|[^ -~]+|[<>+,;$]| - ").ok()?,
        figure: Regex::new(r"^(-)?([0-9,]+(?:\.[0-9]+)?) ?([kmg]i?b|[km万萬])?(?:-?(tokens?|bytes?|char[a-z]*))?$").ok()?,
        phrases: AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(entries().map(|(_, phrase)| spaced(phrase))).ok()?,
        senses: entries().map(|(sense, _)| sense).collect(),
    })
});

/// A text's meaningful words in order, and whether it says anything beyond a status.
pub(super) fn read(text: &str) -> (Vec<Word>, bool) {
    LEXER
        .as_ref()
        .map(|lexer| lexer.read(text.trim_end()))
        .unwrap_or_default()
}

impl Lexer {
    fn read(&self, text: &str) -> (Vec<Word>, bool) {
        const GENERIC: &str = "deep seek deepseek messages api error http status code no body request failed bad with internal server unprocessable \
                               entity upstream provider returned invalid unknown gateway response ¶ , ;";
        let text = self
            .escape
            .replace_all(text, unescape)
            .replace("vs.", "vs")
            .replace("i.e.", "");
        let text = self
            .camel
            .replace_all(&self.wrapper.replace_all(&text, " ¶ "), "$1 $2")
            .to_lowercase();
        let (mut words, mut prose, mut says_more) = (Vec::new(), String::new(), false);
        for piece in self
            .piece
            .find_iter(&text)
            .map(|piece| piece.as_str().trim())
        {
            let parts = self.figure.captures(piece);
            if let Some(figure) = parts.as_ref().and_then(figure) {
                self.senses(&std::mem::take(&mut prose), &mut words);
                words.push(Word::Figure(figure));
                prose.extend(
                    parts
                        .and_then(|parts| parts.get(4))
                        .map(|unit| format!(" {} ", unit.as_str())),
                );
                continue;
            }
            let piece = match piece {
                "-" => "−",
                ">=" => "≥",
                "≤" => "<",
                other => other,
            };
            for word in piece
                .split(['.', '_', '/', '-', '[', ']'])
                .filter(|word| !word.is_empty())
            {
                says_more |= !GENERIC.split(' ').any(|generic| generic == word);
                prose.extend([" ", word, " "]);
            }
        }
        self.senses(&prose, &mut words);
        (words, says_more)
    }

    fn senses(&self, prose: &str, words: &mut Vec<Word>) {
        let senses = self
            .phrases
            .find_iter(prose)
            .filter_map(|found| self.senses.get(found.pattern().as_usize()));
        words.extend(
            senses
                .filter(|sense| **sense != Sense::Noise)
                .copied()
                .map(Word::Sense),
        );
    }
}

fn unescape(found: &Captures) -> String {
    let code = found
        .get(1)
        .and_then(|hex| char::from_u32(u32::from_str_radix(hex.as_str(), 16).ok()?));
    let named = match (2..=4)
        .find_map(|group| found.get(group))
        .map(|name| name.as_str())
    {
        Some("n") => "\n",
        Some("gt") => ">",
        Some("lt") => "<",
        Some(_) => " ",
        None => "",
    };
    code.map_or_else(|| named.to_owned(), String::from)
}

fn figure(parts: &Captures) -> Option<Figure> {
    let number: f64 = parts.get(2)?.as_str().replace(',', "").parse().ok()?;
    let suffix = parts.get(3).map_or("", |suffix| suffix.as_str());
    let unit = suffix.ends_with('b').then_some(Unit::Bytes);
    let base: f64 = if unit.is_some() { 1024.0 } else { 1000.0 };
    let scale = match suffix.chars().next() {
        Some('k') => base,
        Some('m') => base * base,
        Some('g') => base * base * base,
        Some(_) => 10_000.0,
        None => 1.0,
    };
    let value = (number * scale).round();
    (value < 1e12 && (scale > 1.0 || number.fract() == 0.0)).then_some(Figure {
        value: value as u64,
        is_negative: parts.get(1).is_some(),
        unit,
    })
}
