//! The data of each type of event.

use super::Examiner;
use super::message::Role;
use crate::dialect::dsh::Flaw;
use crate::dialect::dsh::tree::Json;
use crate::dialect::dsh::write::PLUGIN;

impl Examiner {
    /// `keys` are those that the formats with a closed vocabulary allow.
    pub(super) fn payload(&mut self, data: &mut Json, kind: &str, keys: &str) {
        if self.format.version() == 0 && is_legacy(data, kind) {
            return;
        }
        match kind {
            "assistant/chunk" => return,
            "user/message" => return self.message(data, Role::User),
            "assistant/message" => {
                self.inner_message(data, Role::Assistant);
                self.stream(data);
            }
            "assistant/attempt" => self.stream(data),
            "system/message" => self.inner_message(data, Role::System),
            "developer/message" => self.inner_message(data, Role::Developer),
            "tool/result" => self.result(data),
            "agent/inbox/spliced" => self.queued(data, "inserted"),
            "session/title-llm-request" => self.queued(data, "messages"),
            "turn/start" => self.numbers(data, &["turn"]),
            "turn/end" => self.turn_end(data),
            "step/start" | "step/end" => self.numbers(data, &["turn", "step"]),
            "request/header" => self.request(data),
            "compaction/start" | "compaction/end" | "compaction/summary" => {
                self.compaction(data, kind)
            }
            "subagent/descriptor"
                if !self.format.is_open() && data.get("version").count() != Some(3) =>
            {
                return self.incurable(Flaw::Payload(
                    "no host migrates this version of a subagent's descriptor".into(),
                ));
            }
            _ => {}
        }
        if !self.format.is_open() && !keys.is_empty() {
            self.close(data, keys, |cause| {
                Flaw::Payload(format!("the data {cause}"))
            });
            // The rules that know what these should say demand them.
            let is_supplied = |key: &&str| {
                key.starts_with("shadowed")
                    || ["turn", "step", "compactionId", "retryId"].contains(key)
            };
            let required = keys
                .split(' ')
                .filter(|key| !key.ends_with('?') && !is_supplied(key));
            for key in required.filter(|key| !data.has(key)) {
                self.incurable(Flaw::Payload(format!(
                    "the data lacks {key}, which cannot be guessed"
                )));
            }
        }
    }

    /// Gives a key a value, if the one that it has is not valid.
    pub(super) fn supply(
        &mut self,
        object: &mut Json,
        key: &str,
        is_valid: bool,
        value: impl serde::Serialize,
    ) {
        if !is_valid {
            self.note(
                Flaw::Payload(format!("the event has no valid {key}")),
                object.is_object(),
            );
            object.set(key, value);
        }
    }

    fn numbers(&mut self, data: &mut Json, keys: &[&str]) {
        keys.iter()
            .for_each(|key| self.supply(data, key, data.get(key).count().is_some(), 0));
    }

    fn turn_end(&mut self, data: &mut Json) {
        self.numbers(data, &["turn"]);
        if self.format.is_open() {
            return;
        }
        let unknown = serde_json::json!({ "kind": "interrupted" });
        self.supply(
            data,
            "reason",
            data.get("reason").get("kind").is_name(),
            unknown,
        );
        let is_bare =
            |reason: &&mut Json| matches!(&*reason.get("kind").text(), "completed" | "interrupted");
        if let Some(reason) = data.get_mut("reason").filter(is_bare) {
            self.close(reason, "kind", |cause| {
                Flaw::Payload(format!("the reason {cause}"))
            });
        }
    }

    fn stream(&mut self, data: &mut Json) {
        self.supply(
            data,
            "stream",
            self.format.version() < 2 || data.get("stream").is_array(),
            [0; 0],
        );
    }

    fn inner_message(&mut self, data: &mut Json, role: Role) {
        match data.get_mut("message") {
            Some(message) => self.message(message, role),
            None => self.incurable(Flaw::Payload("the event holds no message".into())),
        }
    }

