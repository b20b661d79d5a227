//! The event types of each format.

use super::Format;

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

/// The formats that know a type, and the keys that its data may hold in formats 0 to 2. `?` marks an optional key.
pub(super) fn lookup(kind: &str) -> (Formats, &'static str) {
    let keys = match kind {
        "step/start" | "step/end" => "turn step",
        "turn/start" => "turn",
        "turn/end" => "turn reason",
        "user/message" => "id role content source",
        "assistant/message" => "turn step message usage? interrupted? stream?",
        "tool/call" => "turn step callId name arguments",
        "tool/result" => "turn step message error? meta?",
        "agent/inbox/spliced" => "target start inserted removedCount? outcome?",
        "session-log-deepseek/delivery-accepted" => "sessionId throughSeq sessionFormatVersion?",
        "request/header" => "header reason startsSeries?",
        "request/context" => "provider model contextWindow?",
        "compaction/start" => "compactionId turn sourceCommandId?",
        "compaction/end" => "compactionId turn sourceCommandId? error?",
        "compaction/prune" => "shadowedRange shadowedSeqs shadowedTokenCount",
        "compaction/summary" => {
            "compactionId summary shadowedRange shadowedSeqs shadowedTokenCount provider model \
             sourceCommandId? maxTokens? usage? rawOutput? llmStreamCall?"
        }
        "agent-preset/selected" => "agentPreset",
        "approval/asked" => "id toolName callId? reason?",
        "approval/decided" => "id outcome",
        "approval/policy" => "policy source?",
        "command/done" => "commandId kind text? sourceEventSeq?",
        "command/run" => "commandId name source args?",
        "feedback/record" => "text",
        "goal/change" => {
            "kind version operation goal? roundsStarted? createdAt? updatedAt? cleared? clearedAt?"
        }
        "hook/invoked" => "turn point dialect handlerId matcher?",
        "hook/result" => "turn point handlerId decision durationMs exitCode? stderrSummary?",
        "llm/retry" => {
            "retryId turn step provider mode policyKey retry delayMs failure maxRetries?"
        }
        "llm/retry-started" => "retryId turn step retry",
        "model/selection" => "provider model reasoningEffort?",
        "permission/preset" => "preset",
        "plan/mode" => "active",
        "sandbox/mode" => "mode source?",
        "schedule/change" => "version operation schedule? id? acceptedAt?",
        "session/end-seed" => "inherited?",
        "session/title" => "title messageSeqs source",
        "session/title-llm-request" => "titleProvider messageSeqs route system messages maxTokens",
        "subagent/descriptor" => {
            "mode version provider label? agentProvider? agentModel? agentReasoningEffort? persona? toolFilter?"
        }
        "subagent/model-selection-policy" => "allowedModels",
        "team/member" => "version teamId member",
        "team/message/delivered" => "version teamId messageId targetId",
        "team/message/queued" => "version teamId message",
        "team/task" => "version teamId task",
        "todo/write" => "todos",
        "tool-workflow/agent-end" => "runId seq outcome",
        "tool-workflow/agent-start" => "runId seq label childId phase?",
        "tool-workflow/run-end" => "runId stopReason",
        "tool-workflow/run-start" => "runId name",
        "web/deepseek-search-llm-request" => "endpoint apiVersion body",
        _ => return of_some_formats(kind),
    };
    (Formats::ALL, keys)
}

fn of_some_formats(kind: &str) -> (Formats, &'static str) {
    match kind {
        "steering/message" | "compact/start" | "compact/summary" | "compact/end"
        | "compact/prune" => (Formats(0, 0), ""),
        "assistant/chunk" => (Formats(0, 1), "turn step chunk"),
        "text-chunks" | "reasoning-chunks" => (Formats(0, 1), "turn step index dt texts"),
        "tool-call-chunks" => (Formats(0, 1), "turn step index id dt args name?"),
        "tool/code-dispatch-start" => (
            Formats(0, 2),
            "rootCallId parentCallId subCallId name arguments",
        ),
        "tool/code-dispatch" => (
            Formats(0, 2),
            "rootCallId parentCallId subCallId name arguments isError content",
        ),
        "assistant/attempt" => (Formats(2, 4), "turn step stream"),
        "feedback/message-put" => (Formats(2, 4), "sessionId item"),
        "feedback/message-delete" => (Formats(2, 4), "sessionId messageId"),
        "system/message"
        | "image/offload"
        | "tool/ptc-dispatch-start"
        | "tool/ptc-dispatch"
        | "subagent/catalog"
        | "deliverables/presented"
        | "workspace/changes" => (Formats(3, 4), ""),
        "developer/message" | "job/registered" | "job/settled" | "working-directory/change" => {
            (Formats(4, 4), "")
        }
        _ => (Formats::NONE, ""),
    }
}

impl Format {
    /// Whether the host passes over an unknown event that is marked ignorable. Migration from earlier formats does not.
    pub(super) fn is_open(self) -> bool {
        self.version() >= 3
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
