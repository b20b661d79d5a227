//! Calls and results that are mere text, as in Cline, aider and mini-swe-agent.
//!
//! A reply may show code or markup for any reason, so it holds a call only if a result follows it in the user's role.

use std::ops::Range;

use serde_json::{Map, Value, json};

use super::ending::head;

/// Cline asks for these with every call. They say nothing of what it does.
const BOOKKEEPING: &[&str] = &["task_progress", "requires_approval"];
/// No tool has more.
const MOST_ARGUMENTS: usize = 16;
/// How the lines start that aider prints between a reply and the user's next words.
const AIDER_LINES: &[&str] = &[
    "Tokens: ",
    APPLIED,
    "Commit ",
    "Committing ",
    "You can use /undo",
    "Now at: ",
    "Aider v",
    "Models: ",
    "Git repo: ",
    "Repo-map: ",
    "Use /help <question>",
    "^C ",
];
const APPLIED: &str = "Applied edit to ";

/// A call in the text of a reply.
pub(crate) struct Written {
    pub tool: String,
    /// As JSON.
    pub arguments: String,
    /// Where it stands in the reply.
    pub span: Range<usize>,
}

/// How a harness marks a result, which also tells how its calls are written.
#[derive(Clone, Copy)]
enum Form<'a> {
    /// `[tool for 'x'] Result:` answers `<tool><key>value</key></tool>`.
    Element(&'a str),
    /// `<returncode>` answers a fenced block of shell commands.
    Fence,
    /// `<tool_response>` answers a `<tool_call>` of JSON.
    Json,
}

/// The form of a result, and what the tool gave.
fn result(text: &str) -> Option<(Form<'_>, &str)> {
    let text = text.trim_start();
    if text.starts_with("<returncode>") {
        return Some((Form::Fence, text));
    }
    if let Some(rest) = text.strip_prefix("<tool_response>") {
        return Some((Form::Json, rest.trim().trim_end_matches("</tool_response>")));
    }
    let (call, output) = text.strip_prefix('[')?.split_once("] Result:")?;
    let tool = call.split(' ').next().filter(|it| is_name(it))?;
    let own = output.rsplit_once("<environment_details>");
    Some((
        Form::Element(tool),
        own.map_or(output, |(own, _)| own).trim(),
    ))
}

/// What a tool gave, if this user-role text is a result.
pub(crate) fn output(text: &str) -> Option<&str> {
    result(text).map(|(_, output)| output)
}

/// The call of `reply` that `text` is the result of.
pub(crate) fn call(reply: &str, text: &str) -> Option<Written> {
    let (tool, arguments, span) = match result(text)?.0 {
        Form::Element(tool) => {
            let (span, inside) = element(reply, tool).unwrap_or_default();
            (tool.to_owned(), Value::Object(children(inside)), span)
        }
        Form::Fence => {
            let start = ["```bash\n", "```mswea_bash_command\n", "```sh\n", "```\n"]
                .iter()
                .find_map(|it| reply.find(it))?;
            let (_, rest) = reply.get(start..)?.split_once('\n')?;
            let (command, after) = rest.rsplit_once("\n```")?;
            (
                "bash".into(),
                json!({ "command": command }),
                start..reply.len() - after.len(),
            )
        }
        Form::Json => {
            let (span, inside) = element(reply, "tool_call")?;
            let call: Value = serde_json::from_str(inside).ok()?;
            (
                call.get("name")?.as_str()?.into(),
                call.get("arguments")?.clone(),
                span,
            )
        }
    };
    let arguments = arguments.to_string();
    Some(Written {
        tool,
        arguments,
        span,
    })
}

/// Where an element stands, and what it holds. A reply may be cut off before the element closes.
fn element<'a>(text: &'a str, name: &str) -> Option<(Range<usize>, &'a str)> {
    let (before, rest) = text.split_once(&format!("<{name}>"))?;
    let (inside, after) = rest
        .rsplit_once(&format!("</{name}>"))
        .unwrap_or((rest, ""));
    Some((before.len()..text.len() - after.len(), inside))
}

fn children(mut text: &str) -> Map<String, Value> {
    let mut children = Map::new();
    for _ in 0..MOST_ARGUMENTS {
        let name = text
            .split_once('<')
            .and_then(|(_, rest)| rest.split_once('>'));
        let Some((name, (span, value))) =
            name.and_then(|(name, _)| Some((name, element(text, name)?)))
        else {
            break;
        };
        if !BOOKKEEPING.contains(&name) {
            children.insert(name.into(), value.trim().into());
        }
        text = text.get(span.end..).unwrap_or_default();
    }
    children
}

fn is_name(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|it| it.is_ascii_lowercase() || it == b'_')
}

/// Whether aider's own lines stand in this text, before the user's.
pub(super) fn is_aiders(text: &str) -> bool {
    let is_sign = |line: &str| {
        line.starts_with("Tokens: ") && line.contains(" sent, ")
            || line.starts_with(APPLIED)
            || line.starts_with("Aider v")
    };
    head(text).lines().take(2).any(is_sign)
}

pub(super) fn is_aiders_line(line: &str) -> bool {
    AIDER_LINES.iter().any(|start| line.starts_with(start))
}

/// The files that aider says it has edited, and whether the user then took a commit back.
pub(super) fn aiders_edits(text: &str) -> (Vec<&str>, bool) {
    let paths = text.lines().filter_map(|line| line.strip_prefix(APPLIED));
    (paths.collect(), text.contains("\nRemoved: "))
}
