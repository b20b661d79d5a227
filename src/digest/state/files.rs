//! The files that were changed, and how: written, edited, renamed or removed.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::symbols::touched;
use super::{Entry, Section};
use crate::digest::record::Record;
use crate::digest::topic::Topic;
use crate::model::Seq;
use crate::session::journal::{Deed, Effect, Ending, Step, is_absolute, is_scratch, is_within};

/// For how many of the newest files the symbols are looked up, and in how many edits of each.
const DETAILED_FILES: usize = 16;
const DETAILED_EDITS: usize = 3;
const MOST_SYMBOLS: usize = 6;
/// A failed edit is a slip, and only the newest few are worth a line.
const MOST_REFUSED: usize = 5;
const PATH_BYTES: usize = 400;

#[derive(Default)]
struct File<'a> {
    /// The newest change that went through.
    changed: Option<Seq>,
    /// The result of the newest change that did not.
    refused: Option<Seq>,
    /// The result of the newest command by which git may have undone changes.
    reverted: Option<Seq>,
    /// Part of its story is folded.
    is_folded: bool,
    is_written: bool,
    /// The changes by file tools since it was last written whole, that one included.
    edits: Vec<&'a Step>,
    /// How many of those are edits of a part.
    edit_count: usize,
    by_command: bool,
    is_removed: bool,
    /// Its first path, if it was renamed.
    was: Option<String>,
}

#[derive(Default)]
struct Files<'a> {
    by_path: BTreeMap<String, File<'a>>,
    /// The newest full path that a file tool was given.
    example: &'a str,
    /// A file tool has changed a file in the project's folder, so that folder is known.
    is_placed: bool,
}

/// The files changed, and those whose every edit failed. What a model's report names is left out.
pub(super) fn sections(record: &Record) -> [Section; 2] {
    let mut files = Files::default();
    for (_, step) in record.steps() {
        for effect in &step.effects {
            files.take(effect, step, record.holds(step.called));
        }
    }
    let is_listed = |(path, file): &(&String, &File)| {
        let is_litter = file.edits.is_empty() && is_scratch(path);
        file.is_folded && !is_litter && !record.is_reported(path)
    };
    let (mut changed, mut refused): (Vec<_>, Vec<_>) = files
        .by_path
        .iter()
        .filter(is_listed)
        .partition(|(_, file)| file.changed.is_some());

    // What only a command has touched is often output, and has the later claim.
    changed.sort_by_key(|(_, file)| (file.edits.is_empty(), Reverse(file.changed)));
    let entries = changed.iter().enumerate();
    let entries =
        entries.map(|(age, (path, file))| entry(path, file, age < DETAILED_FILES, record));
    let changed_section = Section::long(Topic::Changed, changed.len(), entries, record);

    refused.sort_by_key(|(_, file)| Reverse(file.refused));
    let entries = refused
        .iter()
        .take(MOST_REFUSED)
        .filter_map(|(path, file)| {
            let (seq, path) = (file.refused?, record.root.line(path, PATH_BYTES));
            Some(Entry::new(0, format!("- [{seq}] {path}\n")))
        });
    [
        changed_section,
        Section::long(Topic::Refused, refused.len(), entries, record),
    ]
}

impl<'a> Files<'a> {
    fn take(&mut self, effect: &'a Effect, step: &'a Step, is_folded: bool) {
        let by_tool = step.deed == Deed::Change;
        if by_tool && is_absolute(effect.path()) {
            self.example = effect.path();
        }
        self.is_placed |= by_tool && !is_absolute(effect.path());
        let path = if by_tool {
            effect.path().to_owned()
        } else {
            self.known_as(effect.path())
        };
        if step.ending != Ending::Done {
            if by_tool && step.ending != Ending::Unknown {
                let file = self.by_path.entry(path).or_default();
                file.refused = Some(step.answered);
                file.is_folded |= is_folded;
            }
            return;
        }
        let mark = |file: &mut File| {
            file.changed = Some(step.called);
            file.is_folded |= is_folded;
        };
        match effect {
            Effect::Reverted(_) if self.revert(&path, step.answered, is_folded) => {}
            Effect::Wrote(_) | Effect::Edited(_) | Effect::Reverted(_) => {
                let file = self.by_path.entry(path).or_default();
                if matches!(effect, Effect::Wrote(_)) {
                    (file.is_written, file.by_command) = (true, false);
                    file.edits.clear();
                    file.edit_count = 0;
                } else if by_tool {
                    file.edit_count += 1;
                }
                file.edits.extend(by_tool.then_some(step));
                file.by_command |= !by_tool;
                file.is_removed = false;
                mark(file);
            }
            Effect::Removed(_) => {
                for path in self.at_or_under(&path) {
                    let file = self.by_path.entry(path).or_default();
                    file.is_removed = true;
                    mark(file);
                }
            }
            Effect::Moved { from, to } => {
                let to = destination(from, to, path.strip_suffix(from).unwrap_or_default());
                for old in self.at_or_under(&path) {
                    let new = format!("{to}{}", old.strip_prefix(&path).unwrap_or_default());
                    let mut file = self.by_path.remove(&old).unwrap_or_default();
                    file.was = file.was.or(Some(old)).filter(|was| *was != new);
                    file.is_removed = false;
                    mark(&mut file);
                    self.by_path.insert(new, file);
                }
            }
        }
    }

