//! The findings that conversations share, as one versioned text that a shell keeps for them.
//!
//! Only what a server has shown gets here: a limit that it stated, and each sighting of silent truncation. For each
//! route the newer of two statements wins. So one that is lost when two processes write at once comes back with its
//! session's next trade, and no lock is needed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Route;
use super::evidence::{Date, Finding, Ground, Subject, Table, is_fresh};
use super::server::Server;
use super::usage::is_same_cutoff;

const VERSION: u64 = 1;
/// Each key of a proxy's clients is a route of its own. Beyond this many, those of which least is known go.
const MOST_ROUTES: usize = 4096;
/// Two sightings that agree are enough, and a few more leave room for some that do not.
const MOST_SIGHTINGS: usize = 8;

/// The limits that a route's server has stated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Statement {
    #[serde(skip_serializing_if = "Option::is_none")]
    window: Option<u64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    counts_reserve: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    bytes: Option<u64>,
}

impl Statement {
    /// What `server` has said while the shell was listening.
    fn of(server: &Server) -> Self {
        let figure = |subject| statement(&server.table, subject).map(|it| it.figure);
        let window = figure(Subject::Window);
        Self {
            window,
            counts_reserve: server.counts_reserve && window.is_some(),
            bytes: figure(Subject::Body),
        }
    }

    fn teach(self, server: &mut Server, date: Date) {
        for (subject, figure) in [(Subject::Window, self.window), (Subject::Body, self.bytes)] {
            let taught = figure.filter(|figure| *figure > 0).map(|figure| Finding {
                figure,
                ground: Ground::Stated,
                date,
            });
            // What this conversation alone believes is not for others to withdraw.
            if taught.is_some() || statement(&server.table, subject).is_some() {
                server.table.set(subject, taught);
            }
        }
        if self.window.is_some() {
            server.counts_reserve = self.counts_reserve;
        }
    }
}

fn statement(table: &Table, subject: Subject) -> Option<Finding> {
    let row = table.row(subject);
    row.filter(|it| it.ground == Ground::Stated && it.date != Date::Past)
}

/// One conversation has found that the server truncates.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Sighting {
    by: String,
    tokens: u64,
    at: u64,
}

/// Who trades, and under what circumstances.
#[derive(Clone, Copy)]
pub(crate) struct Trader<'a> {
    /// The conversation's id.
    pub id: &'a str,
    /// The window that the host declares for the route.
    pub declared: Option<u64>,
    /// A hash of the address and the credential behind the route.
    pub account: Option<&'a str>,
    /// The shell's time, in milliseconds since 1970.
    pub now: u64,
}

/// Everything that a conversation knows of one route, and what it last traded.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Knowledge {
    pub server: Server,
    /// The window that the user chose for the route. It does not expire.
    pub chosen: Option<u64>,
    chosen_at: u64,
    traded: Statement,
    /// When that was stated or withdrawn; 0 if never.
    learned_at: u64,
    traded_cutoff: Option<u64>,
}

impl Knowledge {
    /// The user's word replaces all that was learned.
    pub fn choose(&mut self, window: Option<u64>, now: u64) {
        self.server.forget_limits();
        self.chosen = window;
        self.chosen_at = now.max(self.chosen_at.saturating_add(1));
    }

    /// Starts afresh, so that the store's record counts again.
    pub fn restart(&mut self) {
        self.server.forget_what_is_kept_to();
        self.traded_cutoff = None;
        if Statement::of(&self.server) == Statement::default() {
            (self.traded, self.learned_at) = (Statement::default(), 0);
        }
    }

    fn trade(&mut self, record: &mut Record, trader: Trader) {
        let table = &self.server.table;
        let is_new = |subject| statement(table, subject).is_some_and(|it| it.date == Date::New);
        let has_news = is_new(Subject::Window)
            || is_new(Subject::Body)
            || Statement::of(&self.server) != self.traded;
        if has_news {
            self.learned_at = trader.now.max(record.learned_at.saturating_add(1));
        }
        self.server.table.age(trader.now);

        self.trade_choice(record, trader.now);
        self.trade_statement(record, trader);
        if record.is_about(trader) || self.server.table.row(Subject::Cutoff).is_some() {
            self.trade_sightings(record, trader);
        }
        let window = record.statement.window.unwrap_or(u64::MAX);
        record.answered = record.answered.max(self.server.answered).min(window);
        self.server.answered = record.answered;
    }

    fn trade_choice(&mut self, record: &mut Record, now: u64) {
        if self.chosen_at > record.chosen_at {
            (record.chosen, record.chosen_at) = (self.chosen, self.chosen_at);
            self.learned_at = now.max(record.learned_at.saturating_add(1));
            record.sightings.clear();
        } else {
            (self.chosen, self.chosen_at) = (record.chosen, record.chosen_at);
            let is_older = |date| matches!(date, Date::At(time) if time < record.chosen_at);
            self.server.table.retain(|it| !is_older(it.date));
        }
    }

    fn trade_statement(&mut self, record: &mut Record, trader: Trader) {
        let dated = |time| Some(time).filter(|time| is_fresh(*time, trader.now));
        let (ours, theirs) = (dated(self.learned_at), dated(record.learned_at));
        if ours > theirs {
            record.claim(trader);
            (record.statement, record.learned_at) = (Statement::of(&self.server), self.learned_at);
        } else if ours < theirs && record.is_about(trader) {
            record
                .statement
                .teach(&mut self.server, Date::At(record.learned_at));
            self.learned_at = record.learned_at;
        }
        self.traded = Statement::of(&self.server);
    }

