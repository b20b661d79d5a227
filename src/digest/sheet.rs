//! The pieces of text that a digest has taken so far, each in its slot, and how they are written out.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::account::Account;
use super::names::{Fixed, each_name};
use super::topic::Topic;
use crate::session::Id;

/// The parts of an item, in the order in which they are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Part {
    Line,
    /// How a call ended: in brief, or its whole result.
    Outcome,
    Excerpt,
    Arguments,
    /// By its rank.
    Name(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Slot {
    pub topic: Topic,
    /// The item's place in its section.
    pub item: usize,
    pub part: Part,
}

impl Slot {
    pub fn in_account(item: usize, part: Part) -> Self {
        let topic = Topic::Account;
        Self { topic, item, part }
    }
}

/// Whole lines, or one name. It takes the place of what its slot held.
#[derive(Clone)]
pub(super) struct Piece {
    pub slot: Slot,
    pub text: String,
    /// Lines with the same print stand once, with their number. Only the first that is taken has a text.
    pub print: Option<Id>,
    /// How many items its section would have with no limit, where the heading counts the rest.
    pub total: usize,
}

impl Piece {
    pub fn new(slot: Slot, text: String) -> Self {
        Self {
            slot,
            text,
            print: None,
            total: 0,
        }
    }
}

/// Pieces that are taken together or not at all.
pub(super) type Offer = Vec<Piece>;

pub(super) struct Sheet<'a> {
    account: &'a Account<'a>,
    pieces: BTreeMap<Slot, (Piece, u64)>,
    /// What each offer cost and what it replaced, so that the last ones can be given back.
    taken: Vec<(u64, Vec<Replaced>)>,
    topics: BTreeSet<Topic>,
    prints: BTreeSet<Id>,
    /// The names that some piece holds, with what each costs where it is only listed.
    names: HashMap<String, u64, Fixed>,
    left: u64,
}

type Replaced = (Slot, Option<(Piece, u64)>);

impl<'a> Sheet<'a> {
    pub fn new(account: &'a Account<'a>) -> Self {
        let record = account.record;
        let legend = record.scale.cost(&record.root.legend(record.language));
        Self {
            account,
            pieces: BTreeMap::new(),
            taken: Vec::new(),
            topics: BTreeSet::new(),
            prints: BTreeSet::new(),
            names: HashMap::default(),
            left: record.scale.room.saturating_sub(legend),
        }
    }

    pub fn left(&self) -> u64 {
        self.left
    }

    pub fn text(&self, slot: Slot) -> Option<&str> {
        self.pieces.get(&slot).map(|(piece, _)| &*piece.text)
    }

    /// The most that a piece for this slot may cost.
    pub fn room_for(&self, slot: Slot) -> u64 {
        (self.left + self.cost_of(slot)).saturating_sub(self.heading(slot.topic))
    }

    pub fn has_print(&self, print: Id) -> bool {
        self.prints.contains(&print)
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.names.contains_key(name)
    }

    fn cost_of(&self, slot: Slot) -> u64 {
        self.pieces.get(&slot).map_or(0, |(_, cost)| *cost)
    }

    /// What is still to pay for a section's heading.
    fn heading(&self, topic: Topic) -> u64 {
        let record = self.account.record;
        if self.topics.contains(&topic) {
            return 0;
        }
        record.scale.cost(&topic.heading(0, record.language))
    }

    /// What an offer would add.
    pub fn price(&self, offer: &[Piece]) -> u64 {
        let scale = self.account.record.scale;
        let heading = offer.first().map_or(0, |it| self.heading(it.slot.topic));
        let new: u64 = offer.iter().map(|it| scale.cost(&it.text)).sum();
        let old: u64 = offer.iter().map(|it| self.cost_of(it.slot)).sum();
        (heading + new).saturating_sub(old)
    }

    /// Takes an offer if it fits, and says what it cost.
    pub fn take(&mut self, offer: Offer) -> Option<u64> {
        let price = self.price(&offer);
        self.left = self.left.checked_sub(price)?;
        let mut replaced = Vec::new();
        for piece in offer {
            let cost = self.account.record.scale.cost(&piece.text);
            self.topics.insert(piece.slot.topic);
            self.prints.extend(piece.print);
            if let Part::Name(_) = piece.slot.part {
                self.names.insert(piece.text.trim().to_owned(), cost);
            } else {
                // A name need not be listed any longer once a text holds it.
                each_name(&piece.text, |name, _| {
                    self.left += self.names.insert(name.to_owned(), 0).unwrap_or(0)
                });
            }
            replaced.push((piece.slot, self.pieces.insert(piece.slot, (piece, cost))));
        }
        self.taken.push((price, replaced));
        Some(price)
    }

    /// Gives back the offers that were worth least, at least one, until they add up to `tokens`.
    pub fn give_back(&mut self, mut tokens: u64) {
        while let Some((price, replaced)) = self.taken.pop_if(|_| tokens > 0) {
            tokens = tokens.saturating_sub(price);
            for (slot, old) in replaced.into_iter().rev() {
                match old {
                    Some(old) => self.pieces.insert(slot, old),
                    None => self.pieces.remove(&slot),
                };
            }
        }
    }

    /// The digest's body.
    pub fn write(&self) -> String {
        let record = self.account.record;
        let pieces: Vec<_> = self.pieces.values().map(|(piece, _)| piece).collect();
        let (mut times, mut in_text) =
            (BTreeMap::<Id, usize>::new(), HashSet::<_, Fixed>::default());
        for piece in pieces
            .iter()
            .filter(|it| !matches!(it.slot.part, Part::Name(_)))
        {
            each_name(&piece.text, |name, _| _ = in_text.insert(name));
            piece
                .print
                .into_iter()
                .for_each(|it| *times.entry(it).or_default() += 1);
        }
        let write_item = |parts: &[&Piece]| {
            let (mut text, mut names) = (String::new(), String::new());
            if let Some(first) = parts.first().filter(|it| it.slot.part != Part::Line) {
                let is_listed = |it: &&Piece| !in_text.contains(it.text.trim());
                parts.iter().any(is_listed).then_some(())?;
                text = self.account.stub(first.slot.item);
            }
            for piece in parts {
                match (piece.slot.part, piece.print.and_then(|it| times.get(&it))) {
                    (Part::Name(_), _) if in_text.contains(piece.text.trim()) => {}
                    (Part::Name(_), _) => names += &piece.text,
                    (_, Some(times @ 2..)) => {
                        text += &piece.text.replacen('\n', &format!(" (×{times})\n"), 1)
                    }
                    _ => text += &piece.text,
                }
            }
            if !names.is_empty() {
                text.extend([record.language.pick("  Names:", "  名称:"), &names, "\n"]);
            }
            Some(text)
        };

        let mut body = String::new();
        for section in pieces.chunk_by(|a, b| a.slot.topic == b.slot.topic) {
            let Some(first) = section.first() else {
                continue;
            };
            let items = section.chunk_by(|a, b| a.slot.item == b.slot.item);
            let items: Vec<_> = items
                .filter_map(|parts| Some((parts.first()?.slot.item, write_item(parts)?)))
                .collect();
            body += &first
                .slot
                .topic
                .heading(first.total.saturating_sub(items.len()), record.language);
            match first.slot.topic {
                Topic::Account => body += &self.account.with_gaps(&items),
                _ => body.extend(items.into_iter().map(|(_, text)| text)),
            }
        }
        if body.is_empty() {
            body
        } else {
            record.root.legend(record.language) + &body
        }
    }
}
