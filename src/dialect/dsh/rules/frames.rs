//! Turns and steps: they count from 1, do not nest, and hold the events that name them.

use super::fault::{Fault, Level};
use super::record::Record;
use crate::dialect::dsh::entry::Entry;
use crate::dialect::dsh::facts::Fact;
use crate::dialect::dsh::header::Format;
use crate::model::{At, Body, Kind};

#[derive(Default)]
pub(super) struct Frames {
    turn: Frame,
    step: Frame,
    /// The row of the newest `turn/end`.
    ended: Option<usize>,
    after_queued: bool,
    prompt: String,
    /// The newest fault of an event that stood between turns.
    pub outside: Option<usize>,
}

/// The newest turn or step.
#[derive(Clone, Copy, Default)]
struct Frame {
    open: bool,
    /// Its start is missing, so its end may be too.
    assumed: bool,
    /// The number that its start gave it, and the one that it should have.
    said: u64,
    due: u64,
}

impl Frame {
    fn is(self, number: u64) -> bool {
        number == self.due || number == self.said
    }

    fn start(&mut self, level: Level, said: u64, record: &mut Record) {
        let due = self.due + 1;
        if said != due {
            let follows = self.said.checked_add(1) == Some(said) || self.assumed;
            record.report_or_echo(Fault::Misnumbered { level, said, due }, follows);
        }
        *self = Self {
            open: true,
            assumed: false,
            said,
            due,
        };
    }

    fn assume(&mut self, said: u64) {
        *self = Self {
            open: true,
            assumed: true,
            said,
            due: self.due + 1,
        };
    }
}

impl Frames {
    /// The open turn.
    pub fn turn(&self) -> Option<u64> {
        self.turn.open.then_some(self.turn.due)
    }

    pub fn is_turn(&self, turn: Option<u64>) -> bool {
        turn.map_or(!self.turn.open, |turn| self.turn.open && self.turn.is(turn))
    }

    /// Whether this is the open turn, and its open or last step.
    pub fn is_newest_step(&self, at: At) -> bool {
        self.is_turn(Some(at.turn)) && self.step.is(at.step)
    }

    fn due(&self) -> At {
        At {
            turn: self.turn.due,
            step: self.step.due,
        }
    }

    pub fn judge(&mut self, event: &Entry, format: Format, record: &mut Record) {
        let after_queued = std::mem::replace(&mut self.after_queued, false);
        match (&event.body, &event.fact) {
            (Body::TurnStart(turn), _) => {
                let is_next = *turn == self.turn.due + 1;
                if !(format.restarts_turns() && after_queued && is_next && !self.step.open) {
                    self.demand_closed(Level::Turn, record);
                }
                self.turn.start(Level::Turn, *turn, record);
                self.step = Frame::default();
            }
            (Body::TurnEnd { .. }, _) if !self.turn.open => {
                record.report(Fault::StrayEnd(Level::Turn));
            }
            (Body::TurnEnd { turn, .. }, _) => {
                self.demand_closed(Level::Step, record);
                if !self.turn.is(*turn) {
                    record.report(Fault::WrongTurn(self.turn.due));
                }
                (self.turn.open, self.ended) = (false, Some(record.row));
            }
            (Body::StepStart(at), _) => {
                self.demand_closed(Level::Step, record);
                if !self.turn.open {
                    self.assume_turn(at.turn, record);
                } else if !self.turn.is(at.turn) {
                    record.report(Fault::WrongTurn(self.turn.due));
                }
                self.step.start(Level::Step, at.step, record);
            }
            (Body::StepEnd(_), _) if !self.step.open => {
                record.report(Fault::StrayEnd(Level::Step));
            }
            (Body::StepEnd(at), _) => {
                self.demand_step(*at, record);
                self.step.open = false;
            }
            (Body::Node { message, .. }, Fact::Replacement(replacement)) => match message.kind {
                Kind::Result => self.demand_turn(true, record),
                Kind::System | Kind::Developer | Kind::Assistant => {
                    self.demand_step(replacement.at, record)
                }
                _ => {}
            },
            (Body::Node { message, .. }, Fact::Appended { at, .. }) => {
                if matches!(
                    message.kind,
                    Kind::System | Kind::Developer | Kind::Assistant | Kind::Result
                ) {
                    self.demand_step(*at, record);
                }
            }
            (_, Fact::InStep(at) | Fact::Call { at, .. }) => self.demand_step(*at, record),
            // Migration makes a new prompt a system message, which needs its step.
            (_, Fact::Request(prompt)) if !format.has_head() && *prompt != self.prompt => {
                self.prompt.clone_from(prompt);
                let turn = self.turn.due + u64::from(!self.turn.open);
                let step = if self.turn.open {
                    self.step.due + u64::from(!self.step.open)
                } else {
                    1
                };
                self.demand_step(At { turn, step }, record);
            }
            (_, Fact::InTurn | Fact::Request(_)) => self.demand_turn(false, record),
            (_, Fact::NextTurnQueued) => self.after_queued = true,
            _ => {}
        }
    }

    /// Nothing may be open at `level` or within it.
    fn demand_closed(&mut self, level: Level, record: &mut Record) {
        let (step, turn) = (self.step.open, level == Level::Turn && self.turn.open);
        if step || turn {
            let assumed = if turn {
                self.turn.assumed
            } else {
                self.step.assumed
            };
            record.report_or_echo(
                Fault::Unclosed {
                    at: self.due(),
                    step,
                    turn,
                },
                assumed,
            );
        }
        self.step.open = false;
    }

    fn demand_step(&mut self, at: At, record: &mut Record) {
        if !self.step.open {
            let had_turn = self.turn.open;
            if !had_turn {
                self.assume_turn(at.turn, record);
            }
            self.step.assume(at.step);
            record.report_or_echo(Fault::Unopened(Level::Step, self.due()), !had_turn);
        } else if !(self.turn.is(at.turn) && self.step.is(at.step)) {
            record.report(Fault::WrongStep(self.due()));
        }
    }

    fn demand_turn(&mut self, is_result: bool, record: &mut Record) {
        match self.ended {
            _ if self.turn.open => {}
            Some(ended) => {
                self.outside = Some(record.report(Fault::OutsideTurn {
                    is_result,
                    ended,
                    until: record.row,
                }));
            }
            None => self.assume_turn(1, record),
        }
    }

    fn assume_turn(&mut self, said: u64, record: &mut Record) {
        self.turn.assume(said);
        self.step = Frame::default();
        record.report(Fault::Unopened(Level::Turn, self.due()));
    }
}
