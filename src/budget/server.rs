//! What one route's answers and refusals have shown.

use super::gauge::{CREDIBLE_MISS, Dial, Gauge};
use super::usage::Usage;
use crate::session::Size;
use crate::text::{Cause, Classification, Unit};

/// Text has far fewer bytes to a token, so a request with more is mostly images.
const MOST_BYTES_PER_TEXT_TOKEN: u64 = 12;

/// The output that a request reserves.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Reserve {
    pub tokens: u64,
    /// The log does not show it, so `tokens` is the adapter's default or an inference.
    pub is_hidden: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Server {
    pub(super) declared: Option<u64>,
    /// The server counts the reserved output against its window.
    pub(super) counts_reserve: bool,
    /// The most output that requests reserve, once a rescue has lowered it.
    pub(super) reserve_cap: Option<u64>,
    pub(super) tokens: Gauge,
    pub(super) bytes: Gauge,
    pub(super) usage: Usage,
}

impl Default for Server {
    fn default() -> Self {
        Self {
            declared: None,
            counts_reserve: false,
            reserve_cap: None,
            tokens: Gauge::new(Dial::TOKENS),
            bytes: Gauge::new(Dial::BYTES),
            usage: Usage::default(),
        }
    }
}

impl Server {
    /// The part of the window that `reserve` takes.
    pub(super) fn counted(&self, reserve: u64) -> u64 {
        if self.counts_reserve { reserve } else { 0 }
    }

    /// A newly declared window is the user's word that the route has changed.
    pub(super) fn declare(&mut self, window: Option<u64>) {
        let window = window.filter(|window| *window > 0);
        if self.declared.is_some() && window != self.declared {
            self.tokens.forget_limits();
            self.usage.truncates_at = None;
        }
        self.declared = window;
    }

    /// A limit that is kept to is never disproved, so it is forgotten now and then, unless the session is stuck on it.
    pub(super) fn forget_what_is_kept_to(&mut self) {
        for gauge in [&mut self.tokens, &mut self.bytes] {
            if !gauge.refusing {
                gauge.forget_limits();
            }
        }
        self.usage.forget_a_limit_kept_to(self.tokens.scale);
    }

    pub(super) fn accept(&mut self, size: Size, usage: Option<u64>, reserve: u64) {
        let scale = usage
            .filter(|usage| *usage > 0)
            .and_then(|usage| self.usage.read(size, usage, self.tokens.scale));
        self.tokens.scale = scale.unwrap_or(self.tokens.scale);
        // Only an estimate that is clearly above a limit disproves it.
        let surely = |gauge: &Gauge, size| nine_tenths(gauge.scaled(size));
        let prompt = usage
            .filter(|_| scale.is_some())
            .unwrap_or_else(|| surely(&self.tokens, size.tokens));
        self.tokens.accept(size.tokens, prompt);
        self.counts_reserve &= self
            .tokens
            .stated
            .is_none_or(|window| prompt.saturating_add(reserve) <= window);
        self.bytes
            .accept(size.bytes, surely(&self.bytes, size.bytes));
    }

    /// Learns from a refusal of a request of `size`. Gives the reserve, where the refusal shows another.
    pub(super) fn refuse(
        &mut self,
        reading: &Classification,
        size: Size,
        reserve: Reserve,
        overhead: Size,
    ) -> Option<u64> {
        let limit = reading.limit.filter(|limit| *limit > 0);
        let mut measured = reading.requested.filter(|_| !reading.at_least);
        if counts_bytes(reading, size) {
            self.bytes.stated = limit.or(self.bytes.stated);
            self.bytes
                .refuse(size.bytes, measured, limit, overhead.bytes);
            return None;
        }

        let expected = self.tokens.scaled(size.tokens);
        let stated_reserve = reading.completion.filter(|tokens| *tokens > 0);
        let shown = stated_reserve.or_else(|| infer_reserve(reading, expected, reserve));
        let reserve = shown.unwrap_or(reserve.tokens);
        if let Some(completion) = reading.completion {
            self.counts_reserve = completion > 0;
        } else if shown.is_some()
            || reading.kind == Cause::Reserve
            || reading.includes_output
            // A scale may be too low for having come from usage without the cached part.
            || only_reserve_explains(expected.max(size.tokens), reserve, measured, limit)
        {
            self.counts_reserve = true;
            measured = measured.map(|total| prompt_within(total, reserve, expected));
        }
        if reading.at_least && !self.counts_reserve {
            measured = reading.requested.filter(|least| *least > expected);
        }
        self.tokens.stated = limit.or(self.tokens.stated);
        let room = limit.map(|limit| limit.saturating_sub(self.counted(reserve)));
        self.tokens
            .refuse(size.tokens, measured, room, overhead.tokens);
        shown
    }

