//! Whether a value is the secret that a name speaks of. The less the name and the joint say, the more the value must.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::name::{Claim, Name, claim, is_among};
use super::pattern;
use super::value::{Value, is_words, words};

/// A quoted value with one of these is a message.
const PROSE: &str = "a an the is are be must not cannot too to your please enter option options argument parameter \
    instead required invalid password passwords secret token key";
/// In code and prose, a shorter value is more often a count or a variable.
const LEAST_BYTES: usize = 6;
/// Where it must look made up, a shorter value is more often a name with a number: `config2`.
const MADE_UP_BYTES: usize = 8;
/// Where the name or the joint says little, the value must be twice as long.
const RANDOM_BYTES: usize = 12;
/// Where both do, it must be as long as an issued key.
const KEY_BYTES: usize = 20;

/// What banks and phones allow. A chip has fewer legs.
const PIN_DIGITS: RangeInclusive<usize> = 4..=12;

/// How a value is joined to a name, the closest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Joint {
    /// `NAME=value`, `--name value`: no code can stand there.
    Environment,
    /// `name = value`, `name: value`, `<name>value`
    Assignment,
    /// `the name for staging is value`, `name 'value'`
    Speech,
    /// `name value`, `("name", "value")`
    Beside,
    /// `name = decode("value")`, `name or "value"`
    Operand,
    /// Other words stand between them.
    Near,
}

pub(super) fn is_secret(name: &Name, joint: Joint, value: &Value) -> bool {
    let text = value.text;
    let is_count = || name.may_count() && text.replace(['_', ','], "").parse::<u32>().is_ok();
    let is_code = || !value.is_quoted && is_code(text, joint);
    let is_password = || {
        joint != Joint::Beside
            && joint != Joint::Near
            && name.is_short_for_password()
            && could_be(Claim::Secret, Joint::Operand, value)
    };
    (could_be(name.claim, joint, value) || is_password())
        && !value.is_stand_in()
        && !is_count()
        && !is_code()
}

fn could_be(claim: Claim, joint: Joint, value: &Value) -> bool {
    let text = value.text;
    let is_long = text.len() >= LEAST_BYTES;
    let has = |such: fn(char) -> bool| text.contains(such);
    let is_token = |it: char| it.is_ascii_alphanumeric() || "+/=_.~-:".contains(it);
    let is_random = || is_long && text.chars().all(is_token) && !is_words(text);
    // A commit, a checksum and most ids have letters of one case, and a name has few capitals.
    let is_issued = |bytes| {
        let capitals = || text.matches(char::is_uppercase).count();
        let is_mixed = || capitals() * 10 >= text.len() && has(char::is_lowercase);
        text.len() >= bytes && has(char::is_numeric) && is_mixed() && is_random() && !is_place(text)
    };
    match (claim, joint) {
        (Claim::Secret, Joint::Environment) => text.len() > 3 || text.parse::<u8>().is_err(),
        (Claim::Secret, Joint::Assignment | Joint::Speech) if value.is_quoted => {
            text.len() > 3 && !is_message(text)
        }
        (Claim::Secret, Joint::Assignment) => {
            // A capital starts a type, and a variable is followed by more code.
            let is_setting = value.ends_line && !text.starts_with(char::is_uppercase);
            let is_word = text
                .chars()
                .all(|it| it.is_alphabetic() || "_-".contains(it));
            is_long && (!is_word || is_setting || is_random())
        }
        (Claim::Secret, Joint::Speech) => {
            let is_number = text.bytes().all(|byte| byte.is_ascii_digit());
            is_long && (is_number || is_made_up(text) || value.ends_clause && is_noun(text))
        }
        (Claim::Secret, Joint::Beside) => is_long && is_made_up(text),
        (Claim::Secret, Joint::Operand) => {
            // `form.get("password1")` asks for it by name.
            let is_field = || text.matches(char::is_numeric).count() <= 1 && names_a_secret(text);
            text.len() >= MADE_UP_BYTES && is_made_up(text) && !is_field()
        }
        (Claim::Secret, Joint::Near) => is_issued(RANDOM_BYTES),
        (Claim::Perhaps, Joint::Environment) => {
            let has_one_case = !has(char::is_uppercase) || !has(char::is_lowercase);
            is_long && !(is_words(text) && has_one_case && !has(char::is_numeric))
        }
        (Claim::Perhaps, Joint::Assignment) => is_random(),
        (Claim::Perhaps, Joint::Speech) => has(char::is_numeric) && is_random() && !is_place(text),
        (Claim::Perhaps, Joint::Beside | Joint::Operand) => is_issued(RANDOM_BYTES),
        (Claim::Related, Joint::Environment | Joint::Assignment) => {
            text.len() >= RANDOM_BYTES && has(char::is_numeric) && is_random()
        }
        (Claim::Related | Claim::Faint, Joint::Near) => false,
        (Claim::Pin, _) => {
            let is_number = text.bytes().all(|byte| byte.is_ascii_digit());
            joint <= Joint::Speech && is_number && PIN_DIGITS.contains(&text.len())
        }
        _ => is_issued(KEY_BYTES),
    }
}

