//! From a file to blocks of whole lines, noting how its frames lie.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use ctxfold::MAX_ROW_BYTES;
use encoding_rs::Encoding;
use serde::de::IgnoredAny;
use zstd::stream::raw::{Decoder, InBuffer, Operation, OutBuffer};

use super::frames::Boundary;
use crate::error::Kind;

/// The most decompressed bytes that are read. The host needs minutes to load a tenth of this.
pub const MAX_LOG_BYTES: u64 = 2 << 30;
pub const ZSTD_MAGIC: [u8; 4] = [0x28, 0xB5, 0x2F, 0xFD];
pub const NO_MEMORY: &str = "there is not enough memory to read on; use a machine with more";
/// Small enough to be still in the processor's cache when the other thread takes it.
const BLOCK_BYTES: usize = 256 << 10;
/// Past this many lines, a file must have a byte for each. No event compresses to less, and each line costs memory.
const FREE_LINES: u64 = 100_000;

#[derive(Default)]
pub struct Block {
    bytes: Vec<u8>,
    lines: Vec<(usize, Range<usize>)>,
}

impl Block {
    /// Each row, after its line number.
    pub fn rows(&self) -> impl Iterator<Item = (usize, &[u8])> {
        self.lines
            .iter()
            .map(|(line, range)| (*line, self.bytes.get(range.clone()).unwrap_or_default()))
    }
}

/// What a file holds besides its rows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Layout {
    pub is_zstd: bool,
    /// The file ends in the middle of a frame or a line.
    pub is_torn: bool,
    /// What the last line holds of a row is left out.
    pub has_torn_row: bool,
    /// The first frame is not the header alone, a frame ends inside a line, or one is skippable.
    pub is_misframed: bool,
    /// It has a byte-order mark or blank lines.
    pub is_resaved: bool,
    /// Runs of zero bytes were left out.
    pub had_zeros: bool,
    /// The end of the last complete frame.
    pub(super) framed: Boundary,
}

/// Why reading stopped.
pub struct Fault {
    pub kind: Kind,
    pub cause: String,
}

impl Fault {
    fn unreadable(cause: impl ToString) -> Self {
        let (kind, cause) = (Kind::Unreadable, cause.to_string());
        Self { kind, cause }
    }

    fn damaged(cause: impl ToString) -> Self {
        let (kind, cause) = (Kind::Damaged, cause.to_string());
        Self { kind, cause }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::unreadable(format!("cannot be read: {error}"))
    }
}

struct Lines<'a> {
    /// Returns whether more blocks are wanted.
    send: &'a mut dyn FnMut(Block) -> bool,
    block: Block,
    /// Where the unfinished line starts in the block, and how far it is known to go on.
    start: usize,
    scanned: usize,
    lines: usize,
    /// The compressed bytes that have been read.
    stored: u64,
    sent: u64,
    layout: Layout,
    boundaries: Vec<Boundary>,
}

/// A fault comes with its line number.
pub(super) fn read(
    source: impl Read,
    send: &mut dyn FnMut(Block) -> bool,
) -> Result<(Layout, Vec<Boundary>), (usize, Fault)> {
    let mut lines = Lines {
        send,
        block: Block::default(),
        start: 0,
        scanned: 0,
        lines: 0,
        stored: 0,
        sent: 0,
        layout: Layout::default(),
        boundaries: Vec::new(),
    };
    let mut source = BufReader::with_capacity(BLOCK_BYTES, source);
    let read = match source.fill_buf() {
        Ok(start) if start.starts_with(&ZSTD_MAGIC) => lines.decompress(&mut source),
        Ok(start) => {
            lines.layout.is_resaved = !start.starts_with(b"{");
            lines.copy(&mut as_utf8(source, None))
        }
        Err(error) => Err(error.into()),
    };
    // The rows before a fault go first, so that the earliest fault is the one reported.
    (lines.send)(lines.block);
    match read {
        Ok(()) => Ok((lines.layout, lines.boundaries)),
        Err(fault) => Err((lines.lines + 1, fault)),
    }
}

/// Converts from `encoding`. Without one, it drops a byte-order mark and converts the UTF-16 that follows one.
pub fn as_utf8(reader: impl Read, encoding: Option<&'static Encoding>) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new()
        .encoding(encoding)
        .bom_override(true)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(reader)
}

