//! The table of evidence: what is believed of one route's limits, on what ground, for whom and until when.
//!
//! A needless fold is silent loss, while a refusal costs nothing. So whatever is in doubt binds few, and not for long.

use serde::{Deserialize, Serialize};

/// A limit that is kept to is never disproved. After a week it is tested again, in case the server was upgraded.
const WEEK_MS: u64 = 7 * 24 * 60 * 60 * 1000;
/// A guess first binds for this many more requests, so that a passing fault costs little.
const FIRST_PATIENCE: u32 = 1;
/// Each failed test doubles that, this often. One test in five hundred requests costs nobody anything.
const MOST_DOUBLINGS: u32 = 9;

/// Why a limit is believed. A request that shows otherwise ends any of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Ground {
    /// The server stated it in its own words. It binds every conversation of the route, for a week.
    Stated,
    /// The server claimed an overflow, with no figure. It binds this conversation, for a week.
    Claimed,
    /// Usage shows silent truncation. It binds this conversation, and all once two have found the same figure.
    Truncated,
    /// A smaller request cured a refusal, and nothing shows that size was the cause. It binds this conversation,
    /// and is tested again: soon, then ever more rarely.
    Guessed,
}

/// What a finding limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Subject {
    /// The tokens that the server takes, in its count.
    Window,
    /// The bytes that it takes, in its count.
    Body,
    /// The smallest size in tokens that was refused and then cured, in the engine's count.
    Tokens,
    /// The same in bytes.
    Bytes,
    /// The count beyond which the server drops part of a prompt.
    Cutoff,
    /// The most output that requests reserve.
    Reserve,
}

/// When something was found. Only the shell's clock counts: a log's times may be anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Date {
    /// It was read from a log, and is of unknown age.
    Past,
    /// It has just happened, and gets the shell's next time.
    New,
    /// In milliseconds since 1970.
    At(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Finding {
    pub figure: u64,
    pub ground: Ground,
    pub date: Date,
}

/// At most one finding for each [`Subject`].
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Table {
    rows: [Option<Finding>; 6],
    /// What is found from here on happens now, and is not read from an old log.
    pub is_awake: bool,
    /// For so many more answers the guesses bind. After that they are set aside, and requests go whole.
    patience: u32,
    /// How often they have been borne out.
    rounds: u32,
}

impl Table {
    /// The finding, also if it is set aside for a test.
    pub fn row(&self, subject: Subject) -> Option<Finding> {
        self.rows.get(subject as usize).copied().flatten()
    }

    /// The finding, if it binds the next request.
    pub fn binding(&self, subject: Subject) -> Option<Finding> {
        let binds = |it: &Finding| it.ground != Ground::Guessed || self.patience > 0;
        self.row(subject).filter(binds)
    }

    pub fn figure(&self, subject: Subject) -> Option<u64> {
        self.binding(subject).map(|finding| finding.figure)
    }

    pub fn record(&mut self, subject: Subject, figure: u64, ground: Ground) {
        if ground == Ground::Guessed {
            self.rounds = self.rounds.saturating_add((self.patience == 0).into());
            self.patience = FIRST_PATIENCE << self.rounds.saturating_sub(1).min(MOST_DOUBLINGS);
        }
        let date = if self.is_awake { Date::New } else { Date::Past };
        let finding = Finding {
            figure,
            ground,
            date,
        };
        self.set(subject, Some(finding));
    }

    pub fn set(&mut self, subject: Subject, finding: Option<Finding>) {
        if let Some(row) = self.rows.get_mut(subject as usize) {
            *row = finding;
        }
    }

    /// Keeps the finding only if its figure still `holds`.
    pub fn test(&mut self, subject: Subject, holds: impl FnOnce(u64) -> bool) {
        self.set(subject, self.row(subject).filter(|it| holds(it.figure)));
    }

    pub fn retain(&mut self, stays: impl Fn(&Finding) -> bool) {
        for row in &mut self.rows {
            *row = row.filter(&stays);
        }
    }

    /// Another request was answered, so the next test of the guesses comes nearer.
    pub fn count_answer(&mut self) {
        self.patience = self.patience.saturating_sub(1);
        let mut findings = self.rows.iter().flatten();
        if !findings.any(|it| it.ground == Ground::Guessed) {
            (self.patience, self.rounds) = (0, 0);
        }
    }

    /// Dates what is new, and drops what is a week old.
    pub fn age(&mut self, now: u64) {
        for finding in self.rows.iter_mut().flatten() {
            if finding.date == Date::New {
                finding.date = Date::At(now);
            }
        }
        // To test a cutoff, a request would have to be truncated.
        self.retain(|it| match it.date {
            Date::At(time) => it.ground == Ground::Truncated || is_fresh(time, now),
            Date::Past | Date::New => true,
        });
    }
}

/// Whether something of `time` is less than a week old. A time of zero stands for never.
pub(super) fn is_fresh(time: u64, now: u64) -> bool {
    time > 0 && now.abs_diff(time) < WEEK_MS
}
