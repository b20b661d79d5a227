//! What a fold leaves on the surface: pinned units within the history, and the tail after it.

use std::collections::BTreeSet;

use crate::model::{Kind, Meaning, Seq};
use crate::plan::Planner;
use crate::session::journal::Voice;

/// However much of the tail is fresh, what stays keeps one part in this many of the history's room.
const LEAST_KEPT_PARTS: u64 = 3;
/// Skills from earlier turns may be done with, so together they get only one part in this many.
const EARLIER_SKILL_PARTS: u64 = 8;

pub(super) struct Kept {
    pub pinned: BTreeSet<usize>,
    /// The first unit of the tail.
    pub tail_start: usize,
    /// What the pinned units and the tail cost.
    pub cost: u64,
}

/// The units that hold standing instructions, the newest first.
#[derive(Default)]
struct Standing {
    /// The rules, and the skills of this turn.
    in_use: Vec<usize>,
    /// The host sends it again at the next step, so folding it gains little.
    catalog: Vec<usize>,
    earlier_skills: Vec<usize>,
}

impl Planner<'_> {
    /// What stays of the units before `end`, beside a digest in `room`. Nothing, if too little would be folded.
    pub(super) fn keep(&self, end: usize, room: u64, fresh: u64) -> Option<Kept> {
        let for_digest = self
            .digest_claim(room + fresh)
            .min(room - room / LEAST_KEPT_PARTS);
        let allowed = room - for_digest;
        let tail = self.retain().saturating_sub(fresh);
        let mut kept = self.pin(end, allowed, tail, room / EARLIER_SKILL_PARTS);

        let history = self.cost_of(0..end);
        let least = self.floor(self.options.min_fold_tokens);
        let (pinned_cost, is_on_request) = (kept.cost, self.is_on_request());
        for unit in (0..end).rev().filter(|unit| !kept.pinned.contains(unit)) {
            let cost = kept.cost + self.cost_of(unit..unit + 1);
            let is_long_enough = kept.cost - pinned_cost >= tail;
            // An earlier digest is always folded again, so that one account stands for all the past.
            let is_digest = self
                .units
                .nodes(unit)
                .iter()
                .any(|it| it.kind == Kind::Digest);
            let leaves_too_little = history - cost < least && !is_on_request;
            if is_long_enough || is_digest || cost > allowed || leaves_too_little {
                break;
            }
            (kept.cost, kept.tail_start) = (cost, unit);
        }
        (history - kept.cost >= least).then_some(kept)
    }

    /// Pins each unit in its turn, if it leaves the tail what it wants or else half of what is still allowed.
    fn pin(&self, end: usize, allowed: u64, tail: u64, mut for_skills: u64) -> Kept {
        let mut kept = Kept {
            pinned: BTreeSet::new(),
            tail_start: end,
            cost: 0,
        };
        let standing = self.standing();
        let first = self
            .first_request()
            .filter(|_| self.options.pin_first_user_message);
        let earlier_skills = standing.earlier_skills.into_iter().filter(|unit| {
            let rest = for_skills.checked_sub(self.cost_of(*unit..unit + 1));
            rest.inspect(|rest| for_skills = *rest).is_some()
        });
        let wanted = self
            .current_request()
            .into_iter()
            .chain(standing.in_use)
            .chain(first);
        for unit in wanted.chain(standing.catalog).chain(earlier_skills) {
            let (cost, spare) = (self.cost_of(unit..unit + 1), allowed - kept.cost);
            if unit < end && cost + tail.min(spare / 2) <= spare && kept.pinned.insert(unit) {
                kept.cost += cost;
            }
        }
        kept
    }

    /// Of instructions that were sent again, only the newest text stands.
    fn standing(&self) -> Standing {
        let journal = &self.session().journal;
        let last_answer = journal.speeches.iter().rfind(|it| it.voice == Voice::Reply);
        let (mut standing, mut known) = (Standing::default(), BTreeSet::new());
        for unit in (0..self.units.len()).rev() {
            for node in self
                .units
                .nodes(unit)
                .iter()
                .filter(|node| node.is_standing)
            {
                let place = journal
                    .notices
                    .binary_search_by_key(&node.seq, |(seq, _)| *seq);
                let Some((_, notice)) = place.ok().and_then(|at| journal.notices.get(at)) else {
                    continue;
                };
                let is_earlier = last_answer.is_some_and(|answer| answer.seq > node.seq);
                match notice.meaning {
                    _ if !known.insert((notice.meaning, &notice.about)) => {}
                    Meaning::Catalog => standing.catalog.push(unit),
                    Meaning::Skill if is_earlier => standing.earlier_skills.push(unit),
                    _ => standing.in_use.push(unit),
                }
            }
        }
        standing
    }

    /// The tail to keep verbatim.
    fn retain(&self) -> u64 {
        let least = self.floor(self.options.retain_min_tokens);
        let most = self.goal.unscaled(self.options.retain_max_tokens);
        // A session far below its window would otherwise be all tail.
        let whole = if self.is_on_request() {
            self.window().min(self.cost(self.size()))
        } else {
            self.window()
        };
        ((whole as f64 * self.options.retain_ratio) as u64)
            .max(least)
            .min(most)
    }

    pub(super) fn first_request_seq(&self) -> Option<Seq> {
        let speeches = &self.session().journal.speeches;
        let first = speeches.iter().find(|speech| speech.voice == Voice::User);
        first.map(|speech| speech.seq)
    }

    fn first_request(&self) -> Option<usize> {
        let first = self.first_request_seq()?;
        (0..self.units.len()).find(|unit| self.request_in(*unit) == Some(first))
    }

    /// The newest user message, unless a newer one is on its way in.
    fn current_request(&self) -> Option<usize> {
        if self.incoming.iter().any(|it| it.message.kind == Kind::User) {
            return None;
        }
        (0..self.units.len()).rfind(|unit| self.request_in(*unit).is_some())
    }

    /// The user's message that a unit is, or stands for.
    fn request_in(&self, unit: usize) -> Option<Seq> {
        // A message may bring a request together with a skill's text, or with a tool's result.
        let journal = &self.session().journal;
        let [node] = self.units.nodes(unit) else {
            return None;
        };
        let seq = node.origin.0;
        let is_anothers = node.is_standing || journal.outputs.contains(&seq);
        (node.from_user && (!is_anothers || journal.speech(seq).is_some())).then_some(seq)
    }
}
