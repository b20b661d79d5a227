//! A server's or a system's log: entries by template. The newest failure and rare entries come before old repeats.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::request::Request;
use super::templates::{self, Level, level, time};
use super::{Paste, counted, thinned, trace};
use crate::text::excerpt::item::{Item, Reading, clipped, fading, turns};
use crate::text::excerpt::pieces::slice;
use crate::text::excerpt::sample::{self, Line, READ_BYTES};
use crate::text::excerpt::{failures, line};
use crate::text::pattern;

const NEWEST_FAILURE_WORTH: f32 = 30.0;
/// Past this many templates, names in them are no longer looked for: such a log has no pattern to find.
const MOST_TEMPLATES: usize = 20_000;
/// A template is a flood if one entry in this many has it.
const FLOOD: usize = 20;
/// How much of an entry's line is shown.
const LINE_BYTES: usize = 400;

/// A line with a time, or a stray failure, and the lines under it.
#[derive(Clone, Copy)]
struct Entry<'a> {
    line: Line<'a>,
    end: usize,
    /// The template of its last cause, since one message may report any exception.
    cause: Option<u64>,
}

/// The entries of one template.
struct Group<'a> {
    count: usize,
    first: Entry<'a>,
    last: Entry<'a>,
    level: Level,
}

pub(super) fn read(paste: &Paste) -> Option<Reading> {
    let text = paste.text;
    if !is_server_log(paste) {
        return None;
    }
    let body = sample::body(text, |line| {
        opens_entry(line) || is_message(line) || trace::belongs(line)
    });
    let entries = entries_to_read(text, body.clone());
    let mut groups = groups(&entries);
    groups.sort_by_key(|group| Reverse(group.last.line.start));
    let mut reading = Reading::of(body.clone());
    reading.notes.push(note(&groups, body.len() > READ_BYTES)?);

    // A failure is often followed by a plainer line that reports it again, so the newest with a cause counts too.
    let failures = || groups.iter().filter(|group| group.level == Level::Failure);
    let newest = [
        failures().next(),
        failures().find(|group| group.last.cause.is_some()),
    ];
    let newest = newest.map(|group| group.map(|group| group.last.line.start));
    let mut level_turns: BTreeMap<Level, usize> = BTreeMap::new();
    let mut family_turns: BTreeMap<(Level, u64), usize> = BTreeMap::new();
    for (age, group) in groups.iter().enumerate() {
        let family = family_turns
            .entry((group.level, group.family()))
            .or_default();
        let turn = level_turns.entry(group.level).or_default();
        let worth = match group.level {
            _ if newest.contains(&Some(group.last.line.start)) => NEWEST_FAILURE_WORTH,
            Level::Failure => fading(10.0, *turn, 30),
            Level::Warning => fading(5.0, *turn, 30),
            // The last entry says how things stand.
            Level::Routine if age == 0 => 8.0,
            Level::Routine => fading(3.0, *turn, 200),
        };
        let is_newest_failure = worth == NEWEST_FAILURE_WORTH;
        // What is said often matters less, but a flood is news in itself.
        let rarity = match group.count * FLOOD >= entries.len() {
            true => 1.0,
            false => fading(1.0, group.count.ilog2().min(6) as usize, 12),
        };
        let worth = if is_newest_failure {
            worth
        } else {
            fading(worth * rarity, *family, 3)
        };
        if *family < paste.most_items() {
            group.add_to(text, &mut reading, worth, is_newest_failure);
        }
        *turn += usize::from(*family == 0);
        *family += 1;
    }
    add_samples(paste, entries, &mut reading);
    Some(reading)
}

fn opens_entry(line: &Line) -> bool {
    line.indent() == 0 && time(line.bytes).is_some()
}

/// Whether `line` reports a failure of its own, as a crash on standard error does, with no time before it.
fn is_stray_failure(line: &Line, under: &Entry) -> bool {
    let is_its_own = !line.is_blank() && !trace::belongs(line) && !is_message(line);
    is_its_own
        && level(under.line.bytes) <= Some(Level::Routine)
        && Entry::of(*line).level() == Level::Failure
}

/// Whether this is the second line of an entry, in which `java.util.logging` puts the level and the message.
fn is_message(line: &Line) -> bool {
    let levels = ["INFO: ", "WARNING: ", "SEVERE: ", "FINE: ", "CONFIG: "];
    levels
        .iter()
        .any(|it| line.bytes.starts_with(it.as_bytes()))
}

