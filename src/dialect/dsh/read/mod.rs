//! From a row's bytes to an [`Entry`]. What the engine never needs, such as streams, is skipped unread.

mod compaction;
mod message;
mod request;
mod row;
mod work;

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;

pub(super) use self::message::incoming;
use self::row::{Row, at};
use super::entry::Entry;
use super::facts::{Admitted, Fact, Flaw};
use super::json::{self, Hint, Ordinal, Text};
use super::vocabulary::{self, Formats};
use crate::model::{Body, Error, Seq, Todo, TodoStatus};

impl Entry {
    pub fn parse(row: &[u8]) -> Result<Self, Error> {
        json::check_limits(row)?;
        parse(&json::text(row)).map_err(|error| Error::Corrupt(json::describe(&error)))
    }
}

fn parse(row: &str) -> serde_json::Result<Entry> {
    #[derive(Deserialize)]
    struct Marked {
        #[serde(default)]
        ignorable: Hint<bool>,
    }
    let kind = event_type(row)?;
    let mut event = parse_as(&kind, row)?;
    let by = vocabulary::formats(&kind);
    if by != Formats::ALL && event.suspicion.0.is_none() && !matches!(event.fact, Fact::InStep(_)) {
        let ignorable = serde_json::from_str::<Marked>(row)?.ignorable.0 == Some(true);
        event.suspicion.0 = Some(Box::new((
            Flaw::UnknownType(kind.into()),
            Admitted { by, ignorable },
        )));
    }
    Ok(event)
}

fn parse_as(kind: &str, row: &str) -> serde_json::Result<Entry> {
    #[derive(Deserialize)]
    struct Turn {
        turn: u64,
        #[serde(default)]
        reason: Hint<request::Reason>,
    }
    #[derive(Deserialize)]
    struct Title {
        title: Text,
    }
    match kind {
        "turn/start" => read(row, |data: Turn| Body::TurnStart(data.turn)),
        "turn/end" => read(row, |data: Turn| Body::TurnEnd {
            turn: data.turn,
            failure: data.reason.0.and_then(request::Reason::failure),
        }),
        "step/start" => read(row, Body::StepStart),
        "step/end" => read(row, Body::StepEnd),
        "system/message" => message::node(row, message::Role::System),
        "developer/message" => message::node(row, message::Role::Developer),
        "user/message" | "steering/message" => message::node(row, message::Role::User),
        "assistant/message" => message::node(row, message::Role::Assistant),
        "tool/result" => message::node(row, message::Role::Tool),
        "agent/inbox/spliced" => read_both(row, message::inbox),
        "assistant/attempt" => read_both(row, request::attempt),
        "assistant/chunk" => read_both(row, request::chunk),
        "request/header" => read_both(row, request::header),
        "request/context" => read_both(row, |data| (request::context(data), Fact::InTurn)),
        "tool/call" => read_both(row, call),
        "tool/ptc-dispatch-start" | "tool/code-dispatch-start" => {
            read_both(row, |_: IgnoredAny| (Body::Other, Fact::InTurn))
        }
        "tool/ptc-dispatch" | "tool/code-dispatch" => {
            read_both(row, |data| (work::inner(data), Fact::InTurn))
        }
        "goal/change" => read(row, work::goal),
        "working-directory/change" => read(row, work::folder),
        "compaction/summary" | "compact/summary" => read_both(row, compaction::summary),
        "compaction/prune" | "compact/prune" => read_both(row, compaction::prune),
        "compaction/start" | "compact/start" => {
            read_both(row, |bracket| (Body::Other, Fact::CompactionStart(bracket)))
        }
        "compaction/end" | "compact/end" => read_both(row, compaction::end),
        "image/offload" => read(row, offload),
        "command/run" => read(row, super::directive::read),
        "todo/write" => read(row, todos),
        "session/title" => read(row, |data: Hint<Title>| {
            data.0.map_or(Body::Other, |data| Body::Title(data.title.0))
        }),
        "session/end-seed" => read(row, |_: IgnoredAny| Body::Reopened),
        "text-chunks" | "reasoning-chunks" | "tool-call-chunks" => packed(row),
        _ => read(row, |_: IgnoredAny| Body::Other),
    }
}

fn read<'a, D: Deserialize<'a>>(
    row: &'a str,
    body: impl FnOnce(D) -> Body,
) -> serde_json::Result<Entry> {
    read_both(row, |data| (body(data), Fact::None))
}

fn read_both<'a, D: Deserialize<'a>>(
    row: &'a str,
    both: impl FnOnce(D) -> (Body, Fact),
) -> serde_json::Result<Entry> {
    let Row {
        seq, time, data, ..
    } = serde_json::from_str(row)?;
    Ok(Entry::new(seq, time, both(data)))
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Call {
    turn: Ordinal,
    step: Ordinal,
    call_id: Text,
}

fn call(data: Call) -> (Body, Fact) {
    (
        Body::Other,
        Fact::Call {
            at: at(data.turn, data.step),
            id: data.call_id.0,
        },
    )
}

/// The host writes the type first, which saves a pass over the row.
fn event_type(row: &str) -> serde_json::Result<Cow<'_, str>> {
    #[derive(Deserialize)]
    struct Typed {
        #[serde(rename = "type")]
        kind: String,
    }
    let leading = row
        .strip_prefix(r#"{"type":"#)
        .map(serde_json::Deserializer::from_str);
    match leading.and_then(|mut value| <&str>::deserialize(&mut value).ok()) {
        Some(kind) => Ok(kind.into()),
        None => serde_json::from_str::<Typed>(row).map(|typed| typed.kind.into()),
    }
}

fn packed(row: &str) -> serde_json::Result<Entry> {
    #[derive(Deserialize)]
    struct Chunks {
        #[serde(alias = "args")]
        texts: Vec<IgnoredAny>,
        #[serde(default)]
        turn: Ordinal,
        #[serde(default)]
        step: Ordinal,
    }
    let Row::<Chunks> {
        seq, time, data, ..
    } = serde_json::from_str(row)?;
    let mut entry = Entry::new(
        seq,
        time,
        (Body::Other, Fact::InStep(at(data.turn, data.step))),
    );
    entry.event.count = data.texts.len() as u64;
    Ok(entry)
}

#[derive(Deserialize)]
struct Offload {
    targets: Vec<Target>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Target {
    seq: Seq,
    image_indexes: Vec<usize>,
}

fn offload(data: Offload) -> Body {
    Body::Offload(
        data.targets
            .into_iter()
            .map(|target| (target.seq, target.image_indexes))
            .collect(),
    )
}

#[derive(Deserialize)]
struct Todos {
    todos: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    content: Text,
    status: TodoStatus,
}

fn todos(data: Hint<Todos>) -> Body {
    let todo = |item: Item| Todo {
        content: item.content.0,
        status: item.status,
    };
    data.0.map_or(Body::Other, |data| {
        Body::Todos(data.todos.into_iter().map(todo).collect())
    })
}
