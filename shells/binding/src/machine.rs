//! One machine for each open session of a host.

use std::path::Path;

use ctxfold::{Machine, hosts};
use serde_json::from_str;

use crate::{Engine, boundary, reply};

impl Engine {
    fn machine(&mut self, session: u32) -> Result<&mut Machine, &'static str> {
        self.machines
            .get_mut(&session)
            .ok_or("the session is closed")
    }
}

exports! {
    open(engine, session, header) {
        let header = header.as_bytes();
        let host = hosts::of(Path::new(""), header).ok_or("this is no header of a known host")?;
        engine.machines.insert(session, Machine::new(host.open(&[header])?, engine.config.clone()));
        Ok(None)
    }
    close(engine, session, _) {
        engine.machines.remove(&session);
        Ok(None)
    }
    append(engine, session, event) {
        engine.machine(session)?.append(event.as_bytes())?;
        Ok(None)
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
        reply(engine.machine(session)?.step(from_str(input)?, &boundary::HostLog))
    }
    drafts(engine, session, moment) {
        let drafts = engine.machine(session)?.drafts(from_str(moment)?, &boundary::HostLog);
        reply(drafts.ok_or("an entry of the session cannot be read back")?)
    }
}
