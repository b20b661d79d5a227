//! A naive account of a log, written from the host's rules. It shares no code with the engine.
//!
//! [`Model::take`] panics on an event that the strictest host would refuse, or that would upset its meter.

use serde_json::Value;

#[derive(Clone, Default)]
pub struct Model {
    pub format: u8,
    pub events: Vec<Value>,
    pub surface: Vec<usize>,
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

impl Model {
    pub fn take(&mut self, event: Value) {
        let (seq, data) = (self.events.len(), &event["data"]);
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
            "session/end-seed" => self.bracket = None,
            _ if event["surfaceOp"] == "append" => self.surface.push(seq),
            _ if event["surfaceOp"].is_object() => self.replace(&event),
            _ => {}
        }
        self.events.push(event);
    }

    fn positions(&self, start: &Value, end: &Value) -> std::ops::RangeInclusive<usize> {
        let at = |seq: &Value| {
            self.surface
                .iter()
                .position(|node| seq == node)
                .expect("not on the surface")
        };
        at(start)..=at(end)
    }

    fn check_price(&self, data: &Value) {
        let span = &self.surface[self.positions(
            &data["shadowedRange"]["start"],
            &data["shadowedRange"]["end"],
        )];
        assert_eq!(span, seqs(&data["shadowedSeqs"]));
        assert_eq!(
            data["shadowedTokenCount"],
            span.iter().map(|seq| self.price(*seq)).sum::<u64>()
        );
    }

    fn replace(&mut self, event: &Value) {
        let (op, data) = (&event["surfaceOp"], &event["data"]);
        let (start, end) = if self.format >= 3 {
            ("startSeq", "endSeq")
        } else {
            ("start", "end")
        };
        let positions = self.positions(&op[start], &op[end]);
        let span = self.surface[positions.clone()].to_vec();
        assert!(
            span.iter()
                .all(|seq| seqs(&event["sourceEventSeqs"]).contains(seq)),
            "incomplete sources"
        );
        assert_eq!(
            seqs(&self.events.last().unwrap()["data"]["shadowedSeqs"]),
            span,
            "no price just before"
        );
        assert!(
            *positions.start() > 0 || !self.is(span[0], "system/message"),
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
                self.surface
                    .iter()
                    .all(|seq| self.message(*seq)["id"] != data["id"]),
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
        self.surface.splice(positions, [self.events.len()]);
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

    /// Every text and every call's arguments in a message.
    pub fn texts(&self, seq: usize) -> impl Iterator<Item = &str> {
        self.blocks(seq)
            .iter()
            .filter_map(|block| block["text"].as_str().or(block["arguments"].as_str()))
    }

    /// The calls that wait for a result after each node; `None` if a server would refuse the order.
    pub fn waiting(&self) -> Option<Vec<usize>> {
        let (mut waiting, mut counts) = (Vec::new(), Vec::new());
        for &seq in &self.surface {
            if self.is(seq, "tool/result") {
                let call = &self.message(seq)["source"]["callId"];
                waiting.remove(waiting.iter().position(|id| *id == call)?);
            } else if waiting.is_empty() {
                waiting.extend(self.blocks(seq).iter().filter_map(|block| block.get("id")));
            } else {
                return None;
            }
            counts.push(waiting.len());
        }
        Some(counts)
    }

    /// The surface, cut wherever no call waits. A reply that still waits is left out.
    pub fn units(&self) -> Vec<Vec<usize>> {
        let nodes: Vec<_> = self
            .surface
            .iter()
            .copied()
            .zip(self.waiting().expect("unpaired"))
            .collect();
        let units = nodes
            .split_inclusive(|(_, waiting)| *waiting == 0)
            .filter(|unit| unit[unit.len() - 1].1 == 0);
        units
            .map(|unit| unit.iter().map(|(seq, _)| *seq).collect())
            .collect()
    }
}
