//! From a journal and its request to a machine that has seen both.

use super::journal::{Entry, Events};
use super::setup::Setup;
use crate::dialect::api::{ApiDialect, Request};
use crate::machine::Machine;
use crate::model::Seq;
use crate::session::{Meter, Session};

/// A machine with no events.
pub(super) fn start(setup: &Setup, request: &Request) -> Machine {
    let dialect = ApiDialect {
        grammar: request.grammar,
    };
    let meter = Meter(setup.counter.clone());
    let session = Session::new("conversation".into(), None, meter);
    let mut machine = Machine::speaking(Box::new(dialect), session, setup.config.clone());
    machine.set_host(setup.host(request));
    if !setup.is_closed {
        machine.refold_each_request();
    }
    machine
}

/// Shows the machine the entries that it has not seen. It fails only on a journal that was tampered with.
pub(super) fn catch_up(machine: &mut Machine, events: Events) -> Option<()> {
    for seq in (machine.next_seq().0..events.journal.next_seq().0).map(Seq) {
        let body = events.body(seq)?;
        match events.journal.entry(seq)? {
            Entry::Laid { .. } => machine.lay(body).ok()?,
            _ => machine.hear(body).ok()?,
        }
    }
    Some(())
}
