//! A step is never kept without the line that took it back, such as a commit without its revert.
//!
//! Such a line has a word of taking back, and names what it took back: by a quotation, a hash or an id.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::line;
use super::pieces::{self, slice, starts_line};
use super::render::Kept;
use crate::text::pattern;

/// Few and short, so that the search is vectorised. [`REVERSAL`] decides.
static CUE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "evert|EVERT|Reappl|d back|D BACK|g back|llback|LLBACK|Undo|undo|ndid|ncel|NCEL|evok|ithdr|DROP |drop |撤销|撤回|回滚|取消",
    )
});
static REVERSAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?:^|[^\w/.:-])(?i:revert(?:s|ed|ing)?|reapply|roll(?:ed|ing)? ?back|undo(?:ne|ing)?|undid|cancell?ed|revoked|withdrawn",
        r"|(drop) (?:table|view|index|column|database)(?: if exists)?)(?:$|[^\w(/-])|撤销|撤回|回滚|取消"
    ))
});
/// A quotation, or a word that may be an id.
static NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r#""([^"]{8,})"|#?\w+(?:[.-]\w+)*"#));
/// The most lines that are looked at, and the most quotations that are looked for.
const MOST_LINES: usize = 100_000;
const MOST_QUOTATIONS: usize = 2000;
/// A name that more lines take back is that of a thread or a service, and not of a step.
const MOST_REVERSALS: usize = 4;
/// Git shortens a hash to this many digits.
const SHORT_HASH: usize = 7;

/// Puts each line that takes back a kept step before that step, so that the step is the first to go again.
pub(super) fn keep(text: &[u8], kept: &mut Vec<Kept>) {
    let mut found: Vec<(usize, Range<usize>)> = Vec::new();
    for reversals in by_name(text, kept).into_values() {
        if reversals.len() <= MOST_REVERSALS {
            found.extend(reversals);
        }
    }
    found.sort_by_key(|(step, cue)| (*step, cue.start));
    let mut ends: BTreeMap<usize, (usize, usize)> = BTreeMap::new();
    ends.extend(
        kept.iter()
            .enumerate()
            .map(|(index, it)| (it.range.start, (it.range.end, index))),
    );
    let mut ranked: Vec<((usize, bool), Kept)> = kept
        .drain(..)
        .enumerate()
        .map(|(rank, it)| ((rank, true), it))
        .collect();
    for (step, cue) in found {
        let (end, index) = ends
            .range(..=cue.start)
            .next_back()
            .map_or((0, 0), |(_, it)| *it);
        if let Some((rank, _)) = ranked.get_mut(index).filter(|_| cue.start < end) {
            *rank = (*rank).min((step, false));
            continue;
        }
        let next = ends
            .range(cue.start..)
            .next()
            .map_or(text.len(), |(start, _)| *start);
        let piece = pieces::around(text, cue.start);
        let range = piece.start.max(end)..piece.end.min(next);
        let words = line::plain(slice(text, range.clone()));
        ends.insert(range.start, (range.end, ranked.len()));
        let end = if starts_line(text, range.end) {
            "\n"
        } else {
            ""
        };
        let text = words.trim_end().to_owned() + end;
        ranked.push((
            (step, false),
            Kept {
                range,
                text,
                remark: None,
            },
        ));
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    kept.extend(ranked.into_iter().map(|(_, it)| it));
}

/// For each name that a kept part has: the most valued such part, and the words that take it back.
fn by_name<'a>(text: &'a [u8], kept: &[Kept]) -> BTreeMap<&'a [u8], Vec<(usize, Range<usize>)>> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"#?\w+(?:[.-]\w+)*"));
    let mut holders: BTreeMap<&[u8], Vec<usize>> = BTreeMap::new();
    for (index, part) in kept.iter().enumerate() {
        for word in WORD.find_iter(part.text.as_bytes()) {
            holders
                .entry(shortened(word.as_bytes()))
                .or_default()
                .push(index);
        }
    }
    let mut found: BTreeMap<&[u8], Vec<_>> = BTreeMap::new();
    let (mut at, mut quotations) = (0, 0);
    for _ in 0..MOST_LINES {
        let Some(cue) = CUE.find_at(text, at) else {
            break;
        };
        let piece = pieces::around(text, cue.start());
        at = piece.end.max(cue.end());
        let Some(reversal) = Reversal::of(slice(text, piece.clone())) else {
            continue;
        };
        let cue = piece.start + reversal.at..piece.end;
        // A dump drops each table before it creates it.
        let is_step = |index: &usize| {
            let step = kept.get(*index).map(|it| &it.range);
            step.is_some_and(|it| {
                !it.contains(&cue.start) && (!reversal.is_drop || it.start < cue.start)
            })
        };
        for name in reversal.names {
            let step = if name.contains(&b' ') {
                quotations += 1;
                let finder = memchr::memmem::Finder::new(name);
                let parts = kept
                    .iter()
                    .enumerate()
                    .take_while(|_| quotations <= MOST_QUOTATIONS);
                let quoted = parts.filter(|(_, it)| finder.find(it.text.as_bytes()).is_some());
                quoted.map(|(index, _)| index).find(is_step)
            } else {
                holders
                    .get(name)
                    .and_then(|it| it.iter().copied().find(is_step))
            };
            if let Some(step) = step {
                found.entry(name).or_default().push((step, cue.clone()));
            }
        }
    }
    found
}

