//! Finding a session's log from a path, a folder or an id.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::terminal::warn;

pub fn home() -> PathBuf {
    let set = std::env::var_os("DSH_HOME").filter(|home| !home.is_empty());
    set.map_or_else(
        || std::env::home_dir().unwrap_or_default().join(".dsh"),
        PathBuf::from,
    )
}

/// The format that a file's name declares, if the host would take it for a log.
pub(super) fn named_format(path: &Path) -> Option<u64> {
    let name = path.file_name()?.to_str()?;
    let middle = name
        .strip_suffix(".zstd")
        .unwrap_or(name)
        .strip_prefix("session")?
        .strip_suffix(".jsonl")?;
    if middle.is_empty() {
        Some(0)
    } else {
        middle
            .strip_prefix(".v")
            .filter(|digits| !digits.starts_with(['0', '+']))?
            .parse()
            .ok()
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> {
    let entries = fs::read_dir(folder).inspect_err(|error| {
        if error.kind() == ErrorKind::PermissionDenied {
            warn(&format!("{} cannot be read: {error}", folder.display()));
        }
    });
    entries.into_iter().flatten().flatten()
}

/// The highest format in a folder is the session; lower ones are dead copies.
fn newest_in(folder: &Path) -> Option<PathBuf> {
    entries(folder)
        .map(|entry| entry.path())
        .filter_map(|path| Some((named_format(&path)?, path)))
        .max()
        .map(|(_, path)| path)
}

/// Every session's log in a DSH home, its sessions folder, a project's folder or a session's.
pub fn sessions_under(folder: &Path) -> Vec<PathBuf> {
    fn walk(folder: &Path, depth: usize) -> Vec<PathBuf> {
        match newest_in(folder) {
            Some(log) => vec![log],
            None if depth > 0 => entries(folder)
                .flat_map(|entry| walk(&entry.path(), depth - 1))
                .collect(),
            None => Vec::new(),
        }
    }
    let sessions = folder.join("sessions");
    let mut logs = walk(if sessions.is_dir() { &sessions } else { folder }, 2);
    logs.sort();
    logs
}

pub fn locate(log: &Path) -> Result<PathBuf> {
    if log.is_dir() {
        return newest_in(log).ok_or_else(|| {
            Error::unreadable(
                log,
                "the folder holds no session log; `ctxfold list` shows the sessions below a folder",
            )
        });
    }
    if !log.exists() {
        return by_id(log);
    }
    let newest = named_format(log)
        .and(log.parent())
        .and_then(newest_in)
        .filter(|newest| named_format(newest) > named_format(log));
    newest.inspect(|newest| {
        warn(&format!(
            "the host uses {}, not this older copy",
            newest.display()
        ))
    });
    Ok(log.to_owned())
}

fn by_id(typed: &Path) -> Result<PathBuf> {
    // A folder's name is the id, with every other UTF-16 unit escaped.
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii_alphanumeric() || b"._-".contains(&byte) => {
            char::from(byte).to_string()
        }
        _ => format!("~{unit:04X}"),
    };
    let prefix: String = typed.to_string_lossy().encode_utf16().map(escape).collect();
    let id = |log: &PathBuf| {
        log.parent()
            .and_then(Path::file_name)
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    };
    let starts = |id: &str| id.to_lowercase().starts_with(&prefix.to_lowercase());
    let mut logs = sessions_under(&home());
    logs.retain(|log| starts(&id(log)) || id(log).strip_prefix("session-").is_some_and(starts));
    if logs.iter().any(|log| id(log) == prefix) {
        logs.retain(|log| id(log) == prefix);
    }
    match logs.as_slice() {
        [log] => Ok(log.clone()),
        [] => Err(Error::unreadable(
            typed,
            format!(
                "no such file, and no session in {} has such an id; `ctxfold list` shows them",
                home().display()
            ),
        )),
        several => {
            let paths: Vec<String> = several
                .iter()
                .take(5)
                .map(|log| log.display().to_string())
                .collect();
            Err(Error::usage(format!(
                "{} sessions start with {}, such as {}; give more of the id, or a path",
                several.len(),
                typed.display(),
                paths.join(", ")
            )))
        }
    }
}
