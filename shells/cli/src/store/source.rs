//! An open file whose start has been looked at. A pipe cannot be opened twice, so the start is kept.

use std::fs::{File, Metadata};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::blocks::{ZSTD_MAGIC, as_utf8};
use crate::error::{Error, Result};

/// Room for the largest block of zstd, of which nothing can be unpacked until it is whole.
const PEEKED_BYTES: u64 = 129 << 10;
/// Enough text to tell one kind of session file from another.
const START_BYTES: u64 = 16 << 10;

pub struct Source {
    pub path: PathBuf,
    /// The file as it was when it was opened.
    pub metadata: Metadata,
    pub(super) file: File,
    peeked: Vec<u8>,
}

impl Source {
    pub fn open(path: &Path) -> Result<Self> {
        let opened = File::open(path).and_then(|file| {
            let (metadata, mut peeked) = (file.metadata()?, Vec::new());
            (&file).take(PEEKED_BYTES).read_to_end(&mut peeked)?;
            Ok(Self {
                path: path.to_owned(),
                metadata,
                file,
                peeked,
            })
        });
        opened.map_err(|error| Error::io(path, &error))
    }

    pub fn is_zstd(&self) -> bool {
        self.peeked.starts_with(&ZSTD_MAGIC)
    }

    /// The start of its text, as far as that can be read. Whoever reads the whole names any fault.
    pub fn start(&self) -> Vec<u8> {
        let mut start = Vec::new();
        let mut read = |plain: &mut dyn Read| {
            let mut text = as_utf8(plain, None).take(START_BYTES);
            text.read_to_end(&mut start)
        };
        let mut stored = self.peeked.as_slice();
        let _ = match self.is_zstd() {
            true => zstd::Decoder::new(stored).and_then(|mut plain| read(&mut plain)),
            false => read(&mut stored),
        };
        start
    }

    /// All its bytes. They can be read once.
    pub(super) fn bytes(&self) -> impl Read + Send {
        self.peeked.as_slice().chain(&self.file)
    }
}
