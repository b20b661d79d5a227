//! Reading single lines of a zstd log again, so that they need not stay in memory.

use std::cell::RefCell;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};

/// A place in the file between two frames and between two lines.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Boundary {
    pub offset: u64,
    /// The lines before it.
    pub lines: usize,
}

pub(super) struct Frames {
    file: File,
    boundaries: Vec<Boundary>,
    /// The lines that were last unpacked, and how many come before them. Neighbours are asked for together.
    unpacked: RefCell<(usize, Vec<Vec<u8>>)>,
}

impl Frames {
    pub fn new(file: File, boundaries: Vec<Boundary>) -> Self {
        Self {
            file,
            boundaries,
            unpacked: RefCell::default(),
        }
    }

    /// A line by its number, from 1.
    pub fn line(&self, number: usize) -> Option<Vec<u8>> {
        let next = self
            .boundaries
            .partition_point(|boundary| boundary.lines < number);
        let start = next
            .checked_sub(1)
            .and_then(|at| self.boundaries.get(at))
            .copied()
            .unwrap_or_default();
        let (before, lines) = &mut *self.unpacked.borrow_mut();
        if *before != start.lines || lines.is_empty() {
            let length = self
                .boundaries
                .get(next)
                .map_or(u64::MAX, |end| end.offset - start.offset);
            (&self.file).seek(SeekFrom::Start(start.offset)).ok()?;
            let text = BufReader::new(zstd::Decoder::new((&self.file).take(length)).ok()?);
            // A torn frame ends in an error, after its whole lines.
            (*before, *lines) = (
                start.lines,
                text.split(b'\n').map_while(Result::ok).collect(),
            );
        }
        lines.get(number - start.lines - 1).cloned()
    }
}
