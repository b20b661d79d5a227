//! What a call does: by the host's profile, or else by the shape of its arguments.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::effect::{self, Effect, Place};
use crate::model::{TodoStatus, Tool};

/// How much of a command or another subject is kept. A digest shows far less, so no credential is shown in part.
pub(crate) const SUBJECT_BYTES: usize = 1000;
/// How much of a note is kept.
const NOTE_BYTES: usize = 4000;

const PATH: &[&str] = &[
    "file_path",
    "path",
    "filePath",
    "absolutePath",
    "absolute_path",
    "notebook_path",
    "target_file",
    "filename",
    "file",
];
/// Beside a path, each of these is the file's whole new content.
const WHOLE_TEXT: &[&str] = &["content", "contents", "file_text"];
/// Beside a path, each of these is a new part of the file.
const NEW_TEXT: &[&str] = &[
    "new_string",
    "new_str",
    "newText",
    "newString",
    "new_text",
    "insert_text",
    "new_source",
    "replacement",
    "code_edit",
    "edits",
    "patch",
    "diff",
];
const OLD_TEXT: &[&str] = &["old_string", "old_str", "oldText", "oldString", "old_text"];
/// Where a call without a path holds a patch, or a script that applies one.
const PATCH: &[&str] = &["input", "patch", "patchText", "diff", "code", "script"];
const COMMAND: &[&str] = &["command", "cmd"];
const FOLDER: &[&str] = &["workdir", "cwd", "directory"];
const JOB: &[&str] = &["job_id", "task_id", "bash_id", "shell_id", "agent_id"];

/// What a call does. No text in it is redacted yet.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Deed {
    /// A file tool's change. The step's effects say which.
    Change,
    Read(String),
    Search(String),
    /// Any other call that changes nothing.
    LookUp,
    Run {
        command: String,
        folder: String,
    },
    Script(String),
    /// A subagent's task.
    Delegate(String),
    /// By the job's id.
    Poll(String),
    Stop(String),
    Send {
        to: String,
        text: String,
    },
    Ask,
    Finish,
    Plan,
    Goal(String),
    Todos,
    /// The id comes with the result.
    AddTodo {
        content: String,
        id: String,
    },
    /// An item without a status is deleted.
    UpdateTodo {
        id: String,
        status: Option<TodoStatus>,
    },
    Skill(String),
    Note(String),
    Own,
    /// It may have changed anything.
    Other,
}

/// A call's arguments. Values stay unparsed until they are asked for: most of the bytes are file contents.
pub(crate) struct Arguments<'a> {
    json: &'a str,
    values: BTreeMap<Cow<'a, str>, &'a RawValue>,
}

impl<'a> Arguments<'a> {
    pub fn new(json: &'a str) -> Self {
        let values = serde_json::from_str(json).unwrap_or_default();
        Self { json, values }
    }

    pub fn get<T: for<'de> Deserialize<'de>>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.values.get(key)?.get()).ok()
    }

    /// The first of these arguments that is a text or a list of texts.
    pub fn text(&self, keys: &[&str]) -> Option<String> {
        let text = |key: &&str| {
            let list = || Some(self.get::<Vec<String>>(key)?.join(" "));
            self.get(key).or_else(list)
        };
        let mut texts = keys.iter().filter_map(text);
        texts.find(|text| !text.trim().is_empty())
    }

    /// The patch that the call holds. A free-form tool gets it bare.
    pub fn patch(&self) -> Option<String> {
        let bare = || self.values.is_empty().then(|| self.json.to_owned());
        let text = self.text(PATCH).or_else(bare)?;
        // In a script's string, the patch's line ends are escapes.
        if text.contains("*** Begin Patch\\n") {
            return Some(text.replace("\\n", "\n"));
        }
        (text.contains("*** Begin Patch") || text.contains("\n+++ ")).then_some(text)
    }

    /// The old and the new text of each part that an edit replaces. A whole file has no old text.
    pub fn replacements(&self) -> Vec<(String, String)> {
        let of = |arguments: &Arguments| {
            let new = arguments
                .text(NEW_TEXT)
                .or_else(|| arguments.text(WHOLE_TEXT));
            (
                arguments.text(OLD_TEXT).unwrap_or_default(),
                new.unwrap_or_default(),
            )
        };
        let list = self.values.get("edits");
        match list.and_then(|list| serde_json::from_str::<Vec<&RawValue>>(list.get()).ok()) {
            Some(edits) => edits
                .iter()
                .map(|it| of(&Arguments::new(it.get())))
                .collect(),
            None => vec![of(self)],
        }
    }

    fn has(&self, keys: &[&str]) -> bool {
        keys.iter().any(|key| self.values.contains_key(*key))
    }

    fn subject(&self, keys: &[&str]) -> Option<String> {
        self.text(keys).map(|text| clip(text, SUBJECT_BYTES))
    }

    /// The script of `["bash", "-lc", SCRIPT]`, or else the command as it stands.
    pub fn command(&self) -> Option<String> {
        // Most commands are no list, and a parser's error costs more than a look.
        let list = self
            .values
            .get("command")
            .filter(|it| it.get().starts_with('['));
        match list.and_then(|_| self.get::<[String; 3]>("command")) {
            Some([_, option, script]) if matches!(&*option, "-c" | "-lc") => Some(script),
            _ => self.text(COMMAND),
        }
    }

    /// What an unlisted tool is for.
    fn shape(&self) -> Option<Tool> {
        let is_view = || self.text(COMMAND).is_some_and(|command| command == "view");
        let tool = match self.has(PATH) {
            true if is_view() => Tool::Read,
            true if self.has(NEW_TEXT) || self.has(OLD_TEXT) => Tool::Edit,
            true if self.has(WHOLE_TEXT) => Tool::Write,
            _ if self.has(&["pattern"]) => Tool::Search,
            true if self.has(&["offset", "limit", "start_line", "view_range"]) => Tool::Read,
            false if self.has(COMMAND) => Tool::Shell,
            false if self.has(&["todos"]) => Tool::Todos,
            false if self.has(&["prompt"]) && self.has(&["description"]) => Tool::Delegate,
            false if self.patch().is_some() => Tool::Edit,
            _ => return None,
        };
        Some(tool)
    }
}

