//! From rows to the bytes of a log, framed as the host wants them.

use std::fs::File;
use std::io::{self, Read, Write};

use super::log_file::LogFile;

/// Small enough to unpack again for one row, large enough to compress well.
const ROWS_IN_A_FRAME: usize = 256;

pub enum Change<'a> {
    Append(&'a [&'a [u8]]),
    /// Every row, the header first.
    Rewrite(&'a [&'a [u8]]),
}

impl<'a> Change<'a> {
    /// The change from the `old` rows to the `new`.
    pub fn between(old: &[&'a [u8]], new: &'a [&'a [u8]]) -> Self {
        new.strip_prefix(old)
            .map_or(Self::Rewrite(new), Self::Append)
    }
}

/// Writes the whole log as it is after the change.
pub fn encode(
    out: &mut dyn Write,
    log: &LogFile,
    change: &Change,
    is_zstd: bool,
) -> io::Result<()> {
    let added = match *change {
        Change::Rewrite(rows) => return whole(out, rows, is_zstd),
        Change::Append(added) => added,
    };
    let layout = log.layout;
    // Every byte keeps its offset, which a host's index may go by.
    if !is_zstd
        && !layout.is_zstd
        && !layout.is_torn
        && !layout.is_resaved
        && log.metadata.is_file()
    {
        io::copy(&mut File::open(&log.path)?.take(log.metadata.len()), out)?;
        return lines(out, added);
    }
    let keeps_frames = is_zstd
        && log.metadata.is_file()
        && layout.framed.offset > 0
        && !layout.is_misframed
        && !layout.is_resaved;
    if !keeps_frames {
        return log.with_all_rows(|rows| whole(out, &[rows, added].concat(), is_zstd));
    }
    // Complete frames stay byte for byte. The whole lines of a torn one are written again, as the host does.
    io::copy(&mut File::open(&log.path)?.take(layout.framed.offset), out)?;
    if !layout.is_torn {
        return frame(out, added);
    }
    log.with_all_rows(|rows| {
        let unframed = rows.get(layout.framed.lines..).unwrap_or_default();
        frame(out, &[unframed, added].concat())
    })
}

fn whole(out: &mut dyn Write, rows: &[&[u8]], is_zstd: bool) -> io::Result<()> {
    let Some((header, events)) = rows.split_first().filter(|_| is_zstd) else {
        return lines(out, rows);
    };
    frame(out, &[header])?;
    let mut batches = events.chunks(ROWS_IN_A_FRAME);
    batches.try_for_each(|rows| frame(out, rows))
}

fn lines(out: &mut dyn Write, rows: &[&[u8]]) -> io::Result<()> {
    for row in rows {
        out.write_all(row)?;
        out.write_all(b"\n")?;
    }
    Ok(())
}

fn frame(out: &mut dyn Write, rows: &[&[u8]]) -> io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let mut encoder = zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?;
    encoder.include_checksum(true)?;
    lines(&mut encoder, rows)?;
    encoder.finish().map(drop)
}
