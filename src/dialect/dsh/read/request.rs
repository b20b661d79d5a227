//! Rows about a model request: its route, and how it failed.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::row::at;
use crate::dialect::dsh::facts::Fact;
use crate::dialect::dsh::json::{self, Hint, Ordinal, Text};
use crate::model::{Body, CUT_OFF};
use crate::text::Failure;

#[derive(Deserialize)]
pub(super) struct Request<'a> {
    #[serde(borrow)]
    header: Header<'a>,
}

#[derive(Deserialize)]
struct Header<'a> {
    #[serde(default)]
    config: Route,
    system: Option<Text>,
    #[serde(borrow)]
    tools: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Route {
    provider: Text,
    model: Text,
    max_tokens: Hint<u32>,
    context_window: Hint<u32>,
}

pub(super) fn header(Request { header }: Request) -> (Body, Fact) {
    let fact = Fact::Request(
        header
            .system
            .as_ref()
            .map(|text| text.0.clone())
            .unwrap_or_default(),
    );
    let Route {
        provider,
        model,
        max_tokens,
        ..
    } = header.config;
    let fixed = header
        .system
        .map(|text| text.0)
        .into_iter()
        .chain(header.tools.map(|tools| json::compact(tools.get())))
        .collect();
    (
        Body::Request {
            provider: provider.0,
            model: model.0,
            reserve: max_tokens.0.map(u64::from),
            fixed,
        },
        fact,
    )
}

pub(super) fn context(route: Route) -> Body {
    Body::Window {
        provider: route.provider.0,
        model: route.model.0,
        tokens: route.context_window.0.map(u64::from),
    }
}

/// Why a stream or a turn ended.
#[derive(Deserialize)]
pub(super) struct Reason {
    #[serde(default)]
    kind: Hint<String>,
    #[serde(alias = "error")]
    failure: Option<Fault>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fault {
    message: Text,
    code: Hint<String>,
    status: Hint<u16>,
}

impl Reason {
    /// How a turn failed.
    pub(super) fn failure(self) -> Option<Failure> {
        let cut_off = (self.kind.0.as_deref() == Some("max-tokens")).then(|| Failure {
            message: "The reply was cut off at its output limit.".into(),
            code: Some(CUT_OFF.into()),
            status: None,
        });
        self.refusal().or(cut_off)
    }

    fn refusal(self) -> Option<Failure> {
        self.failure.map(|fault| Failure {
            message: fault.message.0,
            code: fault.code.0,
            status: fault.status.0,
        })
    }
}

/// A record of a stream: an event of its own up to format 1, embedded from format 2.
#[derive(Deserialize)]
pub(super) struct Record {
    chunk: Option<Chunk>,
    #[serde(default)]
    turn: Ordinal,
    #[serde(default)]
    step: Ordinal,
}

#[derive(Deserialize)]
struct Chunk {
    #[serde(default)]
    reason: Hint<Reason>,
}

impl Record {
    fn failure(self) -> Option<Failure> {
        self.chunk?.reason.0?.refusal()
    }
}

#[derive(Deserialize)]
pub(super) struct Attempt {
    #[serde(default)]
    stream: Vec<Record>,
    #[serde(default)]
    turn: Ordinal,
    #[serde(default)]
    step: Ordinal,
}

pub(super) fn chunk(record: Record) -> (Body, Fact) {
    let fact = Fact::InStep(at(record.turn, record.step));
    (record.failure().map_or(Body::Other, Body::Failed), fact)
}

pub(super) fn attempt(attempt: Attempt) -> (Body, Fact) {
    let fact = Fact::InStep(at(attempt.turn, attempt.step));
    (
        attempt
            .stream
            .into_iter()
            .find_map(Record::failure)
            .map_or(Body::Other, Body::Failed),
        fact,
    )
}
