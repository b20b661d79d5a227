//! What the model and the user can call, the same in every host: declarations, the slash commands' grammar, and
//! the wording of results and remedies.
//!
//! A shell registers the [`Offer`], hands each use to a [`Call`], and shows its [`Answer`].
//!
//! ```
//! use ctxfold::tools::{Call, Offer, Turn};
//! use ctxfold::{Config, Header, Machine};
//!
//! let config = Config::default();
//! assert!(Offer::of(&config).commands.iter().any(|command| command.name == "rescue"));
//!
//! let mut machine = Machine::new(Header::parse(br#"{"type":"session","version":4,"id":"s"}"#)?, config);
//! let call = Call::Command { name: "rescue".into(), line: "show folds".into(), now: 0 };
//! let Turn::Answer(answer) = call.step(&mut machine, None, &Vec::<String>::new()) else { unreachable!() };
//! assert_eq!(answer.text, "Nothing has been folded in this session.");
//! # Ok::<(), ctxfold::Error>(())
//! ```

mod answer;
mod call;
mod grammar;
mod notice;
mod offer;
pub(crate) mod remedy;
#[cfg(test)]
pub(crate) mod tests;
mod values;

pub use answer::{Answer, Undo};
pub use call::{Call, Turn};
pub use notice::{gauge, notice};
pub use offer::{Declaration, Family, Offer, SlashCommand};
pub use values::{range, size};