    /// Marks the changed files at or under a path. False for a file that was not known to have changed.
    fn revert(&mut self, path: &str, seq: Seq, is_folded: bool) -> bool {
        // Where the log does not state the project's folder, any file may be in it.
        let is_hit = |known: &str| is_within(known, path) || path.is_empty() && !self.is_placed;
        let mut is_known = path.is_empty();
        for (known, file) in &mut self.by_path {
            if file.changed.is_some() && is_hit(known) {
                (file.reverted, is_known) = (Some(seq), true);
                file.is_folded |= is_folded;
            }
        }
        is_known
    }

    /// A command gives paths from a folder that the log may not state, while file tools give them in full.
    fn known_as(&self, path: &str) -> String {
        let folders = self
            .example
            .rmatch_indices('/')
            .filter_map(|(at, _)| self.example.get(..=at));
        let mut guesses = folders.map(|folder| format!("{folder}{path}"));
        let is_open = !is_absolute(path) && !self.by_path.contains_key(path);
        let found = is_open.then(|| guesses.find(|guess| self.by_path.contains_key(guess)));
        found.flatten().unwrap_or_else(|| path.to_owned())
    }

    /// The path itself, and the known files in it if it is a folder.
    fn at_or_under(&self, path: &str) -> Vec<String> {
        let folder = format!("{path}/");
        let after = self.by_path.range(folder.clone()..);
        let inside = after.take_while(|(known, _)| known.starts_with(&folder));
        let present = inside.filter(|(_, file)| !file.is_removed && file.changed.is_some());
        let paths = present.map(|(known, _)| known.clone());
        paths.chain([path.to_owned()]).collect()
    }
}

/// Where a move leads. `folder` is what the source turned out to start from.
fn destination(from: &str, to: &str, folder: &str) -> String {
    let name = |path| str::rsplit(path, '/').next().unwrap_or_default();
    let folder = if is_absolute(to) { "" } else { folder };
    // `mv a.rs src` moves a file into a folder.
    if name(from).contains('.') && !name(to).contains('.') {
        format!("{folder}{to}/{}", name(from))
    } else {
        format!("{folder}{to}")
    }
}

fn entry(path: &str, file: &File, is_detailed: bool, record: &Record) -> Entry {
    let language = record.language;
    let seq = file.changed.unwrap_or_default();
    let mut ways: Vec<String> = Vec::new();
    if let Some(was) = &file.was {
        let was = record.root.line(was, PATH_BYTES);
        ways.push(language.pick(format!("moved from {was}"), format!("由 {was} 移来")));
    }
    if file.is_removed {
        ways.push(language.pick("removed", "已删除").into());
    } else {
        if file.is_written {
            ways.push(language.pick("written whole", "整体写入").into());
        }
        match file.edit_count {
            0 => {}
            1 => ways.push(language.pick("1 edit", "1 次编辑").into()),
            edits => ways.push(language.pick(format!("{edits} edits"), format!("{edits} 次编辑"))),
        }
        if file.by_command {
            ways.push(language.pick("changed by a command", "被命令修改").into());
        }
    }
    if let Some(reverted) = file.reverted.filter(|reverted| *reverted > seq) {
        ways.push(language.pick(
            format!("perhaps undone by git at [{reverted}]"),
            format!("可能已在 [{reverted}] 被 git 撤销"),
        ));
    }
    if let Some(refused) = file
        .refused
        .filter(|refused| *refused > seq && !file.is_removed)
    {
        ways.push(language.pick(
            format!("a later edit did not go through at [{refused}]"),
            format!("之后的一次编辑在 [{refused}] 未成功"),
        ));
    }
    let (path, ways) = (
        record.root.line(path, PATH_BYTES),
        ways.join(language.pick(", ", "，")),
    );
    let line = format!("- [{seq}] {path}: {ways}");
    let entry = Entry::new(u64::MAX - seq.0, format!("{line}\n"));
    let symbols = if is_detailed && !file.is_removed {
        symbols(file, record)
    } else {
        Vec::new()
    };
    if symbols.is_empty() {
        return entry;
    }
    let touched = language.pick("; touched ", "；涉及 ");
    entry.or_fuller(format!("{line}{touched}{}\n", symbols.join(", ")))
}

/// Those of the newest edits first. A patch of several files does not tell whose they are.
fn symbols(file: &File, record: &Record) -> Vec<String> {
    let is_telling = |step: &&&Step| step.effects.len() == 1 && record.holds(step.called);
    let edits = file
        .edits
        .iter()
        .rev()
        .filter(is_telling)
        .take(DETAILED_EDITS);
    let mut symbols = Vec::new();
    for symbol in edits
        .filter_map(|step| record.arguments(step))
        .flat_map(|it| touched(&it))
    {
        if !symbols.contains(&symbol) {
            symbols.push(symbol);
        }
        if symbols.len() == MOST_SYMBOLS {
            break;
        }
    }
    symbols
}
