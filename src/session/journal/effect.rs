//! What a call does to files, and the one spelling of each file's path.

use super::shell::{Link, Stage, stages};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// The file gets its whole content.
    Wrote(String),
    Edited(String),
    /// A file, or a folder with all that is in it.
    Removed(String),
    /// Git puts a file, or all in a folder, back to a committed state. What was committed stays.
    Reverted(String),
    /// `to` may be the folder that it goes into.
    Moved {
        from: String,
        to: String,
    },
}

impl Effect {
    pub fn path(&self) -> &str {
        match self {
            Self::Wrote(path) | Self::Edited(path) | Self::Removed(path) | Self::Reverted(path) => {
                path
            }
            Self::Moved { from, .. } => from,
        }
    }
}

/// Where relative paths start.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    /// The project folder. A path inside it is spelled from there.
    pub project: Option<&'a str>,
    /// The working folder in that spelling: empty for the project folder itself.
    pub folder: &'a str,
}

impl Place<'_> {
    /// One spelling for a path, whether a call gave it in full or from the working folder.
    pub fn resolve(self, path: &str) -> String {
        let whole = if is_absolute(path) || self.folder.is_empty() {
            without_dots(path)
        } else {
            without_dots(&format!("{}/{path}", self.folder))
        };
        let project = self.project.map(|it| it.trim_end_matches(['/', '\\']));
        match project.and_then(|project| whole.strip_prefix(project)) {
            Some("") => String::new(),
            Some(rest) if rest.starts_with(['/', '\\']) => {
                rest.get(1..).unwrap_or_default().replace('\\', "/")
            }
            _ => whole,
        }
    }

    /// The working folder after a `cd`. Of a very long one only the end is kept, or a chain of them would cost its square.
    pub fn enter(self, destination: &str) -> String {
        const FOLDER_BYTES: usize = 400;
        let mut folder = self.resolve(destination);
        if folder.len() > FOLDER_BYTES {
            let start = folder.ceil_char_boundary(folder.len() - FOLDER_BYTES / 2);
            folder = format!("…{}", folder.split_off(start));
        }
        folder
    }

    /// Each stage of a command, with the folder that it runs in.
    pub fn walk(self, command: &str) -> Vec<(Stage, String)> {
        let mut folder = self.folder.to_owned();
        let mut walked = Vec::new();
        for stage in stages(command) {
            if let Some(destination) = stage.destination() {
                folder = self.within(&folder).enter(destination);
            }
            walked.push((stage, folder.clone()));
        }
        walked
    }

    pub fn within<'a>(self, folder: &'a str) -> Place<'a>
    where
        Self: 'a,
    {
        Place {
            project: self.project,
            folder,
        }
    }
}

pub(crate) fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\', '~']) || path.get(1..2) == Some(":")
}

/// Whether a path is `folder` or lies in it. Both are in [`Place`]'s spelling.
pub(crate) fn is_within(path: &str, folder: &str) -> bool {
    let is_inside = |rest: &str| rest.is_empty() || rest.starts_with('/');
    folder.is_empty() && !is_absolute(path)
        || !folder.is_empty() && path.strip_prefix(folder).is_some_and(is_inside)
}

/// What a command writes there is no part of the work.
pub(crate) fn is_scratch(path: &str) -> bool {
    path.starts_with("/tmp/")
}

