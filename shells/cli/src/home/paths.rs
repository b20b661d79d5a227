//! One log has many paths. Locks and verdicts rest on those by which a host knows it, not on the one that was typed.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::names::{LogName, name_of};
use super::walk::{home, root_of_project, sessions_under};

/// The logs of the home, spelled as the host spells them, by the file that each leads to.
static HOME_LOGS: LazyLock<HashMap<PathBuf, Vec<PathBuf>>> = LazyLock::new(|| {
    let home = std::path::absolute(home()).unwrap_or_else(|_| home());
    let mut logs: HashMap<_, Vec<_>> = HashMap::new();
    for log in sessions_under(&home) {
        if let Ok(file) = dunce::canonicalize(&log) {
            logs.entry(file).or_default().push(log);
        }
    }
    logs
});

/// The path with its folder resolved. The file itself may be a link, or missing.
pub(super) fn in_real_folder(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    let folder = dunce::canonicalize(path.parent()?).ok()?;
    Some(folder.join(path.file_name()?))
}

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

/// The name of a log's folder.
pub fn session_id(log: &Path) -> String {
    let place = in_real_folder(log).unwrap_or_else(|| log.to_owned());
    place.parent().map(name_of).unwrap_or_default()
}
