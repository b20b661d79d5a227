//! What a host's tools and injected messages mean, as data. Each dialect supplies its own.

use super::packet::Opened;

/// The tool with which the agent reads folded text back.
pub(crate) const RECALL_TOOL: &str = "context_recall";

/// What a tool is for. Its arguments are then found by their usual keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tool {
    Read,
    Search,
    /// Changes nothing, whatever its arguments are.
    LookUp,
    /// Gives a file its whole content.
    Write,
    Edit,
    Remove,
    Move,
    Shell,
    /// Runs a script whose own calls are logged as [`Body::Inner`](super::Body::Inner).
    Script,
    /// Starts a subagent.
    Delegate,
    /// Reads the output or the state of a background job.
    Poll,
    /// Sends a message to another agent. A subagent that had ended takes up work again.
    Send,
    /// Stops a background job or a subagent.
    Stop,
    /// Asks the user, whose answer is the result.
    Ask,
    /// Ends the work with a report. The result may hold the user's feedback.
    Finish,
    /// Puts a plan to the user for approval.
    Plan,
    Goal,
    /// Writes the whole to-do list.
    Todos,
    AddTodo,
    UpdateTodo,
    /// Loads a skill, whose text is the result.
    Skill,
    /// Saves a finding that every later digest keeps.
    Note,
    /// Manages the context or looks at the to-do list, and is no part of the work.
    Own,
}

/// What a host's tools mean, and how its agent gets folded text back.
///
/// A tool that is not listed is known by a name that many agents use, or else by the shape of its arguments.
#[derive(Clone, Debug, Default)]
pub(crate) struct Profile {
    pub tools: &'static [(&'static str, Tool)],
    /// The names that the settings give to ctxfold's checkpoint and rewind tools.
    pub own_tools: Vec<String>,
    /// The tools that only look things up, by the settings. A `*` at the end of a name matches any rest.
    pub look_ups: Vec<String>,
    pub recalls: Recalls,
    /// Its shell tool marks every command that fails. Elsewhere only a stated exit code shows success.
    pub marks_failures: bool,
    /// What a call of this name and these arguments comes to, unless it is just what it shows.
    pub open: Option<fn(&str, &str) -> Option<Opened>>,
}

/// The ways in which the reader of a digest or an excerpt can get folded text back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Recalls {
    /// It has [`RECALL_TOOL`].
    pub tool: bool,
    /// `ctxfold recall` finds this session by its id.
    pub command: bool,
}

/// What a message that the host injected means, and what it is about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Notice {
    pub meaning: Meaning,
    /// The skill, the files of rules, or the agent that sent it. It may be empty.
    pub about: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Meaning {
    /// The rules of the project or of a folder, such as `AGENTS.md`.
    Rules,
    /// The text of a skill.
    Skill,
    /// The list of skills that can be loaded.
    Catalog,
    /// A subagent has ended, with these last words.
    Report,
    /// Another agent's message, such as a parent's order.
    Mail,
    /// A prompt that a schedule sent.
    Scheduled,
    /// A background job has ended.
    JobEnd,
    /// The user's answer to a question whose call has already returned.
    LateAnswer,
    /// What the user typed while the agent worked, as the host passes it on.
    Interjection,
}

impl Meaning {
    /// Standing instructions are not history: they hold for as long as the work goes on.
    pub fn is_standing(self) -> bool {
        matches!(self, Self::Rules | Self::Skill | Self::Catalog)
    }
}

/// Tools whose arguments do not tell what they do, under names that many agents use.
const COMMON_TOOLS: &[(&str, Tool)] = &[
    ("context_note", Tool::Note),
    (RECALL_TOOL, Tool::Own),
    ("context_rescue", Tool::Own),
    ("context_rescue_estimate", Tool::Own),
    ("context_rescue_fold", Tool::Own),
    ("read", Tool::Read),
    ("read_file", Tool::Read),
    ("view", Tool::Read),
    ("view_file", Tool::Read),
    ("open_file", Tool::Read),
    ("ls", Tool::LookUp),
    ("web_search", Tool::LookUp),
    ("web_fetch", Tool::LookUp),
    ("google_search", Tool::LookUp),
    ("google_web_search", Tool::LookUp),
    ("codebase_search", Tool::LookUp),
    ("delete_file", Tool::Remove),
    ("remove_file", Tool::Remove),
    ("move_file", Tool::Move),
    ("rename_file", Tool::Move),
    ("ask_user", Tool::Ask),
    ("ask_user_question", Tool::Ask),
    ("request_user_input", Tool::Ask),
    ("ask_followup_question", Tool::Ask),
    ("ask_question", Tool::Ask),
    ("ask_human", Tool::Ask),
    ("question", Tool::Ask),
    ("attempt_completion", Tool::Finish),
    ("plan_mode_respond", Tool::Finish),
    ("exit_plan_mode", Tool::Plan),
    ("task_create", Tool::AddTodo),
    ("task_update", Tool::UpdateTodo),
    ("task_list", Tool::Own),
    ("task_get", Tool::Own),
    ("task_output", Tool::Poll),
    ("bash_output", Tool::Poll),
    ("task_stop", Tool::Stop),
    ("kill_shell", Tool::Stop),
    ("skill", Tool::Skill),
];

impl Profile {
    pub fn opened(&self, name: &str, arguments: &str) -> Option<Opened> {
        self.open?(name, arguments)
    }

    /// What the tool of this name is for. Letter case and underscores do not count.
    pub fn tool(&self, name: &str) -> Option<Tool> {
        if self.own_tools.iter().any(|own| own == name) {
            return Some(Tool::Own);
        }
        let mut known = self.tools.iter().chain(COMMON_TOOLS);
        let found = known.find(|(known, _)| letters(known).eq(letters(name)));
        let is_named = |listed: &String| match listed.strip_suffix('*') {
            Some(start) => name.starts_with(start),
            None => listed == name,
        };
        let looks_up = || self.look_ups.iter().any(is_named).then_some(Tool::LookUp);
        found.map(|(_, tool)| *tool).or_else(looks_up)
    }
}

impl Tool {
    /// The last resort for an unknown tool: `get_order` looks up, and `get_or_create_user` may not.
    pub fn by_verb(name: &str) -> Option<Self> {
        const VERBS: &[&str] = &[
            "get", "list", "search", "find", "read", "fetch", "lookup", "describe", "show", "view",
            "scrape",
        ];
        // A server's name may stand before the tool's.
        let own = name.rsplit("__").next()?.rsplit(['.', '/']).next()?;
        let rest = VERBS.iter().find_map(|verb| own.strip_prefix(verb))?;
        let goes_on = ["_or_", "_and_", "-or-", "-and-", "OrCreate", "AndReplace"]
            .iter()
            .any(|it| rest.contains(it));
        (!rest.starts_with(char::is_lowercase) && !goes_on).then_some(Self::LookUp)
    }
}

fn letters(name: &str) -> impl Iterator<Item = u8> {
    let letters = name.bytes().filter(|byte| *byte != b'_');
    letters.map(|byte| byte.to_ascii_lowercase())
}
