//! `flock` on a file that is never deleted.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

use super::in_home::open;
use crate::home::entries;
use crate::store::metadata::identity;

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
    super::in_home::is_held(path)
}

/// The process that holds the lock on a file, where the system lists that as Linux does.
pub fn holder(path: &Path) -> Option<u32> {
    let file = path.metadata().ok()?;
    let inode = format!(":{}", file.ino());
    let is_open_in = |pid: &u32| {
        let mut open = entries(Path::new(&format!("/proc/{pid}/fd")));
        open.any(|it| {
            it.metadata()
                .is_ok_and(|it| identity(&it) == identity(&file))
        })
    };
    // Each line ends in a process, `DEVICE:INODE` and a range. Some file systems give another device there.
    let locks = fs::read_to_string("/proc/locks").ok()?;
    let pids = locks.lines().filter_map(|line| {
        let mut fields = line.split_whitespace().rev().skip(2);
        fields.next().filter(|it| it.ends_with(&inode))?;
        fields.next()?.parse().ok()
    });
    pids.into_iter().find(is_open_in)
}

/// Another user's process is running too, though it may not be signalled.
pub fn is_running(pid: u32) -> bool {
    let pid = i32::try_from(pid).ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| test_kill_process(pid) != Err(Errno::SRCH))
}
