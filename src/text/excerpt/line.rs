//! One line of a log: without its decoration, and how much it says about a failure.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Regex, RegexSet};

use super::pieces::template;

/// A time at the start of a line.
const TIME: &str = r"^\x{FEFF}?\[?(?:[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}[T ])?[0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?(?:Z|[+-][0-9:]{4,5})?\]?(?: |$)";
/// Colour and cursor codes, also as `cat -v` spells them, and characters that control the terminal or the writing direction.
const CODES: &str = r"(?:\x1b|\^\[)\[[0-9;?]*[A-Za-z]|\x1b\][^\x07\x1b\n]*\x07?|\x1b\(B|[\x00-\x08\x0b-\x1f\x7f-\x9f\x{202A}-\x{202E}\x{2066}-\x{2069}\x{FEFF}]";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Sign {
    /// Says that something failed, this surely.
    Failure(f32),
    /// Counts failures, which is true even on a line that also counts passes.
    Tally,
    /// Says that the job ended badly, so the cause lies before it.
    End,
    /// A passed test or a step of progress.
    Routine,
    /// Speaks of failure without being one: a warning, a probe, an echoed script.
    Aside,
    /// A stack frame in somebody else's code.
    Frame,
}

#[rustfmt::skip]
const SIGNS: &[(Sign, &str)] = &[
    (Sign::Failure(10.0), r"(?:^|[^\w/.:-]|: )(?:[Ee]rror|ERROR|[Ff]atal|FATAL)(?: ?\[[\w-]+\]| [A-Z]+[0-9]+)? ?:|\[(?:error|ERROR|FATAL)\]|:[0-9]+ +error  |CMake Error|npm (?:ERR!|error)|^e: "),
    (Sign::Failure(10.0), r"(?:^|[^\w/.-])(?:FAIL|FAILED|FAILURE)(?:$|[^\w/-])|^\s*not ok |\.\.\. ?(?:Failed|mismatch)|\*\*\*Failed|<<< ERROR"),
    (Sign::Failure(10.0), r"\w(?:Error|Exception)(?: \[\w+\])?(?::\s|$)|panicked at|^\s*panic: |^E  +\S|undefined (?:reference|symbol)|Segmentation fault|^\s*Caused by"),
    (Sign::Failure(10.0), r"No match for argument|nothing provides|No matching package|command not found|[Aa]ssertion.*fail|out of memory|DATA RACE|(?:^|\s)Killed|What went wrong"),
    (Sign::Failure(8.0), r"(?u)^\s*[✕✗✘✖×❌●] |^\s*[0-9]+\) \S|^_{3,} .* _{3,}$|Traceback \(most|\*\*\* .*(?:Error|Stop)|(?:^|\s)(?:ERROR|FATAL)\s|错误|失败|异常"),
    (Sign::Failure(5.0), r"(?i)(?:^|[^\w/.-])(?:fail(?:ed|ures?|ing|s)|cannot|could not|unable to|not found|no such|denied|timed out|refused|aborted|conflict|mismatch(?:ed)?|unsuccessful\w*)(?:$|[^\w/-])"),
    (Sign::Failure(3.0), r"(?i)(?:^|[^\w/.-])(?:errors?|exception|(?:un)?expected|assert)(?:$|[^\w/.-])"),
    (Sign::Tally, r"(?i)(?:^|[^\w.:])[1-9][0-9]* (?:of [0-9]+ )?(?:\w+ )?(?:failed|failing|failures?|errors?)(?:$|[^\w:/-])|(?:failures|errors|failed)[:=] ?[1-9]"),
    (Sign::End, r"(?i)exit(?:ed|ing)?(?: with)?(?: exit)? (?:code|status):? ?[1-9]|bad exit status|BUILD FAILED|BUILD FAILURE|non-zero exit"),
    (Sign::Routine, r"(?u)\.\.\. ?(?:ok|ignored|skipped|Passed)|^\s*(?:ok |=== (?:RUN|PAUSE|CONT))|(?:^|[^A-Z])(?:PASS|PASSED|SKIP|SKIPPED|XFAIL)(?:$|[^A-Z])|[✓✔√]"),
    (Sign::Routine, r"^\s*(?:Compiling|Download(?:ing|ed)|Checking|Collecting|Installing|Unpacking|Fetching|Get:[0-9]+|Setting up|Requirement already|copying|remote:) |^\[ *[0-9]+%\] |(?:Receiving objects|Resolving deltas|Updating files):|^\[command\]"),
    (Sign::Aside, r"(?i:warn(?:ing)?[:\] ])|^\s*(?:checking |-- (?:Looking|Performing|Could NOT|Check)|\+ |echo |if |#? ?[0-9]* +\|)|(?:^|[^0-9])0 (?:errors|failed|failures)|DEBUG|[Rr]etrying"),
    (Sign::Frame, r"site-packages/|node_modules/|node:internal|/rustc/|^\s*[0-9]+: (?:core|std|__rust)|^\s*at (?:java\.|jdk\.|org\.(?:junit|gradle|apache\.maven))|/go/src/|/\.cargo/"),
];

