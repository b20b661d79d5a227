//! The sizes that a request must keep to.

use super::Route;
use super::evidence::{Ground, Subject, Table};
use super::gauge::{Gauge, with_slack};
use super::limit::{Limit, Source};
use super::server::{Server, nine_tenths};
use crate::model::Clamp;
use crate::session::Size;

/// A whole reply is the reserved output, but no more than one in so many tokens of the window.
const WINDOWS_PER_REPLY: u64 = 8;
/// Where the overhead fills most of a window, a reply gets one in so many of the tokens that are left.
const SPARE_PER_REPLY: u64 = 3;

/// What the user and the shell say about limits.
pub(crate) struct Policy {
    pub fit_ratio: f64,
    pub target_ratio: f64,
    pub fallback: u64,
    pub declared: Option<u64>,
    /// The `window` setting. It replaces the declared window, and the server can still prove it too high.
    pub setting: Option<u64>,
    /// It outranks everything.
    pub given: Option<u64>,
    /// The output that the next request reserves, for a route that the log has not used yet.
    pub reserve: Option<u64>,
    /// A refusal without figures counts only once a smaller request has been answered.
    pub wants_proof: bool,
    /// The lines go by the coarse scale, on which processes agree.
    pub is_steady: bool,
    /// The user wants requests of at most this many tokens, to save cost. It is no limit of the server's.
    pub fold_at: Option<u64>,
}

/// What a goal is made from, besides the policy.
pub(super) struct Situation<'a> {
    pub route: &'a Route,
    pub server: Server,
    pub chosen: Option<u64>,
    pub reserve: u64,
    pub clamp: Option<Clamp>,
    pub size: Size,
    pub overhead: Size,
}

/// Uncalibrated sizes. From `ceiling` to `target`, each is at most the one before.
#[derive(Clone, Debug)]
pub(crate) struct Goal {
    /// Above this a request is known to fail. Only declared, stated and refused sizes set it.
    pub ceiling: Size,
    /// Up to this a session is left alone.
    pub quiet: Size,
    /// A plan must end at or below this.
    pub fit: Size,
    /// A plan aims at this.
    pub target: Size,
    /// Above this a step is shrunk before it is sent. It lies below the ceiling where the host does not know the limit.
    pub preflight: Size,
    /// Above this a reply has too little room.
    pub whole_reply: Size,
    /// `fit` and `target` are guessed from a refusal without figures.
    pub is_guess: bool,
    pub limit: Limit,
    gauge: Gauge,
}

/// A goal in one of a size's measures.
#[derive(Clone, Copy)]
struct Lines {
    ceiling: u64,
    quiet: u64,
    fit: u64,
    target: u64,
    preflight: u64,
    is_guess: bool,
}

impl Lines {
    /// For a known `room`, or none at all.
    fn within(room: Option<f64>, policy: &Policy) -> Self {
        let line = |ratio: f64| room.map_or(u64::MAX, |room| (room * ratio) as u64);
        let fit = line(policy.fit_ratio);
        Self {
            ceiling: line(1.0),
            quiet: fit,
            fit,
            target: line(policy.target_ratio).min(fit),
            preflight: line(1.0),
            is_guess: false,
        }
    }

    /// The host compacts only near the window that it knows, so below that nothing else keeps a margin.
    fn with_own_margin(self) -> Self {
        Self {
            preflight: self.fit,
            ..self
        }
    }

    /// Also below what `gauge` has seen refused without a figure.
    fn below_refusal(self, gauge: &Gauge, table: &Table, overhead: u64) -> Self {
        let Some(((refused, _), guess)) = gauge.refused(table).zip(gauge.guess(table, overhead))
        else {
            return self;
        };
        let below_refused = nine_tenths(refused).min(self.fit);
        let fit = with_slack(guess).min(below_refused);
        Self {
            ceiling: self.ceiling.min(refused.saturating_sub(1)),
            quiet: if gauge.refusing { fit } else { below_refused },
            fit,
            target: guess.min(self.target).min(fit),
            preflight: self.preflight.min(nine_tenths(refused)),
            is_guess: fit < self.fit,
        }
    }
}