pub(super) fn is_server_log(paste: &Paste) -> bool {
    static SYSLOG: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^(?:(?:<[0-9]+>)?[A-Z][a-z]{2} +[0-9]+ [0-9:.]+ \S+ [^:]+: |\S+ \S+ \S+\[[0-9]+\]: |\[ *[0-9]+\.[0-9]{6}\] )",
        )
    });
    let sample = &paste.sample;
    let entries: Vec<&Line> = sample.lines.iter().filter(|it| opens_entry(it)).collect();
    let others = sample.count(|it| !opens_entry(it) && !is_message(it) && !trace::belongs(it));
    let is_marked = |line: &Line| level(line.bytes).is_some() || SYSLOG.is_match(line.head());
    let marked = sample.count(|line| opens_entry(line) && is_marked(line) || is_message(line));
    let is_marked_log = 2 * marked >= entries.len() && 2 * entries.len() >= others;
    // A runner puts a time before each line of a build too, but those lines neither state a level nor start alike.
    let is_plain_log = || {
        let is_routine = |line: &Line| line::meaning(&line::clean(line.head())).is_routine;
        let is_record = |line: &Line| line.bytes.starts_with(b"{");
        let start = |line: &&Line| templates::hash(templates::words(line.head()).take(1));
        let starts: BTreeSet<u64> = entries.iter().map(start).collect();
        entries.len() > 9 * others
            && 5 * starts.len() <= entries.len()
            && sample.share(is_record) < 0.5
            && sample.share(is_routine) < 0.02
    };
    // Between long traces, the sample may meet no entry at all.
    let is_mostly_traces = || {
        sample.share(trace::is_frame) > 0.5
            && sample::first_lines(paste.text).any(|line| opens_entry(&line) && is_marked(&line))
    };
    (entries.len() >= 3 && (is_marked_log || is_plain_log()) || is_mostly_traces())
        && !paste.is_build_log()
}

fn entries(text: &[u8], range: Range<usize>) -> impl Iterator<Item = Entry<'_>> {
    let mut lines = sample::lines(text, range);
    let mut next = lines.find(opens_entry);
    std::iter::from_fn(move || {
        let mut entry = Entry::of(next.take()?);
        for line in lines.by_ref() {
            if opens_entry(&line) || is_stray_failure(&line, &entry) {
                next = Some(line);
                break;
            }
            if entry.end == entry.line.end && is_message(&line) {
                entry.line.bytes = slice(text, entry.line.start..line.start + line.bytes.len());
                entry.line.end = line.end;
            }
            entry.end = line.end;
            if trace::is_cause(&line) {
                entry.cause = Some(templates::hash(templates::words(line.head())));
            }
        }
        Some(entry)
    })
}

/// The entries that are read of any log, and in a huge one also the failures between them.
fn entries_to_read(text: &[u8], body: Range<usize>) -> Vec<Entry<'_>> {
    /// An entry with its trace is rarely longer.
    const ENTRY_BYTES: usize = 32 << 10;
    let stretches = sample::stretches(text, body.clone(), READ_BYTES);
    let unread = if stretches.len() > 1 {
        body.clone()
    } else {
        0..0
    };
    let read = stretches.into_iter().flat_map(|range| entries(text, range));
    let mut all: Vec<Entry> = read.collect();
    for failure in failures::surest(text, unread) {
        let from = failure.start.saturating_sub(ENTRY_BYTES);
        let near = sample::line_start(text, from)..body.end.min(failure.end + ENTRY_BYTES);
        all.extend(entries(text, near).find(|entry| entry.end > failure.start));
    }
    all.sort_by_key(|entry| entry.line.start);
    all.dedup_by_key(|entry| entry.line.start);
    all
}

fn groups<'a>(entries: &[Entry<'a>]) -> Vec<Group<'a>> {
    let mut exact: BTreeMap<(u64, Option<u64>), Group> = BTreeMap::new();
    for &entry in entries {
        let status = Request::of(entry.line.head()).map(|request| request.status.into());
        let template = templates::hash(templates::words(entry.line.head()).chain(status));
        let group = exact.entry((template, entry.cause));
        let group = group.or_insert_with(|| Group {
            count: 0,
            first: entry,
            last: entry,
            level: entry.level(),
        });
        group.count += 1;
        group.last = entry;
    }
    if exact.len() > MOST_TEMPLATES {
        return exact.into_values().collect();
    }
    let lines: Vec<&[u8]> = exact.values().map(|it| it.last.line.head()).collect();
    let mut merged: BTreeMap<(u64, Option<u64>, Level), Group> = BTreeMap::new();
    for (template, group) in templates::without_names(&lines)
        .into_iter()
        .zip(exact.into_values())
    {
        let key = (template, group.last.cause, group.level);
        merged
            .entry(key)
            .and_modify(|it| it.absorb(&group))
            .or_insert(group);
    }
    merged.into_values().collect()
}

