//! Limits that are on something else than the whole request, and so state no window.
//!
//! These read the text as it came, since `wrapper` drops the counts and paths that tell them.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::reading::Scope;
use crate::text::pattern;

/// An allowance below this counts requests, or means that the plan has none.
const LEAST_ALLOWANCE: u64 = 500;

/// Compiles a pattern once, for any letter case. `{n}` stands for a number, and captures it.
macro_rules! regex {
    ($($source:expr),+ $(,)?) => {{
        static REGEX: LazyLock<Regex> = LazyLock::new(|| {
            pattern(&concat!("(?i)", $($source),+).replace("{n}", r"(\d{1,3}(?:,\d{3})+|\d+)"))
        });
        &*REGEX
    }};
}

/// What an overflow's limit is on. A text that `names_context` is about the window, whatever it blames for filling it.
pub(super) fn of_overflow(text: &str, names_context: bool) -> Scope {
    let full_cache = regex!(
        r"context size has been exceeded|(?:kv ?|memory )(?:cache ?)?slot|kv.cache (?:is )?full",
        r"|(?:space in the|out of|no available|no free) kv.cache",
    );
    let attachments =
        regex!(r"attach|\bpdfs?\b|per (?:file|document)|\bfiles? (?:size|ha|is|are)|附件");
    let one_message = regex!(
        r"\b(?:messages|input|contents)[.\[]\d|\bstring (?:value|too long)|单条|單條",
        r"|\b(?:single|each|one|last|any|per|individual) (?:user |tool )?message\b",
    );
    let complaint = complaint(text);
    if full_cache.is_match(complaint) {
        Scope::SharedCache
    } else if names_context {
        Scope::Request
    } else if attachments.is_match(complaint) {
        Scope::Attachments
    } else if one_message.is_match(complaint) {
        Scope::Message
    } else {
        Scope::Request
    }
}

/// The text before its advice, such as "remove some attachments".
fn complaint(text: &str) -> &[u8] {
    let advice = regex!(r"\b(?:please|try|remove|reduce|shorten|consider)\b|请缩|请减|请删");
    let mut parts = advice.split(text.as_bytes());
    parts.next().unwrap_or_default()
}

/// Whether the text caps the number of messages, and the cap if it states one.
pub(super) fn message_cap(text: &str) -> Option<Option<u64>> {
    let too_many = regex!(
        r"too many messages|(?:exceed|max)[a-z ]{0,20} number of messages",
        r"|(?:number of messages|messages? count)[^.]{0,20}(?:exceed|too |>)",
        r"|\b(?:at most|up to|maximum of|limit of|more than|exceeds the) \d[\d,]*[ -]messages?\b",
        r#"|\b(?:messages|input|contents)\\*['"]?(?:: (?:array too long|list should have at most)| is too long.{0,60} items)"#,
        r"|(?:消息数量|消息条数|对话轮数).{0,30}(?:超|最多)",
    );
    let cap = regex!(
        r"(?:\b(?:max[a-z]*(?: [a-z]+){0,4}|at most|up to|limit(?: of| is)?|more than|exceeds(?: the)?)|>|最多|上限)",
        r"[ :=(]{0,3}{n}",
    );
    let found = too_many.find(text.as_bytes())?;
    Some(number(cap, text.get(found.start()..)?))
}

/// The allowance of tokens and the request's size, where that one request is above all of it, so no wait helps.
pub(super) fn above_allowance(text: &str) -> Option<(u64, u64)> {
    let of_tokens = regex!(r"tokens? ?(?:per |a |/ ?)(?:min|hour|day)|\bi?tp[mhd]\b");
    let of_output = regex!(r"(?:output|completion) tokens? per|\botpm\b");
    let allowance = regex!(r"\b(?:limit|allowance|quota)(?: of| is)?[ :=(]{0,3}{n}");
    // What was used, or is current, sums other requests too.
    let size = regex!(r"\brequest(?:ed| of| has| needs| requires| contains)[ :=(~]{0,3}{n}");
    if !of_tokens.is_match(text.as_bytes()) || of_output.is_match(text.as_bytes()) {
        return None;
    }
    let (allowance, size) = (number(allowance, text)?, number(size, text)?);
    (allowance >= LEAST_ALLOWANCE && size > allowance).then_some((allowance, size))
}

fn number(regex: &Regex, text: &str) -> Option<u64> {
    let digits = regex.captures(text.as_bytes())?.get(1)?;
    text.get(digits.range())?.replace(',', "").parse().ok()
}
