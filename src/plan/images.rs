//! When bytes are the cause, the oldest images go before any text.

use std::collections::BTreeMap;

use super::{Edit, Plan, Planner};
use crate::model::Seq;
use crate::session::Node;

impl<'a> Planner<'a> {
    /// The plan that only drops images, if that makes the request fit.
    pub fn without_oldest_images(&self) -> Option<Plan> {
        self.prove(&self.drop_images()?, self.goal.fit).ok()
    }

    /// Edits that drop the oldest images until the body meets its target, if it is too large at all.
    fn drop_images(&self) -> Option<Vec<Edit<'a>>> {
        let mut excess = self
            .size()
            .bytes
            .checked_sub(self.goal.fit.bytes)
            .map(|_| self.size().bytes - self.goal.target.bytes)?;
        let mut edits = Vec::new();
        for span in (0..self.units.len()).filter_map(|unit| self.units.span(unit)) {
            let mut dropped: BTreeMap<Seq, (&Node, Vec<usize>)> = BTreeMap::new();
            for &node in span.nodes().iter().filter(|node| node.can_lose_images()) {
                for (index, saving) in node
                    .images
                    .iter()
                    .enumerate()
                    .filter(|(_, saving)| saving.bytes > 0)
                {
                    if excess > 0 {
                        excess = excess.saturating_sub(saving.bytes);
                        dropped
                            .entry(node.seq)
                            .or_insert((node, Vec::new()))
                            .1
                            .push(index);
                    }
                }
            }
            if self.abilities.drops_images {
                edits.extend(
                    dropped
                        .into_values()
                        .map(|(node, images)| Edit::Offload(node, images)),
                );
            } else if !dropped.is_empty() {
                let drops =
                    |node: &Node| dropped.get(&node.seq).map_or(0, |(_, images)| images.len());
                edits.extend(self.cut_unit(span, u64::MAX, &drops)?);
            }
        }
        Some(edits)
    }
}
