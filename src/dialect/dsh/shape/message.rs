//! A message: its id, role, source and blocks.

use super::block::Role;
use super::examiner::Examiner;
use super::schema::Verdict;
use super::sources;
use crate::dialect::dsh::facts::Flaw;
use crate::dialect::dsh::tree::Json;
use crate::dialect::dsh::write::{PLUGIN, own_source};

const SYSTEM_PROMPT: &str = "@deepseek-ai/dsh-system-prompt";

impl Examiner {
    pub(super) fn message(&mut self, message: &mut Json, role: Role) {
        if !message.is_object() {
            let flaw = Flaw::Payload("the event holds no message".into());
            // A string may be what was said.
            return if message.is_name() {
                self.incurable(flaw)
            } else {
                self.give_up(flaw)
            };
        }
        self.identity(message, role);
        self.content(message, "content", role);
        match role {
            Role::Tool => self.result_message(message),
            _ => self.source(message, role),
        }
        if !self.format.is_open() {
            self.close(message, "id role content source", |cause| {
                Flaw::Payload(format!("the message {cause}"))
            });
        }
    }

    fn identity(&mut self, message: &mut Json, role: Role) {
        if !message.get("id").is_name() {
            self.cured(match role {
                Role::Queued => self.field("a queued message has no id".into()),
                _ => Flaw::NoId,
            });
            message.set("id", format!("{PLUGIN}-mended-{}", self.stamp));
            // A row may queue several messages.
            self.stamp.push('+');
        }
        let due = match role {
            Role::System => "system",
            Role::Developer => "developer",
            Role::Assistant => "assistant",
            Role::Tool if self.format.version() >= 4 => "tool",
            Role::User | Role::Queued | Role::Tool => "user",
        };
        if message.get("role").text() != due {
            let cause = format!("the message's role is not {due}");
            self.cured(if role == Role::Queued {
                self.field(cause)
            } else {
                Flaw::Payload(cause)
            });
            message.set("role", due);
        }
    }

    /// A result names its call twice, and is flat from format 4 and wrapped before.
    fn result_message(&mut self, message: &mut Json) {
        let is_wrapper = |block: &Json| block.get("type").text() == "tool-result";
        let wrapper = match message.get("content").items() {
            [only] if is_wrapper(only) => Some(only.clone()),
            blocks if blocks.iter().any(is_wrapper) => {
                return self.incurable(Flaw::Payload(
                    "the event holds more than one tool's result".into(),
                ));
            }
            _ => None,
        };
        let named = wrapper.as_ref().unwrap_or(message).get("toolCallId");
        let ids = [named, message.get("source").get("callId")];
        let call = ids.into_iter().find(|id| id.is_name()).cloned();
        let (is_named, is_flat) = (
            named.is_string() && named.is_name() == call.is_some(),
            self.format.version() >= 4,
        );
        let call = call.unwrap_or_else(|| {
            self.cured(Flaw::NoCallId);
            Json::of("")
        });
        if is_flat == wrapper.is_some() || !is_named {
            self.cured(Flaw::Payload(
                "the tool result does not have this format's shape".into(),
            ));
            let mut inner = wrapper.unwrap_or_else(|| message.clone());
            inner.retain(|key| matches!(key, "content" | "isError"));
            inner.put("toolCallId", call.clone());
            if is_flat {
                inner
                    .entries()
                    .iter()
                    .for_each(|(key, value)| message.put(key, value.clone()));
            } else {
                inner.set("type", "tool-result");
                message.retain(|key| !matches!(key, "toolCallId" | "isError"));
                message.put("content", Json::Array(vec![inner]));
            }
        }
        let source = message.get("source");
        let has_more = !self.format.is_open() && source.entries().len() > 2;
        if source.get("kind").text() != "tool"
            || source.get("callId").text() != call.text()
            || has_more
        {
            self.cured(Flaw::Source(
                "is not the call that the result answers".into(),
            ));
            message.put(
                "source",
                Json::object([("kind", Json::of("tool")), ("callId", call)]),
            );
        }
    }

    fn source(&mut self, message: &mut Json, role: Role) {
        let (version, source) = (self.format.version(), message.get("source"));
        let (kind, plugin) = (source.get("kind").text(), source.get("plugin").text());
        let is_model =
            kind == "model" && source.get("provider").is_name() && source.get("model").is_name();
        let (cause, due) = match role {
            Role::Assistant if !is_model => {
                let named = |key| Some(source.get(key)).filter(|name| name.is_name()).cloned();
                let [provider, model] =
                    ["provider", "model"].map(|key| named(key).unwrap_or(Json::of("unknown")));
                (
                    "is no model",
                    Json::object([
                        ("kind", Json::of("model")),
                        ("provider", provider),
                        ("model", model),
                    ]),
                )
            }
            Role::System if version >= 4 && kind != "system-prompt" => (
                "is not the system prompt",
                Json::object([("kind", Json::of("system-prompt"))]),
            ),
            Role::System if version < 4 && plugin != SYSTEM_PROMPT => (
                "is not the system prompt",
                Json::object([
                    ("kind", Json::of("plugin")),
                    ("plugin", Json::of(SYSTEM_PROMPT)),
                ]),
            ),
            _ if kind.is_empty() || kind == "plugin" && plugin.is_empty() => {
                ("names no one", own_source(self.format))
            }
            _ if kind == "plugin" && version >= 4 => {
                let mut due = source.clone();
                due.remove("plugin");
                due.set(
                    "kind",
                    match &*plugin {
                        "compact" => "compact-checkpoint".into(),
                        SYSTEM_PROMPT => "runtime-context".into(),
                        _ => format!("plugin:{plugin}"),
                    },
                );
                ("has the retired kind \"plugin\"", due)
            }
            _ if self.format.is_open() => return,
            _ => {
                if let Some(source) = message.get_mut("source") {
                    self.closed_source(source, &kind, &plugin);
                }
                return;
            }
        };
        self.cured(Flaw::Source(cause.into()));
        message.put("source", due);
    }

    /// Migration from formats 0 to 2 admits only the sources that it knows.
    fn closed_source(&mut self, source: &mut Json, kind: &str, plugin: &str) {
        let want = match kind {
            "plugin" => sources::of_plugin(plugin, &source.get("form").text()),
            _ => sources::SOURCE,
        };
        let (verdict, cause) = self.conform(source, want);
        if verdict != Verdict::Valid {
            self.cured(Flaw::Source(cause));
        }
        if verdict == Verdict::Invalid {
            *source = Json::object([("kind", Json::of("plugin")), ("plugin", Json::of(kind))]);
        }
    }
}
