//! A host that exists for fuzzing: its events are typed, and its texts are only sizes.
//!
//! This is the `simulation` feature. It is no stable API.

mod dialect;
mod row;
mod texts;

pub use row::{Row, Said};
pub use texts::text;

/// What the simulated host can do.
#[derive(Clone, Copy, Debug)]
pub struct Habits {
    /// A tool result can get new content in its place.
    pub shortens_results: bool,
    /// An image can be dropped from a message that stays.
    pub drops_images: bool,
    /// A message can be cut before it reaches the surface.
    pub cuts_incoming: bool,
}
