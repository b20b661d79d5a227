//! What DSH's own tools and injected messages mean.

use crate::model::{Meaning, Profile, Recalls, Tool};

/// What the host's pruner leaves in place of the middle of a result.
pub(super) const PRUNE_MARK: &str = "\n\n[... tool result middle pruned ...]\n\n";

const TOOLS: &[(&str, Tool)] = &[
    ("bash", Tool::Shell),
    ("pwsh", Tool::Shell),
    ("read", Tool::Read),
    ("read_image", Tool::Read),
    ("write", Tool::Write),
    ("edit", Tool::Edit),
    ("glob", Tool::Search),
    ("grep", Tool::Search),
    ("run_code", Tool::Script),
    ("subagent", Tool::Delegate),
    ("subagent_fork", Tool::Delegate),
    ("send_message", Tool::Send),
    ("interrupt_agent", Tool::Stop),
    ("job_output", Tool::Poll),
    ("job_kill", Tool::Stop),
    ("ask_user_question", Tool::Ask),
    ("exit_plan_mode", Tool::Plan),
    ("create_goal", Tool::Goal),
    ("update_goal", Tool::Goal),
    ("todo_write", Tool::Todos),
    ("skill", Tool::Skill),
];

/// By the kind of a message's source, or by its plugin before format 4.
const NOTICES: &[(&str, Meaning)] = &[
    ("agent-instructions", Meaning::Rules),
    ("skill-invocation", Meaning::Skill),
    ("skill-catalog", Meaning::Catalog),
    ("subagent-settled", Meaning::Report),
    ("subagent-report", Meaning::Mail),
    ("agent-message", Meaning::Mail),
    ("team-message", Meaning::Mail),
    ("coordinator", Meaning::Mail),
    ("schedule", Meaning::Scheduled),
    ("tool-jobs", Meaning::JobEnd),
    ("user-question-reply", Meaning::LateAnswer),
];

/// A running session has the plugin, and a closed log is folded by the command line. Neither implies the other.
pub(super) fn profile(is_live: bool) -> Profile {
    Profile {
        tools: TOOLS,
        marks_failures: true,
        recalls: Recalls {
            tool: is_live,
            command: !is_live,
        },
        ..Profile::default()
    }
}

pub(super) fn meaning(source: &str) -> Option<Meaning> {
    let found = NOTICES.iter().find(|(known, _)| *known == source);
    found.map(|(_, meaning)| *meaning)
}
