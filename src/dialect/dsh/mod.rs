//! DeepSeek Harness: formats 0 to 4, prices, turns and brackets, load rules and repair.

mod dialect;
mod directive;
mod edit;
mod entry;
mod facts;
mod header;
mod json;
mod link;
mod price;
mod profile;
mod read;
pub mod repair;
mod rules;
mod shape;
mod tree;
mod vocabulary;
mod write;

pub(crate) use dialect::Dsh;
#[cfg(test)]
pub(crate) use entry::Entry;
pub use header::{Format, Header};
pub use read::ParsedRow;
