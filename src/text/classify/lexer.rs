//! From a message to its sentences, each a row of senses and figures. Other words are dropped.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};
use regex::bytes::Regex;

use super::reading::Unit;
use super::vocabulary::Sense::{self, *};
use super::vocabulary::{EXCESS, VOCABULARY};
use crate::text::pattern;

/// Larger numbers are ids or times.
const LARGEST_FIGURE: f64 = 1e12;
/// From here on, scripts put no spaces between words.
const FIRST_UNSPACED_LETTER: char = '\u{3000}';
/// The words of a failure that lost its body on the way.
const GENERIC: &str = "deep seek deepseek messages api error http status code no body request failed bad with \
    internal server unprocessable entity upstream provider returned invalid unknown gateway response ¶ , ; :";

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

pub(super) type Sentence = Vec<Word>;

/// Questions to a row of words.
pub(super) trait Words {
    /// Where the first word with one of these senses stands.
    fn find(&self, senses: &[Sense]) -> Option<usize>;
    /// The words before that one, or all.
    fn until(&self, senses: &[Sense]) -> &Self;
    /// The words after that one, or none.
    fn after(&self, senses: &[Sense]) -> &Self;
    fn figures(&self) -> impl Iterator<Item = Figure>;

    fn has(&self, senses: &[Sense]) -> bool {
        self.find(senses).is_some()
    }
}

impl Words for [Word] {
    fn find(&self, senses: &[Sense]) -> Option<usize> {
        self.iter()
            .position(|word| matches!(word, Word::Sense(sense) if senses.contains(sense)))
    }

    fn until(&self, senses: &[Sense]) -> &Self {
        self.find(senses)
            .and_then(|at| self.get(..at))
            .unwrap_or(self)
    }

    fn after(&self, senses: &[Sense]) -> &Self {
        self.find(senses)
            .and_then(|at| self.get(at + 1..))
            .unwrap_or_default()
    }

    fn figures(&self) -> impl Iterator<Item = Figure> {
        self.iter().filter_map(|word| match word {
            Word::Figure(figure) => Some(*figure),
            Word::Sense(_) => None,
        })
    }
}

/// A message, read.
pub(super) struct Message {
    pub sentences: Vec<Sentence>,
    /// The sentences in one row.
    pub words: Vec<Word>,
    /// Whether it says anything beyond "the request failed".
    pub says_more: bool,
}

