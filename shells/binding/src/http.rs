//! The exchanges behind one `fetch`. A call's number names an exchange.

use std::collections::BTreeMap;

use ctxfold::http::{self, Exchange, Gateway, Step, Target};
use serde_json::{from_str, json};

use crate::boundary::attachment;
use crate::{Answer, Engine, reply};

#[derive(Default)]
pub struct State {
    gateway: Option<Gateway>,
    exchanges: BTreeMap<u32, Exchange>,
}

impl Engine {
    fn exchange(&mut self, number: u32) -> Result<&mut Exchange, &'static str> {
        let exchange = self.http.exchanges.get_mut(&number);
        exchange.ok_or("no such exchange is open")
    }

    fn progress(&mut self, number: u32, advance: impl FnOnce(&mut Exchange) -> Step) -> Answer {
        let exchange = self.exchange(number)?;
        reply(json!({
            "step": advance(exchange),
            "headers": exchange.headers(),
            "isWatching": exchange.is_watching(),
            "folds": exchange.take_folds(),
            "obstacle": exchange.take_obstacle(),
        }))
    }
}

exports! {
    http_open(engine, _, wishes) {
        let (wishes, max_bytes): (_, Option<u64>) = from_str(wishes)?;
        let max_bytes = max_bytes.map_or(Gateway::DEFAULT_MAX_BYTES, |it| it.try_into().unwrap_or(usize::MAX));
        engine.http.gateway = Some(Gateway::new(engine.setup(wishes), max_bytes));
        reply(json!({
            "credentialHeaders": http::CREDENTIAL_HEADERS,
            "credentialParameters": http::CREDENTIAL_PARAMETERS,
            "longestHoldMs": http::LONGEST_HOLD.as_millis(),
            "longestBody": http::LONGEST_BODY,
        }))
    }
    http_serves(_, _, head) {
        reply(Target::of(&from_str(head)?).is_some())
    }
    http_begin(engine, number, request) {
        let (head, credential_hash, now_ms): (_, String, _) = from_str(request)?;
        let gateway = engine.http.gateway.as_ref().ok_or("no gateway is open")?;
        let begin = |target| gateway.begin(target, &credential_hash, attachment(), now_ms);
        let Some(exchange) = Target::of(&head).and_then(begin) else {
            return reply(());
        };
        engine.http.exchanges.insert(number, exchange);
        engine.progress(number, |_| Step::Send)
    }
    // The body crosses as it is, where JSON would have it escaped and read again.
    http_request(engine, number, _) {
        let changed = engine.exchange(number)?.request();
        Ok(changed.map(|it| format!("{}\n{}", it.idempotency_key.unwrap_or_default(), it.body)))
    }
    http_head(engine, number, head) {
        let (status, reason): (_, String) = from_str(head)?;
        engine.exchange(number)?.head(status, &reason);
        Ok(None)
    }
    http_chunk(engine, number, text) {
        engine.progress(number, |exchange| exchange.chunk(text.as_bytes()))
    }
    http_end(engine, number, _) {
        engine.progress(number, Exchange::end)
    }
    http_release(engine, number, _) {
        engine.progress(number, Exchange::release)
    }
    http_close(engine, number, _) {
        engine.http.exchanges.remove(&number);
        Ok(None)
    }
}
