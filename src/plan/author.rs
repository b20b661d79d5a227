//! Who writes the texts that a plan puts on the surface. A plan depends only on their sizes.

use crate::digest::{Brief, digest, quote};
use crate::session::History;
use crate::text::{ExcerptOptions, excerpt};

#[derive(Clone, Copy)]
pub(crate) struct Author {
    pub digest: fn(History, &Brief) -> String,
    /// Gives a text that is safe inside a frame.
    pub excerpt: fn(&str, &ExcerptOptions) -> String,
}

impl Default for Author {
    fn default() -> Self {
        Self {
            digest,
            excerpt: |text, options| quote(&excerpt(text, options)),
        }
    }
}
