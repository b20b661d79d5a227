//! Plain text and Markdown: headings and openings from throughout.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::passages::{self, Passage, Role};
use super::{Paste, counted};
use crate::text::excerpt::item::{Item, Reading, fading};
use crate::text::excerpt::pieces::slice;
use crate::text::excerpt::sample::{self, Line, MARGIN_BYTES};
use crate::text::excerpt::{failures, line, render};
use crate::text::pattern;

pub(super) fn read(paste: &Paste) -> Option<Reading> {
    /// Something that was pasted into the text may report a failure. A text with more of them is a manual.
    const MOST_FAILURES: usize = 5;
    let text = paste.text;
    if !is_prose(paste) {
        return None;
    }
    let stretches = sample::stretches(text, 0..text.len(), paste.most_bytes());
    let at_least = if stretches.len() > 1 {
        "more than "
    } else {
        ""
    };
    let found: Vec<Passage> = stretches
        .into_iter()
        .flat_map(|range| split(text, range))
        .collect();
    let headings = found
        .iter()
        .filter(|it| matches!(it.role, Role::Heading(_)))
        .count();
    let mut reading = Reading::of(0..text.len());
    reading.notes.extend(
        (headings > 0).then(|| format!("a text with {at_least}{}", counted(headings, "heading"))),
    );
    passages::add(&found, paste.room, &mut reading);
    // A text says what it is at its start, and what came of it at its end.
    let count = reading.items.len();
    for (index, item) in reading.items.iter_mut().enumerate() {
        let from_an_end = index.min(count - 1 - index);
        if from_an_end < 3 {
            item.worth = item.worth.max(fading(12.0, from_an_end, 2));
        }
    }
    let mut reports = failures::surest(text, 0..text.len());
    reports.retain(|range| slice(text, range.clone()).contains(&b':'));
    if reports.len() <= MOST_FAILURES {
        for report in reports {
            reading.add(Item::verbatim(report, 6.0));
        }
    }
    Some(reading)
}

fn is_prose(paste: &Paste) -> bool {
    /// A sentence ends at least once in this many characters, lists and headings counted in.
    const SENTENCE_CHARS: usize = 350;
    /// Thai has no mark for it, but a space.
    static SENTENCE_END: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r#"[a-z)`*"\x80-\xFF][.?!]["')]?(?: |$)|。|！|？|।|؟|۔|\xE0[\xB8\xB9][\x80-\xBF] "#)
    });
    let sample = &paste.sample;
    let is_worded = |line: &&[u8]| {
        let letters = line
            .iter()
            .filter(|byte| byte.is_ascii_alphabetic() || b" ,.".contains(byte) || !byte.is_ascii());
        let has_words = !line.is_ascii()
            || line
                .trim_ascii()
                .split(|byte| *byte == b' ')
                .nth(4)
                .is_some();
        has_words && letters.count() * 100 >= line.len() * 85
    };
    let heads = || sample.lines.iter().map(Line::head);
    let bytes: usize = heads().map(<[u8]>::len).sum();
    let chars: usize = heads().map(render::chars).sum();
    let worded: usize = heads().filter(is_worded).map(<[u8]>::len).sum();
    let sentences: usize = heads()
        .map(|line| SENTENCE_END.find_iter(line).count())
        .sum();
    let has_headings = sample
        .share(|line| line.bytes.starts_with(b"## ") || line.bytes.starts_with(b"### "))
        > 0.02;
    let is_of_a_run = |line: &Line| {
        let meaning = line::meaning(&line::clean(line.head()));
        meaning.is_routine || meaning.failure >= 10.0
    };
    // A question around one giant line is not what the text is made of.
    let longest = sample.lines.iter().max_by_key(|line| line.bytes.len());
    let is_giant = |line: &&Line| line.bytes.len() > paste.text.len() / 2;
    let middle = longest.filter(is_giant).map(|line| {
        slice(
            line.bytes,
            line.bytes.len() / 2..line.bytes.len() / 2 + 2000,
        )
    });
    (has_headings || 2 * worded > bytes && sentences * SENTENCE_CHARS > chars)
        && middle.is_none_or(|middle| is_worded(&middle) && SENTENCE_END.is_match(middle))
        && (has_headings || sample.variety() > 0.5)
        && sample.share(is_of_a_run) < 0.05
        && (has_headings || !paste.is_build_log())
}

