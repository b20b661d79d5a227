//! What is known of one limit of a server, in tokens or in bytes.
//!
//! Sizes are the engine's own, uncalibrated. `scale` turns them into the server's.

use serde::{Deserialize, Serialize};

/// The most that an estimate is taken to have been too low by, on a limit's word alone.
pub(super) const CREDIBLE_MISS: f64 = 1.7;
/// A refused request is taken to have been at least this many times its limit.
const JUST_OVER: f64 = 1.02;

/// What sets the two kinds of gauge apart.
#[derive(Clone, Copy, Debug)]
pub(super) struct Dial {
    /// The scale before the server has said anything.
    first_scale: f64,
    /// A stated size outside these multiples of our own is some other number, such as a process id.
    credible: (f64, f64),
    /// The history that a guess leaves room for: enough for a digest and a few steps of work.
    working_room: u64,
}

impl Dial {
    /// Tokenizers differ by up to three times on scripts that one of them does not know.
    pub const TOKENS: Self = Self {
        first_scale: 1.0,
        credible: (0.4, 3.5),
        working_room: 16_000,
    };
    /// A body is larger than its texts by their JSON escapes. A count of characters may be a third of the bytes.
    pub const BYTES: Self = Self {
        first_scale: 1.1,
        credible: (0.25, 4.0),
        working_room: 64_000,
    };
}

/// How far below a refused size the next request aims.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Depth {
    /// A quarter below what passed: most sessions have only just grown over their limit.
    Shallow,
    /// That was refused too, so the limit may be anywhere.
    Deep,
    /// The last try, which nearly any server takes.
    Deepest,
}

/// A limit that no refusal stated: it lies between these sizes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Bracket {
    pub accepted: u64,
    pub refused: u64,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Gauge {
    dial: Dial,
    pub scale: f64,
    /// The limit that a refusal stated, in the server's count.
    pub stated: Option<u64>,
    /// The largest request that was answered.
    pub accepted: u64,
    /// The smallest request that was refused for a reason that no stated figure explains.
    pub refused: Option<u64>,
    /// The same, once a smaller request has been answered. Until then size may not have been the cause.
    pub proven: Option<Bracket>,
    /// No request has been answered since the last refusal.
    pub refusing: bool,
    pub depth: Depth,
}

impl Gauge {
    pub fn new(dial: Dial) -> Self {
        Self {
            dial,
            scale: dial.first_scale,
            stated: None,
            accepted: 0,
            refused: None,
            proven: None,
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

    /// Whether the server could have counted a request of `size` as `count`.
    pub fn is_credible(&self, size: u64, count: u64) -> bool {
        let (least, most) = self.dial.credible;
        (least..=most).contains(&ratio(count, size))
    }

    /// A request was answered. `counted` is what the server must have counted, at least, against its limit.
    pub fn accept(&mut self, size: u64, counted: u64) {
        self.accepted = self.accepted.max(size);
        self.stated = self.stated.filter(|stated| counted <= *stated);
        self.refused = self.refused.filter(|refused| size < *refused);
        self.proven = self.proven.filter(|proven| size < proven.refused);
        if let Some(refused) = self.refused.filter(|_| self.refusing) {
            let accepted = self.accepted;
            self.proven = Some(Bracket { accepted, refused });
        }
        self.refused = self.refused.or(self.proven.map(|proven| proven.refused));
        (self.refusing, self.depth) = (false, Depth::Shallow);
    }

    /// A request was refused. `measured` is the server's count of it, and `room` what its limit leaves for it.
    pub fn refuse(&mut self, size: u64, measured: Option<u64>, room: Option<u64>, overhead: u64) {
        let measured = measured.filter(|count| self.is_credible(size, *count));
        let needed = room.map(|room| ratio(room, size) * JUST_OVER);
        match (measured, needed) {
            (Some(measured), _) => self.scale = ratio(measured, size),
            (None, Some(needed)) if needed <= self.scale * CREDIBLE_MISS => {
                self.scale = self.scale.max(needed)
            }
            (None, _) => {}
        }
        debug_assert!(self.scale > 0.0 && self.scale.is_finite());
        self.refusing = true;
        match room.filter(|room| self.scaled(size) > *room) {
            Some(room) => self.accepted = self.accepted.min(self.unscaled(room as f64)),
            None => self.bound(size, overhead),
        }
    }

    fn bound(&mut self, size: u64, overhead: u64) {
        let was_cut_to_the_guess = self
            .guess(overhead)
            .is_some_and(|guess| size <= with_slack(guess) && Some(size) < self.refused);
        if was_cut_to_the_guess && self.depth == Depth::Shallow {
            self.depth = Depth::Deep;
        }
        self.refused = Some(self.refused.map_or(size, |refused| refused.min(size)));
        if self.accepted >= size {
            // The limit has shrunk, so what passed before says nothing.
            self.accepted = 0;
        }
    }

    /// A size to aim at when the limit is known only to lie below a refused request.
    pub fn guess(&self, overhead: u64) -> Option<u64> {
        let refused = self.refused?;
        let history = refused.saturating_sub(overhead);
        let room = self.dial.working_room;
        let guess = match self.depth {
            Depth::Shallow => a_quarter_below(self.accepted).max(overhead + room),
            // At least half goes. Two such cuts bring the largest windows down to the smallest.
            Depth::Deep => overhead + room.min(history / 2).max(history / 8),
            // A window of 8,192 tokens must take this, also where the estimate is a third too low.
            Depth::Deepest => overhead + (room / 4).min(history / 2),
        };
        Some(guess.min(a_quarter_below(refused)))
    }

    /// Takes over what another session has learned. A refusal that this one is stuck on stays.
    pub fn adopt(&mut self, stated: Option<u64>, proven: Option<Bracket>) {
        let own = self.refused.filter(|_| self.refusing);
        let theirs = proven.map(|proven| proven.refused);
        (self.stated, self.proven) = (stated, proven);
        self.refused = own.into_iter().chain(theirs).min();
        if let Some(proven) = proven.filter(|_| own.is_none()) {
            self.accepted = proven.accepted.min(proven.refused);
        }
    }

    /// Drops a refusal that nothing has borne out yet.
    pub fn forget_unproven(&mut self) {
        self.refused = self.proven.map(|proven| proven.refused);
        (self.refusing, self.depth) = (false, Depth::Shallow);
    }

    pub fn forget_refusal(&mut self) {
        (self.refused, self.proven, self.depth) = (None, None, Depth::Shallow);
    }

    pub fn forget_limits(&mut self) {
        self.forget_refusal();
        (self.stated, self.refusing) = (None, false);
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
