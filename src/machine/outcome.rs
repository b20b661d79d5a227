//! How a rescue ended, for programs and in a sentence.

use std::cmp::Ordering;

use serde::Serialize;

use super::Machine;
use crate::budget::{Goal, Limit};
use crate::dialect::Written;
use crate::plan::{Cut, Folded, Plan, Refusal};
use crate::text::numbers::{counted, grouped};
use crate::tools::remedy::Reader;

/// How a rescue, a preflight or a fold ended.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Outcome {
    /// The request fits now, and where a change was asked for, one was made.
    pub ok: bool,
    /// Whether the ladder was tried.
    pub attempted: bool,
    /// What follows.
    pub action: Action,
    /// Why, for a program.
    pub reason: Reason,
    /// What happened, and what to do if it failed.
    pub message: String,
    /// The request as it was.
    pub before: Count,
    /// The request as it is.
    pub after: Count,
    /// The limit that it was held to.
    pub window: Limit,
    /// Each tier that ran or was skipped.
    pub tiers: Vec<Tier>,
    /// The history that was folded.
    pub folded: Option<Folded>,
    /// The digest's length; 0 without one.
    pub digest_chars: usize,
    /// The events that hold the digest.
    pub written: Option<Written>,
    /// What was replaced by an excerpt.
    pub cuts: Vec<Cut>,
    /// The output reserve, where it was lowered.
    pub max_tokens: Option<u64>,
}

/// The size of a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Count {
    /// Surface nodes.
    pub nodes: usize,
    /// Calibrated tokens, with the system prompt, tool schemas and incoming messages.
    pub tokens: u64,
}

/// What follows an [`Outcome`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Action {
    /// The request can be sent again.
    Retry,
    /// The host carries on as it would.
    Pass,
    /// Preflight pruned tool results.
    Prune,
    /// Preflight folded or cut.
    Fold,
}

/// A stable code for an [`Outcome`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Reason {
    /// The request was made to fit.
    Rescued,
    /// Lowering the output reserve was enough.
    ReserveLowered,
    /// The request fits as it is.
    Fits,
    /// The failure has another cause than size.
    NotOverflow,
    /// `enabled` is off.
    Disabled,
    /// The mode is `diagnose`.
    Diagnose,
    /// `maxAttemptsPerTurn` rescues of this overflow were not enough.
    AttemptsSpent,
    /// The reserved output leaves no room, and cannot be lowered from here.
    Reserve,
    /// The system prompt and tool schemas leave no room.
    Overhead,
    /// No fold or cut makes the request fit.
    Hopeless,
    /// The limit is unknown, and nothing more can go.
    NoRoom,
    /// There is too little history to fold.
    NothingToFold,
    /// The span that was asked for cannot be folded.
    BadSpan,
    /// A compaction is open and cannot be ended.
    OpenBracket,
    /// The host would refuse the log.
    Damaged,
    /// Another rescue or a rewind is running.
    Busy,
    /// The caller stopped waiting.
    Cancelled,
    /// The shell could not read or write events.
    WriteFailed,
    /// The refusal names no cause, so the request is to be sent again unchanged.
    Resent,
    /// No trial of a smaller request was accepted, so nothing was folded.
    TrialsRefused,
}

/// A rung of the ladder.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum TierName {
    /// Lowering the output reserve.
    LowerReserve,
    /// T1: the host's pruner.
    Prune,
    /// T2: the host's compaction.
    HostCompaction,
    /// Dropping the oldest images.
    ImageOffload,
    /// T3: a digest.
    MechanicalFold,
    /// T4: excerpts.
    OversizedMessage,
    /// Asking the server about a request before anything is written.
    Trial,
}

/// What one tier did.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Tier {
    /// Which.
    pub tier: TierName,
    /// Whether it was part of what made the request fit.
    pub ok: bool,
    /// The request's tokens before it.
    pub before: u64,
    /// The request's tokens after it.
    pub after: u64,
    /// Why it did not run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skipped: Option<String>,
    /// How it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The host's compaction said that it must not be used.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lane_refusal: bool,
    /// The digest's length.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest_chars: Option<usize>,
    /// What the replaced nodes cost.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shadowed_tokens: Option<u64>,
}

impl Tier {
    pub(super) fn new(tier: TierName, ok: bool, before: u64, after: u64) -> Self {
        let (skipped, error, digest_chars, shadowed_tokens) = (None, None, None, None);
        Self {
            tier,
            ok,
            before,
            after,
            skipped,
            error,
            lane_refusal: false,
            digest_chars,
            shadowed_tokens,
        }
    }

    /// The tiers that one plan holds. They share its sizes.
    pub(super) fn of_plan(plan: &Plan, before: u64, after: u64) -> impl Iterator<Item = Self> {
        let tier = |name| Self::new(name, true, before, after);
        let images = (plan.images_dropped > 0).then(|| tier(TierName::ImageOffload));
        let fold = plan.folded.as_ref().map(|folded| Self {
            digest_chars: Some(folded.digest_chars),
            shadowed_tokens: Some(folded.shadowed_tokens),
            ..tier(TierName::MechanicalFold)
        });
        let cut_tokens = plan.cuts.iter().map(|cut| cut.tokens);
        let cuts = cut_tokens.reduce(u64::saturating_add).map(|tokens| Self {
            shadowed_tokens: Some(tokens),
            ..tier(TierName::OversizedMessage)
        });
        [images, fold, cuts].into_iter().flatten()
    }
}

