//! A query's terms, and where a text holds them.

use std::collections::BTreeSet;

use aho_corasick::AhoCorasick;

/// One bit of a [`TermSet`] for each.
const MOST_TERMS: usize = 32;
/// A query is a few words. Whatever is pasted beyond this adds only noise.
const LONGEST_QUERY: usize = 400;
/// Shorter parts of a compound word, such as `id`, match nearly everything.
const SHORTEST_PART: usize = 3;
/// Terms count as standing together within one line, and this many bytes of it.
pub(super) const NEAR: usize = 200;
/// Lower case, upper case and capitalised: the finder ignores the case of ASCII letters only.
const SPELLINGS: usize = 3;

/// Which of a query's terms, a bit for each.
pub(super) type TermSet = u32;

/// Which terms a text holds, and where most of them stand together.
#[derive(Clone, Copy, Default)]
pub(super) struct Match {
    pub anywhere: TermSet,
    pub together: TermSet,
    pub at: usize,
}

pub(super) struct Terms {
    pub count: usize,
    finder: AhoCorasick,
}

impl Terms {
    pub fn of(query: &str) -> Option<Self> {
        let terms = terms(query);
        let patterns = terms.iter().flat_map(|term| spellings(term));
        let finder = AhoCorasick::builder()
            .ascii_case_insensitive(true)
            .build(patterns)
            .ok()?;
        Some(Self {
            count: terms.len(),
            finder,
        })
    }

    pub fn scan(&self, text: &str) -> Match {
        let mut best = Match::default();
        // The run of matches that stand together: where it starts and ends, and its terms.
        let (mut start, mut end, mut near) = (0, 0, 0);
        for found in self
            .finder
            .try_find_overlapping_iter(text)
            .into_iter()
            .flatten()
        {
            let between = text.as_bytes().get(end..found.start()).unwrap_or_default();
            if near == 0 || found.start() > start + NEAR || between.contains(&b'\n') {
                (start, near) = (found.start(), 0);
            }
            end = found.end();
            near |= 1 << (found.pattern().as_usize() / SPELLINGS);
            best.anywhere |= near;
            if TermSet::count_ones(near) > best.together.count_ones() {
                (best.together, best.at) = (near, start);
            }
        }
        best
    }
}

/// The whole query, its words, the parts of compound words, and pairs of characters where a script has no spaces.
fn terms(query: &str) -> Vec<String> {
    let query: String = query.chars().take(LONGEST_QUERY).collect();
    let words = query
        .split_whitespace()
        .map(|word| word.trim_matches(|c: char| "\"'`,;?!“”，。？！".contains(c)));
    let parts = query
        .split(|c: char| !c.is_alphanumeric() || is_unspaced(c))
        .filter(|part| part.len() >= SHORTEST_PART);
    let chars: Vec<char> = query.chars().collect();
    let pairs = chars
        .windows(2)
        .filter(|pair| pair.iter().copied().all(is_unspaced))
        .map(String::from_iter);
    let all = [query.as_str()]
        .into_iter()
        .chain(words)
        .chain(parts)
        .map(str::to_owned)
        .chain(pairs);
    let mut seen = BTreeSet::new();
    all.filter(|term| !term.is_empty() && seen.insert(term.to_lowercase()))
        .take(MOST_TERMS)
        .collect()
}

fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{0E00}'..='\u{0E7F}' | '\u{3040}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{3FFFF}')
}

fn spellings(term: &str) -> [String; SPELLINGS] {
    let (lower, upper) = (term.to_lowercase(), term.to_uppercase());
    let capitalised = upper.chars().take(1).chain(lower.chars().skip(1)).collect();
    [lower, upper, capitalised]
}
