//! T3: the oldest history gives way to a digest. Standing instructions, the first and the current request and the
//! tail stay.

mod account;
mod headline;
mod keep;

pub(super) use self::account::Account;
use super::{Edit, LEAST_SAVING_PARTS, Plan, Planner, Refusal};
use crate::digest::{CHARS_PER_TOKEN, Occasion};
use crate::model::Seq;
use crate::session::Span;

/// Before the tail gets any room, a digest has a claim to one part in this many.
const DIGEST_PARTS: u64 = 3;
/// It takes about so many tokens to tell the requests and the deeds, so in a small room it claims up to this percentage.
const USEFUL_DIGEST_TOKENS: u64 = 1000;
const SMALL_ROOM_PERCENT: u64 = 60;
/// However much room the target leaves, every later request pays for the digest.
const MOST_DIGEST_TOKENS: u64 = 32_000;
/// The frame and the notice, which `maxDigestChars` does not count.
const FRAME_TOKENS: u64 = 300;

impl<'a> Planner<'a> {
    /// Folds from `start` to `end`, going around what is protected.
    pub fn fold_between(&self, start: Seq, end: Seq) -> Result<Plan, Refusal> {
        let find = |seq| self.units.find(seq).ok_or(Refusal::NotOnSurface(seq));
        let (first, last) = (find(start)?, find(end)?);
        if first > last {
            return Err(Refusal::Reversed);
        }
        if let (Some(opening), Some(closing)) = (
            self.units.nodes(first).first(),
            self.units.nodes(last).last(),
        ) && (opening.seq, closing.seq) != (start, end)
        {
            let (start, end) = (opening.seq, closing.seq);
            return Err(Refusal::SplitsPair { start, end });
        }
        let units = first..last + 1;
        let rest = self
            .cost(self.size())
            .saturating_sub(self.cost_of(units.clone()));
        let below_target = self.target().saturating_sub(rest);
        let below_fit = self.goal.fit.tokens.saturating_sub(rest);
        let room = below_target.max(self.digest_claim(below_fit));
        let edits = self.fold(self.units.spans(units, |_| false), room);
        if edits.is_empty() {
            return Err(Refusal::NothingToFold);
        }
        self.prove(&edits, self.goal.fit)
    }

    /// Folds the units before `end` into `room`. `fresh` is how much of the tail already lies beyond them.
    pub(super) fn fold_before(&self, end: usize, room: u64, fresh: u64) -> Vec<Edit<'a>> {
        let Some(kept) = self.keep(end, room, fresh) else {
            return Vec::new();
        };
        let spans = self
            .units
            .spans(0..kept.tail_start, |unit| kept.pinned.contains(&unit));
        self.fold(spans, room.saturating_sub(kept.cost))
    }

    /// The share of `room` that a digest has a claim to before the tail.
    pub(super) fn digest_claim(&self, room: u64) -> u64 {
        let least = USEFUL_DIGEST_TOKENS.min(room / 100 * SMALL_ROOM_PERCENT);
        (room / DIGEST_PARTS).max(least).min(self.longest_digest())
    }

    fn fold(&self, spans: Vec<Span<'a>>, room: u64) -> Vec<Edit<'a>> {
        let first_request = self.first_request_seq();
        let mut nodes = spans.iter().flat_map(Span::nodes);
        let pin_dropped = nodes.any(|node| node.from_user && Some(node.origin.0) == first_request);
        // A fold must be worth the loss: it saves a quarter, or half where nothing forces it.
        let history: u64 = spans.iter().map(|span| self.cost(span.size())).sum();
        let saving = history.div_ceil(if self.is_on_request() { 2 } else { 4 });
        let room = room.min(self.longest_digest()).min(history - saving);
        let occasion = Occasion::Rescue { pin_dropped };
        let Some(account) = self.account(spans, room, self.options.report_language, occasion)
        else {
            return Vec::new();
        };
        let Account {
            span,
            text,
            pointers,
        } = account;
        // The digest goes first, so that a write that stops halfway leaves no pointer to nothing.
        let mut edits = vec![Edit::Digest {
            span,
            text,
            pin_dropped,
        }];
        edits.extend(
            pointers
                .into_iter()
                .map(|(span, text)| Edit::Pointer(span, text)),
        );
        // A digest's frame can outweigh a tiny history.
        let exchanges = edits.iter().map(|edit| self.exchange(edit));
        let old: u64 = exchanges.clone().map(|(old, _)| self.cost(old)).sum();
        let new: u64 = exchanges.map(|(_, new)| self.cost(new)).sum();
        if new > old - old / LEAST_SAVING_PARTS {
            return Vec::new();
        }
        edits
    }

    fn longest_digest(&self) -> u64 {
        match self.options.max_digest_chars {
            Some(chars) => chars as u64 / CHARS_PER_TOKEN + FRAME_TOKENS,
            None => MOST_DIGEST_TOKENS,
        }
    }

    /// The window that the target is a share of.
    fn window(&self) -> u64 {
        (self.target() as f64 / self.options.target_ratio) as u64
    }

    /// The session fits, so somebody asked for this fold.
    pub(super) fn is_on_request(&self) -> bool {
        self.size().is_within(self.goal.fit)
    }
}
