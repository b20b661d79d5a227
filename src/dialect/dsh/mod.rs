//! DeepSeek Harness: formats 0 to 4, prices, turns and brackets, load rules and repair.

mod dialect;
mod directive;
mod edit;
mod entry;
mod facts;
mod header;
mod json;
mod link;
mod marker;
pub mod names;
mod price;
mod profile;
mod program;
mod read;
pub mod repair;
mod rules;
mod shape;
mod tree;
mod vocabulary;
mod write;

#[cfg(test)]
pub(crate) use dialect::Dsh;
pub(crate) use entry::Entry;
pub use header::{Format, Header};
pub(super) use program::Harness;
