//! A message's limit, request and reserved output, chosen among the figures that it states.

use std::ops::RangeInclusive;

use super::claim::{Claim, is_tally};
use super::lexer::{Sentence, Word, Words};
use super::reading::Unit;
use super::roles::{self, Role, Stated};
use super::vocabulary::Sense;

/// Smaller figures are statuses, counts and indexes: no window or body limit is this small.
const LEAST_LIMIT: u64 = 500;
/// A figure that no word explains must also be above every HTTP status.
const LEAST_UNEXPLAINED: u64 = 1000;
/// Some servers end on an error number in brackets. Alone and without a unit, less than this is one.
const LEAST_LONE_LIMIT: u64 = 2048;
/// How many sentences with figures, before and after the complaint, are read with it: fewest first.
const NEIGHBOURHOODS: [(usize, usize); 7] =
    [(0, 0), (0, 1), (1, 0), (1, 1), (0, 2), (2, 0), (2, 2)];

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Figures {
    pub limit: Option<u64>,
    pub requested: Option<u64>,
    pub at_least: bool,
    pub completion: Option<u64>,
    /// The unit that stands beside the figures.
    pub unit: Option<Unit>,
}

impl Figures {
    /// Starts at the complaint, and reads only as much around it as it takes to show an excess. So the
    /// figures of a wrapper's other sentences stay out.
    pub fn of(sentences: &[Sentence]) -> Self {
        let counts_items = sentences.iter().any(|words| words.has(&[Sense::Items]));
        let sizes_in = |(index, words): (usize, &Sentence)| {
            let mut row = roles::stated(words, index);
            row.retain(|it| it.unit.is_some() || !counts_items && is_on_topic(words));
            let has_size = row.iter().any(|it| it.value >= LEAST_LIMIT);
            (has_size && !is_tally(words)).then_some(row)
        };
        let rows: Vec<Vec<Stated>> = sentences.iter().enumerate().filter_map(sizes_in).collect();
        let Some(complaint) = complaint(&rows, sentences) else {
            return Self::default();
        };
        let read = |range: RangeInclusive<usize>| {
            let chosen = rows.iter().take(range.end() + 1).skip(*range.start());
            Self::among(chosen.flatten().copied().collect())
        };
        for (before, after) in NEIGHBOURHOODS {
            let (first, last) = (complaint.saturating_sub(before), complaint + after);
            let figures = read(first..=last);
            if figures.are_over() {
                // The next sentence may split the total into prompt and output.
                let split = read(first..=last + 1);
                return if split.total() == figures.total() && split.are_over() {
                    split
                } else {
                    figures
                };
            }
        }
        // The next sentence may give the output, and the prompt only in another unit.
        let (alone, with_next) = (read(complaint..=complaint), read(complaint..=complaint + 1));
        let next = rows
            .get(complaint + 1)
            .and_then(|row| sentence_of(row, sentences));
        let goes_on =
            next.is_some_and(|words| words.has(&[Sense::Given]) && words.has(&[Sense::Input]));
        if goes_on && with_next.requested == alone.requested {
            with_next
        } else {
            alone
        }
    }

    /// Whether the figures alone show more than the limit.
    pub fn are_over(&self) -> bool {
        self.limit.is_some() && self.total() > self.limit
    }

    fn total(&self) -> Option<u64> {
        Some(self.requested? + self.completion.unwrap_or(0))
    }

    fn among(mut all: Vec<Stated>) -> Self {
        let unit = leading_unit(&all);
        all.retain(|it| it.unit.is_none() || it.unit == unit);

        let completion = all
            .iter()
            .find(|it| it.role == Role::Completion)
            .map(|it| it.value);
        // "max_tokens is 4096 … (4096 > 8192 - 5000)" names the output twice.
        all.retain(|it| it.role != Role::Size || Some(it.value) != completion);

        let mut limit = limit(&all).map(|it| it.value);
        let mut size = prompt(&all).or(first(&all, Role::Size));
        // Where the words leave it open, the smaller of two figures is the limit.
        if let Some((least, most)) = extremes(&all, completion) {
            let is_pair = least.value < most.value
                && (least.sentence == most.sentence || most.unit.is_some());
            match size {
                None if is_pair && completion.is_none() => {
                    (limit, size) = (Some(least.value), Some(most))
                }
                Some(size) if limit.is_none() && least.value < size.value => {
                    limit = Some(least.value)
                }
                _ => {}
            }
        }
        let limit =
            limit.filter(|limit| *limit >= LEAST_LONE_LIMIT || unit.is_some() || size.is_some());
        Self {
            limit,
            requested: size.map(|size| without_output(size, limit, completion)),
            at_least: size.is_some_and(|size| size.at_least),
            completion,
            unit,
        }
    }
}

