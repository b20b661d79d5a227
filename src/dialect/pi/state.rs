//! What a branch's entries mean as events, and what pi itself has made of them.

use std::collections::BTreeMap;

use super::entry::{self, Entry, Role, Said};
use super::prompt::Prompt;
use super::record::{self, Record, Replace};
use crate::dialect::Events;
use crate::model::{
    At, Block, Body, Directive, Error, Event, Kind, Message, Op, Seq, carried, own_kind,
};
use crate::session::{Id, Session};
use crate::text::Failure;

/// What is remembered of each entry.
pub(super) struct Slot {
    pub id: String,
    /// Only an entry that is a message of its own has one.
    pub role: Option<Role>,
    pub part: Part,
    /// It is the record of a digest.
    pub is_fold: bool,
    /// The call that a result answers, and whether it failed.
    answer: Option<(String, bool)>,
}

/// What an entry has to do with folds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    /// Nothing: it was said or done.
    History,
    /// It is the record of a replacement.
    Change,
    /// It makes pi's context agree with such records.
    Rendering,
    /// It is a compaction that another has written.
    Summary,
    /// It is the record that adds notes and kept messages to such a summary.
    Carried,
}

/// The newest compaction.
pub(super) struct Compaction {
    pub first_kept: Seq,
    pub summary: Id,
}

/// The newest edit of an entry.
#[derive(Clone, Copy)]
pub(super) struct Edit {
    /// Nothing, if it hides the entry.
    pub content: Option<Id>,
    pub is_own: bool,
}

#[derive(Default)]
pub(super) struct State {
    pub slots: Vec<Slot>,
    seqs: BTreeMap<String, Seq>,
    pub prompt: Prompt,
    pub compaction: Option<Compaction>,
    pub edits: BTreeMap<Seq, Edit>,
    /// The failed replies since the last message. pi goes on only once they are hidden.
    pub failures: Vec<Seq>,
    /// The node that stands for an entry which another extension has edited.
    edited: BTreeMap<Seq, Seq>,
    /// How many of the next edits are our own rendering.
    rendering: usize,
    route: (String, String),
    /// pi logs no reserve, so requests are taken to have had the one that the shell names.
    pub reserve: Option<u64>,
    /// The newest entry's time, in pi's spelling.
    pub timestamp: String,
    /// The server's newest count of a request.
    pub prompt_tokens: u64,
    at: At,
}

impl State {
    pub fn slot(&self, seq: Seq) -> Option<&Slot> {
        self.slots.get(usize::try_from(seq.0).ok()?)
    }

    fn seq_of(&self, id: &str) -> Option<Seq> {
        self.seqs.get(id).copied()
    }

