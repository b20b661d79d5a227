//! Where each host's home is, and which sessions lie in a folder.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use ctxfold::hosts::{self, Program};

use super::dsh::root_of_log;
use crate::store::Source;
use crate::terminal::warn;

/// A session's file.
#[derive(Clone)]
pub struct Found {
    pub host: &'static dyn Program,
    pub path: PathBuf,
    /// As the path declares it.
    pub id: String,
}

impl Found {
    fn new(host: &'static dyn Program, path: PathBuf) -> Self {
        // A relative path may leave out the folder that is the id.
        let folder = path.parent().filter(|folder| folder.file_name().is_none());
        let real = folder.and_then(|_| in_real_folder(&path));
        let id = host.session_id(real.as_ref().unwrap_or(&path));
        let id = id.unwrap_or_default();
        Self { host, path, id }
    }

    /// The file as a session, if it is a host's. A pipe is not opened.
    pub fn at(path: &Path) -> Option<Self> {
        let source = path.is_file().then(|| Source::open(path).ok()).flatten();
        let host = hosts::of(path, &source.map(|it| it.start()).unwrap_or_default())?;
        Some(Self::new(host, path.to_owned()))
    }
}

/// The path with its folder resolved. The file itself may be a link, or missing.
pub(super) fn in_real_folder(path: &Path) -> Option<PathBuf> {
    let path = std::path::absolute(path).ok()?;
    let folder = dunce::canonicalize(path.parent()?).ok()?;
    Some(folder.join(path.file_name()?))
}

/// What the host's variable names, else its default. A blank value is unset, and a leading `~` is the user's folder.
pub fn home(host: &dyn Program) -> PathBuf {
    let user = std::env::home_dir().unwrap_or_default();
    let set = std::env::var_os(host.layout().variable).unwrap_or_default();
    let Some(text) = set.to_str() else {
        return set.into();
    };
    match text.strip_prefix("~/").or(text.strip_prefix("~\\")) {
        Some(rest) => user.join(rest.trim_start_matches('/')),
        None if text == "~" => user,
        None if text.trim().is_empty() => user.join(host.layout().default),
        None => set.into(),
    }
}

/// Every host's home, for a message.
pub fn homes() -> String {
    let homes = hosts::ALL.iter().map(|host| home(*host));
    let homes: Vec<String> = homes.map(|home| home.display().to_string()).collect();
    homes.join(" or ")
}

/// The home in which a log lies, or else the user's own.
pub fn home_of(host: &dyn Program, log: &Path) -> PathBuf {
    let layout = host.layout();
    let place = root_of_log(log).or_else(|| in_real_folder(log));
    let target = dunce::canonicalize(log).ok();
    let mut above = place
        .iter()
        .chain(&target)
        .flat_map(|place| place.ancestors().take(layout.depth + 2));
    let root = above.find(|folder| folder.ends_with(layout.sessions));
    root.and_then(Path::parent)
        .map_or_else(|| home(host), Path::to_owned)
}

/// A file that a plugin keeps in the log's home.
pub fn read_store(host: &dyn Program, log: &Path, store: PathBuf) -> Option<String> {
    let store = home_of(host, log).join(store);
    let text = store.is_file().then(|| fs::read_to_string(&store))?;
    text.inspect_err(|error| warn(&format!("{} cannot be read: {error}", store.display())))
        .ok()
}

/// What a folder holds. A file holds nothing.
pub fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).inspect_err(|error| {
        if error.kind() == ErrorKind::PermissionDenied && folder.is_dir() {
            warn(&format!("{} cannot be read: {error}", folder.display()));
        }
    });
    let entries = entries.into_iter().flatten().flatten();
    entries.map(|entry| entry.path())
}

/// The log of the session whose own folder this is.
pub(super) fn log_in(folder: &Path) -> Option<PathBuf> {
    let mut hosts = hosts::ALL.iter().filter(|host| host.layout().has_folders);
    hosts.find_map(|host| host.sessions_among(entries(folder).collect()).pop())
}

fn logs_below(host: &dyn Program, folder: &Path, depth: usize) -> Vec<PathBuf> {
    if !host.layout().has_folders {
        return host.sessions_among(all_below(folder, depth));
    }
    let entries: Vec<PathBuf> = entries(folder).collect();
    let below = entries.iter().filter(|_| depth > 0);
    let logs: Vec<_> = below
        .flat_map(|entry| logs_below(host, entry, depth - 1))
        .collect();
    // A log beside the folders of sessions is a stray, and must not hide them.
    if logs.is_empty() {
        return host.sessions_among(entries);
    }
    logs
}

/// What a folder holds, and so on for `depth` more levels.
pub(super) fn all_below(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let mut all: Vec<PathBuf> = entries(folder).collect();
    let folders = all.iter().filter(|_| depth > 0);
    let below: Vec<_> = folders.flat_map(|it| all_below(it, depth - 1)).collect();
    all.extend(below);
    all
}

/// What a host would take for its sessions in a home, its sessions folder, or a folder below that.
pub(super) fn named_under(host: &'static dyn Program, folder: &Path) -> Vec<Found> {
    let sessions = folder.join(host.layout().sessions);
    let top = if sessions.is_dir() { &sessions } else { folder };
    let logs = logs_below(host, top, host.layout().depth);
    logs.into_iter().map(|log| Found::new(host, log)).collect()
}

/// The sessions in every host's own home. Their names tell them, so no file is opened.
pub fn all_sessions() -> Vec<Found> {
    let hosts = hosts::ALL.iter().copied();
    hosts
        .flat_map(|host| named_under(host, &home(host)))
        .collect()
}

/// The sessions of any host in a folder. Hosts give their files like names, so the content tells whose each is.
pub fn sessions_under(folder: &Path) -> Vec<Found> {
    let hosts = hosts::ALL.iter().copied();
    let named = hosts.flat_map(|host| named_under(host, folder));
    let is_its = |found: &Found| {
        let host = found.host;
        host.layout().has_folders
            || Found::at(&found.path).is_some_and(|it| it.host.name() == host.name())
    };
    named.filter(is_its).collect()
}
