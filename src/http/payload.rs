//! What a reply's JSON says of the request: a whole body, or one event of a stream, in any of the APIs.
//!
//! Their fields do not collide, and gateways mix them, so nothing here asks which API it is.

use serde_json::{Value, json};

use crate::text::Failure;

/// Events that bring no output. A server may send some of them before it has looked at the request's size.
const MARKERS: &[&str] = &[
    "response.created",
    "response.in_progress",
    "response.queued",
    "response.output_text.done",
    "ping",
    "keepalive",
    "content_block_stop",
    "message_start",
    "message_delta",
    "message_stop",
];
/// Where each API has the model's output.
const OUTPUTS: &[&str] = &[
    "choices",
    "candidates",
    "content",
    "content_block",
    "delta",
    "item",
    "message",
    "output",
    "part",
];
/// Fields beside the output, which are there even when it is empty.
const LABELS: &[&str] = &[
    "id",
    "role",
    "model",
    "status",
    "phase",
    "usage",
    "logprobs",
    "finish_reason",
    "native_finish_reason",
    "finishReason",
    "stop_reason",
    "content_filter_results",
    "safetyRatings",
];
/// Any other type of block or item is output by itself: a call has begun, or thinking that may never be shown.
const TEXT_TYPES: &[&str] = &["message", "text", "text_delta", "output_text"];

const STOP_REASONS: &[&str] = &[
    "/choices/0/finish_reason",
    "/candidates/0/finishReason",
    "/stop_reason",
    "/delta/stop_reason",
    "/done_reason",
    "/incomplete_details/reason",
];

/// The blocks and items of tools that the server runs itself, between two passes of the model.
const SERVER_CALLS: &[&str] = &[
    "server_tool_use",
    "mcp_tool_use",
    "mcp_call",
    "mcp_list_tools",
    "web_search_call",
    "file_search_call",
    "code_interpreter_call",
    "image_generation_call",
    "tool_search_output",
    "shell_call_output",
    "compaction",
];

/// What the server has counted.
#[derive(Clone, Copy)]
pub(super) struct Usage {
    /// The whole prompt, with its cached part. Gateways that do not count say 0.
    pub prompt: u64,
    pub output: u64,
}

pub(super) struct Payload(Value);

impl Payload {
    /// What is no JSON counts as a payload of an unknown kind.
    pub fn parse(text: &str) -> Self {
        Self(serde_json::from_str(text).unwrap_or_default())
    }

    /// The events of the Responses API wrap what its whole reply is.
    fn reply(&self) -> &Value {
        let wrapped = self.0.get("response").filter(|it| it.is_object());
        wrapped.unwrap_or(&self.0)
    }

    /// A failed response also repeats the request's instructions and tools, which must not be read as the
    /// server's words. So only the error itself is passed on.
    pub fn error(&self) -> Option<Failure> {
        let places = [
            self.reply().get("error"),
            self.0.get("error"),
            self.0.pointer("/choices/0/error"),
        ];
        if let Some(error) = places.into_iter().flatten().find(|it| is_set(it)) {
            return Some(failure(json!({ "error": error }).to_string(), error));
        }
        let is_error = ["type", "object"].map(|key| text(&self.0, key) == Some("error"));
        is_error
            .contains(&true)
            .then(|| failure(self.0.to_string(), &self.0))
    }

    /// The failure of an event that is named an error, whatever its `data` look like.
    pub fn into_error(self, data: String) -> Failure {
        self.error().unwrap_or_else(|| failure(data, &self.0))
    }

    /// Whether the model has said anything. A payload of an unknown kind is taken to.
    pub fn has_output(&self) -> bool {
        if text(&self.0, "type").is_some_and(|kind| MARKERS.contains(&kind)) {
            return false;
        }
        let outputs = OUTPUTS.iter().filter_map(|key| self.reply().get(key));
        let mut outputs = outputs.peekable();
        outputs.peek().is_none() || !outputs.all(is_blank)
    }

