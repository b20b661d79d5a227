//! How a call ended, as far as the first and last lines of its result tell. Every result of a log comes through here.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::deed::Deed;
use crate::text::pattern;

/// How much of each end of a result is looked at.
const END_BYTES: usize = 400;

/// How shells state an exit code, in lower case. DSH does not flag a command that fails: only this tells.
const EXIT_CODE: &[&str] = &[
    "exit code",
    "command finished with exit code",
    "the command completed with exit code",
    "command exited with code",
    "process exited with code",
    "shell exited: code",
    "command failed with exit code",
    "<returncode>",
];
/// How a result says that the command was ended from outside.
const CUT_SHORT: &[&str] = &[
    "[timed out",
    "[stopped: ",
    "[killed by signal",
    "[shell killed by signal",
    "command timed out",
    "[command timed out",
    "command aborted",
];
/// How a result starts when the call never ran, or never finished.
const CANCELLED: &[&str] = &[
    "tool call aborted",
    "approval for tool",
    "the tool call was interrupted",
    "sibling tool call errored",
    "[request interrupted",
    "[sandbox: the sandbox runner",
];
const DECLINED: &[&str] = &[
    "the user doesn't want",
    "the user rejected",
    "the user denied",
    "the user declined",
    "the user chose to keep",
    "the user dismissed",
];
/// How a result starts when a tool failed, for hosts that have no flag for it.
const FAILED: &[&str] = &[
    "error:",
    "<tool_use_error>",
    "could not find",
    "enoent",
    "apply_patch verification failed",
    "failed to",
];
/// What stands before the id of something that goes on in the background.
const STARTED: &[&str] = &[
    "started background job ",
    "moved to background job ",
    "started subagent ",
    "in background with ID: ",
    "backgrounded by user with ID: ",
    "moved to the background (ID: ",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Ending {
    /// Nothing says that it failed. That is no proof that it worked.
    Done,
    /// With the exit code, where one is stated.
    Failed(Option<i64>),
    /// The user did not let it run.
    Declined,
    /// It was stopped, timed out or never started.
    Cancelled,
    /// It goes on as a job.
    Background,
    /// It has no result.
    Unknown,
}

impl Ending {
    pub(super) fn of(deed: &Deed, is_flagged: bool, output: &str) -> Self {
        let start = head(output).trim_start().to_ascii_lowercase();
        let reason = start
            .trim_start_matches("<tool_use_error>")
            .trim_start_matches("error: ");
        let starts = |text: &str, signs: &[&str]| signs.iter().any(|sign| text.starts_with(sign));
        if starts(reason, DECLINED) {
            // What follows counts as the user's word, so a file or a page that starts like this must not.
            let is_the_hosts = is_flagged || *deed == Deed::Plan;
            return if is_the_hosts {
                Self::Declined
            } else {
                Self::Cancelled
            };
        }
        if starts(reason, CANCELLED) {
            return Self::Cancelled;
        }
        match deed {
            Deed::Run { .. } | Deed::Delegate(_) if started_job(output).is_some() => {
                Self::Background
            }
            Deed::Run { .. } => {
                let end = tail(output).trim_end().to_ascii_lowercase();
                let mut last_lines = end.lines().rev().take(3);
                if last_lines.any(|line| starts(line, CUT_SHORT)) {
                    return Self::Cancelled;
                }
                match stated_code(&start, &end) {
                    Some(code) if code != 0 => Self::Failed(Some(code)),
                    _ if is_flagged || start.starts_with("<tool_use_error>") => Self::Failed(None),
                    _ => Self::Done,
                }
            }
            Deed::Change | Deed::Ask if states_a_failure(output) => Self::Failed(None),
            _ if is_flagged || starts(&start, FAILED) => Self::Failed(None),
            _ => Self::Done,
        }
    }

    /// How a job ended, if a notice or a look at the job says that it has.
    pub(super) fn of_job(text: &str) -> Option<Self> {
        let dsh = tail(text).rsplit_once("[status: ");
        let (_, status) = dsh.or_else(|| head(text).split_once("<status>"))?;
        let code = ["exit code", "<exit_code>"]
            .iter()
            .find_map(|lead| number_after(status, lead));
        match (status.split(|it: char| !it.is_alphabetic()).next()?, code) {
            ("killed" | "stopped", _) => Some(Self::Cancelled),
            ("completed" | "failed", Some(code)) if code != 0 => Some(Self::Failed(Some(code))),
            ("completed", _) => Some(Self::Done),
            ("failed", _) => Some(Self::Failed(None)),
            _ => None,
        }
    }
}

/// Whether a result says in words, or in a field at either end, that something went wrong.
pub(crate) fn states_a_failure(output: &str) -> bool {
    static SIGN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?i)\A\W*(error|exception|fatal|unable to|cannot|could not|failed|invalid|permission denied|",
            r"([a-z][\w-]* ){1,3}(failed|is unavailable|was (rejected|refused|denied)))\b|(?u:\A[^\n]{0,8}(错误|失败))|",
            r#"\b(errors?\\*["']: ?(\\*["'][^"'\\]|\{[^}]|\[[^\]]|true)|is_?error\\*["']?[:=] ?true|"#,
            r#"(ok|success)\\*["']: ?false|status\\*["']: ?\\*["'](error|failed|failure|rejected|declined))"#,
        ))
    });
    // The records in a list have states of their own.
    let own = output.split_once("[{").map_or(output, |(own, _)| own);
    let (start, end) = (head(own), tail(own));
    // A tail starts anywhere, so its first words say nothing.
    SIGN.is_match(start.as_bytes()) || SIGN.find_at(end.as_bytes(), end.len().min(1)).is_some()
}

