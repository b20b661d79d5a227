//! Weighs the evidence for an overflow against the signs of another cause.

use super::claim::{self, Claim};
use super::figures::Figures;
use super::lexer::{self, Message, Word, Words};
use super::other_cause::{self, Sign};
use super::reading::{Cause, Classification, OtherCause, Scope, Unit};
use super::vocabulary::Sense::{self, *};
use super::{images, scope, wrapper};

/// The score of a signal that decides by itself.
const DECIDES: u32 = 3;
/// The score of an error code, which leaves no doubt.
const CERTAIN: u32 = 5;
/// A code is a name. Some gateways put a whole body there.
const MAX_CODE_BYTES: usize = 200;
/// No window is this large, so a limit without a unit above it counts bytes.
const LARGEST_WINDOW: u64 = 12_000_000;

/// `custom` is the index of the user's pattern that matched.
pub(super) fn judge(
    text: &str,
    code: &str,
    status: Option<u16>,
    custom: Option<usize>,
) -> Classification {
    let refusal = Refusal::read(text, code, status);
    let signs = refusal.signs();
    let mut signals = refusal.signals();
    let strength = signals.iter().map(|signal| signal.strength).max();
    let outranking = signs.iter().find(|sign| Some(sign.outranks) >= strength);
    if outranking.is_some() {
        signals.clear();
    }
    signals.extend(custom.map(|index| Signal {
        name: format!("custom:{index}"),
        score: DECIDES,
        strength: Claim::Context,
    }));
    if signals.is_empty() {
        refusal.no_overflow(text, outranking.copied())
    } else {
        refusal.scoped(text, refusal.overflow(signals))
    }
}

/// One piece of evidence for an overflow.
struct Signal {
    name: String,
    score: u32,
    strength: Claim,
}

struct Refusal {
    message: Message,
    code: Vec<Word>,
    status: Option<u16>,
    /// A gateway may pass a 413 on under a status of its own.
    is_413: bool,
    /// The text caps the number of messages, and this is the cap.
    message_cap: Option<Option<u64>>,
    /// The strongest claim of any sentence.
    wording: Claim,
    figures: Figures,
}

impl Refusal {
    fn read(text: &str, code: &str, status: Option<u16>) -> Self {
        let mut message = lexer::read(&wrapper::strip(text));
        for sentence in &mut message.sentences {
            claim::settle_too_little(sentence);
            claim::settle_max_tokens(sentence);
        }
        message.words = message.sentences.concat();
        let code = code
            .get(..code.floor_char_boundary(MAX_CODE_BYTES))
            .unwrap_or_default();
        let claims = message.sentences.iter().map(|words| Claim::of(words));
        let figures = Figures::of(&message.sentences);
        let statuses = || status.into_iter().chain(wrapper::statuses(text));
        Self {
            code: lexer::read(&wrapper::strip(code)).words,
            status: statuses().next(),
            is_413: statuses().any(|status| status == 413),
            message_cap: scope::message_cap(text).filter(|_| figures.unit.is_none()),
            wording: claims.max().unwrap_or(Claim::Nothing),
            figures,
            message,
        }
    }

    fn says(&self, senses: &[Sense]) -> bool {
        self.message.words.has(senses)
    }

    /// In the text or in the code.
    fn is_about(&self, senses: &[Sense]) -> bool {
        self.says(senses) || self.code.has(senses)
    }

    fn any_sentence(&self, test: impl Fn(&[Word]) -> bool) -> bool {
        self.message.sentences.iter().any(|words| test(words))
    }

    fn signs(&self) -> Vec<Sign> {
        other_cause::signs(&self.message, &self.code, self.status, &self.figures)
    }

    fn signals(&self) -> Vec<Signal> {
        let is_unopposed = self.wording != Claim::SomethingElse;
        let is_413 = is_unopposed && self.is_413;
        let is_coded = Claim::of(&self.code).is_overflow()
            || self.code.has(&[Context]) && self.code.has(&[Limit]);
        let signals = [
            ("wording", DECIDES, self.wording_strength()),
            ("figures", DECIDES, self.figures_strength()),
            (
                "negative-max-tokens",
                DECIDES,
                self.has_negative_room().then_some(Claim::Input),
            ),
            // Adapters guess the code from the text, so it outranks no more than vague words do.
            (
                "code",
                CERTAIN,
                (is_unopposed && is_coded).then_some(Claim::Vague),
            ),
            ("http-413", DECIDES, is_413.then_some(Claim::Input)),
            (
                "message-count",
                DECIDES,
                self.message_cap.map(|_| Claim::Vague),
            ),
        ];
        let signal = |(name, score, strength): (&str, u32, Option<Claim>)| {
            Some(Signal {
                name: name.to_owned(),
                score,
                strength: strength?,
            })
        };
        signals.into_iter().filter_map(signal).collect()
    }

    fn wording_strength(&self) -> Option<Claim> {
        let Figures {
            limit, requested, ..
        } = self.figures;
        let only_states_limit =
            limit.is_some() && requested.is_none() && self.any_sentence(claim::states_input_limit);
        // Some servers refuse the key, and name the window of its plan.
        let states_plan = matches!(self.status, Some(401 | 403))
            && self.any_sentence(|words| claim::states_input_limit(words) && words.has(&[Context]));
        match self.wording {
            Claim::Nothing if only_states_limit && states_plan => Some(Claim::Context),
            Claim::Nothing if only_states_limit => Some(Claim::Input),
            Claim::Nothing if self.any_sentence(claim::asks_to_shrink) => Some(Claim::Vague),
            Claim::Nothing | Claim::SomethingElse => None,
            // Some gateways pass an overflow on as a 429, but then they do not speak of rates.
            Claim::Context
                if self.status == Some(429) && self.says(&[Rate, Busy, Wait, Billing]) =>
            {
                Some(Claim::Length)
            }
            claim => Some(claim),
        }
    }

