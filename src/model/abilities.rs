//! What a host can do, as data. A plan asks for nothing else.

/// The changes that a host takes at this moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Abilities {
    /// False while another writer is in the middle of a change.
    pub is_writable: bool,
    /// A tool result can get new content in its place. Otherwise its whole unit is retold.
    pub shortens_results: bool,
    /// An image can be dropped from a message that stays. Otherwise that message is retold.
    pub drops_images: bool,
    /// A message can be cut before it reaches the surface.
    pub cuts_incoming: bool,
    /// The output that the host reserves when it asks a model for a summary of its own.
    pub summary_reserve: u64,
}
