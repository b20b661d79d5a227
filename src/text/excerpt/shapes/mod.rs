//! The kinds of text that people paste. Each module knows one: how to tell it, and what its reader looks for.

mod access_log;
mod asked;
mod contents;
mod diff;
mod figures;
mod html;
mod json;
mod lock;
mod parts;
mod passages;
mod prose;
mod request;
mod server_log;
mod settings;
mod source;
mod sql;
mod table;
mod templates;
mod terraform;
mod trace;
mod values;
mod xml;
mod yaml;

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::bare::{self, Bare};
use super::item::Reading;
use super::pieces::slice;
use super::sample::{MARGIN_BYTES, Sample};
use crate::text::pattern;

/// A text that is to be read.
struct Paste<'a> {
    text: &'a [u8],
    sample: Sample<'a>,
    /// The tokens that its excerpt may take.
    room: u64,
    question: &'a str,
    /// Some lines share rare words with the question.
    has_hits: bool,
}

/// Reads a paste, or declines because it has another shape.
type Shape = fn(&Paste) -> Option<Reading>;

/// Those with the surest signs come first.
const SHAPES: [Shape; 15] = [
    diff::read,
    json::notebook::read,
    terraform::read,
    lock::read,
    sql::read,
    html::read,
    xml::read,
    access_log::read,
    table::read,
    server_log::read,
    json::read,
    yaml::read,
    settings::read,
    source::read,
    prose::read,
];

pub(super) fn read(text: &[u8], room: u64, question: &str, has_hits: bool) -> Option<Reading> {
    let inside = bare::fenced(text).unwrap_or(0..text.len());
    let text = slice(text, inside.clone());
    let read = |text, sample| {
        let paste = Paste {
            text,
            sample,
            room,
            question,
            has_hits,
        };
        SHAPES.iter().find_map(|shape| shape(&paste))
    };
    let sample = Sample::of(text);
    let reading = match &Bare::of(text, &sample) {
        Some(bare) => bare.restore(read(&bare.text, Sample::of(&bare.text))?),
        None => read(text, sample)?,
    };
    Some(reading.moved(|at| inside.start + at))
}

impl Paste<'_> {
    /// The most items of one kind that the room could show.
    fn most_items(&self) -> usize {
        usize::try_from(self.room / 4).unwrap_or(usize::MAX)
    }

    /// The most running text that is read: enough to fill the room several times.
    fn most_bytes(&self) -> usize {
        self.most_items().saturating_mul(64).max(2 << 20)
    }

    /// Whether it has several blocks of code, which may look like any shape.
    fn is_markdown(&self) -> bool {
        let start = slice(self.text, 0..1 << 20);
        memchr::memmem::find_iter(start, b"\n```").nth(5).is_some()
    }

    /// Whether a build or a test run wrote this. Its parts may look like any shape, but its reader wants the failure.
    fn is_build_log(&self) -> bool {
        static SIGNS: LazyLock<Regex> = LazyLock::new(|| {
            pattern(concat!(
                r"(?m)^(?:[^A-Za-z\n]{0,30}(?:[TZ][^A-Za-z\n]{0,24}){0,2}|.{0,40}(?:INFO|ERROR)\] )",
                r"(?:##\[[a-z]+\]|\[Pipeline\] |section_(?:start|end):|Finished: FAILURE|ERROR: Job failed",
                r"|BUILD (?:FAILED|FAILURE|SUCCESS)|Scanning for projects|> Task :|npm (?:ERR!|error) ",
                r"|g?make(?:\[[0-9]+\])?: (?:\*\*\*|Entering|Leaving)|ninja: build stopped|RPM build errors",
                r"|dpkg-buildpackage: |short test summary|test session starts|test result: |error: could not compile)"
            ))
        });
        let end = self.text.len();
        let margins = [0..MARGIN_BYTES, end.saturating_sub(MARGIN_BYTES)..end];
        let margins = margins.into_iter().map(|range| slice(self.text, range));
        let sampled = self.sample.lines.iter().map(|line| line.head());
        margins.chain(sampled).any(|part| SIGNS.is_match(part))
    }
}

/// "1 file", "2 files".
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// At most `most` of `things`, evenly spread.
fn thinned<T>(things: Vec<T>, most: usize) -> Vec<T> {
    let step = things.len().div_ceil(most.max(1)).max(1);
    things.into_iter().step_by(step).collect()
}
