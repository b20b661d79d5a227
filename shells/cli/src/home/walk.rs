//! Where the home is, and which sessions lie in it.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::names::{LogName, is_project_folder, name_of};
use crate::terminal::warn;

const SESSIONS: &str = "sessions";

/// `$DSH_HOME`, else `~/.dsh`. As in the host, a blank value is unset and a leading `~` is the user's folder.
pub fn home() -> PathBuf {
    let user = std::env::home_dir().unwrap_or_default();
    let set = std::env::var_os("DSH_HOME").unwrap_or_default();
    let Some(text) = set.to_str() else {
        return set.into();
    };
    match text.strip_prefix("~/").or(text.strip_prefix("~\\")) {
        Some(rest) => user.join(rest.trim_start_matches('/')),
        None if text == "~" => user,
        None if text.trim().is_empty() => user.join(".dsh"),
        None => set.into(),
    }
}

/// What a folder holds. A file holds nothing.
pub(super) fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).inspect_err(|error| {
        if error.kind() == ErrorKind::PermissionDenied && folder.is_dir() {
            warn(&format!("{} cannot be read: {error}", folder.display()));
        }
    });
    let entries = entries.into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

/// The highest format in a folder is the session; lower ones are dead copies.
pub(super) fn newest_in(folder: &Path) -> Option<PathBuf> {
    let logs = entries(folder).filter_map(|path| Some((LogName::of(&path)?, path)));
    logs.max().map(|(_, path)| path)
}

fn logs_below(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let below = entries(folder).filter(|_| depth > 0);
    let mut logs: Vec<_> = below
        .flat_map(|entry| logs_below(&entry, depth - 1))
        .collect();
    // A log beside the folders of sessions is a stray, and must not hide them.
    if logs.is_empty() {
        logs.extend(newest_in(folder));
    }
    logs
}

/// Every session's log in a DSH home, its sessions folder, a project's folder or a session's.
pub fn sessions_under(folder: &Path) -> Vec<PathBuf> {
    let sessions = folder.join(SESSIONS);
    let mut logs = logs_below(if sessions.is_dir() { &sessions } else { folder }, 2);
    logs.sort();
    logs
}

/// The sessions folder of a home, if `project` is a project's folder in one. Its links must be resolved.
pub(super) fn root_of_project(project: &Path) -> Option<&Path> {
    let root = project.parent()?;
    let is_ours = dunce::canonicalize(home().join(SESSIONS)).is_ok_and(|ours| ours == root);
    let holds_sessions = || entries(project).any(|folder| newest_in(&folder).is_some());
    let is_another = || is_project_folder(&name_of(project)) || holds_sessions();
    (is_ours || root.ends_with(SESSIONS) && is_another()).then_some(root)
}

/// The sessions folder that `folder` holds, is, or lies in.
pub fn root_near(folder: &Path) -> Option<PathBuf> {
    let folder = dunce::canonicalize(folder).ok()?;
    let sessions = folder.join(SESSIONS);
    if sessions.is_dir() {
        return Some(sessions);
    }
    let above = folder.ancestors().take(2).map(Path::to_owned);
    let mut projects = above.chain(entries(&folder));
    projects.find_map(|project| root_of_project(&project).map(Path::to_owned))
}
