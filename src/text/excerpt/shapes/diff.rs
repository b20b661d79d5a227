//! A unified diff: every file with its counts, then hunks spread over the files.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Paste, counted, thinned};
use crate::text::estimate;
use crate::text::excerpt::item::{Item, Reading, clipped, fading, listing, turns};
use crate::text::excerpt::sample::{self, Line};

/// How the lines between a file's first line and its hunks start.
const HEADERS: [&str; 14] = [
    "diff ",
    "Index: ",
    "====",
    "index ",
    "--- ",
    "+++ ",
    "new ",
    "deleted ",
    "old mode",
    "similarity ",
    "dissimilarity ",
    "rename ",
    "copy ",
    "Binary files ",
];
/// How the other lines of a diff, or of a list of commits with their diffs, start.
const OTHERS: [&str; 9] = [
    "+", "-", " ", "@@", "\\", "commit ", "Author:", "Date:", "From",
];
/// Changes to these are made by tools, and read by nobody.
const GENERATED: [&str; 7] = [
    ".lock",
    "-lock.json",
    "-lock.yaml",
    ".sum",
    ".min.js",
    ".map",
    ".snap",
];
const FILE_WORTH: f32 = 20.0;
const HUNK_WORTH: f32 = 3.0;

#[derive(Default)]
struct File {
    header: Range<usize>,
    path: String,
    /// What else happened to it.
    fate: String,
    added: usize,
    removed: usize,
    hunks: Vec<Hunk>,
}

struct Hunk {
    header: Range<usize>,
    first_change: Option<usize>,
    end: usize,
}

pub(super) fn read(paste: &Paste) -> Option<Reading> {
    let text = paste.text;
    let belongs = |line: &Line| starts_with_any(line, &HEADERS) || starts_with_any(line, &OTHERS);
    let has_hunk = sample::first_lines(text).any(|line| line.bytes.starts_with(b"@@ -"))
        || paste
            .sample
            .count(|line| line.bytes.starts_with(b"diff --git "))
            > 0
        || paste.sample.count(|line| line.bytes.starts_with(b"@@ -")) > 0;
    if !has_hunk || paste.sample.share(belongs) < 0.8 {
        return None;
    }
    let (files, commits) = parse(text, paste.most_items());
    let start = files.first()?.header.start;
    let start = commits.first().map_or(start, |it| it.start.min(start));
    let last = files.last()?;
    let mut reading = Reading::of(start..last.hunks.last().map_or(last.header.end, |it| it.end));

    let added: usize = files.iter().map(|file| file.added).sum();
    let removed: usize = files.iter().map(|file| file.removed).sum();
    let totals = totals(&files);
    let count = counted(totals.len(), "file");
    reading
        .notes
        .push(format!("a diff of {count}, +{added} -{removed}"));
    // Names cost less in a list than in their places, where each needs a gap.
    let mut spent = 0;
    let fit_in_place = files.iter().all(|file| {
        spent += file.heading(0.0).cost_alone(text);
        spent <= paste.room / 10 * 7
    });
    if !fit_in_place {
        let list = list(&totals, paste.room / 10 * 9);
        reading.notes.push(format!("files:\n{list}"));
    }

    let commits = thinned(commits, paste.most_items());
    for (turn, subject) in turns(commits.len()).into_iter().zip(commits) {
        reading.add(Item::verbatim(subject, fading(2.0 * HUNK_WORTH, turn, 10)));
    }
    let count = files.len().min(paste.most_items());
    let step = files.len().div_ceil(count.max(1));
    let mut turns = turns(files.len().div_ceil(step)).into_iter();
    for (index, file) in files.iter().enumerate() {
        let worth = if fit_in_place {
            FILE_WORTH
        } else {
            f32::MIN_POSITIVE
        };
        let heading = reading.add(file.heading(worth));
        if let Some(turn) = (index % step == 0).then(|| turns.next()).flatten() {
            file.add_hunks(text, &mut reading, heading, turn, count);
        }
    }
    Some(reading)
}

