//! Which figure is the limit, which the request and which the reserved output, by the words around each.

use super::Unit;
use super::lexer::{Figure, Word};
use super::vocabulary::Sense::{self, *};

/// Smaller figures are statuses, counts and indexes: no window or body limit is this small.
const LEAST_LIMIT: u64 = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Role {
    Limit,
    /// A limit by the word that follows, which is less sure.
    Window,
    /// The prompt, or one part of it.
    Prompt,
    /// The prompt, or the prompt and the output together.
    Size,
    Completion,
    Unknown,
}

#[derive(Clone, Copy, Debug)]
struct Stated {
    role: Role,
    value: u64,
    unit: Option<Unit>,
    at_least: bool,
    sentence: usize,
}

#[derive(Debug, Default)]
pub(super) struct Figures {
    pub limit: Option<u64>,
    pub requested: Option<u64>,
    pub at_least: bool,
    pub completion: Option<u64>,
    /// The unit that stands beside the figures.
    pub unit: Option<Unit>,
}

impl Figures {
    pub fn of(sentences: &[&[Word]]) -> Self {
        let mut all: Vec<Stated> = sentences
            .iter()
            .enumerate()
            .flat_map(|(index, words)| stated(words, index))
            .collect();
        let has_tokens = |it: &Stated| {
            it.unit == Some(Unit::Tokens) && matches!(it.role, Role::Limit | Role::Window)
        };
        let first = |all: &[Stated], role| {
            all.iter()
                .find(|it| it.role == role && it.value >= LEAST_LIMIT)
                .copied()
        };
        let beside = all
            .iter()
            .copied()
            .find(has_tokens)
            .or(first(&all, Role::Limit))
            .and_then(|limit| limit.unit);
        let mentions = |unit| all.iter().any(|it| it.unit == Some(unit)).then_some(unit);
        let unit = beside.or_else(|| {
            [Unit::Tokens, Unit::Bytes, Unit::Chars]
                .into_iter()
                .find_map(mentions)
        });
        all.retain(|it| it.unit.is_none() || it.unit == unit);

        let completion = all
            .iter()
            .find(|it| it.role == Role::Completion)
            .map(|it| it.value);
        all.retain(|it| Some(it.value) != completion || it.role != Role::Size);
        let prompt = first(&all, Role::Prompt).map(|first| {
            let mut parts: Vec<u64> = all
                .iter()
                .filter(|it| it.role == Role::Prompt && it.sentence == first.sentence)
                .map(|it| it.value)
                .collect();
            parts.dedup();
            Stated {
                value: parts.iter().sum(),
                ..first
            }
        });
        let mut requested = prompt.or(first(&all, Role::Size));
        let mut limit = first(&all, Role::Limit)
            .or(first(&all, Role::Window))
            .map(|it| it.value);

        // Where the words leave it open, the smaller of two figures is the limit.
        let open = all.iter().filter(|it| {
            it.value >= 2 * LEAST_LIMIT && Some(it.value) != completion && it.role != Role::Prompt
        });
        let (least, most) = (
            open.clone().min_by_key(|it| it.value),
            open.max_by_key(|it| it.value),
        );
        if let Some((least, most)) = least.zip(most) {
            match (limit, requested) {
                (_, None)
                    if least.value < most.value
                        && (least.sentence == most.sentence || most.unit.is_some())
                        && completion.is_none() =>
                {
                    (limit, requested) = (Some(least.value), Some(*most));
                }
                (None, Some(size)) if least.value < size.value => limit = Some(least.value),
                _ => {}
            }
        }
        // Some servers end on an error number in brackets, which reads like a small limit.
        let limit = limit.filter(|limit| *limit >= 2048 || unit.is_some() || requested.is_some());
        let is_total = |size: &Stated| {
            size.role == Role::Size
                && Some(size.value) > limit
                && sentences
                    .get(size.sentence)
                    .is_some_and(|it| it.contains(&Word::Sense(Total)))
        };
        let value = |size: Stated| {
            size.value
                - completion
                    .filter(|output| is_total(&size) && *output < size.value)
                    .unwrap_or(0)
        };
        Self {
            limit,
            requested: requested.map(value),
            at_least: requested.is_some_and(|it| it.at_least),
            completion,
            unit,
        }
    }

    /// Whether the figures alone show more than the limit.
    pub fn are_over(&self) -> bool {
        self.limit
            .zip(self.requested)
            .is_some_and(|(limit, requested)| requested + self.completion.unwrap_or(0) > limit)
    }
}

