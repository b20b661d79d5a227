//! The reader's question, and the lines that share its rare words.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use regex::bytes::Regex;

use super::item::fading;
use super::pieces::{self, char_start, slice};
use super::sample::{self, Line, MARGIN_BYTES};
use crate::text::{estimate, pattern};

/// A question is looked for in this many bytes at each end of a message.
const END_BYTES: usize = 1000;
const MOST_WORDS: usize = 32;
/// How common a word is, is told from this much of the text.
const COUNTED_BYTES: usize = 2 << 20;
/// A word is rare from here, on a scale from 0 (in every line) to 1 (in one line).
const RARE: f32 = 0.3;
/// The worth of a line that alone holds a word. Two such words make it worth more than any failure.
const WORTH: f32 = 8.0;
const MOST_WORTH: f32 = 16.0;
/// Words that any question may hold. They say nothing of where its answer is, however rare the text makes them.
const IDLE_WORDS: &str = "about after again all also and any anything are attached because been before being below \
    but can check code could data did does doing done error errors explain fail failed failing fails failure file \
    files find fix following for from get give going got had happen happened happening has have help here how into \
    its just keep know let like line lines log logs look make many mean means more most much need not now one only \
    our out output page paste pasted please problem read run said say says see should show some something \
    summarise summarize tell text than thank thanks that the their them then there these they think this those too \
    try use used using want was went were what when where which while who why will with work would wrong you your \
    什么 为什 怎么 这个 这是 一下 帮我 请问 看看 如何 哪些 哪个 是否 可以 问题 日志 文件 下面 上面 里面 我们 错误 失败";

/// A piece of the text that holds a rare word of the question.
pub(super) struct Hit {
    pub piece: Range<usize>,
    /// The rarest such word in it.
    pub word: Range<usize>,
    pub worth: f32,
}

/// What a message asks, as opposed to what was pasted into it.
pub(crate) fn question_around(text: &[u8]) -> String {
    let asking = lines_that_ask(text).into_iter();
    let asking: Vec<_> = asking.map(|it| String::from_utf8_lossy(it.bytes)).collect();
    asking.join("\n")
}

/// Those of the first and last lines that ask for something.
pub(super) fn lines_that_ask(text: &[u8]) -> Vec<Line<'_>> {
    const LINES: usize = 4;
    let tail = char_start(text, text.len().saturating_sub(END_BYTES));
    let written = |range| sample::lines(text, range).filter(|line| !line.is_blank());
    let first = written(0..char_start(text, END_BYTES)).take(LINES);
    let last: Vec<Line> = written(tail..text.len()).collect();
    let last = last.into_iter().rev().take(LINES);
    // A person asks once, or before a paste and after it. A program repeats itself.
    let is_repeated = |line: &Line| {
        let near = line.start.saturating_sub(MARGIN_BYTES)..line.end + MARGIN_BYTES;
        let mut copies = memchr::memmem::find_iter(slice(text, near), line.bytes);
        copies.nth(2).is_some()
    };
    let asking = first.chain(last).filter(asks);
    asking.filter(|line| !is_repeated(line)).collect()
}

/// Whether a person typed this line to ask for something.
fn asks(line: &Line) -> bool {
    static ASKING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"[^ ?=(,]\?(?: |$)|？|请|帮我|为什么|怎么|",
            r"(?i:(?:^|[.,:] )(?:please|why|what|which|where|how|can you|find|explain|summari[sz]e|tell me|show me|look (?:at|for)|review|here is|here's) )"
        ))
    });
    let starts_with_word = |first: &u8| first.is_ascii_alphabetic() || !first.is_ascii();
    line.bytes.first().is_some_and(starts_with_word) && ASKING.is_match(line.head())
}

