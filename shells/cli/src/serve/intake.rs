//! Reads a model request's body, within bounds on its size and on the memory of all requests together.

use std::io::{self, Read};
use std::sync::Arc;
use std::time::Duration;

use flate2::read::{MultiGzDecoder, ZlibDecoder};
use http_body_util::BodyExt;
use hyper::HeaderMap;
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::CONTENT_ENCODING;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::rejection::Rejection;

/// Packed or unpacked. A client behind the proxy sends its whole history, so this is four times what Anthropic takes.
pub const LONGEST_BODY: usize = 128 << 20;
/// For the bodies and held replies of all requests that have no answer yet. It fits in a permit's 32 bits.
pub const MOST_BYTES_UNDER_WAY: usize = 512 << 20;
/// Room that is made for a body before it comes: about a million tokens.
const MOST_RESERVED_BYTES: usize = 4 << 20;
/// A client that stalls must not keep its share for ever.
pub const LONGEST_PAUSE: Duration = Duration::from_secs(60);
/// A client that is cut off while it still sends reports that, and never reads the answer.
const LONGEST_DRAIN: Duration = Duration::from_secs(10);

/// One request's part of `MOST_BYTES_UNDER_WAY`, until it is dropped.
pub struct Share {
    pool: Arc<Semaphore>,
    permits: Option<OwnedSemaphorePermit>,
}

impl Share {
    pub fn of(pool: &Arc<Semaphore>) -> Self {
        Self {
            pool: Arc::clone(pool),
            permits: None,
        }
    }

    /// It never waits: requests that each hold a part could wait for one another.
    pub fn grow(&mut self, bytes: usize) -> Result<(), Rejection> {
        let bytes = u32::try_from(bytes).map_err(|_| Rejection::Full)?;
        let more = Arc::clone(&self.pool).try_acquire_many_owned(bytes);
        let more = more.map_err(|_| Rejection::Full)?;
        match &mut self.permits {
            Some(permits) => permits.merge(more),
            None => self.permits = Some(more),
        }
        Ok(())
    }
}

pub async fn read(mut body: Incoming, share: &mut Share) -> Result<Bytes, Rejection> {
    let bytes = collect(&mut body, share).await;
    if bytes.is_err() {
        drain(body);
    }
    bytes
}

/// Takes in the rest of a body that is not wanted, while its answer goes out.
pub fn drain(mut body: Incoming) {
    let rest = async move { while let Some(Ok(_)) = body.frame().await {} };
    tokio::spawn(timeout(LONGEST_DRAIN, rest));
}

/// Only what has come is charged, so that a length which is merely announced takes nothing from others.
async fn collect(body: &mut Incoming, share: &mut Share) -> Result<Bytes, Rejection> {
    let announced = body.size_hint().lower();
    if announced > LONGEST_BODY as u64 {
        return Err(Rejection::TooLarge);
    }
    let mut bytes = Vec::with_capacity(MOST_RESERVED_BYTES.min(announced as usize));
    loop {
        let chunk = match timeout(LONGEST_PAUSE, body.frame()).await {
            Ok(None) => return Ok(bytes.into()),
            Ok(Some(Ok(frame))) => frame.into_data().unwrap_or_default(),
            Ok(Some(Err(_))) | Err(_) => return Err(Rejection::Unfinished),
        };
        if bytes.len() + chunk.len() > LONGEST_BODY {
            return Err(Rejection::TooLarge);
        }
        share.grow(chunk.len())?;
        bytes.extend_from_slice(&chunk);
    }
}

/// A `Content-Encoding` that the proxy can read.
#[derive(Clone, Copy)]
pub enum Coding {
    Plain,
    Gzip,
    Deflate,
    Zstd,
}

impl Coding {
    pub fn of(headers: &HeaderMap) -> Option<Self> {
        let Some(name) = headers.get(CONTENT_ENCODING) else {
            return Some(Self::Plain);
        };
        match name.as_bytes().to_ascii_lowercase().as_slice() {
            b"identity" => Some(Self::Plain),
            b"gzip" | b"x-gzip" => Some(Self::Gzip),
            b"deflate" => Some(Self::Deflate),
            b"zstd" => Some(Self::Zstd),
            _ => None,
        }
    }

    /// The body as text. There is none if it is damaged, which is for the server to say.
    pub fn text(self, body: &[u8], share: &mut Share) -> Result<Option<String>, Rejection> {
        let unpacked = match self {
            Self::Plain => Ok(body.to_vec()),
            Self::Gzip => bounded(MultiGzDecoder::new(body)),
            Self::Deflate => bounded(ZlibDecoder::new(body)),
            Self::Zstd => zstd::Decoder::with_buffer(body).and_then(bounded),
        };
        let Ok(bytes) = unpacked else {
            return Ok(None);
        };
        if bytes.len() > LONGEST_BODY {
            return Err(Rejection::TooLarge);
        }
        share.grow(bytes.len())?;
        Ok(String::from_utf8(bytes).ok())
    }
}

/// Reads up to one byte too many.
fn bounded(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader
        .take(LONGEST_BODY as u64 + 1)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}
