//! A new file is made whole beside its place and then renamed, so a kill or a full disk leaves the old file or the new.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::interrupt::Deferred;
use super::metadata::adopt;

/// A complete file, closed, under a name that the host ignores. Dropping it removes it.
pub struct Draft {
    // The file must be gone before a waiting signal ends the program, so it is dropped first.
    file: TempPath,
    signals: Deferred,
}

/// Stops a long write as soon as the user does.
struct Interruptible<'a>(&'a File, &'a Deferred);

impl Write for Interruptible<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.check()?;
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl Draft {
    /// Writes what is to become `place`, with the owner and mode of `model`.
    pub fn new(
        place: &Path,
        model: &Metadata,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<Self> {
        let signals = Deferred::start();
        let draft = tempfile::Builder::new()
            .prefix(".ctxfold-")
            .suffix(".tmp")
            .tempfile_in(folder(place))?;
        let mut out = BufWriter::new(Interruptible(draft.as_file(), &signals));
        fill(&mut out)?;
        out.flush()?;
        drop(out);
        adopt(draft.as_file(), model)?;
        draft.as_file().sync_all()?;
        signals.check()?;
        Ok(Self {
            file: draft.into_temp_path(),
            signals,
        })
    }

    /// Fails if `place` exists.
    pub fn create(self, place: &Path) -> io::Result<()> {
        let created = self.file.persist_noclobber(place);
        created.map_err(|failed| failed.error)
    }

    /// Returns the backup of the old file. On Windows that file must be closed.
    pub fn replace(self, place: &Path) -> io::Result<PathBuf> {
        self.signals.check()?;
        let backup = backup_name(place)?;
        let replaced = back_up(place, &backup)
            .and_then(|()| self.file.persist(place).map_err(|failed| failed.error));
        if let Err(error) = replaced {
            let _ = fs::remove_file(&backup);
            return Err(error);
        }
        // The rename is done; not every system can also sync a folder.
        let _ = File::open(folder(place)).and_then(|folder| folder.sync_all());
        Ok(backup)
    }
}

fn folder(path: &Path) -> &Path {
    let parent = path.parent().filter(|parent| *parent != Path::new(""));
    parent.unwrap_or(Path::new("."))
}

/// The first of `NAME.bak`, `NAME.bak2`, … that is free.
fn backup_name(file: &Path) -> io::Result<PathBuf> {
    let numbered = (2..=u32::MAX).map(|number| format!("bak{number}"));
    let extensions = ["bak".to_owned()].into_iter().chain(numbered);
    let mut names = extensions.map(|extension| file.with_added_extension(extension));
    let free = names.find(|name| name.symlink_metadata().is_err());
    Ok(free.ok_or(io::ErrorKind::AlreadyExists)?)
}

/// A second name for the file needs no space, but not every file system has links.
fn back_up(file: &Path, backup: &Path) -> io::Result<()> {
    fs::hard_link(file, backup).or_else(|_| {
        fs::copy(file, backup)?;
        OpenOptions::new().write(true).open(backup)?.sync_all()
    })
}