/// The pieces that best answer `question`, the best first, for about `tokens` tokens.
pub(super) fn hits(text: &[u8], question: &str, tokens: u64) -> Vec<Hit> {
    let words = rare_words(text, words(question));
    let Some(finder) = Finder::new(words.iter().map(|(word, _)| word), text) else {
        return Vec::new();
    };
    let rarity = |index: usize| words.get(index).map_or(0.0, |(_, rarity)| *rarity);
    // No line costs less than ten tokens with its gap.
    let most_each = usize::try_from(tokens / 10).unwrap_or(usize::MAX).max(2);
    let mut by_words: BTreeMap<u32, Ends> = BTreeMap::new();
    let mut found = finder.find(text, 0..text.len()).peekable();
    while let Some((first, mut word)) = found.next() {
        let piece = pieces::around(text, word.start);
        let (mut held, mut rarest) = (1 << first, first);
        while let Some((index, next)) = found.next_if(|(_, next)| next.start < piece.end) {
            held |= 1 << index;
            if rarity(index) > rarity(rarest) {
                (rarest, word) = (index, next);
            }
        }
        let is_the_question = || {
            let line = slice(text, piece.clone()).trim_ascii();
            let is_at_an_end = piece.start < END_BYTES || piece.end + END_BYTES > text.len();
            is_at_an_end && question.contains(&*String::from_utf8_lossy(line))
        };
        if !is_the_question() {
            let sum: f32 = (0..words.len())
                .filter(|index| held & (1 << index) != 0)
                .map(rarity)
                .sum();
            let worth = (WORTH * sum).min(MOST_WORTH);
            let ends = by_words.entry(held).or_default();
            ends.push(Hit { piece, word, worth }, most_each);
        }
    }
    let mut hits: Vec<Hit> = by_words.into_values().flat_map(Ends::in_turn).collect();
    hits.sort_by(|one, other| other.worth.total_cmp(&one.worth));
    let mut spent = 0;
    let is_paid_for = |hit: &Hit| {
        let had_room = spent < tokens;
        spent += estimate(slice(text, hit.piece.clone())) + super::item::GAP_TOKENS;
        had_room
    };
    hits.into_iter().take_while(is_paid_for).collect()
}

/// The first and the last of the hits that hold the same words.
#[derive(Default)]
struct Ends(VecDeque<Hit>);

impl Ends {
    fn push(&mut self, hit: Hit, most: usize) {
        if self.0.len() >= most {
            self.0.remove(most / 2);
        }
        self.0.push_back(hit);
    }

    /// From both ends inwards, each worth less than the one before.
    fn in_turn(mut self) -> impl Iterator<Item = Hit> {
        (0..).map_while(move |turn: usize| {
            let hit = match turn % 2 {
                0 => self.0.pop_front()?,
                _ => self.0.pop_back()?,
            };
            let worth = fading(hit.worth, turn, 6);
            Some(Hit { worth, ..hit })
        })
    }
}

/// The words of a question that could point somewhere. Chinese and Japanese are taken in pairs of characters.
fn words(question: &str) -> Vec<String> {
    let end = &*ends(question);
    let is_joint = |letter: char| "._-/:".contains(letter);
    let is_spelled = |letter: char| letter.is_alphanumeric() && !is_unspaced(letter);
    let mut words: Vec<String> = Vec::new();
    for name in end.split(|letter| !is_spelled(letter) && !is_joint(letter)) {
        let name = name.trim_matches(is_joint);
        let parts = name.split(['/', '.', ':']);
        let parts = parts.filter(|part| part.contains(char::is_alphabetic));
        let telling = std::iter::once(name)
            .chain(parts)
            .filter(|word| word.chars().count() >= 3 && word.len() <= 100 && !is_idle(word));
        words.extend(telling.map(|word| stem(word).to_owned()));
    }
    let letters: Vec<char> = end.chars().collect();
    let pairs = letters.windows(2);
    let pairs = pairs.filter(|pair| pair.iter().copied().all(is_unspaced));
    words.extend(pairs.map(String::from_iter).filter(|pair| !is_idle(pair)));
    let mut seen = BTreeSet::new();
    words.retain(|word| seen.insert(word.to_lowercase()));
    words
}

/// A request without the paste that it may hold itself.
pub(super) fn ends(question: &str) -> String {
    let head = question.floor_char_boundary(END_BYTES);
    let tail = question.floor_char_boundary(question.len().saturating_sub(END_BYTES));
    let ends = [question.get(..head), question.get(tail.max(head)..)];
    ends.map(Option::unwrap_or_default)
        .join(if tail > head { "\n" } else { "" })
}

pub(super) fn is_idle(word: &str) -> bool {
    static IDLE: LazyLock<BTreeSet<&str>> = LazyLock::new(|| IDLE_WORDS.split(' ').collect());
    IDLE.contains(&*word.to_ascii_lowercase())
}

