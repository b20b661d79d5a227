//! The events that the host itself writes, in each format.

use ctxfold::text::Failure;
use serde_json::{Value, json};

use super::Dsh;
use crate::server::IMAGE_BYTES;
use crate::world::{At, CallId, Event};

fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

/// The data of an event within a step.
fn within(at: At, mut data: Value) -> Value {
    (data["turn"], data["step"]) = (at.turn.into(), at.step.into());
    data
}

fn logged(failure: &Failure) -> Value {
    let code = failure.code.as_deref().unwrap_or("INVALID_REQUEST");
    let mut logged = json!({ "message": failure.message, "code": code });
    if let Some(status) = failure.status {
        logged["status"] = status.into();
    }
    logged
}

impl Dsh {
    pub(super) fn log_event(&mut self, event: Event<String>, at: At) {
        let (kind, data) = match event {
            Event::TurnStart => ("turn/start", json!({ "turn": at.turn })),
            Event::TurnEnd(None) => (
                "turn/end",
                json!({ "turn": at.turn, "reason": { "kind": "completed" } }),
            ),
            Event::TurnEnd(Some(failure)) => {
                let reason = json!({ "kind": "error", "error": logged(&failure) });
                ("turn/end", json!({ "turn": at.turn, "reason": reason }))
            }
            Event::StepStart => ("step/start", within(at, json!({}))),
            Event::StepEnd => ("step/end", within(at, json!({}))),
            Event::Request(reserve) => ("request/header", self.request_header(reserve)),
            Event::Window(tokens) => (
                "request/context",
                json!({ "provider": "p", "model": "m", "contextWindow": tokens }),
            ),
            Event::Failed(failure) => {
                let chunk = json!({ "type": "finish", "reason": { "kind": "error", "failure": logged(&failure) } });
                let stream = json!([{ "type": "chunk", "time": 1, "chunk": chunk }]);
                match self.model.format {
                    2.. => ("assistant/attempt", within(at, json!({ "stream": stream }))),
                    _ => ("assistant/chunk", within(at, json!({ "chunk": chunk }))),
                }
            }
            Event::Streamed if self.model.format >= 2 => return,
            Event::Streamed => {
                let chunk = json!({ "type": "finish", "reason": { "kind": "stop" } });
                ("assistant/chunk", within(at, json!({ "chunk": chunk })))
            }
            Event::Noise => ("plan/mode", json!({ "active": false })),
            Event::Prompt(prompt) => return self.system(&prompt, at),
            Event::Reply {
                words,
                calls,
                usage,
            } => return self.reply(&words, &calls, usage, at),
            Event::Result {
                call,
                words,
                failed,
            } => return self.result(call, &words, failed, at),
            Event::Summary(span) => return self.summarise(&span),
            Event::Pruned(seq) => return self.prune(seq),
        };
        self.note(kind, data);
    }

    fn request_header(&self, reserve: Option<u64>) -> Value {
        let mut config = json!({ "provider": "p", "model": "m" });
        if let Some(tokens) = reserve {
            config["maxTokens"] = tokens.into();
        }
        let is_change = self
            .model
            .events
            .iter()
            .any(|event| event["type"] == "request/header");
        json!({ "header": { "config": config }, "reason": if is_change { "change" } else { "initial" } })
    }

    fn event(
        &mut self,
        kind: &str,
        data: Value,
        surface_op: Option<Value>,
        cited: Option<Vec<usize>>,
    ) -> usize {
        let seq = self.rows.len();
        let mut event = json!({ "type": kind, "seq": seq, "time": 1000 + seq, "data": data });
        let envelope = [
            ("sourceEventSeqs", cited.map(Value::from)),
            ("surfaceOp", surface_op),
        ];
        envelope
            .into_iter()
            .filter_map(|(key, value)| Some((key, value?)))
            .for_each(|(key, it)| event[key] = it);
        self.push(&event.to_string());
        seq
    }

    fn note(&mut self, kind: &str, data: Value) -> usize {
        self.event(kind, data, None, None)
    }

    pub(super) fn append(&mut self, kind: &str, data: Value, cited: Option<Vec<usize>>) {
        self.event(kind, data, Some("append".into()), cited);
    }

    fn message(&self, role: &str, content: Value, source: Value) -> Value {
        json!({ "id": format!("m{}", self.rows.len()), "role": role, "content": content, "source": source })
    }

    /// Before format 3 the prompt is no event.
    fn system(&mut self, prompt: &str, at: At) {
        let source = match self.model.format {
            4.. => json!({ "kind": "system-prompt" }),
            3 => json!({ "kind": "plugin", "plugin": "@deepseek-ai/dsh-system-prompt" }),
            _ => return,
        };
        let message = self.message("system", json!([text(prompt)]), source);
        self.append(
            "system/message",
            within(at, json!({ "message": message })),
            None,
        );
    }

