//! Rows off the surface that say what the agent is working on. One of an unexpected shape says nothing.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::dialect::dsh::json::{Hint, Text};
use crate::model::{Block, Body, Kind, Message, Objective};

/// A call that a script made in code mode.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Dispatch<'a> {
    name: Text,
    #[serde(borrow)]
    arguments: &'a RawValue,
    #[serde(default)]
    is_error: bool,
    #[serde(default)]
    content: Vec<Output>,
}

#[derive(Deserialize)]
struct Output {
    text: Option<Text>,
}

pub(super) fn inner(data: Hint<Dispatch>) -> Body {
    let Some(dispatch) = data.0 else {
        return Body::Other;
    };
    let call = Block::Call {
        id: String::new(),
        name: dispatch.name.0,
        arguments: dispatch.arguments.get().to_owned(),
    };
    let texts = dispatch.content.into_iter().filter_map(|block| block.text);
    let output = texts.map(|text| Block::Text(text.0));
    Body::Inner(Message {
        kind: Kind::Result,
        id: None,
        blocks: [call].into_iter().chain(output).collect(),
        answers: None,
        failed: dispatch.is_error,
        ..Message::default()
    })
}

/// A change that clears the goal holds none.
#[derive(Deserialize)]
pub(super) struct GoalChange {
    goal: Option<Goal>,
}

#[derive(Deserialize)]
struct Goal {
    objective: Text,
    phase: Text,
}

pub(super) fn goal(data: Hint<GoalChange>) -> Body {
    let objective = |goal: Goal| Objective {
        text: goal.objective.0,
        phase: goal.phase.0,
    };
    data.0
        .map_or(Body::Other, |change| Body::Goal(change.goal.map(objective)))
}

#[derive(Deserialize)]
pub(super) struct Folder {
    cwd: Text,
}

pub(super) fn folder(data: Hint<Folder>) -> Body {
    data.0.map_or(Body::Other, |data| Body::Folder(data.cwd.0))
}
