//! Which route a request is sized for, the limit that it is held to, and sharing that with other sessions.

use super::{Command, Machine};
use crate::budget::{Goal, Policy, Route, Store, StoreError, Trader};
use crate::config::Mode;
use crate::dialect::adapter;
use crate::model::Adapter;
use crate::session::{History, Id, Log};

impl Machine {
    /// The route of the next request.
    pub(super) fn route(&self) -> &Route {
        self.host.route.as_ref().unwrap_or(&self.budget.route)
    }

    pub(super) fn goal(&self, route: &Route) -> Goal {
        self.budget.goal(route, &self.session, &self.policy(route))
    }

    pub(super) fn policy(&self, route: &Route) -> Policy {
        let options = &self.config.options;
        let for_the_next = |figure: Option<u64>| sane(figure).filter(|_| route == self.route());
        Policy {
            fit_ratio: options.fit_ratio,
            target_ratio: options.target_ratio,
            fallback: options.window_fallback,
            declared: for_the_next(self.host.declared_window),
            setting: sane(options.window),
            given: sane(self.host.given_window),
            reserve: for_the_next(self.host.reserve),
            wants_proof: false,
            is_steady: false,
            fold_at: None,
        }
    }

    /// Sizes the surface as the next request will send it.
    pub(super) fn aim_at_next_route(&mut self) {
        let (model, adapter) = self.aim(self.route());
        self.session.surface.aim(model, adapter);
    }

    /// Sizes the surface as the newest request sent it.
    pub(super) fn aim_at_logged_route(&mut self) {
        let (model, adapter) = self.aim(&self.budget.route);
        self.session.surface.aim(model, adapter);
    }

    fn aim(&self, route: &Route) -> (Id, Adapter) {
        let is_next = route.provider == self.route().provider;
        let named = self.host.adapter.as_ref().filter(|_| is_next);
        let name = named.or(self.budget.adapters.get(&route.provider));
        let model = Id::of_all([&route.provider, "\n", &route.model]);
        (model, adapter(&route.provider, name.map(String::as_str)))
    }

    /// Brings `store` and this machine up to date with what the other knows of servers' limits. Says whether the
    /// store has changed.
    pub(crate) fn trade_limits(&mut self, store: &mut Store, now: u64) -> bool {
        if self.host.live {
            self.budget.resume();
        }
        let route = self.route().clone();
        let trader = Trader {
            id: &self.session.id,
            declared: sane(self.host.declared_window),
            account: self.host.account.as_deref(),
            // Zero stands for never.
            now: now.max(1),
        };
        self.budget.share(store, &route, trader)
    }

    /// A refusal's figures count only once it is sure that they are the server's own.
    pub(super) fn rule_out_an_echo(&mut self, log: &dyn Log) {
        let history = History {
            session: &self.session,
            log,
            reader: self.dialect.as_ref(),
        };
        self.budget
            .rule_out_an_echo(history, self.config.classifier());
    }

    pub(super) fn share_limits(&mut self, text: &str, now: u64) -> Command {
        let (mut store, error) = match Store::parse(text) {
            Ok(store) => (store, None),
            Err(error) => (Store::default(), Some(error)),
        };
        let has_changed = self.trade_limits(&mut store, now);
        let is_ours_to_write = !matches!(error, Some(StoreError::Newer(_)))
            && self.config.options.mode != Mode::Diagnose;
        Command::Limits {
            store: store.text().filter(|_| has_changed && is_ours_to_write),
            warning: error.map(|error| error.to_string()),
        }
    }

    pub(super) fn set_limit(&mut self, window: Option<u64>, now: u64, log: &dyn Log) -> Command {
        self.budget.choose(&self.route().clone(), sane(window), now);
        self.memory.note_answer();
        Command::Status {
            status: Box::new(self.status(Some(log))),
        }
    }
}

/// Zero stands for unknown, and the bound keeps every sum of sizes from overflowing.
pub(super) fn sane(tokens: Option<u64>) -> Option<u64> {
    let tokens = tokens.filter(|tokens| *tokens > 0)?;
    Some(tokens.min(u32::MAX.into()))
}
