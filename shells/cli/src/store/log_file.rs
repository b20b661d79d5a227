//! A log's rows, read from its file.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, TrySendError};

use ctxfold::Header;
use ctxfold::hosts::{About, Opening, Program};

use super::blocks::{self, Block, Layout, MAX_LOG_BYTES};
use super::frames::Frames;
use super::source::Source;
use super::zeros;
use crate::error::{Error, Kind, Result};
use crate::home::base_file;

/// How far the reader may run ahead. The bound keeps a bomb from going far past the row that gives it away.
const BLOCKS_AHEAD: usize = 6;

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
    pub(super) metadata: Metadata,
    keep: Keep,
    rows: Vec<Row>,
    /// So many rows after the header are other files'.
    inherited: usize,
    frames: Frames,
}

struct Row {
    /// In the decompressed file, from 1.
    line: usize,
    /// Empty if the row was not chosen.
    bytes: Box<[u8]>,
}

/// Whether to keep a row, or why it is refused.
type Visited = std::result::Result<bool, ctxfold::Error>;

impl LogFile {
    /// Reads a plain or zstd log. `visit` takes each row in order, with what `parse` has made of it.
    pub fn read<T: Send>(
        source: Source,
        keep: Keep,
        parse: &(impl Fn(&[u8]) -> T + Sync),
        visit: impl FnMut(&[u8], T) -> Visited,
    ) -> Result<Self> {
        let mut log = Self::new(&source.path, source.metadata.clone(), keep);
        // Only a row in a frame of a regular file can be read again.
        if keep == Keep::Chosen && !(log.metadata.is_file() && source.is_zstd()) {
            log.keep = Keep::All;
        }
        log.fill(source.bytes(), parse, visit)?;
        log.frames.read_from(source.file);
        Ok(log)
    }

    /// Reads every row, and judges none.
    pub fn read_rows(source: Source) -> Result<Self> {
        Self::read(source, Keep::All, &|_| (), |_, ()| Ok(true))
    }

    /// The same, with the rows that its history takes from other files. The host says if one is missing.
    pub fn read_history(host: &dyn Program, source: Source) -> Result<Self> {
        let mut log = Self::read_rows(source)?;
        let base_of = |log: &Self| host.base(&log.rows.first()?.bytes);
        let (mut next, mut seen, mut inherited) = (base_of(&log), BTreeSet::new(), Vec::new());
        while let Some(base) = next.filter(|base| seen.insert(base.file.clone()))
            && let Some(path) = base_file(host, &log.path, &base)
        {
            let older = Self::read_rows(Source::open(&path)?)?;
            next = base_of(&older);
            let mut bytes = 0;
            let counted = older.rows.into_iter().take_while(|row| {
                bytes += row.bytes.len() as u64 + 1;
                bytes <= base.bytes
            });
            inherited.push(counted.skip(1).collect::<Vec<_>>());
        }
        let (own, start) = (log.len(), log.len().min(1));
        log.rows
            .splice(start..start, inherited.into_iter().rev().flatten());
        log.inherited = log.len() - own;
        Ok(log)
    }

    /// Reads every row of a DSH log, judges only the header, and leaves out runs of zero bytes.
    pub fn salvage(source: Source) -> Result<(Self, About)> {
        let path = source.path.clone();
        let as_it_is = Self::read(source, Keep::All, &|_| (), header_only());
        let as_it_is = as_it_is.and_then(Self::with_header);
        let is_suspect = match &as_it_is {
            Ok((log, _)) => log.layout.is_torn,
            Err(error) => error.kind == Kind::Damaged,
        };
        let cleaned = is_suspect.then(|| Self::without_zeroed_frames(&path));
        let (mut log, header) = cleaned.flatten().unwrap_or(as_it_is)?;
        for row in std::mem::take(&mut log.rows) {
            let Some(left) = zeros::rows_around_zeros(&row.bytes).map(Vec::from_iter) else {
                log.rows.push(row);
                continue;
            };
            log.layout.had_zeros = true;
            log.rows.extend(left.into_iter().map(|bytes| Row {
                line: row.line,
                bytes: bytes.into(),
            }));
        }
        Ok((log, header))
    }

    /// `None` if zeros have hit no frame.
    fn without_zeroed_frames(path: &Path) -> Option<Result<(Self, About)>> {
        let metadata = path.metadata().ok()?;
        (metadata.is_file() && metadata.len() <= MAX_LOG_BYTES).then_some(())?;
        let cleaned = zeros::without_zeros(&fs::read(path).ok()?)?;
        let mut log = Self::new(path, metadata, Keep::All);
        let filled = log.fill(cleaned.as_slice(), &|_| (), header_only());
        log.layout.had_zeros = true;
        Some(filled.and_then(|()| log.with_header()))
    }

