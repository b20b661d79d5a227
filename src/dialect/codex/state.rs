//! What the rows of a rollout mean as events.
//!
//! A reply is several rows, and only a later row tells whether an injected message is context. So such a row is
//! *held*, and takes a seq by which it can be read back. Its node takes another, with the row that ends the wait.

use std::collections::{BTreeMap, VecDeque};

use super::context::{self, Context};
use super::item::{self, Source};
use super::record::Record;
use super::row::{EventMessage, Header, Row, TurnContext, UsageRecord};
use crate::dialect::undo::UndoneKind;
use crate::dialect::{Events, time};
use crate::model::{Body, Directive, Error, Event, Kind, Message, Op, Seq, Terms, own_kind};
use crate::session::Session;

/// The items behind a node.
pub(super) struct Said {
    pub sources: Vec<Source>,
    pub form: Form,
    pub id: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// One item, or those of one reply.
    Plain,
    /// The user's messages that Codex kept beside its summary, and that summary if it can be read.
    Compacted,
    /// ctxfold wrote it.
    Own,
}

/// A `compacted` row that changed the history, and has not been taken back.
pub(super) struct Change {
    /// Its place among those rows.
    pub nth: usize,
    pub seq: Seq,
    pub kind: UndoneKind,
}

#[derive(Default)]
pub(super) struct State {
    pub nodes: BTreeMap<Seq, Said>,
    pub changes: Vec<Change>,
    /// How many `compacted` rows there have been.
    pub compactions: usize,
    /// The undos still to come, each as the first such row that it takes back.
    pub undos: VecDeque<usize>,
    /// A change that is taken back later has been passed over.
    pub is_passing_over: bool,
    held: Vec<(Source, Message)>,
    pub context: Context,
    /// A subagent's. Its first request may be one that it has inherited.
    name: Option<String>,
    provider: String,
    pub model: String,
    pub window: Option<u64>,
    /// The route, its window or the context is not what the session knows.
    pub is_stale: bool,
    turn: u64,
    pub has_ordinals: bool,
    /// The newest row's, where it has one.
    pub ordinal: Option<u64>,
    /// What the thread has cost so far, in Codex's JSON.
    pub total_usage: Option<String>,
}

/// The events of one row.
pub(super) struct Taken {
    events: Events,
    pub next: Seq,
    time: u64,
}

impl Taken {
    /// Adds an event that takes no seq.
    fn note(&mut self, body: Body) {
        self.events.push(Event {
            seq: self.next,
            count: 0,
            time: self.time,
            body,
        });
    }

    pub fn push(&mut self, body: Body) {
        self.note(body);
        self.events
            .last_mut()
            .into_iter()
            .for_each(|it| it.count = 1);
        self.next.0 += 1;
    }
}

impl State {
    pub fn new(header: &Header, undos: Vec<usize>) -> Self {
        let mut state = Self {
            undos: undos.into(),
            provider: header.model_provider.0.clone().unwrap_or_default(),
            name: header.agent_path.0.clone(),
            has_ordinals: header.has_ordinals(),
            ..Self::default()
        };
        let prompt = header.base_instructions.0.as_ref();
        state.is_stale = prompt.is_some_and(|prompt| state.context.add(&prompt.text));
        state
    }

    /// An `Err` changes nothing.
    pub fn take(&mut self, bytes: &[u8], session: &Session) -> Result<Events, Error> {
        let Some(row) = Row::parse(bytes) else {
            return Ok(Events::new());
        };
        let record = Record::of(&row)?;
        let time = row.timestamp.and_then(time::millis);
        let mut taken = Taken {
            events: Events::new(),
            next: session.next_seq,
            time: time.unwrap_or(0).max(session.time),
        };
        if let Some(name) = self.name.clone().filter(|_| session.title.is_none()) {
            taken.note(Body::Title(name));
        }
        match row.kind {
            "response_item" => self.item(bytes, &row, session, &mut taken)?,
            "compacted" => self.compacted(bytes, &row, record.as_ref(), session, &mut taken)?,
            "inter_agent_communication" => {
                return Err(Error::Unsupported(
                    "it holds messages between agents in a form that ctxfold does not read; fork it in a current Codex, and give that session".into(),
                ));
            }
            "turn_context" | "world_state" => {
                self.settle_context(true, &mut taken);
                let context = row.payload().filter(|_| row.kind == "turn_context");
                self.switch(context, &mut taken);
            }
            "token_usage_record" => {
                let usage = row.payload::<UsageRecord>().map(|it| it.usage.input_tokens);
                self.settle_reply(usage, &mut taken);
            }
            "event_msg" => row
                .event()
                .into_iter()
                .for_each(|it| self.event(it, &mut taken)),
            "session_meta" => {
                self.settle(&mut taken);
                self.refresh(&mut taken);
            }
            _ => {}
        }
        if let Some(text) = record.and_then(|record| record.directive) {
            self.settle(&mut taken);
            taken.push(Directive::read(&text).map_or(Body::Other, Body::Directive));
        }
        // The first row also comes last.
        if row.kind != "session_meta" || row.ordinal > self.ordinal {
            self.ordinal = row.ordinal;
        }
        Ok(taken.events)
    }

