//! A web server's access log. The status says what failed, whatever the address says.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use memchr::memmem;

use super::request::Request;
use super::templates::{mix, time};
use super::{Paste, counted, server_log, trace};
use crate::text::excerpt::failures;
use crate::text::excerpt::item::{Item, Reading, clipped, fading, listing};
use crate::text::excerpt::pieces::slice;
use crate::text::excerpt::sample::{self, Line, READ_BYTES};

/// Of requests that differ only in their figures, this many of the newest can be shown.
const NEWEST: usize = 12;

/// Requests with one status, whose targets differ only in their figures.
struct Group<'a> {
    status: u16,
    count: usize,
    first: Line<'a>,
    newest: Vec<(Line<'a>, Request<'a>)>,
}

pub(super) fn read(paste: &Paste) -> Option<Reading> {
    let text = paste.text;
    let is_request = |line: &Line| Request::of(line.bytes).is_some();
    // With traces between the requests, the reader wants those.
    let has_traces = || trace::is_in(text) && server_log::is_server_log(paste);
    if paste.sample.share(is_request) < 0.6 || has_traces() || paste.is_build_log() {
        return None;
    }
    let mut reading = Reading::of(sample::body(text, is_request));
    let mut groups: BTreeMap<(u16, u64), Group> = BTreeMap::new();
    let mut clients: BTreeMap<&[u8], usize> = BTreeMap::new();
    let mut has_other_lines = false;
    for line in lines_to_read(text, reading.body.clone()) {
        let Some(request) = Request::of(line.bytes) else {
            has_other_lines = true;
            continue;
        };
        if let Some(client) = client(&line) {
            *clients.entry(client).or_default() += 1;
        }
        let group = groups.entry((request.status, route(request.target)));
        let group = group.or_insert_with(|| Group {
            status: request.status,
            count: 0,
            first: line,
            newest: Vec::new(),
        });
        group.count += 1;
        if group.newest.len() == NEWEST {
            group.newest.remove(0);
        }
        group.newest.push((line, request));
    }
    let mut groups: Vec<Group> = groups.into_values().collect();
    groups.sort_by_key(|group| Reverse((group.count, group.first.start)));
    reading.notes = notes(text, reading.body.clone(), &groups, clients);
    reading.notes.extend(failed_targets(&groups, paste.room));
    let mut turns: BTreeMap<u16, usize> = BTreeMap::new();
    for group in &groups {
        let turn = turns.entry(group.status).or_default();
        if *turn < paste.most_items() {
            group.add_to(&mut reading, *turn);
        }
        *turn += 1;
    }
    // An application may write its own failures between the requests.
    let others = if has_other_lines {
        reading.body.clone()
    } else {
        0..0
    };
    for failure in failures::surest(text, others) {
        if !sample::lines(text, sample::line_start(text, failure.start)..failure.end)
            .any(|line| is_request(&line))
        {
            reading.add(Item::verbatim(failure, 6.0).growing(0.4, reading.body.end));
        }
    }
    Some(reading)
}

/// The lines that are read of any text, and in a huge one also the server's failures between them.
fn lines_to_read(text: &[u8], body: Range<usize>) -> Vec<Line<'_>> {
    /// Enough for any log in which failures are the exception.
    const MOST_BETWEEN: usize = 500;
    let (mut lines, mut read_to) = (Vec::new(), body.start);
    for stretch in sample::stretches(text, body, READ_BYTES) {
        let between = slice(text, read_to..stretch.start);
        let failed =
            memmem::find_iter(between, b"\" 50").filter(|at| between.get(at + 5) == Some(&b' '));
        for at in failed.take(MOST_BETWEEN) {
            let start = read_to + sample::line_start(between, at);
            if lines.last().is_none_or(|last: &Line| last.end <= start) {
                lines.extend(sample::lines(text, start..stretch.start).next());
            }
        }
        read_to = stretch.end;
        lines.extend(sample::lines(text, stretch));
    }
    lines
}

/// The first word of a line in the common format, where the time follows it in brackets.
fn client<'a>(line: &Line<'a>) -> Option<&'a [u8]> {
    let mut words = line.head().split(|byte| *byte == b' ');
    words
        .next()
        .filter(|_| words.nth(2).is_some_and(|word| word.starts_with(b"[")))
}