/// Whether a command's result states that its exit code was 0.
pub(crate) fn states_success(output: &str) -> bool {
    let start = head(output).trim_start().to_ascii_lowercase();
    let end = tail(output).trim_end().to_ascii_lowercase();
    stated_code(&start, &end) == Some(0)
}

/// The exit code in either end of a result, both in lower case.
fn stated_code(start: &str, end: &str) -> Option<i64> {
    let last = end.lines().next_back();
    let mut lines = last.into_iter().chain(start.lines().take(3));
    let in_json = || {
        [end, start]
            .iter()
            .find_map(|it| number_after(it, "\"exit_code\":"))
    };
    lines.find_map(exit_code).or_else(in_json)
}

/// Whether a line is the shell's own, and no part of what the command printed.
pub(crate) fn is_status_line(line: &str) -> bool {
    let line = head(line).to_ascii_lowercase();
    exit_code(&line).is_some()
        || CUT_SHORT.iter().any(|sign| line.starts_with(sign))
        || [
            "[status: ",
            "<output>",
            "</output>",
            "[still running after",
            "the command keeps running in the background",
        ]
        .iter()
        .any(|sign| line.starts_with(sign))
}

/// The id of the job or subagent that a result announces.
pub(super) fn started_job(output: &str) -> Option<&str> {
    if output.starts_with("Async agent launched") {
        return id_after(head(output), "\nagentId: ");
    }
    // An announcement is the whole result, or else in brackets after the output so far.
    let (line, is_whole) = match tail(output).rsplit_once("[still running after") {
        Some((_, rest)) => (rest, false),
        None => (head(output).lines().next()?, true),
    };
    if is_whole && !line.starts_with("started ") && !line.starts_with("Command ") {
        return None;
    }
    STARTED.iter().find_map(|lead| id_after(line, lead))
}

pub(super) fn id_after<'a>(text: &'a str, lead: &str) -> Option<&'a str> {
    let is_part = |letter: char| letter.is_alphanumeric() || matches!(letter, '-' | '_');
    let id = text.split_once(lead)?.1.split(|it| !is_part(it)).next();
    id.filter(|id| !id.is_empty())
}

fn exit_code(line: &str) -> Option<i64> {
    let line = line.trim().trim_start_matches('[');
    let rest = EXIT_CODE.iter().find_map(|lead| line.strip_prefix(lead))?;
    let rest = rest.trim_end_matches("</returncode>");
    rest.trim_matches([':', ' ', '.', ']']).parse().ok()
}

fn number_after(text: &str, lead: &str) -> Option<i64> {
    let rest = text.split_once(lead)?.1.trim_start_matches([':', ' ']);
    let mut pieces = rest.split(|it: char| !it.is_ascii_digit() && it != '-');
    pieces.next()?.parse().ok()
}

pub(super) fn head(text: &str) -> &str {
    text.get(..text.floor_char_boundary(END_BYTES))
        .unwrap_or_default()
}

pub(super) fn tail(text: &str) -> &str {
    text.get(text.ceil_char_boundary(text.len().saturating_sub(END_BYTES))..)
        .unwrap_or_default()
}
