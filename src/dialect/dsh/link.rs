//! What ties an event to earlier ones, where only a second look at its row shows it.

use serde::Deserialize;
use serde_json::Value;

use super::edit::result_holder;
use super::facts::{Run, Splice};
use super::header::Format;
use super::tree::Json;
use crate::model::{At, Seq};
use crate::session::Id;

pub(crate) enum Link {
    Call {
        name: String,
        arguments: String,
    },
    /// A hash of all that a tool result says besides its content.
    Result(Id),
    Inbox {
        splice: Splice,
        inserted: Vec<Id>,
    },
    /// Part of a stream that is logged as events of its own.
    Chunk {
        finishes: bool,
    },
    /// The chunks that a reply cites, in the formats where it must.
    Reply(Option<Vec<Run>>),
    Request {
        provider: String,
        tools: Vec<String>,
    },
    ToolsAdded {
        header: Option<Seq>,
        tools: Vec<String>,
        has_text: bool,
    },
    CommandRun(String),
    CommandDone {
        id: String,
        succeeded: bool,
        source: Option<Seq>,
    },
    Title {
        cites: Vec<Seq>,
        by_user: bool,
    },
    Retry {
        id: String,
        attempt: u64,
        at: At,
        provider: String,
        policy: String,
    },
    RetryStarted {
        id: String,
        attempt: u64,
        at: At,
    },
    Dispatch {
        starts: bool,
        id: String,
        parent: String,
        root: String,
        call: (String, Option<Value>),
    },
    /// What this format's host has sent to its log server.
    Delivered {
        session: String,
        through: Option<Seq>,
    },
    /// The id of a subagent, if its entry is well-formed.
    Child(Option<String>),
    /// A fork's inherited part ends here.
    Inherited,
}

/// What the header says about a session's parent.
pub(crate) struct Lineage {
    pub has_parent: bool,
    /// Whether an event must mark the end of an inherited part. Older formats have no such mark.
    pub is_seeded: Option<bool>,
    pub seed_length: u64,
}

impl Lineage {
    pub fn of(header: &[u8]) -> Self {
        let header = Json::parse(header).unwrap_or(Json::object([]));
        Self {
            has_parent: header.has("parentSession"),
            is_seeded: header.get("isSeeded").read(),
            seed_length: header.get("seedLength").count().unwrap_or(0),
        }
    }
}

