//! The lines under a log's entry, most often a stack trace: its causes, and the application's own frames.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::text::excerpt::item::{Item, Reading, fading};
use crate::text::excerpt::sample::{self, Line};
use crate::text::pattern;

/// No more of a trace is read. One of a stack overflow has about a thousand lines.
const MOST_LINES: usize = 3000;

static FRAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"^\s+(?:at \S|File ".*", line |from \S+:[0-9]|/\S+\.go:[0-9])|^#[0-9]+ /"#)
});
static CAUSE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^(?:\s*Caused by|\s*\[cause\]| ---> |panic: |[\w.$]*(?:Exception|Error|Throwable|Exit|Timeout|DoesNotExist)(?: \[\w+\])?(?::|$))",
    )
});
/// Frames of a runtime, a framework or an installed package.
static FOREIGN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"at (?:\S+/)?(?:javax?|jakarta|jdk|sun|com\.sun|kotlinx?|scala|akka|reactor|feign|okhttp3|android|System|Microsoft",
        r"|org\.(?:springframework|apache|hibernate|eclipse|junit|h2|postgresql|mybatis|glassfish|jboss|aspectj)",
        r"|io\.(?:netty|undertow|grpc|micrometer|vertx)|com\.(?:zaxxer|mysql|fasterxml|google|alibaba))\.",
        r"|\$\$|-packages/|/lib/python|node_modules/|node:|/go/(?:src|pkg)/|/gems/|/vendor/|/rustc/|/\.cargo/"
    ))
});

/// Logback says where a class came from. One from no library's jar is the application's, whatever its package.
static OWN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\.java:[0-9]+\) ~?\[(?:classes!?/|main/|!/)"));

/// Whether a text holds a trace of Java, JavaScript or Python.
pub(super) fn is_in(text: &[u8]) -> bool {
    let signs = ["\n\tat ", "\n    at ", "\nTraceback ("];
    signs
        .iter()
        .any(|sign| memchr::memmem::find(text, sign.as_bytes()).is_some())
}

pub(super) fn is_frame(line: &Line) -> bool {
    FRAME.is_match(line.head())
}

/// Whether a line is part of a trace, however it is indented.
pub(super) fn belongs(line: &Line) -> bool {
    const STARTS: [&[u8]; 4] = [
        b"Traceback (",
        b"During handling",
        b"The above exception",
        b"goroutine ",
    ];
    line.indent() > 0 || is_cause(line) || STARTS.iter().any(|start| line.bytes.starts_with(start))
}

pub(super) fn is_cause(line: &Line) -> bool {
    !line.bytes.starts_with(b"\tat ") && CAUSE.is_match(line.head())
}

/// Adds what matters of the lines in `range`, under the item `entry` of this `worth`.
pub(super) fn add(
    text: &[u8],
    range: Range<usize>,
    reading: &mut Reading,
    entry: usize,
    worth: f32,
) {
    let lines: Vec<Line> = sample::lines(text, range.clone())
        .take(MOST_LINES)
        .collect();
    let mut add = |item: Item| reading.add(item.needing(Some(entry)));
    // Python prints the innermost cause first, and the innermost frame last. The others do the reverse.
    let is_python = lines
        .iter()
        .any(|line| line.bytes.starts_with(b"  File \""));
    let mut causes: Vec<&Line> = lines.iter().filter(|line| is_cause(line)).collect();
    if !is_python {
        causes.reverse();
    }
    for (depth, cause) in causes.iter().enumerate() {
        let is_outermost = depth + 1 == causes.len();
        let share = match depth {
            0 => 0.99,
            _ if is_outermost => 0.6,
            _ => 0.4,
        };
        add(Item::line_at(text, cause.start, worth * share).growing(0.4, range.end));
    }

    let innermost = causes.first().map_or(range.start, |cause| cause.start);
    let mut frames: Vec<&Line> = lines.iter().filter(|line| is_frame(line)).collect();
    frames.sort_by_key(|frame| {
        let is_of_another_cause = (frame.start < innermost) != is_python;
        (is_of_another_cause, frame.start.abs_diff(innermost))
    });
    frames.retain(|frame| OWN.is_match(frame.head()) || !FOREIGN.is_match(frame.head()));
    // No list knows every framework, so each package has its own turns, and the application's are among the first.
    let mut turns: BTreeMap<&[u8], usize> = BTreeMap::new();
    let mut shown = std::collections::BTreeSet::new();
    for frame in frames.iter().filter(|frame| shown.insert(frame.bytes)) {
        let turn = turns.entry(package(frame)).or_default();
        // Python shows the frame's code in the next line.
        let code = sample::lines(text, frame.end..range.end)
            .next()
            .filter(|_| is_python);
        let until = code.map_or(frame.end, |code| code.end);
        add(Item::line_at(text, frame.start, fading(worth * 0.8, *turn, 2)).growing(0.9, until));
        *turn += 1;
    }
    if !range.is_empty() {
        let share = if causes.is_empty() { 0.6 } else { 0.1 };
        add(Item::line_at(text, range.start, worth * share).growing(0.7, range.end));
    }
}

/// The first two parts of a frame's dotted name. Frames that name a file all have the same.
fn package<'a>(frame: &Line<'a>) -> &'a [u8] {
    let name = frame
        .head()
        .trim_ascii_start()
        .strip_prefix(b"at ")
        .unwrap_or_default();
    let name = name
        .split(|byte| b"( ".contains(byte))
        .next()
        .unwrap_or_default();
    let second_dot = memchr::memchr_iter(b'.', name).nth(1);
    second_dot
        .and_then(|end| name.get(..end))
        .unwrap_or_default()
}
