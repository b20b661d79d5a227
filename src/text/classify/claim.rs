//! What one sentence says is too large.

use super::lexer::{Word, Words};
use super::vocabulary::EXCESS;
use super::vocabulary::Sense::*;

/// Larger than any model's output, so a `max_tokens` of this size is the window.
const LEAST_WINDOW_CALLED_MAX_TOKENS: u64 = 130_000;

/// In rising order of how surely it is an overflow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Claim {
    Nothing,
    /// The output, an image, a field, a rate: no fold would help.
    SomethingElse,
    /// "Too many tokens", which a rate limit may say too.
    Vague,
    /// "The input exceeds the limit".
    Input,
    /// "The input is too long".
    Length,
    /// "The context is exceeded".
    Context,
}

impl Claim {
    pub fn of(words: &[Word]) -> Self {
        let Some(verb) = words.find(EXCESS) else {
            return Self::Nothing;
        };
        // After the next comma comes advice: "…, remove some files".
        let end = verb + 1 + words.after(EXCESS).until(&[Comma]).len();
        let complaint = words.get(..end).unwrap_or(words);

        // "Must be less than or equal to 1" is about a setting.
        let bound = words.after(EXCESS).first();
        let is_a_setting = matches!(bound, Some(Word::Figure(figure)) if figure.value <= 1);
        if is_a_setting
            || words.has(&[Rate])
            || complaint.has(&[Busy, Timeout, Access])
            || blames_output(words)
        {
            Self::SomethingElse
        } else if words.has(&[Context]) {
            Self::Context
        } else if words.has(&[Billing, Busy]) || complaint.has(&[Money]) || blames_part(complaint) {
            Self::SomethingElse
        } else if words.has(&[Input, Body, Request, Tokens]) && words.has(&[Length]) {
            Self::Length
        } else if words.has(&[Input, Body]) {
            Self::Input
        } else if words.has(&[Tokens])
            || words.has(&[Request]) && words.has(&[TooMuch, Bulk, Bytes, Limit])
        {
            Self::Vague
        } else {
            Self::Nothing
        }
    }

    pub fn is_overflow(self) -> bool {
        self >= Self::Vague
    }
}

pub(super) fn blames_output(words: &[Word]) -> bool {
    let names_only_output = |words: &[Word]| {
        words.has(&[Output, MaxTokens]) && !words.has(&[Input, Body, Total, Context])
    };
    names_only_output(words) || names_only_output(words.until(EXCESS))
}

/// "Usage so far: 9000 tokens" sums up a session, and says nothing of this request.
pub(super) fn is_tally(words: &[Word]) -> bool {
    words.has(&[Tally]) && !words.has(EXCESS)
}

fn blames_part(words: &[Word]) -> bool {
    words.has(&[Part, Image, Images]) && !words.has(&[Tokens, Body])
}

/// "Please shorten the conversation", but not "failed to compress the conversation".
pub(super) fn asks_to_shrink(words: &[Word]) -> bool {
    let is_request =
        |clause: &[Word]| clause.has(&[Shrink]) && !clause.until(&[Shrink]).has(&[Failed]);
    words
        .split(|word| *word == Word::Sense(Comma))
        .any(is_request)
        && words.has(&[Input, Context])
        && !words.has(&[Part, Image, Images])
}

/// "The input may hold at most 16000 tokens".
pub(super) fn states_input_limit(words: &[Word]) -> bool {
    words.has(&[Context, Input, Body])
        && words.has(&[Limit])
        && words.figures().next().is_some()
        && !words.has(&[Output, MaxTokens, Part, Image, Images, AtLeast])
}

/// "The prompt plus max_tokens exceeds …", or "… 9000 tokens (input and output)".
pub(super) fn adds_output_to_input(words: &[Word]) -> bool {
    let complaint = words.until(&[Shrink]);
    let subject = complaint.until(EXCESS);
    let in_subject =
        subject.has(&[Input]) && subject.has(&[Plus]) && subject.has(&[Output, MaxTokens]);
    let sum = [Input, Plus, Output].map(Word::Sense);
    in_subject || complaint.array_windows().any(|row| *row == sum)
}

/// "You requested a total of 9000 tokens", but not "the messages have 9000 tokens in total".
pub(super) fn states_total(words: &[Word]) -> bool {
    words.has(&[Given]) && words.after(&[Total]).figures().next().is_some() && !words.has(&[Input])
}

/// "The context is too small" is an overflow, and "the content is too small" is none.
pub(super) fn settle_too_little(words: &mut [Word]) {
    if words.has(&[Context]) {
        let lacks = words.iter_mut().filter(|it| **it == Word::Sense(TooLittle));
        lacks.for_each(|word| *word = Word::Sense(TooMuch));
    }
}

/// In "the input exceeds max tokens", that phrase is the input's limit and not the output's reserve.
pub(super) fn settle_max_tokens(words: &mut Vec<Word>) {
    let Some(verb) = words.find(EXCESS) else {
        return;
    };
    let (subject, object) = words.split_at_mut(verb);
    if subject.has(&[Input, Context, Request, Total]) && !subject.has(&[Output, MaxTokens]) {
        if let Some(word) = object
            .iter_mut()
            .find(|word| **word == Word::Sense(MaxTokens))
        {
            *word = Word::Sense(Limit);
        }
    } else if let [.., Word::Sense(MaxTokens), Word::Figure(figure)] = *subject
        && figure.value >= LEAST_WINDOW_CALLED_MAX_TOKENS
        && object.len() == 1
    {
        // "Max tokens of 200000 exceeded"
        *words = vec![
            Word::Sense(Exceeds),
            Word::Sense(Limit),
            Word::Figure(figure),
            Word::Sense(Tokens),
        ];
    }
}
