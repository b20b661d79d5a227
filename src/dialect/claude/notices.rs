//! What Claude Code's tools and injected messages mean, in its files and in its requests alike.

use crate::model::{Block, Kind, Meaning, Message, Notice, Profile, Stay, Tool};
use crate::session::Id;
use crate::session::journal::{tasks, typed};
use crate::text::estimate;

/// Its other tools are known by their names or their arguments, as those of any agent.
const TOOLS: &[(&str, Tool)] = &[
    ("Bash", Tool::Shell),
    ("PowerShell", Tool::Shell),
    ("ToolSearch", Tool::Own),
    ("EnterPlanMode", Tool::Own),
    ("ListAgents", Tool::LookUp),
    ("CronList", Tool::LookUp),
    ("LSP", Tool::LookUp),
    ("ListMcpResourcesTool", Tool::LookUp),
    ("ReadMcpResourceTool", Tool::LookUp),
    ("mcp__ctxfold__context_recall", Tool::Own),
    ("mcp__ctxfold__context_note", Tool::Note),
];

/// The origins of a message from another agent.
pub(super) const SENDERS: &[&str] = &["peer", "coordinator"];

/// The attachments that tell of the present. Each adds to those before it, and the host sends again what is missing.
const ADDITIONS: &[&str] = &[
    "environment",
    "session_context",
    "instructions",
    "skill_listing",
    "agent_listing_delta",
    "deferred_tools_delta",
    "mcp_instructions_delta",
];
/// The attachments that set something, after what they set. Only the newest holds.
const SETTINGS: &[(&str, &[&str])] = &[
    ("model", &["model"]),
    ("date", &["date", "date_change"]),
    ("attribution", &["remote_session_change"]),
    ("style", &["output_style"]),
    ("plan", &["plan_mode", "plan_mode_exit"]),
    ("auto", &["auto_mode", "auto_mode_exit"]),
];

const REMINDER: &str = "<system-reminder>";
/// How a reminder with rules starts. Each of its files then has a line that starts as the last of these.
const RULES: &[&str] = &[
    "Codebase and user instructions are shown below",
    "As you answer the user's questions, you can use the following context:\n# claudeMd",
    FILE_OF_RULES,
];
const FILE_OF_RULES: &str = "Contents of ";
const LAUNCH: &str = "Launching skill: ";
const SKILL: &str = "Base directory for this skill: ";
/// The skills that the host carries over a compaction of its own, and the heading of each.
const EARLIER_SKILLS: (&str, &str) = ("The following skills were invoked ", "\n### Skill: ");
const TOOL_LOADED: &str = "Tool loaded.";
const SUMMARY: &str = "This session is being continued from a previous conversation";
const NOTIFICATION: &str = "[SYSTEM NOTIFICATION - NOT USER INPUT]";
/// What stands before words that the user typed while the model worked, and what may follow them.
const INTERJECTION: (&str, &[&str]) = (
    "The user sent a new message while you were working:\n",
    &[
        "\n\nThis is how Claude Code surfaces ",
        "\n\nIMPORTANT: After completing your current task",
    ],
);
/// How a subagent's report is framed: the frame's start, its end, and what follows the report.
const HAND_BACK: (&str, &str, &str) =
    ("[Subagent hand-back]", "The report follows:\n", "\n<usage>");
/// How the system messages start that are of their moment, and no instruction for later.
const PASSING: &[&str] = &[
    NOTIFICATION,
    INTERJECTION.0,
    "The user hasn't heard from you",
    "The task tools haven't been used recently",
    "The TodoWrite tool hasn't been used recently",
];
/// The host joins the system messages of one step. These show that one of them lasts.
const LASTING: &[&str] = &[
    "# Environment",
    "The following skills ",
    "The following deferred tools ",
    "agent types for the Agent tool",
    "# MCP Server Instructions",
    "Plan mode",
];

pub(in crate::dialect) fn profile() -> Profile {
    Profile {
        tools: TOOLS,
        ..Profile::default()
    }
}

/// Says who really speaks in the messages of one item, and what they are about.
pub(in crate::dialect) fn interpret<'a>(messages: impl Iterator<Item = &'a mut Message>) {
    let mut skill = None;
    for message in messages {
        match message.kind {
            Kind::Result => {
                skill = launched(message).or(skill);
                unframe_a_report(message);
            }
            Kind::User | Kind::Notice => injected(message, skill.take()),
            Kind::System => systems(message),
            _ => {}
        }
    }
}

