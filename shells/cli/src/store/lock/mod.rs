//! Whether a host has a session open, by the sign that the host gives, and keeping it out during a write.

mod in_home;
mod presence;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::collections::BTreeSet;
use std::path::Path;

use ctxfold::hosts::Sign;

use super::{LogFile, Source};
use crate::error::{Error, Result};
use crate::home::{Found, home, home_of, host_paths};

/// Held until it is dropped.
#[derive(Default)]
pub struct Lock {
    beside: Vec<system::Held>,
    in_home: Option<in_home::Held>,
}

impl Lock {
    /// Locks the log wherever a host may have it. A request body has no host, and needs no lock.
    pub fn take(log: &Path) -> Result<Self> {
        let (Some(found), mut lock) = (session_at(log), Self::default()) else {
            return Ok(Self::default());
        };
        let open = |process: Option<u32>| {
            let (log, host) = (log.display(), found.host.name());
            let process = process.map_or(String::new(), |pid| format!(" (process {pid})"));
            let message = format!(
                "{log} is open in {host}{process}; close it there (or quit {host}), then run this again"
            );
            Error::could_not("locked", message)
        };
        match found.host.sign(&found.id) {
            Sign::LockBeside(name) => {
                for key in keys(log, name) {
                    let held = system::try_take(&key, log);
                    let held = held.map_err(|it| Error::unwritten(&log.with_file_name(name), &it));
                    lock.beside.push(held?.ok_or_else(|| open(None))?);
                }
            }
            Sign::Lock { file, guard } => {
                let home = home_of(found.host, log);
                let (file, guard) = (home.join(file), guard.map(|guard| home.join(guard)));
                // Where there is no home, no host runs.
                if home.is_dir() {
                    let held = in_home::try_take(&file, guard.as_deref(), log);
                    let held = held.map_err(|error| Error::unwritten(&file, &error));
                    let is_open = || {
                        let mut error = open(system::holder(&file));
                        error.message +=
                            ". Its background process may hold on for a minute after that";
                        error
                    };
                    lock.in_home = Some(held?.ok_or_else(is_open)?);
                }
            }
            Sign::Presence { .. } => {
                if let Some(pid) = process_of(&found) {
                    return Err(open(Some(pid)));
                }
            }
        }
        Ok(lock)
    }

    /// Whether there was any lock to take. A copy of a log under another name has none.
    pub fn is_empty(&self) -> bool {
        self.beside.is_empty() && self.in_home.is_none()
    }
}

/// Whether a host has the session open.
pub fn is_held(log: &Path) -> bool {
    session_at(log).is_some_and(|found| match found.host.sign(&found.id) {
        Sign::LockBeside(name) => keys(log, name).iter().any(system::is_held),
        Sign::Lock { file, .. } => in_home::is_held(&home_of(found.host, log).join(file)),
        Sign::Presence { .. } => process_of(&found).is_some(),
    })
}

/// The session under the id in its rows, which is the one that its host knows, whatever the file is called.
fn session_at(log: &Path) -> Option<Found> {
    let mut found = Found::at(log)?;
    let source = log.is_file().then(|| Source::open(log).ok()).flatten();
    let start = source.as_ref().map(Source::start).unwrap_or_default();
    let rows: Vec<&[u8]> = start.trim_ascii().split(|byte| *byte == b'\n').collect();
    // A first row may be longer than that start.
    let from_the_whole = || {
        let file = LogFile::read_rows(source.filter(|_| found.id.is_empty())?).ok()?;
        found.host.open(&file.rows()).ok()
    };
    if let Some(opening) = found.host.open(&rows).ok().or_else(from_the_whole) {
        found.id = opening.about.id;
    }
    Some(found)
}

/// The running process that says it has the session open.
fn process_of(Found { host, path, id }: &Found) -> Option<u32> {
    let Sign::Presence { folder, read } = host.sign(id) else {
        return None;
    };
    let mut homes = BTreeSet::from([home(*host), home_of(*host, path)]);
    // A subagent's file lies deeper than any session's.
    let file = dunce::canonicalize(path).unwrap_or_default();
    let roots = file
        .ancestors()
        .filter(|it| it.ends_with(host.layout().sessions));
    homes.extend(roots.filter_map(Path::parent).map(Path::to_owned));
    let mut folders = homes.iter().map(|home| home.join(folder));
    folders.find_map(|folder| presence::process(&folder, read, id))
}

/// Each lock once, since a second attempt would find it taken. It belongs to the session's folder, also when the
/// log there is a link.
fn keys(log: &Path, name: &str) -> BTreeSet<system::Key> {
    let paths = host_paths(log).into_iter();
    paths
        .map(|path| system::Key::new(&path.with_file_name(name)))
        .collect()
}
