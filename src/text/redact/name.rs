//! The names that speak of a secret, and how surely each does.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;
use smallvec::SmallVec;

use super::pattern;
use super::value::words;

/// Every telling name holds one of these.
const STEMS: &str = concat!(
    "(?i:pass|pw|psk|secret|token|key|credential|salt|pepper|auth|cookie|kennwort|senha|contrase)",
    r"|PIN|(?-u:\b)[Pp]in(?-u:\b)",
    "|密码|密碼|密钥|秘钥|金鑰|口令|令牌|授权码|パスワード|비밀번호|(?:П|п)ароль"
);
/// Names of passwords, also as the end of a word: `PGPASSWORD`.
const PASSWORDS: &str =
    "password passwd passphrase secret apikey passcode dbpass authtoken passwort kennwort senha";
/// These mean a secret in a variable of the environment, and often something else in code.
const HINTS: &str = "token key pass pwd pw psk salt pepper auth credential credentials cookie";
/// Before a hint, these leave no doubt.
const GUARDING: &str = "api access secret private account auth refresh bearer bot signing encryption master license db \
    smtp mail admin root user";
/// Before a hint, these say that it is no secret.
const HARMLESS: &str = "public pub publishable primary foreign sort partition cache idempotency object host page next \
    render first second must should max min num total eos bos pad";
/// After a telling word, these only say which of several secrets it is.
const VARIANTS: &str =
    "base value b v hex hash old new prod production staging dev test live confirmation";
/// At the end of a name, these say that the value is about the secret.
const ABOUT: &str = "id name file path dir url uri endpoint arn ref type algorithm header prefix regex pattern at sha \
    commit domain host fingerprint";
/// No more of a name is read on each side of its stem.
const NAME_BYTES: usize = 80;

/// What a name says of its value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Claim {
    /// `password`, `API key`
    Secret,
    /// `token`, `STRIPE_KEY`
    Perhaps,
    /// `TOKEN_FOR_CI`, `password_policy`
    Related,
    /// `key`, which most often is that of a map.
    Faint,
    /// `PIN`, which is also a chip's leg.
    Pin,
}

pub(super) struct Name<'a> {
    pub text: &'a str,
    pub range: Range<usize>,
    /// What stands before it on its line, as far as it is near.
    pub before: &'a str,
    pub claim: Claim,
}

/// Where the names that hold a stem are, in order.
pub(super) fn candidates(text: &str) -> impl Iterator<Item = Range<usize>> {
    static STEM: LazyLock<Regex> = LazyLock::new(|| pattern(STEMS));
    let mut read = 0;
    STEM.find_iter(text.as_bytes()).filter_map(move |stem| {
        let range = (stem.start() >= read).then(|| around(text, stem.range()))?;
        read = range.end;
        Some(range)
    })
}

/// The whole name that holds a stem.
fn around(text: &str, stem: Range<usize>) -> Range<usize> {
    let is_spelled = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    let (before, after) = text.as_bytes().split_at(stem.start);
    if !after.first().is_some_and(u8::is_ascii) {
        return stem;
    }
    let before = before.iter().rev().take(NAME_BYTES).take_while(is_spelled);
    let start = stem.start - before.count();
    // In JSON, the letter of an escape sticks to the name.
    let is_escaped = start < stem.start && text.get(..start).is_some_and(|it| it.ends_with('\\'));
    let length = match after.get("contrase".len()..) {
        Some(rest) if rest.starts_with("ña".as_bytes()) => "contraseña".len(),
        _ => after.iter().take(NAME_BYTES).take_while(is_spelled).count(),
    };
    start + usize::from(is_escaped)..stem.start + length
}

impl<'a> Name<'a> {
    /// Nothing, if the name does not speak of a secret after all.
    pub fn at(whole: &'a str, range: Range<usize>) -> Option<Self> {
        let text = whole.get(range.clone())?;
        let near = whole.ceil_char_boundary(range.start.saturating_sub(NAME_BYTES));
        let before = whole.get(near..range.start)?.rsplit('\n').next()?;
        // People write a name in two words: `API key`, `public key`.
        let first = before.strip_suffix(' ').unwrap_or_default();
        let first = first.rsplit(|it: char| !it.is_ascii_alphabetic()).next()?;
        let is_of_two = is_among(text.as_bytes(), HINTS)
            && (is_among(first.as_bytes(), GUARDING) || is_among(first.as_bytes(), HARMLESS));
        let claim = match text {
            _ if !text.is_ascii() => Claim::Secret,
            _ if words(text).last().is_some_and(|it| is_among(it, "pin")) => Claim::Pin,
            "passe" if first == "de" => Claim::Secret,
            "key" if before.ends_with(['?', '&']) => Claim::Perhaps,
            _ if is_of_two => claim(whole.get(range.start - first.len() - 1..range.end)?)?,
            _ => claim(text)?,
        };
        Some(Self {
            text,
            range,
            before,
            claim,
        })
    }

    /// Whether it is spelled as a variable of the environment is.
    pub fn is_capitals(&self) -> bool {
        self.text.is_ascii() && !self.text.contains(char::is_lowercase)
    }

    pub fn is_option(&self) -> bool {
        self.text.starts_with('-')
    }

    /// Whether it is what people write for short in place of "password".
    pub fn is_short_for_password(&self) -> bool {
        is_among(self.text.as_bytes(), "pass pw pwd psk")
    }

    /// Whether it may as well name a count, as of a model's tokens.
    pub fn may_count(&self) -> bool {
        words(self.text).any(|word| is_among(word, "token"))
    }
}

/// Whether a list of words, parted by spaces, has this one in any letter case.
pub(super) fn is_among(word: &[u8], list: &str) -> bool {
    listed(list).any(|it| it.eq_ignore_ascii_case(word))
}

fn listed(list: &str) -> impl Iterator<Item = &[u8]> {
    list.as_bytes().split(|byte| *byte == b' ')
}

fn is_password(word: &[u8]) -> bool {
    listed(PASSWORDS).any(|name| {
        let end = word.get(word.len().saturating_sub(name.len())..);
        end.is_some_and(|end| end.eq_ignore_ascii_case(name))
    })
}

pub(super) fn claim(name: &str) -> Option<Claim> {
    let mut words: SmallVec<[&[u8]; 8]> = words(name).collect();
    if !words
        .iter()
        .any(|it| is_password(it) || is_among(it, HINTS))
    {
        return None;
    }
    while words.last().is_some_and(|last| is_among(last, VARIANTS)) {
        words.pop();
    }
    let (last, others) = words.split_last()?;
    let is_guarded = || others.last().is_some_and(|it| is_among(it, GUARDING));
    // In capitals these mean nothing else.
    let is_plain =
        || !name.contains(char::is_lowercase) && is_among(last, "pass pwd pw token salt pepper");
    if is_password(last) {
        Some(Claim::Secret)
    } else if is_among(last, ABOUT) || others.iter().any(|it| is_among(it, HARMLESS)) {
        None
    } else if !is_among(last, HINTS) {
        Some(Claim::Related)
    } else if is_guarded() || is_plain() {
        Some(Claim::Secret)
    } else if others.is_empty() && is_among(last, "key") {
        Some(Claim::Faint)
    } else {
        Some(Claim::Perhaps)
    }
}
