//! A secret's name near a value that could be one.
//!
//! From each name, a walk passes the signs and words that follow. They tell how closely each value that it meets is
//! joined to the name, and the [`verdict`](super::verdict) asks more of a value the looser that is.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::name::{Claim, Name, candidates, is_among};
use super::pattern;
use super::value::Value;
use super::verdict::{Joint, is_prose, is_secret};

/// A value stands within this many signs and words of its name: "password for the staging database is now".
const REACH: usize = 12;
/// In a script without spaces, it stands within some forty characters.
const CLAUSE_BYTES: usize = 120;
/// Nothing is read past this many further names, so no byte is read more often, however the names crowd.
const CROWD: usize = 12;
/// These join a name to its value, as a colon does.
const LINKS: &str = "is was to be now as remains ist lautet est es";
/// After a name, these start words that only say whose secret it is.
const OWNERS: &str = "for of on in at from i we you that which has will should must";

pub(super) fn secrets(text: &str) -> impl Iterator<Item = Range<usize>> {
    let horizons = candidates(text).skip(CROWD).map(|name| name.start);
    let horizons = horizons.chain(std::iter::repeat(text.len()));
    let names = candidates(text)
        .zip(horizons)
        .filter_map(|(name, horizon)| {
            let text = text.get(..horizon)?;
            Some((text, Name::at(text, name)?))
        });
    names.flat_map(|(text, name)| {
        let joined = after(text, &name).or_else(|| before(text, &name));
        let changed = change(text, &name);
        let values = joined.into_iter().chain(changed.into_iter().flatten());
        values.chain(operands(text, name))
    })
}

/// What lies between a name and the place that the walk has reached.
#[derive(Default)]
struct Bridge<'a> {
    /// The sign that assigns, if it came last.
    sign: Option<&'a str>,
    /// A word such as "is" came last.
    is_linked: bool,
    has_comma: bool,
    has_bracket: bool,
    lines: usize,
    /// It has words, which say whose secret it is or speak of something else.
    words: Option<Words>,
}

#[derive(Clone, Copy, PartialEq)]
enum Words {
    Owner,
    Other,
}

fn after(text: &str, name: &Name) -> Option<Range<usize>> {
    /// `{"name": "DB_PASSWORD", "value": …}`: the field that holds the value takes the name's place.
    static FIELD: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"^(?:</\w+>\s*|\{\s*)?",
            // Fields that describe it may come first.
            r#"(?:"?(?i:type|description|sensitive|noecho)"? *[:=] *(?:"[^"\n]*"|\w+),?\s*)*"#,
            r#"[\\"'<]*(?i:(?:parameter|secret-?)?value|default|string)(?:[\\"']* *[:=]|>)"#,
            r"|^--(?:value|body|secret-string)[ =]",
        ))
    });
    static SIGN: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?::=|=>|\?=|-> |:\*\*|: *[|>]-?(?m:\r?$)|[:=])"));
    static ATTRIBUTES: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^(?: [\w:-]{1,40}=\\?"[^"<>]{0,200}"){1,4}"#));
    let mut rest = text.get(name.range.end..)?;
    let is_tag = name.before.ends_with('<');
    if let Some(attributes) = ATTRIBUTES.find(rest.as_bytes()).filter(|_| is_tag) {
        rest = rest
            .get(attributes.end()..)
            .filter(|it| is_closed(it) && !it.starts_with("></"))
            .unwrap_or(rest);
    }
    let is_element = is_tag && is_closed(rest);
    let closers = rest.trim_start_matches(['\\', '"', '\'', '`', ']', '*']);
    // An escaped line end closes nothing.
    let mut rest = if rest.starts_with("\\n") {
        rest
    } else {
        closers
    };
    let mut bridge = Bridge::default();
    if is_element {
        (rest, bridge.sign) = (rest.strip_prefix('>')?, Some(">"));
    } else if let Some(said) = text.get(name.range.end..)?.strip_prefix("'s ") {
        // It may be short for "is", or own what follows.
        (rest, bridge.is_linked, bridge.words) = (said, true, Some(Words::Owner));
    } else if rest.starts_with(['.', '/', '}']) || name.text == "PASS" && !rest.starts_with('=') {
        // A member, a path, a variable in braces, or a test runner's verdict.
        return None;
    }
    for _ in 0..REACH {
        rest = rest.trim_start_matches([' ', '\t', '\r']);
        let at = text.len() - rest.len();
        let passed = if let Some(end) = line_end(rest) {
            bridge.lines += 1;
            end
        } else if let Some(field) = FIELD
            .find(rest.as_bytes())
            .filter(|_| bridge.words.is_none())
        {
            bridge = Bridge::default();
            bridge.sign = Some(if field.as_bytes().ends_with(b">") {
                ">"
            } else {
                ":"
            });
            field.end()
        } else if let Some(sign) = SIGN.find(rest.as_bytes()).filter(|_| bridge.sign.is_none()) {
            let (sign, value) = rest.split_at_checked(sign.end())?;
            let is_comparison = value.starts_with(['=', ':']);
            // `NAME= command` sets nothing.
            let is_empty = name.is_capitals() && at == name.range.end && rest.starts_with("= ");
            if is_comparison || is_empty || bridge.words == Some(Words::Other) {
                return None;
            }
            bridge.sign = Some(sign);
            sign.len()
        } else if let Some(length) = bridge.pass_mark(rest) {
            length
        } else {
            let value = Value::read(text, at)?;
            if is_secret(name, bridge.joint(name, &value), &value) {
                return Some(value.range);
            }
            bridge.pass_word(&value, text.get(value.end..)?)?;
            value.end - at
        };
        // A blank line and a fence may lie between a sentence and the value that it announces.
        let is_announced = bridge.sign.is_some() || bridge.is_linked;
        if bridge.lines > if is_announced { 3 } else { 1 } {
            return None;
        }
        rest = rest.get(passed..)?;
    }
    None
}

