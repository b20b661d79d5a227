//! The conversations behind one `fetch`. A call's number names a request.

use ctxfold::{Relay, RequestId};
use serde_json::from_str;

use crate::boundary::attachment;
use crate::{Engine, reply};

impl Engine {
    fn relay(&mut self) -> Result<&mut Relay, &'static str> {
        self.relay.as_mut().ok_or("no relay is open")
    }
}

exports! {
    relay_open(engine, _, wishes) {
        let (wishes, max_bytes): (_, u64) = from_str(wishes)?;
        let max_bytes = max_bytes.try_into().unwrap_or(usize::MAX);
        engine.relay = Some(Relay::new(engine.setup(wishes), max_bytes));
        Ok(None)
    }
    // A body that cannot be read is no fault: it goes as it is.
    relay_begin(engine, _, target) {
        let (endpoint, api): (String, _) = from_str(target)?;
        reply(engine.relay()?.begin(&endpoint, api, attachment()).ok())
    }
    relay_body(engine, request, _) {
        Ok(engine.relay()?.body(RequestId(request)))
    }
    relay_refused(engine, request, failure) {
        reply(engine.relay()?.refused(RequestId(request), from_str(failure)?))
    }
    relay_accepted(engine, request, _) {
        reply(engine.relay()?.accepted(RequestId(request)))
    }
    relay_usage(engine, request, prompt_tokens) {
        reply(engine.relay()?.usage(RequestId(request), from_str(prompt_tokens)?))
    }
    relay_end(engine, request, _) {
        engine.relay()?.end(RequestId(request));
        Ok(None)
    }
}
