//! What Codex itself says in the user's or the developer's role, in its files and in its requests alike.
//!
//! Only a file labels such a text. In a request, its first words tell.

use serde::Deserialize;
use serde_json::Value;

use super::tools::agent_name;
use crate::model::{Block, Kind, Meaning, Message, Notice, Stay};

const RULES: [&str; 2] = ["# AGENTS.md instructions", "<user_instructions>"];
const SUMMARY: &str = "Another language model started to solve this problem";
/// The elements that tell of a moment, and bind nobody later.
const PASSING: [&str; 10] = [
    "codex_internal_context",
    "command_sessions",
    "context_window_reminder",
    "current_time_reminder",
    "hook_prompt",
    "image_resize_notice",
    "rollout_budget",
    "turn_aborted",
    "user_action",
    "user_shell_command",
];

/// What a block of text is. Of several in one message, the first in this order decides.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Text {
    Unknown,
    Means(Meaning, String),
    /// The folder, the shell and the date, or what else Codex offers.
    Setting,
    Summary,
    Passing,
}

/// Gives a message the meaning that its texts have. `labels` is the JSON in which a file says whose they are.
pub(crate) fn recognise(message: &mut Message, labels: Option<&str>) {
    if !matches!(message.kind, Kind::User | Kind::System) {
        return;
    }
    let is_typed = labels.and_then(is_typed);
    let texts = message.blocks.iter().map(|block| match block {
        Block::Text(text) => Text::of(text.trim()),
        _ => Text::Unknown,
    });
    let known = texts.filter(|text| *text != Text::Unknown || is_typed != Some(false));
    let unnamed = (is_typed == Some(false)).then_some(Text::Passing);
    let text = match (known.min().or(unnamed), message.kind) {
        (Some(Text::Unknown) | None, _) => return,
        (Some(answer @ Text::Means(Meaning::LateAnswer, _)), _) => answer,
        _ if is_typed == Some(true) => return,
        (Some(text), Kind::User) => text,
        // Any other message of the developer's is an instruction.
        _ if Text::of(message.words().trim()) == Text::Passing => Text::Passing,
        _ => return,
    };
    message.terms.stay = match text {
        Text::Means(Meaning::Rules, _) | Text::Setting => Stay::WhileItFits,
        _ => Stay::No,
    };
    message.kind = Kind::Notice;
    match text {
        Text::Means(meaning, about) => message.notice = Some(Notice { meaning, about }),
        Text::Summary => as_summary(message),
        _ => {}
    }
}

/// Its first line is the same each time, and no part of what a digest quotes.
fn as_summary(message: &mut Message) {
    message.kind = Kind::Summary;
    if let [Block::Text(text)] = message.blocks.as_slice()
        && let Some((preamble, own)) = text.split_once('\n')
    {
        message.blocks = vec![
            Block::Other {
                json: preamble.into(),
            },
            Block::Text(own.into()),
        ];
    }
}

/// The same for an `agent_message` item, whose text opens with lines that the item's fields repeat.
pub(crate) fn recognise_mail(message: &mut Message, author: &str) {
    let meaning = match message.words().starts_with("Message Type: FINAL_ANSWER") {
        true => Meaning::Report,
        false => Meaning::Mail,
    };
    if let Some(Block::Text(text)) = message.blocks.first_mut()
        && let Some((_, payload)) = text
            .split_once("\nPayload:\n")
            .filter(|(_, it)| !it.is_empty())
    {
        *text = payload.into();
    }
    let about = agent_name(author).into();
    message.notice = Some(Notice { meaning, about });
}

/// `None` where Codex does not know, as for a message that another program wrote.
fn is_typed(labels: &str) -> Option<bool> {
    #[derive(Deserialize)]
    struct Labels {
        content_item_kinds: Vec<String>,
    }
    let kinds = serde_json::from_str::<Labels>(labels)
        .ok()?
        .content_item_kinds;
    let is_known = !kinds.is_empty() && kinds.iter().all(|kind| kind != "unknown");
    is_known.then(|| kinds.iter().any(|kind| kind.starts_with("user.")))
}

impl Text {
    fn of(text: &str) -> Self {
        let means =
            |meaning, about: Option<&str>| Self::Means(meaning, about.unwrap_or_default().into());
        if RULES.iter().any(|lead| text.starts_with(lead)) && text.ends_with('>') {
            return means(Meaning::Rules, Some("AGENTS.md"));
        }
        if text.starts_with(SUMMARY) {
            return Self::Summary;
        }
        match element(text) {
            Some(("environment_context" | "recommended_plugins", _)) => Self::Setting,
            Some(("skill", body)) if body.starts_with("<name>") => {
                let name = body.lines().next().and_then(element);
                means(Meaning::Skill, name.map(|(_, name)| name))
            }
            Some(("subagent_notification", body)) => {
                let fields: Value = serde_json::from_str(body).unwrap_or_default();
                let agent = fields.get("agent_path").or(fields.get("agent_id"));
                means(
                    Meaning::Report,
                    agent.and_then(Value::as_str).map(agent_name),
                )
            }
            Some(("send_user_message_question_reply", _)) => means(Meaning::LateAnswer, None),
            Some(("heartbeat", _)) => means(Meaning::Scheduled, None),
            Some((name, _)) if PASSING.contains(&name) => Self::Passing,
            _ => Self::Unknown,
        }
    }
}

/// The name and the content of the one element that a text is.
fn element(text: &str) -> Option<(&str, &str)> {
    let (opening, rest) = text.strip_prefix('<')?.split_once('>')?;
    let name = opening.split(' ').next()?;
    let body = rest
        .strip_suffix('>')?
        .strip_suffix(name)?
        .strip_suffix("</")?;
    Some((name, body.trim()))
}
