//! The machine's door for pi: a header to start with, then the entries of the current branch.

use std::any::Any;

use serde_json::value::RawValue;

use super::Machine;
use crate::config::Config;
use crate::dialect::pi::{self, Header, Moment, Pi};
use crate::model::Error;
use crate::session::{Log, Meter, Session};

impl Machine {
    /// Starts a [pi](crate::pi) session from the first row of its file. [`append`](Self::append) then takes the
    /// entries of one branch, and a transaction holds the drafts of custom entries.
    pub fn for_pi(header: &[u8], config: Config) -> Result<Self, pi::Error> {
        let Header { id, cwd, .. } = Header::parse(header)?;
        let session = Session::new(id, cwd, Meter::default());
        Ok(Self::speaking(Box::new(Pi::default()), session, config))
    }

    /// The drafts of the entries that make pi's own context agree with the surface: none, if it does.
    /// `None` means that this is no pi session, or that `log` lacks an entry.
    pub fn pi_drafts(&self, moment: Moment, log: &dyn Log) -> Option<Vec<Box<RawValue>>> {
        let dialect: &dyn Any = self.dialect.as_ref();
        dialect
            .downcast_ref::<Pi>()?
            .drafts(moment, self.history(log))
    }

    /// Takes an entry, if this is a pi session.
    pub(super) fn append_entry(&mut self, row: &[u8]) -> Option<Result<(), Error>> {
        let dialect: &mut dyn Any = self.dialect.as_mut();
        let events = dialect
            .downcast_mut::<Pi>()?
            .take(row, self.host.reserve, &self.session);
        Some(events.and_then(|events| events.iter().try_for_each(|event| self.apply(event))))
    }
}
