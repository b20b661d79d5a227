//! Whether a request holds the caller's own bytes, but for what ctxfold may change.

use std::collections::BTreeMap;

use ctxfold::Api;
use serde_json::value::RawValue;

type Fields<'a> = BTreeMap<String, &'a str>;

/// The fields that hold the output reserve, and in these tests nothing else.
const RESERVES: [&str; 4] = [
    "max_tokens",
    "max_output_tokens",
    "generationConfig",
    "options",
];

fn fields(json: &str) -> Fields<'_> {
    let fields: BTreeMap<String, &RawValue> = serde_json::from_str(json).unwrap_or_default();
    fields
        .into_iter()
        .map(|(key, it)| (key, it.get()))
        .collect()
}

fn elements(json: &str) -> Vec<&str> {
    let elements: Vec<&RawValue> = serde_json::from_str(json).unwrap_or_default();
    elements.into_iter().map(RawValue::get).collect()
}

/// Panics unless each message that is `sent` is ctxfold's, or one of the caller's `own` in its order.
pub fn assert_faithful(api: Api, own: &str, sent: &str) {
    let [mut own_fields, mut sent_fields] = [own, sent].map(fields);
    let key = match api {
        Api::Responses => "input",
        Api::Gemini => "contents",
        _ => "messages",
    };
    let own_items = elements(own_fields.remove(key).unwrap_or(own));
    let sent_items = elements(sent_fields.remove(key).unwrap_or(sent));
    for key in RESERVES {
        let number = |json: &str| {
            json.replace(|it: char| !it.is_ascii_digit(), "")
                .parse::<u64>()
                .unwrap()
        };
        assert!(sent_fields.remove(key).map(number) <= own_fields.remove(key).map(number));
    }
    assert_eq!(sent_fields, own_fields);
    if matches!(api, Api::Chat | Api::Ollama) {
        assert_eq!(sent_items[0], own_items[0], "the system prompt stays");
    }

    // A system message may have to move down to the next reply.
    let is_system = |item: &&str| fields(item).get("role") == Some(&r#""system""#);
    let mut rest = own_items.iter();
    for item in sent_items {
        let is_faithful = if is_system(&item) {
            own_items.contains(&item)
        } else {
            is_ours(item) || rest.any(|own| *own == item || stands_for(item, own))
        };
        assert!(is_faithful, "nobody wrote this here: {item:.600}");
    }
}

/// A digest, excerpt or pointer, also where it has joined a message of the user's; or a stand-in for a reply.
fn is_ours(item: &str) -> bool {
    let fields = fields(item);
    let content = fields
        .get("content")
        .or(fields.get("parts"))
        .copied()
        .unwrap_or_default();
    let has_result = content.contains("tool_result") || content.contains("functionResponse");
    match fields.get("role").copied() {
        Some(r#""user""#) => content.contains("ctxfold") && !has_result,
        Some(r#""assistant""#) => fields.len() == 2 && content.starts_with(r#""[ctxfold"#),
        _ => false,
    }
}

/// Whether `sent` differs from `own` only in its content, and as an API's rules or a cut allow.
fn stands_for(sent: &str, own: &str) -> bool {
    let [mut sent, mut own] = [sent, own].map(fields);
    // A cut may leave out the images that Ollama has beside the content.
    sent.remove("images");
    own.remove("images");
    let keys = ["output", "parts", "functionResponse"];
    let key = keys
        .into_iter()
        .find(|key| own.contains_key(*key))
        .unwrap_or("content");
    let (Some(new), Some(old)) = (sent.remove(key), own.remove(key)) else {
        return false;
    };
    let is_result =
        ["tool_call_id", "tool_use_id", "call_id", "tool_name"].map(|key| own.contains_key(key));
    let mut old_blocks = elements(old).into_iter();
    match own.get("role").copied() {
        _ if sent != own => false,
        _ if is_result.contains(&true) || key == "functionResponse" => {
            new.contains("ctxfold") || old.contains(ctxfold::RECALL_PENDING)
        }
        Some(r#""assistant""#) => {
            let is_said = |block: &&str| !fields(block).contains_key("signature");
            let said: Vec<&str> = old_blocks.filter(is_said).collect();
            elements(new) == said && !said.is_empty() || said.is_empty() && new.contains("[ctxfold")
        }
        // One message that answers several calls may lose some blocks, have others cut, and be joined by a digest.
        _ => {
            let is_added = |block: &str| {
                block.contains("ctxfold")
                    && !block.contains("tool_result")
                    && !block.contains("functionResponse")
            };
            let mut blocks = elements(new)
                .into_iter()
                .take_while(|block| !is_added(block));
            new.starts_with('[')
                && blocks.all(|block| old_blocks.any(|old| old == block || stands_for(block, old)))
        }
    }
}
