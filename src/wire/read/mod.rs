//! From a row's bytes to an [`Event`]. What the engine never needs, such as streams, is skipped unread.

mod message;
mod request;

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::json::{self, Hint, Text};
use super::{Body, Error, Event, Seq, Todo, TodoStatus};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Row<D> {
    #[serde(alias = "seq0")]
    seq: Seq,
    #[serde(alias = "time0")]
    time: f64,
    data: D,
    surface_op: Option<message::SurfaceOp>,
}

impl<D> Row<D> {
    fn event(self, body: impl FnOnce(D) -> Body) -> Event {
        Event { seq: self.seq, count: 1, time: self.time as u64, body: body(self.data) }
    }
}

impl Event {
    pub fn parse(row: &[u8]) -> Result<Self, Error> {
        json::check_limits(row)?;
        parse(row).map_err(|error| Error::Corrupt(json::describe(&error)))
    }
}

fn parse(row: &[u8]) -> serde_json::Result<Event> {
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
    match &*event_type(row)? {
        "turn/start" => read(row, |data: Turn| Body::TurnStart(data.turn)),
        "turn/end" => read(row, |data: Turn| Body::TurnEnd {
            turn: data.turn,
            failure: data.reason.0.and_then(request::Reason::failure),
        }),
        "step/start" => read(row, Body::StepStart),
        "step/end" => read(row, Body::StepEnd),
        "system/message" => message::node(row, message::Role::System),
        "developer/message" => message::node(row, message::Role::Developer),
        "user/message" => message::node(row, message::Role::User),
        "assistant/message" => message::node(row, message::Role::Assistant),
        "tool/result" => message::node(row, message::Role::Tool),
        "agent/inbox/spliced" => read(row, message::inbox),
        "assistant/attempt" => read(row, request::attempt),
        "assistant/chunk" => read(row, request::chunk),
        "request/header" => read(row, request::header),
        "request/context" => read(row, request::context),
        "compaction/start" => read(row, Body::CompactionStart),
        "compaction/end" => read(row, Body::CompactionEnd),
        "image/offload" => read(row, offload),
        "todo/write" => read(row, todos),
        "session/title" => {
            read(row, |data: Hint<Title>| data.0.map_or(Body::Other, |data| Body::Title(data.title.0)))
        }
        "session/end-seed" => read(row, |_: IgnoredAny| Body::EndSeed),
        "text-chunks" | "reasoning-chunks" | "tool-call-chunks" => packed(row),
        _ => read(row, |_: IgnoredAny| Body::Other),
    }
}

fn read<'a, D: Deserialize<'a>>(row: &'a [u8], body: impl FnOnce(D) -> Body) -> serde_json::Result<Event> {
    Ok(serde_json::from_slice::<Row<D>>(row)?.event(body))
}

/// The host writes the type first, which saves a pass over the row.
fn event_type(row: &[u8]) -> serde_json::Result<Cow<'_, str>> {
    #[derive(Deserialize)]
    struct Typed {
        #[serde(rename = "type")]
        kind: String,
    }
    let leading = row.strip_prefix(br#"{"type":"#).map(serde_json::Deserializer::from_slice);
    match leading.and_then(|mut value| <&str>::deserialize(&mut value).ok()) {
        Some(kind) => Ok(kind.into()),
        None => serde_json::from_slice::<Typed>(row).map(|typed| typed.kind.into()),
    }
}

fn packed(row: &[u8]) -> serde_json::Result<Event> {
    #[derive(Deserialize)]
    struct Chunks {
        #[serde(alias = "args")]
        texts: Vec<IgnoredAny>,
    }
    let row: Row<Chunks> = serde_json::from_slice(row)?;
    Ok(Event { count: row.data.texts.len() as u64, ..row.event(|_| Body::Other) })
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
    Body::Offload(data.targets.into_iter().map(|target| (target.seq, target.image_indexes)).collect())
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
    let todo = |item: Item| Todo { content: item.content.0, status: item.status };
    data.0.map_or(Body::Other, |data| Body::Todos(data.todos.into_iter().map(todo).collect()))
}