impl Situation<'_> {
    fn declared(&self, policy: &Policy) -> Option<(u64, Source)> {
        let by_host = policy.declared.map(|window| (window, Source::ModelInfo));
        by_host.or(self.server.declared.map(|window| (window, Source::Session)))
    }

    /// The window that decides, unless a refused size lies below it.
    fn window(&self, policy: &Policy) -> Option<(u64, Source)> {
        let from = |window: Option<u64>, source| window.map(|window| (window, source));
        let chosen = self.chosen.filter(|window| *window > 0).or(policy.setting);
        let candidates = [
            from(chosen, Source::Given).or(self.declared(policy)),
            from(
                self.server.table.figure(Subject::Window),
                Source::ObservedOverride,
            ),
            from(self.server.table.figure(Subject::Cutoff), Source::Truncated),
        ];
        let smallest = candidates.into_iter().flatten().min_by_key(|it| it.0);
        from(policy.given, Source::Given).or(smallest)
    }

    /// The output that a request must leave room for.
    fn whole_reply(&self, window: u64) -> u64 {
        let share = window / WINDOWS_PER_REPLY;
        match self.reserve {
            0 => share,
            reserve => reserve.min(share),
        }
    }

    /// The adapter's clamp, and the declared window that it works from.
    fn clamp(&self, policy: &Policy) -> Option<(Clamp, u64)> {
        let (declared, _) = self.declared(policy)?;
        // A larger given window is about another model than the declared one.
        let applies = policy.given.is_none_or(|given| given <= declared);
        self.clamp.filter(|_| applies).zip(Some(declared))
    }

    /// The most that the server may count, if the clamp goes by that count.
    fn tokens_under_the_clamp(&self, policy: &Policy) -> Option<u64> {
        let (clamp, window) = self.clamp(policy).filter(|(it, _)| it.counts_usage)?;
        let shared = window.saturating_sub(clamp.margin);
        let spare = shared.saturating_sub(self.server.tokens.scaled(self.overhead.tokens));
        Some(shared - self.whole_reply(window).min(spare / SPARE_PER_REPLY))
    }

    fn token_lines(&self, policy: &Policy) -> Lines {
        let gauge = &self.server.tokens;
        let known = self.window(policy).map(|(window, _)| window);
        let window = known.unwrap_or(policy.fallback);
        let reply = self.clamp.map_or(0, |_| self.whole_reply(window));
        let room = window.saturating_sub(self.server.counted(self.reserve).max(reply));
        let room = room.min(self.tokens_under_the_clamp(policy).unwrap_or(room));
        let mut lines = Lines::within(Some(room as f64 / gauge.scale), policy);
        let host_knows = policy.given.is_some()
            || self
                .declared(policy)
                .is_some_and(|(declared, _)| declared <= window);
        if known.is_none() {
            (lines.ceiling, lines.preflight) = (u64::MAX, u64::MAX);
        } else if !host_knows {
            lines = lines.with_own_margin();
        }
        if let Some(wish) = policy
            .fold_at
            .filter(|wish| known.is_none() || *wish < room)
        {
            let wished = Lines::within(Some(wish as f64 / gauge.scale), policy);
            lines = Lines {
                ceiling: lines.ceiling,
                preflight: wished.preflight.min(lines.preflight),
                ..wished
            };
        }
        lines.below_refusal(gauge, &self.server.table, self.overhead.tokens)
    }

    fn byte_lines(&self, policy: &Policy) -> Lines {
        let gauge = &self.server.bytes;
        let stated = self.server.table.figure(Subject::Body);
        let room = stated.map(|bytes| bytes as f64 / gauge.scale);
        Lines::within(room, policy).with_own_margin().below_refusal(
            gauge,
            &self.server.table,
            self.overhead.bytes,
        )
    }

    fn unit_lines(&self, policy: &Policy) -> Lines {
        let room = self.clamp(policy).map(|(clamp, window)| {
            let spare = clamp.output(window, self.overhead.units);
            let reply = self.whole_reply(window).min(spare / SPARE_PER_REPLY);
            clamp.room(window, reply) as f64
        });
        Lines::within(room, policy)
    }

    /// `quiet` is the goal's line of that name.
    fn limit(&self, policy: &Policy, quiet: Size) -> Limit {
        let Server {
            tokens,
            bytes,
            table,
            ..
        } = &self.server;
        let reserve_tokens = self.server.counted(self.reserve);
        let known = self.window(policy);
        let (window, source) = known.unwrap_or((policy.fallback, Source::Config));
        let refused = |gauge: &Gauge| gauge.refused(table).map(|(size, _)| gauge.scaled(size));
        let bound = refused(tokens)
            .map(|refused| refused.saturating_add(reserve_tokens))
            .filter(|bound| *bound < window);
        let (window_tokens, source) = bound.map_or((window, source), |it| (it, Source::Refused));
        let ground_of = |subject| table.binding(subject).map(|it| it.ground);
        let ground = match source {
            Source::ObservedOverride => ground_of(Subject::Window),
            Source::Truncated => Some(Ground::Truncated),
            Source::Refused => tokens.refused(table).map(|(_, ground)| ground),
            Source::Given | Source::ModelInfo | Source::Session | Source::Config => None,
        };
        let body_ground = bytes
            .refused(table)
            .map(|it| it.1)
            .or(ground_of(Subject::Body));

        let clamp = self.clamp(policy);
        let tokens_per_unit = self.size.tokens as f64 / self.size.units.max(1) as f64;
        let by_clamp = match clamp {
            Some(_) if self.size.tokens > 0 => (quiet.units as f64 * tokens_per_unit) as u64,
            _ => u64::MAX,
        };
        let named = |name: &String| Some(name.clone()).filter(|name| !name.is_empty());
        Limit {
            window_tokens,
            source,
            declared: self.declared(policy).map(|(window, _)| window),
            ground: ground.or(body_ground),
            observed: table.figure(Subject::Window),
            reserve_tokens,
            fit_tokens: tokens.scaled(quiet.tokens.min(by_clamp)),
            bytes: table
                .figure(Subject::Body)
                .into_iter()
                .chain(refused(bytes))
                .min(),
            provider: named(&self.route.provider),
            model: named(&self.route.model),
            reply_tokens: clamp.map(|(clamp, window)| clamp.output(window, self.size.units).max(1)),
        }
    }
}

