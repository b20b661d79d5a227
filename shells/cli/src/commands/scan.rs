//! Going through many sessions, on all cores.

use std::path::Path;
use std::sync::{Mutex, mpsc};

use ctxfold::hosts;

use crate::error::{Error, Result};
use crate::home::{Found, all_sessions, home, homes, sessions_under};
use crate::terminal::progress;

/// The sessions in a folder, or else in the home of every host.
pub fn sessions(folder: Option<&Path>) -> Result<Vec<Found>> {
    // An empty log harms only a host that keeps a folder for each session.
    let is_empty = |it: &Found| {
        it.path
            .metadata()
            .is_ok_and(|it| it.is_file() && it.len() == 0)
    };
    let mut found = files(folder)?;
    found.retain(|it| it.host.layout().has_folders || !is_empty(it));
    Ok(found)
}

fn files(folder: Option<&Path>) -> Result<Vec<Found>> {
    match folder {
        Some(folder) if folder.is_dir() => Ok(sessions_under(folder)),
        Some(folder) => Err(Error::unreadable(
            folder,
            "no such folder; name the folder that holds the sessions",
        )),
        None if hosts::ALL.iter().any(|host| home(*host).is_dir()) => Ok(all_sessions()),
        None => {
            let variables: Vec<_> = hosts::ALL.iter().map(|it| it.layout().variable).collect();
            let cause = format!(
                "no such folder; set {}, or name the folder that holds the sessions",
                variables.join(" or ")
            );
            Err(Error::unreadable(Path::new(&homes()), cause))
        }
    }
}

/// What `job` makes of each session, in the order of their paths. A pipe is never opened.
pub fn scan<T: Send>(
    logs: Vec<Found>,
    job: impl Fn(&Found) -> Result<T> + Sync,
) -> Vec<(Found, Result<T>)> {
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
                    let result = Error::unless_regular(&log.path).and_then(|()| job(&log));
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
    results.sort_by(|(first, _), (second, _)| first.path.cmp(&second.path));
    results
}
