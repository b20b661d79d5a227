//! Taking the caller's newest request: what is new in it, and what was edited.

use std::sync::Arc;

use serde::Serialize;

use super::exchange::Awaited;
use super::journal::{Entry, Events, Journal};
use super::{Conversation, replay};
use crate::dialect::api::{ConversationError, Request};
use crate::model::Kind;

/// How a history differs from the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Update {
    /// How many messages are new or edited. Each tool result counts as one, and so does a whole reply.
    pub added: usize,
    /// The index in the caller's list from which on messages were changed or removed. Folds that drew on those
    /// are taken back.
    pub edited: Option<usize>,
}

impl Conversation {
    /// Takes the caller's whole history, as a request body or a bare array, and folds nothing.
    ///
    /// Messages that were seen before are not read again. Cache marks, white space, and a string in place of one
    /// text block are no edit.
    pub fn update(&mut self, json: impl Into<String>) -> Result<Update, ConversationError> {
        let request = Request::read(json.into(), self.setup.api, &[&self.request])?;
        let update = self.take(Arc::new(request))?;
        self.trade_saved_limits();
        Ok(update)
    }

    pub(super) fn take(&mut self, request: Arc<Request>) -> Result<Update, ConversationError> {
        let known = self.loaded.as_ref().unwrap_or(&self.journal);
        let (agreed, heard) = (known.agreement(&request), known.parts());
        let first_new = request.parts.get(agreed);
        let is_edit = agreed < heard;
        let update = Update {
            added: request.parts.len() - agreed,
            edited: is_edit
                .then(|| first_new.map_or(request.layout.items.len(), |it| it.items.start)),
        };
        // A reply to the newest request shows that it was accepted, also if the caller did not say so.
        self.land(!is_edit && first_new.is_some_and(|it| it.kind == Kind::Assistant));

        let is_same_machine = request.is_same_api(&self.request)
            && request.system == self.request.system
            && request.results_can_be_shortened() == self.request.results_can_be_shortened();
        if is_edit || self.loaded.is_some() || !is_same_machine {
            let loaded = self.loaded.take();
            let journal = loaded.as_ref().unwrap_or(&self.journal).edited(agreed);
            self.rebuild(journal, request)?;
        } else {
            let old = std::mem::replace(&mut self.request, request);
            if !self.request.is_sent_like(&old) {
                self.announce_request();
            }
        }
        self.hear_new_parts();
        Ok(update)
    }

    /// Starts a new machine on `journal`. What was learned of the server stays.
    pub(super) fn rebuild(
        &mut self,
        journal: Journal,
        request: Arc<Request>,
    ) -> Result<(), ConversationError> {
        let corrupt = |cause: &str| ConversationError::CorruptState(cause.into());
        if !journal.shortens_only_results(&request) {
            return Err(corrupt("an excerpt of a result stands for another message"));
        }
        let mut machine = replay::start(&self.setup, &request);
        let events = Events {
            journal: &journal,
            request: &request,
        };
        replay::catch_up(&mut machine, events).ok_or_else(|| corrupt("a fold cannot be read"))?;
        if let Some(marks) = &self.marks {
            let loaded = machine.load_marks(marks);
            loaded.map_err(|_| corrupt("its checkpoints cannot be read"))?;
        }
        machine.inherit(&mut self.machine);
        (self.machine, self.journal, self.request) = (machine, journal, request);
        self.announce_request();
        Ok(())
    }

    fn announce_request(&mut self) {
        let (route, reserve) = (self.route(), self.lowered_reserve());
        let reserve = reserve.or(self.request.reserve());
        let announced = replay::announce_request(&mut self.machine, &self.request, route, reserve);
        debug_assert!(announced.is_some());
    }

    fn hear_new_parts(&mut self) {
        let request = self.request.clone();
        let newest_reply = request.newest_reply();
        for (index, part) in request.parts.iter().enumerate().skip(self.journal.parts()) {
            let entry = match part.kind {
                Kind::Assistant if std::mem::take(&mut self.reply) == Awaited::Void => {
                    Entry::Unsigned
                }
                Kind::Assistant => Entry::Replied,
                _ => Entry::Heard,
            };
            self.journal.push(entry(part.print));
            // At once, so that the answer cannot quote a later message.
            if let Some(reply) = newest_reply.filter(|it| *it < index && part.kind == Kind::Result)
            {
                self.answer_recall(reply, index);
            }
        }
        self.catch_up();
    }

    /// Shows the machine the journal's new entries, which were all read or written just now.
    pub(super) fn catch_up(&mut self) {
        let events = Events {
            journal: &self.journal,
            request: &self.request,
        };
        let caught_up = replay::catch_up(&mut self.machine, events);
        debug_assert!(caught_up.is_some(), "the machine refused an entry");
    }
}
