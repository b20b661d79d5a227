//! The host's lock on a session: `flock` on `session.lock` in its folder. The file is never deleted.

use std::fs::{File, Metadata, OpenOptions, TryLockError};
use std::io;
use std::path::Path;

use super::locate::named_format;
use crate::error::{Error, Result};

const NAME: &str = "session.lock";

/// Held until it is dropped.
pub struct Lock(Option<File>);

impl Lock {
    pub fn take(log: &Path) -> Result<Self> {
        if !cfg!(unix) || named_format(log).is_none() {
            return Ok(Self(None));
        }
        let path = log.with_file_name(NAME);
        let locked = || {
            Error::could_not(
                "locked",
                format!(
                    "{} is open in DSH; close it there (or quit DSH), then run this again",
                    log.display()
                ),
            )
        };
        // As the host does, in case the file is replaced between opening and locking.
        for _ in 0..3 {
            let file = open(&path, log).map_err(|error| Error::unwritten(&path, &error))?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => return Err(locked()),
                Err(TryLockError::Error(error)) => return Err(Error::unwritten(&path, &error)),
                Ok(())
                    if file.metadata().ok().map(|it| identity(&it))
                        == path.metadata().ok().map(|it| identity(&it)) =>
                {
                    return Ok(Self(Some(file)));
                }
                Ok(()) => {}
            }
        }
        Err(locked())
    }

    /// Whether a host that writes this format would have held the lock.
    pub fn keeps_out(&self, format: ctxfold::Format) -> bool {
        self.0.is_some() && host_locks(format)
    }
}

/// Whether a host that writes this format takes a lock that can be seen from here.
pub fn host_locks(format: ctxfold::Format) -> bool {
    cfg!(unix) && format.is_locked_by_host()
}

/// Whether a host has the session open.
pub fn is_held(log: &Path) -> bool {
    File::open(log.with_file_name(NAME))
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// A new lock file gets the log's owner and mode, or the host could not open it after a `sudo`.
fn open(path: &Path, log: &Path) -> io::Result<File> {
    match OpenOptions::new().write(true).create_new(true).open(path) {
        Ok(file) => adopt(&file, &log.metadata()?).map(|()| file),
        Err(_) => OpenOptions::new()
            .write(true)
            .create(true)
            .truncate(false)
            .open(path),
    }
}

/// Gives a new file the mode of another and, where that is allowed, its owner.
pub(super) fn adopt(file: &File, model: &Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        let _ = fchown(file, Some(model.uid()), Some(model.gid()));
    }
    file.set_permissions(model.permissions())
}

#[cfg(unix)]
pub(super) fn identity(metadata: &Metadata) -> (u64, u64) {
    use std::os::unix::fs::MetadataExt;
    (metadata.dev(), metadata.ino())
}

#[cfg(not(unix))]
pub(super) fn identity(_: &Metadata) -> (u64, u64) {
    (0, 0)
}