/// A hash of a target, in which all segments that hold an id are the same.
fn route(target: &[u8]) -> u64 {
    let is_id = |segment: &[u8]| {
        segment.len() > 2 && segment.iter().any(u8::is_ascii_digit)
            || segment.iter().all(u8::is_ascii_digit)
    };
    let segments = target.split(|byte| *byte == b'/');
    segments.fold(0, |hash, segment| {
        mix(hash, if is_id(segment) { b"0" } else { segment })
    })
}

impl Group<'_> {
    /// `turn` is the group's place among those of its status, the most frequent first.
    fn add_to(&self, reading: &mut Reading, turn: usize) {
        let worth = match self.status {
            500.. => fading(10.0, turn, 30),
            400.. => fading(4.0, turn, 4),
            _ => fading(2.0, turn, 4),
        };
        for (age, (line, request)) in self.newest.iter().rev().enumerate() {
            let since =
                time(self.first.head()).map(|it| format!(", the first at {}", clipped(it, 40)));
            let remark = format!("{} such requests{}", self.count, since.unwrap_or_default());
            let shown = clipped(request.line.trim_ascii_end(), 300);
            let worth = match (age, self.status) {
                (0, _) => worth,
                (_, 500..) => fading(worth / 2.0, age, 4),
                _ => fading(worth / 10.0, age, 1),
            };
            let item = Item::rewritten(line.range(), &shown, worth);
            reading.add(item.remarking((age == 0 && self.count > 1).then_some(remark)));
        }
    }
}

/// The requests that failed, the server's faults first, where the room could not show a line of each.
fn failed_targets(groups: &[Group], room: u64) -> Option<String> {
    /// A request's line with its gap, about.
    const LINE_TOKENS: u64 = 70;
    let mut failed: Vec<&Group> = groups.iter().filter(|it| it.status >= 400).collect();
    if failed.len() as u64 * LINE_TOKENS <= room / 2 {
        return None;
    }
    failed.sort_by_key(|group| group.status < 500);
    let entry = |group: &&Group| {
        let (_, request) = group.newest.last()?;
        let target = clipped(request.target, 120);
        Some(match group.count {
            1 => format!("{} {target}", group.status),
            count => format!("{} {target} ×{count}", group.status),
        })
    };
    let entries: Vec<String> = failed.iter().filter_map(entry).collect();
    let list = listing(&entries, "\n", room / 2);
    Some(format!(
        "failed, where addresses that differ only in ids count as one:\n{list}"
    ))
}

fn notes(
    text: &[u8],
    body: Range<usize>,
    groups: &[Group],
    clients: BTreeMap<&[u8], usize>,
) -> Vec<String> {
    let mut statuses: BTreeMap<u16, usize> = BTreeMap::new();
    for group in groups {
        *statuses.entry(group.status).or_default() += group.count;
    }
    let requests = counted(statuses.values().sum(), "request");
    let requests = match body.len() > READ_BYTES {
        true => format!("which was sampled: all counts are of the {requests} read"),
        false => requests,
    };
    let ends = [
        body.start,
        sample::line_start(text, body.end.saturating_sub(1)),
    ];
    let span = match ends.map(|start| time(slice(text, start..start + 100))) {
        [Some(first), Some(last)] => {
            format!(", from {} to {}", clipped(first, 40), clipped(last, 40))
        }
        _ => String::new(),
    };
    let statuses = statuses
        .iter()
        .map(|(status, count)| format!("{status} ×{count}"));
    let mut clients: Vec<(&[u8], usize)> = clients.into_iter().collect();
    clients.sort_by_key(|(_, count)| Reverse(*count));
    let clients = clients
        .iter()
        .map(|(client, count)| format!("{} ×{count}", clipped(client, 40)));
    let clients: Vec<String> = clients.collect();
    let mut notes = vec![
        format!("an access log, {requests}{span}; referrers and browsers are left out"),
        format!(
            "statuses: {}",
            listing(&statuses.collect::<Vec<_>>(), ", ", 150)
        ),
    ];
    notes.extend((clients.len() > 1).then(|| format!("clients: {}", listing(&clients, ", ", 36))));
    notes
}