    /// Whether the size of a request marks a failure whose text was lost as an overflow.
    pub(super) fn is_suspect(&self, size: Size, reserve: u64, status: Option<u16>) -> bool {
        const COMMON_WINDOWS: [u64; 8] = [
            32_768, 65_536, 128_000, 131_072, 163_840, 200_000, 262_144, 1_000_000,
        ];
        let now = self.tokens.scaled(size.tokens);
        let accepted = self.tokens.scaled(self.tokens.accepted);
        let refused = self.tokens.refused.map(|size| self.tokens.scaled(size));
        let known = [self.declared, self.tokens.stated]
            .map(|window| Some(window?.saturating_sub(self.counted(reserve))));
        let is_at_limit = known
            .into_iter()
            .chain([refused])
            .flatten()
            .any(|limit| now >= nine_tenths(limit));
        // Every request is the largest so far, so growth alone proves nothing. A server error needs the limit itself.
        let crossed_a_window = accepted > 0
            && COMMON_WINDOWS
                .iter()
                .any(|window| (accepted..now).contains(window));
        let is_client_error = status.is_some_and(|status| status < 500);
        now > accepted && (is_at_limit || crossed_a_window && is_client_error)
    }
}

/// The calibrated estimate is right to a tenth, so within that a size counts as reached.
pub(super) fn nine_tenths(size: u64) -> u64 {
    size / 10 * 9
}

fn counts_bytes(reading: &Classification, size: Size) -> bool {
    let is_mostly_images = size.bytes / MOST_BYTES_PER_TEXT_TOKEN > size.tokens;
    match reading.unit {
        Some(unit) => unit != Unit::Tokens,
        None => reading.kind == Cause::Payload && is_mostly_images,
    }
}

/// A hidden reserve is what a refusal's total holds beyond the prompt.
fn infer_reserve(reading: &Classification, expected: u64, reserve: Reserve) -> Option<u64> {
    let is_open = reserve.is_hidden && reading.completion.is_none() && !reading.at_least;
    let total = reading.requested.filter(|_| is_open)?;
    let default_explains = only_reserve_explains(expected, reserve.tokens, Some(total), None);
    let is_far_above = total as f64 > expected as f64 * CREDIBLE_MISS;
    let is_total = reading.includes_output || reading.kind == Cause::Reserve;
    // Where the adapter is not known to reserve anything, a high figure alone may as well be the prompt's.
    let holds_output = is_total || is_far_above && reserve.tokens > 0;
    (holds_output && !default_explains && total > expected).then(|| total - expected)
}

/// A refusal may count the reserve without saying so. Then its figures are far above the prompt.
fn only_reserve_explains(
    expected: u64,
    reserve: u64,
    total: Option<u64>,
    limit: Option<u64>,
) -> bool {
    let times = |count: u64| count as f64 / expected.max(1) as f64;
    let is_the_prompt = |count| (1.0 / CREDIBLE_MISS..=CREDIBLE_MISS).contains(&times(count));
    match (total, limit) {
        (Some(total), _) => {
            times(total) > CREDIBLE_MISS && is_the_prompt(total.saturating_sub(reserve))
        }
        (None, Some(limit)) => {
            times(limit) > CREDIBLE_MISS && times(limit.saturating_sub(reserve)) < 1.0
        }
        (None, None) => false,
    }
}

/// A figure may be the prompt's or include the reserve. The reading nearer to the estimate is right.
fn prompt_within(total: u64, reserve: u64, expected: u64) -> u64 {
    let without = total.saturating_sub(reserve);
    std::cmp::min_by_key(total, without, |prompt| prompt.abs_diff(expected))
}
