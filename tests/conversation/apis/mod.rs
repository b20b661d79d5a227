//! What the APIs say of each kind of item and block, and what their servers demand of an edit.

mod edits;
mod native;
mod rescued;
mod stays;
mod ties;
mod weights;

use ctxfold::{Api, Conversation, Setup};
use serde_json::{Value, json};

use crate::WINDOW;
use crate::world::{self, prose};

fn say(role: &str, content: impl Into<Value>) -> Value {
    json!({ "role": role, "content": content.into() })
}

/// So many turns of about 1,000 tokens, in the form that most APIs take.
fn talk(turns: usize) -> Vec<Value> {
    let turn = |nth| {
        [
            say("user", format!("Check part {nth}.")),
            say("assistant", prose("talk", 1000)),
        ]
    };
    (0..turns).flat_map(turn).collect()
}

/// `items` between a few turns and two windows of them, and then a question.
fn buried(items: &[Value]) -> Vec<Value> {
    [&talk(2), items, &talk(32), &[say("user", "Go on.")]].concat()
}

fn body(api: Api, items: &[Value]) -> Value {
    match api {
        Api::Responses => json!({ "model": "m", "input": items }),
        Api::Gemini => json!({ "contents": items }),
        _ => json!({ "model": "m", "messages": items }),
    }
}

fn conversation(api: Api) -> Conversation {
    Conversation::new(Setup::default().api(api).window(WINDOW))
}

/// The items that are sent, of a request that does not fit.
fn fitted(api: Api, items: &[Value]) -> Vec<Value> {
    let mut conversation = conversation(api);
    let outcome = conversation
        .fit(body(api, items).to_string())
        .unwrap()
        .outcome;
    assert!(outcome.as_ref().is_some_and(|it| it.ok), "{outcome:?}");
    sent(&conversation)
}

fn sent(conversation: &Conversation) -> Vec<Value> {
    world::items(&serde_json::from_str(&conversation.body()).unwrap()).to_vec()
}

fn blocks(items: &[Value]) -> Vec<&Value> {
    items
        .iter()
        .filter_map(|item| item["content"].as_array())
        .flatten()
        .collect()
}

fn holds(items: &[Value], text: &str) -> bool {
    json!(items).to_string().contains(text)
}

/// What the engine takes a request to cost.
fn tokens(api: Api, body: &Value) -> u64 {
    let mut conversation = Conversation::new(Setup::default().api(api));
    conversation.update(body.to_string()).unwrap();
    conversation.status().derived_tokens
}

fn tool_use(id: &str) -> Value {
    json!({ "type": "tool_use", "id": id, "name": "lookup", "input": { "part": id } })
}

fn tool_result(id: &str, content: impl Into<Value>) -> Value {
    json!({ "type": "tool_result", "tool_use_id": id, "content": content.into() })
}

fn base64(bytes: &[u8]) -> String {
    use base64::Engine;
    base64::engine::general_purpose::STANDARD.encode(bytes)
}

/// The header of a PNG, and so many bytes behind it.
fn png((width, height): (u32, u32), bytes: usize) -> String {
    let header = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";
    base64(
        &[
            &header[..],
            &width.to_be_bytes(),
            &height.to_be_bytes(),
            &vec![7; bytes],
        ]
        .concat(),
    )
}
