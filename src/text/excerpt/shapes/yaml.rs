//! YAML. Its parts are its documents, such as the objects of Kubernetes, and the keys and items of whatever is large.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::parts::{MOST_PARTS, Outline, Part, Weight};
use super::{Paste, counted};
use crate::text::excerpt::item::{Reading, clipped};
use crate::text::excerpt::nesting::level;
use crate::text::excerpt::sample::{self, Line};
use crate::text::pattern;

/// Keys that lie deeper are no parts. Each level costs a pass over the text, so a huge one gets only those that are listed.
const MOST_DEPTH: usize = 16;
/// Keys down to this depth are always listed, such as the schemas of an API.
const LISTED_DEPTH: usize = 3;
/// What a key's line adds to a list that has its name: perhaps its value.
const KEY_WORTH: f32 = 1.5;

static KEY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"^\s*(?:- +)*(?:"[^"]*"|'[^']*'|[\w./$@<\x80-\xFF][^\s,]*):(?: |$)"#)
});

/// What a mapping says of itself.
#[derive(Default)]
struct Identity<'a> {
    kind: Option<&'a [u8]>,
    name: Option<&'a [u8]>,
    /// Its first key that is not about itself.
    substance: Option<usize>,
}

pub(super) fn read(paste: &Paste) -> Option<Reading> {
    static TELLING: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        let keys = ["image|reason|error", "replicas|host|schedule|storage|port"];
        keys.map(|keys| pattern(&format!(r"(?m)^ *(?:- )?(?:{keys}): +[^\s|>{{]")))
    });
    let text = paste.text;
    if !is_yaml(paste) {
        return None;
    }
    let start = sample::body(text, |line| line.indent() == 0 && belongs(line)).start;
    let body = start..sample::body(text, belongs).end;
    let documents = documents(text, body.clone());
    if documents.len() > MOST_PARTS {
        return None;
    }
    let mut parts = Vec::new();
    for (nth, document) in documents.iter().enumerate() {
        let identity = identity(text, document.clone());
        if documents.len() > 1 {
            let mut part = Part::at(
                text,
                document.start,
                "documents",
                (nth + 1).to_string().as_bytes(),
            );
            identity.rename(&mut part);
            parts.push(part);
        }
        // A few objects leave room to look into each.
        let is_open = identity.kind.is_none() || documents.len() <= 3;
        if documents.len() == 1 || is_open && is_large(paste, document) {
            let start = parts.last().map_or(document.start, |it| it.head.range.end);
            split(paste, start..document.end, "keys", 1, &mut parts);
        }
    }
    parts.first()?;
    unlist_deep_keys(&mut parts, paste.room);
    let mut reading = Reading::of(body);
    reading
        .notes
        .push(format!("YAML, {}", counted(documents.len(), "document")));
    (reading.is_nested, reading.is_timeless) = (true, true);
    Outline {
        parts,
        telling: &*TELLING,
    }
    .add_to(&mut reading, paste);
    Some(reading)
}

/// Deeper keys are shown level by level, as long as a whole level fits in place.
fn unlist_deep_keys(parts: &mut [Part], room: u64) {
    /// A key with its indentation and its gap, and as much again for what it holds.
    const KEY_TOKENS: u64 = 25;
    let count = |depth: &usize| parts.iter().filter(|it| it.depth <= *depth).count() as u64;
    let fitting = (LISTED_DEPTH..=MOST_DEPTH).take_while(|it| count(it) * KEY_TOKENS <= room);
    let listed = fitting.last().unwrap_or(LISTED_DEPTH);
    for part in parts.iter_mut().filter(|it| it.depth > listed) {
        part.weight = Weight::Minor;
    }
}

fn is_separator(line: &Line) -> bool {
    line.bytes == b"---" || line.bytes.starts_with(b"--- ")
}

fn is_content(line: &Line) -> bool {
    !line.is_blank() && !line.bytes.trim_ascii_start().starts_with(b"#") && !is_separator(line)
}

fn belongs(line: &Line) -> bool {
    !line.is_blank()
        && (!is_content(line)
            || line.indent() > 0
            || line.bytes.starts_with(b"- ")
            || KEY.is_match(line.head()))
}

fn is_yaml(paste: &Paste) -> bool {
    let sample = &paste.sample;
    let keys = sample.share(|line| KEY.is_match(line.head()));
    // Descriptions, scripts and comments may be most of a file.
    let is_declared =
        || sample::first_lines(paste.text).any(|line| line.bytes.starts_with(b"apiVersion: "));
    let comments = sample.share(|line| !is_content(line));
    let is_code = |line: &Line| line.bytes.ends_with(b";") || line.bytes.ends_with(b",");
    let is_nested = |line: &Line| line.indent() > 0 && is_content(line);
    sample.share(belongs) > 0.9
        && (keys > 0.4 * (1.0 - comments) && sample.share(is_code) < 0.15 || is_declared())
        && sample.share(is_nested) > 0.3 * (1.0 - comments)
        && !paste.is_build_log()
}

