//! How a server counts one measure, tokens or bytes, and the search for a limit that it does not state.
//!
//! Sizes are the engine's own, uncalibrated. `scale` turns them into the server's.

use serde::{Deserialize, Serialize};

use super::evidence::{Ground, Subject, Table};

/// The most that an estimate is taken to have been too low by, on a limit's word alone.
pub(super) const CREDIBLE_MISS: f64 = 1.7;
/// A refused request is taken to have been at least this many times its limit.
const JUST_OVER: f64 = 1.02;
/// The steady scale is the first one while the true one is within these multiples of that. A request that fits by nine tenths
/// is then still below its limit.
const STEADY: std::ops::RangeInclusive<f64> = 0.8..=1.1;
/// Otherwise it moves to a power of this, so that processes with nearly the same count agree.
const STEADY_STEP: f64 = 1.15;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Measure {
    Tokens,
    Bytes,
}

impl Measure {
    /// The scale before the server has said anything. A body is larger than its texts by their JSON escapes.
    fn first_scale(self) -> f64 {
        match self {
            Self::Tokens => 1.0,
            Self::Bytes => 1.1,
        }
    }

    /// A stated size outside these multiples of our own is some other number, or counts what we cannot see.
    fn credible(self) -> std::ops::RangeInclusive<f64> {
        match self {
            // Tokenizers differ by up to three times on scripts that one of them does not know.
            Self::Tokens => 0.4..=3.5,
            // A count of characters may be a third of the bytes.
            Self::Bytes => 0.25..=4.0,
        }
    }

    /// The history that a guess leaves room for: enough for a digest and a few steps of work.
    fn working_room(self) -> u64 {
        match self {
            Self::Tokens => 16_000,
            Self::Bytes => 64_000,
        }
    }

    /// The row for a limit with a figure.
    pub fn stated(self) -> Subject {
        match self {
            Self::Tokens => Subject::Window,
            Self::Bytes => Subject::Body,
        }
    }

    /// The row for a limit without one.
    pub fn refused(self) -> Subject {
        match self {
            Self::Tokens => Subject::Tokens,
            Self::Bytes => Subject::Bytes,
        }
    }
}

/// How far below a refused size the next request aims.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Depth {
    /// A quarter below what passed: most sessions have only just grown over their limit.
    Shallow,
    /// That was refused too, so the limit may be anywhere.
    Deep,
    /// A turn's last try, which nearly any server takes.
    Deepest,
    /// Even that was refused, so only the smallest of windows could be the cause.
    Tiny,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Gauge {
    pub measure: Measure,
    #[serde(with = "saved_scale")]
    pub scale: f64,
    /// The largest request that was answered.
    pub accepted: u64,
    /// A refusal that no figure explains, until the next answer. Only a smaller request that is answered makes it
    /// a finding.
    pub suspected: Option<(u64, Ground)>,
    /// No request has been answered since the last refusal.
    pub refusing: bool,
    pub depth: Depth,
}

impl Gauge {
    pub fn new(measure: Measure) -> Self {
        Self {
            measure,
            scale: measure.first_scale(),
            accepted: 0,
            suspected: None,
            refusing: false,
            depth: Depth::Shallow,
        }
    }

    pub fn scaled(&self, size: u64) -> u64 {
        (size as f64 * self.scale).round() as u64
    }

    pub fn unscaled(&self, count: f64) -> u64 {
        (count.floor() / self.scale) as u64
    }

    pub fn rescale(&mut self, scale: f64) {
        debug_assert!(scale > 0.0 && scale.is_finite());
        self.scale = scale;
    }

    /// The scale in coarse steps. Folds that must fall at the same points in every process go by this one, so it
    /// follows from the newest count alone.
    pub fn steady(&self) -> f64 {
        let first = self.measure.first_scale();
        if STEADY.contains(&(self.scale / first)) {
            return first;
        }
        // Products are the same on every machine, which a power need not be.
        let steps = std::iter::successors(Some(0.25), |it| Some(rounded(it * STEADY_STEP)));
        let mut steps = steps.take(u8::MAX.into());
        let step = steps.find(|it| self.scale <= it * STEADY.end());
        step.unwrap_or(self.scale)
    }

    /// The smallest size that is taken to be refused, though no stated figure explains that, and on what ground.
    pub fn refused(&self, table: &Table) -> Option<(u64, Ground)> {
        let found = table.binding(self.measure.refused());
        let found = found.map(|it| (it.figure, it.ground));
        found
            .into_iter()
            .chain(self.suspected)
            .min_by_key(|it| it.0)
    }

