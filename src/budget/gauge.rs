//! What is known of one limit of a server, in tokens or in bytes.
//!
//! Sizes are the engine's own, uncalibrated. `scale` turns them into the server's.

#[derive(Clone, Copy, Debug)]
pub(super) struct Gauge {
    pub scale: f64,
    /// The limit that a refusal stated, in the server's count.
    pub stated: Option<u64>,
    /// The largest request that was answered.
    pub accepted: u64,
    /// The smallest request that was refused for a reason that no stated figure explains.
    pub refused: Option<u64>,
    /// No request has been answered since the last refusal.
    pub refusing: bool,
    /// A request was cut to the guess, and refused again.
    missed: bool,
    /// The history that a guess leaves room for at least.
    working_room: u64,
}

impl Gauge {
    pub fn new(scale: f64, working_room: u64) -> Self {
        Self {
            scale,
            stated: None,
            accepted: 0,
            refused: None,
            refusing: false,
            missed: false,
            working_room,
        }
    }

    pub fn scaled(&self, size: u64) -> u64 {
        (size as f64 * self.scale).round() as u64
    }

    pub fn unscaled(&self, count: f64) -> u64 {
        (count.floor() / self.scale) as u64
    }

    /// A request was answered. `counted` is what the server must have counted, at least, against its limit.
    pub fn accept(&mut self, size: u64, counted: u64) {
        (self.accepted, self.refusing, self.missed) = (self.accepted.max(size), false, false);
        self.stated = self.stated.filter(|stated| counted <= *stated);
        self.refused = self.refused.filter(|refused| size < *refused);
    }

    /// A request was refused. `measured` is the server's count of it, and `room` what its limit leaves for it.
    pub fn refuse(&mut self, size: u64, measured: Option<u64>, room: Option<u64>, overhead: u64) {
        /// The most that an estimate is taken to have been too low by, on a limit's word alone.
        const CREDIBLE_MISS: f64 = 1.7;
        let ratio = |count: u64| count as f64 / size.max(1) as f64;
        let needed = room.map(|room| ratio(room) * 1.02);
        match (measured, needed) {
            (Some(measured), _) => self.scale = ratio(measured).clamp(0.2, 20.0),
            (None, Some(needed)) if needed <= self.scale * CREDIBLE_MISS => {
                self.scale = self.scale.max(needed)
            }
            (None, _) => {}
        }
        self.refusing = true;
        match room.filter(|room| self.scaled(size) > *room) {
            Some(room) => self.accepted = self.accepted.min(self.unscaled(room as f64)),
            None => self.bound(size, overhead),
        }
    }

    fn bound(&mut self, size: u64, overhead: u64) {
        self.missed |= self
            .guess(overhead)
            .is_some_and(|guess| size <= guess + guess / 5 && Some(size) < self.refused);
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
        let guess = if self.missed {
            overhead + self.working_room.min(history / 2).max(history / 8)
        } else {
            (self.accepted / 4 * 3).max(overhead + self.working_room)
        };
        Some(guess.min(refused / 4 * 3))
    }

    pub fn forget_refusal(&mut self) {
        (self.refused, self.missed) = (None, false);
    }

    pub fn forget_limits(&mut self) {
        self.forget_refusal();
        (self.stated, self.refusing) = (None, false);
    }
}
