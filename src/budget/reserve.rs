//! The output that requests reserve: what the log shows, what a refusal shows, and what it has been lowered to.

use super::evidence::Subject;
use super::server::{Reserve, nine_tenths};
use super::{Budget, Ground, Policy, Route};
use crate::session::{Session, Size};

impl Budget {
    /// The output that the next request on `route` reserves; 0 if that is unknown.
    pub fn reserve(&self, route: &Route, session: &Session, policy: &Policy) -> u64 {
        let logged = self.logged_reserve(session).map(|reserve| reserve.tokens);
        let announced = policy.reserve.or(session.surface.adapter().hidden_reserve);
        let wanted = if *route == self.route {
            logged.or(announced)
        } else {
            announced.or(logged)
        };
        let cap = self.reserve_cap(route).unwrap_or(u64::MAX);
        wanted.unwrap_or(0).min(cap)
    }

    pub fn reserve_cap(&self, route: &Route) -> Option<u64> {
        self.knowledge(route).server.table.figure(Subject::Reserve)
    }

    /// The next request reserves `tokens`, if it says.
    pub fn expect_reserve(&mut self, tokens: Option<u64>) {
        if let Some(tokens) = tokens {
            self.reserve = Some(Reserve {
                tokens,
                is_hidden: false,
            });
            self.shown = None;
        }
    }

    /// A reserve that was worked out from a window can be worked out again, as another process would.
    pub fn forget_a_derived_reserve(&mut self) {
        let table = &mut self.server_of(&self.route.clone()).table;
        let cap = table.row(Subject::Reserve);
        table.set(
            Subject::Reserve,
            cap.filter(|it| it.ground != Ground::Stated),
        );
    }

    /// The newest request was answered with this smaller reserve, and nothing shows whether that mattered.
    pub fn guess_reserve(&mut self, tokens: u64) {
        self.expect_reserve(Some(tokens));
        let table = &mut self.server_of(&self.route.clone()).table;
        table.record(Subject::Reserve, tokens, Ground::Guessed);
    }

    /// Requests reserve less from now on.
    pub fn lower_reserve(&mut self, route: &Route, tokens: u64, ground: Ground) {
        if *route == self.route {
            self.expect_reserve(Some(tokens));
        }
        self.is_treated = true;
        let table = &mut self.server_of(route).table;
        table.record(Subject::Reserve, tokens, ground);
    }

    /// With a lower reserve, a size that was refused may pass.
    pub fn blame_the_reserve(&mut self, route: &Route) {
        let server = self.server_of(route);
        server.tokens.forget_refusal(&mut server.table);
    }

    /// What the newest request reserved: where neither a refusal nor the log shows that, the adapter's default.
    pub(super) fn logged_reserve(&self, session: &Session) -> Option<Reserve> {
        let reserve = self.reserve.or(self.shown.map(|_| Reserve::default()))?;
        let default = session.surface.adapter().hidden_reserve;
        let wanted = default
            .filter(|_| reserve.is_hidden)
            .unwrap_or(reserve.tokens);
        // A reserve that the clamp has cut says nothing of what a smaller request will reserve. That is judged here,
        // because the adapter may become known only after the refusal.
        let shown = self.shown.filter(|(tokens, size)| {
            let by_the_clamp = nine_tenths(self.left_by_the_clamp(*size, session))..wanted;
            !by_the_clamp.contains(tokens)
        });
        let tokens = shown.map_or(wanted, |(tokens, _)| tokens);
        Some(Reserve { tokens, ..reserve })
    }

    /// The most output that the adapter lets a request of `size` reserve.
    pub(super) fn left_by_the_clamp(&self, size: Size, session: &Session) -> u64 {
        let clamp = session.surface.adapter().clamp.zip(self.server().declared);
        clamp.map_or(u64::MAX, |(clamp, window)| clamp.output(window, size.units))
    }
}
