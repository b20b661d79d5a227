//! When the reserved output is the cause, it is lowered and nothing is folded.

use super::Machine;
use super::outcome::{Reason, Verdict};
use crate::budget::{Goal, Source};
use crate::session::Size;

/// What to do about the reserve of a request that does not fit.
pub(super) enum Remedy {
    Lower(u64),
    /// A closed log has no reserve to lower, and a fold would be the wrong cure.
    Refuse(Verdict),
}

impl Machine {
    pub(super) fn reserve_remedy(&self, size: Size, goal: &Goal) -> Option<Remedy> {
        let (window, reserve) = (goal.limit.window_tokens, goal.limit.reserve_tokens);
        if reserve == 0 || size.tokens <= goal.quiet.tokens {
            return None;
        }
        if goal.limit.source == Source::Refused {
            return self.blind_reserve().map(Remedy::Lower);
        }
        let (least, ample) = ((window / 8).max(1024), (window / 4).max(1024));
        let spare = window
            .saturating_sub((goal.tokens(size) as f64 / self.config.options.fit_ratio) as u64 + 2);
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
        (reserve > window / 4 * 3 || is_the_cause && reserve > window / 2).then(|| {
            let then = if is_the_cause { "nothing needs folding" } else { "then rescue again" };
            let message = format!(
                "The server counts the reserved output of {reserve} tokens against its window of {window}. Set the model's maxTokens to at most {lowered}; {then}."
            );
            Remedy::Refuse((Reason::Reserve, message))
        })
    }

    /// A reserve to try when the server names no window, and nothing can be folded or it blames the reserve.
    pub(super) fn blind_reserve(&self) -> Option<u64> {
        const MODEST: u64 = 8192;
        (self.host.live && self.budget.reserve > MODEST).then_some(MODEST)
    }
}
