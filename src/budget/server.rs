//! What one route's answers and refusals have shown.

use serde::{Deserialize, Serialize};

use super::evidence::{Date, Ground, Subject, Table};
use super::gauge::{CREDIBLE_MISS, Gauge, Measure};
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

/// A request that was refused.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Refused {
    pub size: Size,
    pub reserve: Reserve,
    /// The tool schemas and the system prompt.
    pub overhead: Size,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Server {
    pub(super) declared: Option<u64>,
    /// The server counts the reserved output against its window.
    pub(super) counts_reserve: bool,
    /// The most tokens that it has answered while a shell was listening, to any conversation in this process.
    #[serde(skip)]
    pub(super) answered: u64,
    pub(super) table: Table,
    pub(super) tokens: Gauge,
    pub(super) bytes: Gauge,
    #[serde(skip)]
    pub(super) usage: Usage,
}

impl Default for Server {
    fn default() -> Self {
        Self {
            declared: None,
            counts_reserve: false,
            answered: 0,
            table: Table::default(),
            tokens: Gauge::new(Measure::Tokens),
            bytes: Gauge::new(Measure::Bytes),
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
            self.tokens.drop_suspicion();
            for subject in [Subject::Window, Subject::Tokens, Subject::Cutoff] {
                self.table.set(subject, None);
            }
        }
        self.declared = window;
    }

    pub(super) fn forget_limits(&mut self) {
        self.table.retain(|_| false);
        self.tokens.drop_suspicion();
        self.bytes.drop_suspicion();
    }

    /// What a log has taught may be years old, so it is forgotten, unless the session is stuck on it.
    pub(super) fn forget_what_is_kept_to(&mut self) {
        let mut forget = |subject| {
            let stays = self.table.row(subject).filter(|it| it.date != Date::Past);
            self.table.set(subject, stays);
        };
        for gauge in [self.tokens, self.bytes].iter().filter(|it| !it.refusing) {
            forget(gauge.measure.stated());
            forget(gauge.measure.refused());
        }
        let newest = self.tokens.scaled(self.usage.newest());
        let cutoff = self.table.row(Subject::Cutoff);
        let stays = cutoff.filter(|it| it.date != Date::Past || newest > it.figure);
        self.table.set(Subject::Cutoff, stays);
    }

    /// A request of `size` that reserved `reserve` was answered, and the server counted its prompt as `usage`.
    pub(super) fn accept(&mut self, size: Size, usage: Option<u64>, reserve: u64) {
        let scale = usage.filter(|usage| *usage > 0).and_then(|usage| {
            self.usage
                .read(&mut self.table, size, usage, self.tokens.scale)
        });
        if let Some(scale) = scale {
            self.tokens.rescale(scale);
        }
        // Only an estimate that is clearly above a limit disproves it.
        let surely = |gauge: &Gauge, size| nine_tenths(gauge.scaled(size));
        let prompt = usage
            .filter(|_| scale.is_some())
            .unwrap_or_else(|| surely(&self.tokens, size.tokens));
        let body = surely(&self.bytes, size.bytes);
        self.tokens.accept(&mut self.table, size.tokens, prompt);
        self.bytes.accept(&mut self.table, size.bytes, body);

        let window = self.table.figure(Subject::Window);
        self.counts_reserve &= window.is_none_or(|window| prompt.saturating_add(reserve) <= window);
        let cap = self.table.row(Subject::Reserve);
        let was_tested = self.table.binding(Subject::Reserve).is_none();
        if was_tested && cap.is_some_and(|cap| reserve > cap.figure) {
            self.table.set(Subject::Reserve, None);
        }
        if self.table.is_awake {
            self.answered = self.answered.max(prompt);
        }
    }

    /// The server names `window`. Below a size that it has answered, that may be a passing fault or one backend of
    /// several, so it is only a guess until it has stood a test.
    fn state_window(&mut self, window: u64) {
        let earlier = self.table.row(Subject::Window);
        let is_repeated = earlier.is_some_and(|it| it.figure == window);
        let is_confirmed = is_repeated
            && (self.table.binding(Subject::Window)).is_none_or(|it| it.ground == Ground::Stated);
        let ground = if window < nine_tenths(self.answered) && !is_confirmed {
            Ground::Guessed
        } else {
            Ground::Stated
        };
        self.table.record(Subject::Window, window, ground);
    }

    /// Learns from a refusal, whose size is a limit on `ground` unless its figures explain it. Gives the reserve,
    /// where the refusal shows another.
    pub(super) fn refuse(
        &mut self,
        reading: &Classification,
        ground: Ground,
        Refused {
            size,
            reserve,
            overhead,
        }: Refused,
    ) -> Option<u64> {
        let limit = reading.limit.filter(|limit| *limit > 0);
        // A request far below a stated limit holds something that weighs more than it shows, which may be gone soon.
        let ground = limit.map_or(ground, |_| Ground::Guessed);
        let mut measured = reading.requested.filter(|_| !reading.at_least);
        if counts_bytes(reading, size) {
            if let Some(limit) = limit {
                self.table.record(Subject::Body, limit, Ground::Stated);
            }
            if !self.bytes.refuse(size.bytes, measured, limit) {
                self.bytes
                    .suspect(&self.table, size.bytes, ground, overhead.bytes);
            }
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
        if let Some(window) = limit {
            self.state_window(window);
        }
        let room = limit.map(|limit| limit.saturating_sub(self.counted(reserve)));
        if !self.tokens.refuse(size.tokens, measured, room) {
            self.tokens
                .suspect(&self.table, size.tokens, ground, overhead.tokens);
        }
        shown
    }

    /// Whether the size of a request marks a failure whose text was lost as an overflow.
    pub(super) fn is_suspect(&self, size: Size, reserve: u64, status: Option<u16>) -> bool {
        const COMMON_WINDOWS: [u64; 8] = [
            32_768, 65_536, 128_000, 131_072, 163_840, 200_000, 262_144, 1_000_000,
        ];
        let now = self.tokens.scaled(size.tokens);
        let accepted = self.tokens.scaled(self.tokens.accepted);
        let refused = self.tokens.refused(&self.table);
        let refused = refused.map(|(size, _)| self.tokens.scaled(size));
        let known = [self.declared, self.table.figure(Subject::Window)]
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
