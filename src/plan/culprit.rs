//! Plans for a refusal that blames one part of a request. That is no window, so nothing else is touched.

use super::{Plan, Planner, Refusal};
use crate::session::Size;
use crate::text::{ImageFault, Unit};

/// A message is cut to this share of its limit, which leaves room for the estimate's error.
const SHARE_OF_THE_LIMIT: f64 = 0.75;

/// What a server blames.
#[derive(Clone, Copy)]
pub(crate) enum Culprit {
    Images(ImageFault),
    /// One message is too long, and this is the limit if the server states it.
    Message(Option<(Unit, u64)>),
}

impl Planner<'_> {
    /// The plan that answers the complaint. A second try trusts none of its details.
    pub fn without(&self, culprit: Culprit, is_second_try: bool) -> Result<Plan, Refusal> {
        match culprit {
            Culprit::Images(fault) => self.without_refused_images(fault, is_second_try),
            Culprit::Message(limit) => self.without_long_messages(limit.filter(|_| !is_second_try)),
        }
    }

    /// Cuts each message that is over `limit`. Where none seems to be, the longest is halved.
    fn without_long_messages(&self, limit: Option<(Unit, u64)>) -> Result<Plan, Refusal> {
        let length = |size: Size| match limit {
            Some((Unit::Bytes, _)) => size.bytes,
            Some((Unit::Chars, _)) => size.units,
            _ => self.goal.tokens(size),
        };
        let longest_in = |unit| {
            let nodes = self.units.nodes(unit).iter();
            nodes.map(|node| length(node.size)).max().unwrap_or(0)
        };
        let units = (0..self.units.len()).filter(|unit| !self.units.is_protected(*unit));
        let longest = units.clone().map(longest_in).max().unwrap_or(0);
        let most = match limit {
            Some((_, most)) if most < longest => most,
            _ => longest / 3 * 2,
        };
        let cut = |unit| {
            let share = most as f64 * SHARE_OF_THE_LIMIT / longest_in(unit) as f64;
            let room = self.cost(self.units.size(unit)) as f64 * share;
            self.cut(unit..unit + 1, room as u64)
        };
        let too_long = units.filter(|unit| longest_in(*unit) > most);
        self.prove(&too_long.flat_map(cut).collect::<Vec<_>>(), Size::UNLIMITED)
    }
}
