//! From a file to blocks of whole lines, noting how its frames lie.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::ops::Range;

use ctxfold::MAX_ROW_BYTES;
use serde::de::IgnoredAny;
use zstd::stream::raw::{Decoder, InBuffer, Operation, OutBuffer};

use super::frames::Boundary;

/// The most decompressed bytes that are read. The host needs minutes to load a tenth of this.
pub const MAX_LOG_BYTES: u64 = 2 << 30;
pub const ZSTD_MAGIC: [u8; 4] = [0x28, 0xB5, 0x2F, 0xFD];
const BLOCK_BYTES: usize = 256 << 10;
pub(super) const NO_MEMORY: &str = "there is not enough memory to read on; use a machine with more";
/// Past this many lines, a file must have a byte for each. No event compresses to less, and each line costs memory.
const FREE_LINES: u64 = 100_000;

pub(super) struct Block {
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
    /// The first frame is not the header alone, a frame ends inside a line, or one is skippable.
    pub is_misframed: bool,
    /// It has a byte-order mark or blank lines.
    pub is_resaved: bool,
    /// The length of the complete frames, and the lines in them.
    pub(super) framed: (u64, usize),
}

/// A line number and what is wrong there.
type Fault = (usize, String);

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

pub(super) fn read(
    file: &File,
    send: &mut dyn FnMut(Block) -> bool,
) -> Result<(Layout, Vec<Boundary>), Fault> {
    let block = Block {
        bytes: Vec::new(),
        lines: Vec::new(),
    };
    let mut lines = Lines {
        send,
        block,
        start: 0,
        scanned: 0,
        lines: 0,
        stored: 0,
        sent: 0,
        layout: Layout::default(),
        boundaries: Vec::new(),
    };
    let mut file = BufReader::with_capacity(256 << 10, file);
    let read = match file.fill_buf() {
        Ok(start) if start.starts_with(&ZSTD_MAGIC) => lines.decompress(&mut file),
        start => {
            lines.layout.is_resaved = !start.is_ok_and(|start| start.starts_with(b"{"));
            lines.copy(&mut as_utf8(file))
        }
    };
    // The rows before a fault go first, so that the earliest fault is the one reported.
    (lines.send)(lines.block);
    read.map(|()| (lines.layout, lines.boundaries))
        .map_err(|cause| (lines.lines + 1, cause))
}

/// Drops a byte-order mark, and converts the UTF-16 that Windows tools write after one.
pub fn as_utf8(reader: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(reader)
}

impl Lines<'_> {
    fn copy(&mut self, file: &mut impl Read) -> Result<(), String> {
        loop {
            let room = self.make_room()?;
            if file
                .take(room as u64)
                .read_to_end(&mut self.block.bytes)
                .map_err(|error| error.to_string())?
                == 0
            {
                break;
            }
            self.split()?;
        }
        // An editor may drop the last newline. Only a line that is cut short is torn.
        let rest = self.block.bytes.get(self.start..).unwrap_or_default();
        self.layout.is_torn = !rest.is_empty();
        if !rest.is_empty()
            && (self.lines == 0 || serde_json::from_slice::<IgnoredAny>(rest).is_ok())
        {
            self.end_line(self.block.bytes.len())?;
        }
        Ok(())
    }

    fn decompress(&mut self, file: &mut impl BufRead) -> Result<(), String> {
        let mut decoder = Decoder::new().map_err(|error| error.to_string())?;
        let mut in_frame = false;
        self.layout.is_zstd = true;
        loop {
            self.make_room()?;
            let mut input = InBuffer::around(file.fill_buf().map_err(|error| error.to_string())?);
            if !in_frame && input.src.is_empty() {
                break;
            }
            self.layout.is_misframed |= !in_frame && input.src.first() != ZSTD_MAGIC.first();
            let length = self.block.bytes.len();
            let wanted = decoder.run(
                &mut input,
                &mut OutBuffer::around_pos(&mut self.block.bytes, length),
            );
            in_frame = wanted.map_err(|error| {
                format!(
                    "the zstd frame after byte {} is corrupt ({error}); restore a backup",
                    self.layout.framed.0
                )
            })? > 0;
            let used = input.pos;
            file.consume(used);
            self.stored += used as u64;
            self.split()?;
            if !in_frame {
                let holds_more_than_header = self.layout.framed.0 == 0 && self.lines != 1;
                self.layout.is_misframed |=
                    holds_more_than_header || self.start != self.block.bytes.len();
                self.layout.framed = (self.stored, self.lines);
                let has_new_lines = self
                    .boundaries
                    .last()
                    .is_none_or(|last| last.lines < self.lines);
                if has_new_lines && self.start == self.block.bytes.len() {
                    self.boundaries.push(Boundary {
                        offset: self.stored,
                        lines: self.lines,
                    });
                }
            } else if used == 0 && self.block.bytes.len() == length {
                self.layout.is_torn = true;
                return Ok(());
            }
        }
        if self.start < self.block.bytes.len() {
            self.end_line(self.block.bytes.len())
        } else {
            Ok(())
        }
    }

    /// Sends a full block on, and starts the next with its unfinished line. Returns the free bytes.
    fn make_room(&mut self) -> Result<usize, String> {
        let no_memory = |_| NO_MEMORY.to_owned();
        let (length, unfinished) = (self.block.bytes.len(), self.block.bytes.len() - self.start);
        if unfinished > MAX_ROW_BYTES {
            return Err(ctxfold::Error::TooLong.to_string());
        }
        if self.sent + length as u64 > MAX_LOG_BYTES {
            return Err(format!(
                "the log is larger than the limit of {} GiB when decompressed; restore a backup",
                MAX_LOG_BYTES >> 30
            ));
        }
        if length == self.block.bytes.capacity() && self.start == 0 {
            self.block
                .bytes
                .try_reserve_exact((length / 2).max(BLOCK_BYTES))
                .map_err(no_memory)?;
        } else if length == self.block.bytes.capacity() {
            let mut bytes = Vec::new();
            bytes
                .try_reserve_exact(unfinished + BLOCK_BYTES)
                .map_err(no_memory)?;
            bytes.extend(self.block.bytes.drain(self.start..));
            self.sent += self.start as u64;
            (self.start, self.scanned) = (0, unfinished);
            let full = std::mem::replace(
                &mut self.block,
                Block {
                    bytes,
                    lines: Vec::new(),
                },
            );
            (self.send)(full)
                .then_some(())
                .ok_or("an earlier row was refused")?;
        }
        Ok(self.block.bytes.capacity() - self.block.bytes.len())
    }

    fn split(&mut self) -> Result<(), String> {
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

    fn end_line(&mut self, end: usize) -> Result<(), String> {
        let line = self.block.bytes.get(self.start..end).unwrap_or_default();
        let unmarked = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(line);
        let (start, length) = (end - unmarked.len(), unmarked.trim_ascii_end().len());
        self.layout.is_resaved |= start != self.start || length == 0;
        self.lines += 1;
        self.block
            .lines
            .extend((length > 0).then_some((self.lines, start..start + length)));
        if self.layout.is_zstd && self.lines as u64 > FREE_LINES + self.stored {
            return Err(
                "the file unpacks to more lines than it has bytes, so it is no session log".into(),
            );
        }
        Ok(())
    }
}