/// A line that takes something back.
struct Reversal<'a> {
    /// Where it says so.
    at: usize,
    is_drop: bool,
    /// The nearest name on each side of that.
    names: Vec<&'a [u8]>,
}

impl<'a> Reversal<'a> {
    fn of(line: &'a [u8]) -> Option<Self> {
        /// A row that says "cancelled" does not take its table back.
        static ROWS: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"^[^A-Za-z]*(?i:(?:insert|replace)(?: ignore)? into) "));
        let is_such = REVERSAL.is_match(line) && !ROWS.is_match(line);
        let found = is_such.then(|| REVERSAL.captures(line))??;
        let (words, is_drop) = (found.get_match(), found.get(1).is_some());
        let names = |range| {
            let all = NAME.find_iter(slice(line, range)).map(|it| it.as_bytes());
            all.filter_map(move |name| match name {
                [b'"', inside @ .., b'"'] => Some(inside),
                _ => (is_drop || is_id(name)).then(|| shortened(name)),
            })
        };
        // The quotes of a revert of a revert are nested.
        let start = memchr::memmem::rfind(line, b"Revert \"")
            .map_or(words.end(), |at| at + "Revert ".len());
        let after = names(start.max(words.end())..line.len()).next();
        let before = names(0..words.start()).last().filter(|_| !is_drop);
        Some(Self {
            at: words.start()
                + usize::from(
                    words
                        .as_bytes()
                        .first()
                        .is_some_and(|it| it.is_ascii() && !it.is_ascii_alphabetic()),
                ),
            is_drop,
            names: after.into_iter().chain(before).collect(),
        })
    }
}

/// `SO-4711`, `#212`, `v2.4.1`, `add_tax_column`, but no date, time or count.
fn is_id(word: &[u8]) -> bool {
    static ID: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^(?:#\d+|\d{5,}|\d+\.\d+\.\d+)$|_|^[A-Za-z].*\d|^\d+[A-Za-z]\w{3}")
    });
    word.len() >= 3 && ID.is_match(word)
}

fn shortened(word: &[u8]) -> &[u8] {
    let is_hash = word.iter().all(u8::is_ascii_hexdigit) && !word.iter().all(u8::is_ascii_digit);
    word.get(..SHORT_HASH)
        .filter(|_| is_hash || word.len() == 40)
        .unwrap_or(word)
}