impl Link {
    pub fn of(event: &Json, format: Format) -> Option<Self> {
        let kind = event.get("type").text();
        let data = event.get("data");
        let text = |key| data.get(key).text();
        let number = |key| data.get(key).count().unwrap_or(0);
        let at = || At {
            turn: number("turn"),
            step: number("step"),
        };
        Some(match &*kind {
            "tool/call" => Self::Call {
                name: text("name"),
                arguments: text("arguments"),
            },
            "assistant/chunk" | "text-chunks" | "reasoning-chunks" | "tool-call-chunks"
                if format.version() < 2 =>
            {
                let chunk = Json::parse(data.get("chunk").raw().as_bytes()).ok()?;
                Self::Chunk {
                    finishes: chunk.get("type").text() == "finish",
                }
            }
            "assistant/message" if format.version() < 2 => {
                Self::Reply(event.get("sourceEventSeqs").read())
            }
            "tool/result" => Self::Result(print(data, format)?),
            "agent/inbox/spliced" => {
                let index = |key| usize::try_from(number(key)).unwrap_or(usize::MAX);
                let inserted = data.get("inserted").items().iter();
                Self::Inbox {
                    splice: Splice {
                        is_next_turn: text("target") == "next-turn",
                        start: index("start"),
                        removed: index("removedCount"),
                    },
                    inserted: inserted
                        .map(|message| Id::of(&message.get("id").text()))
                        .collect(),
                }
            }
            "request/header" => request(data.get("header")),
            "developer/message" => {
                let blocks = data.get("message").get("content").items().iter();
                let has_text = blocks.clone().any(|block| block.has("text"));
                let added = blocks.filter(|block| block.get("type").text() == "tool-addition");
                let tools = added.map(|block| block.get("toolName").text()).collect();
                Self::ToolsAdded {
                    header: data.get("headerSeq").read(),
                    tools,
                    has_text,
                }
            }
            "command/run" => Self::CommandRun(text("commandId")),
            "command/done" => Self::CommandDone {
                id: text("commandId"),
                succeeded: text("kind") == "success",
                source: data
                    .has("sourceEventSeq")
                    .then(|| data.get("sourceEventSeq").read().unwrap_or(Seq(u64::MAX))),
            },
            "session/title" | "session/title-llm-request" => Self::Title {
                cites: data
                    .get("messageSeqs")
                    .read()
                    .unwrap_or_else(|| vec![Seq(u64::MAX)]),
                by_user: data.get("source").get("kind").text() == "user",
            },
            // The earliest hosts gave a retry no id, and migration supplies one.
            "llm/retry" if format.version() == 0 && !data.has("retryId") => return None,
            "llm/retry" => Self::Retry {
                id: text("retryId"),
                attempt: number("retry"),
                at: at(),
                provider: text("provider"),
                policy: text("policyKey"),
            },
            "llm/retry-started" => Self::RetryStarted {
                id: text("retryId"),
                attempt: number("retry"),
                at: at(),
            },
            "tool/ptc-dispatch-start"
            | "tool/ptc-dispatch"
            | "tool/code-dispatch-start"
            | "tool/code-dispatch"
                if super::vocabulary::formats(&kind).hold(format) =>
            {
                Self::Dispatch {
                    starts: kind.ends_with("-start"),
                    id: text("subCallId"),
                    parent: text("parentCallId"),
                    root: text("rootCallId"),
                    call: (text("name"), data.get("arguments").read()),
                }
            }
            "session-log-deepseek/delivery-accepted"
                if number("sessionFormatVersion") == u64::from(format.version()) =>
            {
                Self::Delivered {
                    session: text("sessionId"),
                    through: data.get("throughSeq").read(),
                }
            }
            "subagent/catalog" => Self::Child(is_catalog_entry(data).then(|| text("childId"))),
            "session/end-seed" if data.get("inherited").is_true() => Self::Inherited,
            _ => return None,
        })
    }
}

fn is_catalog_entry(data: &Json) -> bool {
    let (mode, label) = (data.get("mode").text(), data.get("label").is_string());
    let is_known = matches!(
        (data.get("version").count(), &*mode),
        (Some(0 | 1), "continuable" | "one-shot") | (Some(1), "unknown") | (Some(2), "external")
    );
    let is_labelled = label || !data.has("label") && mode != "continuable";
    let keys = ["version", "mode", "label", "childId", "childCreatedAt"];
    is_known
        && data.entries().iter().all(|(key, _)| keys.contains(&&**key))
        && is_labelled
        && data.get("childId").is_string()
        && data.get("childCreatedAt").count().is_some()
}

fn request(header: &Json) -> Link {
    #[derive(Deserialize)]
    struct Tool {
        name: String,
    }
    let tools = header.get("tools").read::<Vec<Tool>>().unwrap_or_default();
    let tools = tools.into_iter().map(|tool| tool.name).collect();
    Link::Request {
        provider: header.get("config").get("provider").text(),
        tools,
    }
}

/// A hash of a tool result's data without its content, in which the order of keys does not count.
fn print(data: &Json, format: Format) -> Option<Id> {
    let mut data = data.clone();
    result_holder(&mut data, format)?.remove("content");
    let sorted = data.read::<Value>().map(|mut value| {
        value.sort_all_objects();
        value.to_string()
    });
    Some(Id::of(&sorted.unwrap_or_else(|| data.to_string())))
}
