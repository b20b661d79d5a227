//! A client that keeps its whole history, and writes it in one API's form.

use ctxfold::Api;
use serde_json::{Value, json};

/// Stands for [`ODD_JSON`] until a body is written.
const ODD: &str = "@odd";
/// An unknown field's value, which no parser would write back as it is.
const ODD_JSON: &str = r#"{"z":1.50e0,  "a":12345678901234567890123,"\u00e9":"\/"}"#;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Style {
    #[default]
    Compact,
    /// Indented, with Windows line ends.
    Indented,
    /// Only the list of messages.
    Bare,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub name: String,
    pub arguments: Value,
    pub result: String,
    pub has_image: bool,
}

impl Call {
    pub fn read(path: &str, result: String) -> Self {
        Self {
            name: "read_file".into(),
            arguments: json!({ "path": path }),
            result,
            has_image: false,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Caller {
    pub api: Api,
    pub endpoint: String,
    pub model: String,
    pub system: String,
    pub tools: Vec<Value>,
    pub reserve: u64,
    pub items: Vec<Value>,
    pub style: Style,
    /// It puts a cache mark on its newest message, as Anthropic's clients do.
    pub marks_cache: bool,
    /// More fields of the body.
    pub fields: Vec<(&'static str, Value)>,
    calls: usize,
}

/// About `tokens` of plain text, in lines that each hold `tag`.
pub fn prose(tag: &str, tokens: usize) -> String {
    let line =
        |nth| format!("The entry {nth} of {tag} agrees with the bank and needs no change.\n");
    (0..tokens.div_ceil(16)).map(line).collect()
}

impl Caller {
    pub fn new(api: Api) -> Self {
        Self {
            api,
            endpoint: "first".into(),
            model: "small".into(),
            system: "You audit ledgers.".into(),
            tools: Vec::new(),
            reserve: 1000,
            items: Vec::new(),
            style: Style::Compact,
            marks_cache: false,
            fields: Vec::new(),
            calls: 0,
        }
    }

    /// A history of so many turns of about 1,000 tokens, which ends in a question. Every text holds `tag`.
    pub fn working(api: Api, tag: &str, turns: usize) -> Self {
        let mut caller = Self::new(api);
        for turn in 0..turns {
            caller.say(&format!("Check part {turn} of {tag}."));
            caller.work(&format!("{tag}-{turn}"), None);
        }
        caller.say(&format!("What is left of {tag}?"));
        caller
    }

    /// Two calls at once, their results, and an answer.
    pub fn work(&mut self, tag: &str, signature: Option<&str>) {
        let call = |side| Call::read(&format!("{tag}/{side}.csv"), prose(tag, 450));
        self.reply("I will read both.", &[call("in"), call("out")], signature);
        self.reply(&format!("All of {tag} adds up."), &[], None);
    }

    pub fn say(&mut self, text: &str) {
        self.user(json!(text));
    }

    /// The same, with an image of so many bytes.
    pub fn show(&mut self, text: &str, bytes: usize) {
        self.user(json!([self.text(text), self.image(bytes)]));
    }

    /// Anthropic's clients add the user's words to a message of results.
    fn user(&mut self, content: Value) {
        match (self.api, &content) {
            (Api::Gemini, _) => {
                let text = || json!([{ "text": content }]);
                let parts = if content.is_array() {
                    content.clone()
                } else {
                    text()
                };
                return self
                    .items
                    .push(json!({ "role": "user", "parts": parts, "x_trace": ODD }));
            }
            (Api::Ollama, Value::Array(blocks)) => {
                let item =
                    json!({ "role": "user", "content": blocks[0]["text"], "images": [blocks[1]] });
                return self.items.push(item);
            }
            _ => {}
        }
        let last = self.items.last().filter(|_| self.api == Api::Messages);
        if last.is_none_or(|last| last["content"][0]["type"] != "tool_result") {
            let item = json!({ "role": "user", "content": content, "x_trace": ODD });
            return self.items.push(item);
        }
        let blocks = match content {
            Value::Array(blocks) => blocks,
            text => vec![json!({ "type": "text", "text": text })],
        };
        let last = self.items.last_mut().unwrap();
        last["content"].as_array_mut().unwrap().extend(blocks);
    }

    /// A system message within the history. Gemini has none.
    pub fn instruct(&mut self, text: &str) {
        let item = json!({ "role": "system", "content": text });
        self.items.extend((self.api != Api::Gemini).then_some(item));
    }

    /// A reply and the results of its calls. With a signature, it has reasoning.
    pub fn reply(&mut self, text: &str, calls: &[Call], signature: Option<&str>) {
        let ids = (self.calls..).map(|nth| format!("call_{nth}"));
        let calls: Vec<(String, &Call)> = ids.zip(calls).collect();
        self.calls += calls.len();
        let items = match self.api {
            Api::Messages => self.messages_reply(text, &calls, signature),
            Api::Responses => self.responses_reply(text, &calls, signature),
            Api::Gemini => self.gemini_reply(text, &calls, signature),
            Api::Ollama => self.ollama_reply(text, &calls, signature),
            _ => chat_reply(text, &calls, signature),
        };
        self.items.extend(items);
    }

    fn messages_reply(
        &self,
        text: &str,
        calls: &[(String, &Call)],
        sign: Option<&str>,
    ) -> Vec<Value> {
        let thinking = sign
            .map(|it| json!({ "type": "thinking", "thinking": "Let me see.", "signature": it }));
        let mut blocks = Vec::from_iter(thinking);
        blocks.extend((!text.is_empty()).then(|| self.text(text)));
        let mut results = Vec::new();
        for (id, call) in calls {
            blocks.push(json!({ "type": "tool_use", "id": id, "name": call.name, "input": call.arguments, "x_trace": ODD }));
            results.push(json!({ "type": "tool_result", "tool_use_id": id, "content": self.result(call), "x_trace": ODD }));
        }
        let reply = json!({ "role": "assistant", "content": blocks, "x_trace": ODD });
        let results = (!calls.is_empty())
            .then(|| json!({ "role": "user", "content": results, "x_trace": ODD }));
        [reply].into_iter().chain(results).collect()
    }

    fn responses_reply(
        &self,
        text: &str,
        calls: &[(String, &Call)],
        sign: Option<&str>,
    ) -> Vec<Value> {
        let mut items = Vec::new();
        let content = json!([{ "type": "output_text", "text": text }]);
        items.push(
            json!({ "type": "message", "role": "assistant", "content": content, "x_trace": ODD }),
        );
        for (id, call) in calls {
            let arguments = call.arguments.to_string();
            items.push(json!({ "type": "function_call", "call_id": id, "name": call.name, "arguments": arguments }));
        }
        if let Some(secret) = sign {
            // The server knows which item a reasoning item belongs to. Here the two say so.
            let id = format!("rs_{}", self.items.len());
            items[0]["x_after"] = json!(id);
            items.insert(0, json!({ "type": "reasoning", "id": id, "summary": [], "encrypted_content": secret }));
        }
        for (id, call) in calls {
            items.push(json!({ "type": "function_call_output", "call_id": id, "output": self.result(call), "x_trace": ODD }));
        }
        items
    }

    /// The signature stands on the first part. Calls have no ids.
    fn gemini_reply(
        &self,
        text: &str,
        calls: &[(String, &Call)],
        sign: Option<&str>,
    ) -> Vec<Value> {
        let (mut parts, mut results) = (Vec::new(), Vec::new());
        for (_, call) in calls {
            parts.push(json!({ "functionCall": { "name": call.name, "args": call.arguments } }));
            let mut result = json!({ "name": call.name, "response": { "output": call.result } });
            if call.has_image {
                result["parts"] = json!([self.image(20_000)]);
            }
            results.push(json!({ "functionResponse": result, "x_trace": ODD }));
        }
        parts.extend((!text.is_empty() || calls.is_empty()).then(|| self.text(text)));
        parts[0]["thoughtSignature"] = json!(sign.unwrap_or("c2ln"));
        let reply = json!({ "role": "model", "parts": parts, "x_trace": ODD });
        let results = (!calls.is_empty()).then(|| json!({ "role": "user", "parts": results }));
        [reply].into_iter().chain(results).collect()
    }

    fn ollama_reply(
        &self,
        text: &str,
        calls: &[(String, &Call)],
        sign: Option<&str>,
    ) -> Vec<Value> {
        let mut items = vec![
            json!({ "role": "assistant", "content": text, "thinking": sign.map(|_| "Let me see.") }),
        ];
        let mut listed = Vec::new();
        for (_, call) in calls {
            listed.push(json!({ "function": { "name": call.name, "arguments": call.arguments } }));
            let mut result = json!({ "role": "tool", "tool_name": call.name, "content": call.result, "x_trace": ODD });
            if call.has_image {
                result["images"] = json!([self.image(20_000)]);
            }
            items.push(result);
        }
        if !calls.is_empty() {
            items[0]["tool_calls"] = json!(listed);
        }
        items
    }

    fn result(&self, call: &Call) -> Value {
        if call.has_image {
            json!([self.text(&call.result), self.image(20_000)])
        } else {
            json!(call.result)
        }
    }

    fn text(&self, text: &str) -> Value {
        match self.api {
            Api::Responses => json!({ "type": "input_text", "text": text }),
            Api::Gemini => json!({ "text": text }),
            _ => json!({ "type": "text", "text": text }),
        }
    }

    fn image(&self, bytes: usize) -> Value {
        let data = format!("{:04}{}", self.items.len(), "QUJD".repeat(bytes / 4));
        let url = format!("data:image/png;base64,{data}");
        match self.api {
            Api::Messages => {
                json!({ "type": "image", "source": { "type": "base64", "media_type": "image/png", "data": data } })
            }
            Api::Gemini => json!({ "inlineData": { "mimeType": "image/png", "data": data } }),
            Api::Ollama => json!(data),
            Api::Responses => json!({ "type": "input_image", "image_url": url }),
            _ => json!({ "type": "image_url", "image_url": { "url": url } }),
        }
    }

    pub fn body(&self) -> String {
        let mut items = self.items.clone();
        if let Some(last) = items
            .last_mut()
            .filter(|_| self.marks_cache && self.api != Api::Ollama)
        {
            self.mark_cache(last);
        }
        if matches!(self.api, Api::Chat | Api::Ollama) {
            items.insert(0, json!({ "role": "system", "content": self.system }));
        }
        let mut body = match self.api {
            _ if self.style == Style::Bare => json!(items),
            Api::Messages => {
                json!({ "system": self.system, "messages": items, "max_tokens": self.reserve })
            }
            Api::Responses => {
                json!({ "instructions": self.system, "input": items, "max_output_tokens": self.reserve })
            }
            Api::Gemini => json!({
                "systemInstruction": { "parts": [self.text(&self.system)] },
                "contents": items,
                "generationConfig": { "maxOutputTokens": self.reserve },
            }),
            Api::Ollama => json!({ "messages": items, "options": { "num_predict": self.reserve } }),
            _ => json!({ "messages": items, "max_tokens": self.reserve }),
        };
        if body.is_object() {
            (body["model"], body["x_trace"]) = (json!(self.model), json!(ODD));
            body["tools"] = json!(self.tools);
            for (key, value) in &self.fields {
                body[key] = value.clone();
            }
        }
        let text = match self.style {
            Style::Indented => format!("{body:#}\n").replace('\n', "\r\n"),
            _ => body.to_string(),
        };
        text.replace(&format!("\"{ODD}\""), ODD_JSON)
            .as_str()
            .into()
    }

    fn mark_cache(&self, item: &mut Value) {
        if let Some(text) = item["content"].as_str() {
            item["content"] = json!([self.text(text)]);
        }
        let blocks = item.get_mut("content").and_then(Value::as_array_mut);
        if let Some(block) = blocks.and_then(|blocks| blocks.last_mut()) {
            block["cache_control"] = json!({ "type": "ephemeral" });
        }
    }
}

fn chat_reply(text: &str, calls: &[(String, &Call)], signature: Option<&str>) -> Vec<Value> {
    let mut reply = json!({ "role": "assistant", "content": (!text.is_empty()).then_some(text), "x_trace": ODD });
    if signature.is_some() {
        reply["reasoning_content"] = json!("Let me see.");
    }
    let (mut listed, mut results) = (Vec::new(), Vec::new());
    for (id, call) in calls {
        let function = json!({ "name": call.name, "arguments": call.arguments.to_string() });
        listed.push(json!({ "id": id, "type": "function", "function": function }));
        results.push(
            json!({ "role": "tool", "tool_call_id": id, "content": call.result, "x_trace": ODD }),
        );
    }
    if !calls.is_empty() {
        reply["tool_calls"] = json!(listed);
    }
    [reply].into_iter().chain(results).collect()
}