/// The length of the line end that `rest` starts with, which may be escaped.
fn line_end(rest: &str) -> Option<usize> {
    let mut ends = ["\n", "\\r\\n", "\\n"].into_iter();
    ends.find(|end| rest.starts_with(end)).map(str::len)
}

fn is_closed(element: &str) -> bool {
    /// Few secrets are longer.
    const MOST_BYTES: usize = 400;
    let mut after = element
        .bytes()
        .take(MOST_BYTES)
        .skip_while(|it| *it != b'<');
    element.starts_with('>') && after.nth(1) == Some(b'/')
}

impl Bridge<'_> {
    /// Passes what can be no value: a mark that parts things, a fence, or words of a script without spaces.
    fn pass_mark(&mut self, rest: &str) -> Option<usize> {
        let first = rest.chars().next()?;
        if rest.starts_with("```") {
            return rest.find(['\n', ' ']);
        }
        if first >= '\u{2000}' {
            let near = rest.get(..rest.floor_char_boundary(CLAUSE_BYTES))?;
            let words = near.get(..near.find(|it| it < '\u{2000}')?)?;
            self.is_linked = words.ends_with(['是', '为', '為', '成', 'は', '는']);
            self.words = self.words.or((!self.is_linked).then_some(Words::Owner));
            self.sign = None;
            return Some(words.len());
        }
        match first {
            _ if self.sign.is_some() => return None,
            ',' | '|' => self.has_comma = true,
            '(' => self.has_bracket = true,
            ')' => {}
            '-' if rest.starts_with("- ") => {}
            _ => return None,
        }
        Some(1)
    }

    /// Passes a word that is no secret. Nothing, if the walk ends there.
    fn pass_word(&mut self, word: &Value, rest: &str) -> Option<()> {
        let is_type = self.sign == Some(":") && self.lines == 0 && rest.starts_with(" = ");
        let is_spoken = !word.text.contains(['=', '(', '{', ';']) && !rest.starts_with(['.', ';']);
        let is_value = self
            .sign
            .is_some_and(|sign| sign != ":" || word.is_quoted || word.ends_clause);
        if is_type {
            self.sign = None;
            return Some(());
        }
        if is_value || !is_spoken || self.lines > 0 || self.has_comma && word.is_quoted {
            return None;
        }
        let is = |list| is_among(word.text.as_bytes(), list);
        let is_aside = self.has_bracket && rest.starts_with(')');
        self.words = match self.words {
            _ if self.sign.take().is_some() => Some(Words::Other),
            None if is(LINKS) || is("set changed reset") => None,
            None if !self.is_linked && (is(OWNERS) || is_aside) => Some(Words::Owner),
            None => Some(Words::Other),
            words => words,
        };
        self.is_linked = is(LINKS);
        Some(())
    }

    fn joint(&self, name: &Name, value: &Value) -> Joint {
        let is_direct = self.words.is_none() && !self.is_linked && !self.has_comma;
        let is_literal = value.is_quoted && !value.may_be_prose;
        match self.sign {
            _ if self.words == Some(Words::Other) => Joint::Near,
            // The next line is more often the next statement or setting.
            _ if self.lines > 0 => {
                let is_alone = value.ends_line && !value.text.trim_end_matches('=').contains('=');
                match self.sign.is_some() || self.is_linked {
                    true if is_alone && is_literal => Joint::Speech,
                    true if is_alone => Joint::Beside,
                    _ => Joint::Near,
                }
            }
            Some(sign) if is_direct && !self.has_bracket => {
                let is_setting = match sign {
                    "=" => value.follows_sign,
                    _ => sign.starts_with(':') && (value.ends_line || value.is_quoted),
                };
                let is_element = sign == ">";
                match name.is_capitals() && is_setting || name.is_option() || is_element {
                    true => Joint::Environment,
                    false => Joint::Assignment,
                }
            }
            Some(_) if self.words.is_none() && !self.has_comma => Joint::Speech,
            Some(_) if is_literal && !self.has_comma => Joint::Speech,
            Some(_) => Joint::Beside,
            None if self.is_linked && (self.words.is_none() || is_literal) => Joint::Speech,
            None if self.is_linked => Joint::Beside,
            None if self.words.is_some() => Joint::Near,
            None if self.has_comma && is_literal && name.is_capitals() => {
                // A list of names goes on with another.
                match value.text.contains(char::is_lowercase) {
                    true => Joint::Speech,
                    false => Joint::Beside,
                }
            }
            None if self.has_comma && !value.is_quoted && !name.is_capitals() => Joint::Near,
            None if self.has_comma => Joint::Beside,
            None if self.has_bracket && is_literal && name.text.starts_with("set") => Joint::Speech,
            None if self.has_bracket => Joint::Beside,
            None if is_set(name) && !is_prose(value.text) => Joint::Environment,
            None if is_literal => Joint::Speech,
            None => Joint::Beside,
        }
    }
}

