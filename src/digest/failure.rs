//! What an output says of a failure: that there is one, the failing tests, and the lines that name the cause.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::quoting::line;
use crate::session::journal::is_status_line;
use crate::text::{pattern, redact_part};

/// How much of one line is shown.
const LINE_BYTES: usize = 240;
/// How many matches of each pattern are looked at. The first failures are the ones to start from.
const MOST_MATCHES: usize = 200;

/// A runner's or compiler's verdict, which holds whatever the exit code says.
static VERDICT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?m)--- FAIL|Traceback \(most|error TS\d|\b[1-9]\d* (failed|failing)\b|\] ERROR task failed|",
        r"^\s*(FAIL(ED|URE)?\b|not ok |panic: |error(\[E\d+\])?: |fatal: |npm (ERR!|error) |",
        r"g?make\S*: \*\*\* |test result: FAILED|BUILD FAIL|Found [1-9]\d* errors?|\S+\.go:\d+:\d+: |\S+:\d+:\d+: error)",
    ))
});

/// Each alternative captures a failing test's name: Go, pytest, unittest, Rust, Jest, Vitest and TAP.
static TEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?m)--- FAIL: (\w+)|^\W*(?:FAILED|ERROR) (\S+::[\w:]+)|^(?:FAIL|ERROR): (test\w+) \(|",
        r"^test (\S+) \.\.\. FAILED|^\s*(?u:●) (.+ (?u:›) .+)|^\s*FAIL +(\S+ > .+)|^\s*not ok \d+ - (.+)",
    ))
});

/// Lines that name a cause, then lines that only mention trouble.
static SIGNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
    [
        concat!(
            r"(?m)(Error|Exception|\berror|ERROR|\bfatal|\bpanic)(\[\w+\]| TS\d+)?: *\S|panicked at|",
            r"^CONFLICT|^E  |^assertion |^\s*(left|right|Expected|Received|expected|actual) *: |",
            r"^(\[\S+\] )?\S+\.\w+:\d+:\d+:? \S",
        ),
        r"(?im)\berrors?([ :]|$)|\b(fail(ed|ure)?|cannot|could not|not (found|permitted|exist)|no such|denied)\b|\*\*\* |(?u:错误|失败)",
    ]
    .map(pattern)
});

/// The output must be plain, as for all that follows.
pub(super) fn shows_a_failure(output: &str) -> bool {
    VERDICT.is_match(output.as_bytes())
}

/// The failing tests, each once and ready to show.
pub(super) fn failing_tests(output: &str) -> Vec<String> {
    let mut names = Vec::new();
    for found in TEST.captures_iter(output.as_bytes()).take(MOST_MATCHES) {
        let name = found.iter().skip(1).flatten().next();
        let name = name.map(|name| shown(output, name.range()));
        names.extend(name.filter(|name| !names.contains(name)));
    }
    names
}

/// Up to `count` lines that name a cause, in their order and ready to show.
pub(super) fn causes(output: &str, count: usize) -> Vec<String> {
    let [certain, vague] = &*SIGNS;
    let lines_of = |sign: &'static Regex| {
        let matches = sign.find_iter(output.as_bytes()).take(MOST_MATCHES);
        matches.map(|found| line_at(output, found.end().saturating_sub(1)))
    };
    let mut chosen = Vec::new();
    choose(
        output,
        assertions(output).chain(lines_of(certain)),
        count,
        &mut chosen,
    );
    if chosen.is_empty() {
        choose(output, lines_of(vague), count, &mut chosen);
    }
    chosen.sort();
    chosen.into_iter().map(|(_, text)| text).collect()
}

/// As [`causes`], but a short output stands whole, and the last lines do where no line names a cause.
pub(super) fn gist(output: &str, count: usize) -> Vec<String> {
    let mut last = last_lines(output, count + 1);
    if last.len() <= count {
        return last;
    }
    let causes = causes(output, count);
    if causes.is_empty() {
        last.split_off(1)
    } else {
        causes
    }
}

/// The last `count` lines that a command printed, ready to show.
pub(super) fn last_lines(output: &str, count: usize) -> Vec<String> {
    let breaks = output.rmatch_indices('\n').map(|(at, _)| at + 1);
    let lines = breaks.chain([0]).take(MOST_MATCHES);
    let mut chosen = Vec::new();
    choose(
        output,
        lines.map(|at| line_at(output, at)),
        count,
        &mut chosen,
    );
    chosen.into_iter().rev().map(|(_, text)| text).collect()
}

/// Go names no cause in a failing test's message. It stands right after the verdict, or right before it with `-v`.
fn assertions(output: &str) -> impl Iterator<Item = Range<usize>> {
    let verdicts = output.match_indices("--- FAIL").take(MOST_MATCHES);
    verdicts.filter_map(|(at, _)| {
        let verdict = line_at(output, at);
        let neighbours = [verdict.end + 1, verdict.start.saturating_sub(1)];
        neighbours
            .map(|at| line_at(output, at))
            .into_iter()
            .find(|range| {
                let text = output.get(range.clone()).unwrap_or_default();
                text.contains("_test.go:") && !text.trim_end().ends_with(':')
            })
    })
}

fn choose(
    output: &str,
    lines: impl Iterator<Item = Range<usize>>,
    count: usize,
    chosen: &mut Vec<(usize, String)>,
) {
    for range in lines {
        if chosen.len() == count {
            return;
        }
        let raw = output.get(range.clone()).unwrap_or_default().trim();
        let is_noise = matches!(raw, "[stderr]" | "(no output)")
            || raw.len() > 2 && !raw.contains(char::is_alphanumeric)
            || raw.is_empty();
        if is_noise || raw.starts_with("WARN") || is_status_line(raw) {
            continue;
        }
        let text = shown(output, range.clone());
        if chosen.iter().all(|(_, known)| *known != text) {
            chosen.push((range.start, text));
        }
    }
}

fn line_at(text: &str, at: usize) -> Range<usize> {
    let (before, after) = text.as_bytes().split_at(at.min(text.len()));
    let start = memchr::memrchr(b'\n', before).map_or(0, |at| at + 1);
    let length = memchr::memchr(b'\n', after).unwrap_or(after.len());
    start..before.len() + length
}

/// The lines before it may show that it is part of a credential.
fn shown(output: &str, range: Range<usize>) -> String {
    let end = range.end.min(range.start + LINE_BYTES * 4);
    let text = redact_part(output, range.start..end);
    let text = text.trim().trim_start_matches("<tool_use_error>");
    line(text.trim_end_matches("</tool_use_error>"), LINE_BYTES)
}
