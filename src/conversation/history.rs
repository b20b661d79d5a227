//! Taking the caller's newest request: what is new in it, and what was edited.

use std::sync::Arc;

use serde::Serialize;

use super::exchange::Awaited;
use super::journal::{Entry, Events, Journal};
use super::{Conversation, replay};
use crate::dialect::api::{ConversationError, Request};
use crate::model::{Kind, Seq};

/// Each seq that a digest in the history stands for takes memory, and any text can claim to be one. Few sessions
/// come to a tenth of this.
const LAST_EARLIER_SEQ: Seq = Seq(50_000);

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
        let request = Request::read(
            json.into(),
            self.setup.api,
            &self.endpoint,
            &[&self.request],
        )?;
        self.take(Arc::new(request))
    }

    pub(super) fn take(&mut self, request: Arc<Request>) -> Result<Update, ConversationError> {
        let known = self.loaded.as_ref().unwrap_or(&self.journal);
        let (agreed, heard) = (self.agreement(&request), known.parts());
        let first_new = request.parts.get(agreed);
        let is_edit = agreed < heard;
        let update = Update {
            added: request.parts.len() - agreed,
            edited: is_edit
                .then(|| first_new.map_or(request.layout.items.len(), |it| it.items.start)),
        };
        // A reply to the newest request shows that it was accepted, also if the caller did not say so.
        self.land(!is_edit && first_new.is_some_and(|it| it.kind == Kind::Assistant));

        let is_same_machine =
            request.is_same_api(&self.request) && request.system == self.request.system;
        if is_edit || self.loaded.is_some() || !is_same_machine {
            let loaded = self.loaded.take();
            let journal = loaded.as_ref().unwrap_or(&self.journal).edited(agreed);
            self.rebuild(journal, request)?;
            self.sent = self.journal.history_end();
        } else {
            let old = std::mem::replace(&mut self.request, request);
            if !self.request.is_sent_like(&old) {
                self.announce_request();
            }
        }
        if update.added > 0 {
            self.machine.lift();
            let fold = self.journal.lift();
            self.hear_new_parts();
            fold.into_iter().for_each(|entry| self.journal.push(entry));
            self.catch_up();
        }
        Ok(update)
    }

    /// How many parts at the start of `request` are the ones that arrived before.
    pub(super) fn agreement(&self, request: &Request) -> usize {
        let printed = self
            .loaded
            .as_ref()
            .unwrap_or(&self.journal)
            .agreement(request);
        // A saved print is blind to some of what a digest tells, such as a speaker's name.
        let mut pairs = self.request.parts.iter().zip(&request.parts).take(printed);
        let is_comparable = request.api == self.request.api;
        pairs
            .position(|(old, new)| is_comparable && old.whole != new.whole)
            .unwrap_or(printed)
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
        *machine.budget() = std::mem::take(self.machine.budget());
        (self.machine, self.journal, self.request) = (machine, journal, request);
        self.announce_request();
        Ok(())
    }

    fn announce_request(&mut self) {
        let route = self.route();
        self.machine.set_host(self.setup.host(&self.request));
        let fixed = self.request.fixed.texts.clone();
        self.machine.announce(route, self.request.reserve(), fixed);
    }

    fn hear_new_parts(&mut self) {
        let (request, heard) = (self.request.clone(), self.journal.parts());
        let mut known = request.parts.iter().take(heard);
        let mut reply = known.rposition(|it| it.kind == Kind::Assistant);
        for (index, part) in request.parts.iter().enumerate().skip(heard) {
            // In a request that was rescued before, each message keeps the seq that it had in the first.
            let earlier = part.last_seq.filter(|seq| *seq <= LAST_EARLIER_SEQ);
            while Some(self.journal.next_seq()) < earlier {
                self.journal.push(Entry::Gap);
            }
            let entry = match part.kind {
                Kind::Assistant => {
                    reply = Some(index);
                    match std::mem::take(&mut self.reply) {
                        Awaited::Void => Entry::Unsigned(part.print),
                        Awaited::No | Awaited::Yes => Entry::Replied(part.print),
                    }
                }
                Kind::Result => match reply.and_then(|reply| self.answer_recall(reply, index)) {
                    Some(answer) => Entry::Filled(part.print, answer),
                    None => Entry::Heard(part.print),
                },
                _ => Entry::Heard(part.print),
            };
            self.journal.push(entry);
        }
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
