//! Where a log reports failures, and how likely each is to be the one that matters.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, Input, MatchKind};
use memchr::memmem;

use super::line::{self, Meaning};
use super::pieces::{self, slice};

/// Only lines that hold one of these are looked at. Few and short, so that the search is vectorised.
const CUES: [&str; 46] = [
    "rror",
    "RROR",
    "ERR!",
    "fail",
    "Fail",
    "FAIL",
    "fatal",
    "Fatal",
    "FATAL",
    "panic",
    "xception",
    "Traceback",
    "E   ",
    "not ok",
    "ot found",
    "o such",
    "denied",
    "undefined ",
    "Segmentation",
    "Killed",
    "imed out",
    "ssert",
    "annot ",
    "nable to",
    "ould not",
    "mismatch",
    "xit code",
    "xit status",
    "ith code",
    "refused",
    "No match",
    "nothing prov",
    "of memory",
    "DATA RACE",
    "went wrong",
    "Caused by",
    "_ test",
    "✕",
    "✗",
    "✘",
    "✖",
    "❌",
    "● ",
    "错误",
    "失败",
    "异常",
];
/// The most lines that are looked at, spread evenly over a text that has more.
const MOST_LINES: usize = 150_000;
const BLOCK: usize = 64 << 10;

static FINDER: LazyLock<Option<AhoCorasick>> = LazyLock::new(|| {
    AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostFirst)
        .build(CUES)
        .ok()
});

pub(super) struct Failure {
    pub piece: Range<usize>,
    pub worth: f32,
    pub is_end: bool,
    /// How many lines differ from this one only in their figures. Said on the first alone.
    pub alike: Option<usize>,
}

/// Lines of one template: the first three, and the last.
struct Alike {
    meaning: Meaning,
    count: usize,
    pieces: Vec<Range<usize>>,
}

pub(super) fn find(text: &[u8]) -> Vec<Failure> {
    let groups = groups(text);
    let step = failing_step(text, &groups);
    let mut found: Vec<(Failure, u64)> = Vec::new();
    for group in groups.values().filter(|group| group.meaning.failure > 0.0) {
        // What is said over and over is more often noise than a cause.
        let rarity = 1.0 / (1.0 + 0.06 * group.count.ilog2() as f32);
        let mut pieces = group.pieces.clone();
        pieces.sort_by_key(|piece| !step.contains(&piece.start));
        for (piece, repeat) in pieces.into_iter().zip([1.0, 0.7, 0.4, 0.3]) {
            let worth = group.meaning.failure * rarity * repeat * place(&step, piece.start);
            let alike = (repeat == 1.0 && group.count > 4).then_some(group.count);
            found.push((
                Failure {
                    piece,
                    worth,
                    is_end: group.meaning.is_end,
                    alike,
                },
                group.meaning.family,
            ));
        }
    }
    // Later failures often follow from the first.
    let first = found
        .iter_mut()
        .filter(|(it, _)| it.worth >= 6.0 && step.contains(&it.piece.start))
        .min_by_key(|(it, _)| it.piece.start);
    first.into_iter().for_each(|(it, _)| it.worth *= 1.4);
    // A hundred failures of one family must leave room for the one of another.
    found.sort_by_key(|(it, _)| {
        (
            !step.contains(&it.piece.start),
            it.worth < 5.0,
            it.piece.start,
        )
    });
    let mut seen: BTreeMap<u64, f32> = BTreeMap::new();
    let spread = |(nth, (failure, family)): (usize, (Failure, u64))| {
        let earlier = seen
            .entry(family)
            .and_modify(|earlier| *earlier += 1.0)
            .or_default();
        let crowding = 1.0
            + 0.2 * *earlier
            + if failure.is_end {
                0.0
            } else {
                0.01 * nth.min(100) as f32
            };
        Failure {
            worth: failure.worth / crowding.min(5.0),
            ..failure
        }
    };
    found.into_iter().enumerate().map(spread).collect()
}

