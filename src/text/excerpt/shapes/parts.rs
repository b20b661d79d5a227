//! A file of named parts: first what parts it has, then those that the question is about, then the rest by turns.
//!
//! A shape only says where its parts begin and what they are called.

use std::collections::BTreeMap;

use regex::bytes::Regex;

use super::contents::contents;
use super::{Paste, asked};
use crate::text::excerpt::item::{Item, Reading, clipped, fading, turns};
use crate::text::excerpt::pieces::{self, slice};

/// The head of a part that the question names comes before all others.
const ASKED_HEAD_WORTH: f32 = 40.0;
const HEAD_WORTH: f32 = 20.0;
/// Its lines come after the heads, and some thirty of them before the telling lines of other parts.
const ASKED_WORTH: f32 = 18.0;
const ASKED_DECAY: f32 = 0.97;
/// A telling line is worth this many first lines of its part.
const TELLING: f32 = 2.5;
/// With these two, the first part has shown seven lines when the twentieth shows its first.
const DECAY: f32 = 0.91;
const HALVING_TURN: usize = 20;

/// A file with more parts is a list of records, and is not read by parts. This bounds the memory too.
pub(super) const MOST_PARTS: usize = 50_000;

/// How much a part matters to a reader who has not said what they want.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Weight {
    /// It is listed and opened first, as a resource that will be destroyed.
    Urgent,
    #[default]
    Plain,
    /// It is not listed, and it is opened late, as the rows of a table.
    Minor,
    /// But for its telling lines, it only fills the room.
    Dull,
}

/// A part lasts until the next that is no deeper.
#[derive(Default)]
pub(super) struct Part {
    /// What stands for its start. Its worth is what it adds to a list that has the name: nothing, or a signature.
    pub head: Item,
    pub name: String,
    /// What it is listed under: `Deployment`, `must be replaced`.
    pub group: String,
    pub depth: usize,
    pub weight: Weight,
    /// Where its substance starts, if not right after its head.
    pub opens_at: Option<usize>,
    /// Where it ends, if something else lies between it and the next.
    pub ends_at: Option<usize>,
    /// Its lines, where the file holds them encoded.
    pub lines: Option<Vec<Item>>,
}

/// A file's parts, in order.
#[derive(Default)]
pub(super) struct Outline<'a> {
    pub parts: Vec<Part>,
    /// The lines that say most about a part, such as a foreign key. The first pattern weighs most.
    pub telling: &'a [Regex],
}

/// A part among the others.
#[derive(Clone, Copy, Default)]
struct Place {
    parent: Option<usize>,
    end: usize,
    /// Where the next part starts, which may be one of its own.
    own_end: usize,
    turn: usize,
}

impl Part {
    /// A part whose head is the line that starts at `at`.
    pub fn at(text: &[u8], at: usize, group: &str, name: &[u8]) -> Self {
        /// A longer name is told by its start.
        const NAME_BYTES: usize = 120;
        Self {
            head: Item::line_at(text, at, 0.0),
            name: clipped(name, NAME_BYTES),
            group: group.into(),
            ..Self::default()
        }
    }

    pub fn is_listed(&self) -> bool {
        self.weight <= Weight::Plain
    }
}

impl Weight {
    /// The worth of a part's first line.
    fn worth(self) -> f32 {
        match self {
            Self::Urgent => 6.0,
            Self::Plain => 3.0,
            Self::Minor => 1.0,
            Self::Dull => 0.1,
        }
    }
}

impl Outline<'_> {
    /// Adds the parts to a reading, with their names by group if their heads do not fit.
    pub fn add_to(self, reading: &mut Reading, paste: &Paste) {
        self.add_listed(reading, paste, contents);
    }

    /// The same with a list of the shape's own, which is told the tokens that it may take.
    pub fn add_listed(
        self,
        reading: &mut Reading,
        paste: &Paste,
        list: impl FnOnce(&[Part], u64) -> String,
    ) {
        let text = paste.text;
        let mut asked = asked::shares(paste.question, &self.parts);
        // Names cost less in a list than in their places, where each needs its line and a gap.
        let mut spent = 0;
        let mut listed = self.parts.iter().filter(|part| part.is_listed());
        let fit_in_place = listed.all(|part| {
            spent += part.head.cost_alone(text);
            spent <= paste.room / 10 * 7
        });
        if !fit_in_place {
            let is_asked = paste.has_hits || asked.iter().any(|share| *share > 0.0);
            let tenths = if is_asked { 6 } else { 9 };
            reading
                .notes
                .push(list(&self.parts, paste.room / 10 * tenths));
        }

        let places = places(&self.parts, reading.body.end);
        let mut heads: Vec<usize> = Vec::with_capacity(places.len());
        for (index, (mut part, place)) in self.parts.into_iter().zip(places).enumerate() {
            let share = asked.get(index).copied().unwrap_or(0.0);
            let of_parent = place.parent.and_then(|it| asked.get(it).copied());
            let share = share.max(of_parent.unwrap_or(0.0) / 2.0);
            asked.get_mut(index).into_iter().for_each(|it| *it = share);

            let worth = fading(part.weight.worth(), place.turn, HALVING_TURN);
            let mut head = std::mem::take(&mut part.head).heading();
            let start = head.range.end;
            head.worth = match fit_in_place && part.is_listed() {
                true => HEAD_WORTH,
                false if part.is_listed() => fading(head.worth, place.turn, paste.most_items()),
                // It may be all that there is of the part.
                false => worth / 2.0,
            };
            let has_turn = place.turn < paste.most_items();
            if !has_turn && !part.is_listed() {
                head.worth = 0.0;
            }
            head.worth = head.worth.max(ASKED_HEAD_WORTH * share);
            head.needs = place.parent.and_then(|it| heads.get(it).copied());
            let head = reading.add(head);
            heads.push(head);
            if share > 0.0 || has_turn {
                let opening = Opening {
                    text,
                    head,
                    start,
                    place,
                    worth,
                    asked: ASKED_WORTH * share,
                };
                match part.lines {
                    Some(lines) => opening.add_encoded(reading, lines),
                    None => opening.add(reading, &part, self.telling),
                }
            }
        }
    }
}

