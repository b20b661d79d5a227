//! Each kind of item and block: whether it stays, what it belongs with, and what it weighs.
//!
//! A kind that is not listed stays while it fits. `tests/js/kinds.test.mjs` fails when an SDK has one.

use crate::model::Stay;

#[derive(Clone, Copy, Debug)]
pub(super) struct Rule {
    pub stay: Stay,
    pub bond: Bond,
    pub weight: Weight,
    /// It is valid by itself, so it is still sent if the message around it must go.
    pub carry: Option<Carry>,
}

/// What a kind belongs with. A call and its result need no entry.
#[derive(Clone, Copy, Debug)]
pub(super) enum Bond {
    None,
    /// The block with which the server ends it, maybe replies later. This field holds their id.
    Opens(&'static str),
    Closes(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Weight {
    /// Its text. Base64 in it weighs as the file or the sealed text that it is.
    Shown,
    /// By its pixels, pages or length.
    File,
    /// The text that is encrypted in this field, where none shows.
    Sealed(&'static str),
    /// The item that the server has stored under its id.
    Stored,
    /// Its text, in place of all history before it.
    Summary,
}

/// Where a carried item or block goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Carry {
    /// Before the text that replaces its message.
    InPlace,
    Last,
}

const HISTORY: Rule = Rule {
    stay: Stay::No,
    bond: Bond::None,
    weight: Weight::Shown,
    carry: None,
};
const WHILE_IT_FITS: Rule = Rule {
    stay: Stay::WhileItFits,
    ..HISTORY
};
const ALWAYS: Rule = Rule {
    stay: Stay::Always,
    ..HISTORY
};
const CARRIED: Rule = Rule {
    carry: Some(Carry::InPlace),
    ..ALWAYS
};
const FILE: Rule = HISTORY.weighing(Weight::File);
const SERVER_CALL: Rule = HISTORY.bound(Bond::Opens("id"));
const SERVER_RESULT: Rule = HISTORY.bound(Bond::Closes("tool_use_id"));

impl Rule {
    const fn weighing(self, weight: Weight) -> Self {
        Self { weight, ..self }
    }

    const fn bound(self, bond: Bond) -> Self {
        Self { bond, ..self }
    }
}

/// The blocks of a message's content. Many servers take the blocks of other APIs, so there is one list.
fn block_rule(kind: &str) -> Option<Rule> {
    Some(match kind {
        "text" | "input_text" | "output_text" | "refusal" | "tool_use" | "tool_result"
        | "search_result" | "browser_state" | "fallback" => HISTORY,
        "image"
        | "image_url"
        | "input_image"
        | "computer_screenshot"
        | "input_audio"
        | "audio_url"
        | "video_url"
        | "input_video_reference"
        | "file"
        | "input_file"
        | "document"
        | "document_url" => FILE,
        "thinking" => HISTORY.weighing(Weight::Sealed("signature")),
        "redacted_thinking" => HISTORY.weighing(Weight::Sealed("data")),
        "server_tool_use" | "mcp_tool_use" => SERVER_CALL,
        "web_search_tool_result"
        | "web_fetch_tool_result"
        | "advisor_tool_result"
        | "code_execution_tool_result"
        | "bash_code_execution_tool_result"
        | "text_editor_code_execution_tool_result"
        | "mcp_tool_result" => SERVER_RESULT,
        "tool_search_tool_result" => ALWAYS.bound(SERVER_RESULT.bond),
        "tool_reference" | "tool_addition" | "tool_removal" => ALWAYS,
        // Without them, the server asks for the list again, or the container lacks a file.
        "mcp_tool_listing" | "container_upload" => WHILE_IT_FITS,
        "compaction" => CARRIED.weighing(Weight::Summary),
        _ => return None,
    })
}

/// The items of Responses.
fn item_rule(kind: &str) -> Option<Rule> {
    Some(match kind {
        "message"
        | "function_call"
        | "function_call_output"
        | "custom_tool_call"
        | "custom_tool_call_output"
        | "computer_call"
        | "computer_call_output"
        | "local_shell_call"
        | "local_shell_call_output"
        | "shell_call"
        | "shell_call_output"
        | "apply_patch_call"
        | "apply_patch_call_output"
        | "clock_call"
        | "clock_call_output"
        | "video_metadata_call"
        | "video_metadata_call_output"
        | "video_read_call"
        | "video_read_call_output"
        | "file_search_call"
        | "web_search_call"
        | "code_interpreter_call"
        | "mcp_call"
        | "mcp_approval_request"
        | "mcp_approval_response"
        | "tool_search_call"
        | "program_output"
        | "current_time_reminder" => HISTORY,
        "program" => HISTORY.bound(Bond::Opens("call_id")),
        "reasoning" => HISTORY.weighing(Weight::Sealed("encrypted_content")),
        "item_reference" => HISTORY.weighing(Weight::Stored),
        "image_generation_call" => FILE,
        "mcp_list_tools" | "reasoning_deadline" => WHILE_IT_FITS,
        "tool_search_output" => ALWAYS,
        "additional_tools" | "configuration_update" => CARRIED,
        "compaction" => ALWAYS,
        "compaction_trigger" => Rule {
            carry: Some(Carry::Last),
            ..ALWAYS
        },
        _ => return None,
    })
}

/// Gemini's parts, by the field that holds their data.
pub(super) fn part_rule(kind: &str) -> Option<Rule> {
    Some(match kind {
        "text"
        | "functionCall"
        | "functionResponse"
        | "executableCode"
        | "codeExecutionResult"
        | "audioTranscription" => HISTORY,
        "inlineData" | "fileData" => FILE,
        "toolCall" => SERVER_CALL,
        "toolResponse" => HISTORY.bound(Bond::Closes("id")),
        _ => return None,
    })
}

pub(super) fn of_block(kind: &str) -> Rule {
    let known = block_rule(kind).or_else(|| part_rule(kind));
    known.unwrap_or(WHILE_IT_FITS)
}

pub(super) fn of_item(kind: &str) -> Rule {
    item_rule(kind).unwrap_or(WHILE_IT_FITS)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    /// The JavaScript tests hold the same file against the SDKs' types.
    #[test]
    fn every_kind_that_the_sdks_have_is_decided() {
        let listed = include_str!("../../../tests/js/kinds.json");
        let listed: BTreeMap<String, Vec<String>> = serde_json::from_str(listed).unwrap();
        for (list, rule) in [
            ("blocks", block_rule as fn(&str) -> _),
            ("items", item_rule),
            ("parts", part_rule),
        ] {
            for kind in &listed[list] {
                assert!(rule(kind).is_some(), "{kind} is not among the {list}");
            }
        }
    }
}