/// The lines in `range` that surely report a failure, the weightiest first, for a shape that reads no such lines itself.
pub(super) fn surest(text: &[u8], range: Range<usize>) -> Vec<Range<usize>> {
    const SURE: f32 = 5.0;
    const MOST: usize = 40;
    let mut found = find(slice(text, range.clone()));
    found.retain(|failure| failure.worth >= SURE);
    found.sort_by(|one, other| other.worth.total_cmp(&one.worth));
    let placed = |it: Failure| range.start + it.piece.start..range.start + it.piece.end;
    found.into_iter().take(MOST).map(placed).collect()
}

fn groups(text: &[u8]) -> BTreeMap<u64, Alike> {
    let (mut groups, mut at) = (BTreeMap::new(), 0);
    let each_block = MOST_LINES / text.len().div_ceil(BLOCK).max(1);
    let (mut block, mut looked_at) = (0, 0);
    while let Some(cue) = FINDER
        .as_ref()
        .filter(|_| at < text.len())
        .and_then(|finder| finder.find(Input::new(text).range(at..)))
    {
        let piece = pieces::around(text, cue.start());
        looked_at = if cue.start() / BLOCK == block {
            looked_at + 1
        } else {
            1
        };
        block = cue.start() / BLOCK;
        at = piece.end.max(cue.end()).max(if looked_at >= each_block {
            (block + 1) * BLOCK
        } else {
            0
        });
        let raw = slice(text, piece.clone());
        let group = groups
            .entry(pieces::template(raw) ^ zeros(raw))
            .or_insert_with(|| Alike {
                meaning: meaning(raw),
                count: 0,
                pieces: Vec::new(),
            });
        group.count += 1;
        group.pieces.truncate(3);
        group.pieces.push(piece);
    }
    groups
}

/// A hash of the words beside each zero that may be a tally, since "0 failed" says something else than "2 failed".
fn zeros(raw: &[u8]) -> u64 {
    let is_alone = |at: &usize| {
        let around = [at.checked_sub(1), Some(at + 1)].map(|it| raw.get(it?));
        !around.into_iter().flatten().any(u8::is_ascii_digit)
    };
    let is_tally = |words: &&[u8]| {
        words.windows(4).any(|it| {
            [b"fail", b"rror", b"code", b"atus"]
                .iter()
                .any(|word| it.eq_ignore_ascii_case(*word))
        })
    };
    let beside = memchr::memchr_iter(b'0', raw)
        .filter(is_alone)
        .map(|at| slice(raw, at.saturating_sub(10)..at + 8));
    beside
        .filter(is_tally)
        .map(pieces::template)
        .fold(0, u64::wrapping_add)
}

fn meaning(raw: &[u8]) -> Meaning {
    let meaning = line::meaning(&line::clean(raw));
    // GitHub Actions echoes a step's script in bold cyan before it runs.
    let is_echo = memmem::find(raw, b"[36;1m").is_some_and(|at| at < 40);
    if is_echo {
        Meaning {
            failure: meaning.failure * 0.1,
            is_end: false,
            ..meaning
        }
    } else {
        meaning
    }
}

/// The part of a CI log from the start of the first step that failed to the last reported error.
fn failing_step(text: &[u8], groups: &BTreeMap<u64, Alike>) -> Range<usize> {
    let is_marked =
        |piece: &&Range<usize>| memmem::find(slice(text, (*piece).clone()), b"##[error]").is_some();
    let marked = groups
        .values()
        .flat_map(|group| &group.pieces)
        .filter(is_marked);
    match marked
        .clone()
        .map(|piece| piece.start)
        .min()
        .zip(marked.map(|piece| piece.end).max())
    {
        Some((first, last)) => {
            memmem::rfind(slice(text, 0..first), b"##[group]Run ").unwrap_or(0)..last
        }
        None => 0..text.len(),
    }
}

/// Failures count most near the end of the failing step, and least in the clean-up after it.
fn place(step: &Range<usize>, at: usize) -> f32 {
    match step.end.checked_sub(at).filter(|distance| *distance > 0) {
        None => 0.3,
        Some(_) if at < step.start => 0.55,
        Some(distance) => 0.85 + 0.35 / (1.0 + distance as f32 / 20_000.0),
    }
}
