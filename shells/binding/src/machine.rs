//! One machine for each open session of a host.

use std::path::Path;

use ctxfold::Machine;
use ctxfold::hosts::{self, Program};
use ctxfold::tools::{self, Call, Offer};
use serde_json::from_str;

use crate::{Engine, boundary, reply};

impl Engine {
    fn machine(&mut self, session: u32) -> Result<&mut Machine, &'static str> {
        self.machines
            .get_mut(&session)
            .ok_or("the session is closed")
    }
}

/// A file's host, and its rows.
fn read(file: &str) -> Result<(&'static dyn Program, Vec<&[u8]>), &'static str> {
    let host =
        hosts::of(Path::new(""), file.as_bytes()).ok_or("this is no file of a known host")?;
    let rows = file.lines().filter(|row| !row.is_empty());
    Ok((host, rows.map(str::as_bytes).collect()))
}

exports! {
    open(engine, session, header) {
        let (host, rows) = read(header)?;
        engine.machines.insert(session, Machine::new(host.open(&rows)?, engine.config.clone()));
        Ok(None)
    }
    open_file(engine, session, _) {
        let file = boundary::attachment();
        let (host, rows) = read(&file)?;
        engine.machines.insert(session, Machine::new(host.open(&rows)?, engine.config.clone()));
        reply(host.branch(&rows)?.rows)
    }
    close(engine, session, _) {
        engine.machines.remove(&session);
        Ok(None)
    }
    append(engine, session, event) {
        let machine = engine.machine(session)?;
        let first = machine.next_seq();
        machine.append(event.as_bytes())?;
        match machine.next_seq().0 - first.0 {
            1 => Ok(None),
            seqs => reply(seqs),
        }
    }
    set_host(engine, session, host) {
        engine.machine(session)?.set_host(from_str(host)?);
        Ok(None)
    }
    load_marks(engine, session, store) {
        engine.machine(session)?.load_marks(&from_str::<String>(store)?)?;
        Ok(None)
    }
    step(engine, session, input) {
        let command = engine.machine(session)?.step(from_str(input)?, &boundary::HostLog);
        reply((&command, tools::notice(&command)))
    }
    offer(engine, _, _) {
        reply(Offer::of(&engine.config))
    }
    needs_idle(engine, _, call) {
        reply(from_str::<Call>(call)?.needs_idle(&engine.config))
    }
    call(engine, session, turn) {
        let (call, answer): (Call, _) = from_str(turn)?;
        reply(call.step(engine.machine(session)?, answer, &boundary::HostLog))
    }
    gauge(engine, session, _) {
        reply(tools::gauge(engine.machine(session)?, &boundary::HostLog))
    }
    undo(_, _, from) {
        let file = boundary::attachment();
        let (host, rows) = read(&file)?;
        let undone = host.undo(&rows, from_str(from)?)?;
        reply((String::from_utf8(undone.rows.join(&b'\n'))? + "\n", undone.message))
    }
    drafts(engine, session, moment) {
        let drafts = engine.machine(session)?.drafts(from_str(moment)?, &boundary::HostLog);
        reply(drafts.ok_or("an entry of the session cannot be read back")?)
    }
}
