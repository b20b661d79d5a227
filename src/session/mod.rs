//! What a log adds up to: its surface, the pairing on it, and the turn that is open.
//!
//! No text is kept here. [`History`] reads it back from the shell's log.

mod history;
pub(crate) mod journal;
mod node;
mod pairing;
mod steering;
mod surface;
mod terms;

use std::collections::BTreeMap;

pub use history::Log;
pub(crate) use history::{History, Reader, Typed};
use journal::Journal;
pub use node::Counter;
pub(crate) use node::{Id, Meter, Node, Size};
pub(crate) use pairing::{Span, Units};
use steering::Steering;
pub(crate) use surface::Surface;
use terms::NodeTerms;

use crate::model::{
    At, Body, Error, Event, Kind, Message, Op, Profile, RECALL_TOOL, Recalls, Seq, Stay,
};
use crate::text::redact_part;

/// A title may be a first prompt of any length. This is two lines of it, also in Chinese.
const TITLE_BYTES: usize = 300;

pub(crate) struct Session {
    pub id: String,
    /// The project folder.
    pub cwd: Option<String>,
    pub meter: Meter,
    pub surface: Surface,
    pub steering: Steering,
    pub profile: Profile,
    pub journal: Journal,
    pub title: Option<String>,
    pub next_seq: Seq,
    /// The newest event's time, which also stamps what the engine writes.
    pub time: u64,
    pub turn: Option<u64>,
    pub step: Option<At>,
    /// Every `todo/write`, oldest first.
    pub todo_lists: Vec<Seq>,
    /// What every request carries besides the surface: tool schemas, and the system prompt of older formats.
    pub fixed: Size,
    /// The newest reply. What follows it, the model has not seen.
    pub last_reply: Option<Seq>,
    /// The reply of the open step, whose calls may still be running.
    pub running: Option<Seq>,
    /// A message has declared or loaded the recall tool.
    has_loaded_recall: bool,
    /// Queued messages that have not reached the surface: their inbox event and their size in bytes.
    queued: BTreeMap<Id, (Seq, usize)>,
}

impl Session {
    pub fn new(id: String, cwd: Option<String>, meter: Meter) -> Self {
        Self {
            id,
            cwd,
            meter,
            surface: Surface::default(),
            steering: Steering::default(),
            profile: Profile::default(),
            journal: Journal::default(),
            title: None,
            next_seq: Seq(0),
            time: 0,
            turn: None,
            step: None,
            todo_lists: Vec::new(),
            fixed: Size::default(),
            last_reply: None,
            running: None,
            has_loaded_recall: false,
            queued: BTreeMap::new(),
        }
    }

    /// Whether an event with this seq may come next.
    pub fn expects(&self, seq: Seq) -> Result<(), Error> {
        if seq == self.next_seq {
            Ok(())
        } else {
            Err(Error::SeqGap {
                expected: self.next_seq,
                found: seq,
            })
        }
    }

    /// Takes the next event. An `Err` leaves the session as it was.
    pub fn apply(&mut self, event: &Event) -> Result<(), Error> {
        self.expects(event.seq)?;
        match &event.body {
            Body::Node {
                message, op, price, ..
            } => self.add(event.seq, message, *price, *op)?,
            Body::TurnStart(turn) => self.turn = Some(*turn),
            Body::TurnEnd { .. } => (self.turn, self.step, self.running) = (None, None, None),
            Body::StepStart(at) => (self.step, self.running) = (Some(*at), None),
            Body::StepEnd(_) => (self.step, self.running) = (None, None),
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
            Body::Directive(directive) => self.steering.apply(event.seq, directive),
            Body::Todos(_) => self.todo_lists.push(event.seq),
            Body::Title(title) => self.title = Some(redact_part(title, 0..TITLE_BYTES)),
            Body::Failed(_)
            | Body::Window { .. }
            | Body::Reopened
            | Body::Inner(_)
            | Body::Goal(_)
            | Body::Folder(_)
            | Body::Other => {}
        }
        self.journal.note(event, &self.profile, self.cwd.as_deref());
        self.next_seq = Seq(event.seq.0 + event.count);
        self.time = event.time;
        Ok(())
    }

    /// Takes a replacement that only the surface sees, so that it can be [retracted](Self::retract).
    pub fn lay(&mut self, event: &Event) -> Result<(), Error> {
        self.expects(event.seq)?;
        if let Body::Node {
            message,
            op: op @ Op::Replace { .. },
            price,
            ..
        } = &event.body
        {
            self.add(event.seq, message, *price, *op)?;
        }
        self.next_seq = Seq(event.seq.0 + event.count);
        Ok(())
    }

    /// Takes back all that was laid from `first` on.
    pub fn retract(&mut self, first: Seq) {
        self.surface.retract(first);
        self.next_seq = first;
    }

    /// A session of the same host, whose requests carry the same besides their messages.
    pub fn without_events(&self) -> Self {
        Self {
            surface: self.surface.emptied(),
            profile: Profile {
                recalls: self.recalls(),
                ..self.profile.clone()
            },
            fixed: self.fixed,
            ..Self::new(self.id.clone(), self.cwd.clone(), self.meter.clone())
        }
    }

    fn add(&mut self, seq: Seq, message: &Message, price: u64, op: Op) -> Result<(), Error> {
        let mut node = Node::new(seq, message, price, &self.meter);
        if let Op::Replace { start, end } = op {
            self.surface.replace(start, end, node)?;
            if let Some(node) = self.surface.node(seq) {
                let shadowed = node.shadowed.iter().filter_map(|it| self.surface.node(*it));
                self.steering.replace(node, shadowed);
            }
            return Ok(());
        }
        node.is_standing = self.journal.is_standing(message);
        if node.kind == Kind::Assistant {
            (self.last_reply, self.running) = (Some(seq), self.step.map(|_| seq));
        } else if let Some((inbox, length)) = self.queued.remove(&node.id) {
            node.whole_in = (message.text().len() != length).then_some(inbox);
        }
        let brings_tools = message.terms.stay == Stay::Always && !message.terms.supersedes;
        self.has_loaded_recall |=
            brings_tools && message.text().contains(&format!("\"{RECALL_TOOL}\""));
        if message.terms.supersedes {
            self.surface.supersede();
        }
        self.surface.append(node);
        Ok(())
    }

    /// The uncalibrated size of the next request.
    pub fn size(&self) -> Size {
        self.fixed + self.surface.size()
    }

    /// How the model can get folded text back.
    pub fn recalls(&self) -> Recalls {
        Recalls {
            tool: self.profile.recalls.tool || self.journal.offers_recall || self.has_loaded_recall,
            ..self.profile.recalls
        }
    }

    /// The surface, cut at every balanced point.
    pub fn units(&self) -> Units<'_> {
        Units::new(self.surface.iter().collect(), self.running, &self.steering)
    }

    /// The event that holds a message which is still queued.
    pub fn queued_in(&self, message: &Message) -> Option<Seq> {
        self.queued
            .get(&Id::of(message.id.as_ref()?))
            .map(|(seq, _)| *seq)
    }
}