fn unit_of(sense: Sense) -> Option<Unit> {
    match sense {
        Tokens => Some(Unit::Tokens),
        Bytes => Some(Unit::Bytes),
        Chars => Some(Unit::Chars),
        _ => None,
    }
}

fn stated(words: &[Word], sentence: usize) -> Vec<Stated> {
    let mut all: Vec<Stated> = Vec::new();
    // The senses between figures. The 1 of a range such as [1, 8192] is no figure, and parts nothing.
    let mut gaps: Vec<Vec<Sense>> = vec![Vec::new()];
    let mut figures: Vec<Figure> = Vec::new();
    for (word, previous) in words
        .iter()
        .zip([None].into_iter().chain(words.iter().map(Some)))
    {
        match word {
            Word::Figure(Figure { value: 1, .. }) => {}
            Word::Sense(Comma)
                if matches!(previous, Some(Word::Figure(Figure { value: 1, .. }))) => {}
            Word::Sense(sense) => gaps.last_mut().into_iter().for_each(|gap| gap.push(*sense)),
            Word::Figure(figure) => {
                figures.push(*figure);
                gaps.push(Vec::new());
            }
        }
    }
    for (figure, around) in figures.iter().zip(gaps.windows(2)) {
        let [before, after] = around else { continue };
        if figure.is_negative || matches!(before.last(), Some(By | Code)) {
            continue;
        }
        let unit = figure.unit.or_else(|| {
            after
                .iter()
                .take(2)
                .take_while(|sense| **sense != Comma)
                .copied()
                .find_map(unit_of)
        });
        let role = role(before, after, all.last().map(|previous| previous.role));
        let at_least = before.iter().rev().take(2).any(|sense| *sense == AtLeast);
        all.push(Stated {
            role,
            value: figure.value,
            unit,
            at_least,
            sentence,
        });
    }
    all
}

fn role(before: &[Sense], after: &[Sense], previous: Option<Role>) -> Role {
    let is_unit = |sense: &&Sense| unit_of(**sense).is_some() || matches!(sense, Bulk | AtLeast);
    let next = after.iter().find(|sense| !is_unit(sense)).copied();
    let clause = before
        .rsplit(|sense| *sense == Comma)
        .next()
        .unwrap_or_default();
    let cue = clause.iter().rev().find(|sense| {
        matches!(
            sense,
            Limit | Context | Exceeds | Given | Output | MaxTokens | Total | Plus | Minus
        )
    });
    let noun = clause.iter().rev().find(|sense| {
        matches!(
            sense,
            Input | Output | MaxTokens | Context | Limit | Request | Body
        )
    });
    // "The input and output tokens (N)" is their sum.
    let is_sum = previous.is_none()
        && clause.contains(&Input)
        && clause.contains(&Plus)
        && next == Some(Exceeds);
    let is_bound = matches!(cue, Some(Limit | Context | Exceeds))
        || cue == Some(&Total) && clause.contains(&Limit);
    match (next, noun) {
        _ if is_sum => Role::Size,
        // "A + B > C" and "B > C − A"
        (Some(Plus), _)
            if after.len() == 1
                && previous.is_none()
                && !matches!(noun, Some(Output | MaxTokens))
                || after == [Plus] && is_bound =>
        {
            Role::Prompt
        }
        _ if before == [Plus]
            && previous == Some(Role::Prompt)
            && !matches!(next, Some(Input | Part)) =>
        {
            Role::Completion
        }
        _ if before == [Minus] && previous == Some(Role::Limit) => Role::Unknown,
        (Some(Output | MaxTokens), _) if !is_bound || clause.is_empty() => Role::Completion,
        (Some(Input | Part), _) if !is_bound => Role::Prompt,
        (_, Some(Output | MaxTokens))
            if !is_bound
                && previous != Some(Role::Completion)
                && (previous.is_none() || clause.len() > 1 || cue.is_some()) =>
        {
            Role::Completion
        }
        (Some(Exceeds), _) => Role::Size,
        (Some(Limit | Context), _)
            if !matches!(cue, Some(Given))
                && (after.first().is_some_and(|it| unit_of(*it).is_none())
                    || noun != Some(&Input))
                && !is_bound =>
        {
            Role::Window
        }
        _ if is_bound => Role::Limit,
        (_, Some(Input | Request | Body)) => Role::Size,
        _ if matches!(cue, Some(Given | Total)) => Role::Size,
        _ => Role::Unknown,
    }
}
