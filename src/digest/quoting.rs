//! How folded text enters a digest: made plain, redacted, cut, disarmed, and never at the start of a line.

use std::borrow::Cow;

use anstream::adapter::strip_str;

use crate::text::{redact, redact_part};

/// Stands where text was cut out.
pub(super) const GAP: &str = "\n[…]\n";

/// Tags by which harnesses and chat templates mark who speaks, in lower case.
const VOICE_TAGS: &[&str] = &[
    "system",
    "system-reminder",
    "sys",
    "start_of_turn",
    "end_of_turn",
    "im_start",
    "im_end",
    "think",
    "tool_call",
    "tool_calls",
    "tool_use",
    "tool_result",
    "tool_response",
    "function_calls",
    "function_results",
    "available_skills",
    "skill_content",
    "skill_instructions",
    "goal_round",
    "task-notification",
    "command-name",
    "command-message",
    "local-command-stdout",
    "environment_context",
    "user_instructions",
];
/// The same, in square brackets.
const VOICE_MARKS: &[&str] = &[
    "INST]",
    "SYSTEM_PROMPT]",
    "AVAILABLE_TOOLS]",
    "TOOL_CALLS]",
    "TOOL_RESULTS]",
];
/// Longer than any of them, with room for spaces and invisible letters.
const MARKER_CHARS: usize = 64;

/// Makes a text safe inside any `<ctxfold-…>` frame, with the least change and on the same lines.
///
/// Control codes go. The bracket that opens a frame's tag, or a harness's or chat template's marker, is replaced.
pub(crate) fn quote(text: &str) -> String {
    let text = plain(text);
    let mut safe = String::with_capacity(text.len());
    let mut rest = &*text;
    while let Some((before, from)) = rest
        .find(['<', '＜', '['])
        .and_then(|at| rest.split_at_checked(at))
    {
        let mut letters = from.chars();
        let bracket = letters.next();
        rest = letters.as_str();
        safe.push_str(before);
        safe.extend(match bracket {
            Some('[') if opens_a_mark(rest) => Some('⟦'),
            Some('<' | '＜') if opens_a_tag(rest) => Some('‹'),
            _ => bracket,
        });
    }
    safe + rest
}

fn opens_a_mark(rest: &str) -> bool {
    let rest = rest.strip_prefix('/').unwrap_or(rest);
    VOICE_MARKS.iter().any(|mark| rest.starts_with(mark))
}

fn opens_a_tag(rest: &str) -> bool {
    let is_invisible = |letter: &char| {
        matches!(
            letter,
            '\u{AD}' | '\u{200B}'..='\u{200F}' | '\u{2060}' | '\u{FEFF}'
        )
    };
    let is_filler = |letter: &char| letter.is_whitespace() || matches!(letter, '/' | '／' | '\\');
    let letters = rest
        .chars()
        .filter(|letter| !is_invisible(letter))
        .skip_while(is_filler)
        .map(|letter| letter.to_ascii_lowercase());
    let is_role = rest
        .strip_prefix(['|', '｜'])
        .is_some_and(|role| role.starts_with(char::is_alphabetic));
    let unspaced = letters.clone().filter(|letter| !is_filler(letter));
    let name: String = letters
        .clone()
        .take(MARKER_CHARS)
        .take_while(|letter| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-'))
        .collect();
    is_role || unspaced.take(7).eq("ctxfold".chars()) || VOICE_TAGS.contains(&&*name)
}

/// A text without colour and control codes, which could hide a credential from redaction or drive a terminal.
pub(super) fn plain(text: &str) -> Cow<'_, str> {
    // The first bytes of every letter that `printable` changes. Folding, unlike searching, is vectorised.
    let is_suspect = |byte| matches!(byte, 0..=8 | 11..=31 | 0x7F | 0xC2 | 0xE2 | 0xF3);
    let has_suspect = text
        .bytes()
        .fold(false, |found, byte| found | is_suspect(byte));
    if !has_suspect || text.chars().all(|letter| printable(letter) == Some(letter)) {
        return text.into();
    }
    // By lines, so that a code which never ends takes only the rest of its own.
    let text = without_stray_escapes(text);
    let lines = text.split('\n').map(|line| strip_str(line).to_string());
    let bare = lines.collect::<Vec<_>>().join("\n").replace("\r\n", "\n");
    bare.chars().filter_map(printable).collect()
}

/// An escape that opens no colour or title would take the next letter along, and with it a credential's prefix.
fn without_stray_escapes(text: &str) -> String {
    let mut pieces = text.split('\x1B');
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        kept.extend(
            piece
                .starts_with(['[', ']', '(', ')', '\\'])
                .then_some('\x1B'),
        );
        kept.push_str(piece);
    }
    kept
}

fn printable(letter: char) -> Option<char> {
    match letter {
        '\n' | '\t' => Some(letter),
        '\r' | '\x0B' | '\x0C' | '\u{85}' | '\u{2028}' | '\u{2029}' => Some(' '),
        // Overrides of the writing direction, and invisible tag characters.
        '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{E0000}'..='\u{E007F}' => None,
        _ => (!letter.is_control()).then_some(letter),
    }
}

/// A text that may be cut anywhere: plain, and without credentials.
pub(super) fn clean(text: &str) -> String {
    redact(&plain(text))
}

/// The start of a text on one line, in about `bytes` bytes.
pub(super) fn line(text: &str, bytes: usize) -> String {
    let text = plain(text);
    let text = text.trim();
    // Indentation goes, so more is read than is shown.
    let read = text.len().min(bytes * 2);
    let start = quote(&redact_part(text, 0..read));
    let mut line = start.split_whitespace().collect::<Vec<_>>().join(" ");
    if read < text.len() || line.len() > bytes {
        line.truncate(line.floor_char_boundary(bytes));
        line.push('…');
    }
    line
}

/// A clean text as a Markdown quotation, under a label. Its own headings stay inside the quotation.
pub(super) fn block(label: &str, text: &str) -> String {
    let mut block = if label.is_empty() {
        String::new()
    } else {
        format!("{label}\n")
    };
    let mut after_blank = false;
    for line in quote(text).trim().lines().map(str::trim_end) {
        if !line.is_empty() {
            block.extend([if after_blank { ">\n> " } else { "> " }, line, "\n"]);
        }
        after_blank = line.is_empty();
    }
    block
}

/// A clean text as a quotation under a list item, without its blank lines.
pub(super) fn indented(text: &str) -> String {
    let text = quote(text);
    let lines = text.lines().map(str::trim_end).filter(|it| !it.is_empty());
    lines.flat_map(|line| ["  > ", line, "\n"]).collect()
}
