//! How a call ended, and the lines that say why it failed.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::call::{Deed, only_looks, stages};
use super::quoting::{ends, line, quote};
use crate::text::pattern;

/// How shells end their output. The host does not flag a command that fails: only this line tells.
static STATUS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?m)^\[?(?:(?:[Ee]xit code:?|(?:The c|C)ommand \w+ with (?:exit )?code|shell exited: code|",
        r"status: \w+, exit code:?) (-?\d+)\.?|(?:Command )?timed out [^\]\n]*\]|(?:shell )?killed by signal: \w+)\]?\r?$",
    ))
});

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    Passed,
    /// With the exit code, where one is stated.
    Failed(Option<i64>),
    /// The user did not let it run.
    Declined,
    /// There is no result.
    Unknown,
}

impl Outcome {
    pub fn of(tool: &str, deed: &Deed, flagged: bool, output: &str) -> Self {
        static DECLINED: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"^(Error: )?[Tt]he user (doesn't want|rejected|denied|declined|chose|dismissed)",
            )
        });
        // The host does not flag a plan whose review was dismissed.
        if (flagged || matches!(deed, Deed::Plan(_))) && DECLINED.is_match(output.as_bytes()) {
            return Self::Declined;
        }
        let runs = matches!(deed, Deed::Run { .. }) || tool == "job_output";
        let first = output.lines().next().filter(|_| flagged);
        let last = output.trim_end().lines().next_back().filter(|_| runs);
        let status = [last, first]
            .into_iter()
            .flatten()
            .find_map(|line| STATUS.captures(line.as_bytes()));
        let code =
            status.map(|status| str::from_utf8(status.get(1)?.as_bytes()).ok()?.parse().ok());
        match (code, deed) {
            (Some(code), _) if code != Some(0) => Self::Failed(code),
            (_, Deed::Run { command, .. }) if hides_a_failure(command, output) => {
                Self::Failed(None)
            }
            (_, Deed::Change(_) | Deed::Read(_)) if output.starts_with("ERROR:") => {
                Self::Failed(None)
            }
            _ if flagged => Self::Failed(None),
            _ => Self::Passed,
        }
    }
}

/// `make test | tail` exits with 0 whatever the tests did. A command that only shows text proves nothing.
fn hides_a_failure(command: &str, output: &str) -> bool {
    static VERDICT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?m)^(FAIL(ED)?\b|--- FAIL|Traceback \(most|panic: |error(\[E\d+\])?: |fatal: |npm (ERR!|error) |",
            r"make.*: \*\*\* |test result: FAILED|[= ]*(Tests:? +)?[1-9]\d* failed|\S+ (- )?error TS\d|",
            r"\S+\.go:\d+:\d+: )|\] ERROR task failed",
        ))
    });
    let tail = output
        .as_bytes()
        .get(output.len().saturating_sub(3000)..)
        .unwrap_or_default();
    VERDICT.is_match(tail) && !stages(command).all(only_looks)
}

/// An output's lines, without blank ones and the shell's own marks.
pub(super) fn content(output: &str) -> impl DoubleEndedIterator<Item = &str> {
    let lines = output.lines().map(str::trim);
    let lines = lines.map(|line| {
        line.trim_start_matches("<tool_use_error>")
            .trim_end_matches("</tool_use_error>")
    });
    lines.filter(|line| {
        !matches!(*line, "" | "[stderr]" | "(no output)" | "[…]")
            && !STATUS.is_match(line.as_bytes())
    })
}

/// Up to `count` lines that explain a failure, ready to show: those that name a cause, else the last ones.
pub(super) fn gist(output: &str, count: usize) -> Vec<String> {
    static SIGNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [
            r"(Error|Exception|\berror|ERROR|\bfatal|\bpanic)(\[\w+\]| TS\d+)?: *\S|panicked at|^--- FAIL|^FAILED |^CONFLICT|^E  |^(\[\S+\] )?\S+\.\w+:\d+:\d+:? \S",
            r"(?i)\berrors?([ :]|$)|\b(fail(ed|ure)?|cannot|could not|not (found|permitted|exist)|no such|denied)\b|\*\*\* |(?u:错误|失败)",
        ]
        .map(pattern)
    });
    let output = quote(&ends(output, 32_000));
    let lines: Vec<_> = content(&output).collect();
    let mut chosen: Vec<(usize, &str)> = Vec::new();
    for sign in &*SIGNS {
        for (at, text) in lines
            .iter()
            .copied()
            .enumerate()
            .filter(|(_, text)| sign.is_match(text.as_bytes()))
        {
            if chosen.len() < count
                && !text.starts_with("WARN")
                && chosen.iter().all(|(_, known)| *known != text)
            {
                chosen.push((at, text));
            }
        }
    }
    if chosen.is_empty() || lines.len() <= count {
        chosen = lines
            .iter()
            .copied()
            .enumerate()
            .rev()
            .take(count)
            .collect();
    }
    chosen.sort_unstable();
    chosen
        .into_iter()
        .map(|(_, text)| line(text, 240))
        .collect()
}