impl Goal {
    pub(super) fn new(mut situation: Situation, policy: &Policy) -> Self {
        let Server {
            tokens,
            bytes,
            table,
            ..
        } = &mut situation.server;
        if policy.given.is_some() {
            tokens.forget_refusal(table);
        }
        for gauge in [tokens, bytes] {
            if policy.wants_proof {
                gauge.drop_suspicion();
            }
            if policy.is_steady {
                gauge.scale = gauge.steady();
            }
        }
        let gauge = situation.server.tokens;
        let tokens = situation.token_lines(policy);
        let bytes = situation.byte_lines(policy);
        let units = situation.unit_lines(policy);
        let size = |line: fn(Lines) -> u64| Size {
            tokens: line(tokens),
            bytes: line(bytes),
            units: line(units),
            ..Size::UNLIMITED
        };
        let beside_a_reply = situation.window(policy).map(|(window, _)| {
            gauge.unscaled(window.saturating_sub(situation.whole_reply(window)) as f64)
        });
        let quiet = size(|lines| lines.quiet);
        let goal = Self {
            ceiling: size(|lines| lines.ceiling),
            quiet,
            fit: size(|lines| lines.fit),
            target: size(|lines| lines.target),
            preflight: size(|lines| lines.preflight),
            whole_reply: Size {
                tokens: beside_a_reply.unwrap_or(u64::MAX),
                units: units.ceiling,
                ..Size::UNLIMITED
            },
            is_guess: tokens.is_guess || bytes.is_guess,
            limit: situation.limit(policy, quiet),
            gauge,
        };
        debug_assert!(goal.target.is_within(goal.fit) && goal.fit.is_within(goal.quiet));
        debug_assert!(
            goal.quiet.is_within(goal.preflight),
            "a rescue must end preflight's work"
        );
        debug_assert!(goal.preflight.is_within(goal.ceiling));
        goal
    }

    /// The server's count of `size`.
    pub fn tokens(&self, size: Size) -> u64 {
        self.gauge.scaled(size.tokens)
    }

    /// The engine's count of what the server would count as `tokens`.
    pub fn unscaled(&self, tokens: u64) -> u64 {
        self.gauge.unscaled(tokens as f64)
    }

    /// For a fold that is laid: the request grows from the target to the line for fitting, and is then folded anew.
    /// Starting as far below the target makes that the mean, and voids a prompt cache half as often.
    pub fn for_a_step(self) -> Self {
        let lower = |target: u64, fit: u64| match fit {
            u64::MAX => target,
            _ if self.is_guess => target,
            _ => target.saturating_sub(fit - target).max(target / 2),
        };
        let target = Size {
            tokens: lower(self.target.tokens, self.fit.tokens),
            bytes: lower(self.target.bytes, self.fit.bytes),
            ..self.target
        };
        Self { target, ..self }
    }

    /// A guess that cannot be met gives way to anything clearly below the refused size.
    pub fn relaxed(&self, size: Size) -> Option<Self> {
        // A twentieth is the least cut that is worth another request.
        let clearly_below = |ceiling: u64| match ceiling {
            u64::MAX => u64::MAX,
            ceiling => ceiling / 20 * 19,
        };
        let fit = Size {
            tokens: clearly_below(self.ceiling.tokens),
            bytes: clearly_below(self.ceiling.bytes),
            ..self.fit
        };
        (self.is_guess && !size.is_within(fit)).then(|| Self {
            fit,
            ..self.clone()
        })
    }
}
