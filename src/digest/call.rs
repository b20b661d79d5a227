//! What a tool call does, told from the shape of its arguments, so that unknown tools are understood too.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::quoting::line;
use crate::model::{Todo, TodoStatus};

pub(super) const PATH: &[&str] = &[
    "file_path",
    "path",
    "filePath",
    "notebook_path",
    "target_file",
    "filename",
    "file",
];
/// Beside a path, any of these means that the file is written.
pub(super) const NEW_TEXT: &[&str] = &[
    "content",
    "contents",
    "new_string",
    "new_str",
    "old_str",
    "newText",
    "newString",
    "file_text",
    "insert_text",
    "new_source",
    "edits",
    "patch",
    "diff",
];
const SUBJECT: &[&str] = &[
    "description",
    "query",
    "queries",
    "url",
    "subject",
    "name",
    "skill",
    "prompt",
];

pub(super) enum Deed {
    Change(String),
    Read(String),
    Search(String),
    Run {
        command: String,
        purpose: Option<String>,
    },
    /// A subagent's task. Its result is a conclusion.
    Delegate(String),
    /// Questions, whose result is the user's answer.
    Ask(String),
    Goal(String),
    Plan(String),
    Todos(Vec<Todo>),
    /// One of ctxfold's own tools, which are no part of the work.
    Own,
    Other(String),
}

impl Deed {
    pub fn of(tool: &str, json: &str, cwd: Option<&str>) -> Self {
        let tool = tool.to_ascii_lowercase();
        if matches!(&*tool, "checkpoint" | "rewind") || tool.starts_with("context_") {
            return Self::Own;
        }
        let arguments = Arguments(serde_json::from_str(json).unwrap_or_default());
        let command = arguments.text(&["command", "cmd"]);
        let path = arguments
            .text(PATH)
            .map(|path| relative(&path, cwd).to_owned());
        if let Some(sought) = arguments.text(&["pattern"]) {
            return Self::Search(
                path.map_or_else(|| sought.clone(), |path| format!("{sought} in {path}")),
            );
        }
        let views = command.as_deref() == Some("view")
            || ["read", "view", "open"]
                .iter()
                .any(|verb| tool.contains(verb));
        match (path, command) {
            (Some(path), _) if views => Self::Read(path),
            (Some(path), _) if NEW_TEXT.iter().any(|key| arguments.0.contains_key(*key)) => {
                Self::Change(path)
            }
            // That it started says nothing of how it ends.
            (_, Some(command)) if arguments.get("run_in_background") == Some(true) => {
                Self::Other(command + " &")
            }
            (_, Some(command)) => Self::Run {
                command,
                purpose: arguments.text(&["description"]),
            },
            _ => arguments.intent(&tool).unwrap_or_else(|| {
                Self::Other(arguments.text(SUBJECT).unwrap_or_else(|| line(json, 240)))
            }),
        }
    }

    /// Whether it only looks at files or edits one, as most calls do.
    pub fn is_routine(&self) -> bool {
        match self {
            Self::Run { command, .. } => stages(command).all(only_looks),
            _ => matches!(self, Self::Read(_) | Self::Search(_) | Self::Change(_)),
        }
    }

    /// What the call was about, not yet redacted.
    pub fn subject(&self) -> &str {
        match self {
            Self::Change(text)
            | Self::Read(text)
            | Self::Search(text)
            | Self::Run { command: text, .. }
            | Self::Delegate(text)
            | Self::Ask(text)
            | Self::Goal(text)
            | Self::Plan(text)
            | Self::Other(text) => text,
            Self::Todos(_) | Self::Own => "",
        }
    }
}

/// The commands of a chain, without changes of directory, filters and redirections of errors.
pub(super) fn stages(command: &str) -> impl Iterator<Item = &str> {
    let chain = command
        .split("&&")
        .flat_map(|part| part.split(';'))
        .take(16);
    let bare = chain
        .filter_map(|stage| stage.split(" |").next()?.split(" 2>").next())
        .map(str::trim);
    bare.filter(|stage| {
        !stage.is_empty()
            && !stage.starts_with("cd ")
            && (!stage.starts_with("echo ") || stage.contains('>'))
    })
}

/// Whether a command shows what is there, and tests or changes nothing.
pub(super) fn only_looks(stage: &str) -> bool {
    let mut words = stage.split_whitespace();
    match words.next().unwrap_or_default() {
        _ if stage.contains(" >") => false,
        "cat" | "head" | "tail" | "grep" | "rg" | "ls" | "find" | "wc" | "diff" | "which"
        | "jq" => true,
        "sed" => words.next() == Some("-n"),
        "git" => matches!(
            words.next(),
            Some("diff" | "show" | "log" | "grep" | "status" | "blame")
        ),
        _ => false,
    }
}

/// One spelling for a file, whether a call gave its path in full or from the working directory.
pub(super) fn relative<'a>(path: &'a str, cwd: Option<&str>) -> &'a str {
    let inside = cwd.and_then(|cwd| path.strip_prefix(cwd)?.strip_prefix(['/', '\\']));
    inside
        .or(path.strip_prefix("./"))
        .filter(|rest| !rest.is_empty())
        .unwrap_or(path)
}

/// Values stay unparsed until they are asked for: most of the bytes are file contents.
struct Arguments<'a>(BTreeMap<Cow<'a, str>, &'a RawValue>);

impl Arguments<'_> {
    fn get<T: for<'de> Deserialize<'de>>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.0.get(key)?.get()).ok()
    }

    /// The first of these arguments that is a text or a list of texts.
    fn text(&self, keys: &[&str]) -> Option<String> {
        let text = |key: &&str| {
            self.get(key)
                .or_else(|| Some(self.get::<Vec<String>>(key)?.join(" ")))
        };
        keys.iter()
            .filter_map(text)
            .find(|text| !text.trim().is_empty())
    }

    fn intent(&self, tool: &str) -> Option<Deed> {
        #[derive(Deserialize)]
        struct Item {
            content: String,
            status: TodoStatus,
        }
        #[derive(Deserialize)]
        struct Question {
            question: String,
        }
        if let Some(items) = self.get::<Vec<Item>>("todos") {
            Some(Deed::Todos(
                items
                    .into_iter()
                    .map(|Item { content, status }| Todo { content, status })
                    .collect(),
            ))
        } else if tool.replace('_', "") == "askuserquestion" {
            let questions = self
                .get::<Vec<Question>>("questions")?
                .into_iter()
                .map(|asked| asked.question);
            Some(Deed::Ask(questions.collect::<Vec<_>>().join(" ")))
        } else if tool.contains("goal") {
            self.text(&["objective"]).map(Deed::Goal)
        } else if self.0.contains_key("prompt") {
            self.text(&["description"]).map(Deed::Delegate)
        } else {
            self.text(&["plan"]).map(Deed::Plan)
        }
    }
}
