//! Finding a session's log from a path, a folder or an id.

use std::path::{Path, PathBuf};

use ctxfold::hosts::dsh::{LogName, session_folder};

use super::walk::{Found, all_sessions, homes, in_real_folder, log_in};
use crate::error::{Error, Result};
use crate::terminal::warn;

/// How many sessions an error names, of those that an id could mean.
const EXAMPLES: usize = 5;

/// The file that `typed` means. Only a pipe that is named itself is passed on, since reading one may wait for ever.
pub fn locate(typed: &Path) -> Result<PathBuf> {
    let found = match typed.metadata() {
        Ok(metadata) if metadata.is_dir() => in_folder(typed)?,
        Ok(_) => {
            warn_of_a_newer_log(typed);
            return Ok(typed.to_owned());
        }
        Err(error)
            if typed.is_symlink() || error.kind() == std::io::ErrorKind::PermissionDenied =>
        {
            return Err(Error::io(typed, &error));
        }
        Err(_) => by_id(typed)?,
    };
    Error::unless_regular(&found)?;
    Ok(found)
}

fn in_folder(folder: &Path) -> Result<PathBuf> {
    log_in(folder).ok_or_else(|| {
        Error::unreadable(
            folder,
            "the folder holds no session log; `ctxfold list` shows the sessions below a folder",
        )
    })
}

fn warn_of_a_newer_log(log: &Path) -> Option<()> {
    let format = LogName::of(log)?.format;
    let newest = log_in(in_real_folder(log)?.parent()?)?;
    (LogName::of(&newest)?.format > format).then(|| {
        warn(&format!(
            "the host uses {}, not this older copy",
            newest.display()
        ));
    })
}

fn by_id(typed: &Path) -> Result<PathBuf> {
    let prefix = session_folder(&typed.to_string_lossy());
    let starts = |id: &str| id.to_lowercase().starts_with(&prefix.to_lowercase());
    let mut logs = all_sessions();
    logs.retain(|Found { id, .. }| starts(id) || id.strip_prefix("session-").is_some_and(starts));
    if logs.iter().any(|log| log.id == prefix) {
        logs.retain(|log| log.id == prefix);
    }
    let mut logs: Vec<PathBuf> = logs.into_iter().map(|log| log.path).collect();
    logs.sort();
    match logs.as_slice() {
        [log] => Ok(log.clone()),
        [] => Err(Error::unreadable(
            typed,
            format!(
                "no such file, and no session in {} has such an id; `ctxfold list` shows them",
                homes()
            ),
        )),
        several => {
            let examples = several.iter().take(EXAMPLES);
            let paths: Vec<String> = examples.map(|log| log.display().to_string()).collect();
            Err(Error::usage(format!(
                "{} sessions start with {}, such as {}; give more of the id, or a path",
                several.len(),
                typed.display(),
                paths.join(", ")
            )))
        }
    }
}
