//! The machine's door for DSH: a header to start with, then the rows of the log.

use std::any::Any;

use super::Machine;
use crate::config::Config;
use crate::dialect::dsh::{Dsh, Header, ParsedRow};
use crate::model::Error;
use crate::session::{Counter, Meter};

impl Machine {
    /// Starts a DSH session with no events.
    pub fn new(header: Header, config: Config) -> Self {
        Self::metered(header, config, Meter::default())
    }

    /// The same, counting tokens with the embedder's own tokenizer.
    pub fn with_counter(header: Header, config: Config, counter: Counter) -> Self {
        Self::metered(header, config, Meter(Some(counter)))
    }

    fn metered(header: Header, config: Config, meter: Meter) -> Self {
        let dsh = Dsh::new(header);
        let session = dsh.session(meter);
        Self::speaking(Box::new(dsh), session, config)
    }

    /// Takes the log's next row. An `Err` leaves the machine as it was.
    pub fn append(&mut self, row: &[u8]) -> Result<(), Error> {
        self.append_entry(row)
            .unwrap_or_else(|| self.append_parsed(&ParsedRow::new(row)?))
    }

    /// The same, for a shell that parses DSH's rows on several threads.
    pub fn append_parsed(&mut self, ParsedRow(entry): &ParsedRow) -> Result<(), Error> {
        let dialect: &mut dyn Any = self.dialect.as_mut();
        if let Some(dsh) = dialect.downcast_mut::<Dsh>() {
            dsh.admit(entry, &self.session)?;
        }
        self.apply(&entry.event)
    }
}