    /// Puts the user's message in the inbox, and takes it out for the coming step.
    pub(super) fn pass_through_inbox(&mut self, words: &str, has_image: bool) -> Value {
        let id = format!("sha256:{:064x}", self.rows.len());
        let attachment = json!({ "attachmentId": id, "mediaType": "image/png", "bytes": IMAGE_BYTES, "width": 90, "height": 60 });
        let image = has_image.then(|| json!({ "type": "image", "attachment": attachment }));
        let message = self.message(
            "user",
            [text(words)].into_iter().chain(image).collect(),
            json!({ "kind": "user" }),
        );
        self.note(
            "agent/inbox/spliced",
            json!({ "target": "next-step", "start": 0, "inserted": [message] }),
        );
        self.note(
            "agent/inbox/spliced",
            json!({ "target": "next-step", "start": 0, "removedCount": 1, "inserted": [] }),
        );
        message
    }

    fn reply(&mut self, words: &str, calls: &[(&str, String)], usage: Option<u64>, at: At) {
        let nth = self.rows.len();
        let calls: Vec<_> = calls
            .iter()
            .zip(0..)
            .map(|((name, arguments), n)| (format!("c{nth}-{n}"), name, arguments))
            .collect();
        let blocks = calls.iter().map(|(id, name, arguments)| json!({ "type": "tool-call", "id": id, "name": name, "arguments": arguments }));
        let source = json!({ "kind": "model", "provider": "p", "model": "m" });
        let mut data = json!({ "message": self.message("assistant", [text(words)].into_iter().chain(blocks).collect(), source) });
        if self.model.format >= 2 {
            data["stream"] = json!([]);
        }
        if let Some(tokens) = usage {
            data["usage"] = json!({ "inputTokens": tokens, "outputTokens": 1 });
        }
        let chunks = (self.model.format < 2).then(|| vec![nth - 1]);
        self.append("assistant/message", within(at, data), chunks);
        for (id, name, arguments) in calls {
            self.note(
                "tool/call",
                within(
                    at,
                    json!({ "callId": id, "name": name, "arguments": arguments }),
                ),
            );
        }
    }

    fn result(&mut self, (reply, nth): CallId, output: &str, failed: bool, at: At) {
        let id = format!("c{reply}-{nth}");
        let source = json!({ "kind": "tool", "callId": id });
        let mut message = self.message("tool", json!([text(output)]), source.clone());
        (message["toolCallId"], message["isError"]) = (id.as_str().into(), failed.into());
        if self.model.format < 4 {
            let wrapper = json!({ "type": "tool-result", "toolCallId": id, "content": [text(output)], "isError": failed });
            message = self.message("user", json!([wrapper]), source);
        }
        self.append(
            "tool/result",
            within(at, json!({ "message": message })),
            Some(vec![reply + 1 + nth]),
        );
    }

    fn shadow(&mut self, pricing: (&str, Value), span: &[usize], kind: &str, data: Value) {
        let (mut price, start, end) = (pricing.1, span[0], span[span.len() - 1]);
        (price["shadowedRange"], price["shadowedSeqs"]) =
            (json!({ "start": start, "end": end }), span.into());
        price["shadowedTokenCount"] = span
            .iter()
            .map(|seq| self.model.price(*seq))
            .sum::<u64>()
            .into();
        self.note(pricing.0, price);
        let op = match self.model.format {
            3.. => json!({ "op": "replace", "startSeq": start, "endSeq": end }),
            _ => json!({ "op": "replace", "start": start, "end": end }),
        };
        self.event(kind, data, Some(op), Some(span.into()));
    }

    fn summarise(&mut self, span: &[usize]) {
        let (id, content) = (
            format!("fold-{}", self.rows.len()),
            json!([text("The books were kept.")]),
        );
        let bracket = json!({ "compactionId": id, "turn": self.model.turn });
        let source = match self.model.format {
            4.. => json!({ "kind": "compact-checkpoint", "compactionId": id }),
            _ => json!({ "kind": "plugin", "plugin": "compact", "compactionId": id }),
        };
        self.note("compaction/start", bracket.clone());
        let summary =
            json!({ "compactionId": id, "summary": content, "provider": "p", "model": "m" });
        self.shadow(
            ("compaction/summary", summary),
            span,
            "user/message",
            self.message("user", content, source),
        );
        self.note("compaction/end", bracket);
    }

    fn prune(&mut self, seq: usize) {
        let mut data = self.model.events[seq]["data"].clone();
        let content = if self.model.format >= 4 {
            "/message/content"
        } else {
            "/message/content/0/content"
        };
        *data.pointer_mut(content).unwrap() = json!([text("Pruned.")]);
        self.shadow(("compaction/prune", json!({})), &[seq], "tool/result", data);
    }
}