/// Where each part ends, and its turn. No part has its second child's turn before all have had their first's.
fn places(parts: &[Part], end: usize) -> Vec<Place> {
    let mut places: Vec<Place> = Vec::with_capacity(parts.len());
    let mut open: Vec<(usize, usize)> = Vec::new();
    let mut siblings: BTreeMap<(Option<usize>, Weight), Vec<usize>> = BTreeMap::new();
    for (index, part) in parts.iter().enumerate() {
        let start = part.head.range.start;
        places
            .last_mut()
            .into_iter()
            .for_each(|it| it.own_end = start);
        while let Some((_, closed)) = open.pop_if(|(depth, _)| *depth >= part.depth) {
            places
                .get_mut(closed)
                .into_iter()
                .for_each(|it| it.end = start);
        }
        let parent = open.last().map(|(_, index)| *index);
        siblings
            .entry((parent, part.weight))
            .or_default()
            .push(index);
        open.push((part.depth, index));
        places.push(Place {
            parent,
            end,
            own_end: end,
            turn: 0,
        });
    }
    let outermost = places.iter().filter(|it| it.parent.is_none()).count();
    for ((parent, _), siblings) in siblings {
        let parent = parent.and_then(|it| places.get(it));
        let (first, step) = parent.map_or((0, 1), |parent| (parent.turn, outermost));
        for (round, index) in turns(siblings.len()).into_iter().zip(siblings) {
            let turn = first.saturating_add(round.saturating_mul(step));
            places
                .get_mut(index)
                .into_iter()
                .for_each(|it| it.turn = turn);
        }
    }
    places
}

/// What is on offer of one part, after its head.
struct Opening<'a> {
    text: &'a [u8],
    head: usize,
    start: usize,
    place: Place,
    /// The worth of its first line in its turn, and as an answer.
    worth: f32,
    asked: f32,
}

impl Opening<'_> {
    fn add(&self, reading: &mut Reading, part: &Part, telling: &[Regex]) {
        /// Telling lines are looked for in this much of a part, and so many are taken for each pattern.
        const READ_BYTES: usize = 64 << 10;
        const MOST_TELLING: usize = 12;
        let ends = [self.place.end, self.place.own_end];
        let [end, own_end] = ends.map(|end| part.ends_at.unwrap_or(end));
        let mut offer = |at: usize, worth: f32, decay: f32, until: usize| {
            if at < until && worth > 0.0 {
                let line = Item::line_at(self.text, at, worth).growing(decay, until);
                let holder = reading.add_holders(self.text, self.head, at);
                reading.add(line.needing(Some(holder)));
            }
        };
        offer(self.start, self.asked, ASKED_DECAY, end);
        offer(
            part.opens_at.unwrap_or(self.start),
            self.worth,
            DECAY,
            own_end,
        );
        // What a late start has passed over comes after the substance.
        offer(
            self.start,
            self.worth / 100.0,
            0.99,
            part.opens_at.unwrap_or(0),
        );

        // Here a part's turn only breaks ties, so that each has its first telling line before any has many.
        let worth = TELLING * part.weight.min(Weight::Plain).worth() + self.worth / 10.0;
        let read = slice(self.text, self.start..own_end.min(self.start + READ_BYTES));
        let telling = telling.iter().filter(|_| part.weight != Weight::Minor);
        for (rank, pattern) in telling.enumerate() {
            for (nth, found) in pattern.find_iter(read).take(MOST_TELLING).enumerate() {
                let line = pieces::around(self.text, self.start + found.start());
                let worth = fading(fading(worth.max(self.asked), rank, 1), nth, 4);
                offer(line.start, worth, 0.0, line.end);
            }
        }
    }

    fn add_encoded(&self, reading: &mut Reading, lines: Vec<Item>) {
        let (mut worth, mut asked) = (self.worth, self.asked);
        for mut line in lines {
            line.worth = worth.max(asked);
            reading.add(line.needing(Some(self.head)));
            (worth, asked) = (worth * DECAY, asked * ASKED_DECAY);
        }
    }
}
