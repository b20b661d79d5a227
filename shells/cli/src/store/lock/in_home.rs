//! A lock on a file of its own in the host's home. Whoever holds it deletes it in the end, as the host does.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use crate::store::metadata::adopt;

pub struct Held {
    file: Option<File>,
    path: PathBuf,
    guard: Option<PathBuf>,
}

/// `None` if another process holds the lock. `guard` is locked meanwhile, so that nobody deletes the file.
pub fn try_take(path: &Path, guard: Option<&Path>, log: &Path) -> io::Result<Option<Held>> {
    path.parent().map(fs::create_dir_all).transpose()?;
    let _guarded = guard.map(|it| locked(open(it, log)?)).transpose()?;
    let file = open(path, log)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(Held {
            file: Some(file),
            path: path.to_owned(),
            guard: guard.map(Path::to_owned),
        })),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let guard = self.guard.as_ref();
        if let Some(Ok(_guarded)) = guard.map(|it| locked(File::open(it)?)) {
            // Windows does not delete a file that is open.
            self.file = None;
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// The lock ends when the file is closed.
fn locked(file: File) -> io::Result<File> {
    file.lock().map(|()| file)
}

pub fn is_held(path: &Path) -> bool {
    let is_taken = |file: File| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
    path.is_file() && File::open(path).is_ok_and(is_taken)
}

/// A new lock file gets the log's owner and mode, or the host could not open it after a `sudo`.
pub fn open(path: &Path, log: &Path) -> io::Result<File> {
    let mut options = File::options();
    // Opened for reading as well, a pipe of this name does not wait for its other end.
    options.read(true).write(true);
    match options.clone().create_new(true).open(path) {
        Ok(file) => adopt(&file, &log.metadata()?).map(|()| file),
        Err(_) => options.create(true).truncate(false).open(path),
    }
}
