//! What ties an event to earlier ones, where only a second look at its row shows it.

use serde::Deserialize;
use serde_json::Value;

use super::edit::result_holder;
use super::read::event_type;
use super::tree::Json;
use super::{Format, Run};
use crate::model::{At, Seq};

pub(crate) enum Link {
    Call {
        name: String,
        arguments: String,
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
    pub fn of(row: &[u8], format: Format) -> Option<Self> {
        let text = super::json::text(row);
        let kind = event_type(&text).ok()?;
        match &*kind {
            "user/message" | "tool/result" | "step/start" | "step/end" | "agent/inbox/spliced" => {
                return None;
            }
            "assistant/message" if format.version() >= 2 => return None,
            _ => {}
        }
        let event = Json::parse(row).ok()?;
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
            "assistant/message" => Self::Reply(event.get("sourceEventSeqs").read()),
            "request/header" => request(data.get("header")),
            "developer/message" => {
                let blocks = data.get("message").get("content").items().iter();
                let added = blocks.filter(|block| block.get("type").text() == "tool-addition");
                let tools = added.map(|block| block.get("toolName").text()).collect();
                Self::ToolsAdded {
                    header: data.get("headerSeq").read(),
                    tools,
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
                if super::vocabulary::lookup(&kind).0.hold(format) =>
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
    is_known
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

/// Whether two tool results are the same but for their content.
pub(crate) fn differ_only_in_content(rows: [&[u8]; 2], format: Format) -> bool {
    let [one, other] = rows.map(|row| {
        let mut event = Json::parse(row).ok()?;
        let data = event.get_mut("data")?;
        result_holder(data, format)?.remove("content");
        Some(data.to_string())
    });
    let value = |json: &Option<String>| serde_json::from_str::<Value>(json.as_ref()?).ok();
    one == other || value(&one).is_some_and(|one| Some(one) == value(&other))
}
