//! The newest compaction as a plugin's answer to `session.compact`, from which a running host writes its own rows.
//!
//! The hook is shown only what the user, the model and tools have said, each with its row's uuid as its *handle*. What
//! the host has injected rides with the message before it: the two stay or go together. Where a plan parts them, the
//! one that stays is said again in a new message.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::row::{Row, restated};
use super::said::{self, Attachment};
use super::state::{Part, Slot, State};
use crate::dialect::json;
use crate::model::{Kind, Message, Seq};
use crate::session::History;

/// The host adds these to its next request when they are missing. Others come only with a typed prompt, or never.
const RESTORED: &[&str] = &[
    "instructions",
    "session_context",
    "date",
    "remote_session_change",
];
/// Folded riders of up to so many tokens may come back with their message. Reminders are smaller, and files larger.
const LIGHT_RIDERS: u64 = 500;

pub(super) struct Hook<'a> {
    pub state: &'a State,
    pub history: History<'a>,
}

impl Hook<'_> {
    /// There are none if the log does not give back a row that they need.
    pub fn messages(&self) -> Option<Vec<Box<RawValue>>> {
        let rows: Vec<&Slot> = self.rows().collect();
        let boundary = rows.iter().rposition(|it| it.part == Part::Boundary)?;
        let (old, new) = rows.split_at_checked(boundary)?;
        let places: BTreeMap<&str, usize> = old.iter().map(|it| &*it.id).zip(0..).collect();
        let planned = new.iter().skip(1).map(|slot| {
            let copied = self.read(slot, |row| Some(row.copy_of.get().map(String::from)))?;
            Some((*slot, copied.and_then(|it| places.get(&*it).copied())))
        });
        let planned: Vec<(&Slot, Option<usize>)> = planned.collect::<Option<_>>()?;
        let kept: BTreeSet<usize> = planned.iter().filter_map(|(_, place)| *place).collect();

        let (mut messages, mut riding) = (Vec::new(), 0..0);
        for (slot, place) in planned {
            let Some(place) = place else {
                messages.extend(built(self.said(slot)?, None));
                continue;
            };
            if riding.contains(&place) {
                continue;
            }
            let original = old.get(place)?;
            if self.is_shown(original) {
                let riders = old.iter().zip(0..).skip(place + 1);
                let riders = Vec::from_iter(riders.take_while(|(it, _)| self.rides(it)));
                let folded = riders.iter().filter(|(_, place)| !kept.contains(place));
                let tokens: u64 = folded.map(|(it, _)| self.tokens(it)).sum();
                if tokens <= LIGHT_RIDERS || !self.said(slot)?.iter().all(can_be_built) {
                    riding = place + 1..place + 1 + riders.len();
                    messages.push(json!({ "handle": original.id }));
                    continue;
                }
            }
            if !self.is_restored(original) {
                messages.extend(built(self.said(slot)?, Some(&original.id)));
            }
        }
        messages.iter().map(|it| to_raw_value(it).ok()).collect()
    }

    /// The first slot of each row.
    fn rows(&self) -> impl Iterator<Item = &Slot> {
        let slots = self.state.slots.iter().zip((0..).map(Seq));
        slots.filter_map(|(slot, seq)| (slot.row == seq).then_some(slot))
    }

    fn read<T>(&self, slot: &Slot, look: impl FnOnce(&Row) -> Option<T>) -> Option<T> {
        let row = self.history.log.event(slot.row)?;
        look(&Row::parse(&json::text(&row)).ok()?)
    }

    fn said(&self, slot: &Slot) -> Option<Vec<Message>> {
        self.read(slot, |row| said::messages(row, &self.state.model).ok())
    }

    fn is_shown(&self, slot: &Slot) -> bool {
        let is_said = |row: &Row| Some(row.message.is_some() && !row.is_meta.is_set());
        self.read(slot, is_said) == Some(true)
    }

    fn rides(&self, slot: &Slot) -> bool {
        slot.part != Part::Boundary && !self.is_shown(slot)
    }

    fn is_restored(&self, slot: &Slot) -> bool {
        let is_listed = |row: &Row| Some(RESTORED.contains(&Attachment::of(row)?.kind.get()?));
        self.read(slot, is_listed) == Some(true)
    }

    fn tokens(&self, slot: &Slot) -> u64 {
        let seq = self.state.seq_of(&slot.id);
        let node = seq.and_then(|seq| self.history.session.surface.node(seq));
        node.map_or(0, |node| node.size.tokens)
    }
}

/// A new message holds only text.
fn can_be_built(message: &Message) -> bool {
    message.kind != Kind::Assistant && message.images().next().is_none()
}

/// A new message with the words of a row, and with the uuid of the `original` that it says again.
fn built(said: Vec<Message>, original: Option<&str>) -> Option<Value> {
    let message = said::joined(said)?;
    let text = match original {
        Some(uuid) => restated(&message.words(), uuid),
        None => without_images(&message),
    };
    Some(match &message.answers {
        Some(call) => json!({
            "role": "user",
            "text": "",
            "toolUses": [],
            "toolResults": [{ "tool_use_id": call, "text": text, "isError": message.failed }],
        }),
        None => json!({ "role": "user", "text": text, "toolUses": [] }),
    })
}

/// The words of an excerpt. The images that it was to keep cannot come along, so its frame says that.
fn without_images(message: &Message) -> String {
    match message.images().count() {
        0 => message.words().into_owned(),
        count => {
            let line = format!("\nImages that could not be sent again: {count}.\n");
            message.words().replacen('\n', &line, 1)
        }
    }
}
