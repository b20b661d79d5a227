//! Events that a log lacks. They take their seq when the log is renumbered.

use super::parts::name;
use crate::dialect::dsh::facts::{Bracket, Splice};
use crate::dialect::dsh::header::Format;
use crate::dialect::dsh::tree::{Json, object};
use crate::dialect::dsh::write::PLUGIN;
use crate::model::At;

pub(crate) enum Insert<'a> {
    TurnStart(u64),
    TurnEnd(u64),
    StepStart(At),
    StepEnd(At),
    BracketStart(&'a Bracket),
    BracketEnd {
        bracket: &'a Bracket,
        summarised: bool,
    },
    /// Takes messages out of the inbox.
    Claim(Splice),
    /// The `tool/call` for one call of a reply.
    Call(&'a Calls, usize),
    /// A result which says that the real one is unknown.
    LostResult(&'a Calls, usize),
}

/// The calls of a reply, as it spells them.
pub(crate) struct Calls {
    seq: u64,
    at: At,
    calls: Vec<[String; 3]>,
}

impl Calls {
    pub fn of(reply: &[u8]) -> Option<Self> {
        let event = Json::parse(reply).ok()?;
        let data = event.get("data");
        let blocks = data.get("message").get("content").items().iter();
        let calls = blocks.filter(|block| block.get("type").text() == "tool-call");
        let number = |json: &Json| json.count().unwrap_or(0);
        Some(Self {
            seq: number(event.get("seq")),
            at: At {
                turn: number(data.get("turn")),
                step: number(data.get("step")),
            },
            calls: calls
                .map(|call| ["id", "name", "arguments"].map(|key| call.get(key).to_string()))
                .collect(),
        })
    }

    pub(super) fn repeat<'a>(&'a self, nth: usize, data: &mut Json<'a>) -> Option<()> {
        for (key, value) in ["callId", "name", "arguments"]
            .into_iter()
            .zip(self.calls.get(nth)?)
        {
            data.put(key, Json::Leaf(value.into()));
        }
        Some(())
    }

    fn lost_result(&self, nth: usize, format: Format, time: u64) -> Option<Json<'_>> {
        const TEXT: &str =
            "The log holds no result for this call. Whether the tool ran is unknown.";
        let call = Json::Leaf(self.calls.get(nth)?.first()?.into());
        let mut message = Json::object([
            (
                "id",
                Json::of(format!("{PLUGIN}-mended-{time:x}-{}-{nth}", self.seq)),
            ),
            (
                "role",
                Json::of(if format.version() < 4 { "user" } else { "tool" }),
            ),
            (
                "source",
                Json::object([("kind", Json::of("tool")), ("callId", call.clone())]),
            ),
        ]);
        let content = Json::Array(vec![object! { "type": "text", "text": TEXT }]);
        let mut result = Json::object([
            ("toolCallId", call),
            ("content", content),
            ("isError", Json::of(true)),
        ]);
        if format.version() < 4 {
            result.set("type", "tool-result");
            message.put("content", Json::Array(vec![result]));
        } else {
            result
                .entries()
                .iter()
                .for_each(|(key, value)| message.put(key, value.clone()));
        }
        let mut data = step(self.at);
        data.put("message", message);
        data.set(
            "error",
            object! { "name": "ToolOutcomeUnknownError", "code": "TOOL_OUTCOME_UNKNOWN" },
        );
        Some(data)
    }
}

fn step(at: At) -> Json<'static> {
    Json::object([("turn", Json::of(at.turn)), ("step", Json::of(at.step))])
}

fn bracket(bracket: &Bracket, failed: bool) -> Json<'static> {
    let mut data = Json::object([]);
    name(&mut data, bracket);
    data.set("turn", bracket.turn);
    if failed {
        data.set("error", "interrupted");
    }
    data
}

impl Insert<'_> {
    pub fn row(&self, format: Format, time: u64) -> Option<Vec<u8>> {
        let (kind, data) = match *self {
            Self::TurnStart(turn) => ("turn/start", object! { "turn": turn }),
            Self::TurnEnd(turn) => (
                "turn/end",
                object! { "turn": turn, "reason": object! { "kind": "interrupted" } },
            ),
            Self::StepStart(at) => ("step/start", step(at)),
            Self::StepEnd(at) => ("step/end", step(at)),
            Self::BracketStart(open) => ("compaction/start", bracket(open, false)),
            Self::BracketEnd {
                bracket: open,
                summarised,
            } => ("compaction/end", bracket(open, !summarised)),
            Self::Claim(claim) => {
                let target = if claim.is_next_turn {
                    "next-turn"
                } else {
                    "next-step"
                };
                let data = Json::object([
                    ("target", Json::of(target)),
                    ("start", Json::of(claim.start)),
                    ("removedCount", Json::of(claim.removed)),
                    ("inserted", Json::Array(Vec::new())),
                ]);
                ("agent/inbox/spliced", data)
            }
            Self::Call(calls, nth) => {
                let mut data = step(calls.at);
                calls.repeat(nth, &mut data)?;
                ("tool/call", data)
            }
            Self::LostResult(calls, nth) => ("tool/result", calls.lost_result(nth, format, time)?),
        };
        let mut event = Json::object([
            ("type", Json::of(kind)),
            ("seq", Json::of(0)),
            ("time", Json::of(time)),
            ("data", data),
        ]);
        if kind == "tool/result" {
            event.set("surfaceOp", "append");
        }
        Some(event.bytes())
    }
}
