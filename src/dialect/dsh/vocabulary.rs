//! The event types of each format.

use super::header::Format;

/// The formats from one version to another, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Formats(pub u8, pub u8);

impl Formats {
    pub const ALL: Self = Self(0, 4);
    pub const NONE: Self = Self(1, 0);

    pub fn hold(self, format: Format) -> bool {
        (self.0..=self.1).contains(&format.version())
    }
}

/// The formats that know a type of event.
pub(super) fn formats(kind: &str) -> Formats {
    match kind {
        "step/start"
        | "step/end"
        | "turn/start"
        | "turn/end"
        | "user/message"
        | "assistant/message"
        | "tool/call"
        | "tool/result"
        | "agent/inbox/spliced"
        | "session-log-deepseek/delivery-accepted"
        | "request/header"
        | "request/context"
        | "compaction/start"
        | "compaction/end"
        | "compaction/prune"
        | "compaction/summary"
        | "agent-preset/selected"
        | "approval/asked"
        | "approval/decided"
        | "approval/policy"
        | "command/done"
        | "command/run"
        | "feedback/record"
        | "goal/change"
        | "hook/invoked"
        | "hook/result"
        | "llm/retry"
        | "llm/retry-started"
        | "model/selection"
        | "permission/preset"
        | "plan/mode"
        | "sandbox/mode"
        | "schedule/change"
        | "session/end-seed"
        | "session/title"
        | "session/title-llm-request"
        | "subagent/descriptor"
        | "subagent/model-selection-policy"
        | "team/member"
        | "team/message/delivered"
        | "team/message/queued"
        | "team/task"
        | "todo/write"
        | "tool-workflow/agent-end"
        | "tool-workflow/agent-start"
        | "tool-workflow/run-end"
        | "tool-workflow/run-start"
        | "web/deepseek-search-llm-request" => Formats::ALL,
        "steering/message" | "compact/start" | "compact/summary" | "compact/end"
        | "compact/prune" => Formats(0, 0),
        "assistant/chunk" | "text-chunks" | "reasoning-chunks" | "tool-call-chunks" => {
            Formats(0, 1)
        }
        "tool/code-dispatch-start" | "tool/code-dispatch" => Formats(0, 2),
        "assistant/attempt" | "feedback/message-put" | "feedback/message-delete" => Formats(2, 4),
        "system/message"
        | "image/offload"
        | "tool/ptc-dispatch-start"
        | "tool/ptc-dispatch"
        | "subagent/catalog"
        | "deliverables/presented"
        | "workspace/changes" => Formats(3, 4),
        "developer/message" | "job/registered" | "job/settled" | "working-directory/change" => {
            Formats(4, 4)
        }
        _ => Formats::NONE,
    }
}

/// The events that put a message on the surface.
pub(super) fn is_surface(kind: &str) -> bool {
    matches!(
        kind,
        "user/message"
            | "assistant/message"
            | "tool/result"
            | "system/message"
            | "developer/message"
            | "steering/message"
    )
}

impl Format {
    /// Whether the host passes over an unknown event that is marked ignorable. Migration from earlier formats does not.
    pub(super) fn is_open(self) -> bool {
        self.version() >= 3
    }

    /// Whether an event that the host must not act on can stay in the log.
    pub(crate) fn can_retire(self) -> bool {
        self.is_open()
    }

    /// Whether migration supplies the end of a turn that a queued message cut short.
    pub(crate) fn restarts_turns(self) -> bool {
        self.version() < 4
    }

    /// What each tool result may have cost more before the log was migrated to this format.
    pub(crate) fn former_wrapper_price(self) -> u64 {
        if self.version() >= 4 { 4 } else { 0 }
    }
}