impl<'a> Entry<'a> {
    fn of(line: Line<'a>) -> Self {
        Self {
            line,
            end: line.end,
            cause: None,
        }
    }

    /// The level of a request's status, or the one that the entry states, or else the one that its words suggest.
    fn level(&self) -> Level {
        let by_words = || {
            let surely = line::meaning(&line::clean(self.line.head())).failure;
            match surely {
                _ if self.cause.is_some() => Level::Failure,
                8.0.. => Level::Failure,
                3.0.. => Level::Warning,
                _ => Level::Routine,
            }
        };
        let by_status = Request::of(self.line.head()).map(|request| match request.status {
            500.. => Level::Failure,
            400.. => Level::Warning,
            _ => Level::Routine,
        });
        match by_status.max(level(self.line.bytes)) {
            Some(Level::Routine) if self.cause.is_some() => Level::Warning,
            Some(stated) => stated,
            None => by_words(),
        }
    }
}

impl Group<'_> {
    fn absorb(&mut self, other: &Self) {
        self.count += other.count;
        self.first = std::cmp::min_by_key(self.first, other.first, |it| it.line.start);
        self.last = std::cmp::max_by_key(self.last, other.last, |it| it.line.start);
    }

    /// Groups that start alike are of a family. A hundred of one must leave room for the one of another.
    fn family(&self) -> u64 {
        let words: Vec<u64> = templates::words(self.last.line.head()).collect();
        // The last word of a short line is often a name.
        let length = words.len().div_ceil(3).max(3);
        let length = length.min(words.len().saturating_sub(1));
        templates::hash(words.into_iter().take(length))
    }

    fn add_to(&self, text: &[u8], reading: &mut Reading, worth: f32, is_newest_failure: bool) {
        let Entry { line, end, .. } = self.last;
        let remark = match time(self.first.line.bytes) {
            Some(since) => format!("last of {}, since {}", self.count, clipped(since, 40)),
            None => format!("last of {}", self.count),
        };
        // A JSON entry holds its trace in its one line.
        let shown = clipped(
            line.bytes,
            LINE_BYTES * if is_newest_failure { 3 } else { 1 },
        );
        let item = Item::rewritten(line.range(), &shown, worth)
            .remarking((self.count > 1).then_some(remark));
        let entry = reading.add(item);
        if end > line.end {
            trace::add(text, line.end..end, reading, entry, worth);
        }
        if is_newest_failure && line.start > reading.body.start {
            let before = sample::line_start(text, line.start - 1);
            if sample::lines(text, before..line.start).all(|it| opens_entry(&it)) {
                reading.add(Item::line_at(text, before, 2.0));
            }
        }
    }
}

/// The last entries, and some from throughout, for the room that the templates leave.
fn add_samples(paste: &Paste, entries: Vec<Entry>, reading: &mut Reading) {
    const LAST: usize = 10;
    let item = |entry: &Entry, worth| {
        Item::rewritten(
            entry.line.range(),
            &clipped(entry.line.bytes, LINE_BYTES),
            worth,
        )
    };
    for (age, entry) in entries.iter().rev().take(LAST).enumerate() {
        reading.add(item(entry, fading(0.2, age, 2)));
    }
    let samples = thinned(entries, paste.most_items());
    for (turn, entry) in turns(samples.len()).into_iter().zip(&samples) {
        reading.add(item(entry, fading(0.05, turn, 4)));
    }
}

fn note(groups: &[Group], is_sampled: bool) -> Option<String> {
    let ends = groups.iter().flat_map(|it| [it.first.line, it.last.line]);
    let times = ends.filter_map(|line| Some((line.start, time(line.bytes)?)));
    let [first, last] = [times.clone().min()?, times.max()?].map(|(_, time)| clipped(time, 40));
    let count = |level| {
        groups
            .iter()
            .filter(|it| it.level == level)
            .map(|it| it.count)
            .sum()
    };
    let all: usize = groups.iter().map(|group| group.count).sum();
    let sampled = if is_sampled {
        "; it was sampled, and all counts are of the entries read"
    } else {
        ""
    };
    Some(format!(
        "a log from {first} to {last}: {all} entries of {}, with {} and {}{sampled}",
        counted(groups.len(), "kind"),
        counted(count(Level::Failure), "failure"),
        counted(count(Level::Warning), "warning"),
    ))
}
