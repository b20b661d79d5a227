//! What must stand with an item, since an omission can lie: a rule without its revocation, a question without its
//! answer, an order without its deed.

use std::collections::BTreeSet;

use super::items::{Item, Weight};
use super::{Account, is_shown};
use crate::digest::sheet::{Offer, Sheet};
use crate::model::Seq;

/// A go-ahead stands with this many of the deeds that followed it. The gap after them counts the rest.
const DEEDS_OF_AN_ORDER: usize = 2;
/// No item may bring along more than this percentage of the room, or so many tokens if that is more.
const MOST_SHARE: u64 = 20;
const LEAST_TOKENS: u64 = 700;

impl<'a> Account<'a> {
    /// An item at its lowest level, with all that it needs. Nothing if it is shown already, or needs too much.
    pub(super) fn show(&self, index: usize, sheet: &Sheet) -> Option<Offer> {
        let most = self.record.scale.percent(MOST_SHARE).max(LEAST_TOKENS);
        let (mut offer, mut cost) = (Offer::new(), 0);
        let (mut waiting, mut known) = (vec![index], BTreeSet::new());
        while let Some(next) = waiting.pop() {
            let next = self.items.get(next)?.repeated_in.unwrap_or(next);
            if is_shown(next, sheet) || !known.insert(next) {
                continue;
            }
            let pieces = self.brief(next, sheet);
            cost += pieces
                .iter()
                .map(|it| self.record.scale.cost(&it.text))
                .sum::<u64>();
            if cost > most && !offer.is_empty() {
                return None;
            }
            waiting.extend(self.needs(next, self.items.get(next)?, offer.is_empty()));
            offer.extend(pieces);
        }
        (!offer.is_empty()).then_some(offer)
    }

    fn needs(&self, index: usize, item: &Item<'a>, is_wanted_itself: bool) -> Vec<usize> {
        let mut needs = Vec::new();
        let asks = || {
            self.passage(index, item)
                .text()
                .trim_end()
                .ends_with(['?', '？'])
        };
        if item.is_reply() {
            let next = self.next_request(index);
            needs.extend(next.filter(|it| self.referent(*it) == Some(index) || asks()));
        }
        let Some(speech) = item.request() else {
            return needs;
        };
        let turn = self.items.iter().enumerate().skip(index + 1);
        let mut turn = turn.take_while(|(_, it)| it.request().is_none());
        if let Some(referent) = self.referent(index) {
            needs.push(referent);
            let deeds = turn
                .clone()
                .filter(|(_, it)| it.weight(self.record) == Some(Weight::Deed));
            needs.extend(deeds.take(DEEDS_OF_AN_ORDER).map(|(index, _)| index));
        }
        if asks() {
            needs.extend(
                turn.find(|(_, it)| it.is_reply() && !it.is_in_view)
                    .map(|(index, _)| index),
            );
        }
        if (is_wanted_itself || speech.steers()) && !item.is_routine {
            needs.extend(self.later_on(self.passage(index, item).text(), item.seq));
        }
        needs
    }

    /// The requests after `seq` that may have changed what `text` asks for. A correction often names no subject, so
    /// the very next one is among them.
    pub(super) fn later_on(&self, text: &str, seq: Seq) -> Vec<usize> {
        let later = self.record.journal.subjects.later(text, seq);
        let requests = later.into_iter().flat_map(|seq| self.at(seq));
        let requests = requests.filter(|(_, item)| item.is_own_request());
        let after = self.items.partition_point(|it| it.place() <= seq);
        let next = self
            .items
            .iter()
            .enumerate()
            .skip(after)
            .find(|(_, it)| it.request().is_some())
            .filter(|(_, it)| !it.is_routine);
        next.into_iter()
            .chain(requests)
            .map(|(index, _)| index)
            .collect()
    }

    pub(super) fn next_request(&self, index: usize) -> Option<usize> {
        let mut rest = self.items.iter().enumerate().skip(index + 1);
        rest.find(|(_, it)| it.request().is_some())
            .map(|(index, _)| index)
    }

    /// The reply or question that a short answer refers to. A question may have had other calls beside it.
    pub(super) fn referent(&self, index: usize) -> Option<usize> {
        self.items.get(index).filter(|it| it.is_short_answer())?;
        let mut before = self.items.get(..index)?.iter().enumerate().rev();
        let (at, last_words) = before.find(|(_, it)| it.step().is_none())?;
        last_words.is_reply().then_some(at)
    }

    /// The short answer that refers to this item.
    pub(super) fn answer(&self, index: usize) -> Option<usize> {
        self.next_request(index)
            .filter(|it| self.referent(*it) == Some(index))
    }
}
