//! What a session's rows mean as events.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::compaction::Ends;
use super::outline::Outline;
use super::row::Row;
use super::{notices, said};
use crate::dialect::{Events, json, time};
use crate::model::{
    At, Body, Directive, Error, Event, Kind, Meaning, Message, Op, Seq, Terms, own_kind,
};
use crate::session::{Id, Log, Session};
use crate::text::Failure;

/// The rows name only the model.
const PROVIDER: &str = "claude-code";
/// That of a reply to a fold which has been undone. On the session's own route, it would seem to show that the
/// server takes the whole history.
const UNDONE: &str = "undone";
/// No system prompt with its tools is larger, so more than this is a miscount.
const MOST_UNLOGGED_TOKENS: u64 = 150_000;

/// What is remembered of each seq. A row takes one, and one more for each further message that it makes or drops.
pub(super) struct Slot {
    /// The row's uuid, and `#` with a number for a further seq.
    pub id: String,
    /// The uuid by which the host knows the row now, if that is a copy's.
    pub copy: Option<String>,
    /// The first seq of its row.
    pub row: Seq,
    /// The first row of its reply, or else its own.
    pub first: Seq,
    pub part: Part,
}

/// What a row has to do with folds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    /// It was said or done.
    History,
    /// An attachment that sends nothing, and is the host's record of the message before it.
    Rider,
    Boundary,
    Copy,
    /// It is new in a compaction.
    Written,
    /// Any other row that the model does not see.
    Unsent,
}

/// The rows of a reply so far.
struct Reply {
    first: Seq,
    parts: Vec<Message>,
}

#[derive(Default)]
pub(super) struct State {
    outline: Outline,
    pub slots: Vec<Slot>,
    /// By their ids. A copy's uuid leads to its original.
    seqs: BTreeMap<Id, Seq>,
    /// What the coming rows of a compaction take the place of.
    spans: BTreeMap<Id, Ends>,
    reply: Option<Reply>,
    /// The skills that were launched since the last reply, and whose texts have not come yet.
    launched: Vec<String>,
    /// The deferred tools that the model has loaded.
    pub loaded: Vec<String>,
    /// The row that a new one follows.
    pub leaf: Option<String>,
    pub model: String,
    fixed: Option<Arc<[String]>>,
    folder: Option<Id>,
    /// An attachment has held the text that was sent for it, as none did in older versions.
    renders: bool,
    at: At,
}

/// The bodies of a row's events.
type Bodies = Vec<Body>;

impl State {
    pub fn new(mut outline: Outline) -> Self {
        Self {
            leaf: outline.leaf.take(),
            fixed: outline.first_fixed.take(),
            outline,
            ..Self::default()
        }
    }

    pub fn slot(&self, seq: Seq) -> Option<&Slot> {
        self.slots.get(usize::try_from(seq.0).ok()?)
    }

    pub fn seq_of(&self, id: &str) -> Option<Seq> {
        self.seqs.get(&Id::of(id)).copied()
    }

    /// The events of the row that `session` takes next. An `Err` changes nothing.
    pub fn take(&mut self, row: &Row, session: &Session) -> Result<Events, Error> {
        let original = row.original().and_then(|uuid| self.seq_of(uuid));
        let messages = match original {
            Some(_) => Vec::new(),
            None => self.messages(row, self.renders)?,
        };
        let seq = session.next_seq;
        let mut bodies = self.preamble(row, original.is_some());
        let mut first = seq;
        let part = if let Some(original) = original {
            self.note_copy(row, original);
            Part::Copy
        } else if row.is_boundary() {
            bodies.extend(self.boundary(row, session));
            Part::Boundary
        } else if let Some(directive) = directive(row) {
            bodies.push(directive);
            Part::Unsent
        } else if row.is_api_error_message.is_set() {
            bodies.extend(self.failure(row, &messages));
            Part::Unsent
        } else if let Some((start, end)) = self.span(row, session) {
            let message = said::joined(messages).map(|it| written(it, row));
            bodies.extend(message.map(|it| Body::node(it, Op::Replace { start, end })));
            Part::Written
        } else if messages.is_empty() {
            silent(row)
        } else if row.kind.is("assistant") {
            first = self.reply.as_ref().map_or(seq, |reply| reply.first);
            bodies.extend(self.reply(row, messages, session));
            Part::History
        } else {
            let has_title = |body: &Body| matches!(body, Body::Title(_));
            if session.title.is_none() && !bodies.iter().any(has_title) {
                bodies.extend(messages.iter().find_map(Body::title_of));
            }
            for message in messages {
                bodies.extend(self.say(message, row));
            }
            Part::History
        };
        Ok(self.number(row, bodies, (part, first), session))
    }

