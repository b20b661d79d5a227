//! The binding's `protocol.ts` is generated from the Rust types. `UPDATE_TYPES=1 cargo test typescript` rewrites it.

use ts_rs::TS;

use crate::config::{CheckpointOptions, Mode, RewindOptions};
use crate::digest::Language;
use crate::text::{Cause, Failure, Unit};
use crate::*;

macro_rules! declarations {
    ($($name:ty),*) => {
        [$(<$name>::decl(&ts_rs::Config::new().with_large_int("number"))),*]
    };
}

#[test]
fn the_plugins_types_are_the_engines() {
    let declarations = declarations!(
        Host,
        Input,
        Ticket,
        Reply,
        Command,
        Outcome,
        Count,
        Action,
        Reason,
        TierName,
        Tier,
        State,
        Status,
        Fill,
        Attempt,
        Mark,
        Rewound,
        RewindError,
        Route,
        Detection,
        Confidence,
        Evidence,
        Source,
        Ground,
        Limit,
        Folded,
        Cut,
        Written,
        Recall,
        Role,
        Recalled,
        Page,
        Hit,
        Failure,
        Cause,
        Unit,
        Seq,
        Kind,
        Transaction,
        Config,
        Mode,
        CheckpointOptions,
        RewindOptions,
        Language,
        View,
        Shown,
        Seen,
        PastFold,
        Steer,
        Steered,
        tools::Offer,
        tools::Family,
        tools::Declaration,
        tools::SlashCommand,
        tools::Call,
        tools::Turn,
        tools::Answer,
        tools::Undo,
        Moment,
        Note,
        Api,
        Fitted,
        Update,
        Verdict
    );
    let comments = regex::Regex::new(r"(?s)\s*/\*\*.*?\*/\s*").unwrap();
    let line =
        |declaration: &String| format!("export {}\n", comments.replace_all(declaration, " "));
    let generated = format!(
        "// Generated from the engine's types, which document them: UPDATE_TYPES=1 cargo test typescript\n\
         import type {{ Message, SessionEvent }} from \"./events.js\";\n\n{}",
        declarations.iter().map(line).collect::<String>()
    );
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/shells/binding/protocol.ts");
    if std::env::var_os("UPDATE_TYPES").is_some() {
        std::fs::write(path, &generated).unwrap();
    }
    assert_eq!(
        std::fs::read_to_string(path).unwrap(),
        generated,
        "run UPDATE_TYPES=1 cargo test typescript"
    );
}
