//! A unified diff: every file with its counts, then hunks spread over the files.

use std::collections::BTreeMap;
use std::ops::Range;

use super::parts::{Outline, Part, Weight};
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
/// The subjects of some thirty commits come before the first hunk.
const SUBJECT_WORTH: f32 = 4.0;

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
    let commits = thinned(commits, paste.most_items());
    for (turn, subject) in turns(commits.len()).into_iter().zip(commits) {
        reading.add(Item::verbatim(subject, fading(SUBJECT_WORTH, turn, 10)));
    }
    let parts = files.iter().flat_map(|file| file.parts(text)).collect();
    let list = |_: &[Part], tokens| format!("files:\n{}", list(&totals, tokens));
    Outline {
        parts,
        telling: &[],
    }
    .add_listed(&mut reading, paste, list);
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

    /// The file, and each of its hunks from the first change on.
    fn parts(&self, text: &[u8]) -> impl Iterator<Item = Part> {
        let line = format!(
            "diff {} +{} -{}{}",
            self.path, self.added, self.removed, self.fate
        );
        let file = Part {
            head: Item::rewritten(self.header.clone(), &line, 0.0),
            name: self.path.clone(),
            ..Part::default()
        };
        let is_generated = GENERATED.iter().any(|end| self.path.ends_with(end));
        let is_dull = is_generated || self.fate == " deleted";
        let hunks = self.hunks.iter().map(move |hunk| Part {
            depth: 1,
            weight: if is_dull { Weight::Dull } else { Weight::Minor },
            opens_at: hunk.first_change,
            ends_at: Some(hunk.end),
            ..Part::at(text, hunk.header.start, "", b"")
        });
        std::iter::once(file).chain(hunks)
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
