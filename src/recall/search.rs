//! Ranked search of folded text, in one pass over it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use aho_corasick::AhoCorasick;
use serde::Serialize;

use super::{Recalled, text_of};
use crate::model::{Kind, Seq};
use crate::session::{History, Node};

/// One bit of a `u32` for each.
const MOST_TERMS: usize = 32;
const MOST_HITS: usize = 100;
/// Terms count as standing together within one line, and this many bytes of it.
const NEAR: usize = 200;

/// An event that holds words of the query.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Hit {
    /// The event.
    pub seq: Seq,
    /// Who speaks in it.
    pub kind: Kind,
    /// The line of the best match, from 1.
    pub line: usize,
    /// The text around that match, on one line.
    pub snippet: String,
}

/// Which terms an event holds, and where most of them stand together.
struct Found {
    seq: Seq,
    kind: Kind,
    anywhere: u32,
    together: u32,
    at: usize,
}

pub(super) fn search(
    history: History,
    query: &str,
    only: Option<Seq>,
    hits: usize,
) -> Result<Recalled, String> {
    let terms = terms(query);
    let finder = AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .build(terms.iter().flat_map(|term| spellings(term)));
    let finder = finder.map_err(|_| "The query is too long. Search for a few words.")?;
    let places = match only {
        Some(seq) => text_of(history, seq).map(|_| {
            vec![(
                seq,
                history
                    .session
                    .surface
                    .node(seq)
                    .map_or(Kind::User, |node| node.kind),
            )]
        })?,
        None => folded(history),
    };
    let scan = |&(seq, kind): &(Seq, Kind)| scan(&finder, &text_of(history, seq).ok()?, seq, kind);
    let mut found: Vec<Found> = places.iter().filter_map(scan).collect();

    // A rare term says more than a common one.
    let holders = |term: usize| {
        found
            .iter()
            .filter(|found| found.anywhere >> term & 1 == 1)
            .count()
    };
    let weights: Vec<u32> = (0..terms.len())
        .map(|term| 1 + (places.len() / holders(term).max(1)).max(1).ilog2())
        .collect();
    let weigh = |terms: u32| {
        weights
            .iter()
            .enumerate()
            .map(|(term, weight)| (terms >> term & 1) * weight)
            .sum::<u32>()
    };
    found.sort_by_cached_key(|found| {
        Reverse((weigh(found.anywhere) + weigh(found.together), found.seq))
    });

    let hits: Vec<Hit> = found
        .iter()
        .take(hits.clamp(1, MOST_HITS))
        .filter_map(|found| hit(history, found))
        .collect();
    let message = match (places.len(), found.len()) {
        (0, _) => "Nothing has been folded in this session, so there is nothing to search.".into(),
        (all, 0) => {
            format!("None of {all} folded messages holds these words. Try fewer or other words.")
        }
        (all, some) => format!(
            "{some} of {all} folded messages match; the best {} follow. Read one by its seq.",
            hits.len()
        ),
    };
    Ok(Recalled {
        ok: true,
        message,
        hits,
        page: None,
    })
}

/// Every event whose whole text the model cannot see. Digests and excerpts only repeat those.
fn folded(history: History) -> Vec<(Seq, Kind)> {
    let surface = &history.session.surface;
    let is_original = |node: &&Node| {
        node.shadowed.is_empty() || matches!(node.kind, Kind::Summary | Kind::Report)
    };
    let place = |node: &Node| {
        node.whole_in
            .or((!surface.is_visible(node.seq)).then_some(node.seq))
            .map(|seq| (seq, node.kind))
    };
    surface
        .all()
        .filter(is_original)
        .filter_map(place)
        .collect()
}

/// The whole query, its words, the parts of compound words, and pairs of characters where a script has no spaces.
fn terms(query: &str) -> Vec<String> {
    let query: String = query.chars().take(400).collect();
    let words = query
        .split_whitespace()
        .map(|word| word.trim_matches(|c: char| "\"'`,;?!“”，。？！".contains(c)));
    let parts = query
        .split(|c: char| !c.is_alphanumeric() || is_unspaced(c))
        .filter(|part| part.len() > 2);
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

const SPELLINGS: usize = 3;

/// The finder ignores the case of ASCII letters only.
fn spellings(term: &str) -> [String; SPELLINGS] {
    let (lower, upper) = (term.to_lowercase(), term.to_uppercase());
    let capitalised = upper.chars().take(1).chain(lower.chars().skip(1)).collect();
    [lower, upper, capitalised]
}

fn scan(finder: &AhoCorasick, text: &str, seq: Seq, kind: Kind) -> Option<Found> {
    let mut found = Found {
        seq,
        kind,
        anywhere: 0,
        together: 0,
        at: 0,
    };
    let (mut start, mut end, mut near) = (0, 0, 0_u32);
    for matched in finder.try_find_overlapping_iter(text).ok()? {
        let between = text
            .as_bytes()
            .get(end..matched.start())
            .unwrap_or_default();
        if near == 0 || matched.start() > start + NEAR || between.contains(&b'\n') {
            (start, near) = (matched.start(), 0);
        }
        (end, near) = (
            matched.end(),
            near | 1 << (matched.pattern().as_usize() / SPELLINGS),
        );
        found.anywhere |= near;
        if near.count_ones() > found.together.count_ones() {
            (found.together, found.at) = (near, start);
        }
    }
    (found.anywhere != 0).then_some(found)
}

fn hit(history: History, found: &Found) -> Option<Hit> {
    let text = text_of(history, found.seq).ok()?;
    let (before, after) = text.split_at_checked(found.at)?;
    let (head, tail) = (before.rsplit('\n').next()?, after.split('\n').next()?);
    let from = head.ceil_char_boundary(head.len().saturating_sub(NEAR / 2));
    let to = tail.floor_char_boundary(NEAR * 3 / 2);
    let dots = |is_cut: bool| if is_cut { "…" } else { "" };
    let snippet = format!(
        "{}{}{}{}",
        dots(from > 0),
        head.get(from..)?,
        tail.get(..to)?,
        dots(to < tail.len())
    );
    let line = memchr::memchr_iter(b'\n', before.as_bytes()).count() + 1;
    Some(Hit {
        seq: found.seq,
        kind: found.kind,
        line,
        snippet: snippet.replace(char::is_control, " ").trim().to_owned(),
    })
}
