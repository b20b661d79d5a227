//! The machine's door for a host with a log: an opening to start with, then the rows.

use serde_json::value::RawValue;

use super::Machine;
use crate::config::Config;
use crate::dialect::hosts::Opening;
use crate::dialect::{Events, Moment, ParsedRow};
use crate::model::Error;
use crate::session::{Counter, Log, Meter, Session};

impl Machine {
    /// Starts a session with no events, from a DSH [`Header`](crate::Header) or from what
    /// [another host](crate::hosts) has opened.
    pub fn new(opening: impl Into<Opening>, config: Config) -> Self {
        let Opening {
            about,
            dialect,
            meter,
        } = opening.into();
        Self::speaking(dialect, Session::new(about.id, about.cwd, meter), config)
    }

    /// The same, counting tokens with the embedder's own tokenizer.
    pub fn with_counter(opening: impl Into<Opening>, config: Config, counter: Counter) -> Self {
        let mut opening = opening.into();
        opening.meter = Meter(Some(counter));
        Self::new(opening, config)
    }

    /// Takes the log's next row. An `Err` leaves the machine as it was.
    pub fn append(&mut self, row: &[u8]) -> Result<(), Error> {
        let events = self.dialect.take_row(row, &self.session)?;
        self.apply_all(&events)
    }

    /// The same, for a row that was [parsed](crate::hosts::Program::parse) on another thread.
    pub fn append_parsed(&mut self, row: ParsedRow) -> Result<(), Error> {
        let events = self.dialect.take_parsed(row, &self.session)?;
        self.apply_all(&events)
    }

    fn apply_all(&mut self, events: &Events) -> Result<(), Error> {
        events.iter().try_for_each(|event| self.apply(event))
    }

    /// The rows that make the host's own context agree with the surface, where a transaction alone does not.
    /// `None` means that `log` lacks an event.
    pub fn drafts(&self, moment: Moment, log: &dyn Log) -> Option<Vec<Box<RawValue>>> {
        self.dialect.drafts(moment, self.history(log))
    }

    /// The row that the host would store next for a draft or for an event of a transaction. A shell that writes
    /// the file itself appends this.
    pub fn stored(&self, draft: &RawValue) -> Option<Box<RawValue>> {
        self.dialect.stored(draft, &self.session)
    }
}
