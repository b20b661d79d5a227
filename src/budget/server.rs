//! What one route's answers and refusals have shown.

use super::gauge::Gauge;
use crate::session::Size;
use crate::text::{Cause, Classification, Unit};

#[derive(Clone, Copy, Debug)]
pub(super) struct Server {
    pub declared: Option<u64>,
    /// The server counts the reserved output against its window.
    pub counts_reserve: bool,
    pub tokens: Gauge,
    pub bytes: Gauge,
}

impl Default for Server {
    fn default() -> Self {
        // A body is larger than its texts by their JSON escapes.
        Self {
            declared: None,
            counts_reserve: false,
            tokens: Gauge::new(1.0, 16_000),
            bytes: Gauge::new(1.1, 64_000),
        }
    }
}

impl Server {
    /// The part of the window that `reserve` takes.
    pub fn counted(&self, reserve: u64) -> u64 {
        if self.counts_reserve { reserve } else { 0 }
    }

    /// A newly declared window is the user's word that the route has changed.
    pub fn declare(&mut self, window: Option<u64>) {
        let window = window.filter(|window| *window > 0);
        if self.declared.is_some() && window != self.declared {
            self.tokens.forget_limits();
        }
        self.declared = window;
    }

    /// A limit that is kept to is never disproved, so a restart forgets it unless the session is stuck on it.
    pub fn restart(&mut self) {
        [&mut self.tokens, &mut self.bytes]
            .into_iter()
            .filter(|gauge| !gauge.refusing)
            .for_each(Gauge::forget_limits);
    }

    pub fn accept(&mut self, size: Size, usage: Option<u64>, reserve: u64) {
        /// Pulls the ratio of a small request, which is mostly chat template, towards 1.
        const PRIOR: f64 = 1000.0;
        let usage =
            usage.filter(|usage| (0.3..=3.0).contains(&(*usage as f64 / size.tokens as f64)));
        if let Some(usage) = usage {
            self.tokens.scale = (usage as f64 + PRIOR) / (size.tokens as f64 + PRIOR);
        }
        let surely = |gauge: &Gauge, size| gauge.scaled(size) / 10 * 9;
        let prompt = usage.unwrap_or_else(|| surely(&self.tokens, size.tokens));
        self.tokens.accept(size.tokens, prompt);
        self.counts_reserve &= self
            .tokens
            .stated
            .is_none_or(|window| prompt + reserve <= window);
        self.bytes
            .accept(size.bytes, surely(&self.bytes, size.bytes));
    }

    pub fn refuse(&mut self, reading: &Classification, size: Size, reserve: u64, overhead: Size) {
        let limit = reading.limit.filter(|limit| *limit > 0);
        let mut measured = reading.requested.filter(|_| !reading.at_least);
        let is_mostly_images = size.bytes / 12 > size.tokens;
        let in_bytes = match reading.unit {
            Some(unit) => unit != Unit::Tokens,
            None => reading.kind == Cause::Payload && is_mostly_images,
        };
        if in_bytes {
            self.bytes.stated = limit.or(self.bytes.stated);
            return self
                .bytes
                .refuse(size.bytes, measured, limit, overhead.bytes);
        }
        if let Some(completion) = reading.completion {
            self.counts_reserve = completion > 0;
        } else if reading.kind == Cause::Reserve
            || self.only_reserve_explains(size, reserve, measured, limit)
        {
            self.counts_reserve = true;
            let expected = self.tokens.scaled(size.tokens);
            let prompt = |total: u64| {
                [total, total.saturating_sub(reserve)]
                    .into_iter()
                    .min_by_key(|it| it.abs_diff(expected))
            };
            measured = measured.and_then(prompt);
        }
        if let Some(least) = reading
            .requested
            .filter(|_| reading.at_least && !self.counts_reserve)
        {
            measured = Some(least).filter(|least| *least > self.tokens.scaled(size.tokens));
        }
        self.tokens.stated = limit.or(self.tokens.stated);
        let room = limit.map(|limit| limit.saturating_sub(self.counted(reserve)));
        self.tokens
            .refuse(size.tokens, measured, room, overhead.tokens);
    }

    /// A refusal may count the reserve without saying so. Then its figures are far above the prompt.
    fn only_reserve_explains(
        &self,
        size: Size,
        reserve: u64,
        total: Option<u64>,
        limit: Option<u64>,
    ) -> bool {
        let expected = self.tokens.scaled(size.tokens).max(1) as f64;
        let times = |count: u64| count as f64 / expected;
        match (total, limit) {
            (Some(total), _) => {
                times(total) > 1.7 && (0.6..=1.7).contains(&times(total.saturating_sub(reserve)))
            }
            (None, Some(limit)) => times(limit) > 1.7 && times(limit.saturating_sub(reserve)) < 1.0,
            (None, None) => false,
        }
    }

    /// Whether the size of a request marks a failure whose text was lost as an overflow.
    pub fn is_suspect(&self, size: Size, reserve: u64, status: Option<u16>) -> bool {
        const COMMON_WINDOWS: [u64; 8] = [
            32_768, 65_536, 128_000, 131_072, 163_840, 200_000, 262_144, 1_000_000,
        ];
        let (now, accepted) = (
            self.tokens.scaled(size.tokens),
            self.tokens.scaled(self.tokens.accepted),
        );
        let refused = self
            .tokens
            .refused
            .map(|refused| self.tokens.scaled(refused));
        let known = [self.declared, self.tokens.stated]
            .map(|window| Some(window?.saturating_sub(self.counted(reserve))));
        let is_at_limit = known
            .into_iter()
            .chain([refused])
            .flatten()
            .any(|limit| now >= limit / 10 * 9);
        // Every request is the largest so far, so growth alone proves nothing. A server error needs the limit itself.
        let crossed_a_window = accepted > 0
            && COMMON_WINDOWS
                .iter()
                .any(|window| (accepted..now).contains(window));
        now > accepted
            && (is_at_limit || crossed_a_window && status.is_some_and(|status| status < 500))
    }
}
