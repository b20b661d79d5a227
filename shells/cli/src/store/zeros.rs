//! Runs of zero bytes, which a file system leaves where a crash came between growing a file and filling it.

use std::io::{self, Read};

use memchr::memmem;
use serde::de::IgnoredAny;

use super::blocks::{MAX_LOG_BYTES, ZSTD_MAGIC};

/// Fewer zeros than this in the middle of a frame or a row are taken for part of it.
const RUN: [u8; 16] = [0; 16];

/// Where the zeros start in something that cannot be read.
fn first_run(bytes: &[u8]) -> Option<usize> {
    match bytes {
        [0, ..] => Some(0),
        _ => memmem::find(bytes, &RUN),
    }
}

/// A zstd file without its zeros: the sound frames, and the whole lines that come before the zeros in the others.
///
/// `None` if no frame was hit. Other damage stays as it is, for the reader to name.
pub fn without_zeros(mut rest: &[u8]) -> Option<Vec<u8>> {
    rest.starts_with(&ZSTD_MAGIC).then_some(())?;
    let (mut cleaned, mut had_zeros) = (Vec::new(), false);
    // What may still be unpacked, so that a file past the limit is not worked through.
    let mut room = MAX_LOG_BYTES;
    while !rest.is_empty() && room > 0 {
        let sound = sound_frame(rest, &mut room);
        let stretch;
        (stretch, rest) = rest.split_at_checked(sound.unwrap_or_else(|| next_frame(rest)))?;
        match sound.is_none().then(|| first_run(stretch)).flatten() {
            Some(zeros) => {
                had_zeros = true;
                cleaned.extend(whole_lines(stretch.get(..zeros)?, &mut room)?);
            }
            None => cleaned.extend(stretch),
        }
    }
    (had_zeros && rest.is_empty()).then_some(cleaned)
}

/// The length of the frame at the start, if it is complete and unpacks.
fn sound_frame(bytes: &[u8], room: &mut u64) -> Option<usize> {
    let length = zstd::zstd_safe::find_frame_compressed_size(bytes).ok()?;
    let mut text = zstd::Decoder::new(bytes.get(..length)?).ok()?.take(*room);
    let unpacked = io::copy(&mut text, &mut io::sink());
    *room = text.limit();
    unpacked.ok().map(|_| length)
}

/// Where the next frame starts, or else the end.
fn next_frame(bytes: &[u8]) -> usize {
    let mut starts = memmem::find_iter(bytes, &ZSTD_MAGIC);
    starts.find(|start| *start > 0).unwrap_or(bytes.len())
}

/// A new frame with the whole lines that the start of a frame holds.
fn whole_lines(start: &[u8], room: &mut u64) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    let mut decoder = zstd::Decoder::new(start).ok()?.take(*room);
    // It ends in an error, after all that can be read.
    let _ = decoder.read_to_end(&mut text);
    *room = decoder.limit();
    match memchr::memrchr(b'\n', &text) {
        Some(last) => zstd::encode_all(text.get(..=last)?, 1).ok(),
        None => Some(Vec::new()),
    }
}

/// The whole rows that are left of a line which zeros have hit. `None` for any other line.
pub fn rows_around_zeros(line: &[u8]) -> Option<impl Iterator<Item = &[u8]>> {
    let is_hit = first_run(line).is_some() || line.ends_with(&[0]);
    let is_row = |piece: &&[u8]| {
        piece.starts_with(b"{") && serde_json::from_slice::<IgnoredAny>(piece).is_ok()
    };
    is_hit.then(|| line.split(|byte| *byte == 0).filter(is_row))
}
