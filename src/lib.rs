//! Keeps long LLM agent sessions alive.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod digest;
mod recall;
mod session;
pub mod text;
mod wire;

pub use digest::Language;
pub use recall::{Recall, Recalled};
pub use session::{Counter, Log};
pub use wire::{Error, Format, Header, Kind, MAX_NESTING, MAX_ROW_BYTES, Seq, Transaction};
