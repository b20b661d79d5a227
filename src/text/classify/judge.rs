//! The cause of a failure, from what its sentences mean.
//!
//! An overflow needs something about the input and something about excess in one sentence, or figures in
//! that relation. Any other cause outranks that, unless the text names the context itself.

use super::figures::Figures;
use super::lexer::{self, Word};
use super::vocabulary::Sense::{self, *};
use super::{Cause, Classification, Failure, Unit};

/// What one sentence says is too large.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Claim {
    Nothing,
    /// The output, an image, a field, a rate: no fold would help.
    SomethingElse,
    Input,
    Context,
}

fn has(words: &[Word], senses: &[Sense]) -> bool {
    words
        .iter()
        .any(|word| matches!(word, Word::Sense(sense) if senses.contains(sense)))
}

/// The words before the one that says "too much".
fn subject(words: &[Word]) -> &[Word] {
    words
        .split(|word| has(&[*word], &[Exceeds, TooMuch]))
        .next()
        .unwrap_or_default()
}

fn claim(words: &[Word]) -> Claim {
    let names_output =
        |words: &[Word]| has(words, &[Output, MaxTokens]) && !has(words, &[Input, Body, Total]);
    let blames_output =
        names_output(words) || names_output(subject(words)) && !has(subject(words), &[Context]);
    match () {
        () if !has(words, &[Exceeds, TooMuch]) => Claim::Nothing,
        () if has(words, &[Rate, Timeout]) || blames_output => Claim::SomethingElse,
        () if has(words, &[Context]) => Claim::Context,
        () if has(words, &[Billing]) || has(words, &[Part]) && !has(words, &[Tokens, Body]) => {
            Claim::SomethingElse
        }
        () if has(words, &[Input, Body, Tokens])
            || has(words, &[Request]) && has(words, &[TooMuch, Bulk, Bytes, Limit]) =>
        {
            Claim::Input
        }
        () => Claim::Nothing,
    }
}

/// In "the input exceeds max tokens", that phrase is the input's limit and not the output's reserve.
fn settle_max_tokens(words: &mut [Word]) {
    for sentence in words.split_mut(|word| *word == Word::Sense(Stop)) {
        let Some(verb) = sentence
            .iter()
            .position(|word| has(&[*word], &[Exceeds, TooMuch]))
        else {
            continue;
        };
        let (subject, object) = sentence.split_at_mut(verb);
        if has(subject, &[Input, Context, Request, Total]) && !has(subject, &[Output, MaxTokens]) {
            object
                .iter_mut()
                .filter(|word| **word == Word::Sense(MaxTokens))
                .take(1)
                .for_each(|word| *word = Word::Sense(Limit));
        }
    }
}