    fn queued(&mut self, data: &mut Json, key: &str) {
        self.supply(data, key, data.get(key).is_array(), [0; 0]);
        data.items_mut(key)
            .iter_mut()
            .for_each(|message| self.message(message, Role::Queued));
    }

    fn result(&mut self, data: &mut Json) {
        self.inner_message(data, Role::Tool);
        let failed = data.has("error");
        let flagged = data
            .get_mut("message")
            .and_then(|message| match self.format.version() {
                ..4 => message.items_mut("content").first_mut(),
                4.. => Some(message),
            });
        if let Some(flagged) = flagged.filter(|flagged| failed || flagged.has("isError")) {
            let flag = flagged.get("isError").read::<bool>();
            self.supply(
                flagged,
                "isError",
                flag.is_some_and(|flag| flag || !failed),
                failed,
            );
        }
    }

    fn compaction(&mut self, data: &mut Json, kind: &str) {
        if kind == "compaction/start" && (self.format.version() > 0 || data.has("compactionId")) {
            let id = format!("{PLUGIN}-mended-{}", self.stamp);
            self.supply(data, "compactionId", data.get("compactionId").is_name(), id);
        }
        if data.has("sourceCommandId") && !data.get("sourceCommandId").is_name() {
            self.cured(Flaw::Payload(
                "the event has no valid sourceCommandId".into(),
            ));
            data.remove("sourceCommandId");
        }
        if kind != "compaction/summary" {
            let turn = data.get("turn");
            return self.supply(
                data,
                "turn",
                turn.raw() == "null" || turn.count().is_some(),
                (),
            );
        }
        if self.format.version() < 4 || data.get("summary").is_array() {
            self.content(data, "summary", Role::User);
        }
        if data.has("rawOutput") {
            self.content(data, "rawOutput", Role::User);
        }
        if !self.format.is_open() {
            for key in ["provider", "model"] {
                self.supply(data, key, data.get(key).is_name(), PLUGIN);
            }
        }
    }

    fn request(&mut self, data: &mut Json) {
        let is_known = matches!(
            &*data.get("reason").text(),
            "initial" | "resume" | "change" | "series"
        );
        self.supply(data, "reason", is_known, "change");
        if data.has("startsSeries") && !data.get("startsSeries").is_true() {
            self.cured(Flaw::Payload(
                "the request has a startsSeries that is not true".into(),
            ));
            data.remove("startsSeries");
        }
        let config = data.get("header").get("config");
        if !(config.get("provider").is_name() && config.get("model").is_name()) {
            self.incurable(Flaw::Payload(
                "the request names no provider and model".into(),
            ));
        }
        let is_defaultable = |key: &&str| {
            config.has(key) && data.get("header").get("adapterDefaults").get(key).is_true()
        };
        let defaults = ["reasoningEffort", "maxTokens"]
            .into_iter()
            .filter(is_defaultable)
            .collect::<Vec<_>>()
            .join(" ");
        let Some(header) = data.get_mut("header") else {
            return;
        };
        if let Some(marks) = header.get_mut("adapterDefaults") {
            self.close(marks, &defaults, |cause| {
                Flaw::Payload(format!("adapterDefaults {cause}"))
            });
        }
        if !self.format.has_head() {
            return;
        }
        if header.has("system") {
            self.incurable(Flaw::Payload(
                "the request holds a system prompt, which belongs in a message".into(),
            ));
        }
        for (key, empty) in [("tools", "[]"), ("adapterDefaults", "{}")] {
            let value = header.get(key);
            if value.raw() == empty || value.is_object() && value.to_string() == empty {
                self.cured(Flaw::Payload(format!("the request has empty {key}")));
                header.remove(key);
            }
        }
    }
}

/// The spellings of the earliest hosts, which migration rewrites.
fn is_legacy(data: &Json, kind: &str) -> bool {
    match kind {
        "user/message" => {
            !data.has("id") && !data.has("role") && data.has("content") && data.has("source")
        }
        "assistant/message" | "tool/result" => !data.has("message") && data.has("content"),
        "turn/start" => data.has("trigger"),
        _ => false,
    }
}
