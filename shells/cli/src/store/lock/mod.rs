//! The host's lock on a session. It belongs to the session's folder, also when the log there is a link.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::collections::BTreeSet;
use std::path::Path;

use crate::error::{Error, Result};
use crate::home::host_paths;

/// The file in a session's folder that is locked, or whose path names the lock.
const NAME: &str = "session.lock";

/// Held until it is dropped.
pub struct Lock(Vec<system::Held>);

impl Lock {
    /// Locks the log wherever a host may have it.
    pub fn take(log: &Path) -> Result<Self> {
        let take = |key| match system::try_take(&key, log) {
            Ok(Some(held)) => Ok(held),
            Ok(None) => Err(Error::could_not(
                "locked",
                format!(
                    "{} is open in DSH; close it there (or quit DSH), then run this again",
                    log.display()
                ),
            )),
            Err(error) => Err(Error::unwritten(&log.with_file_name(NAME), &error)),
        };
        keys(log)
            .into_iter()
            .map(take)
            .collect::<Result<_>>()
            .map(Self)
    }

    /// Whether a host that writes this format would have held the lock.
    pub fn keeps_out(&self, format: ctxfold::Format) -> bool {
        !self.0.is_empty() && format.is_locked_by_host()
    }
}

/// Whether a host has the session open.
pub fn is_held(log: &Path) -> bool {
    keys(log).iter().any(system::is_held)
}

/// Each lock once, since a second attempt would find it taken.
fn keys(log: &Path) -> BTreeSet<system::Key> {
    let paths = host_paths(log).into_iter();
    paths
        .map(|path| system::Key::new(&path.with_file_name(NAME)))
        .collect()
}
