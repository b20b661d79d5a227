//! Values that their name calls a secret. Code and prose use the same names, so the value has a say too.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::pattern;
use super::value::{Value, is_words, words};

/// Every telling name holds one of these.
const STEMS: &str = "(?i:pass|pw|secret|token|key|credential|salt|pepper|auth)";
/// Names of passwords, also as the end of a word: `PGPASSWORD`.
const PASSWORDS: &[&str] = &["password", "passwd", "passphrase", "secret", "apikey"];
/// These mean a secret in a variable of the environment, and often something else in code.
const HINTS: &[&str] = &[
    "token",
    "key",
    "pass",
    "pwd",
    "pw",
    "salt",
    "pepper",
    "auth",
    "credential",
    "credentials",
];
/// Before a hint, these leave no doubt.
const GUARDING: &[&str] = &[
    "api",
    "access",
    "secret",
    "private",
    "account",
    "auth",
    "refresh",
    "bearer",
    "bot",
    "signing",
    "encryption",
    "master",
    "license",
    "db",
    "smtp",
    "mail",
    "admin",
    "root",
    "user",
];
/// Before a hint, these say that it is no secret.
const HARMLESS: &[&str] = &[
    "public",
    "pub",
    "publishable",
    "primary",
    "foreign",
    "sort",
    "partition",
    "cache",
    "idempotency",
    "object",
    "host",
    "page",
    "next",
    "render",
    "first",
    "second",
    "must",
    "should",
];
/// After a telling word, these only say which of several secrets it is.
const VARIANTS: &[&str] = &[
    "base",
    "value",
    "b",
    "v",
    "hex",
    "hash",
    "old",
    "new",
    "prod",
    "production",
    "staging",
    "dev",
    "test",
    "live",
    "confirmation",
];
/// At the end of a name, these say that the value is about the secret.
const ABOUT: &[&str] = &[
    "id",
    "name",
    "file",
    "path",
    "dir",
    "url",
    "uri",
    "endpoint",
    "arn",
    "ref",
    "type",
    "algorithm",
    "header",
    "prefix",
    "regex",
    "pattern",
    "at",
    "sha",
    "commit",
    "domain",
    "host",
    "fingerprint",
];
/// A quoted value with one of these is a message.
const PROSE: &[&str] = &[
    "a",
    "an",
    "the",
    "is",
    "are",
    "be",
    "must",
    "not",
    "cannot",
    "too",
    "to",
    "your",
    "please",
    "enter",
    "option",
    "options",
    "argument",
    "parameter",
    "instead",
    "required",
    "invalid",
    "password",
    "passwords",
    "secret",
    "token",
    "key",
];
/// No longer name is read.
const NAME_BYTES: usize = 80;
/// In code and prose, a shorter value is more often a count or a variable.
const LEAST_BYTES: usize = 6;

/// What a name says of its value.
#[derive(Clone, Copy, PartialEq)]
enum Claim {
    /// `password`, `api_key`
    Secret,
    /// `token`, `STRIPE_KEY`
    Perhaps,
    /// `TOKEN_FOR_CI`, `password_policy`
    Related,
}

/// How a value is joined to its name.
#[derive(Clone, Copy, PartialEq)]
enum Joint {
    /// `NAME=value`, where no code can stand.
    Environment,
    /// `name = value`, `name: value`, `<name>value`
    Assignment,
    /// `--name value`, `the name is value`
    Speech,
}

pub(super) fn secrets(text: &str) -> impl Iterator<Item = Range<usize>> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        let assigned =
            r#"[\\"'\]*`]*[ \t]*(?::=|=>|\?=|: ?&?(?i:str|string) =|:\*\*|[:=])|>|\r?\n +value:"#;
        let spoken = [
            r"(?:\s--?|\bENV |\bset |\bsetx )[\w./:-]*(?i:pass|passw(?:or)?d|passphrase|secret|token|key) +",
            r"\bBearer |(?i:password|passphrase|api key|token|secret) (?:is|to):? ",
            r"(?u:(?:密码|密钥|秘钥|口令|令牌) ?(?:[:=：]|[是为][:：]?)) *",
        ];
        [
            pattern(&format!(r"{STEMS}[\w-]*(?:{assigned})[ \t]*")),
            pattern(&spoken.join("|")),
        ]
    });
    let [assigned, spoken] = &*PATTERNS;
    let assigned = assigned.find_iter(text.as_bytes());
    let spoken = spoken.find_iter(text.as_bytes());
    assigned
        .filter_map(|lead| assigned_secret(text, lead.range()))
        .chain(spoken.filter_map(|lead| spoken_secret(text, lead.range())))
}

/// `lead` runs from a stem in the name to the value.
fn assigned_secret(text: &str, lead: Range<usize>) -> Option<Range<usize>> {
    let is_name = |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-');
    let before =
        text.get(text.ceil_char_boundary(lead.start.saturating_sub(NAME_BYTES))..lead.start)?;
    let outside = before.trim_end_matches(is_name);
    let whole = text.get(lead.start - (before.len() - outside.len())..lead.end)?;
    let (name, joint) = whole.split_at_checked(whole.find(|letter| !is_name(letter))?)?;
    // In JSON, the letter of an escape sticks to the name.
    let name = name.get(usize::from(outside.ends_with('\\'))..)?;
    let rest = text.get(lead.end..)?;
    let is_comparison = rest.starts_with(['=', ':']);
    let is_no_element = joint.starts_with('>') && !(outside.ends_with('<') && is_closed(rest));
    // `NAME= command` sets nothing.
    let is_capitals = !name.contains(char::is_lowercase);
    if is_comparison || is_no_element || is_capitals && joint.starts_with("= ") {
        return None;
    }
    let claim = match name {
        "key" if outside.ends_with(['?', '&']) => Claim::Perhaps,
        // A test runner's verdict.
        "PASS" if joint != "=" => return None,
        _ => claim(name)?,
    };
    let value = Value::read(text, lead.end)?;
    let is_setting = joint == "=" || joint.contains(':') && (value.ends_line || value.is_quoted);
    let is_option = name.starts_with("--") || joint.starts_with('>') && !value.ends_line;
    let joint = if is_capitals && is_setting || is_option {
        Joint::Environment
    } else {
        Joint::Assignment
    };
    is_secret(&value, claim, joint).then_some(value.range)
}