    /// A request was answered. `counted` is what the server must have counted, at least, against its limit.
    pub fn accept(&mut self, table: &mut Table, size: u64, counted: u64) {
        self.accepted = self.accepted.max(size);
        table.test(self.measure.stated(), |stated| counted <= stated);
        table.test(self.measure.refused(), |refused| size < refused);
        if let Some((refused, ground)) = self.suspected.filter(|(refused, _)| size < *refused) {
            table.record(self.measure.refused(), refused, ground);
        }
        self.drop_suspicion();
    }

    /// A request was refused. `measured` is the server's count of it, and `room` what its limit leaves for it.
    /// Says whether those figures explain the refusal.
    pub fn refuse(&mut self, size: u64, measured: Option<u64>, room: Option<u64>) -> bool {
        let measured = measured.map(|count| ratio(count, size));
        let measured = measured.filter(|ratio| self.measure.credible().contains(ratio));
        let needed = room.map(|room| ratio(room, size) * JUST_OVER);
        match (measured, needed) {
            (Some(measured), _) => self.rescale(measured),
            (None, Some(needed)) if needed <= self.scale * CREDIBLE_MISS => {
                self.rescale(self.scale.max(needed))
            }
            (None, _) => {}
        }
        self.refusing = true;
        let room = room.filter(|room| self.scaled(size) > *room);
        if let Some(room) = room {
            self.accepted = self.accepted.min(self.unscaled(room as f64));
        }
        room.is_some()
    }

    /// The limit seems to lie below `size`.
    pub fn suspect(&mut self, table: &Table, size: u64, ground: Ground, overhead: u64) {
        let was_cut_to_the_guess = self.refused(table).zip(self.guess(table, overhead));
        let was_cut_to_the_guess = was_cut_to_the_guess
            .is_some_and(|((refused, _), guess)| size <= with_slack(guess) && size < refused);
        if was_cut_to_the_guess && self.depth == Depth::Shallow {
            self.depth = Depth::Deep;
        }
        // A guess that has just failed its test holds again.
        let earlier = table.row(self.measure.refused());
        let earlier = earlier.filter(|it| it.ground == ground).map(|it| it.figure);
        let known = earlier.into_iter().chain(self.suspected.map(|it| it.0));
        self.suspected = Some((known.fold(size, u64::min), ground));
        if self.accepted >= size {
            // The limit has shrunk, so what passed before says nothing.
            self.accepted = 0;
        }
    }

    /// A size to aim at when the limit is known only to lie below a refused request.
    pub fn guess(&self, table: &Table, overhead: u64) -> Option<u64> {
        let (refused, _) = self.refused(table)?;
        let history = refused.saturating_sub(overhead);
        let room = self.measure.working_room();
        let guess = match self.depth {
            Depth::Shallow => a_quarter_below(self.accepted).max(overhead + room),
            // At least half goes. Two such cuts bring the largest windows down to the smallest.
            Depth::Deep => overhead + room.min(history / 2).max(history / 8),
            // A window of 8,192 tokens must take this, also where the estimate is a third too low.
            Depth::Deepest => overhead + (room / 4).min(history / 2),
            // The same for one of 2,048, beside a reply of a quarter of it.
            Depth::Tiny => overhead + (room / 20).min(history / 2),
        };
        Some(guess.min(a_quarter_below(refused)))
    }

    /// Drops a refusal that nothing has borne out yet.
    pub fn drop_suspicion(&mut self) {
        (self.suspected, self.refusing, self.depth) = (None, false, Depth::Shallow);
    }

    pub fn forget_refusal(&mut self, table: &mut Table) {
        (self.suspected, self.depth) = (None, Depth::Shallow);
        table.set(self.measure.refused(), None);
    }
}

/// A plan that aims at a guess may end a fifth above it, as a target lies a fifth below the line for fitting.
pub(super) fn with_slack(guess: u64) -> u64 {
    guess.saturating_add(guess / 5)
}

fn a_quarter_below(size: u64) -> u64 {
    size / 4 * 3
}

fn ratio(count: u64, size: u64) -> f64 {
    count as f64 / size.max(1) as f64
}

/// So few digits come back from JSON exactly.
fn rounded(scale: f64) -> f64 {
    (scale * 1e4).round() / 1e4
}

mod saved_scale {
    use serde::{Deserialize, Deserializer, Serializer};

    /// No true scale is outside these, and within them no size overflows.
    const BOUNDS: (f64, f64) = (0.01, 100.0);

    pub fn serialize<S: Serializer>(scale: &f64, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_f64(super::rounded(*scale))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
        f64::deserialize(deserializer).map(|scale| scale.clamp(BOUNDS.0, BOUNDS.1))
    }
}
