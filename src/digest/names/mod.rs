//! The files that were read lately, and names beside the file, command or message that they came from.

mod rank;
mod scan;

use std::collections::{BTreeMap, HashSet};

use self::rank::{Ranking, Source};
use self::scan::Fixed;
pub(super) use self::scan::{DEFINING, Usage, each_name, is_file};
use super::record::{Record, file_of};
use super::section::Topic;
use crate::model::{Kind, Seq};
use crate::session::journal::Deed;

/// With more names than this, a line is a list to search rather than something to read.
const NAMES_A_SOURCE: usize = 7;
/// Names past that number may add this percentage of the digest, and always so many tokens: where only files were
/// read, their names are all that there is to tell.
const SURPLUS_SHARE: u64 = 8;
const LEAST_SURPLUS: u64 = 800;
/// How many files are listed just for having been read. An exploration consists of them, so it lists all that fit.
const FILES_READ: usize = 10;
const PATH_BYTES: usize = 300;

pub(super) struct Names<'a>(Ranking<'a>);

/// One line of the section.
struct Listed<'a> {
    seq: Seq,
    label: String,
    names: Vec<&'a str>,
}

impl<'a> Names<'a> {
    pub fn new(record: &Record<'a>) -> Self {
        Self(Ranking::new(record))
    }

    /// About the most room that it can use.
    pub fn most(&self, record: &Record) -> u64 {
        /// A name with its part of a line's label, and a line of its own for a file.
        const NAME_TOKENS: usize = 8;
        const FILE_TOKENS: usize = 40;
        let Self(Ranking { sources, names }) = self;
        let files = sources.iter().filter(|it| it.file_read().is_some()).count();
        let lines = (names.len() * NAME_TOKENS + files * FILE_TOKENS) as u64;
        if lines == 0 {
            0
        } else {
            lines + FILE_TOKENS as u64 + Topic::Names.cost(0, record.scale, record.language)
        }
    }

    /// The section, with as many names as fit and none that `shown` already has.
    pub fn write(&self, room: u64, shown: &str, record: &Record) -> String {
        let Self(Ranking { sources, names }) = self;
        let (scale, language) = (record.scale, record.language);
        let heading = Topic::Names.heading(0, language);
        let mut left = room.saturating_sub(scale.cost(&heading));
        let mut take = |cost: u64| left.checked_sub(cost).map(|rest| left = rest).is_some();
        let mut known = HashSet::<_, Fixed>::default();
        each_name(shown, |name, _| _ = known.insert(name));

        let mut lines = BTreeMap::<usize, Listed>::new();
        let most = if record.is_rewind {
            usize::MAX
        } else {
            FILES_READ
        };
        let is_unnamed = |path: &str| !record.is_reported(path);
        let read = sources
            .iter()
            .enumerate()
            .filter(|(_, source)| source.file_read().is_some_and(is_unnamed));
        for (index, source) in read.take(most) {
            let line = Listed::new(*source, record);
            if take(line.cost(record)) {
                lines.insert(index, line);
            }
        }

        let mut surplus = ((scale.cost(shown) + room / 2) * SURPLUS_SHARE / 100).max(LEAST_SURPLUS);
        for name in names.iter().filter(|name| !known.contains(&*name.text)) {
            let cost = scale.cost(&format!(" {}", name.text));
            let listed = |index: &usize| lines.get(index);
            if name
                .sources
                .iter()
                .filter_map(listed)
                .any(|it| it.label.contains(&name.text))
            {
                continue;
            }
            let has_room =
                |index: &&usize| listed(index).is_some_and(|it| it.names.len() < NAMES_A_SOURCE);
            let open = name.sources.iter().find(has_room);
            let new = name.sources.iter().find(|index| listed(index).is_none());
            if let Some(line) = open.and_then(|index| lines.get_mut(index)) {
                line.names.extend(take(cost).then_some(&*name.text));
            } else if let Some((index, source)) = new.and_then(|it| Some((*it, sources.get(*it)?)))
            {
                let mut line = Listed::new(*source, record);
                line.names
                    .extend((!line.label.contains(&name.text)).then_some(&*name.text));
                if !take(line.cost(record) + cost) {
                    break;
                }
                lines.insert(index, line);
            } else if let Some(line) = name.sources.first().and_then(|it| lines.get_mut(it))
                && cost <= surplus
                && take(cost)
            {
                surplus -= cost;
                line.names.push(&name.text);
            }
        }

        let mut lines: Vec<_> = lines.into_values().collect();
        lines.sort_by_key(|line| line.seq);
        let text: String = lines.iter().map(Listed::write).collect();
        if text.is_empty() {
            text
        } else {
            heading + &text
        }
    }
}

impl Listed<'_> {
    fn new(source: Source, record: &Record) -> Self {
        let language = record.language;
        let (seq, label) = match source {
            Source::Words(seq, Kind::User) => (seq, language.pick("the user", "用户").into()),
            Source::Words(seq, _) => (seq, language.pick("the assistant", "助手").into()),
            Source::Step(step) => match (&step.deed, file_of(step)) {
                (Deed::Change, Some(path)) => (step.called, record.root.line(path, PATH_BYTES)),
                (_, Some(path)) => (step.answered, record.root.line(path, PATH_BYTES)),
                _ => (step.answered, record.mention(step)),
            },
        };
        let names = Vec::new();
        Self { seq, label, names }
    }

    /// Without its names.
    fn cost(&self, record: &Record) -> u64 {
        record
            .scale
            .cost(&format!("- [{}] {}:\n", self.seq, self.label))
    }

    fn write(&self) -> String {
        let Self { seq, label, names } = self;
        if names.is_empty() {
            format!("- [{seq}] {label}\n")
        } else {
            format!("- [{seq}] {label}: {}\n", names.join(" "))
        }
    }
}
