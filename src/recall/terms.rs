//! A query's terms, and where a text holds them.

use std::collections::BTreeSet;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use rust_stemmers::{Algorithm, Stemmer};

/// One bit of a [`TermSet`] for each.
const MOST_TERMS: usize = 32;
/// A query is a few words. Whatever is pasted beyond this adds only noise.
const LONGEST_QUERY: usize = 400;
/// Shorter parts of a compound word, such as `id`, match nearly everything.
const SHORTEST_PART: usize = 3;
/// Terms count as standing together within one line, and this many bytes of it.
pub(super) const NEAR: usize = 200;
/// Lower case, upper case and capitalised, since the finder ignores the case of ASCII letters only. Then the root.
const SPELLINGS: usize = 4;
/// No word is longer, so no more is read around a match.
const LONGEST_WORD: usize = 40;

/// Which of a query's terms, a bit for each.
pub(super) type TermSet = u32;

/// Which terms a text holds, and where most of them stand together.
#[derive(Clone, Copy, Default)]
pub(super) struct Match {
    pub anywhere: TermSet,
    /// As a word of its own, in any inflection: "ports", but not "export".
    pub whole: TermSet,
    pub together: TermSet,
    pub at: usize,
}

pub(super) struct Terms {
    pub count: usize,
    /// The phrases in quotes, which a hit must hold.
    pub quoted: TermSet,
    /// Each term's stem, if it is an English word outside quotes.
    stems: Vec<Option<String>>,
    finder: AhoCorasick,
}

impl Terms {
    pub fn of(query: &str) -> Option<Self> {
        let query: String = query.chars().take(LONGEST_QUERY).collect();
        let (phrases, rest) = split_at_quotes(&query);
        let mut seen = BTreeSet::new();
        let mut is_new = |term: &String| !term.is_empty() && seen.insert(term.to_lowercase());
        let mut terms: Vec<_> = phrases.into_iter().filter(&mut is_new).collect();
        let phrases = terms.len();
        terms.extend(terms_of(&rest).filter(is_new));
        terms.truncate(MOST_TERMS);

        let stem_of = |(index, term): (usize, &String)| stem(term).filter(|_| index >= phrases);
        let stems: Vec<_> = terms.iter().enumerate().map(stem_of).collect();
        let patterns = terms.iter().zip(&stems);
        let finder = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .build(patterns.flat_map(|(term, stem)| spellings(term, stem.as_deref())))
            .ok()?;
        Some(Self {
            count: terms.len(),
            quoted: (0..phrases.min(MOST_TERMS)).map(|term| 1 << term).sum(),
            stems,
            finder,
        })
    }

    pub fn scan(&self, text: &str) -> Match {
        let mut best = Match::default();
        // The run of matches that stand together: where it starts and ends, its terms, and the whole ones.
        let (mut start, mut end, mut near, mut near_whole) = (0, 0, 0, 0);
        let mut best_count = (0, 0);
        let matches = self.finder.try_find_overlapping_iter(text);
        for found in matches.into_iter().flatten() {
            let pattern = found.pattern().as_usize();
            let (term, is_root) = (pattern / SPELLINGS, pattern % SPELLINGS == SPELLINGS - 1);
            let is_whole = self.is_whole(term, text, found.range());
            if is_root && !is_whole {
                continue;
            }
            let between = text.as_bytes().get(end..found.start()).unwrap_or_default();
            if near == 0 || found.start() > start + NEAR || between.contains(&b'\n') {
                (start, near, near_whole) = (found.start(), 0, 0);
            }
            end = found.end();
            near |= 1 << term;
            near_whole |= TermSet::from(is_whole) << term;
            best.anywhere |= near;
            best.whole |= near_whole;
            let count = (TermSet::count_ones(near), near_whole.count_ones());
            if count > best_count {
                (best_count, best.together, best.at) = (count, near, start);
            }
        }
        best
    }

    /// A capital starts a word too, as in `listenPort`.
    fn is_whole(&self, term: usize, text: &str, found: Range<usize>) -> bool {
        let bytes = text.as_bytes();
        let (before, from) = bytes.split_at(found.start.min(bytes.len()));
        let continues = match (before.last(), from.first()) {
            (Some(last), Some(first)) if last.is_ascii_alphanumeric() => {
                first.is_ascii_alphanumeric()
                    && !(last.is_ascii_lowercase() && first.is_ascii_uppercase())
            }
            _ => false,
        };
        let after = from.iter().skip(found.len()).take(LONGEST_WORD);
        let ending = after
            .take_while(|it| it.is_ascii_lowercase() || it.is_ascii_digit())
            .count();
        let word = text
            .get(found.start..found.end + ending)
            .unwrap_or_default();
        !continues
            && match self.stems.get(term) {
                Some(own @ Some(_)) => stem(word) == *own,
                _ => ending == 0,
            }
    }
}

fn stem(word: &str) -> Option<String> {
    let is_english = word.len() >= SHORTEST_PART && word.bytes().all(|it| it.is_ascii_alphabetic());
    let stemmer = Stemmer::create(Algorithm::English);
    is_english.then(|| stemmer.stem(&word.to_ascii_lowercase()).into_owned())
}

/// What stands between pairs of double quotes, and the rest.
fn split_at_quotes(mut query: &str) -> (Vec<String>, String) {
    let (mut phrases, mut rest) = (Vec::new(), String::new());
    while let Some((before, from)) = query.split_once(['"', '“'])
        && let Some((phrase, after)) = from.split_once(['"', '”'])
    {
        phrases.push(phrase.trim().to_owned());
        rest.extend([before, " "]);
        query = after;
    }
    (phrases, (rest + query).trim().to_owned())
}

/// The whole query, its words, the parts of compound words, and pairs of characters where a script has no spaces.
fn terms_of(query: &str) -> impl Iterator<Item = String> {
    let words = query
        .split_whitespace()
        .map(|word| word.trim_matches(|c: char| "\"'`,;?!“”，。？！".contains(c)));
    let parts = query
        .split(|c: char| !c.is_alphanumeric() || is_unspaced(c))
        .filter(|part| part.len() >= SHORTEST_PART);
    let pairs = query
        .chars()
        .zip(query.chars().skip(1))
        .filter(|(first, second)| is_unspaced(*first) && is_unspaced(*second))
        .map(|(first, second)| String::from_iter([first, second]));
    [query]
        .into_iter()
        .chain(words)
        .chain(parts)
        .map(str::to_owned)
        .chain(pairs)
}

fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{0E00}'..='\u{0E7F}' | '\u{3040}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{3FFFF}')
}

fn spellings(term: &str, stem: Option<&str>) -> [String; SPELLINGS] {
    let (lower, upper) = (term.to_lowercase(), term.to_uppercase());
    let capitalised = upper.chars().take(1).chain(lower.chars().skip(1)).collect();
    // A stem's last letter may be in no inflection, or not in all: "copi" for "copy", "hope" for "hoping".
    let root = stem.map(|it| it.strip_suffix(['i', 'e']).unwrap_or(it));
    let root = root
        .filter(|it| it.len() >= SHORTEST_PART)
        .unwrap_or(&lower)
        .to_owned();
    [lower, upper, capitalised, root]
}