    /// Why the model stopped, where this is the payload that says so.
    pub fn stop_reason(&self) -> Option<&str> {
        let reply = self.reply();
        let stated = |path: &&str| reply.pointer(path)?.as_str().filter(|it| !it.is_empty());
        let status = text(reply, "status").filter(|status| *status == "completed");
        STOP_REASONS.iter().find_map(stated).or(status)
    }

    pub fn usage(&self) -> Option<Usage> {
        let sum = |counts: &Value, keys: &[&str]| {
            let counts = keys.iter().filter_map(|key| counts.get(key)?.as_u64());
            counts.fold(0, u64::saturating_add)
        };
        let counts = self.counts()?;
        // Anthropic counts the cached part apart.
        let prompts: [&[&str]; 4] = [
            &["prompt_tokens"],
            &[
                "input_tokens",
                "cache_creation_input_tokens",
                "cache_read_input_tokens",
            ],
            &["promptTokenCount"],
            &["prompt_eval_count"],
        ];
        let outputs = [
            "completion_tokens",
            "output_tokens",
            "candidatesTokenCount",
            "thoughtsTokenCount",
            "eval_count",
        ];
        let prompt = prompts
            .iter()
            .map(|keys| sum(counts, keys))
            .find(|n| *n > 0);
        Some(Usage {
            prompt: prompt.unwrap_or(0),
            output: outputs.map(|key| sum(counts, &[key])).into_iter().max()?,
        })
    }

    fn counts(&self) -> Option<&Value> {
        let places = ["/usage", "/message/usage", "/usageMetadata"];
        let object = |path| self.reply().pointer(path).filter(|it| it.is_object());
        // Ollama's stand in its last line.
        let line = self.0.get("prompt_eval_count").map(|_| &self.0);
        places.into_iter().find_map(object).or(line)
    }

    /// Whether the server ran tools of its own. Its usage then sums the prompts of all the model's passes.
    pub fn shows_tool_loop(&self) -> bool {
        let reply = self.reply();
        let list = |key| {
            reply
                .get(key)
                .and_then(Value::as_array)
                .into_iter()
                .flatten()
        };
        let single = ["item", "content_block"]
            .into_iter()
            .filter_map(|key| reply.get(key));
        let mut items = list("content").chain(list("output")).chain(single);
        let is_server_call = |item| text(item, "type").is_some_and(|it| SERVER_CALLS.contains(&it));
        let is_counted = self.counts().is_some_and(|counts| {
            let calls = ["server_tool_use", "num_sources_used"];
            counts.pointer("/iterations/1").is_some()
                || calls.iter().filter_map(|key| counts.get(key)).any(is_set)
        });
        // Chat Completions has no item for such a call, only what it brought.
        let is_cited = ["message", "delta"].iter().any(|key| {
            let said = reply.pointer("/choices/0").and_then(|it| it.get(key));
            let traces = ["executed_tools", "annotations"].iter();
            traces.filter_map(|trace| said?.get(trace)).any(is_set)
        });
        is_counted || is_cited || items.any(is_server_call)
    }
}

fn text<'a>(object: &'a Value, key: &str) -> Option<&'a str> {
    object.get(key)?.as_str()
}

/// Servers fill the fields that they do not use with null, 0, "" and the like.
fn is_set(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(it) => *it,
        Value::Number(it) => it.as_u64() != Some(0),
        Value::String(it) => !it.is_empty(),
        Value::Array(items) => !items.is_empty(),
        Value::Object(fields) => fields.values().any(is_set),
    }
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::String(it) => it.is_empty(),
        Value::Array(items) => items.iter().all(is_blank),
        Value::Object(fields) => fields.iter().all(|(key, value)| match key.as_str() {
            "type" => value.as_str().is_none_or(|it| TEXT_TYPES.contains(&it)),
            key => LABELS.contains(&key) || is_blank(value),
        }),
        _ => true,
    }
}

/// An error inside a reply that began with 200 has no status, so its type must say whose fault it is.
fn failure(message: String, error: &Value) -> Failure {
    let mut names = ["type", "code"]
        .into_iter()
        .filter_map(|it| text(error, it));
    Failure {
        message,
        code: Some(names.find(|it| *it != "error").unwrap_or("UNTYPED").into()),
        status: None,
    }
}