/// The skill that a result or a slash command announces. Its text comes next, in the user's role.
pub(super) fn launched(message: &Message) -> Option<String> {
    let first = texts(message).next()?;
    let name = match message.kind {
        Kind::Result => first.strip_prefix(LAUNCH)?.lines().next()?,
        _ if first.starts_with("<command-") => between(first, "<command-name>/", "<")?,
        _ => return None,
    };
    Some(name.trim().into())
}

/// What an attachment of this type means, if it holds for as long as the work goes on.
pub(super) fn standing(kind: &str, text: &str) -> Option<Notice> {
    let setting = SETTINGS.iter().find(|(_, kinds)| kinds.contains(&kind));
    let about = match setting {
        Some((setting, _)) => (*setting).into(),
        None if ADDITIONS.contains(&kind) || kind == "nested_memory" => {
            format!("{kind} {:?}", Id::of(text))
        }
        None => return None,
    };
    Some(notice(Meaning::Catalog, about))
}

/// A fold that took what the host sends again would save less than it had proved.
pub(super) fn stay(attachment: &str) -> Stay {
    match ADDITIONS.contains(&attachment) {
        true => Stay::WhileItFits,
        false => Stay::No,
    }
}

pub(super) fn skill(name: impl Into<String>) -> Notice {
    notice(Meaning::Skill, name)
}

fn injected(message: &mut Message, launched: Option<String>) {
    if relays_the_user(message) {
        return;
    }
    let launched = launched.filter(|_| message.kind == Kind::User);
    let mut awaits_a_skill = launched.is_some();
    let named = || texts(message).find_map(skill_in);
    message.notice = (launched.or_else(named).map(skill))
        .or_else(|| rules(message))
        .or_else(|| ended_tasks(message));
    let is_the_hosts = |text: &str| {
        text == TOOL_LOADED
            || text.starts_with(SKILL)
            || text.starts_with(SUMMARY)
            || reminded(text).is_none() && std::mem::take(&mut awaits_a_skill)
    };
    let the_hosts: Vec<bool> = texts(message).map(is_the_hosts).collect();
    if message.kind != Kind::User || message.images().next().is_some() {
        return;
    }
    let is_the_users =
        |(text, is_the_hosts): (&str, &bool)| !is_the_hosts && !typed(text).is_empty();
    if texts(message).zip(&the_hosts).any(is_the_users) {
        let all = texts_mut(message).zip(the_hosts);
        all.filter(|(_, is_the_hosts)| *is_the_hosts)
            .for_each(|(text, _)| set_apart(text));
    } else if texts(message).any(|text| text.starts_with(SUMMARY)) {
        message.kind = Kind::Summary;
    } else if message.notice.is_some() || the_hosts.contains(&true) {
        message.kind = Kind::Notice;
    }
}

fn systems(message: &mut Message) {
    let words = message.words();
    let is_passing = PASSING.iter().any(|start| words.starts_with(start))
        && !LASTING.iter().any(|sign| words.contains(sign));
    if is_passing && message.terms.stay == Stay::WhileItFits {
        message.terms.stay = Stay::No;
    }
    if !relays_the_user(message) {
        message.notice = ended_tasks(message);
    }
}

fn skill_in(text: &str) -> Option<String> {
    if let Some(folder) = text.strip_prefix(SKILL) {
        let name = folder.lines().next()?.trim().rsplit(['/', '\\']).next();
        return name.map(String::from);
    }
    let skills = reminded(text)?.strip_prefix(EARLIER_SKILLS.0)?;
    let headings = skills.split(EARLIER_SKILLS.1).skip(1);
    let names: Vec<&str> = headings.filter_map(|it| it.lines().next()).collect();
    Some(names.join(", "))
}

/// It is about the files that it quotes.
fn rules(message: &Message) -> Option<Notice> {
    let reminders = texts(message).filter_map(reminded);
    let rules = reminders.filter(|text| RULES.iter().any(|start| text.starts_with(start)));
    let lines = rules.flat_map(str::lines);
    let headings = lines.filter_map(|line| line.strip_prefix(FILE_OF_RULES)?.strip_suffix(':'));
    let path = |heading| str::split_once(heading, " (").map_or(heading, |(path, _)| path);
    let paths: Vec<&str> = headings.map(path).collect();
    (!paths.is_empty()).then(|| notice(Meaning::Rules, paths.join(", ")))
}

