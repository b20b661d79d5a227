//! What a server's count of an answered prompt is worth: a calibration, a limit, or neither.

use super::evidence::{Ground, Subject, Table};
use super::gauge::CREDIBLE_MISS;
use crate::session::Size;

/// Pulls the ratio of a small request, which is mostly chat template, towards 1.
const PRIOR: f64 = 1000.0;
/// Usage outside these multiples of the estimate counts something else than the prompt.
const CREDIBLE: std::ops::RangeInclusive<f64> = 0.3..=3.0;
/// No model has a smaller window, so a lower figure that never moves is made up.
const LEAST_WINDOW: u64 = 2000;
/// But a server may keep half of the smallest, of a request that has that much.
const LEAST_HALF: u64 = 1024;
/// Usage that stays exactly the same while this many tokens are added has stopped counting.
const GROWTH_AT_THE_SAME_FIGURE: u64 = 200;
/// A server that drops whole messages counts a little more or less each time, so it takes more growth to tell.
const GROWTH_NEAR_THE_SAME_FIGURE: u64 = 2000;
/// How far below its maximum such a server's usage may fall.
const NEAR_THE_PEAK: f64 = 0.85;
/// Usage has stopped growing if it follows less than one in so many of the added tokens.
const FLAT: u64 = 10;
/// A cached part smaller than this cannot be told from the estimate's own error.
const LEAST_CACHED: f64 = 1000.0;
/// An estimate may be this many times too low.
const MISS: f64 = 1.5;
/// A cache ends on the border of a block of at most this many tokens.
const BLOCK: f64 = 256.0;

/// Two counts that are far above the estimate bear each other out if their ratios differ by no more than this.
const ALIKE: f64 = 1.25;

/// One answered request.
#[derive(Clone, Copy, Debug)]
struct Sample {
    size: Size,
    /// The tokens of the request before it.
    before: u64,
    usage: u64,
    /// The scale before this request.
    scale: f64,
}

/// One route's usage so far.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Usage {
    /// The server has been seen to count only what it had not cached.
    leaves_out_cache: bool,
    /// The newest request.
    last: Option<Size>,
    /// The first request that reached the highest usage since the request last shrank.
    peak: Option<Sample>,
    /// The newest request that was read, since the request last shrank.
    previous: Option<Sample>,
    /// Usage has fallen from this count to that peak, though the request grew.
    fallen_from: Option<u64>,
    /// A count that has come back for a request that added another amount, so it is not that of the new part.
    repeated: Option<u64>,
    /// The ratio of the newest count, if it was too far above the estimate to be believed at once.
    leap: Option<f64>,
}

impl Usage {
    /// Takes the `usage` of a request of `size`. Gives the scale to use in place of `scale`, if it says anything.
    pub fn read(&mut self, table: &mut Table, size: Size, usage: u64, scale: f64) -> Option<f64> {
        let last = self.last.replace(size);
        // New text may outweigh the tokens of a dropped image, but hardly its bytes.
        let has_shrunk = |last: Size| {
            let dropped = if size.bytes < last.bytes {
                last.unsure
            } else {
                0
            };
            size.tokens < last.tokens.saturating_add(dropped)
        };
        if last.is_some_and(has_shrunk) {
            (self.peak, self.previous, self.fallen_from) = (None, None, None);
        }
        let ratio = (usage as f64 + PRIOR) / (size.tokens as f64 + PRIOR);
        if self.is_a_lone_leap(ratio, scale) {
            return None;
        }
        let sample = Sample {
            size,
            before: last.map_or(0, |last| last.tokens),
            usage,
            scale,
        };
        table.test(Subject::Cutoff, |limit| usage <= just_over(limit));

        self.note_a_repeat(sample);
        let is_stuck = self.repeated == Some(usage);
        let may_be_the_new_part = sample.may_be_the_new_part() && !is_stuck;
        let is_only_the_new_part = may_be_the_new_part && sample.cached() >= LEAST_CACHED;
        self.leaves_out_cache |= is_only_the_new_part;
        match self.peak {
            Some(peak) if !may_be_the_new_part && sample.has_stalled_at(peak) => {
                let cutoff = self.cutoff(peak, usage, table.figure(Subject::Cutoff));
                table.record(Subject::Cutoff, cutoff, Ground::Truncated);
                // The peak was cut short too, so the scale that it gave is taken back.
                return Some(peak.scale);
            }
            Some(peak) if !self.leaves_out_cache && sample.has_fallen_from(peak) => {
                (self.peak, self.fallen_from) = (Some(sample), Some(peak.usage));
            }
            Some(peak) if usage <= just_over(peak.usage) => {}
            _ => (self.peak, self.fallen_from) = (Some(sample), None),
        }

        let expected = size.tokens as f64 * scale;
        let cutoff = table.figure(Subject::Cutoff);
        let is_at_the_limit =
            cutoff.is_some_and(|limit| usage as f64 >= limit as f64 * NEAR_THE_PEAK);
        let may_be_partial = self.leaves_out_cache || is_at_the_limit;
        let is_whole = !may_be_partial || usage as f64 >= expected;
        let is_credible = CREDIBLE.contains(&(usage as f64 / size.tokens as f64));
        (is_whole && is_credible).then_some(ratio)
    }