    /// What a row that was taken holds at this seq.
    pub fn read_back(&self, seq: Seq, log: &dyn Log) -> Option<Body> {
        let slot = self.slot(seq)?;
        let mut parts = Vec::new();
        for at in (slot.first.0..=slot.row.0).map(Seq) {
            let row = log.event(at)?;
            let row = json::text(&row);
            let row = Row::parse(&row).ok()?;
            let messages = || self.messages(&row, false).ok();
            match slot.part {
                Part::Boundary => parts.push(placeholder()),
                Part::Written => parts.push(written(said::joined(messages()?)?, &row)),
                Part::History if row.kind.is("assistant") => parts.extend(messages()?),
                Part::History => {
                    let nth = usize::try_from(seq.0 - slot.row.0).ok()?;
                    parts.extend(messages()?.into_iter().nth(nth));
                }
                Part::Rider | Part::Copy | Part::Unsent => return directive(&row),
            }
        }
        let mut message = said::joined(parts)?;
        message.id.get_or_insert_with(|| slot.id.clone());
        Some(Body::node(message, Op::Append))
    }

    fn messages(&self, row: &Row, renders: bool) -> Result<Vec<Message>, Error> {
        let mut messages = said::messages(row, &self.model)?;
        if messages.is_empty() && !renders && silent(row) == Part::Rider {
            messages.extend(said::unrendered(row));
        }
        Ok(messages)
    }

    /// Gives each message its seq. Other events share that of the message after them.
    fn number(
        &mut self,
        row: &Row,
        mut bodies: Bodies,
        (part, first): (Part, Seq),
        session: &Session,
    ) -> Events {
        let is_node = |body: &Body| matches!(body, Body::Node { .. });
        if !bodies.last().is_some_and(is_node) {
            bodies.push(Body::Other);
        }
        let stamped = row.timestamp.get().and_then(time::millis);
        let time = stamped.unwrap_or(0).max(session.time);
        let (uuid, start) = (row.uuid.get().unwrap_or_default(), session.next_seq);
        let (mut events, mut seq) = (Events::new(), start);
        for mut body in bodies {
            let count = u64::from(is_node(&body) || matches!(body, Body::Other));
            let id = match seq.0 - start.0 {
                0 => uuid.to_owned(),
                nth => format!("{uuid}#{nth}"),
            };
            if let Body::Node { message, .. } = &mut body {
                message.id.get_or_insert_with(|| id.clone());
            }
            if count > 0 {
                self.seqs.entry(Id::of(&id)).or_insert(seq);
                self.slots.push(Slot {
                    id,
                    copy: None,
                    row: start,
                    first,
                    part,
                });
            }
            events.push(Event {
                seq,
                count,
                time,
                body,
            });
            seq.0 += count;
        }
        events
    }

    /// What any row may tell besides its message.
    fn preamble(&mut self, row: &Row, is_copy: bool) -> Bodies {
        let parent = row.parent_uuid.get().or(row.logical_parent_uuid.get());
        if let Some(uuid) = row.uuid.get().filter(|_| parent == self.leaf.as_deref()) {
            // Of the rows that were there at the start, none follows the leaf but a call's result.
            self.leaf = Some(uuid.into());
        }
        self.renders |= row.rendered.0.is_some();
        let mut bodies = Vec::from_iter(self.outline.title.take().map(Body::Title));
        if self.slots.is_empty() {
            bodies.push(self.request());
        }
        let folder = row.cwd.get().filter(|_| !is_copy);
        if let Some(folder) = folder.filter(|it| self.folder != Some(Id::of(it))) {
            self.folder = Some(Id::of(folder));
            bodies.push(Body::Folder(folder.into()));
        }
        bodies
    }

