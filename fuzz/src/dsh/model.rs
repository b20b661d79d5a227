//! A naive account of a log, written from the host's rules. It shares no code with the engine.
//!
//! [`Model::take`] panics on an event that the strictest host would refuse, or that would upset its meter.

use std::rc::Rc;

use serde_json::Value;

use crate::server::{LABEL_BYTES, LABEL_TOKENS, count};
use crate::world::{CallId, Node, Role, Weight, replace};

#[derive(Clone, Default)]
pub struct Model {
    pub format: u8,
    pub events: Vec<Rc<Value>>,
    pub surface: Vec<Node>,
    pub turn: Option<u64>,
    /// The data of the open compaction's start, and whether it has its summary.
    pub bracket: Option<(Value, bool)>,
}

fn seqs(list: &Value) -> Vec<usize> {
    list.as_array()
        .unwrap()
        .iter()
        .map(|seq| seq.as_u64().unwrap() as usize)
        .collect()
}

/// The simulated model names each call `cREPLY-NTH`.
fn call_id(id: &Value) -> Option<CallId> {
    let (reply, nth) = id.as_str()?.strip_prefix('c')?.split_once('-')?;
    Some((reply.parse().ok()?, nth.parse().ok()?))
}

impl Model {
    pub fn new(format: u8) -> Self {
        Self {
            format,
            ..Self::default()
        }
    }

    pub fn take(&mut self, event: Value) {
        let event = Rc::new(event);
        let (seq, data) = (self.events.len(), &event["data"]);
        self.events.push(event.clone());
        assert_eq!(event["seq"], seq);
        match event["type"].as_str().unwrap() {
            "turn/start" | "turn/end" => {
                assert!(
                    self.bracket.is_none(),
                    "a turn begins or ends inside a compaction"
                );
                self.turn = data["turn"]
                    .as_u64()
                    .filter(|_| event["type"] == "turn/start");
            }
            "compaction/start" => {
                assert_eq!(data["turn"], Value::from(self.turn));
                assert!(
                    self.bracket.replace((data.clone(), false)).is_none(),
                    "compactions nest"
                );
            }
            "compaction/summary" => {
                let (start, has_summary) = self
                    .bracket
                    .as_mut()
                    .expect("a summary outside a compaction");
                assert!(
                    start["compactionId"] == data["compactionId"]
                        && !std::mem::replace(has_summary, true)
                );
                self.check_price(data);
            }
            "compaction/prune" => self.check_price(data),
            "compaction/end" => {
                let (start, has_summary) = self.bracket.take().expect("an end without a start");
                assert_eq!(
                    (&start["compactionId"], &start["turn"]),
                    (&data["compactionId"], &data["turn"])
                );
                assert!(
                    has_summary || data["error"].is_string(),
                    "a success without a summary"
                );
            }
            "image/offload" => {
                for target in data["targets"].as_array().unwrap() {
                    let node = self
                        .surface
                        .iter_mut()
                        .find(|node| target["seq"] == node.seq);
                    node.expect("not on the surface").weight.images -=
                        seqs(&target["imageIndexes"]).len() as u64;
                }
            }
            "session/end-seed" => self.bracket = None,
            _ if event["surfaceOp"] == "append" => self.surface.push(self.node(seq)),
            _ if event["surfaceOp"].is_object() => self.replace(seq, &event),
            _ => {}
        }
    }

    fn check_price(&self, data: &Value) {
        let at = |end: &str| {
            let mut nodes = self.surface.iter();
            nodes
                .position(|node| data["shadowedRange"][end] == node.seq)
                .expect("not on the surface")
        };
        let span: Vec<usize> = self.surface[at("start")..=at("end")]
            .iter()
            .map(|node| node.seq)
            .collect();
        assert_eq!(span, seqs(&data["shadowedSeqs"]));
        assert_eq!(
            data["shadowedTokenCount"],
            span.iter().map(|seq| self.price(*seq)).sum::<u64>()
        );
    }