    /// The events of the entry that `session` takes next. They share its seq, and the last one uses that up.
    pub fn take(&mut self, entry: &Entry, session: &Session) -> Result<Events, Error> {
        let (seq, record) = (session.next_seq, record_of(entry)?);
        let spoken = entry.spoken(seq);
        self.seqs.insert(entry.id.0.clone(), seq);
        let is_rendering = entry.kind.0 == "context_edit" && self.rendering > 0;
        let part = match (&record, entry.kind.0.as_str()) {
            (
                Some(Record {
                    replace: Some(it), ..
                }),
                _,
            ) if carried::is_one(&it.text) => Part::Carried,
            (Some(record), _) if record.replace.is_some() => Part::Change,
            (Some(record), _) if record.rendering.is_some() => Part::Rendering,
            (_, "compaction") if entry.details.0.is_none() => Part::Summary,
            (_, kind) if is_rendering || kind == "compaction" => Part::Rendering,
            _ => Part::History,
        };
        let slot = Slot {
            id: entry.id.0.clone(),
            role: spoken.as_ref().map(|(role, _)| *role),
            part,
            is_fold: record
                .as_ref()
                .and_then(|it| it.replace.as_ref())
                .is_some_and(|it| it.headline.is_some()),
            answer: spoken
                .as_ref()
                .and_then(|(_, message)| Some((message.answers.clone()?, message.failed))),
        };
        self.slots.push(slot);
        if let Some(time) = &entry.timestamp.0 {
            self.timestamp.clone_from(time);
        }
        if entry.kind.0 != "compaction" {
            self.rendering = if is_rendering { self.rendering - 1 } else { 0 };
        }

        let mut bodies = Vec::new();
        match (entry.kind.0.as_str(), &entry.message, record) {
            (.., Some(record)) => bodies.extend(self.record(record, session)),
            ("compaction", ..) => bodies.extend(self.compaction(entry, spoken, session)),
            ("context_edit", ..) => bodies.extend(self.edit(entry, is_rendering, session)),
            ("model_change", ..) => {
                let named = entry.provider.as_ref().zip(entry.model_id.as_ref());
                bodies
                    .extend(named.and_then(|(provider, model)| self.switch(&provider.0, &model.0)));
            }
            ("session_info", ..) => {
                bodies.extend(entry.name.as_ref().map(|name| Body::Title(name.0.clone())))
            }
            ("message", Some(said), _) if said.role.0 == "system" => {
                self.prompt.patch(seq, said);
                bodies.push(self.request());
            }
            ("message", Some(said), _) if said.role.0 == "assistant" => {
                bodies.extend(self.switch(&said.provider.0, &said.model.0));
                bodies.extend(self.reply(said, spoken.map(|(_, message)| message), session));
            }
            (_, said, _) => {
                bodies.extend(said.iter().flat_map(Said::inner_calls).map(Body::Inner));
                bodies.extend(
                    spoken
                        .into_iter()
                        .flat_map(|(_, message)| self.say(message)),
                );
            }
        }
        if bodies.is_empty() {
            bodies.push(Body::Other);
        }
        let said_at = entry.message.as_ref().and_then(|said| said.timestamp.0);
        let (time, last) = (said_at.unwrap_or(session.time), bodies.len() - 1);
        let event = |(index, body)| Event {
            seq,
            count: u64::from(index == last),
            time,
            body,
        };
        Ok(bodies.into_iter().enumerate().map(event).collect())
    }

    /// What an entry that was taken holds.
    pub fn read_back(&self, entry: &Entry, seq: Seq) -> Option<Body> {
        let message = match record_of(entry).ok()? {
            Some(Record {
                directive: Some(text),
                ..
            }) => return Directive::read(&text).map(Body::Directive),
            Some(record) => self.replacement(&record.replace?)?,
            None if entry.kind.0 == "context_edit" => self.edited_message(entry, seq)?,
            None => entry.spoken(seq)?.1,
        };
        Some(Body::node(message, Op::Append))
    }

    fn request(&self) -> Body {
        let (provider, model) = self.route.clone();
        Body::Request {
            provider,
            model,
            reserve: self.reserve,
            fixed: self.prompt.fixed(),
        }
    }

    fn switch(&mut self, provider: &str, model: &str) -> Option<Body> {
        let route = (provider.to_owned(), model.to_owned());
        let is_new = std::mem::replace(&mut self.route, route) != self.route;
        is_new.then(|| self.request())
    }

    /// pi logs no turns. One lasts from a message of the user's to the next.
    fn say(&mut self, message: Message) -> Vec<Body> {
        self.failures.clear();
        let mut bodies = Vec::new();
        if message.kind == Kind::User {
            self.at = At {
                turn: self.at.turn + 1,
                step: 0,
            };
            bodies.extend([Body::StepEnd(self.at), Body::TurnStart(self.at.turn)]);
        }
        bodies.push(Body::node(message, Op::Append));
        bodies
    }

    fn reply(&mut self, said: &Said, message: Option<Message>, session: &Session) -> Vec<Body> {
        self.at.step += 1;
        let Some(message) = message else {
            self.failures.push(session.next_seq);
            let cause = said
                .error_message
                .as_ref()
                .filter(|_| said.stop_reason.0 == "error");
            let failure = cause.map(|text| Failure {
                message: text.0.clone(),
                ..Failure::default()
            });
            let failed = failure.clone().map(Body::Failed);
            return failed
                .into_iter()
                .chain([Body::TurnEnd {
                    turn: self.at.turn,
                    failure,
                }])
                .collect();
        };
        self.failures.clear();
        let prompt_tokens = said.usage.0.as_ref().map(entry::Usage::prompt_tokens);
        self.prompt_tokens = prompt_tokens.unwrap_or(0);
        let reply = Body::Node {
            message,
            op: Op::Append,
            prompt_tokens: prompt_tokens.filter(|tokens| *tokens > 0),
            price: 0,
            adapter: None,
        };
        let resumed = session
            .turn
            .is_none()
            .then_some(Body::TurnStart(self.at.turn));
        resumed
            .into_iter()
            .chain([Body::StepStart(self.at), reply])
            .collect()
    }

