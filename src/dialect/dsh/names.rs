//! The names that DSH gives to logs and their folders.

use std::path::Path;

/// The host cuts a project folder's name to this, to stay within a file system's 255.
const MAX_PROJECT_CHARS: usize = 251;
const NO_PROJECT: &str = "_no-cwd";

/// What the name of a session's log declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LogName {
    /// The format of its rows.
    pub format: u64,
    /// Whether it is compressed.
    pub is_zstd: bool,
}

impl LogName {
    /// `None` if the host would not take the file for a log.
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        let plain = name.strip_suffix(".zstd");
        let version = plain.unwrap_or(name).strip_prefix("session")?;
        let format = match version.strip_suffix(".jsonl")? {
            "" => 0,
            version if version.starts_with(".v0") || version.starts_with(".v+") => return None,
            version => version.strip_prefix(".v")?.parse().ok()?,
        };
        Some(Self {
            format,
            is_zstd: plain.is_some(),
        })
    }
}

/// The last part of a path.
pub fn name_of(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}

/// A session's folder is named by its id, with every unusual UTF-16 unit escaped.
pub fn session_folder(id: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii_alphanumeric() || b"._-".contains(&byte) => {
            char::from(byte).to_string()
        }
        _ => format!("~{unit:04X}"),
    };
    id.encode_utf16().map(escape).collect()
}

/// The folder that holds the sessions of one working directory.
pub fn project_folder(cwd: Option<&str>) -> String {
    const SEPARATORS: [char; 3] = ['/', '\\', ':'];
    let Some(cwd) = cwd else {
        return NO_PROJECT.into();
    };
    let parts = cwd.split(SEPARATORS).filter(|part| !part.is_empty());
    let mut readable = parts.map(session_folder).collect::<Vec<_>>().join("-");
    if cwd.ends_with(SEPARATORS) {
        readable.push('-');
    }
    match readable.trim_start_matches('-') {
        "" => "--root--".into(),
        readable => format!("--{readable:.MAX_PROJECT_CHARS$}--"),
    }
}

/// Whether [`project_folder`] may have given this name.
pub fn is_project_folder(name: &str) -> bool {
    name == NO_PROJECT || name.starts_with("--") && name.ends_with("--")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn projects_are_named_as_the_host_names_them() {
        for (cwd, folder) in [
            ("/srv/demo/shop", "--srv-demo-shop--"),
            (r"C:\Users\李 a\", "--C-Users-~674E~0020a---"),
            ("/", "--root--"),
        ] {
            assert_eq!(project_folder(Some(cwd)), folder);
        }
        assert_eq!(project_folder(Some(&"x".repeat(300))).len(), 255);
    }
}