pub(super) fn is_unspaced(letter: char) -> bool {
    matches!(letter, '\u{3041}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}')
}

/// A word without its English ending, so that "refunds" finds "refunded".
fn stem(word: &str) -> &str {
    let stems = ["ing", "ed", "es", "s"].map(|ending| word.strip_suffix(ending));
    let mut stems = stems.into_iter().flatten();
    stems.find(|stem| stem.len() >= 5).unwrap_or(word)
}

/// The rarest of `words`, each with its rarity.
fn rare_words(text: &[u8], words: Vec<String>) -> Vec<(String, f32)> {
    let Some(finder) = Finder::new(words.iter(), text) else {
        return Vec::new();
    };
    let (mut counts, mut lines) = (vec![0_usize; words.len()], 2);
    for stretch in sample::stretches(text, 0..text.len(), COUNTED_BYTES) {
        // A very long line counts as several.
        let ends = memchr::memchr_iter(b'\n', slice(text, stretch.clone())).count();
        lines += ends.max(stretch.len() / 200);
        for (index, _) in finder.find(text, stretch) {
            counts.get_mut(index).into_iter().for_each(|it| *it += 1);
        }
    }
    let is_counted_whole = text.len() <= COUNTED_BYTES;
    let rarity = |count: usize| 1.0 - (count.max(1) as f32).ln() / (lines as f32).ln();
    let present = words.into_iter().zip(counts);
    let present = present.filter(|(_, count)| *count > 0 || !is_counted_whole);
    let mut rare: Vec<(String, f32)> = present.map(|(word, n)| (word, rarity(n))).collect();
    rare.retain(|(_, rarity)| *rarity >= RARE);
    rare.sort_by(|one, other| other.1.total_cmp(&one.1));
    rare.truncate(MOST_WORDS);
    rare
}

/// Finds words in their usual letter cases. Spelling these out keeps the search vectorised.
struct Finder {
    automaton: AhoCorasick,
    word_of_spelling: Vec<usize>,
}

impl Finder {
    fn new<'a>(words: impl Iterator<Item = &'a String>, text: &[u8]) -> Option<Self> {
        /// A shorter text is searched before the fastest kind of automaton is built.
        const WORTH_A_TABLE: usize = 100_000;
        let mut spellings: BTreeMap<String, usize> = BTreeMap::new();
        for (index, word) in words.enumerate() {
            let lower = word.to_lowercase();
            let mut letters = lower.chars();
            let initial = letters.next().into_iter().flat_map(char::to_uppercase);
            let capitalised = initial.chain(letters).collect();
            for spelling in [word.clone(), word.to_uppercase(), capitalised, lower] {
                spellings.entry(spelling).or_insert(index);
            }
        }
        if spellings.is_empty() {
            return None;
        }
        let mut builder = AhoCorasick::builder();
        builder.match_kind(MatchKind::LeftmostLongest);
        builder.kind((text.len() < WORTH_A_TABLE).then_some(AhoCorasickKind::NoncontiguousNFA));
        Some(Self {
            automaton: builder.build(spellings.keys()).ok()?,
            word_of_spelling: spellings.into_values().collect(),
        })
    }

    /// Each word that is found, and its place.
    fn find(
        &self,
        text: &[u8],
        range: Range<usize>,
    ) -> impl Iterator<Item = (usize, Range<usize>)> {
        let found = self.automaton.find_iter(slice(text, range.clone()));
        found.filter_map(move |found| {
            let place = range.start + found.start()..range.start + found.end();
            let word = *self.word_of_spelling.get(found.pattern().as_usize())?;
            stands_apart(text, &place).then_some((word, place))
        })
    }
}

/// Whether a match is a word or its start, also within camel case, and no part of a longer number or word.
fn stands_apart(text: &[u8], place: &Range<usize>) -> bool {
    let runs_on =
        |at: usize, in_words: bool| match at.checked_sub(1).and_then(|it| text.get(it..=at)) {
            Some([before, after]) if before.is_ascii_digit() => after.is_ascii_digit(),
            Some([before, after]) if before.is_ascii_alphabetic() && in_words => {
                after.is_ascii_lowercase()
                    || before.is_ascii_uppercase() && after.is_ascii_uppercase()
            }
            _ => false,
        };
    // Three letters start too many other words.
    !runs_on(place.start, true) && !runs_on(place.end, place.len() <= 3)
}
