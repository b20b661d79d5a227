//! What is read, and what is an error.

use ctxfold::{Api, Conversation, ConversationError, Setup};
use serde_json::{Value, json};

use crate::world::{APIS, Caller, Style};
use crate::{TURNS, folded};

fn error_of(api: Api, body: &Value) -> ConversationError {
    let mut conversation = Conversation::new(Setup::default().api(api));
    conversation.fit(body.to_string()).unwrap_err()
}

#[test]
fn a_message_that_cannot_be_read_is_an_error_that_names_it() {
    let blocks = |role: &str, block: Value| json!({ "role": role, "content": [block] });
    let everywhere = [
        json!("Hello."),
        json!({ "content": "Hello." }),
        json!({ "role": "narrator", "content": "Hello." }),
        json!({ "role": "user", "parts": [{ "text": "Hello." }] }),
        json!({ "role": "user", "content": 7 }),
        blocks("user", json!({ "text": "Hello." })),
        blocks("user", json!({ "type": "text", "text": ["Hello."] })),
    ];
    let call = json!({ "type": "tool_use", "id": "a", "name": "f", "input": {} });
    let result = json!({ "type": "tool_result", "tool_use_id": "a" });
    let listed = json!({ "role": "assistant", "content": "", "tool_calls": [{ "id": "a", "function": { "name": "f" } }] });
    let in_one = [
        (Api::Chat, json!({ "role": "tool", "content": "Done." })),
        (
            Api::Chat,
            json!({ "role": "assistant", "tool_calls": [{ "id": "a" }] }),
        ),
        (
            Api::Messages,
            blocks("assistant", json!({ "type": "tool_use", "name": "f" })),
        ),
        (Api::Messages, blocks("assistant", result.clone())),
        (
            Api::Responses,
            json!({ "type": "function_call", "name": "f" }),
        ),
        // Another API's calls would go unseen, and a fold could part them from their results.
        (Api::Chat, blocks("assistant", call.clone())),
        (Api::Chat, blocks("user", result)),
        (
            Api::Chat,
            json!({ "type": "function_call", "call_id": "a", "name": "f" }),
        ),
        (Api::Responses, blocks("assistant", call)),
        (Api::Responses, listed.clone()),
        (Api::Messages, listed),
    ];
    let in_each = APIS
        .into_iter()
        .flat_map(|api| everywhere.clone().map(|item| (api, item)));
    for (api, item) in in_each.chain(in_one) {
        println!("{api:?} {item}");
        let error = error_of(api, &json!([{ "role": "user", "content": "Hi." }, item]));
        assert!(matches!(error, ConversationError::Message { index: 1, .. }));
    }
}

#[test]
fn a_text_that_is_no_request_is_an_error_and_changes_nothing() {
    let caller = Caller::working(Api::Chat, "north", TURNS);
    let (mut conversation, body) = folded(&caller);
    let own = caller.body();
    for text in [
        "",
        "[{]",
        own.split_at(own.len() - 1).0,
        &format!("{own}{own}"),
    ] {
        assert!(matches!(
            conversation.fit(text),
            Err(ConversationError::NotJson(_))
        ));
    }
    for text in ["7", r#"{"prompt":"Hello."}"#, r#"{"messages":"Hello."}"#] {
        assert_eq!(
            conversation.fit(text).unwrap_err(),
            ConversationError::NoMessages
        );
    }
    assert_eq!(conversation.body(), body);
}

#[test]
fn a_stored_history_and_a_bad_system_prompt_are_errors() {
    let stored = json!({ "previous_response_id": "resp_1", "input": "Go on." });
    assert_eq!(
        error_of(Api::Responses, &stored),
        ConversationError::Stored("previous_response_id")
    );
    let error = error_of(Api::Messages, &json!({ "system": 7, "messages": [] }));
    assert!(matches!(error, ConversationError::System(_)));
}

#[test]
fn the_shape_of_a_bare_array_tells_its_api_also_after_plain_messages() {
    for api in APIS {
        let (mut conversation, mut caller) = (Conversation::default(), Caller::new(api));
        caller.style = Style::Bare;
        caller.say("Go.");
        conversation.update(caller.body()).unwrap();
        caller.work("north", None);
        assert_eq!(conversation.update(caller.body()).unwrap().edited, None);
        caller.say("Go on.");
        conversation.update(caller.body()).unwrap();
        assert_eq!(conversation.api(), api);
    }
}

#[test]
fn a_thinking_block_does_not_outweigh_tool_calls() {
    let thinking =
        json!({ "role": "assistant", "content": [{ "type": "thinking", "thinking": [] }] });
    let (mut conversation, mut caller) = (
        Conversation::default(),
        Caller::working(Api::Chat, "north", 1),
    );
    caller.items.insert(1, thinking.clone());
    for _ in 0..2 {
        conversation.update(caller.body()).unwrap();
        assert_eq!(conversation.api(), Api::Chat);
        caller.items.push(thinking.clone());
    }
}

#[test]
fn odd_but_valid_json_is_read() {
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    for body in [
        "[]".into(),
        r#"{"messages":[{"role":"user","content":"Half a pair: \ud83d"}]}"#.into(),
        r#"{"input":[{"id":"msg_1"}],"previous_response_id":null}"#.into(),
        format!(r#"[{{"role":"user","content":[{{"type":"new","data":{deep}}}]}}]"#),
    ] {
        let mut conversation = Conversation::default();
        conversation.fit(&body).unwrap();
        assert!(conversation.body() == body && conversation.status().fits);
    }
}

#[test]
fn debug_shows_no_text() {
    let (conversation, _) = folded(&Caller::working(Api::Chat, "north", TURNS));
    assert!(!format!("{conversation:?}").contains("north"));
}
