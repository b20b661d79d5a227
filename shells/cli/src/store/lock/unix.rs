//! `flock` on a file that is never deleted.

use std::fs::{File, OpenOptions, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

use crate::store::metadata::{adopt, identity};

/// As often as the host tries, in case the file is replaced between opening and locking.
const TRIES: usize = 3;

/// The lock file, by its one real path.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(PathBuf);

pub type Held = File;

impl Key {
    pub fn new(path: &Path) -> Self {
        let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
        match folder.zip(path.file_name()) {
            Some((folder, name)) => Self(folder.join(name)),
            None => Self(path.to_owned()),
        }
    }
}

/// `None` if another process holds the lock.
pub fn try_take(Key(path): &Key, log: &Path) -> io::Result<Option<Held>> {
    for _ in 0..TRIES {
        let file = open(path, log)?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => break,
            Err(TryLockError::Error(error)) => return Err(error),
        }
        let locked = identity(&file.metadata()?);
        if path.metadata().is_ok_and(|now| identity(&now) == locked) {
            return Ok(Some(file));
        }
    }
    Ok(None)
}

pub fn is_held(Key(path): &Key) -> bool {
    let is_taken = |file: File| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
    path.is_file() && File::open(path).is_ok_and(is_taken)
}

/// A new lock file gets the log's owner and mode, or the host could not open it after a `sudo`.
fn open(path: &Path, log: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    // Opened for reading as well, a pipe of this name does not wait for its other end.
    options.read(true).write(true);
    match options.clone().create_new(true).open(path) {
        Ok(file) => adopt(&file, &log.metadata()?).map(|()| file),
        Err(_) => options.create(true).truncate(false).open(path),
    }
}

/// Another user's process is running too, though it may not be signalled.
pub fn is_running(pid: u32) -> bool {
    let pid = i32::try_from(pid).ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| test_kill_process(pid) != Err(Errno::SRCH))
}
