//! Callers of a chat API, behind one [`Relay`].

use std::collections::BTreeMap;

use ctxfold::{Api, Relay, Setup};
use serde_json::{Value, json};

use super::server::Request;
use super::wire::Wire;
use super::{Door, PROMPT};
use crate::trace::trace;

pub struct Callers {
    relay: Relay,
    /// The messages of each conversation.
    histories: BTreeMap<usize, Vec<Value>>,
}

fn relay() -> Relay {
    Relay::new(Setup::default(), usize::MAX)
}

fn message(role: &str, text: &str) -> Value {
    json!({ "role": role, "content": text })
}

fn read(body: &str) -> Request {
    let body: Value = serde_json::from_str(body).unwrap();
    let text = |message: &Value| match &message["content"] {
        Value::Array(blocks) => blocks.iter().filter_map(|it| it["text"].as_str()).collect(),
        content => content.as_str().unwrap().to_owned(),
    };
    let messages = body["messages"].as_array().unwrap();
    Request {
        texts: messages.iter().map(text).collect(),
        reserve: body["max_tokens"].as_u64(),
    }
}

impl Door for Callers {
    fn new() -> Self {
        Self {
            relay: relay(),
            histories: BTreeMap::new(),
        }
    }

    fn restart(&mut self) {
        self.relay = relay();
    }

    fn talk(&mut self, words: &str, reply: &str, reserve: Option<u64>, wire: &mut Wire) {
        let history = self.histories.entry(wire.speaker.id);
        let history = history.or_insert_with(|| vec![message("system", PROMPT)]);
        history.push(message("user", words));
        let mut body = json!({ "model": "m", "messages": history });
        if let Some(tokens) = reserve {
            body["max_tokens"] = tokens.into();
        }
        let body = body.to_string();
        wire.whole = read(&body);

        let relay = &mut self.relay;
        let endpoint = format!("https://example.com/v1 key-{}", wire.speaker.key);
        relay.set_time(wire.now);
        let (id, _) = relay.begin(&endpoint, Api::Chat, body.clone()).unwrap();
        loop {
            match wire.send(read(relay.body(id).as_ref().unwrap_or(&body))) {
                Ok(usage) => {
                    relay.accepted(id);
                    if let Some(tokens) = usage {
                        relay.usage(id, tokens);
                    }
                    history.push(message("assistant", reply));
                    break;
                }
                Err(failure) => {
                    let verdict = relay.refused(id, failure);
                    trace(format_args!("  {verdict:?}"));
                    if !verdict.retry {
                        break;
                    }
                }
            }
        }
        relay.end(id);
    }
}
