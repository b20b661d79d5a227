//! Session logs on disk, as the host keeps them: where they are, their frames, their lock, and safe writing.

mod blocks;
mod locate;
mod lock;
mod write;

use std::fs::{File, Metadata};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::mpsc;

pub use blocks::{Layout, MAX_LOG_BYTES, ZSTD_MAGIC, as_utf8};
pub use locate::{home, locate, sessions_under};
pub use lock::{Lock, is_held};
pub use write::{Change, Destination, Saved};

use crate::error::{Error, Result};

/// Whether a log's text stays in memory once it has been visited.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keep {
    Rows,
    Nothing,
}

/// A log's rows, without line ends and blank lines. Row 0 is the header.
pub struct LogFile {
    pub path: PathBuf,
    pub layout: Layout,
    /// The file as it was when it was opened.
    metadata: Metadata,
    blocks: Vec<Vec<u8>>,
    rows: Vec<Row>,
}

struct Row {
    block: usize,
    bytes: Range<usize>,
    line: usize,
}

impl LogFile {
    /// Reads a plain or zstd log. A second thread decompresses while `visit` takes each row.
    pub fn read(
        path: &Path,
        keep: Keep,
        mut visit: impl FnMut(&[u8]) -> std::result::Result<(), ctxfold::Error>,
    ) -> Result<Self> {
        let cannot = |error| Error::unreadable(path, format!("cannot be read: {error}"));
        let file = File::open(path).map_err(cannot)?;
        let metadata = file.metadata().map_err(cannot)?;
        let (mut blocks, mut rows) = (Vec::new(), Vec::new());
        let layout = std::thread::scope(|scope| {
            // The bound keeps a bomb from running far ahead of the row that gives it away.
            let (sender, receiver) = mpsc::sync_channel(16);
            let reader = scope.spawn(move || blocks::read(file, &sender));
            for blocks::Block { bytes, lines } in receiver {
                for (line, range) in lines {
                    visit(bytes.get(range.clone()).unwrap_or_default())
                        .map_err(|error| Error::at_line(path, line, error))?;
                    rows.extend((keep == Keep::Rows).then_some(Row {
                        block: blocks.len(),
                        bytes: range,
                        line,
                    }));
                }
                blocks.extend((keep == Keep::Rows).then_some(bytes));
            }
            let read = reader
                .join()
                .map_err(|_| Error::unreadable(path, "the reader stopped; please report this"))?;
            read.map_err(|(line, cause)| Error::at_line(path, line, cause))
        })?;
        Ok(Self { path: path.to_owned(), layout, metadata, blocks, rows })
    }

    pub fn empty(path: &Path) -> Error {
        Error::at_line(path, 1, "the file holds no whole row, so it is no session log; restore a backup")
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn row(&self, index: usize) -> Option<&[u8]> {
        let row = self.rows.get(index)?;
        self.blocks.get(row.block)?.get(row.bytes.clone())
    }

    pub fn rows(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.len()).filter_map(|index| self.row(index))
    }

    /// A row's line in the decompressed file, from 1.
    pub fn line(&self, index: usize) -> Option<usize> {
        self.rows.get(index).map(|row| row.line)
    }
}
