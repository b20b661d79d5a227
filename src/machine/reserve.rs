//! When the reserved output is the cause, it is lowered and nothing is folded.

use super::outcome::{Reason, Verdict};
use super::{Command, Machine};
use crate::budget::{Goal, Ground, Route, Source};
use crate::session::Size;
use crate::text::Cause;

/// Less output than this cuts ordinary replies short. Only a window of less than four times as much gets by with less.
const LEAST_RESERVE: u64 = 1024;
/// Where no window is known: first enough for nearly every reply, then a quarter of the smallest common window, and
/// of the smallest of all.
const BLIND_RESERVES: [u64; 3] = [8192, SMALL_WINDOW / 4, 512];
/// The smallest common window.
const SMALL_WINDOW: u64 = 8192;
/// Hardly any model has a smaller window, so a smaller prompt is seldom refused for its own size.
pub(super) const LEAST_WINDOW: u64 = 4096;
/// Rounding, on the way from the engine's sizes to the server's and back.
const ROUNDING: u64 = 2;

/// What to do about the reserve of a request that does not fit.
pub(super) enum Remedy {
    Lower(u64),
    /// A closed log has no reserve to lower, and a fold would be the wrong cure.
    Refuse(Verdict),
}

impl Machine {
    /// The reserve for a request that asks for `asked`.
    pub(super) fn request(&mut self, route: &Route, asked: Option<u64>) -> Command {
        // A host may start each request from the last one's settings, so a cap must be taken back for another route.
        let wanted = match self.memory.lowered {
            Some((from, to)) if asked == Some(to) => from,
            _ => asked,
        };
        let cap = self.budget.reserve_cap(route);
        let cap = cap.filter(|cap| wanted.is_none_or(|wanted| *cap < wanted));
        self.memory.lowered = cap.map(|cap| (wanted, cap));
        Command::Send {
            max_tokens: cap.or(wanted),
        }
    }

    pub(super) fn reserve_remedy(&self, size: Size, goal: &Goal) -> Option<Remedy> {
        let (window, reserve) = (goal.limit.window_tokens, goal.limit.reserve_tokens);
        if size.tokens <= goal.quiet.tokens && reserve < window {
            return None;
        }
        if let Some(ample) = self.in_place_of_an_outsized_reserve(size, goal) {
            return Some(Remedy::Lower(ample));
        }
        if goal.limit.source == Source::Refused {
            let is_to_blame = reserve > 0 || window < LEAST_WINDOW;
            let lower = self.blind_reserve().filter(|_| is_to_blame);
            return self
                .reserve_beside_a_fold(goal)
                .or(lower)
                .map(Remedy::Lower);
        }
        if reserve == 0 {
            return None;
        }
        // An eighth of the window is a whole reply. More than a quarter would only bring the next fold nearer.
        let ample = window / 4;
        let least = (window / 8).max(LEAST_RESERVE).min(ample);
        let needed = (goal.tokens(size) as f64 / self.config.options.fit_ratio) as u64;
        let spare = window.saturating_sub(needed.saturating_add(ROUNDING));
        let is_the_cause = spare >= least;
        let lowered = if is_the_cause {
            spare.min(ample)
        } else {
            ample
        };
        if goal.tokens(self.session.fixed) + lowered >= window {
            return None;
        }
        if self.host.live {
            return (lowered < reserve).then_some(Remedy::Lower(lowered));
        }
        // Offline a fold is the only cure at hand, and is made unless the reserve would leave it too little.
        let leaves_too_little = reserve > window / 4 * 3 || is_the_cause && reserve > window / 2;
        leaves_too_little.then(|| {
            let then = if is_the_cause {
                "nothing needs folding"
            } else {
                "then rescue again"
            };
            let message = format!(
                "The server counts the reserved output of {reserve} tokens against its window of {window}. Set {} to at most {lowered}; {then}.", self.reader().reserve()
            );
            Remedy::Refuse((Reason::Reserve, message))
        })
    }

    /// A refusal without figures does not say whether the reserve counts. Where that takes most of the declared
    /// window, and the prompt does not fit beside it, it is the likelier cause.
    fn in_place_of_an_outsized_reserve(&self, size: Size, goal: &Goal) -> Option<u64> {
        let failure = self.budget.failure.as_ref()?;
        let (window, reserve) = (goal.limit.declared?, self.reserve());
        let is_vague = failure.overflow && failure.reading.limit.is_none();
        // An adapter's clamp has already cut the reserve to what the window leaves.
        let is_sent_whole = self.host.live && goal.limit.reply_tokens.is_none();
        let is_outsized =
            reserve > window / 2 && goal.tokens(size).saturating_add(reserve) > window;
        (is_vague && is_sent_whole && is_outsized && failure.reading.kind != Cause::Payload)
            .then_some(window / 4)
    }

    /// Once a guess has been refused too and the next is small, the reserve shrinks with it. Either may be the cause,
    /// and to try them by turns would take more turns than a user has patience for.
    pub(super) fn reserve_beside_a_fold(&self, goal: &Goal) -> Option<u64> {
        let [.., least] = BLIND_RESERVES;
        let (prompt, target) = (goal.tokens(self.session.size()), goal.tokens(goal.target));
        let lower = (target / 2).max(least);
        let is_about_tokens = self.budget.failure.as_ref()?.reading.kind != Cause::Payload;
        let is_searching = self.host.live && is_about_tokens && self.budget.has_guessed_in_vain();
        // A reserve that outweighs the prompt is the likelier cause, and is tried alone.
        let shares_the_blame = (lower + 1..prompt).contains(&self.reserve());
        (is_searching && shares_the_blame && target < SMALL_WINDOW).then_some(lower)
    }

    /// A lowered reserve is as sure as the limit that it is lowered for.
    pub(super) fn ground_for_a_reserve(&self, goal: &Goal) -> Ground {
        match (goal.limit.reserve_tokens, &self.budget.failure) {
            (0, Some(failure)) => failure.ground(),
            _ => goal.limit.ground.unwrap_or(Ground::Stated),
        }
    }

    /// A reserve to try when the server names no window, and nothing can be folded or it blames the reserve.
    pub(super) fn blind_reserve(&self) -> Option<u64> {
        self.blind_reserve_below(self.reserve())
    }

    pub(super) fn blind_reserve_below(&self, refused: u64) -> Option<u64> {
        let lower = BLIND_RESERVES.into_iter().find(|tokens| *tokens < refused);
        // A prompt and a reserve that such a window would hold have been refused, so this one is smaller.
        let is_smaller = self.session.size().tokens.saturating_add(refused) <= SMALL_WINDOW;
        let lower = lower.map(|it| {
            if is_smaller {
                it.min(LEAST_RESERVE)
            } else {
                it
            }
        });
        // Replies are cut that short only for a prompt that the smallest window could hold.
        let mut failures = self.budget.failure.iter();
        let is_tiny = self.session.size().tokens < LEAST_WINDOW / 2
            && failures.all(|it| it.reading.kind != Cause::Payload);
        lower.filter(|tokens| self.host.live && (*tokens >= LEAST_RESERVE || is_tiny))
    }

    /// The output that the newest request reserved.
    pub(super) fn reserve(&self) -> u64 {
        let route = &self.budget.route;
        self.budget
            .reserve(route, &self.session, &self.policy(route))
    }
}
