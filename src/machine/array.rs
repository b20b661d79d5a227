//! The machine's door for a host with no log of its requests, whose caller says how each one went.

use super::Machine;
use crate::model::{Body, Error, Event, Kind, Message, Op};

impl Machine {
    /// Takes a message of the caller's history. A reply there may come from any model, and from before any
    /// fold, so it proves nothing about today's limit.
    pub(crate) fn hear(&mut self, event: &Event) -> Result<(), Error> {
        self.session.apply(event)?;
        self.budget.asked = self.session.size();
        Ok(())
    }

    /// A new request is about to be sent, so earlier attempts were not about it.
    pub(crate) fn begin_request(&mut self) {
        self.memory.attempts = 0;
        self.budget.asked = self.session.size();
    }

    /// The request as it stands was answered.
    pub(crate) fn answered(&mut self, prompt_tokens: Option<u64>) {
        let message = Message {
            kind: Kind::Assistant,
            id: None,
            blocks: Vec::new(),
            answers: None,
            failed: false,
            notice: None,
        };
        let reply = Event {
            seq: self.session.next_seq,
            count: 0,
            time: 0,
            body: Body::Node {
                message,
                op: Op::Append,
                prompt_tokens,
                price: 0,
            },
        };
        let (size, classifier) = (self.session.size(), self.config.classifier());
        self.budget.observe(&reply, size, &self.session, classifier);
        self.memory.attempts = 0;
    }

    /// Takes over what `other` has learned of servers.
    pub(crate) fn inherit(&mut self, other: &mut Self) {
        self.budget = std::mem::take(&mut other.budget);
    }
}