impl Deed {
    /// The deed of a call, and its effects on files if it goes through. `known` is what the host says of its tool.
    pub(super) fn of(
        name: &str,
        known: Option<Tool>,
        json: &str,
        place: Place,
    ) -> (Self, Vec<Effect>) {
        let arguments = Arguments::new(json);
        let tool = known
            .or_else(|| arguments.shape())
            .or_else(|| Tool::by_verb(name));
        let known = match tool {
            Some(Tool::Shell) => run(&arguments, place),
            Some(tool @ (Tool::Write | Tool::Edit | Tool::Remove | Tool::Move)) => {
                let effects = change(tool, &arguments, place).filter(|it| !it.is_empty());
                effects.map(|effects| (Self::Change, effects))
            }
            Some(tool) => Self::without_effects(tool, &arguments, place).map(|it| (it, Vec::new())),
            None => None,
        };
        let only_looks = matches!(tool, Some(Tool::Read | Tool::Search));
        known.unwrap_or((
            if only_looks {
                Self::LookUp
            } else {
                Self::Other
            },
            Vec::new(),
        ))
    }

    fn without_effects(tool: Tool, arguments: &Arguments, place: Place) -> Option<Self> {
        let path = || arguments.subject(PATH).map(|path| place.resolve(&path));
        Some(match tool {
            Tool::Read => match path()? {
                // Where there is no tool for skills, this is how one is loaded.
                path if path.ends_with("/SKILL.md") => Self::Skill(path),
                path => Self::Read(path),
            },
            Tool::Search => {
                let sought = arguments.subject(&["pattern"])?;
                match path().filter(|path| !path.is_empty()) {
                    Some(path) => Self::Search(format!("{sought} in {path}")),
                    None => Self::Search(sought),
                }
            }
            Tool::Script => Self::Script(arguments.subject(&["description", "code"])?),
            Tool::Delegate => Self::Delegate(arguments.subject(&["description", "prompt"])?),
            Tool::Poll => Self::Poll(arguments.subject(JOB)?),
            Tool::Stop => Self::Stop(arguments.subject(JOB)?),
            Tool::Send => Self::Send {
                to: arguments.subject(JOB)?,
                text: arguments.subject(&["message"])?,
            },
            Tool::LookUp => Self::LookUp,
            Tool::Ask => Self::Ask,
            Tool::Finish => Self::Finish,
            Tool::Plan => Self::Plan,
            Tool::Goal => Self::Goal(arguments.subject(&["objective"])?),
            Tool::Todos => Self::Todos,
            Tool::AddTodo => Self::AddTodo {
                content: arguments.subject(&["subject"])?,
                id: String::new(),
            },
            Tool::UpdateTodo if !arguments.has(&["status"]) => Self::Own,
            Tool::UpdateTodo => {
                let is_deleted = arguments.text(&["status"])? == "deleted";
                Self::UpdateTodo {
                    id: arguments.subject(&["taskId"])?,
                    status: arguments.get("status").filter(|_| !is_deleted),
                }
            }
            Tool::Skill => Self::Skill(arguments.subject(&["name", "skill"])?),
            Tool::Note => Self::Note(clip(arguments.text(&["text"])?, NOTE_BYTES)),
            Tool::Own => Self::Own,
            Tool::Shell | Tool::Write | Tool::Edit | Tool::Remove | Tool::Move => return None,
        })
    }
}

fn run(arguments: &Arguments, place: Place) -> Option<(Deed, Vec<Effect>)> {
    let command = arguments.command()?;
    let folder = match arguments.subject(FOLDER) {
        Some(folder) => place.enter(&folder),
        None => place.folder.to_owned(),
    };
    let place = place.within(&folder);
    if command.starts_with("apply_patch") {
        let effects = effect::of_patch(&command, place);
        return (!effects.is_empty()).then_some((Deed::Change, effects));
    }
    let mut effects = effect::of_command(&command, place);
    if command.contains("apply_patch") {
        let applying = place
            .walk(&command)
            .into_iter()
            .find(|(stage, _)| stage.program() == "apply_patch");
        effects.extend(
            applying
                .iter()
                .flat_map(|(_, folder)| effect::of_patch(&command, place.within(folder))),
        );
    }
    let command = clip(command, SUBJECT_BYTES);
    Some((Deed::Run { command, folder }, effects))
}

fn change(tool: Tool, arguments: &Arguments, place: Place) -> Option<Vec<Effect>> {
    let path = |keys| arguments.subject(keys).map(|path| place.resolve(&path));
    let effect = match (tool, path(PATH)) {
        (Tool::Move, given) => Effect::Moved {
            from: path(&["source", "from", "old_path"]).or(given)?,
            to: path(&["destination", "to", "new_path"])?,
        },
        (Tool::Remove, path) => Effect::Removed(path?),
        (Tool::Write, path) => Effect::Wrote(path?),
        (_, Some(path)) => Effect::Edited(path),
        (_, None) => return Some(effect::of_patch(&arguments.patch()?, place)),
    };
    Some(vec![effect])
}

pub(super) fn clip(mut text: String, bytes: usize) -> String {
    if text.len() > bytes {
        text.truncate(text.ceil_char_boundary(bytes));
        text.shrink_to_fit();
    }
    text
}