/// Whether the next word of a command is the name's value.
fn is_set(name: &Name) -> bool {
    let commands = ["ENV ", "setx ", "setenv "];
    name.is_option() || commands.iter().any(|it| name.before.ends_with(it))
}

/// The strings that code works with in the rest of a name's statement: `password = String::from("…")`, `… or "…"`.
fn operands<'a>(text: &'a str, name: Name<'a>) -> impl Iterator<Item = Range<usize>> {
    static END: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\n,;]|\\n| [\w-]+="));
    static OPERATOR: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?:[(=]|\?\?|\|\||<-|->| or|SecureString) *(\\?["'])\w"#));
    let start = name.range.end;
    let reach = match name.claim {
        Claim::Secret | Claim::Perhaps => start + CLAUSE_BYTES,
        Claim::Related | Claim::Faint | Claim::Pin => start,
    };
    let near = text.as_bytes().get(start..reach.min(text.len()));
    let statement = END.split(near.unwrap_or_default()).next();
    let operators = OPERATOR.captures_iter(statement.unwrap_or_default());
    operators.filter_map(move |operator| {
        let value = Value::read(text, start + operator.get(1)?.start())?;
        (value.is_quoted && is_secret(&name, Joint::Operand, &value)).then_some(value.range)
    })
}

/// Both values of "change the password from hunter22 to Blue!Heron".
fn change(text: &str, name: &Name) -> Option<impl Iterator<Item = Range<usize>> + use<>> {
    static FROM: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?: [\w-]{1,40}){0,4}? from "));
    let from = FROM.find(text.as_bytes().get(name.range.end..)?)?;
    let old = Value::read(text, name.range.end + from.end())?;
    let rest = text.get(old.end..)?.strip_prefix(" to ")?;
    let new = Value::read(text, text.len() - rest.len())?;
    // A plain word is more often a place that the secret moves from or to.
    let joint = match name.claim {
        Claim::Pin => Joint::Speech,
        _ => Joint::Beside,
    };
    let secrets = [old, new].map(|it| is_secret(name, joint, &it).then_some(it.range));
    Some(secrets.into_iter().flatten())
}

/// The value that comes first: "use hunter22 as the password", `{"value": …, "name": "DB_PASSWORD"}`.
fn before(text: &str, name: &Name) -> Option<Range<usize>> {
    static BRIDGE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"(?: +(?:is|as) (?:the|my|our|your) (?:\w+ ){0,2}|, *"(?i:name|key)": *")$"#)
    });
    if name.claim != Claim::Secret {
        return None;
    }
    let words = name
        .before
        .get(..BRIDGE.find(name.before.as_bytes())?.start())?;
    let word = words.rsplit([' ', ':']).next()?;
    let is_field = name.before.ends_with('"');
    if is_field && !words.strip_suffix(word)?.trim_end().ends_with("alue\":") {
        return None;
    }
    let start = name.range.start - name.before.len() + words.len() - word.len();
    let value = Value::read(text, start)?;
    is_secret(name, Joint::Beside, &value).then_some(value.range)
}