fn without_dots(path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for (index, part) in path.split('/').enumerate() {
        let can_go_up = parts.last().is_some_and(|last| !matches!(*last, "" | ".."));
        match part {
            "." => {}
            "" if index > 0 => {}
            ".." if can_go_up => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// The effects that a command plainly has when it succeeds. A path with a variable or a wildcard is not followed.
pub(super) fn of_command(command: &str, place: Place) -> Vec<Effect> {
    // Most commands have none, and every command of a log comes through here.
    let may_write = command.matches('>').count() > command.matches("2>").count();
    let signs = [
        "mv ",
        "rm ",
        "cp ",
        " -i",
        "tee ",
        "git restore",
        "git checkout",
        "git reset",
    ];
    if !may_write && !signs.iter().any(|sign| command.contains(sign)) {
        return Vec::new();
    }
    let mut effects = Vec::new();
    let mut is_conditional = false;
    for (stage, folder) in place.walk(command) {
        is_conditional |= matches!(stage.program(), "if" | "case" | "while");
        if !is_conditional {
            effects.extend(of_stage(&stage, place.within(&folder)));
        }
        is_conditional |= stage.then == Link::Or;
    }
    effects
}

fn of_stage(stage: &Stage, place: Place) -> Vec<Effect> {
    let file = |word: &str| {
        let is_plain = !word.is_empty() && !word.contains(['$', '*', '?', '{', '`', '\n']);
        is_plain
            .then(|| place.resolve(word))
            .filter(|path| !path.is_empty())
    };
    let mut operands: Vec<&str> = stage.operands().filter(|it| !it.is_empty()).collect();
    let program = match stage.program() {
        "git" if !operands.is_empty() && !stage.has_option("--cached") => operands.remove(0),
        program => program,
    };
    let each = |words: &[&str], effect: fn(String) -> Effect| -> Vec<Effect> {
        let files = words.iter().filter_map(|word| file(word));
        files.map(effect).collect()
    };
    let reverted = |words: &[&str]| -> Vec<Effect> {
        let folder = |word: &str| (word == ".").then(|| place.folder.to_owned());
        let paths = words
            .iter()
            .filter_map(|word| folder(word).or_else(|| file(word)));
        paths.map(Effect::Reverted).collect()
    };
    let mut effects = match (program, operands.as_slice()) {
        ("rm", files) => each(files, Effect::Removed),
        ("restore", files) if !stage.has_option("--staged") => reverted(files),
        ("reset", _) if stage.has_option("--hard") => reverted(&["."]),
        ("checkout", files) if stage.has_option("--theirs") || stage.has_option("--ours") => {
            each(files, Effect::Edited)
        }
        ("checkout", ["."]) => reverted(&["."]),
        ("checkout", _) => {
            let files = stage.words.iter().skip_while(|word| *word != "--").skip(1);
            reverted(&files.map(String::as_str).collect::<Vec<_>>())
        }
        ("tee", files) => each(files, Effect::Edited),
        ("cp", [_, to]) if !to.ends_with(['/', '.']) => each(&[to], Effect::Wrote),
        ("sed", [_script, files @ ..]) if stage.has_option("-i") => {
            // Further scripts follow `-e`.
            let scripts = stage.words.iter().filter(|word| *word == "-e").count();
            let files = files.get(scripts.saturating_sub(1)..).unwrap_or_default();
            each(files, Effect::Edited)
        }
        ("mv", [sources @ .., to]) => {
            let is_folder = sources.len() > 1 || to.ends_with(['/', '.']);
            let moved = |from: &&str| {
                let name = from.trim_end_matches('/').rsplit('/').next()?;
                let to = if is_folder {
                    file(&format!("{to}/{name}"))?
                } else {
                    file(to)?
                };
                let from = file(from)?;
                Some(Effect::Moved { from, to })
            };
            sources.iter().filter_map(moved).collect()
        }
        _ => Vec::new(),
    };
    let written = stage.writes.iter().filter_map(|word| file(word));
    effects.extend(written.map(Effect::Edited));
    effects
}

/// The effects of a patch, in the format of `apply_patch` or as a unified diff.
pub(super) fn of_patch(patch: &str, place: Place) -> Vec<Effect> {
    let mut effects = Vec::new();
    let mut before = None;
    for line in patch.lines() {
        let after = |mark| {
            line.strip_prefix(mark)
                .map(|it: &str| place.resolve(it.trim()))
        };
        if let Some(path) = after("*** Add File:") {
            effects.push(Effect::Wrote(path));
        } else if let Some(path) = after("*** Update File:") {
            effects.push(Effect::Edited(path));
        } else if let Some(path) = after("*** Delete File:") {
            effects.push(Effect::Removed(path));
        } else if let (Some(to), Some(updated)) = (after("*** Move to:"), effects.last()) {
            let from = updated.path().to_owned();
            effects.push(Effect::Moved { from, to });
        } else if let (Some(old), Some(new)) = (before, diff_path(line, "+++ ")) {
            effects.push(match (old, new) {
                ("/dev/null", _) => Effect::Wrote(place.resolve(new)),
                (_, "/dev/null") => Effect::Removed(place.resolve(old)),
                _ => Effect::Edited(place.resolve(new)),
            });
        }
        before = diff_path(line, "--- ");
    }
    effects
}

fn diff_path<'a>(line: &'a str, mark: &str) -> Option<&'a str> {
    let path = line.strip_prefix(mark)?.split('\t').next()?.trim();
    let bare = path.strip_prefix("a/").or(path.strip_prefix("b/"));
    Some(bare.unwrap_or(path))
}
