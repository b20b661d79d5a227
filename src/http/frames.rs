//! Splits a reply's body into its JSON texts, wherever its chunks end.
//!
//! The first byte tells the framing. Servers and gateways get `Content-Type` wrong too often.

use std::num::NonZeroUsize;

use sse_core::{SseDecoder, SseEvent};

use super::MOST_HELD_BYTES;

const LONGEST_FRAME: NonZeroUsize = NonZeroUsize::MIN.saturating_add(MOST_HELD_BYTES - 1);
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub(super) enum Frame {
    /// A whole body, one of its lines, or an event's data.
    Data(String),
    /// The data of an event that is named an error.
    Error(String),
    /// It is too long to keep: a picture, or a whole answer.
    Oversize,
}

#[derive(Default)]
pub(super) enum Frames {
    /// Only white space has come.
    #[default]
    Unknown,
    Events(Box<SseDecoder>),
    Objects(Objects),
    /// No API answers so.
    Foreign,
}

impl Frames {
    /// The next frame that `bytes` complete. It takes from them what it has read.
    pub fn next(&mut self, bytes: &mut &[u8]) -> Option<Frame> {
        loop {
            match self {
                Self::Unknown => self.recognise(bytes)?,
                Self::Objects(objects) => return objects.next(bytes),
                Self::Foreign => return None,
                Self::Events(decoder) => match decoder.next(bytes)? {
                    Ok(SseEvent::Message(it)) if it.event == "error" => {
                        return Some(Frame::Error(it.data));
                    }
                    Ok(SseEvent::Message(it)) if !it.data.is_empty() => {
                        return Some(Frame::Data(it.data));
                    }
                    Ok(_) => {}
                    Err(_) => return Some(Frame::Oversize),
                },
            }
        }
    }

    /// Some servers leave out the empty line after their last event.
    pub fn end(&mut self) -> Option<Frame> {
        self.next(&mut b"\n\n\n".as_slice())
    }

    fn recognise(&mut self, bytes: &mut &[u8]) -> Option<()> {
        let is_padding = |byte: &u8| byte.is_ascii_whitespace() || BYTE_ORDER_MARK.contains(byte);
        *bytes = bytes.get(bytes.iter().position(|byte| !is_padding(byte))?..)?;
        *self = match bytes.first()? {
            b'{' | b'[' => Self::Objects(Objects::default()),
            // A comment, or the fields `data`, `event`, `id` and `retry`.
            b':' | b'd' | b'e' | b'i' | b'r' => {
                Self::Events(Box::new(SseDecoder::with_limit(LONGEST_FRAME)))
            }
            _ => Self::Foreign,
        };
        Some(())
    }
}

/// Finds the outermost objects of JSON: a whole body, Ollama's lines, or the array that Gemini streams.
#[derive(Default)]
pub(super) struct Objects {
    /// The open object, up to one byte more than is kept.
    text: Vec<u8>,
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
}

impl Objects {
    fn next(&mut self, bytes: &mut &[u8]) -> Option<Frame> {
        while let Some(&byte) = bytes.split_off_first() {
            if self.depth == 0 && byte != b'{' {
                continue;
            }
            if self.text.len() <= LONGEST_FRAME.get() {
                self.text.push(byte);
            }
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'\\' => self.is_escaped = self.is_in_string,
                b'"' => self.is_in_string = !self.is_in_string,
                b'{' if !self.is_in_string => self.depth += 1,
                b'}' if !self.is_in_string => self.depth -= 1,
                _ => {}
            }
            if self.depth == 0 {
                let text = std::mem::take(&mut self.text);
                return Some(match text.len() > LONGEST_FRAME.get() {
                    true => Frame::Oversize,
                    false => Frame::Data(String::from_utf8_lossy(&text).into_owned()),
                });
            }
        }
        None
    }
}
