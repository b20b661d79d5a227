//! What a log adds up to: its surface, the pairing on it, and the turn and bracket that are open.
//!
//! No text is kept here. [`History`] reads it back from the shell's log.

mod history;
mod node;
mod pairing;
pub(crate) mod rules;
mod surface;

use std::collections::BTreeMap;

pub(crate) use history::History;
pub use history::Log;
pub use node::Counter;
pub(crate) use node::{Id, Meter, Node, Size};
pub(crate) use pairing::{Span, Units};
use rules::{Finding, Rules};
pub(crate) use surface::Surface;

use crate::wire::{At, Body, Bracket, Error, Event, Header, Kind, Message, Op, Seq, Writer};

pub(crate) struct Session {
    pub header: Header,
    pub meter: Meter,
    pub surface: Surface,
    pub title: Option<String>,
    pub next_seq: Seq,
    /// The newest event's time, which also stamps what the engine writes.
    pub time: u64,
    pub turn: Option<u64>,
    pub step: Option<At>,
    pub bracket: Option<Bracket>,
    /// Every `todo/write`, oldest first.
    pub todo_lists: Vec<Seq>,
    /// What every request carries besides the surface: tool schemas, and the system prompt of older formats.
    pub fixed: Size,
    /// The newest reply. What follows it, the model has not seen.
    pub last_reply: Option<Seq>,
    /// The first fault for which the host refuses the log. Resuming can withdraw one: see [`rules`].
    pub fault: Option<Finding>,
    pub rules: Rules,
    /// The reply of the open step, whose calls may still be running.
    running: Option<Seq>,
    /// Queued messages that have not reached the surface: their inbox event and their size in bytes.
    queued: BTreeMap<Id, (Seq, usize)>,
}

impl Session {
    pub fn new(header: Header, meter: Meter) -> Self {
        Self {
            fault: None,
            rules: Rules::new(header.format),
            header,
            meter,
            surface: Surface::default(),
            title: None,
            next_seq: Seq(0),
            time: 0,
            turn: None,
            step: None,
            bracket: None,
            todo_lists: Vec::new(),
            fixed: Size::default(),
            last_reply: None,
            running: None,
            queued: BTreeMap::new(),
        }
    }

    /// Takes the next event. An `Err` leaves the session as it was.
    pub fn apply(&mut self, event: &Event) -> Result<(), Error> {
        if event.seq != self.next_seq {
            return Err(Error::SeqGap {
                expected: self.next_seq,
                found: event.seq,
            });
        }
        if self.rules.judge(event, &self.surface)? {
            self.fault = self.rules.first_finding();
        }
        match &event.body {
            Body::Node { message, op, .. } => self.add(event.seq, message, *op)?,
            Body::TurnStart(turn) => self.turn = Some(*turn),
            Body::TurnEnd { .. } => (self.turn, self.step, self.running) = (None, None, None),
            Body::StepStart(at) => (self.step, self.running) = (Some(*at), None),
            Body::StepEnd(_) => (self.step, self.running) = (None, None),
            Body::CompactionStart(bracket) => self.bracket = Some(bracket.clone()),
            Body::CompactionEnd(_) | Body::EndSeed => self.bracket = None,
            Body::Request { fixed, .. } => {
                self.fixed = fixed.iter().map(|text| self.meter.text(text)).sum()
            }
            Body::Offload(targets) => targets
                .iter()
                .for_each(|(seq, images)| self.surface.offload(*seq, images)),
            Body::Inbox(messages) => {
                let queue = |message: &Message| {
                    Some((
                        Id::of(message.id.as_ref()?),
                        (event.seq, message.text().len()),
                    ))
                };
                self.queued.extend(messages.iter().filter_map(queue));
            }
            Body::Todos(_) => self.todo_lists.push(event.seq),
            Body::Title(title) => self.title = Some(title.chars().take(200).collect()),
            Body::Failed(_) | Body::Window { .. } | Body::Other => {}
        }
        self.next_seq = Seq(event.seq.0 + event.count);
        self.time = event.time;
        Ok(())
    }

    fn add(&mut self, seq: Seq, message: &Message, op: Op) -> Result<(), Error> {
        let mut node = Node::new(seq, message, &self.meter);
        if let Op::Replace { start, end } = op {
            return self.surface.replace(start, end, node);
        }
        if node.kind == Kind::Assistant {
            (self.last_reply, self.running) = (Some(seq), self.step.map(|_| seq));
        } else if let Some((inbox, length)) = self.queued.remove(&node.id) {
            node.whole_in = (message.text().len() != length).then_some(inbox);
        }
        self.surface.append(node);
        Ok(())
    }

    /// The uncalibrated size of the next request.
    pub fn size(&self) -> Size {
        self.fixed + self.surface.size()
    }

    /// The surface, cut at every balanced point.
    pub fn units(&self) -> Units<'_> {
        Units::new(self.surface.iter().collect(), self.running)
    }

    /// The inbox event that holds a message which is still queued.
    pub fn inbox_of(&self, message: &Message) -> Option<Seq> {
        self.queued
            .get(&Id::of(message.id.as_ref()?))
            .map(|(seq, _)| *seq)
    }

    /// A writer for the events that come next.
    pub fn writer(&self) -> Writer {
        Writer::new(self.header.format, self.next_seq, self.time, self.turn)
    }
}