/// `None` only if a pattern above were wrong, which every test would show.
static TIME_PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(TIME).ok());
static CODES_PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(CODES).ok());
static SIGN_PATTERNS: LazyLock<Option<RegexSet>> = LazyLock::new(|| {
    // ASCII classes keep the automata small. Negated ones must still match whole characters.
    let ascii = |pattern: &str| {
        pattern
            .replace(r"[^\w", "[^0-9A-Za-z_")
            .replace(r"[\w", "[0-9A-Za-z_")
            .replace(r"\w", "[0-9A-Za-z_]")
            .replace(r"\s", "[ \t]")
    };
    RegexSet::new(SIGNS.iter().map(|(_, pattern)| ascii(pattern))).ok()
});

fn without<'a>(pattern: &Option<Regex>, text: &'a str) -> Cow<'a, str> {
    let removed = pattern.as_ref().map(|it| it.replace_all(text, ""));
    removed.unwrap_or_default()
}

/// A text that can neither drive a terminal nor pose as one of our markers.
pub(super) fn plain(text: &[u8]) -> String {
    without(&CODES_PATTERN, &String::from_utf8_lossy(text)).replace("[…", "[...")
}

/// A piece as it is shown: no colours, time, overwritten progress or control codes, and short rules.
pub(super) fn clean(piece: &[u8]) -> String {
    let text = String::from_utf8_lossy(piece);
    let line = text.trim_end_matches(['\n', '\r']);
    // A carriage return overwrites the line, but where it is the only line end it parts lines.
    let line = if text.ends_with('\n') {
        line.rsplit('\r').next().unwrap_or(line).into()
    } else {
        line.replace('\r', " ")
    };
    let plain = plain(without(&TIME_PATTERN, &line).as_bytes());
    let mut clean = with_short_rules(&plain);
    if text.ends_with('\n') {
        clean.truncate(clean.trim_end().len());
    }
    clean
}

/// A line whose long runs of one sign have `…` for their middle. White space stays, since it may say where a line belongs.
fn with_short_rules(line: &str) -> String {
    /// No shorter run is cut, so brackets and short underlines stay.
    const RULE_CHARS: usize = 12;
    let letters: Vec<char> = line.chars().collect();
    let mut short = String::with_capacity(line.len());
    for run in letters.chunk_by(|one, next| one == next) {
        match *run {
            [sign, ..]
                if run.len() > RULE_CHARS && !sign.is_alphanumeric() && !sign.is_whitespace() =>
            {
                short.extend([sign, sign, sign, '…', sign, sign, sign]);
            }
            _ => short.extend(run),
        }
    }
    short.replace("[…", "[...")
}

/// What [`clean`] takes from a piece without a sign, by name.
pub(super) fn decoration(piece: &[u8]) -> impl Iterator<Item = &'static str> {
    let text = String::from_utf8_lossy(piece);
    let has_time = TIME_PATTERN
        .as_ref()
        .is_some_and(|it| it.is_match(text.trim_end()));
    let has_colours = text.contains("\x1b[") || text.contains("^[[");
    let found = [(has_colours, "colours"), (has_time, "times")];
    found
        .into_iter()
        .filter_map(|(has, name)| has.then_some(name))
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Meaning {
    /// From 0 to 10: how surely the line reports a failure.
    pub failure: f32,
    /// Lines are of a family when their first words are the same, but for paths and names.
    pub family: u64,
    pub is_end: bool,
    pub is_routine: bool,
    pub is_frame: bool,
}

pub(super) fn meaning(line: &str) -> Meaning {
    let found = SIGN_PATTERNS
        .as_ref()
        .map(|signs| signs.matches(line).into_iter().collect::<Vec<_>>())
        .unwrap_or_default();
    let signs = || {
        found
            .iter()
            .filter_map(|index| SIGNS.get(*index))
            .map(|(sign, _)| *sign)
    };
    let has = |wanted| signs().any(|sign| sign == wanted);
    let surely = signs()
        .filter_map(|sign| {
            if let Sign::Failure(surely) = sign {
                Some(surely)
            } else {
                None
            }
        })
        .fold(0.0, f32::max);
    let failure = match () {
        () if has(Sign::Tally) => 9.0,
        () if has(Sign::Routine) => surely * if surely < 10.0 { 0.0 } else { 0.3 },
        () if has(Sign::Aside) => surely * 0.25,
        () if has(Sign::End) => surely.max(8.0),
        () => surely,
    };
    let words = line.split_whitespace().filter(|word| {
        !word
            .trim_end_matches('.')
            .contains(['/', '\\', '.', '_', '#'])
    });
    let words = words.filter(|word| word.contains(char::is_alphabetic));
    let is_routine = has(Sign::Routine) && failure == 0.0;
    Meaning {
        failure,
        family: template(words.take(3).collect::<String>().as_bytes()),
        is_end: has(Sign::End) && failure >= 8.0,
        is_routine,
        is_frame: has(Sign::Frame),
    }
}
