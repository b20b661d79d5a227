//! Writing a log. The new file is made whole beside its place and then renamed, so a kill or a full disk
//! leaves the old log or the new one.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use ctxfold::Format;
use serde::Serialize;
use tempfile::NamedTempFile;

use super::lock::{adopt, identity};
use super::{Layout, Lock, LogFile};
use crate::args::Save;
use crate::error::{Error, Result};
use crate::terminal::warn;

const ROWS_IN_A_FRAME: usize = 256;

pub enum Destination {
    Nowhere,
    NewFile(PathBuf),
    InPlace(Lock),
}

pub enum Change<'a> {
    Append(&'a [&'a [u8]]),
    /// Every row, the header first.
    Rewrite(&'a [&'a [u8]]),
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
                "a log is not printed; give --output a file's name",
            )),
            Some(output) if output.symlink_metadata().is_ok() => Err(Error::usage(format!(
                "{} exists already; name a new file, or use --in-place to replace the log",
                output.display()
            ))),
            Some(output) => Ok(Self::NewFile(output.clone())),
            None if save.in_place => Lock::take(&real(log)?).map(Self::InPlace),
            None => Ok(Self::Nowhere),
        }
    }

    pub fn save(&self, log: &LogFile, format: Format, change: &Change) -> Result<Saved> {
        let name = |path: &Path| Some(path.display().to_string());
        match self {
            Self::Nowhere => Ok(Saved::default()),
            Self::InPlace(_) if matches!(change, Change::Append([])) => Ok(Saved::default()),
            Self::NewFile(path) => {
                let is_zstd = match path
                    .extension()
                    .and_then(|it| it.to_str())
                    .map(str::to_lowercase)
                    .as_deref()
                {
                    Some("zstd" | "zst") => true,
                    Some("jsonl") => false,
                    _ => log.layout.is_zstd,
                };
                let draft = draft(log, change, is_zstd, path)?;
                draft
                    .persist_noclobber(path)
                    .map_err(|failed| Error::unwritten(path, &failed.error))?;
                Ok(Saved {
                    saved_to: name(path),
                    backup: None,
                })
            }
            Self::InPlace(lock) => {
                if !lock.keeps_out(format) {
                    warn(
                        "there is no lock to show whether DSH has this session open. Close DSH first: if it is running, it will write over this change",
                    );
                }
                let path = real(&log.path)?;
                let draft = draft(log, change, log.layout.is_zstd, &path)?;
                let backup = back_up(&path).map_err(|error| Error::unwritten(&path, &error))?;
                draft
                    .persist(&path)
                    .map_err(|failed| Error::unwritten(&path, &failed.error))?;
                // The rename is done; not every system can also sync a folder.
                let _ = File::open(folder(&path)).and_then(|folder| folder.sync_all());
                Ok(Saved {
                    saved_to: name(&path),
                    backup: name(&backup),
                })
            }
        }
    }
}

/// A link is followed, not replaced.
fn real(log: &Path) -> Result<PathBuf> {
    if log.is_symlink() {
        log.canonicalize()
            .map_err(|error| Error::unreadable(log, error))
    } else {
        Ok(log.to_owned())
    }
}

