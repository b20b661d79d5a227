//! The machine's door for the fuzzer's host of sizes.

use std::any::Any;
use std::sync::Arc;

use super::Machine;
use crate::config::Config;
use crate::dialect::sized::{Habits, Row, Sized, count};
use crate::model::Error;
use crate::session::{Meter, Session};

#[doc(hidden)]
impl Machine {
    /// Starts a simulated session.
    pub fn for_sizes(habits: Habits, config: Config) -> Self {
        let session = Session::new("sized".into(), None, Meter(Some(Arc::new(count))));
        Self::speaking(Box::new(Sized::new(habits)), session, config)
    }

    /// Takes its next event.
    pub fn append_sized(&mut self, row: &Row) -> Result<(), Error> {
        let dialect: &mut dyn Any = self.dialect.as_mut();
        let event = dialect.downcast_mut::<Sized>().map(|it| it.take(row));
        event.map_or(Ok(()), |event| self.apply(&event))
    }
}