    fn trade_sightings(&mut self, record: &mut Record, trader: Trader) {
        record.sightings.retain(|it| is_fresh(it.at, trader.now));
        let table = &mut self.server.table;
        match (self.traded_cutoff, table.figure(Subject::Cutoff)) {
            (traded, Some(tokens)) if traded != Some(tokens) => {
                record.claim(trader);
                record.sightings.retain(|it| it.by != trader.id);
                let (by, at) = (trader.id.into(), trader.now);
                record.sightings.insert(0, Sighting { by, tokens, at });
                record.sightings.truncate(MOST_SIGHTINGS);
            }
            (Some(disproved), None) => {
                let stands = |it: &Sighting| !is_same_cutoff(it.tokens, disproved);
                record.sightings.retain(stands);
            }
            (None, None) => table.set(Subject::Cutoff, record.cutoff_for(trader.id)),
            (_, Some(_)) => {}
        }
        self.traded_cutoff = table.figure(Subject::Cutoff);
    }
}

/// Released stores also hold guesses. Those are passed over, since they bind nobody else.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Record {
    learned_at: u64,
    /// The declared window and the account then. Under others, the user has changed the route since.
    #[serde(skip_serializing_if = "Option::is_none")]
    declared: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    account: Option<String>,
    #[serde(flatten)]
    statement: Statement,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sightings: Vec<Sighting>,
    #[serde(skip_serializing_if = "Option::is_none")]
    chosen: Option<u64>,
    chosen_at: u64,
    /// The most tokens that the server has answered. It changes with every request, so no file holds it.
    #[serde(skip)]
    answered: u64,
}

impl Record {
    fn is_about(&self, trader: Trader) -> bool {
        fn agree<T: PartialEq>(one: Option<T>, other: Option<T>) -> bool {
            one.zip(other).is_none_or(|(one, other)| one == other)
        }
        agree(self.declared, trader.declared) && agree(self.account.as_deref(), trader.account)
    }

    /// Makes it a record of the trader's circumstances.
    fn claim(&mut self, trader: Trader) {
        if !self.is_about(trader) {
            (self.statement, self.learned_at) = (Statement::default(), 0);
            self.sightings.clear();
        }
        (self.declared, self.account) = (trader.declared, trader.account.map(String::from));
    }

    /// The cutoff that this conversation has found itself, or that two others have.
    fn cutoff_for(&self, id: &str) -> Option<Finding> {
        let is_borne_out = |one: &Sighting| {
            let mut others = self.sightings.iter().filter(|other| other.by != one.by);
            others.any(|other| is_same_cutoff(one.tokens, other.tokens))
        };
        let mut sightings = self.sightings.iter();
        let sighting = sightings.find(|it| it.tokens > 0 && (it.by == id || is_borne_out(it)))?;
        Some(Finding {
            figure: sighting.tokens,
            ground: Ground::Truncated,
            date: Date::At(sighting.at),
        })
    }

    /// When it last learned anything, if that still counts. A choice always does.
    fn freshness(&self, now: u64) -> Option<u64> {
        let times = self.sightings.iter().map(|it| it.at);
        let newest = times.fold(self.learned_at, u64::max);
        let learned = is_fresh(newest, now).then_some(newest);
        let chosen = self.chosen.map(|_| u64::MAX);
        chosen.or(learned).or((self.answered > 0).then_some(0))
    }
}

/// A record as the text holds it.
#[derive(Serialize, Deserialize)]
struct Row {
    #[serde(flatten)]
    route: Route,
    #[serde(flatten)]
    record: Record,
}

#[derive(Serialize, Deserialize)]
struct Text {
    version: u64,
    routes: Vec<Row>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Text", into = "Text")]
pub(crate) struct Store(BTreeMap<Route, Record>);

impl From<Text> for Store {
    fn from(text: Text) -> Self {
        let rows = text.routes.into_iter();
        Self(rows.map(|row| (row.route, row.record)).collect())
    }
}

impl From<Store> for Text {
    fn from(Store(records): Store) -> Self {
        let records = records.into_iter();
        let told = records
            .filter(|(_, it)| it.learned_at > 0 || it.chosen_at > 0 || !it.sightings.is_empty());
        Self {
            version: VERSION,
            routes: told.map(|(route, record)| Row { route, record }).collect(),
        }
    }
}

/// All that one conversation has learned, in the form in which it is saved.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Learned(pub(super) Vec<(Route, Knowledge)>);

/// A conversation's first saved form held a store of its own, which had no clock.
impl From<Store> for Learned {
    fn from(Store(records): Store) -> Self {
        let known = |record: Record| {
            let mut known = Knowledge {
                chosen: record.chosen,
                ..Knowledge::default()
            };
            record.statement.teach(&mut known.server, Date::New);
            known
        };
        Self(
            records
                .into_iter()
                .map(|(route, it)| (route, known(it)))
                .collect(),
        )
    }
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

    /// Brings the store and `known` up to date with each other. Says whether the store's text has changed.
    pub(super) fn trade(&mut self, route: &Route, known: &mut Knowledge, trader: Trader) -> bool {
        let record = self.0.entry(route.clone()).or_default();
        let mut before = record.clone();
        known.trade(record, trader);
        before.answered = record.answered;
        let has_changed = *record != before;
        if has_changed || self.0.len() > MOST_ROUTES {
            self.prune(trader.now);
        }
        has_changed
    }

    fn prune(&mut self, now: u64) {
        self.0.retain(|_, record| record.freshness(now).is_some());
        if self.0.len() > MOST_ROUTES {
            let mut records: Vec<_> = std::mem::take(&mut self.0).into_iter().collect();
            records.sort_by_key(|(_, record)| std::cmp::Reverse(record.freshness(now)));
            // Halving makes room for many, so that a full store is not sorted at every request.
            self.0.extend(records.into_iter().take(MOST_ROUTES / 2));
        }
    }
}
