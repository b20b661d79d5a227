//! A whole text, from a file or standard input, plain or zstd.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::Encoding;
use memmap2::Mmap;

use super::blocks::{MAX_LOG_BYTES, ZSTD_MAGIC, as_utf8};
use super::source::Source;
use crate::error::{Error, Result};
use crate::terminal::warn;

/// A text is held whole, so its limit is lower than a log's.
const MAX_TEXT_BYTES: u64 = MAX_LOG_BYTES / 2;
/// A file past this is mapped, because copying it would take as long as its excerpt.
const MAPPED_FROM_BYTES: u64 = 1 << 20;
/// A text is refused if more than one byte in this many is invalid. Below that, its figures are still of use.
const REFUSED_ONE_IN: usize = 10;

/// UTF-8, but for a few invalid bytes.
pub struct Text(Box<dyn AsRef<[u8]>>);

impl Text {
    /// No file, or `-`, is standard input.
    pub fn read(file: Option<&Path>, encoding: Option<&'static Encoding>) -> Result<Self> {
        let file = file.filter(|file| *file != Path::new("-"));
        let name = file.unwrap_or(Path::new("standard input"));
        let stored = match file {
            Some(file) => Self::load(file),
            None => Self::bounded(io::stdin().lock()),
        };
        Self::decode(stored, encoding, name)
    }

    /// The bytes of an argument that is not Unicode.
    pub fn of_argument(bytes: &[u8], encoding: Option<&'static Encoding>) -> Result<Self> {
        Self::decode(Self::bounded(bytes), encoding, Path::new("the argument"))
    }

    /// A whole session file.
    pub fn of_source(source: &Source) -> Result<Self> {
        let stored = match source.metadata.len() {
            length if length > MAX_TEXT_BYTES => Err(too_large()),
            _ => Self::bounded(source.bytes()),
        };
        let text = stored.and_then(|stored| stored.unpacked(None));
        text.map_err(|error| Error::io(&source.path, &error))
    }

    pub fn bytes(&self) -> &[u8] {
        let bytes = (*self.0).as_ref();
        bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(bytes)
    }

    fn load(path: &Path) -> io::Result<Self> {
        let file = File::open(path)?;
        match file.metadata()?.len() {
            length if length > MAX_TEXT_BYTES => Err(too_large()),
            // SAFETY: the bytes are only read, never kept as `str`. If the file is cut short meanwhile, the process ends.
            #[expect(unsafe_code, reason = "mapping a file has no safe form")]
            length if length > MAPPED_FROM_BYTES => {
                Ok(Self(Box::new(unsafe { Mmap::map(&file)? })))
            }
            _ => Self::bounded(file),
        }
    }

    fn bounded(reader: impl Read) -> io::Result<Self> {
        let mut bytes = Vec::new();
        reader.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_TEXT_BYTES {
            return Err(too_large());
        }
        Ok(Self(Box::new(bytes)))
    }

    fn decode(
        stored: io::Result<Self>,
        encoding: Option<&'static Encoding>,
        name: &Path,
    ) -> Result<Self> {
        let unpacked = stored.and_then(|stored| stored.unpacked(encoding));
        let text = unpacked.map_err(|error| Error::io(name, &error))?;
        text.check_utf8(name)?;
        Ok(text)
    }

    fn unpacked(self, encoding: Option<&'static Encoding>) -> io::Result<Self> {
        match (*self.0).as_ref() {
            packed if packed.starts_with(&ZSTD_MAGIC) => {
                Self::bounded(as_utf8(zstd::Decoder::new(packed)?, encoding))
            }
            bytes if encoding.is_some() || matches!(bytes, [0xFE | 0xFF, ..]) => {
                Self::bounded(as_utf8(bytes, encoding))
            }
            _ => Ok(self),
        }
    }

    fn check_utf8(&self, name: &Path) -> Result<()> {
        let bytes = self.bytes();
        let rest = bytes.get(Encoding::utf8_valid_up_to(bytes)..);
        let chunks = rest.unwrap_or_default().utf8_chunks();
        let invalid: usize = chunks.map(|chunk| chunk.invalid().len()).sum();
        let message = format!(
            "{invalid} of its {} bytes are not UTF-8; name its encoding, as in --encoding gbk \
             (--encoding utf-8 reads it as it is)",
            bytes.len()
        );
        if invalid * REFUSED_ONE_IN > bytes.len() {
            return Err(Error::unreadable(name, message));
        }
        if invalid > 0 {
            warn(&format!("{}: {message}", name.display()));
        }
        Ok(())
    }
}

fn too_large() -> io::Error {
    io::Error::other(format!(
        "it is larger than the limit of {} GiB; split it first",
        MAX_TEXT_BYTES >> 30
    ))
}
