//! Going through every session of a folder, on all cores.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, mpsc};

use crate::error::{Error, Result};
use crate::home::sessions_under;
use crate::terminal::progress;

/// What `job` makes of each log under `folder`, in the order of their paths. A pipe is never opened.
pub fn scan<T: Send>(
    folder: &Path,
    job: impl Fn(&Path) -> Result<T> + Sync,
) -> Result<Vec<(PathBuf, Result<T>)>> {
    if !folder.is_dir() {
        let cause = "no such folder; set DSH_HOME, or name the folder that holds the sessions";
        return Err(Error::unreadable(folder, cause));
    }
    let logs = sessions_under(folder);
    let total = logs.len();
    let queue = Mutex::new(logs.into_iter());
    let next = || queue.lock().ok()?.next();
    let mut results = Vec::new();
    std::thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            let (sender, job) = (sender.clone(), &job);
            scope.spawn(move || {
                while let Some(log) = next() {
                    let result = Error::unless_regular(&log).and_then(|()| job(&log));
                    let _ = sender.send((log, result));
                }
            });
        }
        drop(sender);
        for result in receiver {
            results.push(result);
            progress(&format!("Read {} of {total} sessions", results.len()));
        }
    });
    progress("");
    results.sort_by(|(first, _), (second, _)| first.cmp(second));
    Ok(results)
}
