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
use edit::{Calls, Edit, Insert, Numbering, conversation};
pub(crate) use entry::Entry;
use facts::{Bracket, Fact, Flaw, Price, Replacement, Run};
pub use header::{Format, Header};
use json::quote;
use link::{Lineage, Link, differ_only_in_content};
use price::Priced;
pub use read::ParsedRow;
use shape::{Cure, Examined, examine, examine_header};
