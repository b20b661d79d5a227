//! Signs that a refusal has a cause which no fold would cure.
//!
//! A false alarm folds history for nothing, so a sign outranks a claim of overflow. But wrappers speak
//! of waits, costs and time-outs around any error. So each sign outranks claims only up to some strength.

use super::claim::{self, Claim};
use super::figures::Figures;
use super::lexer::{Message, Word, Words};
use super::reading::{OtherCause, Unit};
use super::vocabulary::EXCESS;
use super::vocabulary::Sense::{self, *};

/// A limit on a string that is below this is one field's, such as a name's or an id's.
const LEAST_CONTENT_CHARS: u64 = 400;
/// No request is a gigabyte long.
const LEAST_MEMORY_BYTES: u64 = 1 << 30;

#[derive(Clone, Copy)]
pub(super) struct Sign {
    pub cause: OtherCause,
    /// Its stable name in `matched`.
    pub name: &'static str,
    /// The strongest claim that it outranks.
    pub outranks: Claim,
}

/// Every sign in a failure, the most telling first.
pub(super) fn signs(
    message: &Message,
    code: &[Word],
    status: Option<u16>,
    figures: &Figures,
) -> Vec<Sign> {
    use OtherCause as Cause;

    let words = message.words.as_slice();
    let says = |sense: Sense| words.has(&[sense]) || code.has(&[sense]);
    let any_sentence =
        |test: fn(&[Word]) -> bool| message.sentences.iter().any(|words| test(words));
    let status = status.unwrap_or_default();
    let is_validation = words.has(&[Validator]) && !words.has(&[Tokens]);
    let is_short_string =
        figures.limit.is_none() && is_about_short_string(words) || matches!(status, 414 | 431);
    let is_huge = figures.limit.max(figures.requested) >= Some(LEAST_MEMORY_BYTES);
    let is_memory = figures.unit == Some(Unit::Bytes) && (says(Memory) || is_huge) && !says(Body);

    #[rustfmt::skip]
    let signs = [
        (any_sentence(is_unpaired),           Cause::Pairing,   "pairing",    Claim::Input),
        (code.has(&[Billing]),                Cause::Billing,   "billing",    Claim::Length),
        (status == 429 || code.has(&[Rate]),  Cause::Rate,      "rate-limit", Claim::Length),
        (status == 402,                       Cause::Billing,   "billing",    Claim::Length),
        (status == 401,                       Cause::Access,    "access",     Claim::Length),
        (says(Rate),                          Cause::Rate,      "rate-limit", Claim::Input),
        (says(Billing),                       Cause::Billing,   "billing",    Claim::Input),
        (matches!(status, 408 | 504),         Cause::Timeout,   "timeout",    Claim::Input),
        (is_memory,                           Cause::Server,    "memory",     Claim::Context),
        (says(Crash),                         Cause::Server,    "unrelated",  Claim::Length),
        (is_validation,                       Cause::Parameter, "unrelated",  Claim::Length),
        (is_short_string,                     Cause::Parameter, "one-field",  Claim::Length),
        (says(Filter),                        Cause::Filter,    "filter",     Claim::Vague),
        (says(Access),                        Cause::Access,    "access",     Claim::Vague),
        (says(Timeout),                       Cause::Timeout,   "timeout",    Claim::Vague),
        (says(Busy),                          Cause::Rate,      "rate-limit", Claim::Vague),
        (says(Money),                         Cause::Billing,   "billing",    Claim::Vague),
        (any_sentence(is_about_image),        Cause::Image,     "image",      Claim::SomethingElse),
        (any_sentence(blames_parameter),      Cause::Parameter, "parameter",  Claim::SomethingElse),
        (matches!(status, 403 | 404),         Cause::Access,    "access",     Claim::SomethingElse),
        // By itself, "try again later" explains nothing.
        (says(Wait) && words.has(EXCESS),     Cause::Rate,      "rate-limit", Claim::Vague),
    ];
    signs
        .into_iter()
        .filter(|(holds, ..)| *holds)
        .map(|(_, cause, name, outranks)| Sign {
            cause,
            name,
            outranks,
        })
        .collect()
}

fn is_unpaired(words: &[Word]) -> bool {
    words.has(&[ToolPair]) && words.has(&[Mismatch])
}

fn is_about_short_string(words: &[Word]) -> bool {
    words.has(&[Chars])
        && words
            .figures()
            .any(|it| (2..LEAST_CONTENT_CHARS).contains(&it.value))
}

fn is_about_image(words: &[Word]) -> bool {
    words.has(&[TextOnly])
        || words.has(&[Image, Images]) && words.has(&[Exceeds, TooMuch, Limit, Invalid, Failed])
}

/// A bare "invalid parameter" blames none: gateways say that of overflows too.
fn blames_parameter(words: &[Word]) -> bool {
    let is_faulted = words.has(&[Exceeds, TooMuch, Limit, Invalid, AtLeast]);
    let is_output_setting =
        claim::blames_output(words) && (words.has(&[MaxTokens]) || words.has(EXCESS));
    let is_named =
        words.has(&[Setting]) || is_output_setting || words.has(&[Part]) && words.has(EXCESS);
    is_faulted && is_named
}