/// A reason and its sentence.
pub(super) type Verdict = (Reason, String);

impl Machine {
    /// Why there is no plan, and what to do about it.
    pub(super) fn explain(&self, refusal: &Refusal, goal: &Goal) -> Verdict {
        let (reason, message) = explain(refusal, goal, self.reader());
        let is_too_large = matches!(refusal, Refusal::Overhead(_) | Refusal::TooLarge(_));
        match self.kept_obstacle().filter(|_| is_too_large) {
            Some(kept) => (reason, format!("{message} {kept}")),
            None => (reason, message),
        }
    }
}

fn explain(refusal: &Refusal, goal: &Goal, reader: Reader) -> Verdict {
    let (limit, fit) = (&goal.limit, grouped(goal.limit.fit_tokens));
    match refusal {
        Refusal::Overhead(_) | Refusal::TooLarge(_) if goal.is_guess => (
            Reason::NoRoom,
            format!("The server states no limit, and nothing more can be folded or cut. Check the model's window and {}.", reader.reserve()),
        ),
        Refusal::Overhead(size) | Refusal::TooLarge(size) if size.bytes > goal.fit.bytes => (
            Reason::Hopeless,
            format!("The smallest possible request has about {} bytes, which is too much for {limit}. Use fewer tools, or a route with a higher limit.", grouped(size.bytes)),
        ),
        Refusal::Overhead(size) if size.tokens <= goal.fit.tokens => (
            Reason::Overhead,
            format!("By the host's own count, the system prompt and tool schemas leave no room for a reply in {limit}. Use fewer tools, or declare a larger contextWindow."),
        ),
        Refusal::Overhead(size) => (
            Reason::Overhead,
            format!(
                "The system prompt, tool schemas and unanswered calls alone take {} tokens, and {limit} has room for {fit}. Use fewer tools, or a window of at least {} tokens.",
                grouped(goal.tokens(*size)),
                grouped(goal.tokens(*size) / 2 * 3 + goal.limit.reserve_tokens)
            ),
        ),
        Refusal::TooLarge(size) => (
            Reason::Hopeless,
            format!(
                "This would still leave {} tokens, and {limit} has room for {fit}. A whole rescue with trimOversizedMessages on cuts deepest; beyond that, use a larger window.",
                grouped(goal.tokens(*size))
            ),
        ),
        Refusal::NothingToFold => (
            Reason::NothingToFold,
            "There is too little old history for a digest to be smaller. Fold later, or lower retainMinTokens and minFoldTokens.".into(),
        ),
        Refusal::Unfinished => (
            Reason::OpenBracket,
            "A compaction is still open. Switch repairTransactions on, or close DSH and run `ctxfold repair`.".into(),
        ),
        Refusal::NotOnSurface(seq) => (Reason::BadSpan, format!("Seq {seq} is no message that the model sees. {} lists those.", reader.show())),
        Refusal::Reversed => (Reason::BadSpan, "The model sees the first message after the last. Swap the two.".into()),
        Refusal::SplitsPair { start, end } => (Reason::BadSpan, format!("That range parts a tool call from its result. Fold {start} to {end} instead.")),
        Refusal::Unreadable => (Reason::WriteFailed, "An event could not be read back from the log. Run `ctxfold check`.".into()),
    }
}

impl Outcome {
    /// Whether nothing is left to do: the rescue worked, or was not needed.
    pub fn is_settled(&self) -> bool {
        let fits = self.after.tokens <= self.window.fit_tokens;
        self.ok
            || self.reason == Reason::NotOverflow
            || self.reason == Reason::NothingToFold && fits
    }

    /// The sentence of a rescue that worked.
    pub(super) fn deeds(&self, were_images_refused: bool) -> String {
        let deed = |tier: &Tier| match tier.tier {
            _ if tier.skipped.is_some() || tier.error.is_some() => None,
            TierName::LowerReserve => Some(format!(
                "lowered the output reserve to {} tokens",
                grouped(self.max_tokens?)
            )),
            TierName::Prune => (tier.after < tier.before).then(|| "pruned tool results".into()),
            TierName::HostCompaction => {
                (tier.after < tier.before).then(|| "had the host summarise".into())
            }
            TierName::Trial => Some("had the server accept a trial".into()),
            TierName::ImageOffload if were_images_refused => {
                Some("dropped images that the server refuses".into())
            }
            TierName::ImageOffload => Some("dropped the oldest images".into()),
            TierName::MechanicalFold => {
                let Folded {
                    shadowed_nodes,
                    start,
                    end,
                    ..
                } = self.folded.as_ref()?;
                // An earlier digest has a high seq and a low position.
                let span = match start.cmp(end) {
                    Ordering::Less => format!(" (seq {start} to {end})"),
                    Ordering::Equal => format!(" (seq {start})"),
                    Ordering::Greater => String::new(),
                };
                let messages = counted(*shadowed_nodes as u64, "message");
                Some(format!("folded {messages}{span} into a digest"))
            }
            TierName::OversizedMessage => match self.cuts.as_slice() {
                [cut] => Some(format!("cut seq {} to an excerpt", cut.start_seq)),
                cuts => Some(format!("cut {} oversize messages to excerpts", cuts.len())),
            },
        };
        let deeds: Vec<String> = self.tiers.iter().filter_map(deed).collect();
        let [before, after] = [self.before, self.after].map(|it| grouped(it.tokens));
        format!(
            "From {before} to {after} tokens, for {}: {}.",
            self.window,
            deeds.join(", then ")
        )
    }
}