fn starts_with_any(line: &Line, starts: &[&str]) -> bool {
    starts
        .iter()
        .any(|start| line.bytes.starts_with(start.as_bytes()))
}

/// The files, each with at most `most_hunks`, and the subject line of each commit.
fn parse(text: &[u8], most_hunks: usize) -> (Vec<File>, Vec<Range<usize>>) {
    let (mut files, mut subjects) = (Vec::<File>::new(), Vec::new());
    let (mut in_hunk, mut awaits_subject) = (false, false);
    for line in sample::lines(text, 0..text.len()) {
        let in_header = files.last().is_some_and(|it| it.header.end == line.start);
        if !in_header && opens_file(text, &line) || line.bytes.starts_with(b"diff --git ") {
            let mut file = File::default();
            file.header.start = line.start;
            file.read_header(&line);
            files.push(file);
            (in_hunk, awaits_subject) = (false, false);
            continue;
        }
        match (files.last_mut(), line.bytes) {
            (Some(file), _) if in_header && starts_with_any(&line, &HEADERS) => {
                file.read_header(&line)
            }
            (Some(file), [b'@', b'@', ..]) => {
                in_hunk = true;
                file.hunks.truncate(most_hunks);
                file.hunks.push(Hunk {
                    header: line.range(),
                    first_change: None,
                    end: line.end,
                });
            }
            // A patch by mail ends in a signature.
            (_, b"-- ") => in_hunk = false,
            (Some(file), [b'+' | b'-' | b' ' | b'\\', ..]) if in_hunk => file.read_change(&line),
            (_, []) => {}
            (_, bytes) => {
                in_hunk = false;
                if bytes.starts_with(b"Subject: ") || awaits_subject && bytes.starts_with(b"    ") {
                    subjects.push(Item::line_at(text, line.start, 0.0).range);
                    awaits_subject = false;
                }
                awaits_subject |= bytes.starts_with(b"commit ");
            }
        }
    }
    (files, subjects)
}

fn opens_file(text: &[u8], line: &Line) -> bool {
    let next = text.get(line.end..).unwrap_or_default();
    match line.bytes.first() {
        Some(b'-') => line.bytes.starts_with(b"--- ") && next.starts_with(b"+++ "),
        Some(b'd' | b'I') => starts_with_any(line, &["diff -", "Index: "]),
        _ => false,
    }
}

impl File {
    fn read_header(&mut self, line: &Line) {
        self.header.end = line.end;
        let words = clipped(line.bytes, 600);
        let after = |start: &str| words.strip_prefix(start);
        if let Some(paths) = after("diff ").or(after("Index: ")) {
            let last = paths.rsplit_once(" b/").or(paths.rsplit_once(' '));
            self.path = last.map_or(paths, |(_, path)| path).to_owned();
        } else if let Some(path) = after("+++ ").or(after("--- ")) {
            let path = path.split('\t').next().unwrap_or(path).trim_matches('"');
            if path == "/dev/null" {
                self.fate = if words.starts_with('+') {
                    " deleted"
                } else {
                    " new"
                }
                .into();
            } else {
                let bare = path.strip_prefix("a/").or(path.strip_prefix("b/"));
                self.path = bare.unwrap_or(path).to_owned();
            }
        } else if let Some(old) = after("rename from ") {
            self.fate = format!(" renamed from {old}");
        } else if let Some(fate) = ["new file", "deleted file"]
            .into_iter()
            .find(|it| words.starts_with(it))
        {
            self.fate = format!(" {}", fate.trim_end_matches(" file"));
        } else if words.starts_with("Binary") {
            self.fate += " binary";
        }
    }

