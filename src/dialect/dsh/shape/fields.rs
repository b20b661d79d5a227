//! What the host wants of each event's data.
//!
//! Migration from a closed format checks all of it. In an open format the loader checks little, and the parts of the
//! host that read a field fail on it later. Messages and the numbers of turns have rules of their own.

use super::schema::Fields;
use super::schema::Want::{
    self, Any, ByFormat, Count, Flag, Integer, Is, List, Loose, Name, Number, OneOf, Or, Positive,
    Record, Tagged, Text,
};
use super::values::{
    CHUNK, DELEGATED, FAILURE, GOAL_CHANGE, REQUEST, ROUTE, STREAM, STREAMED_BLOCK, TRUE, TURN_END,
    UNKNOWN, USAGE,
};

/// What is wanted of an event's data. `None` if nothing is, or other rules say it all.
pub(super) fn of_event(kind: &str, is_closed: bool) -> Option<Want> {
    of_every_format(kind).or_else(|| of_closed_formats(kind).filter(|_| is_closed))
}

const TURN: (&str, Want) = ("turn?", Any);
const STEP: (&str, Want) = ("step?", Any);

fn of_every_format(kind: &str) -> Option<Want> {
    Some(Record(match kind {
        "assistant/message" => &[
            TURN,
            STEP,
            ("message", Any),
            ("usage?", USAGE),
            ("interrupted?", TRUE),
            ("stream?", STREAM),
        ],
        "assistant/attempt" => &[TURN, STEP, ("stream", STREAM)],
        "turn/end" => &[TURN, ("reason", TURN_END)],
        "agent/inbox/spliced" => &[
            (
                "target",
                Or(&OneOf(&["next-turn", "next-step"]), r#""next-turn""#),
            ),
            ("start", Or(&Count, "0")),
            ("removedCount?", Count),
            ("inserted", Any),
            ("outcome?", OneOf(&["canceled"])),
        ],
        "request/header" => &[
            ("header", REQUEST),
            ("reason?", Any),
            ("startsSeries?", Any),
        ],
        "request/context" => &[
            ("provider", Name),
            ("model", Name),
            ("contextWindow?", Positive),
        ],
        "model/selection" => &[
            ("provider", Name),
            ("model", Name),
            ("reasoningEffort?", Name),
        ],
        // A permission that cannot be read becomes the narrowest one. To retire it might bring back a wider one.
        "sandbox/mode" => &[
            (
                "mode",
                Or(
                    &OneOf(&["read-only", "workspace-write", "danger-full-access"]),
                    r#""read-only""#,
                ),
            ),
            ("source?", ByFormat(&DELEGATED, &Any)),
        ],
        "approval/policy" => &[
            ("policy", Or(&OneOf(&["ask", "never"]), r#""ask""#)),
            ("source?", ByFormat(&DELEGATED, &Any)),
        ],
        "permission/preset" => &[("preset", Name)],
        "agent-preset/selected" => &[("agentPreset", Text)],
        "plan/mode" => &[("active", Flag)],
        "working-directory/change" => &[("cwd", Name)],
        "command/run" => &[
            ("commandId", Name),
            ("name", UNKNOWN),
            ("args?", Text),
            (
                "source",
                ByFormat(
                    &Or(&Tagged("kind", &[("user", &[])]), r#"{"kind":"user"}"#),
                    &Or(&Any, r#"{"kind":"user"}"#),
                ),
            ),
        ],
        "session/title" => &[
            ("title", Name),
            ("messageSeqs", Any),
            (
                "source",
                ByFormat(
                    &Tagged(
                        "kind",
                        &[
                            ("provider", &[("provider", Name), ("model?", ROUTE)]),
                            ("fallback", &[]),
                            ("user", &[]),
                        ],
                    ),
                    &Loose(&[]),
                ),
            ),
        ],
        "todo/write" => &[(
            "todos",
            List(&Record(&[
                ("content", Text),
                (
                    "status",
                    Or(
                        &OneOf(&["pending", "in_progress", "completed"]),
                        r#""pending""#,
                    ),
                ),
            ])),
        )],
        "subagent/model-selection-policy" => &[("allowedModels", List(&ROUTE))],
        "goal/change" => return Some(GOAL_CHANGE),
        _ => return None,
    }))
}

fn of_closed_formats(kind: &str) -> Option<Want> {
    const BRACKET: (&str, Want) = ("compactionId?", Any);
    const COMMAND: (&str, Want) = ("sourceCommandId?", Any);
    const RANGE: (&str, Want) = ("shadowedRange?", Record(&[("start?", Any), ("end?", Any)]));
    const SEQS: (&str, Want) = ("shadowedSeqs?", Any);
    const PRICE: (&str, Want) = ("shadowedTokenCount", Or(&Count, "0"));
    Some(Record(match kind {
        "turn/start" => &[TURN],
        "step/start" | "step/end" => &[TURN, STEP],
        "tool/call" => &[
            TURN,
            STEP,
            ("callId?", Any),
            ("name?", Any),
            ("arguments?", Any),
        ],
        "tool/result" => &[
            TURN,
            STEP,
            ("message", Any),
            ("error?", Record(&[("name", Name), ("code", Name)])),
            ("meta?", Any),
        ],
        "assistant/chunk" => &[TURN, STEP, ("chunk", CHUNK)],
        "text-chunks" | "reasoning-chunks" => &[
            TURN,
            STEP,
            ("index", Count),
            ("dt", List(&Integer)),
            ("texts", List(&Text)),
        ],
        "tool-call-chunks" => &[
            TURN,
            STEP,
            ("index", Count),
            ("dt", List(&Integer)),
            ("id", Name),
            ("name?", Text),
            ("args", List(&Text)),
        ],
        "compaction/start" => &[BRACKET, COMMAND, TURN],
        "compaction/end" => &[
            BRACKET,
            COMMAND,
            TURN,
            ("error?", Or(&Text, r#""interrupted""#)),
        ],
        "compaction/prune" => &[RANGE, SEQS, PRICE],
        "compaction/summary" => &[
            BRACKET,
            COMMAND,
            RANGE,
            SEQS,
            PRICE,
            ("summary", Any),
            ("provider", UNKNOWN),
            ("model", UNKNOWN),
            ("maxTokens?", Count),
            ("usage?", USAGE),
            ("rawOutput?", Any),
            ("llmStreamCall?", TRUE),
        ],
        "session/end-seed" => &[("inherited?", TRUE)],
        _ => return of_closed_bookkeeping(kind).map(Record),
    }))
}

fn of_closed_bookkeeping(kind: &str) -> Option<Fields> {
    const ROOT: (&str, Want) = ("rootCallId", Name);
    const PARENT: (&str, Want) = ("parentCallId", Name);
    const OWN: (&str, Want) = ("subCallId", Name);
    const TEAM: (&str, Want) = ("teamId", Name);
    const RUN: (&str, Want) = ("runId", Name);
    Some(match kind {
        "session-log-deepseek/delivery-accepted" => &[
            ("sessionId", Any),
            ("throughSeq", Any),
            ("sessionFormatVersion?", Count),
        ],
        "approval/asked" => &[
            ("id", Name),
            ("toolName", Name),
            ("callId?", Name),
            ("reason?", Text),
        ],
        "approval/decided" => &[
            ("id", Name),
            (
                "outcome",
                OneOf(&["allowed-once", "rejected", "cancelled", "unavailable"]),
            ),
        ],
        "command/done" => &[
            ("commandId", Name),
            ("kind", OneOf(&["success", "error"])),
            ("text?", Text),
            ("sourceEventSeq?", Count),
        ],
        "feedback/record" => &[("text", Name)],
        "feedback/message-put" => &[("sessionId", Text), ("item", Loose(&[]))],
        "feedback/message-delete" => &[("sessionId", Text), ("messageId", Text)],
        "hook/invoked" => &[
            ("turn", Count),
            ("point", Name),
            ("dialect", OneOf(&["claude-code", "codex"])),
            ("handlerId", Name),
            ("matcher?", Text),
        ],
        "hook/result" => &[
            ("turn", Count),
            ("point", Name),
            ("handlerId", Name),
            ("decision", Name),
            ("durationMs", Number),
            ("exitCode?", Integer),
            ("stderrSummary?", Text),
        ],
        "llm/retry" => &[
            TURN,
            STEP,
            ("retryId?", Name),
            ("provider", Name),
            ("mode", OneOf(&["normal", "always"])),
            ("policyKey", Name),
            ("retry", Positive),
            ("maxRetries?", Positive),
            ("delayMs", Number),
            ("failure", FAILURE),
        ],
        "llm/retry-started" => &[TURN, STEP, ("retryId", Name), ("retry", Positive)],
        "schedule/change" => &[
            ("version", Is("1")),
            ("operation", Name),
            ("schedule?", Loose(&[])),
            ("id?", Name),
            ("acceptedAt?", Name),
        ],
        "session/title-llm-request" => &[
            ("titleProvider", Name),
            ("messageSeqs", Any),
            ("route", ROUTE),
            ("system", Text),
            ("messages", Any),
            ("maxTokens", Positive),
        ],
        "team/member" => &[TEAM, ("version", Count), ("member", Loose(&[]))],
        "team/message/delivered" => &[
            TEAM,
            ("version", Count),
            ("messageId", Name),
            ("targetId", Name),
        ],
        "team/message/queued" => &[TEAM, ("version", Count), ("message", Loose(&[]))],
        "team/task" => &[TEAM, ("version", Count), ("task", Loose(&[]))],
        "tool-workflow/agent-end" => &[
            RUN,
            ("seq", Count),
            ("outcome", OneOf(&["completed", "failed", "cancelled"])),
        ],
        "tool-workflow/agent-start" => &[
            RUN,
            ("seq", Count),
            ("label", Text),
            ("childId", Name),
            ("phase?", Text),
        ],
        "tool-workflow/run-end" => &[
            RUN,
            ("stopReason", OneOf(&["completed", "cancelled", "error"])),
        ],
        "tool-workflow/run-start" => &[RUN, ("name", Name)],
        "tool/code-dispatch-start" => &[ROOT, PARENT, OWN, ("name", Name), ("arguments", Any)],
        "tool/code-dispatch" => &[
            ROOT,
            PARENT,
            OWN,
            ("name", Name),
            ("arguments", Any),
            ("isError", Flag),
            ("content", List(&STREAMED_BLOCK)),
        ],
        "web/deepseek-search-llm-request" => &[
            ("endpoint", Name),
            ("apiVersion", Name),
            ("body", Loose(&[])),
        ],
        _ => return None,
    })
}