    fn figures_strength(&self) -> Option<Claim> {
        let names_context = |words: &[Word]| words.has(&[Context]) && !words.has(&[Rate, Billing]);
        let is_opposed = self.wording == Claim::SomethingElse || self.says(&[Image, Images]);
        if !self.figures.are_over() {
            None
        } else if self.any_sentence(names_context) {
            Some(Claim::Context)
        } else if is_opposed || !self.says(&[Input, Tokens, Chars, Body]) {
            None
        } else if self.says(&[Length]) {
            Some(Claim::Length)
        } else {
            Some(self.wording.max(Claim::Vague))
        }
    }

    /// Some servers work out `max_tokens` as the window less the prompt, and then complain about it.
    fn has_negative_room(&self) -> bool {
        // -1 is how users ask for no limit.
        let is_negative = |words: &[Word]| words.figures().any(|it| it.is_negative && it.value > 1);
        self.says(&[MaxTokens, Output]) && is_negative(&self.message.words)
    }

    fn no_overflow(&self, text: &str, sign: Option<Sign>) -> Classification {
        let mut cause = sign.map(|sign| sign.cause);
        let may_be_image = matches!(
            cause,
            None | Some(OtherCause::Image | OtherCause::Parameter)
        );
        let image = images::fault(text, &self.message).filter(|_| may_be_image);
        if image.is_some() {
            cause = Some(OtherCause::Image);
        }
        let excess = scope::above_allowance(text).filter(|_| cause == Some(OtherCause::Rate));
        Classification {
            scope: excess.map_or(Scope::Request, |_| Scope::Allowance),
            limit: excess.map(|(allowance, _)| allowance),
            requested: excess.map(|(_, size)| size),
            unit: excess.map(|_| Unit::Tokens),
            kind: if cause == Some(OtherCause::Pairing) {
                Cause::Pairing
            } else {
                Cause::Other
            },
            body_lost: !self.message.says_more && matches!(self.status, Some(400 | 422 | 500)),
            matched: sign.iter().map(|sign| sign.name.to_owned()).collect(),
            effective_status: self.status,
            other_cause: cause,
            image,
            ..Classification::default()
        }
    }

    fn overflow(&self, signals: Vec<Signal>) -> Classification {
        let Figures {
            limit,
            requested,
            at_least,
            completion,
            ..
        } = self.figures;
        let unit = self.figures.unit.unwrap_or_else(|| self.likely_unit());
        let is_tokens = unit == Unit::Tokens;
        let adds_output = self.any_sentence(claim::adds_output_to_input);
        let is_total = adds_output || self.any_sentence(claim::states_total);
        Classification {
            kind: match unit {
                Unit::Bytes | Unit::Chars => Cause::Payload,
                Unit::Tokens if self.reserve_is_to_blame(adds_output) => Cause::Reserve,
                Unit::Tokens => Cause::Context,
            },
            limit,
            requested,
            at_least,
            completion: completion.filter(|_| is_tokens && !self.has_negative_room()),
            unit: limit.or(requested).map(|_| unit),
            body_lost: !self.message.says_more,
            score: signals.iter().map(|signal| signal.score).sum(),
            matched: signals.into_iter().map(|signal| signal.name).collect(),
            effective_status: self.status,
            includes_output: is_tokens && is_total && requested.is_some() && completion.is_none(),
            ..Classification::default()
        }
    }

    /// Says what an overflow's limit is on, and drops the figures that could pass for a window.
    fn scoped(&self, text: &str, overflow: Classification) -> Classification {
        let (scope, kind) = match self.message_cap {
            Some(_) => (Scope::MessageCount, Cause::Context),
            None => (
                scope::of_overflow(text, self.says(&[Context])),
                overflow.kind,
            ),
        };
        if matches!(scope, Scope::Request | Scope::Message) {
            return Classification { scope, ..overflow };
        }
        Classification {
            kind,
            scope,
            most_messages: self.message_cap.flatten(),
            score: overflow.score,
            matched: overflow.matched,
            effective_status: self.status,
            ..Classification::default()
        }
    }

    fn reserve_is_to_blame(&self, adds_output: bool) -> bool {
        let Figures {
            limit,
            requested,
            completion,
            ..
        } = self.figures;
        let output = completion.unwrap_or(0);
        match (requested, limit) {
            (Some(prompt), Some(limit)) => prompt <= limit && (output > 0 || adds_output),
            // With the prompt's size unknown, the larger share of the window takes the blame.
            (None, Some(limit)) if output > 0 => output >= limit / 2,
            _ => output > 0 || adds_output,
        }
    }

    /// What the message is about, where no unit stands beside a figure.
    fn likely_unit(&self) -> Unit {
        let Figures {
            limit, requested, ..
        } = self.figures;
        let is_window = self.says(&[Context]) && !self.says(&[Body]);
        let states_size =
            limit.or(requested).is_some() && self.says(&[Bulk]) && !self.says(&[Length]);
        let is_whole_request = self.is_about(&[Request]) && !self.says(&[Length]) || self.is_413;
        if self.is_about(&[Tokens, MaxTokens]) || is_window {
            Unit::Tokens
        } else if self.is_about(&[Chars]) {
            Unit::Chars
        } else if self.is_about(&[Body, Bytes])
            || states_size
            || is_whole_request && !self.is_about(&[Input, Context])
            || limit > Some(LARGEST_WINDOW)
        {
            Unit::Bytes
        } else {
            Unit::Tokens
        }
    }
}
