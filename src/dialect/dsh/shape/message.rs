//! A message: its id, role, source and blocks.

use super::Examiner;
use crate::dialect::dsh::tree::Json;
use crate::dialect::dsh::write::{PLUGIN, own_source};
use crate::dialect::dsh::{Flaw, json};

const SYSTEM_PROMPT: &str = "@deepseek-ai/dsh-system-prompt";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    System,
    Developer,
    User,
    Assistant,
    Tool,
    /// A user message that is not on the surface. Newer formats ask less of it.
    Queued,
}

impl Examiner {
    pub(super) fn message(&mut self, message: &mut Json, role: Role) {
        if !message.is_object() {
            return self.incurable(Flaw::Payload("the event holds no message".into()));
        }
        if role != Role::Queued || !self.format.is_open() {
            self.identity(message, role);
        }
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
            self.cured(Flaw::NoId);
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
        self.supply(message, "role", message.get("role").text() == due, due);
    }

    pub(super) fn content(&mut self, holder: &mut Json, key: &str, role: Role) {
        if !holder.get(key).is_array() {
            self.note(
                Flaw::Payload(format!("the {key} is no list of blocks")),
                holder.is_object(),
            );
            let blocks = holder.has(key).then(|| text_block(holder.get(key)));
            holder.put(key, Json::Array(blocks.into_iter().collect()));
        }
        holder
            .items_mut(key)
            .iter_mut()
            .for_each(|block| self.block(block, role));
    }

    fn block(&mut self, block: &mut Json, role: Role) {
        let (version, kind) = (self.format.version(), block.get("type").text());
        let keys = match &*kind {
            "text" | "reasoning" => "type text",
            "image" | "file" => "type attachment",
            "tool-call" => "type id name arguments",
            "tool-result" if version < 4 || role == Role::Tool => "type toolCallId content isError",
            "tool-result" => "",
            "tool-addition" | "tool-removal" if version >= 4 && role != Role::Developer => "",
            _ if self.format.is_open() && block.get("type").is_string() => return,
            _ if version >= 4 && block.is_object() && role != Role::System => return,
            _ => "",
        };
        if keys.is_empty() {
            self.cured(Flaw::Payload(format!(
                "the host refuses a block of type {} here",
                json::quote(&kind)
            )));
            *block = text_block(if block.get("text").is_string() {
                block.get("text")
            } else {
                block
            });
            return;
        }
        if kind == "tool-result" {
            self.content(block, "content", Role::User);
        } else if kind == "tool-call" && role == Role::Assistant && !block.get("id").is_name() {
            self.incurable(Flaw::Payload("a call has no id".into()));
        } else if keys == "type text" && !block.get("text").is_string() {
            self.cured(Flaw::Payload("a block has no text".into()));
            block.set(
                "text",
                if block.has("text") {
                    block.get("text").to_string()
                } else {
                    String::new()
                },
            );
        }
        if !self.format.is_open() {
            self.close(block, keys, |cause| {
                Flaw::Payload(format!("a block {cause}"))
            });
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
        let Some(call) = [named, message.get("source").get("callId")]
            .into_iter()
            .find(|id| id.is_name())
            .cloned()
        else {
            return self.incurable(Flaw::Payload("the tool result names no call".into()));
        };
        let (is_named, is_flat) = (named.is_name(), self.format.version() >= 4);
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
                ("names no one", Json::of(own_source(self.format)))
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
                return message
                    .get_mut("source")
                    .into_iter()
                    .for_each(|source| self.closed_source(source, &kind, &plugin));
            }
        };
        self.cured(Flaw::Source(cause.into()));
        message.put("source", due);
    }

    /// Migration from formats 0 to 2 admits only the sources that it knows.
    fn closed_source(&mut self, source: &mut Json, kind: &str, plugin: &str) {
        let keys = match kind {
            "user" => "kind rpcId clientTimeZone".into(),
            "model" => "kind provider model replayState".into(),
            "plugin" => {
                let form = match &*source.get("form").text() {
                    "notice" if source.get("summary").is_string() => " form summary",
                    "snapshot" if source.get("sections").is_array() => " form sections",
                    "instructions" | "catalog" | "relay" | "recall" => " form",
                    _ => "",
                };
                format!(
                    "kind plugin{form}{}",
                    if plugin == "compact" {
                        " compactionId sourceCommandId"
                    } else {
                        ""
                    }
                )
            }
            "tool" | "agent-instructions" | "session-reference" | "team-message" | "goal"
            | "skill-invocation" | "skill-catalog" | "coordinator" | "subagent-report"
            | "subagent-settled" | "webhook" | "agent-message" => return,
            _ => {
                self.cured(Flaw::Source(format!(
                    "has the kind {}, which no host migrates",
                    json::quote(kind)
                )));
                *source = Json::object([("kind", Json::of("plugin")), ("plugin", Json::of(kind))]);
                return;
            }
        };
        self.close(source, &keys, Flaw::Source);
    }
}

/// A block that says a string, or the JSON of anything else.
fn text_block<'a>(value: &Json<'a>) -> Json<'a> {
    let text = if value.is_string() {
        value.clone()
    } else {
        Json::of(value.to_string())
    };
    Json::object([("type", Json::of("text")), ("text", text)])
}
