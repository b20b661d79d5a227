//! The engine as a WebAssembly module: one machine for each open session.
//!
//! Every export takes a session's number and the capacity of a staged JSON text. It returns true, having given
//! its JSON answer if it has one, or false, having given an error message.

#![cfg(target_family = "wasm")]

mod boundary;
mod memory;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::error::Error;

use ctxfold::{Config, Detection, Header, Machine};
use serde::Serialize;
use serde_json::{from_str, json};

type Answer = Result<Option<String>, Box<dyn Error>>;

#[derive(Default)]
struct Engine {
    config: Config,
    machines: BTreeMap<u32, Machine>,
}

impl Engine {
    fn machine(&mut self, session: u32) -> Result<&mut Machine, &'static str> {
        self.machines
            .get_mut(&session)
            .ok_or("the session is closed")
    }
}

thread_local!(static ENGINE: RefCell<Engine> = RefCell::default());

fn serve(capacity: usize, job: impl FnOnce(&mut Engine, &str) -> Answer) -> bool {
    let answer = ENGINE.with_borrow_mut(|engine| job(engine, &boundary::take(capacity)));
    match &answer {
        Ok(json) => json.iter().for_each(|json| boundary::give(json)),
        Err(error) => boundary::give(&error.to_string()),
    }
    answer.is_ok()
}

fn reply(value: impl Serialize) -> Answer {
    Ok(Some(serde_json::to_string(&value)?))
}

macro_rules! exports {
    ($($name:ident($engine:pat, $session:pat, $text:pat) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($session: u32, capacity: usize) -> bool {
            serve(capacity, |$engine, $text| $body)
        }
    )*};
}

exports! {
    schema(_, _, _) {
        reply(Config::schema())
    }
    bad_values(_, _, settings) {
        reply(Config::bad_values(&from_str(settings)?))
    }
    configure(engine, _, settings) {
        let (config, warnings) = Config::parse(&from_str(settings)?);
        engine.config = config;
        reply(json!([engine.config, warnings]))
    }
    detect(engine, _, failure) {
        reply(Detection::of(&from_str(failure)?, engine.config.classifier()))
    }
    open(engine, session, header) {
        engine.machines.insert(session, Machine::new(Header::parse(header.as_bytes())?, engine.config.clone()));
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
}
