//! The engine as a WebAssembly module.
//!
//! Every export takes a session's or a request's number, and the capacity of a staged JSON text. It returns true,
//! having given its answer if it has one, or false, having given an error message. `../calls.ts` has their types.

#![cfg(target_family = "wasm")]

macro_rules! exports {
    ($($name:ident($engine:pat, $number:pat, $text:pat) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(number: u32, capacity: usize) -> bool {
            crate::serve(number, capacity, |$engine, $number, $text| $body)
        }
    )*};
}

mod boundary;
mod conversation;
mod http;
mod machine;
mod memory;
mod text;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::error::Error;

use ctxfold::{Config, Conversation, Machine};
use serde::Serialize;
use serde_json::from_str;

type Answer = Result<Option<String>, Box<dyn Error>>;

#[derive(Default)]
struct Engine {
    config: Config,
    machines: BTreeMap<u32, Machine>,
    conversation: Option<Conversation>,
    http: http::State,
}

thread_local!(static ENGINE: RefCell<Engine> = RefCell::default());

fn serve(number: u32, capacity: usize, job: fn(&mut Engine, u32, &str) -> Answer) -> bool {
    let answer = ENGINE.with_borrow_mut(|engine| job(engine, number, &boundary::take(capacity)));
    match &answer {
        Ok(json) => json.iter().for_each(|json| boundary::give(json)),
        Err(error) => boundary::give(&error.to_string()),
    }
    answer.is_ok()
}

fn reply(value: impl Serialize) -> Answer {
    Ok(Some(serde_json::to_string(&value)?))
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
        reply((&engine.config, warnings))
    }
}
