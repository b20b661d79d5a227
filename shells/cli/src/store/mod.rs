//! Session logs on disk, as the host keeps them: where they are, their frames, their lock, and safe writing.

mod blocks;
mod frames;
mod locate;
mod lock;
mod rows;
mod write;

use std::borrow::Cow;
use std::fs::{File, Metadata};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, TrySendError};

pub use blocks::{Layout, MAX_LOG_BYTES, ZSTD_MAGIC, as_utf8};
pub use locate::{home, locate, sessions_under};
pub use lock::{Lock, host_locks, is_held};
pub use write::{Change, Destination, Saved};

use self::blocks::Block;
use self::frames::Frames;
use self::rows::Rows;
use crate::error::{Error, Result};

/// Which of a log's rows stay in memory once they have been visited.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    All,
    /// Those for which the visitor returns `true`. Others are unpacked again when they are asked for.
    Chosen,
    Nothing,
}

/// A log's rows, without line ends and blank lines. Row 0 is the header.
pub struct LogFile {
    pub path: PathBuf,
    pub layout: Layout,
    /// The file as it was when it was opened.
    metadata: Metadata,
    keep: Keep,
    /// One that was not chosen is empty.
    rows: Rows,
    frames: Frames,
}

impl LogFile {
    /// Reads a plain or zstd log. `visit` takes each row in order, with what `parse` has made of it.
    ///
    /// A second thread decompresses, and parses too whenever it is ahead.
    pub fn read<T: Send>(
        path: &Path,
        keep: Keep,
        parse: fn(&[u8]) -> T,
        mut visit: impl FnMut(&[u8], T) -> std::result::Result<bool, ctxfold::Error>,
    ) -> Result<Self> {
        let cannot = |error| Error::unreadable(path, format!("cannot be read: {error}"));
        let file = File::open(path).map_err(cannot)?;
        let metadata = file.metadata().map_err(cannot)?;
        let keep = match keep {
            Keep::Chosen if !(metadata.is_file() && is_zstd(&file).map_err(cannot)?) => Keep::All,
            keep => keep,
        };
        let mut rows = Rows::default();
        let (layout, boundaries) = std::thread::scope(|scope| {
            // The bound keeps a bomb from running far ahead of the row that gives it away.
            let (sender, receiver) = mpsc::sync_channel::<(Block, Vec<T>)>(6);
            let mut send = move |block| match sender.try_send((block, Vec::new())) {
                Err(TrySendError::Full((block, _))) => {
                    let parsed = block.rows().map(|(_, row)| parse(row)).collect();
                    sender.send((block, parsed)).is_ok()
                }
                sent => sent.is_ok(),
            };
            let file = &file;
            let reader = scope.spawn(move || blocks::read(file, &mut send));
            for (block, parsed) in receiver {
                let mut parsed = parsed.into_iter();
                for (line, row) in block.rows() {
                    let is_chosen = visit(row, parsed.next().unwrap_or_else(|| parse(row)))
                        .map_err(|error| Error::at_line(path, line, error))?;
                    let kept = match keep {
                        Keep::Nothing => continue,
                        Keep::Chosen if !is_chosen => &[],
                        _ => row,
                    };
                    rows.push(kept, line)
                        .map_err(|_| Error::at_line(path, line, blocks::NO_MEMORY))?;
                }
            }
            let read = reader
                .join()
                .map_err(|_| Error::unreadable(path, "the reader stopped; please report this"))?;
            read.map_err(|(line, cause)| Error::at_line(path, line, cause))
        })?;
        Ok(Self {
            path: path.to_owned(),
            layout,
            metadata,
            keep,
            rows,
            frames: Frames::new(file, boundaries),
        })
    }

    /// The log with every row, read again if some were not kept.
    fn with_all_rows<T>(&self, job: impl FnOnce(&Self) -> io::Result<T>) -> io::Result<T> {
        if self.keep == Keep::All {
            return job(self);
        }
        job(&Self::read(&self.path, Keep::All, |_| (), |_, ()| Ok(true))
            .map_err(|error| io::Error::other(error.message))?)
    }

    pub fn empty(path: &Path) -> Error {
        Error::at_line(
            path,
            1,
            "the file holds no whole row, so it is no session log; restore a backup",
        )
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn row(&self, index: usize) -> Option<Cow<'_, [u8]>> {
        match self.rows.get(index)? {
            [] => self.frames.line(self.line(index)?).map(Cow::Owned),
            kept => Some(kept.into()),
        }
    }

    /// The rows of a log that was read with [`Keep::All`].
    pub fn rows(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).filter_map(|index| self.rows.get(index))
    }

    /// A row's line in the decompressed file, from 1.
    pub fn line(&self, index: usize) -> Option<usize> {
        self.rows.line(index)
    }
}

fn is_zstd(mut file: &File) -> io::Result<bool> {
    let mut start = Vec::new();
    file.take(ZSTD_MAGIC.len() as u64).read_to_end(&mut start)?;
    file.rewind()?;
    Ok(start == ZSTD_MAGIC)
}
