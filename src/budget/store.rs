//! The limits that sessions share, as one versioned text that a shell keeps for them.
//!
//! For each route the newer of two records wins. So a record that is lost when two processes write at once
//! comes back with its session's next exchange, and no lock is needed.

use serde::{Deserialize, Serialize};

use super::Route;
use super::gauge::Bracket;
use super::server::Server;

const VERSION: u64 = 1;

/// A limit that is kept to is never disproved. After a week it is tested again, in case the server was upgraded.
const LIFETIME_MS: u64 = 7 * 24 * 60 * 60 * 1000;

/// What a route's server has shown, in the form in which it is shared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Lesson {
    #[serde(skip_serializing_if = "Option::is_none")]
    window: Option<u64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    counts_reserve: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    truncates_at: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tokens_between: Option<Bracket>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes_between: Option<Bracket>,
}

impl Lesson {
    pub fn of(server: &Server) -> Self {
        Self {
            window: server.tokens.stated,
            counts_reserve: server.counts_reserve && server.tokens.stated.is_some(),
            truncates_at: server.usage.truncates_at,
            tokens_between: server.tokens.proven,
            bytes: server.bytes.stated,
            bytes_between: server.bytes.proven,
        }
    }

    fn teach(self, server: &mut Server) {
        let real = |limit: Option<u64>| limit.filter(|limit| *limit > 0);
        server.tokens.adopt(real(self.window), self.tokens_between);
        server.bytes.adopt(real(self.bytes), self.bytes_between);
        server.counts_reserve = self.counts_reserve;
        server.usage.truncates_at = real(self.truncates_at);
    }
}

/// Everything that a session knows of one route, and since when. Times are milliseconds since 1970.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Knowledge {
    pub server: Server,
    /// When the server's [`Lesson`] last changed; 0 if never.
    learned_at: u64,
    /// It changed in a session whose events have no times, and gets that of the next exchange with the store.
    is_undated: bool,
    /// The window that the user chose for the route. It does not expire.
    pub chosen: Option<u64>,
    chosen_at: u64,
}

impl Knowledge {
    /// Notes that the server has shown something at `time`.
    pub fn stamp(&mut self, time: u64) {
        self.is_undated = time == 0;
        self.learned_at = time.max(self.learned_at.saturating_add(1));
    }

    /// Starts afresh, so that the store's record counts again.
    pub fn restart(&mut self) {
        self.server.forget_what_is_kept_to();
        if Lesson::of(&self.server) == Lesson::default() {
            (self.learned_at, self.is_undated) = (0, false);
        }
    }

    /// The user's word replaces all that was learned.
    pub fn choose(&mut self, window: Option<u64>, now: u64) {
        self.server.tokens.forget_limits();
        self.server.bytes.forget_limits();
        Lesson::default().teach(&mut self.server);
        self.stamp(now);
        self.chosen = window;
        self.chosen_at = now.max(self.chosen_at.saturating_add(1));
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    #[serde(flatten)]
    route: Route,
    #[serde(default)]
    learned_at: u64,
    /// The declared window then. Under another one, the user has changed the route since.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    declared: Option<u64>,
    #[serde(flatten)]
    lesson: Lesson,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    chosen: Option<u64>,
    #[serde(default)]
    chosen_at: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Store {
    version: u64,
    routes: Vec<Record>,
}

/// Why a store cannot be used.
#[derive(Debug, thiserror::Error)]
pub(crate) enum StoreError {
    #[error(
        "the store of limits has version {0}, and this ctxfold reads version {VERSION}; it is left alone until you update ctxfold"
    )]
    Newer(u64),
    #[error("the store of limits cannot be read ({0}); limits are learned afresh")]
    Corrupt(#[from] serde_json::Error),
}

impl Default for Store {
    fn default() -> Self {
        Self {
            version: VERSION,
            routes: Vec::new(),
        }
    }
}

impl Store {
    /// A blank text is an empty store.
    pub fn parse(text: &str) -> Result<Self, StoreError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        let text = text.trim_start_matches('\u{feff}').trim();
        if text.is_empty() {
            return Ok(Self::default());
        }
        match serde_json::from_str::<Versioned>(text)?.version {
            ..=VERSION => Ok(serde_json::from_str(text)?),
            newer => Err(StoreError::Newer(newer)),
        }
    }

    pub fn text(&self) -> Option<String> {
        serde_json::to_string_pretty(self).ok().map(|it| it + "\n")
    }

    /// Brings the store and `known` up to date with each other. Says whether the store has changed.
    pub(super) fn exchange(
        &mut self,
        route: &Route,
        known: &mut Knowledge,
        declared: Option<u64>,
        now: u64,
    ) -> bool {
        if known.is_undated {
            known.stamp(now);
        }
        let is_fresh = |time: u64| time > 0 && now.abs_diff(time) < LIFETIME_MS;
        if known.learned_at > 0 && !is_fresh(known.learned_at) {
            known.restart();
        }

        let position = self.routes.iter().position(|it| it.route == *route);
        let stored = position.and_then(|at| self.routes.get(at)).cloned();
        let mut record = stored.unwrap_or_else(|| Record {
            route: route.clone(),
            learned_at: 0,
            declared,
            lesson: Lesson::default(),
            chosen: None,
            chosen_at: 0,
        });
        let before = record.clone();

        let is_redeclared = matches!((record.declared, declared), (Some(a), Some(b)) if a != b);
        let is_newer = is_fresh(record.learned_at) && record.learned_at >= known.learned_at;
        if !is_newer && is_fresh(known.learned_at) {
            record.lesson = Lesson::of(&known.server);
            (record.learned_at, record.declared) = (known.learned_at, declared);
        } else if is_newer && record.learned_at > known.learned_at && !is_redeclared {
            record.lesson.teach(&mut known.server);
            known.learned_at = record.learned_at;
        }
        if known.chosen_at > record.chosen_at {
            (record.chosen, record.chosen_at) = (known.chosen, known.chosen_at);
        } else {
            (known.chosen, known.chosen_at) = (record.chosen, record.chosen_at);
        }

        if record == before {
            return false;
        }
        self.routes.retain(|other| {
            other.route != *route && (is_fresh(other.learned_at) || other.chosen.is_some())
        });
        self.routes.push(record);
        true
    }
}
