//! The tools and the slash commands, as a host is told of them.

use serde::Serialize;
use serde_json::{Value, json};

use crate::config::Config;
use crate::model::RECALL_TOOL;

pub(super) const NOTE_TOOL: &str = "context_note";
pub(super) const RESCUE_TOOL: &str = "context_rescue";
pub(super) const ESTIMATE_TOOL: &str = "context_rescue_estimate";
pub(super) const FOLD_TOOL: &str = "context_rescue_fold";
pub(super) const RESCUE_HINT: &str = "[status | show [SEQ|digest|folds] | recall WORDS | undo [SEQ|all] | keep SEQ|last|WORDS | unkeep SEQ|all | note TEXT | unnote N|all | limit N|auto]";

/// What the settings let a shell register.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Offer {
    /// For the model.
    pub tools: Vec<Declaration>,
    /// For the user.
    pub commands: Vec<SlashCommand>,
}

/// Tools and commands that come and go together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Family {
    /// Recall and notes.
    Memory,
    /// Measuring and shrinking the context.
    Rescue,
    /// Checkpoint and rewind.
    Exploration,
}

/// A tool.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Declaration {
    /// What it belongs with.
    pub family: Family,
    /// What the model calls.
    pub name: String,
    /// What the model is told.
    pub description: String,
    /// The JSON Schema of its arguments.
    #[cfg_attr(test, ts(type = "object"))]
    pub parameters: Value,
    /// A line for the system prompt.
    pub guideline: Option<String>,
}

/// A slash command.
#[derive(Clone, Copy, Debug, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[non_exhaustive]
pub struct SlashCommand {
    /// What it belongs with.
    pub family: Family,
    /// Without its slash.
    pub name: &'static str,
    /// What it does.
    pub description: &'static str,
    /// What may follow its name, if anything.
    pub hint: Option<&'static str>,
}

const COMMANDS: [SlashCommand; 4] = [
    SlashCommand {
        family: Family::Rescue,
        name: "rescue",
        description: "Shrink this session's context now, or see, steer and undo its folds",
        hint: Some(RESCUE_HINT),
    },
    SlashCommand {
        family: Family::Rescue,
        name: "rescue-status",
        description: "Show how full the context is",
        hint: None,
    },
    SlashCommand {
        family: Family::Exploration,
        name: "checkpoint",
        description: "Mark the start of an exploration",
        hint: Some("[OBJECTIVE]"),
    },
    SlashCommand {
        family: Family::Exploration,
        name: "rewind",
        description: "Fold the exploration since the last checkpoint into a report",
        hint: Some("[drop]"),
    },
];

impl Offer {
    /// It is the same for a whole session, so that the request's prefix stays cacheable.
    pub fn of(config: &Config) -> Self {
        let options = &config.options;
        let (mut tools, mut commands) = (Vec::new(), Vec::new());
        if options.enabled && options.register_tools {
            tools.extend([Declaration::recall(), Declaration::note()]);
            tools.extend(Declaration::rescues());
        }
        if options.enabled && options.checkpoint.enabled {
            let names = (&options.checkpoint.tool_name, &options.rewind.tool_name);
            tools.extend(Declaration::explorations(names.0, names.1));
        }
        if options.enabled && options.register_commands {
            let is_on =
                |it: &SlashCommand| it.family != Family::Exploration || options.checkpoint.enabled;
            commands.extend(COMMANDS.into_iter().filter(is_on));
        }
        Self { tools, commands }
    }
}

impl Declaration {
    fn new(family: Family, name: &str, description: impl Into<String>, properties: Value) -> Self {
        Self {
            family,
            name: name.into(),
            description: description.into(),
            parameters: json!({ "type": "object", "properties": properties }),
            guideline: None,
        }
    }

    /// The tool that reads folded text back. Its arguments are a [`Recall`](crate::Recall).
    pub fn recall() -> Self {
        Self::new(
            Family::Memory,
            RECALL_TOOL,
            "Get back history that a digest, report or excerpt replaced: search it by query, or read it exactly by seq.",
            json!({
                "query": { "type": "string", "description": "Words or a \"phrase\" to find, within seq if given." },
                "role": { "type": "string", "enum": ["user", "assistant", "tool"] },
                "seq": { "type": "integer", "description": "The message to read." },
                "endSeq": { "type": "integer", "description": "The last of a range." },
                "startLine": { "type": "integer" },
                "endLine": { "type": "integer" },
                "startColumn": { "type": "integer" },
            }),
        )
    }

    fn note() -> Self {
        Self::new(
            Family::Memory,
            NOTE_TOOL,
            "Save a short finding or decision that must survive when old history is folded.",
            json!({ "text": { "type": "string" } }),
        )
    }

    fn rescues() -> [Self; 3] {
        [
            Self::new(
                Family::Rescue,
                RESCUE_TOOL,
                "Report how full this session's context is (status), or shrink it now without losing anything (rescue).",
                json!({ "action": { "type": "string", "enum": ["status", "rescue"], "description": "Default: status." } }),
            ),
            Self::new(
                Family::Rescue,
                ESTIMATE_TOOL,
                "Say whether an error text means a context overflow, and how large this session is. Changes nothing.",
                json!({ "text": { "type": "string", "description": "The error text." } }),
            ),
            Self::new(
                Family::Rescue,
                FOLD_TOOL,
                "Fold this session's oldest history into a digest now, with no model call.",
                json!({}),
            ),
        ]
    }

    fn explorations(checkpoint: &str, rewind: &str) -> [Self; 2] {
        let mut marks = Self::new(
            Family::Exploration,
            checkpoint,
            format!(
                "Mark the start of an exploration, so that {rewind} can later fold it into a short report."
            ),
            json!({ "objective": { "type": "string", "description": "What you want to find out." } }),
        );
        marks.guideline = Some(format!(
            "Before an exploration of more than one tool call, call `{checkpoint}` with its objective."
        ));
        let mut rewinds = Self::new(
            Family::Exploration,
            rewind,
            format!(
                "Replace everything since the last open {checkpoint} with a short report. Files on disk stay as they are."
            ),
            json!({ "drop": { "type": "boolean", "description": "Only close it; fold nothing." } }),
        );
        rewinds.guideline = Some(format!(
            "When that exploration has its answer, call `{rewind}` once: a report replaces it and frees the context."
        ));
        [marks, rewinds]
    }
}