/// The headings, paragraphs, list items and blocks of code in `range`.
fn split(text: &[u8], range: Range<usize>) -> Vec<Passage> {
    /// A line longer than this was not wrapped, so it is a paragraph.
    const WRAPPED_BYTES: usize = 200;
    let mut parts: Vec<(Range<usize>, Role)> = Vec::new();
    let (mut in_code, mut is_open, mut follows_blank) = (false, false, true);
    let mut lines = sample::lines(text, range).peekable();
    while let Some(line) = lines.next() {
        let start = line.head().trim_ascii_start();
        let is_fence = start.starts_with(b"```") && (in_code || opens_code(text, &line));
        let role = match heading_level(&line, lines.peek(), follows_blank) {
            _ if in_code || is_fence => Role::Aside,
            Some(level) => Role::Heading(level),
            None if line.indent() >= 8 || start.starts_with(b"|") || start.starts_with(b"<") => {
                Role::Aside
            }
            None => Role::Text,
        };
        let is_item = [&b"- "[..], b"* "]
            .iter()
            .any(|mark| start.starts_with(mark))
            && !in_code;
        match parts.last_mut() {
            Some((last, _)) if line.is_blank() || is_underline(&line) => last.end = line.end,
            Some((last, its_role))
                if is_open
                    && !is_item
                    && (role == *its_role || role == Role::Aside && !is_fence) =>
            {
                last.end = line.end
            }
            _ => parts.push((line.range(), role)),
        }
        in_code ^= is_fence;
        follows_blank = line.is_blank() || is_underline(&line);
        is_open = in_code
            || !follows_blank
                && !matches!(role, Role::Heading(_))
                && line.bytes.len() < WRAPPED_BYTES;
    }
    let passage = |(range, role): (Range<usize>, Role)| {
        let words = String::from_utf8_lossy(slice(text, range.clone()));
        // A heading is one line. The rule under it says nothing.
        let words = if matches!(role, Role::Heading(_)) {
            words.lines().next().unwrap_or_default()
        } else {
            &words
        };
        Passage {
            words_start: range.start,
            text: words.trim_end().to_owned(),
            range,
            role,
        }
    };
    parts.into_iter().map(passage).collect()
}

/// Whether a fence opens a block of code. One around the whole paste does not, nor one whose opening was cut off.
fn opens_code(text: &[u8], fence: &Line) -> bool {
    let is_bare = |line: &Line| line.bytes.trim_ascii().iter().all(|byte| *byte == b'`');
    let mut after = sample::lines(text, fence.end..fence.end + MARGIN_BYTES);
    let next = after.find(|line| line.bytes.trim_ascii_start().starts_with(b"```"));
    next.is_some_and(|next| is_bare(&next))
}

fn is_underline(line: &Line) -> bool {
    line.bytes.len() >= 3 && line.bytes.iter().all(|byte| b"=-~^*".contains(byte))
}

fn heading_level(line: &Line, next: Option<&Line>, follows_blank: bool) -> Option<usize> {
    const MOST_BYTES: usize = 120;
    static CHAPTER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^(?:\s|　)*(?:(?i:chapter|part|book|section|article|appendix) [0-9IVXLC]+\b|第[0-9\x80-\xFF]{1,18}(?:章|节|節|回|讲|课|篇|条|部分))",
        )
    });
    static NUMBERED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^ {0,4}(?:[0-9]+\.)+[0-9]* +[A-Z\x80-\xFF]"));
    if line.bytes.len() > MOST_BYTES || line.is_blank() || is_underline(line) {
        return None;
    }
    let marks = line.bytes.iter().take_while(|byte| **byte == b'#').count();
    if (1..=6).contains(&marks) && line.bytes.get(marks) == Some(&b' ') {
        return Some(marks);
    }
    if let Some(rule) = next.filter(|next| follows_blank && is_underline(next)) {
        return Some(if rule.bytes.starts_with(b"=") { 1 } else { 2 });
    }
    let stands_alone = follows_blank && next.is_none_or(Line::is_blank);
    if CHAPTER.is_match(line.bytes) && (follows_blank || !line.bytes.is_ascii()) {
        return Some(1);
    }
    let is_capitals = line.bytes.iter().any(u8::is_ascii_uppercase)
        && line.bytes.is_ascii()
        && !line.bytes.iter().any(u8::is_ascii_lowercase);
    let is_title = NUMBERED.is_match(line.bytes) || is_capitals;
    (stands_alone && is_title).then_some(2)
}
