//! How folded text enters a digest: redacted, then cut, then disarmed, and never at the start of a line.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::text::{pattern, redact, redact_part};

/// Stands where text was cut out.
pub(super) const GAP: &str = "\n[…]\n";

/// Makes a text safe inside any `<ctxfold-…>` frame, with the least change and on the same lines.
///
/// Control codes go, and the `<` of a frame's tag or of a chat template's role marker becomes `‹`.
pub(crate) fn quote(text: &str) -> String {
    static ESCAPES: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(\x07|\x1b\\)"));
    let plain = ESCAPES.replace_all(text.as_bytes(), b"");
    let plain: String = String::from_utf8_lossy(&plain)
        .replace("\r\n", "\n")
        .chars()
        .filter_map(printable)
        .collect();
    let disarm = |(at, letter): (usize, char)| match letter {
        '<' | '＜'
            if plain
                .get(at + letter.len_utf8()..)
                .is_some_and(opens_a_marker) =>
        {
            '‹'
        }
        _ => letter,
    };
    plain.char_indices().map(disarm).collect()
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

fn opens_a_marker(rest: &str) -> bool {
    let is_filler = |letter: &char| {
        letter.is_whitespace()
            || matches!(
                letter,
                '/' | '／' | '\\' | '\u{AD}' | '\u{200B}'..='\u{200F}' | '\u{2060}' | '\u{FEFF}'
            )
    };
    let letters = rest
        .chars()
        .filter(|letter| !is_filler(letter))
        .map(|letter| letter.to_ascii_lowercase());
    let is_role = rest
        .strip_prefix(['|', '｜'])
        .is_some_and(|role| role.starts_with(char::is_alphabetic));
    is_role || letters.take(7).eq("ctxfold".chars())
}

/// The start of a text on one line, in about `bytes` bytes.
pub(super) fn line(text: &str, bytes: usize) -> String {
    let text = text.trim();
    // Indentation goes, so more is read than is shown.
    let read = text.len().min(bytes * 2);
    let mut line = quote(&redact_part(text, 0..read))
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    if read < text.len() || line.len() > bytes {
        line.truncate(line.floor_char_boundary(bytes));
        line.push('…');
    }
    line
}

/// Both ends of a text, redacted, in about `bytes` bytes.
pub(super) fn ends(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return redact(text);
    }
    let (head, tail) = (
        redact_part(text, 0..bytes * 3 / 5),
        redact_part(text, text.len() - bytes * 2 / 5..text.len()),
    );
    // A whole line, or else a whole word, where that costs little.
    let gaps = || ['\n', '。', ' '].into_iter();
    let head_end = gaps().find_map(|gap| head.rfind(gap).filter(|at| *at > head.len() * 2 / 3));
    let tail_start = gaps()
        .find_map(|gap| Some(tail.find(gap).filter(|at| *at < tail.len() / 3)? + gap.len_utf8()));
    let head = head_end.and_then(|at| head.get(..at)).unwrap_or(&head);
    let tail = tail_start.and_then(|at| tail.get(at..)).unwrap_or(&tail);
    [head.trim_end(), GAP, tail.trim_start_matches('\n')].concat()
}

/// A redacted text as a Markdown quotation, under a label. Its own headings stay inside the quotation.
pub(super) fn block(label: &str, text: &str) -> String {
    let mut block = format!("{label}\n");
    let mut after_blank = false;
    for line in quote(text).trim().lines().map(str::trim_end) {
        if !line.is_empty() {
            block.extend([if after_blank { ">\n> " } else { "> " }, line, "\n"]);
        }
        after_blank = line.is_empty();
    }
    block
}