fn folder(path: &Path) -> &Path {
    path.parent()
        .filter(|parent| !parent.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// The whole new log, on disk under a name that the host ignores.
fn draft(log: &LogFile, change: &Change, is_zstd: bool, path: &Path) -> Result<NamedTempFile> {
    let write = || {
        let draft = tempfile::Builder::new()
            .prefix(".ctxfold-")
            .suffix(".tmp")
            .tempfile_in(folder(path))?;
        let mut out = BufWriter::new(draft.as_file());
        fill(&mut out, log, change, is_zstd)?;
        out.flush()?;
        drop(out);
        adopt(draft.as_file(), &log.metadata)?;
        draft.as_file().sync_all()?;
        Ok(draft)
    };
    let draft = write().map_err(|error| Error::unwritten(path, &error))?;
    let stamp =
        |metadata: &Metadata| (metadata.len(), metadata.modified().ok(), identity(metadata));
    if log.metadata.is_file()
        && log.path.metadata().ok().map(|now| stamp(&now)) != Some(stamp(&log.metadata))
    {
        return Err(Error::could_not(
            "changed",
            format!(
                "{} changed while it was read, so nothing was written; close DSH, then run this again",
                log.path.display()
            ),
        ));
    }
    Ok(draft)
}

fn fill(out: &mut impl Write, log: &LogFile, change: &Change, is_zstd: bool) -> io::Result<()> {
    let Layout {
        framed: (length, lines),
        is_misframed,
        is_resaved,
        is_torn,
        ..
    } = log.layout;
    let added = match *change {
        Change::Rewrite(rows) => return whole(out, rows, is_zstd),
        Change::Append(added) => added,
    };
    let keeps_frames =
        is_zstd && log.metadata.is_file() && length > 0 && !is_misframed && !is_resaved;
    if !keeps_frames {
        return log.with_all_rows(|log| {
            whole(
                out,
                &log.rows().chain(added.iter().copied()).collect::<Vec<_>>(),
                is_zstd,
            )
        });
    }
    // Complete frames stay byte for byte. The whole lines of a torn one are written again, as the host does.
    io::copy(&mut File::open(&log.path)?.take(length), out)?;
    if is_torn {
        log.with_all_rows(|log| {
            frame(
                out,
                &log.rows()
                    .skip(lines)
                    .chain(added.iter().copied())
                    .collect::<Vec<_>>(),
            )
        })
    } else {
        frame(out, added)
    }
}

fn whole(out: &mut impl Write, rows: &[&[u8]], is_zstd: bool) -> io::Result<()> {
    match rows.split_at_checked(1).filter(|_| is_zstd) {
        Some((header, events)) => [header]
            .into_iter()
            .chain(events.chunks(ROWS_IN_A_FRAME))
            .try_for_each(|rows| frame(out, rows)),
        None => lines(out, rows),
    }
}

fn lines(out: &mut impl Write, rows: &[&[u8]]) -> io::Result<()> {
    rows.iter()
        .try_for_each(|row| out.write_all(row).and_then(|()| out.write_all(b"\n")))
}

fn frame(out: &mut impl Write, rows: &[&[u8]]) -> io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let mut encoder = zstd::Encoder::new(out, 0)?;
    encoder.include_checksum(true)?;
    lines(&mut encoder, rows)?;
    encoder.finish().map(drop)
}

/// Keeps the old file under a name that no earlier backup has. A second name for it needs no space.
fn back_up(log: &Path) -> io::Result<PathBuf> {
    let numbered = |number: u32| {
        log.with_added_extension(if number == 1 {
            "bak".into()
        } else {
            format!("bak{number}")
        })
    };
    let backup = (1..=u32::MAX)
        .map(numbered)
        .find(|path| path.symlink_metadata().is_err())
        .ok_or(io::ErrorKind::AlreadyExists)?;
    // Not every file system has links.
    fs::hard_link(log, &backup)
        .or_else(|_| fs::copy(log, &backup).and_then(|_| File::open(&backup)?.sync_all()))?;
    Ok(backup)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Keep;

    #[test]
    fn a_log_that_changed_since_it_was_read_is_not_written() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("session.v4.jsonl");
        fs::write(&path, "{}\n").unwrap();
        let destination = Destination::InPlace(Lock::take(&path).unwrap());
        let log = LogFile::read(&path, Keep::All, |_| (), |_, ()| Ok(true)).unwrap();
        fs::write(&path, "{}\n{}\n").unwrap();
        let saved = destination.save(&log, Format::NEWEST, &Change::Append(&[b"[]"]));
        assert_eq!(saved.err().map(|error| error.reason), Some("changed"));
        assert_eq!(fs::read_to_string(&path).unwrap(), "{}\n{}\n");
    }
}