/// Whether a sentence's bare numbers can be sizes: "Given: 9000" is one, "stopped at 9000" is not.
fn is_on_topic(words: &[Word]) -> bool {
    use Sense::*;

    let is_terse = matches!(words, [Word::Sense(Given), Word::Figure(_)]);
    is_terse
        || words.has(&[Context, Input, Request, Body, Output, MaxTokens])
        || words.has(&[
            Tokens, Chars, Bytes, Length, Bulk, Limit, Exceeds, TooMuch, Total,
        ])
}

fn sentence_of<'a>(row: &[Stated], sentences: &'a [Sentence]) -> Option<&'a Sentence> {
    sentences.get(row.first()?.sentence)
}

/// The first of the rows that best look like the server's own complaint.
fn complaint(rows: &[Vec<Stated>], sentences: &[Sentence]) -> Option<usize> {
    let likeness = |row: &[Stated]| {
        let words = sentence_of(row, sentences)?;
        let (has_limit, is_claim) = (limit(row).is_some(), Claim::of(words).is_overflow());
        let names_a_size = words.has(&[Sense::Context, Sense::Input, Sense::Tokens, Sense::Body]);
        // Figures that nothing ties to a size belong to the wrapper.
        (has_limit || is_claim || words.has(&[Sense::Exceeds])).then_some((
            has_limit && is_claim,
            has_limit,
            names_a_size,
            is_claim,
        ))
    };
    let ranked = rows
        .iter()
        .enumerate()
        .rev()
        .filter_map(|(index, row)| Some((index, likeness(row)?)));
    ranked
        .max_by_key(|(_, likeness)| *likeness)
        .map(|(index, _)| index)
}

fn first(all: &[Stated], role: Role) -> Option<Stated> {
    all.iter()
        .copied()
        .find(|it| it.role == role && it.value >= LEAST_LIMIT)
}

fn limit(all: &[Stated]) -> Option<Stated> {
    first(all, Role::Limit).or(first(all, Role::Window))
}

/// The unit of the limit, tokens first. Figures in any other are left out.
fn leading_unit(all: &[Stated]) -> Option<Unit> {
    let is_token_limit = |it: &Stated| {
        it.unit == Some(Unit::Tokens) && matches!(it.role, Role::Limit | Role::Window)
    };
    if all.iter().any(is_token_limit) {
        return Some(Unit::Tokens);
    }
    let is_used = |unit: &Unit| all.iter().any(|it| it.unit == Some(*unit));
    let of_limit = first(all, Role::Limit).and_then(|limit| limit.unit);
    of_limit.or([Unit::Tokens, Unit::Bytes, Unit::Chars]
        .into_iter()
        .find(is_used))
}

/// The sum of the prompt's parts in one sentence: "5000 in the messages, 200 in the functions".
fn prompt(all: &[Stated]) -> Option<Stated> {
    let first = first(all, Role::Prompt)?;
    let is_part = |it: &&Stated| it.role == Role::Prompt && it.sentence == first.sentence;
    let mut parts: Vec<u64> = all.iter().filter(is_part).map(|it| it.value).collect();
    parts.dedup();
    Some(Stated {
        value: parts.iter().sum(),
        ..first
    })
}

/// The least and the greatest of the figures that could be a limit or a size.
fn extremes(all: &[Stated], completion: Option<u64>) -> Option<(Stated, Stated)> {
    let is_open = |it: &Stated| {
        it.value >= LEAST_UNEXPLAINED && it.role != Role::Prompt && Some(it.value) != completion
    };
    let open = all.iter().copied().filter(is_open);
    open.clone()
        .min_by_key(|it| it.value)
        .zip(open.max_by_key(|it| it.value))
}

/// The prompt's share of "a total of N, with 4096 for the output".
fn without_output(size: Stated, limit: Option<u64>, completion: Option<u64>) -> u64 {
    let is_total = size.role == Role::Size && size.speaks_of_total && Some(size.value) > limit;
    match completion {
        Some(output) if is_total && output < size.value => size.value - output,
        _ => size.value,
    }
}
