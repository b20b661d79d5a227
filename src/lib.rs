//! Keeps long LLM agent sessions alive.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

pub mod text;
