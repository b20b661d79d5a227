//! Logs written as one word an event. `word{…}` merges JSON into that event, where "-" removes a key.

use serde_json::{Value, json};

use crate::dialect::dsh::entry::Entry;
use crate::model::Body;

/// Two turns. In formats 3 and 4 the surface is 2 4 5 7 10 15 16, and the next seq is 19.
pub const TWO_TURNS: &str = "turn step head request user ask call result /step step say /step /turn turn step user say /step /turn";

#[derive(Default)]
struct Script {
    version: u8,
    rows: Vec<Value>,
    turn: u64,
    step: u64,
    in_turn: bool,
    call: String,
    /// The seq and price of each node.
    surface: Vec<(usize, u64)>,
    /// The positions that the next price and replacement cover.
    span: (usize, usize),
}

/// `@1-3` chooses a span by its surface positions after the head. `TWO` stands for [`TWO_TURNS`].
pub fn log(version: u8, script: &str) -> Vec<String> {
    let mut header = json!({ "type": "session", "version": version, "id": "s", "createdAt": 1, "delegationDepth": 0 });
    if version >= 2 {
        header["isSeeded"] = json!(false);
    }
    let mut log = Script {
        version,
        ..Script::default()
    };
    for word in script.replace("TWO", TWO_TURNS).split_whitespace() {
        let (word, patch) = word.split_at(word.find('{').unwrap_or(word.len()));
        let patch = if patch.is_empty() {
            json!({})
        } else {
            serde_json::from_str(patch).unwrap()
        };
        if let Some((first, last)) = word.strip_prefix('@').and_then(|span| span.split_once('-')) {
            let position = |text: &str| text.parse::<usize>().unwrap() - usize::from(version < 3);
            log.span = (position(first), position(last));
        } else if word == "header" {
            merge(&mut header, &patch);
        } else {
            log.push(word, &patch);
        }
    }
    [&header]
        .into_iter()
        .chain(&log.rows)
        .map(Value::to_string)
        .collect()
}

fn merge(target: &mut Value, patch: &Value) {
    let (Some(object), Some(patch)) = (target.as_object_mut(), patch.as_object()) else {
        return *target = patch.clone();
    };
    for (key, value) in patch {
        if value == "-" {
            object.retain(|name, _| name != key);
        } else {
            merge(object.entry(key).or_insert(Value::Null), value);
        }
    }
}

impl Script {
    fn push(&mut self, word: &str, patch: &Value) {
        let seq = self.rows.len();
        let (kind, data) = self.event(word);
        let mut row = json!({ "type": kind, "seq": seq, "time": 100 + seq, "data": data });
        let replaces = matches!(word, "checkpoint" | "replace" | "shorten");
        if replaces {
            let (seqs, [start, end]) = (
                self.seqs(),
                if self.version < 3 {
                    ["start", "end"]
                } else {
                    ["startSeq", "endSeq"]
                },
            );
            row["surfaceOp"] = json!({ "op": "replace", start: seqs[0], end: seqs.last() });
            row["sourceEventSeqs"] = json!(seqs);
        } else if kind.ends_with("/message") || kind == "tool/result" {
            row["surfaceOp"] = json!("append");
        }
        if let Ok(Body::Node { price, .. }) =
            Entry::parse(row.to_string().as_bytes()).map(|entry| entry.event.body)
        {
            let end = self.surface.len();
            let span = if replaces {
                self.span.0..self.span.1 + 1
            } else {
                end..end
            };
            self.surface.splice(span, [(seq, price)]);
        }
        merge(&mut row, patch);
        self.rows.push(row);
    }

    fn seqs(&self) -> Vec<usize> {
        self.surface[self.span.0..=self.span.1]
            .iter()
            .map(|node| node.0)
            .collect()
    }

