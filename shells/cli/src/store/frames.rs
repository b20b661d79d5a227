//! Reading single lines of a zstd log again, so that they need not stay in memory.

use std::cell::RefCell;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};

/// A place in the file between two frames.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Boundary {
    pub offset: u64,
    /// The lines before it.
    pub lines: usize,
}

#[derive(Default)]
pub(super) struct Frames {
    file: RefCell<Option<File>>,
    /// Those that also lie between two lines.
    boundaries: Vec<Boundary>,
    /// The lines that were last unpacked, and where they start. Neighbours are asked for together.
    unpacked: RefCell<(Boundary, Vec<Vec<u8>>)>,
}

impl Frames {
    pub fn new(boundaries: Vec<Boundary>) -> Self {
        Self {
            boundaries,
            ..Self::default()
        }
    }

    pub fn read_from(&mut self, file: File) {
        self.file.replace(Some(file));
    }

    pub fn close(&self) {
        self.file.take();
    }

    /// A line by its number, from 1.
    pub fn line(&self, number: usize) -> Option<Vec<u8>> {
        let passed = self.boundaries.partition_point(|at| at.lines < number);
        let (before, after) = self.boundaries.split_at_checked(passed)?;
        let start = before.last().copied().unwrap_or_default();
        let (unpacked_from, lines) = &mut *self.unpacked.borrow_mut();
        if *unpacked_from != start || lines.is_empty() {
            *lines = self.unpack(start, after.first())?;
            *unpacked_from = start;
        }
        lines.get(number - start.lines - 1).cloned()
    }

    fn unpack(&self, start: Boundary, end: Option<&Boundary>) -> Option<Vec<Vec<u8>>> {
        let file = self.file.borrow();
        let mut file = file.as_ref()?;
        file.seek(SeekFrom::Start(start.offset)).ok()?;
        let length = end.map_or(u64::MAX, |end| end.offset - start.offset);
        let text = BufReader::new(zstd::Decoder::new(file.take(length)).ok()?);
        // A torn frame ends in an error, after its whole lines.
        Some(text.split(b'\n').map_while(Result::ok).collect())
    }
}
