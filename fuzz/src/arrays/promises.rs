//! What must hold of an exchange, besides the API's rules and the caller's bytes.

use std::collections::BTreeSet;

use ctxfold::{Conversation, Reason, Relay, Setup};
use serde_json::{Value, json};

use super::Stage;
use super::apis::{Caller, Exchange, Wording, items};

/// The word that stands in each line of one text, and nowhere else.
pub fn tag(number: usize) -> String {
    format!("tag{number}x")
}

fn tags(text: &str) -> BTreeSet<usize> {
    let number = |rest: &str| rest.split_once('x')?.0.parse().ok();
    text.split("tag").filter_map(number).collect()
}

/// What a prompt cache sees: the role and each block or item, with no cache mark.
fn cache_key(body: &str) -> Vec<Value> {
    let body = serde_json::from_str(body).unwrap();
    let blocks = |item: &Value| match item.get("parts").unwrap_or(&item["content"]) {
        Value::String(text) => vec![json!([item["role"], text])],
        Value::Array(blocks) => Vec::from_iter(blocks.iter().cloned().map(|mut block| {
            block["cache_control"] = Value::Null;
            json!([item["role"], block.get("text").unwrap_or(&block)])
        })),
        _ => vec![item.clone()],
    };
    items(&body).iter().flat_map(blocks).collect()
}

/// Whether a fold has gone and the server has taken its history again. That is worth more than a prompt cache.
fn has_come_back(before: &str, now: &str) -> bool {
    let frames = |body: &str| body.matches("</ctxfold-").count();
    frames(now) < frames(before) && now.len() > before.len()
}

impl Stage {
    /// `words` are what the user has just said.
    pub(super) fn judge(&self, exchange: &Exchange, words: Option<&str>) {
        let own_tags = tags(&self.thread.caller.body());
        for body in &exchange.sent {
            let is_own = tags(body).is_subset(&own_tags);
            assert!(is_own, "a text that was edited away, or another caller's");
        }
        let reasons: Vec<Reason> = exchange.outcomes.iter().map(|it| it.reason).collect();
        if let Err(failure) = &exchange.answer {
            assert!(self.has_kept, "stuck on {failure:?} after {reasons:?}");
            return;
        }
        let asked = tags(words.unwrap_or_default());
        assert!(
            asked.is_subset(&tags(exchange.body())),
            "the request is lost"
        );
        if self.server.wording == Wording::Figures && !self.has_kept {
            let (refusals, limits) = (exchange.refusals(), self.lessons());
            assert!(refusals <= limits, "{refusals} refusals: {reasons:?}");
        }
        if let Some(cached) = &self.thread.cached
            && !exchange.has_folded()
            && exchange.refusals() == 0
            && !has_come_back(cached, exchange.body())
        {
            let mut now = cache_key(exchange.body()).into_iter();
            for before in cache_key(cached) {
                assert_eq!(
                    now.next(),
                    Some(before),
                    "the prefix has changed without a fold"
                );
            }
        }
    }

    /// For a given window, a relay that remembers nothing sends the same bytes. A refusal or a count teaches more.
    pub(super) fn compare_with_a_new_process(&self, exchange: &Exchange) {
        let has_learned = self.server.reports_usage || self.tally.refusals > 0;
        if !self.scene.through_relay || !self.scene.knows_window || has_learned {
            return;
        }
        let caller = &self.thread.caller;
        let mut relay = Relay::new(super::setup(self.scene), usize::MAX);
        let begun = relay.begin(&caller.endpoint, caller.api, caller.body());
        let body = relay.body(begun.unwrap().0);
        assert!(
            body.unwrap_or_else(|| caller.body()) == exchange.sent[0],
            "a new process gives other bytes"
        );
    }

    /// Each of these may cost one refusal: the window, a limit in bytes, and the rule on thinking.
    fn lessons(&self) -> usize {
        let has_byte_limit = self.server.most_bytes < usize::MAX;
        let has_thinking = self.scene.api() == ctxfold::Api::Messages;
        1 + usize::from(has_byte_limit) + usize::from(has_thinking)
    }
}

/// Loads `old`'s state into `new`. Both then make the same body of the same history.
pub fn restore(mut old: Conversation, new: &mut Conversation, caller: &Caller) {
    new.load(&old.save()).unwrap();
    for conversation in [&mut old, new] {
        conversation.update(caller.body()).unwrap();
    }
    assert!(old.body() == new.body(), "a restart changes the request");
}

/// A copy of `conversation` refuses `text` and stays as it was, or else makes JSON of it.
pub fn takes_any_text(conversation: &mut Conversation, setup: Setup, text: &str) {
    let (mut copy, saved) = (Conversation::new(setup), conversation.save());
    copy.load(&saved).unwrap();
    match copy.fit(text) {
        Ok(_) => {
            drop(serde_json::from_str::<Box<serde_json::value::RawValue>>(&copy.body()).unwrap())
        }
        Err(_) => assert!(copy.save() == saved, "an error changes the state"),
    }
}
