//! From a journal and its request to a machine that has seen both.

use super::journal::Events;
use super::setup::Setup;
use crate::budget::Route;
use crate::dialect::api::{ApiDialect, Request};
use crate::machine::{Host, Machine};
use crate::model::{At, Body, Event, Kind, Op, Seq};
use crate::session::{Meter, Session};

fn dialect(request: &Request) -> ApiDialect {
    ApiDialect {
        grammar: request.grammar,
        shortens_results: request.results_can_be_shortened(),
    }
}

/// A machine with no events.
pub(super) fn start(setup: &Setup, request: &Request) -> Machine {
    let meter = Meter(setup.counter.clone());
    let session = Session::new("conversation".into(), None, meter);
    let mut machine = Machine::speaking(Box::new(dialect(request)), session, setup.config.clone());
    machine.set_host(host(setup));
    machine
}

/// A window in a live setup is what the caller believes, and a server may still state a smaller one.
pub(super) fn host(setup: &Setup) -> Host {
    let is_live = !setup.is_closed;
    Host {
        live: is_live,
        trials: is_live,
        declared_window: setup.window.filter(|_| is_live),
        given_window: setup.window.filter(|_| !is_live),
        ..Host::default()
    }
}

/// Shows the machine the entries that it has not seen. It fails only on a journal that was tampered with.
pub(super) fn catch_up(machine: &mut Machine, events: Events) -> Option<()> {
    for seq in (machine.next_seq().0..events.journal.next_seq().0).map(Seq) {
        let body = events.body(seq)?;
        if let Body::Node {
            message,
            op: Op::Append,
            ..
        } = &body
        {
            frame(machine, message.kind, seq)?;
        }
        let is_history = matches!(body, Body::Node { op: Op::Append, .. });
        let event = event(seq, 1, body);
        if is_history {
            machine.hear(&event).ok()?;
        } else {
            machine.apply(&event).ok()?;
        }
    }
    Some(())
}

/// Each message of the user's opens a turn, and each reply a step, in which its calls are running.
fn frame(machine: &mut Machine, kind: Kind, Seq(number): Seq) -> Option<()> {
    let step = Body::StepStart(At::default());
    match kind {
        Kind::User => {
            announce(machine, Body::TurnStart(number))?;
            announce(machine, step)
        }
        Kind::Assistant => announce(machine, step),
        _ => Some(()),
    }
}

/// Says where requests go, and what they carry besides their messages.
pub(super) fn announce_request(
    machine: &mut Machine,
    request: &Request,
    Route { provider, model }: Route,
    reserve: Option<u64>,
) -> Option<()> {
    let body = Body::Request {
        provider,
        model,
        reserve,
        fixed: request.fixed.texts.clone(),
    };
    announce(machine, body)
}

/// An event that takes no seq, so that the seqs of a history do not depend on how it was sent.
fn announce(machine: &mut Machine, body: Body) -> Option<()> {
    machine.apply(&event(machine.next_seq(), 0, body)).ok()
}

fn event(seq: Seq, count: u64, body: Body) -> Event {
    Event {
        seq,
        count,
        time: 0,
        body,
    }
}