    fn replace(&mut self, seq: usize, event: &Value) {
        let (op, data) = (&event["surfaceOp"], &event["data"]);
        let (start, end) = if self.format >= 3 {
            ("startSeq", "endSeq")
        } else {
            ("start", "end")
        };
        let (start, end) = (
            op[start].as_u64().unwrap() as usize,
            op[end].as_u64().unwrap() as usize,
        );
        let (before, node) = (self.surface.clone(), self.node(seq));
        let span = replace(&mut self.surface, start, end, node);
        assert!(
            span.iter()
                .all(|seq| seqs(&event["sourceEventSeqs"]).contains(seq)),
            "incomplete sources"
        );
        assert_eq!(
            seqs(&self.events[seq - 1]["data"]["shadowedSeqs"]),
            span,
            "no price just before"
        );
        assert!(
            start != before[0].seq || !self.is(span[0], "system/message"),
            "the head is folded"
        );
        if event["type"] == "tool/result" {
            assert!(
                self.turn.is_some() && span.len() == 1,
                "a result is replaced between turns"
            );
            let without_content = |data: &Value| {
                let mut data = data.clone();
                let content = if self.format >= 4 {
                    "/message/content"
                } else {
                    "/message/content/0/content"
                };
                data.pointer_mut(content).unwrap().take();
                data
            };
            assert_eq!(
                without_content(data),
                without_content(&self.events[span[0]]["data"])
            );
        } else {
            assert_eq!(
                (&event["type"], &data["role"]),
                (&"user/message".into(), &"user".into())
            );
            assert!(
                before
                    .iter()
                    .all(|node| self.message(node.seq)["id"] != data["id"]),
                "an id is repeated"
            );
            assert_eq!(data["source"]["kind"] == "plugin", self.format < 4);
            if let Some(id) = data["source"].get("compactionId") {
                assert_eq!(
                    id,
                    &self.bracket.as_ref().expect("a checkpoint outside").0["compactionId"]
                );
            }
        }
    }

    pub fn is(&self, seq: usize, kind: &str) -> bool {
        self.events[seq]["type"] == kind
    }

    pub fn message(&self, seq: usize) -> &Value {
        let data = &self.events[seq]["data"];
        data.get("message").unwrap_or(data)
    }

    /// A message's blocks, with an older format's result taken out of its wrapper.
    pub fn blocks(&self, seq: usize) -> &[Value] {
        let content = &self.message(seq)["content"];
        let is_wrapped = content[0]["type"] == "tool-result";
        (if is_wrapped {
            &content[0]["content"]
        } else {
            content
        })
        .as_array()
        .unwrap()
    }

    /// The host's heuristic.
    pub fn price(&self, seq: usize) -> u64 {
        let quarter = |text: &str| (text.encode_utf16().count() as u64).div_ceil(4);
        let field = |block: &Value, key| quarter(block[key].as_str().unwrap());
        let block = |block: &Value| match block["type"].as_str().unwrap() {
            "text" => field(block, "text") + 4,
            "tool-call" => field(block, "name") + field(block, "arguments") + 4,
            _ => quarter(&block.to_string()) + 4,
        };
        let blocks: u64 = self.blocks(seq).iter().map(block).sum();
        match self.events[seq]["type"].as_str().unwrap() {
            "system/message" => blocks,
            "tool/result" if self.format < 4 => blocks + 8,
            _ => blocks + 4,
        }
    }

    fn node(&self, seq: usize) -> Node {
        let (source, blocks) = (&self.message(seq)["source"], self.blocks(seq));
        let is_ours = self.message(seq)["id"]
            .as_str()
            .unwrap()
            .starts_with("ctxfold-");
        let role = match self.events[seq]["type"].as_str().unwrap() {
            "system/message" => Role::System,
            "assistant/message" => Role::Assistant,
            "tool/result" => Role::Result,
            _ if is_ours => Role::Ours,
            _ if source["kind"] == "user" => Role::User,
            _ => Role::Summary,
        };
        let weigh = |block: &Value| {
            let text = block["text"]
                .as_str()
                .or(block["arguments"].as_str())
                .unwrap_or_default();
            let is_image = block["type"] == "image";
            Weight {
                tokens: count(text) + LABEL_TOKENS * u64::from(is_image),
                bytes: text.len() as u64 + LABEL_BYTES * u64::from(is_image),
                units: text.encode_utf16().count() as u64,
                images: u64::from(is_image && block["offloaded"] != true),
            }
        };
        let ids = blocks
            .iter()
            .map(|block| &block["id"])
            .chain([&source["callId"]]);
        Node {
            seq,
            origin: seq,
            role,
            calls: ids.filter_map(call_id).collect(),
            weight: blocks
                .iter()
                .map(weigh)
                .fold(Weight::default(), |sum, it| sum + it),
        }
    }
}
