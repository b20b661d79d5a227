//! The load rules: what the host demands of a log each time it opens one.
//!
//! [`Rules`] runs on every event that a session takes. [`Audit`] adds what needs a second look at a row,
//! and what harms a log that does load. After a fault both go on as if it had been mended.
//!
//! One fault can be withdrawn. A turn may not begin or end inside a compaction, unless a `session/end-seed`
//! later cancels that compaction, which is what resuming after a crash writes.

mod audit;
mod brackets;
mod calls;
mod fault;
mod frames;
mod inbox;
mod ledger;
mod load;
mod record;
mod spans;

pub(crate) use audit::Audit;
pub use fault::{Effect, Finding};
pub(crate) use fault::{Fault, Found, Level, Waiting};
pub(crate) use load::Rules;
