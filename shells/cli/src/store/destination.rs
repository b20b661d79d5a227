//! Where a change goes: nowhere, to a new file, or in place of the old one.

use std::fs::Metadata;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ctxfold::hosts::{About, Program, Sign};
use serde::Serialize;

use super::draft::Draft;
use super::encode::{Change, encode};
use super::lock::Lock;
use super::log_file::LogFile;
use super::metadata::is_unchanged;
use crate::args::Save;
use crate::error::{Error, Result};
use crate::home::refuse_stray_output;
use crate::terminal::warn;

pub enum Destination {
    Nowhere,
    NewFile(PathBuf),
    InPlace(Lock),
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Saved {
    pub saved_to: Option<String>,
    pub backup: Option<String>,
}

impl Destination {
    /// Call this before the log is read, so that the lock covers the reading too.
    pub fn claim(log: &Path, save: &Save) -> Result<Self> {
        match &save.output {
            Some(output) if output == Path::new("-") => Err(Error::usage(
                "the result is not printed; give --output a file's name",
            )),
            Some(output) if output.symlink_metadata().is_ok() => Err(Error::usage(format!(
                "{} exists already; name a new file, or use --in-place to replace the log",
                output.display()
            ))),
            Some(output) => Ok(Self::NewFile(output.clone())),
            None if save.in_place => {
                Error::unless_regular(log)?;
                Lock::take(log).map(Self::InPlace)
            }
            None => Ok(Self::Nowhere),
        }
    }

    /// Writes a host's log. Rows that `log` did not keep cannot be read afterwards.
    pub fn save(
        &self,
        host: &dyn Program,
        log: &LogFile,
        about: &About,
        change: &Change,
    ) -> Result<Saved> {
        let is_zstd = match self {
            Self::Nowhere => return Ok(Saved::default()),
            Self::InPlace(_) if matches!(change, Change::Append([])) => return Ok(Saved::default()),
            Self::InPlace(lock) => {
                let has_no_lock =
                    lock.is_empty() && matches!(host.sign(&about.id), Sign::LockBeside(_));
                if about.may_be_open_unseen || has_no_lock {
                    let name = host.name();
                    warn(&format!(
                        "no lock shows whether {name} has {} open. Close {name} first: if it is running, it will write over this change",
                        log.path.display()
                    ));
                }
                log.layout.is_zstd
            }
            Self::NewFile(path) => {
                refuse_stray_output(path, host.layout().is_framed.then_some(about))?;
                named_as_zstd(path).unwrap_or(log.layout.is_zstd)
            }
        };
        // Windows does not replace a file that is open.
        log.close();
        self.write(&log.path, &log.metadata, |out| {
            encode(out, log, change, is_zstd)
        })
    }

    /// Writes a file that is no host's log. It is compressed only if its name says so.
    pub fn save_text(&self, source: &Path, read_as: &Metadata, text: &str) -> Result<Saved> {
        let name = match self {
            Self::NewFile(path) => refuse_stray_output(path, None).map(|()| path.as_path())?,
            _ => source,
        };
        self.write(source, read_as, |out| match named_as_zstd(name) {
            Some(true) => {
                zstd::stream::copy_encode(text.as_bytes(), out, zstd::DEFAULT_COMPRESSION_LEVEL)
            }
            _ => out.write_all(text.as_bytes()),
        })
    }

    /// Writes what `fill` makes of `source`, unless that has changed since it had the metadata `read_as`.
    fn write(
        &self,
        source: &Path,
        read_as: &Metadata,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Saved> {
        let place = match self {
            Self::Nowhere => return Ok(Saved::default()),
            Self::NewFile(path) => path.clone(),
            // A link is followed, not replaced.
            Self::InPlace(_) if source.is_symlink() => {
                dunce::canonicalize(source).map_err(|error| Error::io(source, &error))?
            }
            Self::InPlace(_) => source.to_owned(),
        };
        let unwritten = |error| Error::unwritten(&place, &error);
        let draft = Draft::new(&place, read_as, fill).map_err(unwritten)?;
        let is_as_read = source
            .metadata()
            .is_ok_and(|now| is_unchanged(read_as, &now));
        if read_as.is_file() && !is_as_read {
            let message = format!(
                "{} changed while it was read, so nothing was written; close the program that writes it, then run this again",
                source.display()
            );
            return Err(Error::could_not("changed", message));
        }
        let backup = match self {
            Self::InPlace(_) => draft.replace(&place).map(Some),
            _ => draft.create(&place).map(|()| None),
        };
        let backup = backup.map_err(unwritten)?;
        Ok(Saved {
            saved_to: Some(place.display().to_string()),
            backup: backup.map(|backup| backup.display().to_string()),
        })
    }
}

/// `None` if the name leaves it open.
fn named_as_zstd(path: &Path) -> Option<bool> {
    match path.extension()?.to_str()?.to_lowercase().as_str() {
        "zstd" | "zst" => Some(true),
        "jsonl" => Some(false),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::error::Kind;
    use crate::store::Source;

    #[test]
    fn a_log_that_changed_since_it_was_read_is_not_written() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("session.v4.jsonl");
        let first = r#"{"type":"session","version":4,"id":"s"}"#.to_owned() + "\n";
        fs::write(&path, &first).unwrap();
        let destination = Destination::InPlace(Lock::take(&path).unwrap());
        let (log, about) = LogFile::salvage(Source::open(&path).unwrap()).unwrap();
        let grown = first + "{}\n";
        fs::write(&path, &grown).unwrap();
        let saved = destination.save(ctxfold::hosts::DSH, &log, &about, &Change::Append(&[b"[]"]));
        assert_eq!(saved.err().unwrap().kind, Kind::CouldNot("changed"));
        assert_eq!(fs::read_to_string(&path).unwrap(), grown);
    }
}
