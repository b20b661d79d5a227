//! Which spans to fold or cut, proved to fit before anything is written.

mod author;
mod culprit;
mod cut;
mod fold;
mod images;
mod proof;
mod report;
mod rescue;
mod rewind;
#[cfg(test)]
mod tests;

pub(crate) use author::Author;
pub(crate) use culprit::Culprit;
pub(crate) use proof::{Edit, Plan, Refusal};
pub use report::{Cut, Folded};

use crate::budget::Goal;
use crate::config::Options;
use crate::model::{Abilities, Message, Seq};
use crate::session::{History, Session, Size, Units};

/// A fold, a cut or a rewind saves at least one part in this many. A smaller saving could be the estimate's error.
const LEAST_SAVING_PARTS: u64 = 8;

/// The floors in tokens, such as `minFoldTokens`, are meant for windows of at least this size.
const FULL_FLOOR_WINDOW: f64 = 32_000.0;

/// A message that the next step brings, and that is not on the surface yet.
pub(crate) struct Incoming {
    message: Message,
    size: Size,
    /// The event that already holds it whole, so that a cut loses nothing.
    stored_in: Option<Seq>,
}

impl Incoming {
    pub fn new(message: Message, session: &Session) -> Self {
        Self {
            size: session.meter.message(&message),
            stored_in: session.queued_in(&message),
            message,
        }
    }

    /// The size of the request that `session` will make once `incoming` has arrived.
    pub fn request(session: &Session, incoming: &[Self]) -> Size {
        session.size() + incoming.iter().map(|incoming| incoming.size).sum()
    }
}

/// Everything that a plan depends on. Its methods only read.
pub(crate) struct Planner<'a> {
    history: History<'a>,
    units: Units<'a>,
    incoming: &'a [Incoming],
    options: &'a Options,
    abilities: Abilities,
    author: Author,
    goal: Goal,
}

impl<'a> Planner<'a> {
    pub fn new(
        history: History<'a>,
        incoming: &'a [Incoming],
        options: &'a Options,
        abilities: Abilities,
        author: Author,
        goal: Goal,
    ) -> Self {
        Self {
            history,
            units: history
                .session
                .units()
                .within(goal.fit - history.session.fixed),
            incoming,
            options,
            abilities,
            author,
            goal,
        }
    }

    fn session(&self) -> &'a Session {
        self.history.session
    }

    fn tokens(&self, text: &str) -> u64 {
        self.session().meter.text(text).tokens
    }

    fn size(&self) -> Size {
        Incoming::request(self.session(), self.incoming)
    }

    /// A floor of `tokens` in the server's count, as a cost. In a small window it shrinks with the window.
    fn floor(&self, tokens: u64) -> u64 {
        let target = self.goal.tokens(Size {
            tokens: self.target(),
            ..Size::ZERO
        });
        let share = target as f64 / self.options.target_ratio / FULL_FLOOR_WINDOW;
        self.goal.unscaled((tokens as f64 * share.min(1.0)) as u64)
    }

    /// One figure for all limits: tokens, or the tokens that take the same share of another measure's target.
    fn cost(&self, size: Size) -> u64 {
        self.costs(size).into_iter().fold(0, u64::max)
    }

    /// The highest cost at which anything keeps to `limit` in every measure.
    fn least_cost(&self, limit: Size) -> u64 {
        let figures = [limit.tokens, limit.bytes, limit.units];
        let costs = self.costs(limit).into_iter().zip(figures);
        let binding = costs.filter(|(_, figure)| *figure < u64::MAX);
        binding.map(|(cost, _)| cost).fold(u64::MAX, u64::min)
    }

    fn costs(&self, size: Size) -> [u64; 3] {
        let in_tokens = |figure: u64, target: u64| {
            (figure as f64 * self.target() as f64 / target.max(1) as f64) as u64
        };
        let target = self.goal.target;
        [
            size.tokens,
            in_tokens(size.bytes, target.bytes),
            in_tokens(size.units, target.units),
        ]
    }

    fn target(&self) -> u64 {
        /// Text rarely has more bytes to a token, so this many tokens also keep to the byte limit.
        const BYTES_PER_TOKEN: u64 = 5;
        self.goal
            .target
            .tokens
            .min(self.goal.target.bytes / BYTES_PER_TOKEN)
    }

    /// What the units in `range` cost, but for the protected ones.
    fn cost_of(&self, range: std::ops::Range<usize>) -> u64 {
        self.sizes_of(range).map(|size| self.cost(size)).sum()
    }

    /// The size of each unit in `range` that is not protected.
    fn sizes_of(&self, range: std::ops::Range<usize>) -> impl Iterator<Item = Size> {
        range
            .filter(|unit| !self.units.is_protected(*unit))
            .map(|unit| self.units.size(unit))
    }
}

/// The highest cap at which `sizes`, each cut to it, add up to at most `room`.
fn fair_share(mut sizes: Vec<u64>, mut room: u64) -> u64 {
    sizes.sort_unstable();
    for (left, size) in (1..=sizes.len() as u64).rev().zip(sizes) {
        if size > room / left {
            return room / left;
        }
        room -= size;
    }
    u64::MAX
}
