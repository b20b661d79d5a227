//! What happened, in order: the user's words, the assistant's, and each call with its result.
//!
//! [`items`] lists them without reading any text. [`words`] and [`call`] write an item at some level, [`needs`] says
//! what must stand with it, [`queues`] offers it, and [`gaps`] counts what found no room.

mod arguments;
mod call;
mod gaps;
mod items;
mod needs;
mod queues;
mod readable;
mod words;

use std::cell::{OnceCell, RefCell};

use self::arguments::Likes;
use self::items::{Item, Role};
use super::names::Names;
use super::record::Record;
use super::sheet::{Offer, Part, Piece, Sheet, Slot};
use crate::model::Seq;

pub(super) struct Account<'a> {
    pub record: &'a Record<'a>,
    items: Vec<Item<'a>>,
    names: OnceCell<Names>,
    likes: RefCell<Likes>,
}

impl<'a> Account<'a> {
    pub fn new(record: &'a Record<'a>) -> Self {
        Self {
            record,
            items: items::items(record),
            names: OnceCell::new(),
            likes: RefCell::default(),
        }
    }

    fn names(&self) -> &Names {
        self.names.get_or_init(|| Names::new(self.record))
    }

    /// The items that one event began, with their indexes.
    fn at(&self, seq: Seq) -> impl Iterator<Item = (usize, &Item<'a>)> {
        let start = self.items.partition_point(|it| it.place() < seq);
        let rest = self.items.iter().enumerate().skip(start);
        rest.take_while(move |(_, item)| item.place() == seq)
    }

    /// The items of a kind, the newest first.
    fn newest(&self, is_it: impl Fn(&Item<'a>) -> bool) -> impl DoubleEndedIterator<Item = usize> {
        let found = self.items.iter().enumerate().rev();
        found
            .filter(move |(_, item)| is_it(item))
            .map(|(index, _)| index)
    }

    /// The same, as far back as the room could list calls. Older ones are not worth reading to pass over them.
    fn recent(&self, is_it: impl Fn(&Item<'a>) -> bool) -> impl Iterator<Item = usize> {
        let oldest = self.record.horizon();
        let items = self.items.iter().enumerate().rev();
        let recent = items.take_while(move |(_, item)| item.place() >= oldest);
        recent
            .filter(move |(_, item)| is_it(item))
            .map(|(index, _)| index)
    }

    /// An item at its lowest level, by itself.
    fn brief(&self, index: usize, sheet: &Sheet) -> Offer {
        let Some(item) = self.items.get(index) else {
            return Offer::new();
        };
        match item.role {
            Role::Call(step) => self.call(index, item, step, sheet),
            _ => {
                let slot = Slot::in_account(index, Part::Line);
                vec![Piece::new(slot, self.briefly(index, item))]
            }
        }
    }
}

fn is_shown(index: usize, sheet: &Sheet) -> bool {
    sheet.text(Slot::in_account(index, Part::Line)).is_some()
}