    fn request(&self) -> Body {
        self.request_to(PROVIDER)
    }

    fn request_to(&self, provider: &str) -> Body {
        Body::Request {
            provider: provider.into(),
            model: self.model.clone(),
            // The host lowers its own when a refusal names it.
            reserve: None,
            fixed: self.fixed.as_deref().unwrap_or_default().to_vec(),
        }
    }

    fn note_copy(&mut self, row: &Row, original: Seq) {
        let slot = usize::try_from(original.0).ok();
        let slot = slot.and_then(|index| self.slots.get_mut(index));
        if let Some((slot, uuid)) = slot.zip(row.uuid.get()) {
            slot.copy = Some(uuid.into());
            self.seqs.insert(Id::of(uuid), original);
        }
    }

    /// What no new row stands for gives way to an empty node, which keeps it within reach of later digests.
    fn boundary(&mut self, row: &Row, session: &Session) -> Bodies {
        let compaction = row.uuid.id();
        let Some(compaction) = compaction.and_then(|it| self.outline.compactions.remove(&it))
        else {
            return Vec::new();
        };
        let kept = compaction.kept.iter().filter_map(|it| self.seqs.get(it));
        let kept: BTreeSet<Seq> = kept.copied().collect();
        let named = compaction.named.iter().filter_map(|(start, end)| {
            let (start, end) = (self.seq_of(start)?, self.seq_of(end)?);
            session.surface.between(start, end)
        });
        let named: BTreeSet<Seq> = named.flatten().map(|node| node.seq).collect();
        let is_kept = |slot: &Slot| kept.range(slot.first..=slot.row).next().is_some();
        let goes = |seq| !named.contains(&seq) && !self.slot(seq).is_some_and(is_kept);
        let surface = session.surface.iter();
        let gone = compaction.gone(surface.map(|it| goes(it.seq).then_some(it)).collect());
        self.spans = gone.replaced.into_iter().collect();
        let drop = |(start, end)| Body::node(placeholder(), Op::Replace { start, end });
        gone.dropped.into_iter().map(drop).collect()
    }

    /// What a row takes the place of. A fork lacks that, and has the row as any other.
    fn span(&mut self, row: &Row, session: &Session) -> Option<Ends> {
        let (start, end) = match row.mark().and_then(|mark| mark.replaces.as_ref()) {
            Some((start, end)) => (self.seq_of(start)?, self.seq_of(end)?),
            None => self.spans.remove(&row.uuid.id()?)?,
        };
        session.surface.between(start, end).map(|_| (start, end))
    }

    fn failure(&mut self, row: &Row, messages: &[Message]) -> Bodies {
        let shown = || Some(messages.first()?.words().into_owned());
        let message = row.error_details.get().map(String::from).or_else(shown);
        let failure = Failure {
            message: message.unwrap_or_default(),
            status: row.api_error_status.0,
            code: None,
        };
        let end = Body::TurnEnd {
            turn: self.at.turn,
            failure: Some(failure.clone()),
        };
        vec![Body::Failed(failure), end]
    }