    fn event<'w>(&mut self, word: &'w str) -> (&'w str, Value) {
        let (seq, flat) = (self.rows.len(), self.version >= 4);
        match word {
            "turn" => (self.turn, self.step, self.in_turn) = (self.turn + 1, 0, true),
            "/turn" => self.in_turn = false,
            "step" => self.step += 1,
            "ask" => self.call = format!("c{seq}"),
            _ => {}
        }
        let text = json!([{ "type": "text", "text": format!("the words of event {seq}") }]);
        let message = |role: &str, content: &Value, source: Value| json!({ "id": format!("m{seq}"), "role": role, "content": content, "source": source });
        let with = |mut data: Value, more: Value| {
            merge(&mut data, &more);
            data
        };
        let here = |data| with(json!({ "turn": self.turn, "step": self.step }), data);
        let source = |kind: &str, plugin: &str| {
            if flat {
                json!({ "kind": kind })
            } else {
                json!({ "kind": "plugin", "plugin": plugin })
            }
        };
        let reply = |content| {
            let message = message(
                "assistant",
                content,
                json!({ "kind": "model", "provider": "p", "model": "m" }),
            );
            here(if self.version >= 2 {
                json!({ "message": message, "stream": [] })
            } else {
                json!({ "message": message })
            })
        };
        let price = || {
            let (seqs, nodes) = (self.seqs(), &self.surface[self.span.0..=self.span.1]);
            json!({
                "shadowedRange": { "start": seqs[0], "end": seqs.last() },
                "shadowedSeqs": seqs,
                "shadowedTokenCount": nodes.iter().map(|node| node.1).sum::<u64>(),
            })
        };
        let bracket = json!({ "compactionId": "k", "turn": self.in_turn.then_some(self.turn) });
        let call =
            json!([{ "type": "tool-call", "id": self.call, "name": "read", "arguments": "{}" }]);
        match word {
            "turn" => ("turn/start", json!({ "turn": self.turn })),
            "/turn" => (
                "turn/end",
                json!({ "turn": self.turn, "reason": { "kind": "completed" } }),
            ),
            "step" => ("step/start", here(json!({}))),
            "/step" => ("step/end", here(json!({}))),
            "head" if self.version >= 3 => {
                let source = source("system-prompt", "@deepseek-ai/dsh-system-prompt");
                (
                    "system/message",
                    here(json!({ "message": message("system", &text, source) })),
                )
            }
            // Keeps the seqs the same in every format.
            "head" | "lost" => ("plan/mode", json!({ "active": false })),
            "request" => (
                "request/header",
                json!({ "header": { "config": { "provider": "p", "model": "m" } }, "reason": "initial" }),
            ),
            "user" => (
                "user/message",
                message("user", &text, json!({ "kind": "user" })),
            ),
            "say" => ("assistant/message", reply(&text)),
            "ask" => ("assistant/message", reply(&call)),
            "call" => (
                "tool/call",
                here(json!({ "callId": self.call, "name": "read", "arguments": "{}" })),
            ),
            "result" => {
                let source = json!({ "kind": "tool", "callId": self.call });
                let wrapper =
                    json!([{ "type": "tool-result", "toolCallId": self.call, "content": text }]);
                let flat_message = with(
                    message("tool", &text, source.clone()),
                    json!({ "toolCallId": self.call }),
                );
                (
                    "tool/result",
                    here(
                        json!({ "message": if flat { flat_message } else { message("user", &wrapper, source) } }),
                    ),
                )
            }
            "shorten" => (
                "tool/result",
                self.rows[self.surface[self.span.1].0]["data"].clone(),
            ),
            "open" => ("compaction/start", bracket),
            "close" => ("compaction/end", bracket),
            "prune" => ("compaction/prune", price()),
            "summary" => (
                "compaction/summary",
                with(
                    price(),
                    json!({ "compactionId": "k", "summary": text, "provider": "p", "model": "m" }),
                ),
            ),
            "checkpoint" => {
                let source = with(
                    source("compact-checkpoint", "compact"),
                    json!({ "compactionId": "k" }),
                );
                ("user/message", message("user", &text, source))
            }
            "replace" => (
                "user/message",
                message("user", &text, source("plugin:x", "x")),
            ),
            "resume" => ("session/end-seed", json!({})),
            _ => (word, json!({})),
        }
    }
}
