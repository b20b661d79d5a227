//! The data of each type of event.

use super::block::Role;
use super::examiner::Examiner;
use super::schema::Verdict;
use super::{fields, values};
use crate::dialect::dsh::facts::Flaw;
use crate::dialect::dsh::tree::Json;
use crate::dialect::dsh::write::PLUGIN;

/// The only version of a subagent's descriptor that migration admits.
const DESCRIPTOR_VERSION: u64 = 3;

impl Examiner {
    pub(super) fn payload(&mut self, data: &mut Json, kind: &str) {
        if self.format.version() == 0 && is_legacy(data, kind) {
            return;
        }
        // Text where a message belongs stays, for `message` to refuse.
        if !(data.is_object() || data.is_string() && kind == "user/message") {
            self.cured(self.field("the event's data is no object".into()));
            *data = Json::object([]);
        }
        match kind {
            "user/message" => return self.message(data, Role::User),
            "assistant/message" => {
                self.inner_message(data, Role::Assistant);
                self.stream(data);
            }
            "assistant/attempt" => self.stream(data),
            "system/message" => self.inner_message(data, Role::System),
            "developer/message" => self.inner_message(data, Role::Developer),
            "tool/call" => self.call(data, "callId"),
            "tool/result" => self.result(data),
            "agent/inbox/spliced" => self.queued(data, "inserted"),
            "session/title-llm-request" => self.title_request(data),
            "turn/start" | "turn/end" => self.numbers(data, &["turn"]),
            "step/start" | "step/end" => self.numbers(data, &["turn", "step"]),
            "compaction/start" | "compaction/end" | "compaction/summary" => {
                self.compaction(data, kind)
            }
            "subagent/descriptor" if !self.format.is_open() => self.descriptor(data),
            _ => {}
        }
        self.fields(data, kind);
        match kind {
            _ if self.retires => {}
            "request/header" => self.request(data),
            "text-chunks" | "reasoning-chunks" => self.packed(data, "texts"),
            "tool-call-chunks" => self.packed(data, "args"),
            "llm/retry" if !self.format.is_open() => self.retry(data),
            _ => {}
        }
    }

    fn fields(&mut self, data: &mut Json, kind: &str) {
        let Some(want) = fields::of_event(kind, !self.format.is_open()).filter(|_| !self.retires)
        else {
            return;
        };
        let is_let_pass = kind == "assistant/chunk" && is_copied_unread(data);
        let (verdict, cause) = self.conform(data, want);
        let flaw = || {
            let cause = format!("the event {cause}");
            if is_let_pass {
                Flaw::Field(cause)
            } else {
                self.field(cause)
            }
        };
        match verdict {
            Verdict::Valid => {}
            Verdict::Mended => self.cured(flaw()),
            Verdict::Invalid => self.give_up(flaw()),
        }
    }

    /// Each version of a descriptor only added to the one before. The first knew only subagents that can be continued.
    fn descriptor(&mut self, data: &mut Json) {
        if matches!(data.get("version").count(), Some(1..DESCRIPTOR_VERSION)) {
            self.cured(Flaw::OldDescriptor);
            data.set("version", DESCRIPTOR_VERSION);
            if !data.has("mode") {
                data.set("mode", "continuable");
            }
            if !data.has("label") && data.get("mode").text() == "continuable" {
                data.set("label", "subagent");
            }
        }
        // It says which tools the subagent may use, so no part of it is dropped.
        let (verdict, cause) = self.conform(&mut data.clone(), values::DESCRIPTOR);
        if verdict != Verdict::Valid {
            self.give_up(Flaw::Payload(format!("the subagent's descriptor {cause}")));
        } else if data.has("agentProvider") != data.has("agentModel") {
            self.give_up(Flaw::Payload(
                "the subagent's descriptor names half a route".into(),
            ));
        }
    }

    /// A run of chunks has a gap in time between each two.
    fn packed(&mut self, data: &Json, key: &str) {
        let length = |key| {
            data.get(key)
                .read::<Vec<serde::de::IgnoredAny>>()
                .map(|items| items.len())
        };
        if length("dt").map(|gaps| gaps + 1) != length(key) {
            self.give_up(Flaw::Payload("the chunks do not match their times".into()));
        }
    }

    fn retry(&mut self, data: &Json) {
        let most = data.get("maxRetries").count();
        let is_allowed = match &*data.get("mode").text() {
            "normal" => data.get("retry").count() <= most,
            _ => most.is_none(),
        };
        if !is_allowed {
            self.give_up(Flaw::Payload(
                "the retry is not one that its mode allows".into(),
            ));
        }
    }

    /// The request for a title is one text, which the titling plugin wrote.
    fn title_request(&mut self, data: &mut Json) {
        self.queued(data, "messages");
        let is_own = |source: &Json| {
            ["kind", "plugin"]
                .iter()
                .any(|key| source.get(key).text() == "dsh-session-title-llm")
        };
        let is_one_text = |message: &Json| matches!(message.get("content").items(), [only] if only.get("type").text() == "text");
        if !matches!(data.get("messages").items(), [only] if is_own(only.get("source")) && is_one_text(only))
        {
            self.give_up(Flaw::Payload(
                "the request for a title is not one text of the host's".into(),
            ));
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
            None => self.give_up(Flaw::Payload("the event holds no message".into())),
        }
    }

    fn queued(&mut self, data: &mut Json, key: &str) {
        self.supply(data, key, data.get(key).is_array(), [0; 0]);
        if let Some(Json::Array(messages)) = data.get_mut(key) {
            if !messages.iter().all(Json::is_object) {
                self.cured(Flaw::Payload("the event queues what is no message".into()));
                messages.retain(Json::is_object);
            }
            messages
                .iter_mut()
                .for_each(|message| self.message(message, Role::Queued));
        }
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
        if !self.format.is_open() && data.has("llmStreamCall") && !data.has("rawOutput") {
            self.cured(Flaw::Payload(
                "the summary lacks the output of its call".into(),
            ));
            data.remove("llmStreamCall");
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
            if value.raw() == empty || value.raw().is_empty() && value.to_string() == empty {
                self.cured(Flaw::Payload(format!("the request has empty {key}")));
                header.remove(key);
            }
        }
    }
}

/// Migration needs a chunk's turn and step, and copies these two types into the reply's stream as they are.
fn is_copied_unread(data: &Json) -> bool {
    let is_placed = data.get("turn").count().is_some() && data.get("step").count().is_some();
    let chunk = data.get("chunk").opened().unwrap_or(Json::ABSENT);
    is_placed && matches!(&*chunk.get("type").text(), "finish" | "usage")
}

/// The spellings of the earliest hosts, which migration rewrites.
fn is_legacy(data: &Json, kind: &str) -> bool {
    match kind {
        "user/message" => {
            !data.has("id") && !data.has("role") && data.has("content") && data.has("source")
        }
        "assistant/message" | "tool/result" => !data.has("message") && data.has("content"),
        "turn/start" => data.has("trigger"),
        "turn/end" => {
            let reason = data.get("reason");
            match &*reason.get("kind").text() {
                "aborted" => reason.entries().len() == 1,
                "error" => reason.has("step") && !reason.has("error"),
                _ => false,
            }
        }
        _ => false,
    }
}
