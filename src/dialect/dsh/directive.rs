//! The user's directives in a log. A type of our own would make the log unloadable, so each is a slash command's record.

use serde::{Deserialize, Serialize};

use super::json::{Hint, Text};
use crate::model::{Body, Directive};

/// Starts the id of each such command. The digit is the version of what its arguments say.
pub(super) const ID_PREFIX: &str = "ctxfold-steer1-";

/// The data of a `command/run`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Ran {
    command_id: Text,
    args: Text,
}

pub(super) fn read(Hint(ran): Hint<Ran>) -> Body {
    let own = ran.filter(|ran| ran.command_id.0.starts_with(ID_PREFIX));
    let directive = own.and_then(|ran| Directive::read(&ran.args.0));
    directive.map_or(Body::Other, Body::Directive)
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Run<'a> {
    command_id: &'a str,
    name: &'static str,
    args: String,
    source: Source,
}

/// Every format knows only this source of a command.
#[derive(Serialize)]
struct Source {
    kind: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Done<'a> {
    command_id: &'a str,
    kind: &'static str,
}

/// The data of the two rows that record a directive.
pub(super) fn rows<'a>(command_id: &'a str, directive: &Directive) -> (Run<'a>, Done<'a>) {
    let run = Run {
        command_id,
        name: "ctxfold",
        args: format!(" {}", directive.spelled()),
        source: Source { kind: "user" },
    };
    (
        run,
        Done {
            command_id,
            kind: "success",
        },
    )
}