impl Lines<'_> {
    fn copy(&mut self, source: &mut impl Read) -> Result<(), Fault> {
        loop {
            let room = self.make_room()? as u64;
            if source.take(room).read_to_end(&mut self.block.bytes)? == 0 {
                break;
            }
            self.split()?;
        }
        // An editor may drop the last newline, and a crash may put zeros in its place. The row is still whole.
        let rest = self.block.bytes.get(self.start..).unwrap_or_default();
        self.layout.is_torn = !rest.is_empty();
        let length = rest
            .iter()
            .rposition(|byte| *byte != 0)
            .map_or(0, |last| last + 1);
        let row = rest.get(..length).unwrap_or_default();
        if length > 0 && (self.lines == 0 || serde_json::from_slice::<IgnoredAny>(row).is_ok()) {
            self.end_line(self.start + length)?;
        } else {
            self.layout.has_torn_row = length > 0;
        }
        Ok(())
    }

    fn decompress(&mut self, source: &mut impl BufRead) -> Result<(), Fault> {
        let mut decoder = Decoder::new()?;
        let mut in_frame = false;
        self.layout.is_zstd = true;
        loop {
            self.make_room()?;
            let mut input = InBuffer::around(source.fill_buf()?);
            if !in_frame && input.src.is_empty() {
                break;
            }
            self.layout.is_misframed |= !in_frame && input.src.first() != ZSTD_MAGIC.first();
            let length = self.block.bytes.len();
            let mut output = OutBuffer::around_pos(&mut self.block.bytes, length);
            let wanted = decoder.run(&mut input, &mut output).map_err(|error| {
                Fault::damaged(format!(
                    "the zstd frame after byte {} is corrupt ({error}); \
                     restore a backup, unless `ctxfold repair` can mend it",
                    self.layout.framed.offset
                ))
            })?;
            in_frame = wanted > 0;
            let used = input.pos;
            source.consume(used);
            self.stored += used as u64;
            self.split()?;
            if !in_frame {
                self.end_frame();
            } else if used == 0 && self.block.bytes.len() == length {
                self.layout.is_torn = true;
                return Ok(());
            }
        }
        if self.start < self.block.bytes.len() {
            self.end_line(self.block.bytes.len())?;
        }
        Ok(())
    }

    fn end_frame(&mut self) {
        let ends_a_line = self.start == self.block.bytes.len();
        let holds_more_than_header = self.layout.framed.offset == 0 && self.lines != 1;
        self.layout.is_misframed |= holds_more_than_header || !ends_a_line;
        self.layout.framed = Boundary {
            offset: self.stored,
            lines: self.lines,
        };
        let last = self.boundaries.last();
        if ends_a_line && last.is_none_or(|last| last.lines < self.lines) {
            self.boundaries.push(self.layout.framed);
        }
    }

    /// Sends a full block on, and starts the next with its unfinished line. Returns the free bytes.
    fn make_room(&mut self) -> Result<usize, Fault> {
        let no_memory = |_| Fault::unreadable(NO_MEMORY);
        let length = self.block.bytes.len();
        let unfinished = length - self.start;
        if unfinished > MAX_ROW_BYTES {
            return Err(Fault::unreadable(ctxfold::Error::TooLong));
        }
        if self.sent + length as u64 > MAX_LOG_BYTES {
            return Err(Fault::unreadable(format!(
                "the log is larger than the limit of {} GiB when decompressed; restore a backup",
                MAX_LOG_BYTES >> 30
            )));
        }
        let is_full = length == self.block.bytes.capacity();
        if is_full && self.start == 0 {
            let more = (length / 2).max(BLOCK_BYTES);
            self.block
                .bytes
                .try_reserve_exact(more)
                .map_err(no_memory)?;
        } else if is_full {
            let mut next = Block::default();
            let capacity = unfinished + BLOCK_BYTES;
            next.bytes.try_reserve_exact(capacity).map_err(no_memory)?;
            next.bytes.extend(self.block.bytes.drain(self.start..));
            self.sent += self.start as u64;
            (self.start, self.scanned) = (0, unfinished);
            if !(self.send)(std::mem::replace(&mut self.block, next)) {
                return Err(Fault::damaged("an earlier row was refused"));
            }
        }
        Ok(self.block.bytes.capacity() - self.block.bytes.len())
    }

    fn split(&mut self) -> Result<(), Fault> {
        while let Some(found) = memchr::memchr(
            b'\n',
            self.block.bytes.get(self.scanned..).unwrap_or_default(),
        ) {
            let end = self.scanned + found;
            self.end_line(end)?;
            (self.start, self.scanned) = (end + 1, end + 1);
        }
        self.scanned = self.block.bytes.len();
        Ok(())
    }

    fn end_line(&mut self, end: usize) -> Result<(), Fault> {
        let line = self.block.bytes.get(self.start..end).unwrap_or_default();
        let unmarked = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(line);
        let (start, length) = (end - unmarked.len(), unmarked.trim_ascii_end().len());
        self.layout.is_resaved |= start != self.start || length == 0;
        self.lines += 1;
        if length > 0 {
            self.block.lines.push((self.lines, start..start + length));
        }
        if self.layout.is_zstd && self.lines as u64 > FREE_LINES + self.stored {
            return Err(Fault::damaged(
                "the file unpacks to more lines than it has bytes, so it is no session log",
            ));
        }
        Ok(())
    }
}
