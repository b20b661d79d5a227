//! How the room is divided between old history and what the model has not seen yet.
//!
//! Old history goes first and the current request last. But a history that fits by itself is not
//! folded to make room for something that must be cut anyway.

use super::{Edit, Plan, Planner, Refusal};
use crate::model::Kind;
use crate::session::Size;

/// Texts are written to the built-in estimate, which an exact counter or another measure may exceed. So a plan
/// that does not fit is made again for less of the room.
const ROOM_PERCENTS: [u64; 3] = [100, 75, 40];
/// A digest of this size still holds the user's requests, so a new message may squeeze it that far to stay whole.
const LEAST_DIGEST: u64 = 1000;
/// An excerpt of this size holds both ends of a text and its main errors.
const LEAST_EXCERPT: u64 = 2500;
/// A history, whole or folded, leaves an excerpt one in so many tokens of the room.
const EXCERPT_SHARE: u64 = 6;

/// The room beside what is protected.
#[derive(Clone, Copy)]
struct Room {
    target: u64,
    fit: u64,
}

/// What to do with the history before the fresh units, and with those.
#[derive(Clone, Copy)]
enum Division {
    /// Fold the history into this much, and keep what is fresh whole.
    Fold(u64),
    /// Keep the history, and cut what is fresh to this much.
    Cut(u64),
    /// Fold the history into this much, and cut what is fresh to the rest.
    Both(u64),
}

impl<'a> Planner<'a> {
    /// T3 and T4: the least loss that makes the request fit.
    pub fn rescue(mut self) -> Result<Plan, Refusal> {
        self.make_room_for_unseen_images();
        let refusal = match self.within_goal() {
            Err(refusal @ (Refusal::Overhead(_) | Refusal::TooLarge(_))) => refusal,
            settled => return settled,
        };
        self.goal = self.goal.relaxed(self.size()).ok_or(refusal)?;
        self.within_goal()
    }

    /// T3 alone.
    pub fn fold_oldest(&self) -> Result<Plan, Refusal> {
        let (room, fresh) = (self.room()?, self.unseen());
        let (Division::Fold(history) | Division::Cut(history) | Division::Both(history)) =
            self.divide(room, fresh);
        match self.fold_before(fresh, history, self.fresh_cost(fresh)) {
            edits if edits.is_empty() => Err(Refusal::NothingToFold),
            edits => self.prove(&edits, self.goal.fit),
        }
    }

    /// Whether anything could fit beside what no plan may touch.
    pub fn has_room(&self) -> Result<(), Refusal> {
        self.room().map(drop)
    }

    /// Whether a message alone is to blame, so that the host's pruner and compaction could only do harm.
    pub fn must_cut_a_message(&self) -> bool {
        let fresh = self.unseen();
        let nodes = (fresh..self.units.len()).flat_map(|unit| self.units.nodes(unit));
        let results: u64 = nodes
            .filter(|node| node.kind == Kind::Result)
            .map(|node| self.cost(node.size))
            .sum();
        self.room()
            .is_ok_and(|room| self.fresh_cost(fresh).saturating_sub(results) > room.fit)
    }

    /// The request by which the host would summarise all but the last unit.
    pub fn host_summary_request(&self) -> Size {
        /// The host's prompt for a summary, rounded up.
        const INSTRUCTION: Size = Size {
            tokens: 700,
            bytes: 3000,
            units: 3000,
            unsure: 0,
        };
        self.session().size() + INSTRUCTION - self.units.size(self.units.len().saturating_sub(1))
    }

    fn within_goal(&self) -> Result<Plan, Refusal> {
        if let Some(plan) = self.without_oldest_images() {
            return Ok(plan);
        }
        let (room, unseen) = (self.room()?, self.unseen());
        // A long run of small unanswered messages cannot be cut, so all but the last are folded.
        let last = (unseen..self.units.len())
            .rfind(|unit| !self.units.is_protected(*unit))
            .filter(|last| *last > unseen);
        // The last may be on its way in, and then is none of the units.
        let end = Some(self.units.len()).filter(|end| !self.incoming.is_empty() && *end > unseen);
        let mut smallest = self.size();
        for fresh in [unseen].into_iter().chain(last).chain(end) {
            for percent in ROOM_PERCENTS {
                let room = Room {
                    target: room.target / 100 * percent,
                    fit: room.fit / 100 * percent,
                };
                match self.prove(&self.edits(room, fresh), self.goal.fit) {
                    Err(Refusal::TooLarge(size)) => {
                        smallest = std::cmp::min_by_key(smallest, size, |it| self.cost(*it))
                    }
                    settled => return settled,
                }
            }
        }
        Err(Refusal::TooLarge(smallest))
    }

