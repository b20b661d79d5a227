//! The calls that the host's profile has [opened](crate::model::Opened). Each call inside one is a step of its own.

use std::collections::BTreeMap;

use crate::model::{Block, Message, Outcome, Packet, Profile, Seq};

/// A packet, and the place of its first step among those of its message.
type Placed = (usize, Box<dyn Packet>);

#[derive(Debug, Default)]
pub(crate) struct Packets {
    /// By the index of the first step.
    waiting: BTreeMap<usize, Placed>,
    /// By the result.
    answered: BTreeMap<Seq, Placed>,
}

impl Packets {
    pub(super) fn wait(&mut self, first: usize, nth: usize, packet: Box<dyn Packet>) {
        self.waiting.insert(first, (nth, packet));
    }

    /// What each step from `first` on has given, if they are a packet's.
    pub(super) fn answer(
        &mut self,
        first: usize,
        seq: Seq,
        result: &Message,
    ) -> Option<Vec<Option<Outcome>>> {
        let (nth, packet) = self.waiting.remove(&first)?;
        let outcomes = packet.outcomes(result);
        self.answered.insert(seq, (nth, packet));
        Some(outcomes)
    }

    /// The message at `seq` as the steps know it: with a call for each, or with a text for each.
    pub fn opened(&self, seq: Seq, mut message: Message, profile: &Profile) -> Message {
        if let Some((_, packet)) = self.answered.get(&seq) {
            let outcomes = packet.outcomes(&message).into_iter();
            let texts = outcomes.map(|it| Block::Text(it.unwrap_or_default().output));
            message.blocks = texts.collect();
            return message;
        }
        for block in std::mem::take(&mut message.blocks) {
            let opened = match &block {
                Block::Call {
                    name, arguments, ..
                } => profile.opened(name, arguments),
                _ => None,
            };
            let Some(opened) = opened else {
                message.blocks.push(block);
                continue;
            };
            let calls = opened.calls.into_iter().map(|call| Block::Call {
                id: String::new(),
                name: call.name,
                arguments: call.arguments,
            });
            message.blocks.extend(calls);
        }
        message
    }

    /// Which text of the opened result at `seq` belongs to the `nth` step of a message.
    pub fn part(&self, seq: Seq, nth: usize) -> Option<usize> {
        nth.checked_sub(self.answered.get(&seq)?.0)
    }
}