    fn read_change(&mut self, line: &Line) {
        let (is_added, is_removed) = (line.bytes.starts_with(b"+"), line.bytes.starts_with(b"-"));
        self.added += usize::from(is_added);
        self.removed += usize::from(is_removed);
        if let Some(hunk) = self.hunks.last_mut() {
            hunk.end = line.end;
            if (is_added || is_removed) && line.bytes.len() > 1 {
                hunk.first_change.get_or_insert(line.start);
            }
        }
    }

    fn heading(&self, worth: f32) -> Item {
        let Self {
            path,
            added,
            removed,
            fate,
            ..
        } = self;
        let line = format!("diff {path} +{added} -{removed}{fate}");
        Item::rewritten(self.header.clone(), &line, worth).heading()
    }

    /// Each hunk from its first change on. No file has its second hunk before all `files` had their first.
    fn add_hunks(
        &self,
        text: &[u8],
        reading: &mut Reading,
        heading: usize,
        turn: usize,
        files: usize,
    ) {
        let is_generated = GENERATED.iter().any(|end| self.path.ends_with(end));
        let is_dull = is_generated || self.fate == " deleted";
        let worth = if is_dull {
            HUNK_WORTH / 20.0
        } else {
            HUNK_WORTH
        };
        for (round, hunk) in turns(self.hunks.len()).into_iter().zip(&self.hunks) {
            let worth = fading(worth, round * files + turn, 6);
            let header = Item::line_at(text, hunk.header.start, worth / 100.0);
            let header = reading.add(header.needing(Some(heading)).growing(0.99, hunk.end));
            if let Some(at) = hunk.first_change {
                let change = Item::line_at(text, at, worth).growing(0.93, hunk.end);
                reading.add(change.needing(Some(header)));
            }
        }
    }
}

/// The lines added to and removed from each path, over all commits.
fn totals(files: &[File]) -> BTreeMap<&str, (usize, usize, &str)> {
    let mut totals = BTreeMap::new();
    for file in files {
        let total = totals.entry(&*file.path).or_insert((0, 0, &*file.fate));
        total.0 += file.added;
        total.1 += file.removed;
    }
    totals
}

#[derive(Default)]
struct Folder<'a> {
    names: Vec<&'a str>,
    /// Each name with its counts.
    counts: Vec<String>,
    added: usize,
    removed: usize,
}

/// The fullest list that `tokens` pay for: of paths, of names by folder with or without counts, or of folders alone.
fn list(totals: &BTreeMap<&str, (usize, usize, &str)>, tokens: u64) -> String {
    let (mut with_fates, mut paths) = (Vec::new(), Vec::new());
    let mut folders: BTreeMap<&str, Folder> = BTreeMap::new();
    for (path, (added, removed, fate)) in totals {
        with_fates.push(format!("{path} +{added} -{removed}{fate}"));
        paths.push(format!("{path} +{added} -{removed}"));
        let (folder, name) = path.rsplit_once('/').unwrap_or((".", path));
        let folder = folders.entry(folder).or_default();
        folder.names.push(name);
        folder.counts.push(format!("{name} +{added} -{removed}"));
        folder.added += added;
        folder.removed += removed;
    }
    let by_folder = |files: fn(&Folder) -> String| -> Vec<String> {
        let line = |(path, folder)| format!("{path}/: {}", files(folder));
        folders.iter().map(line).collect()
    };
    let counts = by_folder(|folder| folder.counts.join(", "));
    let names = by_folder(|folder| folder.names.join(" "));
    let lists = [with_fates, paths, counts, names].map(|lines| lines.join("\n"));
    if let Some(list) = lists.into_iter().find(|list| estimate(list) <= tokens) {
        return list;
    }
    let mut folders: Vec<_> = folders.into_iter().collect();
    folders.sort_by_key(|(_, folder)| std::cmp::Reverse(folder.added + folder.removed));
    let lines = folders.iter().map(|(path, folder)| {
        let files = counted(folder.names.len(), "file");
        format!("{path}/: {files}, +{} -{}", folder.added, folder.removed)
    });
    listing(&lines.collect::<Vec<_>>(), "\n", tokens / 3 * 2)
}