    fn edits(&self, room: Room, fresh: usize) -> Vec<Edit<'a>> {
        let end = self.units.len();
        let (mut edits, must_cut) = match self.divide(room, fresh) {
            Division::Cut(room) => return self.cut(fresh..end, room),
            Division::Fold(history) => (
                self.fold_before(fresh, history, self.fresh_cost(fresh)),
                false,
            ),
            Division::Both(history) => (self.fold_before(fresh, history, 0), true),
        };
        if edits.is_empty() {
            // Too little to fold: everything shares the room.
            return self.cut(0..end, room.target);
        }
        if must_cut {
            // Sizes add up and costs do not: an image may cost its bytes, and the text beside it its tokens.
            let before: Size = self.sizes_of(0..fresh).sum();
            let exchanges = edits.iter().map(|edit| self.exchange(edit));
            let history = exchanges.fold(before, |sum, (out, new)| sum + new - out);
            // A digest is written to tokens, so where another measure binds it may cost more than its room.
            let rest = room.target.saturating_sub(self.cost(history));
            let mut cuts = self.cut(fresh..end, rest.max(room.target / EXCERPT_SHARE));
            if cuts.is_empty() {
                // In a tiny window, only all the room that is left makes an excerpt worth its frame.
                cuts = self.cut(fresh..end, room.fit.saturating_sub(self.cost(history)));
            }
            edits.extend(cuts);
        }
        edits
    }

    fn divide(&self, room: Room, fresh_from: usize) -> Division {
        let (history, fresh) = (self.cost_of(0..fresh_from), self.fresh_cost(fresh_from));
        let digest = self.digest_claim(room.target);
        let least_digest = LEAST_DIGEST.min(room.fit / 4);
        // Under a guess, a large new node is the likelier cause, so it does not get the benefit of the doubt.
        let may_stay_whole = !self.goal.is_guess || !self.options.trim_oversized_messages;
        let excerpt = (room.target / EXCERPT_SHARE)
            .max(LEAST_EXCERPT)
            .min(room.target / 2)
            .min(fresh);
        if fresh + history.min(digest) <= room.target {
            Division::Fold(room.target - fresh)
        } else if may_stay_whole && fresh + history.min(digest).min(least_digest) <= room.fit {
            Division::Fold(digest.min(room.fit - fresh))
        } else if history + excerpt <= room.fit {
            Division::Cut(room.target.saturating_sub(history).max(excerpt))
        } else {
            // The history gets two thirds, since it stands for far more than one message does.
            Division::Both(room.target / 3 * 2)
        }
    }

    fn room(&self) -> Result<Room, Refusal> {
        let protected = (0..self.units.len()).filter(|unit| self.units.is_protected(*unit));
        let overhead = self.session().fixed + protected.map(|unit| self.units.size(unit)).sum();
        if !overhead.is_within(self.goal.fit) {
            return Err(Refusal::Overhead(overhead));
        }
        let fit = self.least_cost(self.goal.fit);
        let fit = fit.saturating_sub(self.cost(overhead));
        // An overhead near the target would leave the history nothing, though the window has room.
        let least = fit.min(self.target()) / 2;
        Ok(Room {
            target: self
                .target()
                .saturating_sub(self.cost(overhead))
                .max(least)
                .min(fit),
            fit,
        })
    }

    /// The first unit that the model has not seen: the results of its last reply, or whatever follows that.
    fn unseen(&self) -> usize {
        let is_unseen = |unit: &usize| match self.units.nodes(*unit) {
            [node] if node.shadowed.len() < 2 => {
                Some(node.origin.0) > self.session().last_reply && node.kind != Kind::Digest
            }
            [first, ..] => {
                Some(first.origin.0) >= self.session().last_reply && first.kind != Kind::Digest
            }
            [] => false,
        };
        (0..self.units.len())
            .rev()
            .take_while(is_unseen)
            .last()
            .unwrap_or(self.units.len())
    }

    fn fresh_cost(&self, from: usize) -> u64 {
        self.cost_of(from..self.units.len())
            + self
                .incoming
                .iter()
                .map(|it| self.cost(it.size))
                .sum::<u64>()
    }
}