/// Those that hold something, each from its separator on. Manifests that `cat` has joined have none.
fn documents(text: &[u8], body: Range<usize>) -> Vec<Range<usize>> {
    let mut has_version = false;
    let separators = sample::lines(text, body.clone()).filter(|line| {
        let is_version = line.bytes.starts_with(b"apiVersion: ");
        let is_next = is_separator(line) || is_version && has_version;
        has_version = is_version || has_version && !is_next;
        is_next
    });
    let mut documents = ranges(
        std::iter::once(body.start).chain(separators.map(|it| it.start)),
        body.end,
    );
    documents.retain(|it| sample::lines(text, it.clone()).any(|line| is_content(&line)));
    documents
}

/// From each start to the next.
fn ranges(starts: impl Iterator<Item = usize>, end: usize) -> Vec<Range<usize>> {
    let bounds: Vec<usize> = starts.chain([end]).collect();
    bounds
        .array_windows()
        .map(|[start, end]| *start..*end)
        .collect()
}

/// Whether it would take about a quarter of the room.
fn is_large(paste: &Paste, range: &Range<usize>) -> bool {
    range.len() as u64 > paste.room
}

/// Makes a part of each outermost key or item in `range`, and splits those that are large.
fn split(paste: &Paste, range: Range<usize>, group: &str, depth: usize, parts: &mut Vec<Part>) {
    let text = paste.text;
    let deepest = if text.len() > paste.most_bytes() {
        LISTED_DEPTH
    } else {
        MOST_DEPTH
    };
    let mut outermost = usize::MAX;
    let starts = sample::lines(text, range.clone())
        .filter(is_content)
        .filter(|line| {
            outermost = outermost.min(level(line));
            level(line) == outermost
        });
    let members = ranges(
        starts.map(|line| line.start).take(MOST_PARTS + 1),
        range.end,
    );
    if parts.len() + members.len() > MOST_PARTS {
        return;
    }
    for member in members {
        let Some(line) = sample::lines(text, member.clone()).next() else {
            continue;
        };
        let (key, value) = entry(&line);
        let mut part = Part {
            depth,
            ..Part::at(text, member.start, group, key)
        };
        part.head.worth = KEY_WORTH;
        let mut is_whole = value.starts_with(b"|") || value.starts_with(b">");
        if line.bytes.trim_ascii_start().starts_with(b"-") {
            let identity = identity(text, member.clone());
            part.name = clipped(line.bytes.trim_ascii().get(2..).unwrap_or_default(), 60);
            identity.rename(&mut part);
            is_whole |= identity.kind.is_some();
        }
        let name = if depth == 1 {
            part.name.clone()
        } else {
            format!("{group}.{}", part.name)
        };
        parts.push(part);
        if !is_whole && is_large(paste, &member) && depth < deepest {
            split(paste, line.end..member.end, &name, depth + 1, parts);
        }
    }
}

/// A line's key and value, without a dash or quotes.
fn entry<'a>(line: &Line<'a>) -> (&'a [u8], &'a [u8]) {
    let bare = |bytes: &'a [u8]| match bytes.trim_ascii() {
        [b'"' | b'\'', inside @ .., b'"' | b'\''] => inside,
        bytes => bytes,
    };
    let words = line.head().trim_ascii();
    let words = words.strip_prefix(b"- ").unwrap_or(words);
    let colon = memchr::memmem::find(words, b": ")
        .unwrap_or(words.len() - usize::from(words.ends_with(b":")));
    let (key, value) = words.split_at(colon);
    (bare(key), bare(value.get(1..).unwrap_or_default()))
}

fn identity(text: &[u8], range: Range<usize>) -> Identity<'_> {
    let mut identity = Identity::default();
    // The columns of its own keys, and of those of its `metadata`.
    let (mut own, mut inner, mut in_metadata) = (None, None, false);
    for line in sample::lines(text, range).filter(is_content) {
        let is_item = level(&line) > line.indent();
        let column = line.indent() + 2 * usize::from(is_item);
        if column == *own.get_or_insert(column) {
            let (key, value) = entry(&line);
            in_metadata = key == b"metadata";
            match key {
                b"kind" => identity.kind = Some(value),
                b"name" | b"id" => identity.name = identity.name.or(Some(value)),
                b"apiVersion" | b"metadata" => {}
                _ => identity.substance = identity.substance.or(Some(line.start)),
            }
        } else if in_metadata
            && column == *inner.get_or_insert(column)
            && let (b"name", name) = entry(&line)
        {
            identity.name = Some(name);
        }
    }
    identity
}

impl Identity<'_> {
    /// Names a part by it. The keys that say so may stand anywhere in the part, so its head gets them as a remark.
    fn rename(&self, part: &mut Part) {
        if let Some(name) = self.name {
            part.name = clipped(name, 120);
        }
        if let Some(kind) = self.kind {
            part.group = clipped(kind, 60);
            let name = self.name.map(|_| format!(", name: {}", part.name));
            part.head.remark = Some(format!("kind: {}{}", part.group, name.unwrap_or_default()));
            part.opens_at = self.substance.filter(|at| *at >= part.head.range.end);
        }
    }
}
