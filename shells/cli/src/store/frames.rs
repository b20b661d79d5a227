//! Reading single lines of a zstd log again, so that they need not stay in memory.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};

use zstd::zstd_safe::{DCtx, ResetDirective};

/// A fold comes back to the same frames for calls, results and names. This is about as much as it reads.
const MOST_KEPT_BYTES: usize = 4 << 20;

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
    unpacked: RefCell<Unpacked>,
}

#[derive(Default)]
struct Unpacked {
    /// By the offset of their frame.
    texts: BTreeMap<u64, Text>,
    bytes: usize,
    /// Making one costs more than a frame of a few rows does.
    context: DCtx<'static>,
}

struct Text {
    bytes: Vec<u8>,
    /// Where its line ends are.
    ends: Vec<usize>,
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
        let unpacked = &mut *self.unpacked.borrow_mut();
        if !unpacked.texts.contains_key(&start.offset) {
            let text = self.unpack(start, after.first(), &mut unpacked.context)?;
            if unpacked.bytes > MOST_KEPT_BYTES {
                (unpacked.texts, unpacked.bytes) = Default::default();
            }
            unpacked.bytes += text.bytes.len();
            unpacked.texts.insert(start.offset, text);
        }
        let Text { bytes, ends } = unpacked.texts.get(&start.offset)?;
        let nth = number - start.lines - 1;
        let before = nth.checked_sub(1).and_then(|it| ends.get(it));
        let line = before.map_or(0, |end| end + 1)..ends.get(nth).copied().unwrap_or(bytes.len());
        bytes.get(line).map(<[u8]>::to_vec)
    }

    fn unpack(
        &self,
        start: Boundary,
        end: Option<&Boundary>,
        context: &mut DCtx<'static>,
    ) -> Option<Text> {
        let file = self.file.borrow();
        let mut file = file.as_ref()?;
        file.seek(SeekFrom::Start(start.offset)).ok()?;
        let length = end.map_or(u64::MAX, |end| end.offset - start.offset);
        context.reset(ResetDirective::SessionOnly).ok()?;
        let mut decoder = zstd::Decoder::with_context(BufReader::new(file.take(length)), context);
        let mut bytes = Vec::new();
        // A torn frame ends in an error, after its whole lines.
        _ = decoder.read_to_end(&mut bytes);
        let ends = memchr::memchr_iter(b'\n', &bytes).collect();
        Some(Text { bytes, ends })
    }
}
