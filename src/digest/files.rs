//! The files that were changed and read.

use std::collections::{BTreeMap, BTreeSet};

use super::Language;
use super::call::Deed;
use super::outcome::Outcome;
use super::quoting::line;
use super::section::Section;
use super::timeline::{Step, Timeline};
use super::wording::Topic;
use crate::model::Seq;

/// More lines than any digest has room for.
const MAX_LISTED: usize = 2000;

struct File<'a> {
    path: &'a str,
    /// The newest change that went through.
    changed: Option<Seq>,
    /// The result of the newest change that did not.
    refused: Option<Seq>,
    read: Option<Seq>,
}

/// The files changed, those whose every edit failed, and those only read. What `report` names is left out.
pub(super) fn sections(timeline: &Timeline, root: &Root, report: &str) -> [Section; 3] {
    let mut files = BTreeMap::new();
    let is_change =
        |step: &&Step| matches!(step.deed, Deed::Change(_)) && step.outcome == Outcome::Passed;
    let changed_in_view: BTreeSet<_> = timeline
        .steps
        .iter()
        .filter(|step| step.is_kept)
        .filter(is_change)
        .map(|step| step.deed.subject())
        .collect();
    for step in timeline.folded_steps() {
        let (Deed::Change(path) | Deed::Read(path)) = &step.deed else {
            continue;
        };
        let file = files.entry(path).or_insert(File {
            path,
            changed: None,
            refused: None,
            read: None,
        });
        match (&step.deed, step.outcome) {
            (Deed::Change(_), Outcome::Passed | Outcome::Unknown) => {
                file.changed.get_or_insert(step.called)
            }
            (Deed::Change(_), _) if !changed_in_view.contains(&**path) => {
                file.refused.get_or_insert(step.answered)
            }
            (_, Outcome::Passed) => file.read.get_or_insert(step.answered),
            _ => continue,
        };
    }
    let section = |topic, seq_of: fn(&File) -> Option<Seq>| {
        let unnamed = files.values().filter(|file| !names(report, file.path));
        let mut listed: Vec<_> = unnamed
            .filter_map(|file| Some((seq_of(file)?, file.path)))
            .collect();
        listed.sort_unstable();
        let lines = listed.iter().rev().take(MAX_LISTED);
        let lines = lines.map(|(seq, path)| format!("- [{seq}] {}\n", root.line(path, 400)));
        Section {
            total: listed.len(),
            ..Section::listing(topic, lines)
        }
    };
    [
        section(Topic::Changed, |file| file.changed),
        section(Topic::Unchanged, |file| {
            file.refused.filter(|_| file.changed.is_none())
        }),
        section(Topic::Read, |file| {
            file.read
                .filter(|_| file.changed.or(file.refused).is_none())
        }),
    ]
}

/// Whether a text gives this very path, and not just a longer one that contains it.
fn names(text: &str, path: &str) -> bool {
    let continues =
        |letter: char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-' | '/');
    text.match_indices(path).any(|(at, _)| {
        let (before, after) = (
            text.get(..at).unwrap_or_default(),
            text.get(at + path.len()..).unwrap_or_default(),
        );
        !before.ends_with(continues) && !after.trim_start_matches('.').starts_with(continues)
    })
}

/// A long folder that most paths share. It is spelled out once.
#[derive(Default)]
pub(super) struct Root(Option<String>);

impl Root {
    const MARK: &str = "$ROOT";

    pub fn of(timeline: &Timeline) -> Self {
        let steps = timeline
            .folded_steps()
            .filter(|step| matches!(step.deed, Deed::Change(_) | Deed::Read(_)));
        let mut paths: Vec<_> = steps.take(300).map(|step| step.deed.subject()).collect();
        paths.sort_unstable();

        // In sorted order, a folder that holds most of the paths holds the middle one.
        let middle = paths
            .get(paths.len() / 2)
            .filter(|path| paths.len() >= 6 && path.len() < 400);
        let folders = middle.into_iter().flat_map(|path| {
            path.rmatch_indices(['/', '\\'])
                .filter_map(|(at, _)| path.get(..=at))
        });
        let holds_most = |folder: &&str| {
            paths.iter().filter(|path| path.starts_with(folder)).count() * 10 >= paths.len() * 9
        };
        // Its own name stays in the paths, where it tells most.
        let parent = |folder: &str| {
            Some(
                folder
                    .get(..folder.trim_end_matches(['/', '\\']).rfind(['/', '\\'])?)?
                    .to_owned(),
            )
        };
        let folder = folders
            .into_iter()
            .find(holds_most)
            .and_then(parent)
            .filter(|folder| folder.len() > 20);
        Self(folder.map(|folder| line(&folder, 400)))
    }

    /// The line that explains the mark.
    pub fn legend(&self, language: Language) -> String {
        let means = language.pick("below is short for", "在下文中代表");
        self.0
            .iter()
            .map(|root| format!("{} {means} {root}\n", Self::MARK))
            .collect()
    }

    /// As [`line`], with the folder shortened.
    pub fn line(&self, text: &str, bytes: usize) -> String {
        let Some(root) = &self.0 else {
            return line(text, bytes);
        };
        let text = line(text, bytes + root.len());
        let shorten = |text: String, next| {
            text.replace(&format!("{root}{next}"), &format!("{}{next}", Self::MARK))
        };
        ['/', '\\', ' '].into_iter().fold(text, shorten)
    }
}