fn ended_tasks(message: &Message) -> Option<Notice> {
    let is_the_hosts = |text: &str| {
        let text = reminded(text).unwrap_or(text);
        let is_led = message.kind == Kind::System || text.starts_with(NOTIFICATION);
        (is_led || text.starts_with(tasks::OPEN)) && tasks::ended(text).next().is_some()
    };
    let has_any = texts(message).any(is_the_hosts);
    has_any.then(|| notice(Meaning::JobEnd, ""))
}

/// Takes what the user typed while the model worked out of the host's words, if there is any.
fn relays_the_user(message: &mut Message) -> bool {
    let (kind, mut said) = (message.kind, Vec::new());
    for text in texts_mut(message) {
        let own = reminded(text).or(Some(text.as_str()).filter(|_| kind == Kind::System));
        let words = own.map(interjections).unwrap_or_default();
        for words in &words {
            *text = text.replacen(&[INTERJECTION.0, words].concat(), INTERJECTION.0, 1);
        }
        if !words.is_empty() && kind == Kind::System {
            set_apart(text);
        }
        said.extend(words.into_iter().map(Block::Text));
    }
    let has_any = !said.is_empty();
    message.blocks.extend(said);
    if has_any && kind != Kind::User {
        message.notice = Some(notice(Meaning::Interjection, ""));
    }
    has_any
}

/// A file's or a subagent's words could pose as one, so none counts in a text that may quote those.
fn interjections(text: &str) -> Vec<String> {
    let (lead, ends) = INTERJECTION;
    if !PASSING.iter().any(|start| text.starts_with(start)) {
        return Vec::new();
    }
    let (before, rest) = text.split_once(tasks::OPEN).unwrap_or((text, ""));
    let after = rest.rsplit_once(tasks::CLOSE).map_or("", |(_, it)| it);
    let led = before.split(lead).skip(1).chain(after.split(lead).skip(1));
    let unframed = |rest: &str| Some(ends.iter().find_map(|end| rest.split_once(end))?.0.into());
    led.filter_map(unframed).collect()
}

/// Beside the user's words, the engine sees the host's as a reminder, and so never quotes them as the user's.
fn set_apart(text: &mut String) {
    *text = format!("{REMINDER}\n{text}\n</system-reminder>");
}

/// The frame is longer than many reports, and a digest says itself whose words they are.
fn unframe_a_report(message: &mut Message) {
    let (open, lead, usage) = HAND_BACK;
    // Indented notes of the host's may stand above it.
    let is_framed = |text: &str| {
        let first = text.lines().find(|line| !line.starts_with(' '));
        first.is_some_and(|line| line.starts_with(open))
    };
    if !texts(message).any(is_framed) {
        return;
    }
    let mut left_out = String::new();
    for text in texts_mut(message) {
        if let Some((notes, rest)) = text.split_once(open).filter(|_| is_framed(text))
            && let Some((frame, rest)) = rest.split_once(lead)
        {
            let (report, figures) = rest.rsplit_once(usage).unwrap_or((rest, ""));
            left_out.extend([open, frame, lead, figures]);
            *text = [notes, report].concat();
        }
    }
    // It is still sent.
    message.terms.hidden += estimate(&left_out);
    message.terms.opaque_bytes += left_out.len() as u64;
}

fn texts_mut(message: &mut Message) -> impl Iterator<Item = &mut String> {
    message.blocks.iter_mut().filter_map(|block| match block {
        Block::Text(text) => Some(text),
        _ => None,
    })
}

fn texts(message: &Message) -> impl Iterator<Item = &str> {
    message.blocks.iter().filter_map(|block| match block {
        Block::Text(text) => Some(text.as_str()),
        _ => None,
    })
}

/// What follows the opening tag of a reminder.
fn reminded(text: &str) -> Option<&str> {
    text.strip_prefix(REMINDER).map(str::trim_start)
}

fn between<'a>(text: &'a str, open: &str, close: &str) -> Option<&'a str> {
    Some(text.split_once(open)?.1.split_once(close)?.0)
}

fn notice(meaning: Meaning, about: impl Into<String>) -> Notice {
    let about = about.into();
    Notice { meaning, about }
}