    fn record(&mut self, record: Record, session: &Session) -> Option<Body> {
        self.rendering = record.rendering.unwrap_or(0);
        if let Some(text) = record.directive {
            return Directive::read(&text).map(Body::Directive);
        }
        let replace = record.replace?;
        let (start, end) = (self.seq_of(&replace.start)?, self.seq_of(&replace.end)?);
        session.surface.between(start, end)?;
        Some(Body::node(
            self.replacement(&replace)?,
            Op::Replace { start, end },
        ))
    }

    fn replacement(&self, replace: &Replace) -> Option<Message> {
        let blocks = replace.blocks(|id| self.seq_of(id));
        match &replace.id {
            Some(id) => Some(entry::message(own_kind(id)?, id, blocks)),
            None => self.in_place_of(self.seq_of(replace.original.as_ref()?)?, blocks),
        }
    }

    /// The message of the entry at `target`, with other content.
    fn in_place_of(&self, target: Seq, blocks: Vec<Block>) -> Option<Message> {
        let slot = self.slot(target)?;
        let kind = match slot.role? {
            Role::Assistant => Kind::Assistant,
            Role::Result => Kind::Result,
            Role::User | Role::Fixed => Kind::User,
        };
        let mut message = entry::message(kind, &slot.id, blocks);
        if let Some((call, failed)) = &slot.answer {
            (message.answers, message.failed) = (Some(call.clone()), *failed);
        }
        Some(message)
    }

    fn compaction(
        &mut self,
        entry: &Entry,
        spoken: Option<(Role, Message)>,
        session: &Session,
    ) -> Option<Body> {
        let (_, message) = spoken?;
        let first_kept = entry
            .first_kept_entry_id
            .as_ref()
            .and_then(|id| self.seq_of(&id.0));
        let first_kept = first_kept.unwrap_or(session.next_seq);
        self.compaction = Some(Compaction {
            first_kept,
            summary: Id::of(&message.text()),
        });
        if entry.details.0.is_some() {
            return None;
        }
        let mut folded = session
            .surface
            .iter()
            .take_while(|node| node.origin.1 < first_kept);
        let op = folded.next().map_or(Op::Append, |first| Op::Replace {
            start: first.seq,
            end: folded.last().unwrap_or(first).seq,
        });
        Some(Body::node(message, op))
    }

    fn edit(&mut self, entry: &Entry, is_own: bool, session: &Session) -> Option<Body> {
        let target = self.seq_of(&entry.target_id.as_ref()?.0)?;
        let content = entry.content().map(|content| Id::of(content.get()));
        self.edits.insert(target, Edit { content, is_own });
        let current = self.edited.get(&target).copied().unwrap_or(target);
        if is_own || !session.surface.is_visible(current) {
            return None;
        }
        let message = self.edited_message(entry, session.next_seq)?;
        self.edited.insert(target, session.next_seq);
        Some(Body::node(
            message,
            Op::Replace {
                start: current,
                end: current,
            },
        ))
    }

    fn edited_message(&self, edit: &Entry, seq: Seq) -> Option<Message> {
        match edit.content() {
            // An empty node of this kind holds the place, and is not sent.
            None => Some(entry::message(Kind::Developer, &edit.id.0, Vec::new())),
            content => self.in_place_of(
                self.seq_of(&edit.target_id.as_ref()?.0)?,
                entry::blocks(content, seq),
            ),
        }
    }
}

fn record_of(entry: &Entry) -> Result<Option<Record>, Error> {
    let is_ours = entry.kind.0 == "custom"
        && entry
            .custom_type
            .as_ref()
            .is_some_and(|it| it.0 == record::CUSTOM_TYPE);
    let Some(data) = entry.data.filter(|_| is_ours) else {
        return Ok(None);
    };
    match serde_json::from_str::<Record>(data.get()) {
        Ok(record) if record.version == record::VERSION => Ok(Some(record)),
        _ => Err(Error::Corrupt(format!(
            "entry {:?} is a record that only a newer ctxfold reads",
            entry.id.0
        ))),
    }
}