    fn item(
        &mut self,
        bytes: &[u8],
        row: &Row,
        session: &Session,
        taken: &mut Taken,
    ) -> Result<(), Error> {
        let sent = item::as_sent(row.payload.get(), row.metadata.map(|it| it.get()));
        // Older versions kept their snapshots of the project among the items, and never sent them.
        if sent.starts_with(r#"{"type":"ghost_snapshot""#) {
            return Ok(());
        }
        let message = item::read(&sent, &self.model)?;
        let is_reply = message.kind == Kind::Assistant;
        let is_held = is_reply || context::may_be(&message);
        if !is_held || is_reply != self.holds_a_reply() {
            self.settle(taken);
        }
        if session.title.is_none()
            && self.name.is_none()
            && let Some(title) = Body::title_of(&message)
        {
            taken.note(title);
        }
        let source = Source::new((taken.next, bytes), row.payload, row.metadata, true);
        if is_held {
            self.held.push((source, message));
            taken.push(Body::Other);
        } else {
            self.say(vec![(source, message)], Form::Plain, Op::Append, taken);
        }
        Ok(())
    }

    fn event(&mut self, event: EventMessage, taken: &mut Taken) {
        match event.kind {
            "task_started" | "turn_started" => {
                self.settle(taken);
                let window = event.model_context_window.0.or(self.window);
                self.is_stale |= std::mem::replace(&mut self.window, window) != window;
                self.turn += 1;
                taken.note(Body::TurnStart(self.turn));
            }
            "task_complete" | "turn_complete" | "turn_aborted" => {
                self.settle(taken);
                self.refresh(taken);
                let (turn, failure) = (self.turn, event.error.0.map(Into::into));
                taken.note(Body::TurnEnd { turn, failure });
            }
            "token_count" => {
                // After a refusal, Codex counts the whole window and no input.
                let count = event
                    .info
                    .0
                    .filter(|it| it.last_token_usage.input_tokens > 0);
                if let Some(count) = count {
                    self.settle_reply(Some(count.last_token_usage.input_tokens), taken);
                    self.total_usage = Some(count.total_token_usage.get().into());
                }
            }
            _ => {}
        }
    }

    fn switch(&mut self, context: Option<TurnContext>, taken: &mut Taken) {
        let Some(TurnContext { model, cwd }) = context else {
            return;
        };
        if let Some(model) = model.filter(|model| *model != self.model) {
            (self.model, self.is_stale) = (model, true);
        }
        cwd.into_iter()
            .for_each(|cwd| taken.note(Body::Folder(cwd)));
    }

    fn holds_a_reply(&self) -> bool {
        self.held
            .first()
            .is_some_and(|(_, it)| it.kind == Kind::Assistant)
    }

    /// Ends the wait of whatever is held.
    pub fn settle(&mut self, taken: &mut Taken) {
        self.settle_reply(None, taken);
        self.settle_context(false, taken);
    }

    fn settle_reply(&mut self, usage: Option<u64>, taken: &mut Taken) {
        if !self.holds_a_reply() {
            return;
        }
        self.refresh(taken);
        let reply = std::mem::take(&mut self.held);
        self.say(reply, Form::Plain, Op::Append, taken);
        if let Some(Body::Node { prompt_tokens, .. }) =
            taken.events.last_mut().map(|it| &mut it.body)
        {
            *prompt_tokens = usage.filter(|tokens| *tokens > 0);
        }
    }

    /// Codex writes a snapshot of its context straight after the messages that tell the model of it.
    fn settle_context(&mut self, is_before_a_snapshot: bool, taken: &mut Taken) {
        if self.holds_a_reply() {
            return;
        }
        let held = std::mem::take(&mut self.held);
        let is_context = is_before_a_snapshot || held.iter().any(|(_, it)| context::is_surely(it));
        for (source, message) in held {
            if is_context {
                self.add_context(&message);
            } else {
                self.say(vec![(source, message)], Form::Plain, Op::Append, taken);
            }
        }
    }

    pub fn add_context(&mut self, message: &Message) {
        // A notice of the moment, such as which commands run, is not said again.
        if message.kind == Kind::Notice && !context::is_surely(message) {
            return;
        }
        for block in &message.blocks {
            self.is_stale |= self.context.add(&block.text());
        }
    }

    /// Tells the session what requests now carry. Sizing that is dear, so it waits until a request has been made.
    pub fn refresh(&mut self, taken: &mut Taken) {
        if !std::mem::take(&mut self.is_stale) {
            return;
        }
        // What a server made of a folded history says nothing of the whole one, so it goes to a route of its own.
        let folded = if self.is_passing_over {
            " (folded)"
        } else {
            ""
        };
        let (provider, model) = (format!("{}{folded}", self.provider), self.model.clone());
        taken.note(Body::Window {
            provider: provider.clone(),
            model: model.clone(),
            tokens: self.window,
        });
        taken.note(Body::Request {
            provider,
            model,
            reserve: None,
            fixed: self.context.texts(),
        });
    }

    /// Adds the node that these items are.
    pub fn say(&mut self, items: Vec<(Source, Message)>, form: Form, op: Op, taken: &mut Taken) {
        let id = format!("item-{}", taken.next);
        self.say_as(id, items, form, op, taken);
    }

    pub fn say_as(
        &mut self,
        id: String,
        items: Vec<(Source, Message)>,
        form: Form,
        op: Op,
        taken: &mut Taken,
    ) {
        let (sources, messages) = items.into_iter().unzip();
        let said = Said { sources, form, id };
        let body = said.body(messages, op);
        self.nodes.insert(taken.next, said);
        taken.push(body);
    }
}

impl Said {
    /// `messages` are those of its items.
    pub fn body(&self, messages: Vec<Message>, op: Op) -> Body {
        let mut message = match self.form {
            Form::Compacted => super::compaction::message(messages),
            _ => messages
                .into_iter()
                .reduce(Message::followed_by)
                .unwrap_or_default(),
        };
        if self.form == Form::Own {
            message.kind = own_kind(&self.id).unwrap_or(Kind::Result);
            (message.terms, message.notice) = (Terms::default(), None);
        }
        message.id = Some(self.id.clone());
        Body::node(message, op)
    }
}