/// Whether it is spelled as people make up passwords: `hunter22`, `Blue!Heron`, but not `oauth2-proxy`.
fn is_made_up(text: &str) -> bool {
    let inner = text.trim_end_matches(['!', '?', '*']);
    let has_sign = inner.contains(['!', '@', '#', '$', '%', '^', '&', '*']);
    let is_name = || {
        text.contains(['-', '_', '.', ':', '/'])
            && is_words(text)
            && !text.starts_with(char::is_uppercase)
    };
    let is_random = || text.chars().all(char::is_alphabetic) && !is_words(text);
    text.contains(|it: char| it.is_ascii_alphabetic())
        && !text.contains([' ', '(', '[', '<', '"', '`', '\\'])
        && (has_sign || text.contains(char::is_numeric) || is_random())
        && !is_name()
        && !is_place(text)
}

fn names_a_secret(text: &str) -> bool {
    is_words(text) && claim(text).is_some()
}

/// A file, a line in one, an address, a time or another setting.
fn is_place(text: &str) -> bool {
    static PLACE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"\.[a-z]{1,4}(?:[:#-]L?\d+)*$|^[\w.-]+(?:/[a-z._-]{3,}){2}|^[a-z._-]{3,}/[a-z]{3}|^\d{4}-\d\d-\d\d|://|^\w+=[^=]",
        )
    });
    PLACE.is_match(text.as_bytes())
}

/// Tells "the password is swordfish" from "the password is stored".
fn is_noun(text: &str) -> bool {
    static QUALITY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?:ed|en|ing|ly|ble|al|[ae]nt|ive|ect|ong|ure|[ao]ry|ous|ic|ful|less|ate|ete|id|safe|ique|ple|ere|ault|dom|ver|ter|own|text)$",
        )
    });
    text.chars().all(char::is_alphabetic) && !QUALITY.is_match(text.as_bytes())
}

/// Whether the word after an option is one of a sentence about the option.
pub(super) fn is_prose(text: &str) -> bool {
    text.len() < LEAST_BYTES
        || is_among(text.as_bytes(), PROSE)
        || !text.contains(char::is_lowercase)
}

/// Tells `read_password()`, `config.db.password` and `Option<String>` from `hunter2` and `Hunter.Two9`.
fn is_code(text: &str, joint: Joint) -> bool {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [
            r"^(?:(?:process|import|os|env|self|this|settings|config|secrets|vars?)\.\w|[a-z_][\w.]*\((?:$|[\W&&[^)]]|\w*\)$))",
            concat!(
                r"^(?:[(\[{|]|[&*!@:-]*[A-Za-z_](?:[\w.:]|\?\.|->)*(?:!?[(\[<].*[)\]>?]|!?[(\[<][\W&&[^)]].*|!?[(\[<][A-Za-z_.]*)$",
                r"|[&*!]*[A-Za-z_]+(?:(?:\??\.|::|->)[A-Za-z_]+)+[!?]?$|[&*][A-Za-z_']+$|[A-Z]+(?:_[A-Z]+)+$",
                r"|[A-Z][a-z]+\d+(?:[A-Z][a-z]+){2,}$|[A-Za-z]+\?$|[a-z]+(?:\|[a-z]+)+$)",
            ),
        ]
        .map(pattern)
    });
    let [anywhere, in_source] = &*PATTERNS;
    // `password=new_password`: a variable is named for what it holds.
    let is_variable = || {
        let is_name = text
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || matches!(it, '_' | '.'));
        let digits = text.matches(char::is_numeric).count();
        let is_member = text.starts_with(char::is_lowercase) && text.contains('.');
        is_name
            && (is_member || digits <= 1 && is_words(text))
            && (claim(text).is_some_and(|it| it != Claim::Faint) || text.contains("hash"))
    };
    anywhere.is_match(text.as_bytes())
        || joint != Joint::Environment && (in_source.is_match(text.as_bytes()) || is_variable())
}

/// A label or a sentence, as in a form's validation or a translation.
fn is_message(text: &str) -> bool {
    let has_prose = words(text).any(|word| is_among(word, PROSE));
    let is_capitalised = text.starts_with(char::is_uppercase);
    let is_other_script = text.chars().any(|letter| letter > '\u{24F}');
    match text.split_whitespace().count() {
        1 => {
            is_other_script || is_capitalised && has_prose && text.chars().all(char::is_alphabetic)
        }
        2 => is_other_script || has_prose,
        _ => is_other_script || has_prose || is_capitalised,
    }
}
