//! The events that the host itself writes, in each format.

use ctxfold::text::Failure;
use serde_json::{Value, json};

use super::Host;

fn text(text: &str) -> Value {
    json!({ "type": "text", "text": text })
}

impl Host {
    /// The model and the engine both take a row.
    pub(super) fn push(&mut self, row: &str) {
        self.model.take(serde_json::from_str(row).unwrap());
        self.machine.append(row.as_bytes()).unwrap();
        self.rows.push(row.to_owned());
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

    pub(super) fn note(&mut self, kind: &str, data: Value) -> usize {
        self.event(kind, data, None, None)
    }

    pub(super) fn append(&mut self, kind: &str, data: Value, cited: Option<Vec<usize>>) {
        self.event(kind, data, Some("append".into()), cited);
    }

    fn message(&self, role: &str, content: Value, source: Value) -> Value {
        json!({ "id": format!("m{}", self.rows.len()), "role": role, "content": content, "source": source })
    }

    fn here(&self, mut data: Value) -> Value {
        (data["turn"], data["step"]) = (self.turns.into(), self.steps.into());
        data
    }

    pub(super) fn open_turn(&mut self) {
        if self.model.turn.is_none() {
            (self.turns, self.steps, self.was_disturbed) = (self.turns + 1, 0, false);
            self.note("turn/start", json!({ "turn": self.turns }));
        }
    }

    pub(super) fn open_step(&mut self) {
        self.open_turn();
        if std::mem::replace(&mut self.in_step, true) {
            return;
        }
        self.steps += 1;
        self.note("step/start", self.here(json!({})));
        if !self
            .model
            .events
            .iter()
            .any(|event| event["type"] == "request/header")
        {
            if self.model.format >= 3 {
                self.system("You keep the books.");
            }
            let (provider, model) = ("p", "m");
            let header = json!({ "config": { "provider": provider, "model": model } });
            self.note(
                "request/header",
                json!({ "header": header, "reason": "initial" }),
            );
            self.note(
                "request/context",
                json!({ "provider": provider, "model": model, "contextWindow": 1_000_000 }),
            );
        }
    }

    pub(super) fn end_step(&mut self) {
        if std::mem::take(&mut self.in_step) {
            self.note("step/end", self.here(json!({})));
        }
    }

    pub fn end_turn(&mut self) {
        self.end_step();
        if let Some(turn) = self.model.turn {
            self.note(
                "turn/end",
                json!({ "turn": turn, "reason": { "kind": "completed" } }),
            );
        }
    }

    pub(super) fn system(&mut self, prompt: &str) {
        let source = match self.model.format {
            4.. => json!({ "kind": "system-prompt" }),
            _ => json!({ "kind": "plugin", "plugin": "@deepseek-ai/dsh-system-prompt" }),
        };
        let message = self.message("system", json!([text(prompt)]), source);
        self.append(
            "system/message",
            self.here(json!({ "message": message })),
            None,
        );
    }

    /// Puts the user's message in the inbox, and takes it out for the coming step.
    pub(super) fn queue(&mut self, words: &str, has_image: bool) -> Value {
        let id = format!("sha256:{:064x}", self.rows.len());
        let attachment = json!({ "attachmentId": id, "mediaType": "image/png", "bytes": 900, "width": 90, "height": 60 });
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

    /// Returns each call's id and the seq of its `tool/call`.
    pub fn reply(&mut self, words: &str, calls: &[(&str, Value)]) -> Vec<(String, usize)> {
        self.open_step();
        let nth = self.rows.len();
        let calls: Vec<_> = calls
            .iter()
            .zip(0..)
            .map(|((name, arguments), n)| (format!("c{nth}-{n}"), name, arguments.to_string()))
            .collect();
        let blocks = calls.iter().map(|(id, name, arguments)| json!({ "type": "tool-call", "id": id, "name": name, "arguments": arguments }));
        let source = json!({ "kind": "model", "provider": "p", "model": "m" });
        let mut data = json!({ "message": self.message("assistant", [text(words)].into_iter().chain(blocks).collect(), source) });
        if self.model.format >= 2 {
            data["stream"] = json!([]);
        }
        self.append("assistant/message", self.here(data), None);
        let log = |(id, name, arguments)| {
            let seq = self.note(
                "tool/call",
                self.here(json!({ "callId": id, "name": name, "arguments": arguments })),
            );
            (id, seq)
        };
        calls.into_iter().map(log).collect()
    }

    pub fn result(&mut self, (id, call): &(String, usize), output: &str, failed: bool) {
        let source = json!({ "kind": "tool", "callId": id });
        let mut message = self.message("tool", json!([text(output)]), source.clone());
        (message["toolCallId"], message["isError"]) = (id.as_str().into(), failed.into());
        if self.model.format < 4 {
            let wrapper = json!({ "type": "tool-result", "toolCallId": id, "content": [text(output)], "isError": failed });
            message = self.message("user", json!([wrapper]), source);
        }
        self.append(
            "tool/result",
            self.here(json!({ "message": message })),
            Some(vec![*call]),
        );
    }

    pub(super) fn log_failure(
        &mut self,
        Failure {
            message,
            code,
            status,
        }: &Failure,
    ) {
        let failure = json!({ "message": message, "code": code.as_deref().unwrap_or("INVALID_REQUEST"), "status": status.unwrap_or(400) });
        let chunk = json!({ "type": "finish", "reason": { "kind": "error", "failure": failure } });
        if self.model.format >= 2 {
            self.note(
                "assistant/attempt",
                self.here(json!({ "stream": [{ "type": "chunk", "time": 1, "chunk": chunk }] })),
            );
        }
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

    /// The host's own compaction of some units.
    pub(super) fn summarise(&mut self, first: usize, count: usize) {
        let units = self.model.units();
        let units = units.iter().skip(first % units.len().max(1)).take(count);
        let span: Vec<usize> = units
            .flatten()
            .copied()
            .take_while(|seq| !self.model.is(*seq, "system/message"))
            .collect();
        if span.is_empty() || self.model.bracket.is_some() {
            return;
        }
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
            &span,
            "user/message",
            self.message("user", content, source),
        );
        self.note("compaction/end", bracket);
    }

    /// The host's own pruning of one tool result.
    pub(super) fn prune(&mut self, nth: usize) {
        let results: Vec<usize> = self
            .model
            .surface
            .iter()
            .copied()
            .filter(|seq| self.model.is(*seq, "tool/result"))
            .collect();
        let Some(&seq) = results
            .get(nth % results.len().max(1))
            .filter(|_| self.model.turn.is_some())
        else {
            return;
        };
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
