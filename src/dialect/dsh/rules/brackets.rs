//! Compactions: one at a time, within one turn or between two, with one summary.

use super::fault::Fault;
use super::frames::Frames;
use super::record::Record;
use crate::dialect::dsh::entry::Entry;
use crate::dialect::dsh::facts::{Bracket, Fact};
use crate::model::Body;

#[derive(Default)]
pub(super) struct Brackets(Option<Open>);

struct Open {
    bracket: Bracket,
    row: usize,
    summarised: bool,
    /// The row of its newest prune.
    prune: Option<usize>,
    /// The fault of the first turn that began or ended inside it.
    crossed: Option<usize>,
    /// It has had a fault of its own, so that more of them are no news.
    faulty: bool,
}

impl Open {
    fn new(bracket: &Bracket, frames: &Frames, row: usize) -> Self {
        let bracket = Bracket {
            turn: frames.turn(),
            ..bracket.clone()
        };
        Self {
            bracket,
            row,
            summarised: false,
            prune: None,
            crossed: None,
            faulty: false,
        }
    }

    fn report(&mut self, fault: Fault, record: &mut Record) {
        record.report_or_echo(
            fault,
            std::mem::replace(&mut self.faulty, true) || self.crossed.is_some(),
        );
    }

    fn demand_named(&mut self, named: &Bracket, record: &mut Record) {
        let Bracket {
            compaction_id,
            source_command_id,
            ..
        } = &self.bracket;
        if (compaction_id, source_command_id) != (&named.compaction_id, &named.source_command_id) {
            self.report(Fault::OtherBracket(self.bracket.clone()), record);
        }
    }
}

impl Brackets {
    pub fn judge(&mut self, event: &Entry, frames: &mut Frames, record: &mut Record) {
        match (&event.body, &event.fact) {
            (_, Fact::CompactionStart(bracket)) => self.start(bracket, frames, record),
            (_, Fact::CompactionEnd { bracket, abandoned }) => {
                self.end(bracket, *abandoned, frames, record);
            }
            (_, Fact::Price(price)) => match (&price.summary_of, &mut self.0) {
                (Some(bracket), _) => self.summary(bracket, frames, record),
                (None, Some(open)) => open.prune = Some(record.row),
                (None, None) => {}
            },
            (_, Fact::Replacement(replacement)) => match (&replacement.checkpoint, &mut self.0) {
                (Some(named), Some(open)) => open.demand_named(named, record),
                (Some(_), None) => drop(record.report(Fault::StrayCheckpoint)),
                (None, _) => {}
            },
            (Body::TurnStart(_) | Body::TurnEnd { .. }, _) => {
                if let Some(open) = self.0.as_mut().filter(|open| open.crossed.is_none()) {
                    let (bracket, summarised) = (open.bracket.clone(), open.summarised);
                    open.crossed = Some(record.report(Fault::BracketOpen {
                        bracket,
                        summarised,
                    }));
                }
            }
            (Body::Reopened, _) => {
                if let Some(crossed) = self.0.take().and_then(|open| open.crossed) {
                    record.withdraw(crossed);
                    frames.outside = None;
                }
            }
            _ => {}
        }
    }

    fn start(&mut self, bracket: &Bracket, frames: &Frames, record: &mut Record) {
        if let Some(Open {
            bracket,
            summarised,
            crossed: None,
            ..
        }) = self.0.take()
        {
            record.report(Fault::BracketOpen {
                bracket,
                summarised,
            });
        }
        let open = self.0.insert(Open::new(bracket, frames, record.row));
        if !frames.is_turn(bracket.turn) {
            open.report(Fault::BracketTurn(frames.turn()), record);
        }
    }

    fn summary(&mut self, named: &Bracket, frames: &Frames, record: &mut Record) {
        let open = self.0.get_or_insert_with(|| {
            let open = Open::new(named, frames, record.row);
            record.report(Fault::StraySummary(open.bracket.clone()));
            open
        });
        open.demand_named(named, record);
        if std::mem::replace(&mut open.summarised, true) && open.crossed.is_none() {
            record.report(Fault::SecondSummary(open.bracket.clone()));
        }
    }

    fn end(&mut self, named: &Bracket, abandoned: bool, frames: &Frames, record: &mut Record) {
        let Some(mut open) = self.0.take() else {
            record.report(Fault::StrayBracketEnd);
            return;
        };
        if open.crossed.is_some() {
            return;
        }
        open.demand_named(named, record);
        if !frames.is_turn(named.turn) {
            open.report(Fault::BracketTurn(frames.turn()), record);
        }
        if !abandoned && !open.summarised {
            record.report(Fault::NoSummary {
                bracket: open.bracket,
                prune: open.prune,
            });
        }
        // A turn that is stretched into this compaction has to hold all of it.
        let row = record.row;
        if let Some(Fault::OutsideTurn { until, .. }) =
            frames.outside.and_then(|index| record.fault(index))
            && *until > open.row
        {
            *until = row;
        }
    }
}