    /// The tokens of the newest request that had a count.
    pub fn newest(&self) -> u64 {
        self.last.map_or(0, |size| size.tokens)
    }

    /// A count that comes back is not that of the new part, even if the first of its kind was taken for that.
    fn note_a_repeat(&mut self, sample: Sample) {
        let previous = self.previous.replace(sample);
        let mut earlier = self.peak.into_iter().chain(previous);
        let Some(first) = earlier.find(|it| sample.repeats(*it)) else {
            return;
        };
        self.repeated = Some(sample.usage);
        // Dropped reasoning or cheap images could explain one low count, but not the same one twice.
        let is_above = |peak: &Sample| (first.usage as f64) < peak.usage as f64 * NEAR_THE_PEAK;
        if let Some(peak) = self.peak.filter(is_above) {
            (self.peak, self.fallen_from) = (Some(first), Some(peak.usage));
        }
    }

    /// A server that runs tools itself may sum the prompts of all its steps. So a count far above the estimate is
    /// believed only once the next is like it.
    fn is_a_lone_leap(&mut self, ratio: f64, scale: f64) -> bool {
        let is_leap = ratio > scale * CREDIBLE_MISS;
        let before = std::mem::replace(&mut self.leap, is_leap.then_some(ratio));
        is_leap && before.is_none_or(|before| before.max(ratio) > before.min(ratio) * ALIKE)
    }

    /// The limit of a server whose usage has stalled at `peak`.
    fn cutoff(&self, peak: Sample, usage: u64, known: Option<u64>) -> u64 {
        let plateau = peak.usage.max(usage);
        let Some(whole) = self.fallen_from else {
            return known.unwrap_or(0).max(plateau);
        };
        // Ollama keeps half its window of a prompt that is too large. Any other is held to what it last took whole.
        let first_cut = just_over((peak.size.tokens as f64 * peak.scale) as u64);
        let doubled = plateau.saturating_mul(2);
        if (whole..=first_cut).contains(&doubled) {
            doubled
        } else {
            whole
        }
    }
}

impl Sample {
    fn added(self) -> u64 {
        self.size.tokens.saturating_sub(self.before)
    }

    /// The server's count of the request before.
    fn cached(self) -> f64 {
        self.before as f64 * self.scale
    }

    /// Whether the usage is about what was added since the request before, and far from the whole.
    fn may_be_the_new_part(self) -> bool {
        let added = self.added() as f64 * self.scale;
        let usage = self.usage as f64;
        // Earlier counts of the new part alone may have dragged the scale down.
        let most = added.max(self.added() as f64) * MISS + BLOCK;
        usage <= most && usage < self.cached() + added / 2.0
    }

    /// Whether the usage is that of `peak` to the token, though the two requests added different amounts.
    fn repeats(self, peak: Self) -> bool {
        self.usage == peak.usage && self.added().abs_diff(peak.added()) as f64 > BLOCK
    }

    /// Whether the usage is far below that of `peak`, and no dropped reasoning can explain that.
    fn has_fallen_from(self, peak: Self) -> bool {
        let counted = self.usage as f64 + self.size.unsure as f64 * self.scale;
        counted < peak.usage as f64 * NEAR_THE_PEAK
    }

    /// Whether the request has grown since `peak` and its usage has not.
    fn has_stalled_at(self, peak: Self) -> bool {
        let had_as_much = peak.size.tokens as f64 * MISS >= peak.usage as f64;
        let least = if had_as_much {
            LEAST_HALF
        } else {
            LEAST_WINDOW
        };
        // Servers drop old reasoning and price images in their own way, so only plain text shows growth.
        let plain = |size: Size| size.tokens.saturating_sub(size.unsure);
        let growth = plain(self.size).saturating_sub(plain(peak.size));
        // The very same figure is so strong a sign that the estimate need not have passed it yet.
        let (least_growth, miss) = if self.usage == peak.usage {
            (GROWTH_AT_THE_SAME_FIGURE, MISS)
        } else {
            (GROWTH_NEAR_THE_SAME_FIGURE, 1.0)
        };
        // Dropped reasoning could hide the growth, but would not cancel it to the very token.
        let could_be_hidden = self.usage != peak.usage && peak.size.unsure >= growth / 2;
        peak.usage >= least
            && growth >= least_growth
            && !could_be_hidden
            && self.usage as f64 >= peak.usage as f64 * NEAR_THE_PEAK
            && self.usage <= peak.usage + growth / FLAT
            && self.size.tokens as f64 * peak.scale * miss > self.usage as f64
    }
}

/// A server's template makes its count at the limit waver by a fiftieth or less.
fn just_over(count: u64) -> u64 {
    count.saturating_add(count / 50)
}

pub(super) fn is_same_cutoff(one: u64, other: u64) -> bool {
    one.max(other) <= just_over(one.min(other))
}