    fn new(path: &Path, metadata: Metadata, keep: Keep) -> Self {
        Self {
            path: path.to_owned(),
            layout: Layout::default(),
            metadata,
            keep,
            rows: Vec::new(),
            inherited: 0,
            frames: Frames::default(),
        }
    }

    /// A second thread decompresses, and parses too whenever it is ahead.
    fn fill<T: Send>(
        &mut self,
        source: impl Read + Send,
        parse: &(impl Fn(&[u8]) -> T + Sync),
        mut visit: impl FnMut(&[u8], T) -> Visited,
    ) -> Result<()> {
        std::thread::scope(|scope| {
            let (sender, receiver) = mpsc::sync_channel::<(Block, Vec<T>)>(BLOCKS_AHEAD);
            let mut send = move |block| match sender.try_send((block, Vec::new())) {
                Err(TrySendError::Full((block, _))) => {
                    let parsed = block.rows().map(|(_, row)| parse(row)).collect();
                    sender.send((block, parsed)).is_ok()
                }
                sent => sent.is_ok(),
            };
            let reader = scope.spawn(move || blocks::read(source, &mut send));
            for (block, parsed) in receiver {
                let mut parsed = parsed.into_iter();
                for (line, row) in block.rows() {
                    let visited = visit(row, parsed.next().unwrap_or_else(|| parse(row)));
                    let is_chosen =
                        visited.map_err(|error| Error::bad_row(&self.path, line, &error))?;
                    self.push(line, row, is_chosen)?;
                }
            }
            let path = &self.path;
            let (layout, boundaries) = reader
                .join()
                .map_err(|_| Error::unreadable(path, "the reader stopped; please report this"))?
                .map_err(|(line, fault)| Error::at_line(fault.kind, path, line, fault.cause))?;
            (self.layout, self.frames) = (layout, Frames::new(boundaries));
            Ok(())
        })
    }

    fn push(&mut self, line: usize, row: &[u8], is_chosen: bool) -> Result<()> {
        let kept = match self.keep {
            Keep::Nothing => return Ok(()),
            Keep::Chosen if !is_chosen => &[],
            _ => row,
        };
        let mut bytes = Vec::new();
        bytes
            .try_reserve_exact(kept.len())
            .map_err(|_| Error::at_line(Kind::Unreadable, &self.path, line, blocks::NO_MEMORY))?;
        bytes.extend_from_slice(kept);
        let bytes = bytes.into();
        self.rows.push(Row { line, bytes });
        Ok(())
    }

    fn with_header(self) -> Result<(Self, About)> {
        let first = self.rows.first().ok_or_else(|| Self::empty(&self.path))?;
        let header = Header::parse(&first.bytes)
            .map_err(|error| Error::bad_row(&self.path, first.line, &error))?;
        Ok((self, Opening::from(header).about))
    }

    /// Gives `job` every row of the file itself, read again if some were not kept.
    pub fn with_all_rows<T>(&self, job: impl FnOnce(&[&[u8]]) -> io::Result<T>) -> io::Result<T> {
        if self.keep == Keep::All {
            let mut rows = self.rows();
            rows.drain(rows.len().min(1)..rows.len().min(1 + self.inherited));
            return job(&rows);
        }
        let read = Source::open(&self.path).and_then(Self::read_rows);
        let log = read.map_err(|error| io::Error::other(error.message))?;
        job(&log.rows())
    }

    pub(super) fn close(&self) {
        self.frames.close();
    }

    pub fn empty(path: &Path) -> Error {
        let cause = "the file holds no whole row, so it is no session log; restore a backup";
        Error::at_line(Kind::Damaged, path, 1, cause)
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn row(&self, index: usize) -> Option<Cow<'_, [u8]>> {
        let row = self.rows.get(index)?;
        match &*row.bytes {
            [] => self.frames.line(row.line).map(Cow::Owned),
            kept => Some(kept.into()),
        }
    }

    /// The rows of a log that was read with [`Keep::All`].
    pub fn rows(&self) -> Vec<&[u8]> {
        debug_assert!(self.keep == Keep::All);
        self.rows.iter().map(|row| &*row.bytes).collect()
    }

    /// A row's line in the decompressed file, from 1.
    pub fn line(&self, index: usize) -> Option<usize> {
        self.rows.get(index).map(|row| row.line)
    }
}

/// A visitor that stops at once in a file that is no session.
fn header_only() -> impl FnMut(&[u8], ()) -> Visited {
    let mut is_first = true;
    move |row, ()| {
        if std::mem::take(&mut is_first) {
            Header::parse(row)?;
        }
        Ok(true)
    }
}
