//! A model server with a window, a count and a wording of its own.

use std::hash::{DefaultHasher, Hash, Hasher};

use ctxfold::Api;
use ctxfold::text::Failure;
use serde_json::{Value, json};

use super::rules::{blocks, broken_rule, items, reserve};

const IMAGE_TOKENS: u64 = 800;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wording {
    Figures,
    /// It names an overflow, and no limit.
    Plain,
    Unexplained,
}

/// What Anthropic's models demand of thinking blocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Thinking {
    Free,
    /// A block is valid only after the very messages that it was made for.
    Bound,
    /// The reply of an open tool round must still have its thinking.
    Demanded,
}

#[derive(Clone, Copy, Debug)]
pub struct Server {
    pub window: u64,
    pub wording: Wording,
    pub thinking: Thinking,
    /// Its tokens for every hundred of a common tokenizer.
    pub density: u64,
    pub counts_reserve: bool,
    pub reports_usage: bool,
    pub alternates: bool,
    pub most_bytes: usize,
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub usage: Option<u64>,
    /// For the reply's thinking.
    pub signature: String,
}

impl Server {
    pub fn new(window: u64) -> Self {
        Self {
            window,
            wording: Wording::Figures,
            thinking: Thinking::Free,
            density: 100,
            counts_reserve: false,
            reports_usage: true,
            alternates: false,
            most_bytes: usize::MAX,
        }
    }

    /// No refusal could cure a broken rule, so that is a finding.
    pub fn answer(&self, api: Api, text: &str) -> Result<Answer, Failure> {
        let body: Value = serde_json::from_str(text).expect("a request is JSON");
        assert_eq!(broken_rule(api, &body, self.alternates), None);
        if text.len() > self.most_bytes {
            let limit = self.most_bytes;
            let message = format!("Request body too large: the limit is {limit} bytes.");
            return Err(refusal(413, message));
        }
        let prompt = count(&body) * self.density / 100;
        let reserve = reserve(&body).filter(|_| self.counts_reserve).unwrap_or(0);
        if prompt + reserve > self.window {
            return Err(refusal(400, self.overflow(prompt, reserve)));
        }
        let signatures = signatures(&body);
        match self.fault_in_thinking(&body, &signatures) {
            Some(message) if api == Api::Messages => Err(refusal(400, message.into())),
            _ => Ok(Answer {
                usage: self.reports_usage.then_some(prompt),
                signature: signatures.last().unwrap().clone(),
            }),
        }
    }

    fn overflow(&self, prompt: u64, reserve: u64) -> String {
        let (window, total) = (self.window, prompt + reserve);
        match self.wording {
            Wording::Figures if reserve == 0 => {
                format!("prompt is too long: {prompt} tokens > {window} maximum")
            }
            Wording::Figures => format!(
                "This model's maximum context length is {window} tokens. However, you requested {total} tokens ({prompt} in the messages, {reserve} in the completion)."
            ),
            Wording::Plain => "Your input exceeds the context window of this model.".into(),
            Wording::Unexplained => "The upstream said no (E17).".into(),
        }
    }

    fn fault_in_thinking(&self, body: &Value, signatures: &[String]) -> Option<&'static str> {
        let items = items(body);
        match self.thinking {
            Thinking::Free => None,
            Thinking::Bound => {
                let is_void = |(item, due): (&Value, &String)| {
                    let mut signed = blocks(item).iter().filter_map(|it| it.get("signature"));
                    signed.any(|signature| signature != due)
                };
                let has_void = items.iter().zip(signatures).any(is_void);
                has_void.then_some("messages.1.content.0: Invalid `signature` in `thinking` block")
            }
            Thinking::Demanded => {
                let [.., reply, results] = items else {
                    return None;
                };
                let is_open = results["content"][0]["type"] == "tool_result";
                (is_open && reply["content"][0]["type"] != "thinking").then_some(
                    "Expected `thinking` or `redacted_thinking`, but found `tool_use`. When `thinking` is enabled, a final `assistant` message must start with a thinking block.",
                )
            }
        }
    }
}

fn refusal(status: u16, message: String) -> Failure {
    Failure {
        message,
        status: Some(status),
        code: None,
    }
}

/// A token for every four characters that a model would read.
pub fn count(value: &Value) -> u64 {
    const UNREAD: [&str; 8] = [
        "type",
        "id",
        "call_id",
        "tool_call_id",
        "tool_use_id",
        "signature",
        "thoughtSignature",
        "encrypted_content",
    ];
    match value {
        Value::String(text) => text.len().div_ceil(4) as u64,
        Value::Array(values) => values.iter().map(count).sum(),
        Value::Object(_)
            if value["type"]
                .as_str()
                .is_some_and(|it| it.contains("image")) =>
        {
            IMAGE_TOKENS
        }
        Value::Object(fields) if fields.contains_key("inlineData") => IMAGE_TOKENS,
        Value::Object(fields) => fields
            .iter()
            .filter(|(key, _)| !UNREAD.contains(&key.as_str()) && !key.starts_with("x_"))
            .map(|(key, value)| match value.as_array() {
                Some(images) if key == "images" => IMAGE_TOKENS * images.len() as u64,
                _ => count(value),
            })
            .sum(),
        _ => 0,
    }
}

/// The signature of a reply at each place in the list, and after its end.
fn signatures(body: &Value) -> Vec<String> {
    let mut hasher = DefaultHasher::new();
    (body["system"].to_string(), body["tools"].to_string()).hash(&mut hasher);
    let mut signatures = vec![hasher.finish().to_string()];
    for item in items(body) {
        let mut blocks = match item["content"].as_str() {
            Some(text) => vec![json!({ "type": "text", "text": text })],
            None => blocks(item).to_vec(),
        };
        for block in &mut blocks {
            block["cache_control"] = Value::Null;
            (item["role"].to_string(), block.to_string()).hash(&mut hasher);
        }
        signatures.push(hasher.finish().to_string());
    }
    signatures
}
