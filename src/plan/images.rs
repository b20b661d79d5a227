//! Plans that only drop images: the oldest, when bytes or their number are the cause, or one that a server rejects.

use std::collections::BTreeMap;

use super::{Edit, Plan, Planner, Refusal};
use crate::model::Seq;
use crate::session::{Node, Size, Span};
use crate::text::ImageFault;

/// An image that is sent, and that could be dropped.
#[derive(Clone, Copy)]
struct Sent<'a> {
    node: &'a Node,
    /// Its index among the node's images.
    index: usize,
    /// Its index among all that are sent.
    position: u64,
    saving: Size,
}

impl<'a> Planner<'a> {
    /// A guessed limit on bytes is low enough for any server, and one screenshot may pass it. So the images that
    /// the model has not seen come on top of it, unless the request would then be as large as one that was refused.
    pub(super) fn make_room_for_unseen_images(&mut self) {
        let Some(relaxed) = self.goal.relaxed(Size::UNLIMITED) else {
            return;
        };
        let images = self.sent_images().into_iter();
        let bytes: u64 = images
            .filter(|it| !self.has_seen(it))
            .map(|it| it.saving.bytes)
            .sum();
        let goal = &mut self.goal;
        if goal.target.bytes.saturating_add(bytes) < relaxed.fit.bytes {
            goal.target.bytes += bytes;
            goal.fit.bytes = goal.fit.bytes.saturating_add(bytes).min(relaxed.fit.bytes);
        }
    }

    fn has_seen(&self, image: &Sent) -> bool {
        Some(image.node.origin.0) < self.session().last_reply
    }

    /// The plan that only drops images, if the body is too large and that makes the request fit.
    pub fn without_oldest_images(&self) -> Option<Plan> {
        let bytes = self.size().bytes;
        if bytes < self.goal.fit.bytes {
            return None;
        }
        let mut excess = bytes.saturating_sub(self.goal.target.bytes);
        let mut oldest = self.sent_images();
        // The model waits for the newest. Rather than drop that too, the rest is folded.
        oldest.pop_if(|image| !self.has_seen(image));
        oldest.retain(|image| {
            let is_needed = excess > 0;
            excess = excess.saturating_sub(image.saving.bytes);
            is_needed
        });
        self.prove(&self.dropping(&oldest)?, self.goal.fit).ok()
    }

    /// The plan that answers a server's complaint about images. A second try trusts no pointer to one of them.
    pub(super) fn without_refused_images(
        &self,
        fault: ImageFault,
        is_second_try: bool,
    ) -> Result<Plan, Refusal> {
        let mut images = self.sent_images();
        match fault {
            ImageFault::TooMany { cap, .. } => {
                let count = images.len() as u64;
                // Three quarters of the cap leave room for more, so that not every new image costs a refusal.
                let kept = match cap.filter(|cap| *cap < count) {
                    Some(cap) => cap - cap / 4,
                    None => count / 2,
                };
                images.retain(|image| image.position < count - kept);
            }
            ImageFault::Rejected {
                message,
                number,
                max_bytes,
                max_pixels,
                ..
            } => {
                narrow(&mut images, |it| it.exceeds(max_bytes, max_pixels));
                narrow(&mut images, |it| {
                    Some(it.node.seq) > self.session().last_reply
                });
                if !is_second_try {
                    // Some servers count from 0, and some from 1.
                    narrow(&mut images, |it| Some(it.position + 1) == number);
                    narrow(&mut images, |it| Some(it.position) == number);
                    let named = self.nth_message(message);
                    narrow(&mut images, |it| Some(it.node.seq) == named);
                }
            }
        }
        let edits = self.dropping(&images).ok_or(Refusal::Unreadable)?;
        self.prove(&edits, Size::UNLIMITED)
    }

    /// The oldest first.
    fn sent_images(&self) -> Vec<Sent<'a>> {
        let mut sent = Vec::new();
        let spans = self.units.spans(0..self.units.len(), |_| false);
        let nodes = spans.iter().flat_map(|span| span.nodes());
        for &node in nodes.filter(|node| node.can_lose_images()) {
            let savings = node.images.iter().enumerate();
            for (index, &saving) in savings.filter(|(_, saving)| saving.bytes > 0) {
                sent.push(Sent {
                    node,
                    index,
                    position: sent.len() as u64,
                    saving,
                });
            }
        }
        sent
    }

    fn nth_message(&self, index: Option<u64>) -> Option<Seq> {
        let mut sent = self.session().surface.iter().filter(|node| node.is_sent);
        Some(sent.nth(usize::try_from(index?).ok()?)?.seq)
    }

    fn dropping(&self, images: &[Sent<'a>]) -> Option<Vec<Edit<'a>>> {
        let mut dropped: BTreeMap<Seq, Vec<usize>> = BTreeMap::new();
        for image in images {
            dropped.entry(image.node.seq).or_default().push(image.index);
        }
        // Where a message must be retold, its images go from the front, up to the last one named.
        let from_the_front = |node: &Node| {
            let last = dropped.get(&node.seq).and_then(|indexes| indexes.last());
            let front = node.images.iter().take(last.map_or(0, |last| last + 1));
            front.filter(|saving| saving.bytes > 0).count()
        };
        let mut edits = Vec::new();
        for span in (0..self.units.len()).filter_map(|unit| self.units.span(unit)) {
            let offload =
                |&node: &&'a Node| Some(Edit::Offload(node, dropped.get(&node.seq)?.clone()));
            let offloads: Vec<Edit> = span.nodes().iter().filter_map(offload).collect();
            if self.abilities.drops_images {
                edits.extend(offloads);
            } else if !offloads.is_empty() {
                let share = self.room_to_retell(&span, &offloads);
                edits.extend(self.cut_unit(span, share, &from_the_front)?);
            }
        }
        Some(edits)
    }

    /// A message is retold from its original, so one that was cut before must not grow back.
    fn room_to_retell(&self, span: &Span, offloads: &[Edit]) -> u64 {
        let was_cut = |node: &&Node| !node.shadowed.is_empty() || node.whole_in.is_some();
        if !span.nodes().iter().any(was_cut) {
            return u64::MAX;
        }
        let saved = offloads.iter().map(|edit| self.exchange(edit).0).sum();
        self.cost(span.size() - saved)
    }
}

impl Sent<'_> {
    /// Servers measure an image as it travels, in base64.
    fn exceeds(&self, max_bytes: Option<u64>, max_pixels: Option<u64>) -> bool {
        let sides = self.node.image_sides(self.index);
        let longest = sides.map(|(width, height)| u64::from(width.max(height)));
        max_bytes.is_some_and(|most| self.saving.bytes > most)
            || max_pixels.is_some_and(|most| longest > Some(most))
    }
}

/// Keeps the suspects that a clue points to, if it points to any.
fn narrow<'a>(suspects: &mut Vec<Sent<'a>>, clue: impl Fn(&Sent<'a>) -> bool) {
    if suspects.iter().any(&clue) {
        suspects.retain(clue);
    }
}