    /// A reply is one node, at its last row.
    fn reply(&mut self, row: &Row, messages: Vec<Message>, session: &Session) -> Bodies {
        let mut reply = self.reply.take().unwrap_or(Reply {
            first: session.next_seq,
            parts: Vec::new(),
        });
        reply.parts.extend(messages);
        if (row.uuid.id()).is_some_and(|uuid| self.outline.unfinished.contains(&uuid)) {
            self.reply = Some(reply);
            return Vec::new();
        }
        let Some(message) = said::joined(reply.parts) else {
            return Vec::new();
        };
        if message.kind != Kind::Assistant {
            return vec![Body::node(message, Op::Append)];
        }
        let head = row.head();
        let is_counted = !row.mark().is_some_and(|mark| mark.uncounted);
        let prompt_tokens = head.prompt_tokens().filter(|_| is_counted);
        let mut bodies = Vec::from_iter(self.switch(row, head.model(), prompt_tokens, session));
        self.launched.clear();
        self.at.step += 1;
        bodies.extend(
            session
                .turn
                .is_none()
                .then_some(Body::TurnStart(self.at.turn)),
        );
        bodies.extend((!is_counted).then(|| self.request_to(UNDONE)));
        bodies.push(Body::StepStart(self.at));
        bodies.push(Body::Node {
            message,
            op: Op::Append,
            prompt_tokens,
            price: 0,
            adapter: None,
        });
        bodies.extend((!is_counted).then(|| self.request()));
        bodies
    }

    /// The request that a reply answers, if its model or its tools are new.
    fn switch(
        &mut self,
        row: &Row,
        model: Option<&str>,
        prompt_tokens: Option<u64>,
        session: &Session,
    ) -> Option<Body> {
        let logged = row.request_ref.id();
        let logged = logged.and_then(|request| self.outline.fixed.get(&request));
        // Where no row holds the system prompt and the tools, they are what the first count has beyond the messages.
        let unlogged = || {
            let tokens = prompt_tokens?.saturating_sub(session.size().tokens);
            let words = usize::try_from(tokens.min(MOST_UNLOGGED_TOKENS)).ok()?;
            Some([" the".repeat(words)].into())
        };
        let fixed = logged.or(self.fixed.as_ref()).cloned().or_else(unlogged);
        let model = model.unwrap_or(&self.model).to_owned();
        let address = |fixed: &Option<Arc<[String]>>| fixed.as_ref().map(|it| it.as_ptr());
        let is_new = model != self.model || address(&fixed) != address(&self.fixed);
        (self.model, self.fixed) = (model, fixed);
        is_new.then(|| self.request())
    }

    /// The host logs no turns. One lasts from a message of the user's to the next.
    fn say(&mut self, mut message: Message, row: &Row) -> Bodies {
        let is_a_text = row.is_meta.is_set() && !message.words().starts_with('<');
        if let Some(name) = notices::launched(&message) {
            self.launched.push(name);
        } else if is_a_text && !self.launched.is_empty() {
            message.notice = Some(notices::skill(self.launched.remove(0)));
        }
        let notice = message.notice.as_ref();
        let loads = notice.filter(|it| it.meaning == Meaning::Catalog && row.is_result());
        let names = loads.into_iter().flat_map(|it| it.about.split(' '));
        self.loaded.extend(names.map(String::from));

        let mut bodies = Vec::new();
        if message.kind == Kind::User && row.kind.is("user") {
            self.at = At {
                turn: self.at.turn + 1,
                step: 0,
            };
            bodies.extend([Body::StepEnd(self.at), Body::TurnStart(self.at.turn)]);
        }
        bodies.push(Body::node(message, Op::Append));
        bodies
    }
}

/// The host takes a new snapshot of its system prompt by itself.
fn silent(row: &Row) -> Part {
    match said::Attachment::of(row) {
        Some(attachment) if !attachment.kind.is("prompt_snapshot") => Part::Rider,
        _ => Part::Unsent,
    }
}

fn directive(row: &Row) -> Option<Body> {
    Directive::read(row.mark()?.directive.as_ref()?).map(Body::Directive)
}

/// The message of a row that is new in a compaction.
fn written(message: Message, row: &Row) -> Message {
    let id = row.mark().and_then(|mark| mark.id.clone());
    let own = (id.as_deref().and_then(own_kind)).or_else(|| said::own_kind(&message));
    let kind = match message.kind {
        Kind::Result => Kind::Result,
        _ => own.unwrap_or(Kind::Summary),
    };
    Message {
        kind,
        id,
        notice: None,
        terms: Terms::default(),
        ..message
    }
}

/// An empty node of this kind holds a place, and is not sent.
fn placeholder() -> Message {
    Message::new(Kind::Developer, Vec::new())
}
