//! What each figure of a sentence stands for, by the words on either side of it.

use super::lexer::Word;
use super::reading::Unit;
use super::vocabulary::Sense::{self, *};

/// How many senses from a figure its unit or an "at least" may stand: "9000 input tokens".
const REACH: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Limit,
    /// A limit by the word that follows, which is less sure: "the 128k context".
    Window,
    /// The prompt, or one part of it.
    Prompt,
    /// The prompt, or the prompt and the output together.
    Size,
    Completion,
    Unknown,
}

/// A figure, and what its sentence says of it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stated {
    pub role: Role,
    pub value: u64,
    pub unit: Option<Unit>,
    pub at_least: bool,
    /// The sentence's place in the message.
    pub sentence: usize,
    pub speaks_of_total: bool,
}

pub(super) fn stated(words: &[Word], sentence: usize) -> Vec<Stated> {
    let is_figure = |word: &Word| matches!(word, Word::Figure(_));
    let gaps: Vec<Vec<Sense>> = words.split(is_figure).map(telling_senses).collect();
    let figures = words.iter().filter_map(|word| match word {
        Word::Figure(figure) => Some(figure),
        Word::Sense(_) => None,
    });
    let speaks_of_total = words.contains(&Word::Sense(Total));
    let mut all: Vec<Stated> = Vec::new();
    for (figure, [before, after]) in figures.zip(gaps.array_windows()) {
        // "Exceeded by 500" is a difference.
        if figure.is_negative || before.last() == Some(&By) {
            continue;
        }
        let previous = all.last().map(|previous| previous.role);
        let place = Place {
            before,
            after,
            previous,
        };
        all.push(Stated {
            role: place.role(),
            value: figure.value,
            unit: figure.unit.or(place.unit()),
            at_least: before
                .iter()
                .rev()
                .take(REACH)
                .any(|sense| *sense == AtLeast),
            sentence,
            speaks_of_total,
        });
    }
    all
}

fn telling_senses(words: &[Word]) -> Vec<Sense> {
    let telling = |word: &Word| match word {
        Word::Figure(_) | Word::Sense(Length | Failed | Invalid | Items | Memory) => None,
        Word::Sense(Image | Images) => Some(Part),
        Word::Sense(sense) => Some(*sense),
    };
    words.iter().filter_map(telling).collect()
}

fn unit_of(sense: Sense) -> Option<Unit> {
    match sense {
        Tokens => Some(Unit::Tokens),
        Bytes => Some(Unit::Bytes),
        Chars => Some(Unit::Chars),
        _ => None,
    }
}

/// The senses around a figure, as far as its neighbours.
struct Place<'a> {
    before: &'a [Sense],
    after: &'a [Sense],
    /// The role of the figure before it.
    previous: Option<Role>,
}

impl Place<'_> {
    /// The first rule that applies decides. In the examples, N is the figure.
    fn role(&self) -> Role {
        let is_bound = self.is_bound();
        match self.next() {
            // "the input and output tokens (N)"
            _ if self.is_sum() => Role::Size,
            // "N + 4096 > 8192"
            Some(Plus) if self.opens_addition() => Role::Prompt,
            // "5000 + N > 8192"
            _ if self.ends_addition() => Role::Completion,
            // "4096 > 8192 - N"
            _ if self.before == [Minus] && self.previous == Some(Role::Limit) => Role::Unknown,
            // "N in the completion"
            Some(Output | MaxTokens) if !is_bound => Role::Completion,
            // "N in the messages"
            Some(Input | Part) if !is_bound => Role::Prompt,
            // "max_tokens is N"
            _ if self.follows_output() => Role::Completion,
            // "N exceeds", "N must be less than"
            Some(Exceeds) => Role::Size,
            Some(Limit) if self.after.starts_with(&[Limit, Exceeds]) => Role::Size,
            // "the limit is N"
            _ if is_bound => Role::Limit,
            // "N maximum"
            Some(Limit | Context) if self.names_window() => Role::Window,
            // "the prompt is N", "but got N"
            _ if matches!(self.noun(), Some(Input | Request | Body)) => Role::Size,
            _ if matches!(self.cue(), Some(Given | Total)) => Role::Size,
            _ => Role::Unknown,
        }
    }

    fn unit(&self) -> Option<Unit> {
        let near = self
            .after
            .iter()
            .take(REACH)
            .take_while(|sense| **sense != Comma);
        near.copied().find_map(unit_of)
    }

    /// What stands before the figure, since the last comma.
    fn clause(&self) -> &[Sense] {
        self.before
            .rsplit(|sense| *sense == Comma)
            .next()
            .unwrap_or_default()
    }

    fn nearest(&self, senses: &[Sense]) -> Option<Sense> {
        self.clause()
            .iter()
            .copied()
            .rfind(|sense| senses.contains(sense))
    }

    /// The nearest word that introduces a figure.
    fn cue(&self) -> Option<Sense> {
        self.nearest(&[
            Limit, Context, Exceeds, Given, Output, MaxTokens, Total, Plus, Minus,
        ])
    }

    /// The nearest thing that a figure can measure.
    fn noun(&self) -> Option<Sense> {
        self.nearest(&[Input, Output, MaxTokens, Context, Limit, Request, Body])
    }

    /// The word after the figure and its unit.
    fn next(&self) -> Option<Sense> {
        let is_unit = |sense: &Sense| unit_of(*sense).is_some() || matches!(sense, Bulk | AtLeast);
        self.after.iter().copied().find(|sense| !is_unit(sense))
    }

    /// Whether the words before the figure announce a limit.
    fn is_bound(&self) -> bool {
        match self.cue() {
            Some(Limit | Context | Exceeds) => true,
            Some(Total) => self.clause().contains(&Limit),
            _ => false,
        }
    }

    fn is_sum(&self) -> bool {
        let follows_a_part = matches!(
            self.previous,
            Some(Role::Prompt | Role::Size | Role::Completion)
        );
        let names_both = self.clause().contains(&Input)
            && self.clause().contains(&Plus)
            && self.nearest(&[Output, MaxTokens]).is_some();
        let is_limit = self.is_bound() && self.next() != Some(Exceeds);
        let is_part = matches!(self.next(), Some(Plus | Input | Output));
        names_both && !follows_a_part && !is_limit && !is_part
    }

    fn opens_addition(&self) -> bool {
        let is_first = self.previous.is_none() && !matches!(self.noun(), Some(Output | MaxTokens));
        self.after == [Plus] && (is_first || self.is_bound())
    }

    fn ends_addition(&self) -> bool {
        self.before == [Plus]
            && self.previous == Some(Role::Prompt)
            && !matches!(self.next(), Some(Input | Part))
    }

    fn follows_output(&self) -> bool {
        matches!(self.noun(), Some(Output | MaxTokens))
            && !self.is_bound()
            && self.previous != Some(Role::Completion)
    }

    /// Not so in "the input has N tokens, limit …", where the next word belongs to the next figure.
    fn names_window(&self) -> bool {
        let has_unit = self.after.first().copied().and_then(unit_of).is_some();
        self.cue() != Some(Given) && !(has_unit && self.noun() == Some(Input))
    }
}