pub(super) fn judge(failure: &Failure, text: &str, custom: Option<usize>) -> Classification {
    let (mut words, says_more) = lexer::read(text);
    let status = words
        .iter()
        .take(4)
        .position(|word| matches!(word, Word::Figure(it) if (400..600).contains(&it.value)));
    status.map(|at| words.remove(at));
    settle_max_tokens(&mut words);
    let (code, _) = lexer::read(
        failure
            .code
            .as_deref()
            .and_then(|code| code.get(..code.floor_char_boundary(200)))
            .unwrap_or_default(),
    );
    let sentences: Vec<&[Word]> = words.split(|word| *word == Word::Sense(Stop)).collect();
    let wording = sentences
        .iter()
        .map(|words| claim(words))
        .max()
        .unwrap_or(Claim::Nothing);
    let figures = Figures::of(&sentences);
    let is_about = |senses: &[Sense]| has(&words, senses) || has(&code, senses);

    let is_over = figures.are_over()
        && (has(&words, &[Context])
            || wording != Claim::SomethingElse
                && !has(&words, &[Part])
                && has(&words, &[Input, Tokens, Chars, Body]));
    let asks_to_shrink = wording == Claim::Nothing
        && sentences.iter().any(|words| {
            has(words, &[Shrink]) && has(words, &[Input, Context]) && !has(words, &[Part])
        });
    let states_input_limit = wording == Claim::Nothing
        && figures.limit.is_some()
        && figures.requested.is_none()
        && sentences.iter().any(|words| {
            has(words, &[Context, Input, Body])
                && has(words, &[Limit])
                && !has(words, &[Output, MaxTokens, Part, AtLeast])
        });
    // Some servers work out max_tokens as the window less the prompt, and then complain about it.
    let is_negative_room = has(&words, &[MaxTokens, Output])
        && words
            .iter()
            .any(|word| matches!(word, Word::Figure(it) if it.is_negative && it.value > 1));
    let signals = [
        (
            "wording",
            3,
            wording >= Claim::Input || asks_to_shrink || states_input_limit,
        ),
        ("figures", 3, is_over),
        ("negative-max-tokens", 3, is_negative_room),
        (
            "code",
            5,
            wording != Claim::SomethingElse
                && (claim(&code) >= Claim::Input || has(&code, &[Context]) && has(&code, &[Limit])),
        ),
        (
            "http-413",
            3,
            wording != Claim::SomethingElse && failure.status == Some(413),
        ),
    ];
    let is_certain = wording == Claim::Context
        || is_over
            && sentences
                .iter()
                .any(|words| has(words, &[Context]) && !has(words, &[Rate, Billing]));
    let is_tiny = !is_certain
        && figures.limit.is_none()
        && has(&words, &[Chars])
        && words
            .iter()
            .any(|word| matches!(word, Word::Figure(it) if it.value < 400 && it.value > 1));
    let is_pairing = sentences
        .iter()
        .any(|words| has(words, &[ToolPair]) && has(words, &[Mismatch]));
    let other_cause = [
        ("pairing", is_pairing),
        (
            "rate-limit",
            is_about(&[Rate]) || failure.status == Some(429),
        ),
        (
            "billing",
            is_about(&[Billing]) || matches!(failure.status, Some(401 | 402)),
        ),
        (
            "timeout",
            is_about(&[Timeout]) || matches!(failure.status, Some(408 | 504)),
        ),
        (
            "unrelated",
            has(&words, &[Unrelated]) && !has(&words, &[Tokens]),
        ),
        (
            "one-field",
            is_tiny || matches!(failure.status, Some(414 | 431)),
        ),
    ];
    let other_cause = other_cause
        .into_iter()
        .find(|(_, holds)| *holds && !is_certain)
        .map(|(name, _)| name);

    let signals = signals
        .into_iter()
        .filter(|(.., holds)| *holds && other_cause.is_none())
        .map(|(name, score, _)| (name.to_owned(), score));
    let (matched, scores): (Vec<String>, Vec<u32>) = signals
        .chain(custom.map(|index| (format!("custom:{index}"), 3)))
        .unzip();
    if matched.is_empty() {
        return Classification {
            kind: if other_cause == Some("pairing") {
                Cause::Pairing
            } else {
                Cause::Other
            },
            body_lost: !says_more && matches!(failure.status, Some(400 | 422 | 500)),
            matched: other_cause.map(str::to_owned).into_iter().collect(),
            ..Classification::default()
        };
    }

    let has_figure = figures.limit.or(figures.requested).is_some();
    let unit = figures.unit.unwrap_or(match () {
        () if is_about(&[Tokens, MaxTokens])
            || has(&words, &[Context]) && !has(&words, &[Body]) =>
        {
            Unit::Tokens
        }
        () if is_about(&[Chars]) => Unit::Chars,
        () if is_about(&[Body, Bytes]) || has_figure && has(&words, &[Bulk]) => Unit::Bytes,
        () if !is_about(&[Input, Context])
            && (is_about(&[Request]) || failure.status == Some(413)) =>
        {
            Unit::Bytes
        }
        // No window is this large.
        () if figures.limit > Some(12_000_000) => Unit::Bytes,
        () => Unit::Tokens,
    });
    let shares_window = |words: &&[Word]| {
        claim(words) >= Claim::Input
            && [&[Input][..], &[Plus], &[Output, MaxTokens]]
                .iter()
                .all(|senses| has(subject(words), senses))
    };
    let prompt_fits = figures
        .requested
        .zip(figures.limit)
        .is_none_or(|(requested, limit)| requested <= limit);
    let kind = match unit {
        Unit::Bytes | Unit::Chars => Cause::Payload,
        Unit::Tokens
            if prompt_fits
                && (figures.completion > Some(0) || sentences.iter().any(shares_window)) =>
        {
            Cause::Reserve
        }
        Unit::Tokens => Cause::Context,
    };
    Classification {
        kind,
        limit: figures.limit,
        requested: figures.requested,
        at_least: figures.at_least,
        completion: figures
            .completion
            .filter(|_| unit == Unit::Tokens && !is_negative_room),
        unit: has_figure.then_some(unit),
        body_lost: !says_more,
        score: scores.iter().sum(),
        matched,
    }
}
