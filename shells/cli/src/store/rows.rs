//! A log's rows in memory.

use std::io;
use std::ops::Range;

use memmap2::MmapMut;

const CHUNK_BYTES: usize = 32 << 20;

/// Rows end to end in large mappings. With huge pages, filling them costs a fraction of the page faults.
#[derive(Default)]
pub(super) struct Rows {
    chunks: Vec<MmapMut>,
    /// The bytes in use in the last chunk.
    used: usize,
    places: Vec<Place>,
}

/// The limit on a log's size keeps these in range.
struct Place {
    chunk: u32,
    bytes: Range<u32>,
    line: u32,
}

impl Rows {
    pub fn push(&mut self, row: &[u8], line: usize) -> io::Result<()> {
        if self
            .chunks
            .last()
            .is_none_or(|chunk| self.used + row.len() > chunk.len())
        {
            let chunk = MmapMut::map_anon(row.len().max(CHUNK_BYTES))?;
            #[cfg(target_os = "linux")]
            let _ = chunk.advise(memmap2::Advice::HugePage);
            self.chunks.push(chunk);
            self.used = 0;
        }
        let (start, end) = (self.used, self.used + row.len());
        if let Some(room) = self
            .chunks
            .last_mut()
            .and_then(|chunk| chunk.get_mut(start..end))
        {
            room.copy_from_slice(row);
        }
        self.used = end;
        self.places.push(Place {
            chunk: self.chunks.len() as u32 - 1,
            bytes: start as u32..end as u32,
            line: line as u32,
        });
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn get(&self, index: usize) -> Option<&[u8]> {
        let Place { chunk, bytes, .. } = self.places.get(index)?;
        self.chunks
            .get(*chunk as usize)?
            .get(bytes.start as usize..bytes.end as usize)
    }

    pub fn line(&self, index: usize) -> Option<usize> {
        self.places.get(index).map(|place| place.line as usize)
    }
}