fn is_closed(element: &str) -> bool {
    let mut after = element
        .bytes()
        .take(NAME_BYTES * 2)
        .skip_while(|byte| *byte != b'<');
    after.nth(1) == Some(b'/')
}

fn spoken_secret(text: &str, lead: Range<usize>) -> Option<Range<usize>> {
    let said = text.get(lead.clone())?.trim();
    let value = Value::read(text, lead.end)?;
    let is_option = said.starts_with('-');
    let claim = match claim(said) {
        _ if !said.is_ascii() => Claim::Secret,
        claim if is_option => claim?,
        _ if said == "Bearer" || said.starts_with("token") => Claim::Perhaps,
        Some(Claim::Related) => Claim::Secret,
        claim => claim?,
    };
    // An option is followed by a word of prose as often as by a password of small letters.
    let is_prose = PROSE.contains(&value.text) || value.text.len() < LEAST_BYTES;
    let joint = if is_option && !is_prose && value.text.contains(char::is_lowercase) {
        Joint::Environment
    } else {
        Joint::Speech
    };
    is_secret(&value, claim, joint).then_some(value.range)
}

fn lower_words(text: &str) -> Vec<String> {
    let lower = |word| String::from_utf8_lossy(word).to_ascii_lowercase();
    words(text).map(lower).collect()
}

fn is_password(word: &str) -> bool {
    PASSWORDS.iter().any(|name| word.ends_with(name)) || matches!(word, "dbpass" | "authtoken")
}

fn claim(name: &str) -> Option<Claim> {
    let words = lower_words(name);
    let mut words: Vec<_> = words.iter().map(String::as_str).collect();
    while words.pop_if(|word| VARIANTS.contains(word)).is_some() {}
    let is_telling = |word: &&str| is_password(word) || HINTS.contains(word);
    match words.as_slice() {
        [.., last] if is_password(last) => Some(Claim::Secret),
        ["key"] => None,
        [.., last] if ABOUT.contains(last) => None,
        all if all.iter().any(|word| HARMLESS.contains(word)) => None,
        [.., first, last] if HINTS.contains(last) && GUARDING.contains(first) => {
            Some(Claim::Secret)
        }
        [.., last] if HINTS.contains(last) => Some(Claim::Perhaps),
        all => all.iter().any(is_telling).then_some(Claim::Related),
    }
    .map(|claim| match words.last() {
        // In capitals these mean nothing else.
        Some(&("pass" | "pwd" | "pw" | "token" | "salt" | "pepper"))
            if !name.contains(char::is_lowercase) =>
        {
            Claim::Secret
        }
        _ => claim,
    })
}

fn is_secret(value: &Value, claim: Claim, joint: Joint) -> bool {
    /// Twice [`LEAST_BYTES`]: where the name says little, the value must say more.
    const RANDOM_BYTES: usize = 12;
    let text = value.text;
    let is_long = text.len() >= LEAST_BYTES;
    let is_token = text
        .chars()
        .all(|it| it.is_ascii_alphanumeric() || "+/=_.~-:".contains(it));
    let is_random = is_long && is_token && !is_words(text);
    if value.is_stand_in() || !value.is_quoted && is_code(text, joint) {
        return false;
    }
    match (claim, joint) {
        (Claim::Secret, Joint::Environment) => {
            is_long || text.len() > 3 || text.parse::<u8>().is_err()
        }
        (Claim::Secret, _) if value.is_quoted => text.len() > 3 && !is_message(text),
        (Claim::Secret, _) => {
            // A capital starts a type, and a variable is followed by more code.
            let is_setting = joint == Joint::Assignment
                && value.ends_line
                && !text.starts_with(char::is_uppercase);
            let is_word = text
                .chars()
                .all(|it| it.is_alphabetic() || matches!(it, '_' | '-'));
            is_long && (!is_word || is_random || is_setting)
        }
        (Claim::Perhaps, Joint::Environment) => {
            let has_one_case =
                !text.contains(char::is_uppercase) || !text.contains(char::is_lowercase);
            is_long && !(is_words(text) && has_one_case && !text.contains(char::is_numeric))
        }
        (Claim::Perhaps, _) => is_random,
        (Claim::Related, _) => {
            is_random && text.len() >= RANDOM_BYTES && text.contains(char::is_numeric)
        }
    }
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
            && (claim(text).is_some() || text.contains("hash"))
    };
    anywhere.is_match(text.as_bytes())
        || joint != Joint::Environment && (in_source.is_match(text.as_bytes()) || is_variable())
}

/// A label or a sentence, as in a form's validation or a translation.
fn is_message(text: &str) -> bool {
    let words = lower_words(text);
    let has_prose = words.iter().any(|word| PROSE.contains(&word.as_str()));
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
