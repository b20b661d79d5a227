//! One log has many paths. Locks and verdicts rest on those by which a host knows it, not on the one that was typed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use ctxfold::hosts::DSH;
use ctxfold::hosts::dsh::{LogName, is_project_folder, name_of};

use crate::home::walk::{Found, entries, home, in_real_folder, log_in, named_under};

/// The logs of the home, spelled as the host spells them, by the file that each leads to.
static HOME_LOGS: LazyLock<HashMap<PathBuf, Vec<PathBuf>>> = LazyLock::new(|| {
    let home = std::path::absolute(home(DSH)).unwrap_or_else(|_| home(DSH));
    let mut logs: HashMap<_, Vec<_>> = HashMap::new();
    for Found { path: log, .. } in named_under(DSH, &home) {
        if let Ok(file) = dunce::canonicalize(&log) {
            logs.entry(file).or_default().push(log);
        }
    }
    logs
});

/// Every path at which a host may have this log: in the home, where it was named, and where a link leads.
pub fn host_paths(log: &Path) -> Vec<PathBuf> {
    let file = dunce::canonicalize(log).ok();
    let in_home = file.as_ref().and_then(|file| HOME_LOGS.get(file));
    let mut paths = in_home.cloned().unwrap_or_default();
    paths.extend(in_real_folder(log));
    paths.extend(file);
    // There the host's lock is named by the path with its links unresolved.
    if cfg!(windows) {
        paths.extend(std::path::absolute(log).ok());
    }
    paths.retain(|path| LogName::of(path).is_some());
    paths
}

/// The log's place in a home, and that home's sessions folder.
pub(super) fn place_in_a_home(log: &Path) -> Option<(PathBuf, PathBuf)> {
    host_paths(log).iter().find_map(|path| {
        let place = in_real_folder(path)?;
        let root = root_of_project(place.parent()?.parent()?)?.to_owned();
        Some((place, root))
    })
}

/// The sessions folder of the home in which a host would find this log.
pub fn root_of_log(log: &Path) -> Option<PathBuf> {
    place_in_a_home(log).map(|(_, root)| root)
}

/// The sessions folder of a home, if `project` is a project's folder in one. Its links must be resolved.
pub(super) fn root_of_project(project: &Path) -> Option<&Path> {
    let (root, sessions) = (project.parent()?, DSH.layout().sessions);
    let is_ours = dunce::canonicalize(home(DSH).join(sessions)).is_ok_and(|ours| ours == root);
    let is_named = || is_project_folder(&name_of(project)) && !is_another_hosts(root);
    (is_ours || root.ends_with(sessions) && (holds_sessions(project) || is_named())).then_some(root)
}

/// The sessions folder that `folder` holds, is, or lies in.
pub(super) fn root_near(folder: &Path) -> Option<PathBuf> {
    let folder = dunce::canonicalize(folder).ok()?;
    let sessions = folder.join(DSH.layout().sessions);
    if sessions.is_dir() {
        return (!is_another_hosts(&sessions)).then_some(sessions);
    }
    let above = folder.ancestors().take(2).map(Path::to_owned);
    let below = (!is_another_hosts(&folder)).then(|| entries(&folder));
    let mut projects = above.chain(below.into_iter().flatten());
    projects.find_map(|project| root_of_project(&project).map(Path::to_owned))
}

fn holds_sessions(project: &Path) -> bool {
    entries(project).any(|folder| log_in(&folder).is_some())
}

/// pi gives its folders the same names.
fn is_another_hosts(root: &Path) -> bool {
    let mut files = entries(root).flat_map(|project| entries(&project));
    files.any(|file| Found::at(&file).is_some_and(|found| found.host.name() != DSH.name()))
        && !entries(root).any(|project| holds_sessions(&project))
}
