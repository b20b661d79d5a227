//! The host's own size of a message. It decides nothing, but `shadowedTokenCount` must hold it exactly.

use super::tree::{Json, object};
use crate::model::{Block, Image, Kind, Message, Seq};
use crate::session::Node;
use crate::text::utf16_len;

/// What the host adds for each message, block and wrapper of a tool result.
const OVERHEAD: u64 = 4;
/// The host takes four UTF-16 units for a token.
const UNITS_PER_TOKEN: u64 = 4;

/// The host's `heuristicTokens` of a message whose tool results stood in so many `wrappers`.
pub(super) fn price(message: &Message, wrappers: u64) -> u64 {
    if !message.is_sent() {
        return 0;
    }
    if message.kind == Kind::System {
        let units: u64 = message
            .blocks
            .iter()
            .map(|block| utf16_len(&block.text()))
            .sum();
        return units.div_ceil(UNITS_PER_TOKEN) + OVERHEAD;
    }
    let tokens = |text: &str| utf16_len(text).div_ceil(UNITS_PER_TOKEN);
    let blocks = message.blocks.iter().map(|block| match block {
        Block::Text(text) | Block::Reasoning(text) => tokens(text),
        Block::Call {
            name, arguments, ..
        } => tokens(name) + tokens(arguments),
        Block::Image(Image { json, .. }) | Block::Other { json } => tokens(json),
    });
    blocks.map(|price| price + OVERHEAD).sum::<u64>() + (wrappers + 1) * OVERHEAD
}

/// A span as the host prices it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Priced {
    pub seqs: Vec<Seq>,
    pub price: u64,
}

impl Priced {
    /// Writes the span and its price into the data of a prune or a summary.
    pub fn state(&self, data: &mut Json) -> Option<()> {
        let range = object! { "start": self.seqs.first()?, "end": self.seqs.last()? };
        data.put("shadowedRange", range);
        data.set("shadowedSeqs", &self.seqs);
        data.set("shadowedTokenCount", self.price);
        Some(())
    }

    pub fn of(nodes: &[&Node]) -> Self {
        Self {
            seqs: nodes.iter().map(|node| node.seq).collect(),
            price: nodes.iter().map(|node| node.price).sum(),
        }
    }
}