/// Reads a text that is free of its wrapper.
pub(super) fn read(text: &str) -> Message {
    static PIECE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?:^| )-\d+|\d+(?:\.\d+)? ?(?:万|萬)|\d{1,3}(?:,\d{3})+",
            r"|[a-z0-9]+(?:[._/-][a-z0-9]+)*(?:\[\d+\])?(?: [kmg]i?b\b)?|>=|[^ -~]+|[<>+,;:$]| - ",
        ))
    });
    let (mut words, mut prose, mut says_more) = (Vec::new(), String::new(), false);
    for piece in PIECE.find_iter(text.as_bytes()) {
        let piece = str::from_utf8(piece.as_bytes()).unwrap_or_default().trim();
        if let Some((figure, unit_word)) = figure(piece) {
            words.extend(senses(&prose));
            words.push(Word::Figure(figure));
            prose = format!(" {unit_word} ");
            continue;
        }
        if let Some([used, limit]) = overfull(piece) {
            words.extend(senses(&std::mem::take(&mut prose)));
            words.extend([
                Word::Figure(used),
                Word::Sense(Exceeds),
                Word::Figure(limit),
            ]);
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
    words.extend(senses(&prose));
    let sentences = sentences(&words);
    Message {
        words: sentences.concat(),
        sentences,
        says_more,
    }
}

/// Splits at every stop, and at a colon that ends a wrapper's preamble.
fn sentences(words: &[Word]) -> Vec<Sentence> {
    let mut sentences = Vec::new();
    for mut rest in words.split(|word| *word == Word::Sense(Stop)) {
        let mut sentence = Sentence::new();
        while !rest.is_empty() {
            let clause = rest.until(&[Colon]);
            rest = rest.after(&[Colon]);
            sentence.extend(clause);
            if is_preamble(clause, rest.until(&[Colon])) {
                sentences.push(std::mem::take(&mut sentence));
            }
        }
        sentences.push(sentence);
    }
    sentences.retain(|sentence| !sentence.is_empty());
    sentences
}

/// Tells "failed to generate a reply: …" from "input tokens: …", whose words go on after the colon.
fn is_preamble(clause: &[Word], next: &[Word]) -> bool {
    if clause.has(EXCESS) || clause.figures().next().is_some() {
        return false;
    }
    if clause.has(&[Failed]) {
        // "Failed to read the body: too large" has its subject before the colon.
        let names_subject = clause.has(&[Body, Part, Image, Images, MaxTokens, ToolPair]);
        return !names_subject
            || next.has(&[Context, Input, Tokens]) && !clause.has(&[Image, Images]);
    }
    let is_plain = clause
        .iter()
        .all(|word| matches!(word, Word::Sense(Input | Request)));
    let subject = next.iter().find(|word| **word != Word::Sense(Comma));
    is_plain && matches!(subject, Some(Word::Sense(Output | MaxTokens | Part)))
}

/// The senses of prose in which every word stands between spaces of its own.
fn senses(prose: &str) -> impl Iterator<Item = Word> {
    static PHRASES: LazyLock<(AhoCorasick, Vec<Vec<Sense>>)> = LazyLock::new(phrases);
    let (phrases, meanings) = &*PHRASES;
    phrases
        .find_iter(prose)
        .filter_map(|found| meanings.get(found.pattern().as_usize()))
        .flatten()
        .map(|sense| Word::Sense(*sense))
}

/// A searcher for the vocabulary's phrases, and the senses of each.
#[expect(
    clippy::expect_used,
    reason = "no input reaches the vocabulary, and every test builds it"
)]
fn phrases() -> (AhoCorasick, Vec<Vec<Sense>>) {
    // Spaces are doubled as in the prose, so that neighbouring matches do not overlap.
    let spaced = |phrase: &str| match phrase.strip_suffix('*') {
        _ if phrase.starts_with(|letter| letter > FIRST_UNSPACED_LETTER) => {
            phrase.replace(' ', "  ")
        }
        Some(stem) => format!(" {}", stem.replace(' ', "  ")),
        None => format!(" {} ", phrase.replace(' ', "  ")),
    };
    let meanings: BTreeMap<String, Vec<Sense>> = VOCABULARY
        .iter()
        .flat_map(|(senses, phrases)| {
            phrases
                .split('|')
                .map(|phrase| (spaced(phrase), senses.to_vec()))
        })
        .collect();
    let searcher = AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostLongest)
        .build(meanings.keys())
        .expect("a small vocabulary");
    (searcher, meanings.into_values().collect())
}

/// Reads a gauge that is past its end: `45113/40960`.
fn overfull(piece: &str) -> Option<[Figure; 2]> {
    /// Smaller pairs are dates, versions and progress.
    const LEAST_GAUGE: u64 = 2048;
    let (used, limit) = piece.split_once('/')?;
    let (used, limit) = (figure(used)?.0, figure(limit)?.0);
    (used.value > limit.value && limit.value >= LEAST_GAUGE).then_some([used, limit])
}

/// Reads `131,072`, `128k`, `10 MB` or `200k-token`, and gives the word that is attached.
fn figure(piece: &str) -> Option<(Figure, &str)> {
    static FIGURE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"^(?<minus>-)?(?<number>\d[\d,]*(?:\.\d+)?) ?(?<suffix>[kmg]i?b|[km]|万|萬)?",
            r"(?:-?(?<word>tokens?|bytes?|char[a-z]*|px|images?))?$",
        ))
    });
    let parts = FIGURE.captures(piece.as_bytes())?;
    let part = |name| {
        parts
            .name(name)
            .and_then(|part| piece.get(part.range()))
            .unwrap_or_default()
    };
    let number: f64 = part("number").replace(',', "").parse().ok()?;
    let unit = part("suffix").ends_with('b').then_some(Unit::Bytes);
    let base: f64 = if unit.is_some() { 1024.0 } else { 1000.0 };
    let scale = match part("suffix").chars().next() {
        None if number.fract() != 0.0 => return None,
        None => 1.0,
        Some('k') => base,
        Some('m') => base * base,
        Some('g') => base * base * base,
        Some(_) => 10_000.0,
    };
    let value = (number * scale).round();
    let figure = Figure {
        value: value as u64,
        is_negative: !part("minus").is_empty(),
        unit,
    };
    (value < LARGEST_FIGURE).then_some((figure, part("word")))
}
