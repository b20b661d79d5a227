//! The parts of a row that several changes touch.

use serde_json::json;

use crate::dialect::dsh::facts::{Bracket, Run};
use crate::dialect::dsh::header::Format;
use crate::dialect::dsh::tree::Json;
use crate::dialect::dsh::vocabulary::is_surface;
use crate::dialect::dsh::write::{PLUGIN, own_source};

/// Marks an event for the host to pass over. It is then no message, whatever it was.
pub(crate) fn retire(event: &mut Json) {
    event.set(
        "type",
        format!("plugin:{PLUGIN}/{}", event.get("type").text()),
    );
    event.retain(|key| !matches!(key, "surfaceOp" | "sourceEventSeqs"));
    event.set("ignorable", true);
}

pub(super) fn name(object: &mut Json, bracket: &Bracket) {
    object.set("compactionId", &bracket.compaction_id);
    match &bracket.source_command_id {
        Some(command) => object.set("sourceCommandId", command),
        None => object.remove("sourceCommandId"),
    }
}

/// What holds a tool result's own content: the message, or in older formats its wrapper.
pub(crate) fn result_holder<'j, 'r>(
    data: &'j mut Json<'r>,
    format: Format,
) -> Option<&'j mut Json<'r>> {
    let message = data.get_mut("message")?;
    if format.version() < 4 {
        message.items_mut("content").first_mut()
    } else {
        Some(message)
    }
}

/// Makes a reply or a tool result a plugin's user message with the same id and blocks.
pub(crate) fn as_user_message(event: &mut Json, format: Format) {
    let message = event.get("data").get("message");
    let content = match message.get("content").items() {
        [only] if only.get("type").text() == "tool-result" => only.get("content"),
        _ => message.get("content"),
    };
    let data = Json::object([
        ("id", message.get("id").clone()),
        ("role", Json::of("user")),
        ("content", content.clone()),
        ("source", own_source(format)),
    ]);
    event.set("type", "user/message");
    event.put("data", data);
}

/// `sourceEventSeqs`. The oldest host knows no pairs, so they are used only where `before` had some.
pub(crate) fn stored(runs: &[Run], before: &str) -> Json<'static> {
    if before.matches('[').count() > 1 {
        let entry = |run: &Run| {
            if run.0 == run.1 {
                json!(run.0)
            } else {
                json!([run.0, run.1])
            }
        };
        Json::of(runs.iter().map(entry).collect::<Vec<_>>())
    } else {
        Json::of(
            runs.iter()
                .flat_map(|run| run.0.0..=run.1.0)
                .collect::<Vec<_>>(),
        )
    }
}

/// The JSON of each string of conversation in a row, in order: texts, summaries and the arguments of calls.
pub(crate) fn conversation(row: &[u8]) -> Vec<String> {
    fn collect(json: &Json, texts: &mut Vec<String>) {
        if json.is_string() {
            texts.push(json.raw().to_owned());
        }
        json.items().iter().for_each(|item| collect(item, texts));
        for key in [
            "message",
            "inserted",
            "summary",
            "content",
            "text",
            "arguments",
        ] {
            if json.has(key) {
                collect(json.get(key), texts);
            }
        }
    }
    let (mut texts, Ok(event)) = (Vec::new(), Json::parse(row)) else {
        return Vec::new();
    };
    let (kind, data) = (event.get("type").text(), event.get("data"));
    if is_surface(&kind)
        || kind.ends_with("agent/inbox/spliced")
        || kind.ends_with("compaction/summary")
        || event.has("surfaceOp")
        || data.has("role")
        || data.get("message").has("role")
    {
        collect(data, &mut texts);
    }
    texts
}
