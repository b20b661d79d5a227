//! The machine's door for a host with no log of its requests, whose caller says how each one went.

use super::Machine;
use crate::model::{Error, Event};

impl Machine {
    /// Takes a message of the caller's history. A reply there may come from any model, and from before any
    /// fold, so it proves nothing about today's limit.
    pub(crate) fn hear(&mut self, event: &Event) -> Result<(), Error> {
        self.aim_at_logged_route();
        self.session.apply(event)?;
        self.budget.asked = self.session.size();
        Ok(())
    }

    /// A new request is about to be sent, so earlier attempts were not about it.
    pub(crate) fn begin_request(&mut self) {
        self.memory.start_turn();
        self.budget.asked = self.session.size();
    }

    /// The request as it stands was answered.
    pub(crate) fn answered(&mut self, prompt_tokens: Option<u64>) {
        let size = self.session.size();
        self.budget.accept(size, prompt_tokens, &self.session);
        self.memory.note_answer();
    }

    /// Whether a tool call or a result has no partner. In a live session, the newest calls may still get theirs.
    pub(crate) fn is_unpaired(&self) -> bool {
        let units = self.session.units();
        units.has_orphan() || units.has_running_calls() && !self.host.live
    }

    /// Takes over what `other` has learned of servers.
    pub(crate) fn inherit(&mut self, other: &mut Self) {
        self.budget = std::mem::take(&mut other.budget);
    }
}
